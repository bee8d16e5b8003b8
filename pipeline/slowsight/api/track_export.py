"""`tracks` and `export_tracks`, which give the tracks of many clips to other programs."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from slowsight.api.base import PathLike
from slowsight.api.labels import LabelMethods
from slowsight.api.questions import QuestionMethods
from slowsight.core.errors import SettingsError
from slowsight.core.urls import local_path

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from slowsight.output.tracks.exported import ExportedTracks


class TrackExportMethods(QuestionMethods, LabelMethods):
    def tracks(self, *, within: str | Iterable[str] | None = None, unit: str | None = None) -> "xr.Dataset":
        """Give the tracks of all clips as a Dataset of poses, which the package movement takes. It needs no model.

        Parameters
        ----------
        within
            The clips, or ranges of them, to give. By default, every clip that has a track.
        unit
            ``"px"`` or ``"cm"``. By default, centimetres if every clip has a scale, and otherwise the source's pixels.

        Returns
        -------
        xarray.Dataset
            Each clip is an individual, with its metadata as coordinates. ``position`` and ``confidence`` have the
            keypoint ``centroid``, and the nodes of any track file. ``length``, ``heading`` and ``speed`` are as in
            `track`. The attribute ``space_unit`` is the unit.

        Examples
        --------
        >>> store = slowsight.open("arena")
        >>> _ = store.ingest("mouse.mp4", follow=1)
        >>> poses = store.tracks()
        >>> poses.position.shape[1:], poses.space_unit
        ((2, 1, 1), 'px')
        """
        from slowsight.output.tracks.dataset import dataset

        return dataset(self._exported_tracks(within, unit))

    def export_tracks(
        self,
        path: PathLike,
        *,
        within: str | Iterable[str] | None = None,
        unit: str | None = None,
        bouts: "pd.DataFrame | PathLike | None" = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Write the tracks of all clips, with their metadata, one clip at a time. It needs no model.

        Parameters
        ----------
        path
            The file, which ends in ``.csv`` or ``.parquet`` for a table, in ``.nc`` for the Dataset of `tracks`, or in
            ``.nwb``. With ``{clip}`` in its name, each clip gets a file of its own.
        within
            The clips, or ranges of them, to write. By default, every clip that has a track.
        unit
            ``"px"`` or ``"cm"``. By default, centimetres if every clip has a scale, and otherwise the source's pixels.
        bouts
            For NWB, a table of bouts to write beside the stored labels, the visits to zones and the doubts.
        encoding
            The text encoding of a file of bouts. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            For each ``clip``, its ``file``, how many ``frames`` were written, and their ``unit``.

        Examples
        --------
        >>> store = slowsight.open("arena")
        >>> _ = store.ingest("mouse.mp4", follow=1)
        >>> store.export_tracks("tracks.csv")[["file", "clip", "unit"]].values.tolist()
        [['tracks.csv', 'mouse.mp4:0', 'px']]
        """
        from slowsight.output.folders import checked_folder
        from slowsight.output.outputs import output_path
        from slowsight.output.tracks import files

        target = local_path(path)
        suffix = target.suffix.lower()
        if suffix not in files.SUFFIXES:
            raise SettingsError(f"{path} is the file to write, and should end in {' or '.join(files.SUFFIXES)}.")
        files.require_extra(suffix)
        if bouts is not None and suffix != ".nwb":
            raise SettingsError("Only an NWB file holds bouts. End the path in .nwb, or leave out bouts.")
        tracks = self._exported_tracks(within, unit)
        by_file = files.tracks_by_file(target, tracks)
        checked_folder(target.parent, tracks.corpus.sources).mkdir(parents=True, exist_ok=True)
        for file in by_file:
            output_path(file, [suffix], tracks.corpus.sources)
            files.refuse_other_file(file)

        tables = {}
        if suffix == ".nwb":
            from slowsight.output.tracks.nwb import check_for_nwb

            check_for_nwb(tracks)
            tables = {} if bouts is None else {"bouts": files.given_bouts(tracks, bouts, encoding)}
            tables |= self._known_bouts(tracks)
        return files.write_tracks(by_file, tables)

    def _exported_tracks(self, within: str | Iterable[str] | None, unit: str | None) -> "ExportedTracks":
        from slowsight.output.tracks.exported import exported_tracks

        inquiry = self._inquiry(within, None, needs_model=False)
        return exported_tracks(inquiry.corpus, inquiry.ranges, unit)

    def _known_bouts(self, tracks: "ExportedTracks") -> dict[str, "pd.DataFrame"]:
        from slowsight.corpus.zones import zones_of

        within = tracks.within()
        tables = {"labels": self.labels(within=within), "doubts": self.doubts(within=within)}
        if any(zones_of(tracks.corpus, clip) for clip in tracks.clips):
            tables["visits"] = self.visits(within=within)
        return tables
