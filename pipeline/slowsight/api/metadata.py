"""`metadata`, `add_metadata`, `add_scale` and `remove_metadata`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from slowsight.api.arguments import require_positive
from slowsight.api.base import PathLike, StoreBase
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.within import names_in, scope

if TYPE_CHECKING:
    import pandas as pd


class MetadataMethods(StoreBase):
    def metadata(self, *, within: str | Iterable[str] | None = None) -> "pd.DataFrame":
        """Give each clip's metadata. The table is a backup that `add_metadata` takes, and a form to fill in.

        Parameters
        ----------
        within
            Clips, globs or cameras. By default, every clip.

        Returns
        -------
        pandas.DataFrame
            A row for each ``clip``, with a column for each thing that is known of any.

        Examples
        --------
        >>> slowsight.open("lab").metadata()["clip"].tolist()
        ['day1.mp4', 'day2.mp4', 'day3.mp4']
        """
        from slowsight.annotations.metadata_editing import metadata_table

        corpus = Corpus(self._existing())
        stored = [clip for source in corpus.sources for clip in source.clips]
        clips = {frames.clip.name: frames.clip for frames in scope(corpus, stored, within)}
        return metadata_table(corpus, list(clips.values()))

    def add_metadata(
        self, table: "PathLike | pd.DataFrame", *, keep_unmatched: bool = False, encoding: str | None = None
    ) -> "pd.DataFrame":
        """Add columns for each clip, which then join every table about clips. This needs no lock.

        A value replaces any that an earlier table gave, and an empty cell changes nothing.

        Parameters
        ----------
        table
            A DataFrame, a CSV file or a workbook. Its ``clip`` names a clip or a source, or is a glob or a folder,
            which also covers the clips that come later. ``px_per_cm`` is the scale, ``started`` is the date and time of
            the first frame, and ``subject`` picks one of a source's subjects or regions.
        keep_unmatched
            Whether to keep rows that match no clip for footage that is yet to come. By default they are refused.
        encoding
            The file's text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            All of the store's metadata, as from `metadata`.

        Examples
        --------
        >>> import pandas as pd
        >>> animals = pd.DataFrame({"clip": ["day1.mp4", "day[23].mp4"], "animal": ["007", "008"]})
        >>> slowsight.open("lab").add_metadata(animals).animal.tolist()
        ['007', '008', '008']
        """
        from slowsight.annotations import metadata_editing
        from slowsight.annotations.tables.metadata import read_metadata
        from slowsight.annotations.tables.source import open_source
        from slowsight.corpus.metadata import metadata_columns

        corpus = Corpus(self._existing())
        source = open_source(table, "metadata")
        given = read_metadata(source, encoding, metadata_columns(corpus))
        metadata_editing.add(corpus, source.name, given, keep_unmatched)
        return self.metadata()

    def add_scale(self, points: ArrayLike, cm: float, within: str | Iterable[str] | None = None) -> "pd.DataFrame":
        """Set the metadata's ``px_per_cm`` from a known length in the picture. This needs no lock.

        Parameters
        ----------
        points
            The two ends of the length, as ``[[x, y], [x, y]]`` in the upright source's pixels.
        cm
            The centimetres between them.
        within
            The clips that it is for. A folder or a glob also covers the clips that come later.
            By default it is for every clip, now and later.

        Returns
        -------
        pandas.DataFrame
            All of the store's metadata, as from `metadata`.

        Examples
        --------
        >>> slowsight.open("lab").add_scale([[2, 5], [22, 5]], cm=8).px_per_cm.tolist()
        [2.5, 2.5, 2.5]
        """
        from slowsight.annotations import metadata_editing

        require_positive("cm", cm)
        metadata_editing.add_scale(Corpus(self._existing()), points, float(cm), names_in(within))
        return self.metadata()

    def remove_metadata(self, names: str | Iterable[str], within: str | Iterable[str] | None = None) -> "pd.DataFrame":
        """Remove columns of the metadata. This needs no lock.

        Parameters
        ----------
        names
            The columns to remove.
        within
            The clips to take them from. By default, all clips.

        Returns
        -------
        pandas.DataFrame
            The metadata that remains, as from `metadata`.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> _ = store.add_scale([[2, 5], [22, 5]], cm=8)
        >>> store.remove_metadata("px_per_cm").columns.tolist()
        ['clip']
        """
        from slowsight.annotations import metadata_editing

        listed = [names] if isinstance(names, str) else list(names)
        metadata_editing.remove(Corpus(self._existing()), listed, names_in(within))
        return self.metadata()
