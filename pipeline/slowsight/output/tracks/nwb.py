"""Tracks and bouts as one file of Neurodata Without Borders, in the types of its core schema."""

import uuid
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from hdmf.common import DynamicTable, VectorData
from hdmf.data_utils import GenericDataChunkIterator
from pynwb import NWBHDF5IO, H5DataIO, NWBFile, TimeSeries
from pynwb.behavior import BehavioralTimeSeries, CompassDirection, Position, SpatialSeries
from pynwb.epoch import TimeIntervals
from pynwb.file import Subject

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.tables import text_of
from slowsight.core.text import escaped, printable, short_list
from slowsight.corpus.metadata import value_called
from slowsight.corpus.wall_clock import started
from slowsight.output.folders import safe_name
from slowsight.output.tracks.exported import AXES, MEANINGS, ExportedTracks, node_columns
from slowsight.output.tracks.recognising import SOFTWARE
from slowsight.store.records import ClipRecord, unused_name
from slowsight.version import __version__

_UNIT_NAMES = {"px": "pixels", "cm": "centimeters"}
_UNKNOWN_START = pd.Timestamp("1970-01-01", tz="UTC")
_SUBJECT_FIELDS = ("age", "genotype", "sex", "species", "strain", "weight")
_CHUNK_FRAMES = 1 << 14
# The names that a table of NWB has for itself.
_OWN_NAMES = ("id", "name", "description", "colnames", "columns", "tags", "timeseries", "start_time", "stop_time")


class _LazyColumns(GenericDataChunkIterator):  # type: ignore[misc]
    """An array that is read only when pynwb writes it, so that one clip is in memory at a time."""

    def __init__(self, read: Callable[[], Array], shape: tuple[int, ...], dtype: type) -> None:
        self._read = read
        self._shape = shape
        self._type = np.dtype(dtype)
        super().__init__(buffer_shape=shape, chunk_shape=(min(shape[0], _CHUNK_FRAMES), *shape[1:]))

    def _get_data(self, selection: tuple[slice, ...]) -> Array:
        return self._read().reshape(self._shape)[selection]

    def _get_maxshape(self) -> tuple[int, ...]:
        return self._shape

    def _get_dtype(self) -> np.dtype[Any]:
        return self._type


def check_for_nwb(tracks: ExportedTracks) -> None:
    """Raise if a clip has no times, and warn where the start that NWB requires is not wholly known."""
    untimed = [clip.name for clip in tracks.clips if not clip.is_timed]
    if untimed:
        raise SettingsError(f"NWB needs seconds, and there are none for {short_list(untimed)}. Ingest with `rate`.")
    starts = {clip.name: started(tracks.corpus, clip) for clip in tracks.clips}
    unknown = [name for name, start in starts.items() if start is None]
    if unknown:
        log.warning(
            "NWB needs the date and time of each clip, and there is none for %s. Such a clip begins with the session, "
            "which is dated 1 January 1970 unless another clip dates it. Add `started` to the metadata.",
            short_list(unknown),
        )
    if any(start is not None and start.tzinfo is None for start in starts.values()):
        log.warning("NWB needs a time zone, so clocks that have none were written as UTC. Set `timezone`.")


def write_nwb_tracks(path: Path, tracks: ExportedTracks, bouts: Mapping[str, pd.DataFrame]) -> None:
    """Write each clip's track as series in the module ``behavior``, and each table of bouts as intervals."""
    session_start, offsets = _session(tracks)
    file = NWBFile(
        session_description=f"Tracks of {short_list(tracks.about['clip'].tolist())}",
        identifier=str(uuid.uuid4()),
        session_start_time=session_start.to_pydatetime(warn=False),
        was_generated_by=[(SOFTWARE, __version__)],
        subject=_subject(tracks),
    )
    module = file.create_processing_module("behavior", "The tracks of followed subjects.")
    writer = _SeriesWriter(tracks, offsets)
    names = [writer.add(clip) for clip in tracks.clips]
    for container in writer.containers:
        module.add(container)
    clips = tracks.about.assign(series=names, offset=list(offsets.values()))
    meaning = "Each clip, the name of its series, its metadata, and the seconds from the session's start to its own."
    module.add(DynamicTable(name="clips", description=meaning, columns=_columns(clips)))

    for name, table in bouts.items():
        own_rows = table[table["clip"].isin(list(offsets))]
        if len(own_rows):
            file.add_time_intervals(_intervals(name, own_rows, offsets))
    # pynwb warns of a name that does not end in .nwb, as a draft's does not, unless it is given the open file.
    with h5py.File(path, "w") as hdf5, NWBHDF5IO(file=hdf5, mode="w") as output:
        output.write(file)


def _session(tracks: ExportedTracks) -> tuple[pd.Timestamp, dict[str, float]]:
    """Return when the earliest clip began, and how many seconds later each clip did."""
    starts = {}
    for clip in tracks.clips:
        start = started(tracks.corpus, clip)
        if start is not None:
            starts[clip.name] = start if start.tzinfo else start.tz_localize("UTC")
    earliest = min(starts.values(), default=_UNKNOWN_START)
    return earliest, {clip.name: (starts.get(clip.name, earliest) - earliest).total_seconds() for clip in tracks.clips}


def _subject(tracks: ExportedTracks) -> Subject | None:
    """Return the file's subject, if all of its clips are of one animal."""
    subjects = []
    for clip in tracks.clips:
        values = {name: value_called(tracks.corpus, clip, name) for name in ("animal", *_SUBJECT_FIELDS)}
        fields = {name: text_of(value) for name, value in values.items() if value is not None}
        fields["subject_id"] = safe_name(fields.pop("animal", clip.name))
        subjects.append(fields)
    return Subject(**subjects[0]) if all(subject == subjects[0] for subject in subjects) else None


class _SeriesWriter:
    """Adds each clip's series to the three containers. They all share the timestamps of its position."""

    def __init__(self, tracks: ExportedTracks, offsets: Mapping[str, float]) -> None:
        self._tracks = tracks
        self._offsets = offsets
        self._unit = _UNIT_NAMES[tracks.unit]
        self._clips = {clip.name: clip for clip in tracks.clips}
        self._table = lru_cache(1)(self._read_table)
        self._taken: set[str] = set()
        self._positions = Position()
        self._directions = CompassDirection()
        self._others = BehavioralTimeSeries()
        self.containers = self._positions, self._directions, self._others

    def add(self, clip: ClipRecord) -> str:
        """Add a clip's series, and return the name with which their names begin."""
        name = self._free_name(safe_name(clip.name) or "clip")
        place = {"unit": self._unit, "reference_frame": AXES}
        centre = SpatialSeries(
            name=name,
            data=self._lazy(clip, ["x", "y"]),
            timestamps=self._lazy(clip, ["time"], np.float64),
            description=f"The centre of the subject of {escaped(printable(clip.name))}. It is NaN where not found.",
            **place,
        )
        self._positions.add_spatial_series(centre)

        def arguments(ending: str, columns: list[str], description: str) -> dict[str, Any]:
            series_name = self._free_name(f"{name}_{safe_name(ending)}")
            data = self._lazy(clip, columns)
            return {"name": series_name, "data": data, "timestamps": centre, "description": description}

        for node in clip.reading.nodes:
            node_arguments = arguments(node, node_columns(node)[:2], f"The node {escaped(node)} of the track file.")
            self._positions.add_spatial_series(SpatialSeries(**node_arguments, **place))
        for column, (unit, meaning) in MEANINGS.items():
            given = arguments(column, [column], meaning) | {"unit": unit.format(unit=self._unit, time="s")}
            if column == "heading":
                self._directions.add_spatial_series(SpatialSeries(**given, reference_frame=AXES))
            else:
                self._others.add_timeseries(TimeSeries(**given))
        return name

    def _free_name(self, name: str) -> str:
        return unused_name(name, self._taken)

    def _lazy(self, clip: ClipRecord, columns: list[str], dtype: type = np.float32) -> H5DataIO:
        frames = self._tracks.frame_count(clip)
        shape = (frames,) if len(columns) == 1 else (frames, len(columns))
        values = _LazyColumns(partial(self._read, clip.name, columns), shape, dtype)
        return H5DataIO(values, compression="gzip", shuffle=True)

    def _read(self, name: str, columns: list[str]) -> Array:
        return np.asarray(self._table(name)[columns])

    def _read_table(self, name: str) -> pd.DataFrame:
        table = self._tracks.table(self._clips[name])
        return table.assign(time=table["time"] + self._offsets[name])


def _intervals(name: str, bouts: pd.DataFrame, offsets: Mapping[str, float]) -> TimeIntervals:
    """Return bouts in order of time, on the session's clock."""
    shifts = bouts["clip"].map(offsets).astype(float)
    times = pd.DataFrame({"start_time": bouts["start"] + shifts, "stop_time": bouts["end"] + shifts})
    order = np.argsort(times["start_time"].to_numpy(), kind="stable")
    others = bouts.drop(columns=["start", "end", "clock"], errors="ignore").dropna(axis=1, how="all")
    others = others.rename(columns={column: f"your_{column}" for column in _OWN_NAMES})
    columns = _columns(pd.concat([times, others], axis=1).iloc[order])
    return TimeIntervals(
        name=name, description=f"The {name} of the subjects. Each ends before its stop.", columns=columns
    )


def _columns(table: pd.DataFrame) -> list[VectorData]:
    """Return a table's columns as numbers or text, under names that HDF5 allows."""
    taken: set[str] = set()
    columns = []
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float) if column.hasnans else column.to_numpy()
        else:
            values = ["" if pd.isna(cell) else printable(text_of(cell)).replace("\0", "") for cell in column]
        allowed = unused_name(safe_name(str(name)) or "column", taken)
        columns.append(VectorData(name=allowed, description=f"The column {escaped(str(name))}.", data=values))
    return columns
