"""`zones`, `add_zones` and `remove_zones`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from slowsight.api.base import PathLike, StoreBase
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.within import scope

if TYPE_CHECKING:
    import pandas as pd


class ZoneMethods(StoreBase):
    def zones(self, *, within: str | Iterable[str] | None = None, picture: PathLike | None = None) -> "pd.DataFrame":
        """Give the zones that the store keeps. Without ``within``, the table is a backup that `add_zones` takes.

        Parameters
        ----------
        within
            Clips, globs or cameras whose zones to give. By default, all zones.
        picture
            A file in which to draw the zones on the footage, with axes from which to read positions.

        Returns
        -------
        pandas.DataFrame
            A row for each ``zone`` and what it was given for, ``within``, which is empty for all clips. ``clips``
            counts those that it holds for, ``shape`` is the zone as text, and ``points`` lists its corners.
            The shape ``none`` takes a zone of an earlier row from some clips.

        Examples
        --------
        >>> len(slowsight.open("lab").zones(picture="zones.png"))
        0
        """
        from slowsight.annotations.zone_editing import zone_table

        path = self._connection.picture_path(picture)
        corpus = Corpus(self._existing())
        clips = list({frames.clip.name: frames.clip for frames in scope(corpus, corpus.clips, within)}.values())
        if path:
            from slowsight.output.display import plots
            from slowsight.output.display.zones import zone_figure

            plots.save(zone_figure(corpus, clips), path)
        return zone_table(corpus, None if within is None else clips)

    def add_zones(
        self,
        zones: "Mapping[str, Any] | PathLike | pd.DataFrame",
        within: str | Iterable[str] | None = None,
        *,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Add named polygons, or replace those of the same names. This needs no lock, and reads no footage.

        Parameters
        ----------
        zones
            Each zone's shape by its name, in the upright source's pixels: corners as ``[[x, y], …]``,
            ``{"rectangle": [left, top, width, height]}`` or ``{"circle": [x, y, radius]}``. Or a YAML or JSON file of
            those, or a table as docs/zones-and-metadata.md describes.
        within
            The clips that they are for. A camera, a folder or a glob also covers the clips that come later.
            By default they are for every clip, now and later.
        encoding
            A table's text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            All of the store's zones, as from `zones`.

        Examples
        --------
        >>> zones = {"door": [[0, 0], [12, 0], [12, 20]], "dish": {"circle": [16, 16, 8]}}
        >>> slowsight.open("lab").add_zones(zones, within="day1.mp4").zone.tolist()
        ['door', 'dish']
        """
        from slowsight.annotations import zone_editing
        from slowsight.annotations.zone_files import given_zones
        from slowsight.corpus.within import names_in

        zone_editing.add(Corpus(self._existing()), given_zones(zones, names_in(within), encoding))
        return self.zones()

    def remove_zones(self, names: str | Iterable[str], within: str | Iterable[str] | None = None) -> "pd.DataFrame":
        """Remove zones. This needs no lock.

        Parameters
        ----------
        names
            The zones to remove.
        within
            The clips to take them from, as for `add_zones`. By default, all clips.

        Returns
        -------
        pandas.DataFrame
            The zones that remain, as from `zones`.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> _ = store.add_zones({"door": {"rectangle": [0, 0, 12, 20]}})
        >>> len(store.remove_zones("door"))
        0
        """
        from slowsight.annotations import zone_editing
        from slowsight.corpus.within import names_in

        listed = [names] if isinstance(names, str) else list(names)
        zone_editing.remove(Corpus(self._existing()), listed, names_in(within))
        return self.zones()
