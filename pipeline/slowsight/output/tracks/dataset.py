"""Tracks as the xarray Dataset of poses that movement takes, in memory or as a NetCDF file.

Each clip is an individual. A Dataset has one axis of time, so clips whose frames have other times are interpolated.
"""

from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.ranges import FrameRange
from slowsight.output.tracks.exported import AXES, MEANINGS, ExportedTracks, node_columns
from slowsight.output.tracks.recognising import SOFTWARE
from slowsight.store.records import ClipRecord, unused_name

_SAME_FRAME = 0.1  # Frames. Times that differ by less are those of one frame, rounded in two ways.
_CHUNK_FRAMES = 1 << 14
_SINGULAR_SINCE = 0, 17  # The release of movement that renamed two dimensions.


class _Variable(NamedTuple):
    dimensions: tuple[str, ...]  # The last is the individual.
    attrs: dict[str, str]


def dataset(tracks: ExportedTracks) -> xr.Dataset:
    poses = _Poses(tracks)
    result = poses.coordinates()
    for name, variable in poses.variables.items():
        shape = [result.sizes[dimension] for dimension in variable.dimensions]
        result[name] = variable.dimensions, np.empty(shape, np.float32), variable.attrs
    for number, arrays in enumerate(poses.individuals()):
        for name, values in arrays.items():
            result[name].data[..., number] = values
    return result


def write_netcdf_tracks(path: Path, tracks: ExportedTracks) -> None:
    """Write the Dataset, with one clip in memory at a time."""
    import h5netcdf

    poses = _Poses(tracks)
    coordinates = poses.coordinates()
    coordinates.to_netcdf(path, engine="h5netcdf")
    with h5netcdf.File(path, "a") as file:
        for name, variable in poses.variables.items():
            frames, *others, _ = (coordinates.sizes[dimension] for dimension in variable.dimensions)
            chunks = min(frames, _CHUNK_FRAMES), *others, 1
            created = file.create_variable(
                name, variable.dimensions, np.float32, fillvalue=np.nan, chunks=chunks, compression="gzip"
            )
            created.attrs.update(variable.attrs)
        for number, arrays in enumerate(poses.individuals()):
            for name, values in arrays.items():
                file[name][..., number] = values


class _Poses:
    """The layout of the Dataset, and each individual's values in it."""

    def __init__(self, tracks: ExportedTracks) -> None:
        self._tracks = tracks
        self._is_timed = _all_timed(tracks.clips)
        self._keypoint, self._individual = _dimension_names()
        self._rate, whole_times, self._is_interpolated = self._time_axis()
        is_exported = np.zeros(len(whole_times), bool)
        for clip in tracks.clips:
            is_exported |= self._is_within(clip, whole_times)
        self._times = whole_times[is_exported]

        def attrs(name: str) -> dict[str, str]:
            units, meaning = MEANINGS[name]
            return {
                "units": units.format(unit=tracks.unit, time="s" if self._is_timed else "frame"),
                "comment": meaning,
            }

        by_keypoint = self._keypoint, self._individual
        self.variables = {
            "position": _Variable(("time", "space", *by_keypoint), {"units": tracks.unit, "comment": AXES}),
            "confidence": _Variable(("time", *by_keypoint), attrs("confidence")),
            **{name: _Variable(("time", self._individual), attrs(name)) for name in ("length", "heading", "speed")},
        }

    def coordinates(self) -> xr.Dataset:
        """Return the Dataset without its variables. The clips' metadata are coordinates of the individuals."""
        tracks = self._tracks
        coordinates: dict[str, Any] = {
            "time": self._times,
            "space": ["x", "y"],
            self._keypoint: [unused_name("centroid", set(tracks.nodes)), *tracks.nodes],
            self._individual: tracks.about["clip"].tolist(),
        }
        for name, column in tracks.about.drop(columns=["clip", "unit", "time_unit"]).items():
            values = column.to_numpy() if pd.api.types.is_numeric_dtype(column) else column.fillna("").to_numpy(str)
            coordinates["_".join(name.replace("/", " per ").split())] = self._individual, values  # As NetCDF allows.
        attrs: dict[str, Any] = {
            "source_software": SOFTWARE,
            "ds_type": "poses",
            "time_unit": "seconds" if self._is_timed else "frames",
            "space_unit": tracks.unit,
        }
        if self._is_timed:
            attrs["fps"] = round(self._rate, 6)
        if self._is_interpolated:
            attrs["comment"] = "The clips' frames have different times, and were interpolated."
        return xr.Dataset(coords=coordinates, attrs=attrs)

    def individuals(self) -> Iterator[dict[str, Array]]:
        """Yield each clip's part of each variable. Outside the clip's exported frames it is NaN."""
        nodes = [node_columns(node) for node in self._tracks.nodes]
        x, y, confidence = map(list, zip(["x", "y", "confidence"], *nodes, strict=True))
        for clip in self._tracks.clips:
            table = self._on_time_axis(clip)
            yield {
                "position": np.stack([table[x], table[y]], axis=1),
                "confidence": table[confidence].to_numpy(),
                **{name: table[name].to_numpy() for name in ("length", "heading", "speed")},
            }

    def _time_axis(self) -> tuple[float, Array, bool]:
        """Return a rate, times that cover every clip, and whether any clip's frames have other times."""
        clips = self._tracks.clips
        longest = max(clips, key=lambda clip: clip.frames)
        times = self._times_of(longest)
        slack = _SAME_FRAME / (longest.rate or 1)
        others = [clip.name for clip in clips if np.abs(self._times_of(clip) - times[: clip.frames]).max() > slack]
        if not others:
            return longest.rate, times, False
        rate = max(clip.rate for clip in clips)
        log.warning(
            "A Dataset has one axis of time, but the frames of %s have other times than those of %s. All were "
            "interpolated at %.4g frames a second. To keep every frame's own time, take one recording with `within`.",
            short_list(others),
            short_list([longest.name]),
            rate,
        )
        frames = round(max(clip.seconds for clip in clips) * rate) + 1
        return rate, np.arange(frames) / rate, True

    def _times_of(self, clip: ClipRecord) -> Array:
        return self._tracks.corpus.times(FrameRange.whole(clip))

    def _places(self, clip: ClipRecord, times: Array) -> Array:
        """Return the clip's frame for each time, with a fraction between two frames, and NaN where none was taken."""
        clock = self._tracks.corpus.clock(clip)
        places = np.interp(times, clock.starts, np.arange(clip.frames))
        nearest = np.rint(places)
        is_on_frame = np.abs(clock.starts[nearest.astype(int)] - times) <= _SAME_FRAME / (clip.rate or 1)
        is_unrecorded = np.isin(np.ceil(places), clock.after_gaps) | (times > clock.starts[-1])
        return np.where(is_on_frame, nearest, np.where(is_unrecorded, np.nan, places))

    def _is_within(self, clip: ClipRecord, times: Array) -> Array:
        places = self._places(clip, times)
        is_within = np.zeros(len(times), bool)
        for frames in self._tracks.ranges[clip.name]:
            is_within |= (frames.start <= places) & (places <= frames.stop - 1)
        return is_within

    def _on_time_axis(self, clip: ClipRecord) -> pd.DataFrame:
        """Return a clip's table at the Dataset's times. Next to a frame without the subject, nothing is made up."""
        table = self._tracks.table(clip).set_index("frame").drop(columns="found")
        places = self._places(clip, self._times)
        before = table.reindex(np.floor(places)).reset_index(drop=True)
        if not self._is_interpolated:
            return before
        change = table.reindex(np.ceil(places)).reset_index(drop=True) - before
        change["heading"] = _wrapped(change["heading"])
        between = before + change.mul(places % 1, axis=0)
        return between.assign(heading=_wrapped(between["heading"]))


def _wrapped(angles: pd.Series) -> pd.Series:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _all_timed(clips: list[ClipRecord]) -> bool:
    """Return whether the clips' times are seconds. Raise if only some are."""
    untimed = [clip.name for clip in clips if not clip.is_timed]
    if 0 < len(untimed) < len(clips):
        raise SettingsError(
            f"A Dataset has one axis of time, but only some clips have times, and not {short_list(untimed)}. "
            "Ingest those with their `rate`, or leave them out with `within`."
        )
    return not untimed


def _dimension_names() -> tuple[str, str]:
    """Return the names that the installed movement, or else its newest release, gives keypoints and individuals."""
    with suppress(metadata.PackageNotFoundError):
        major, minor, *_ = metadata.version("movement").split(".")
        if (int(major), int(minor)) < _SINGULAR_SINCE:
            return "keypoints", "individuals"
    return "keypoint", "individual"
