"""Bins of time. They follow the clock across a camera's files, or else count from each clip's first frame."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.core.errors import SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.text import short_list
from slowsight.core.time_zones import moment_of
from slowsight.corpus.cameras import Camera, camera_of, warn_of_overlaps
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import SCALE, STARTED, metadata_of
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.starts import Start
from slowsight.corpus.wall_clock import NO_CLOCK_REMEDY, starts_of, timestamps
from slowsight.store.records import ClipRecord

MOST_ROWS = 5_000_000
_HOUR = 3600


@dataclass(frozen=True)
class Bins:
    """The bins of one clip, or of one camera's clips, in which anything was observed. Times are on one axis."""

    clips: list[ClipRecord]  # In order of time.
    offsets: Mapping[str, float]  # Where each clip's first frame lies on the axis.
    observed: Mapping[str, Intervals]  # What was looked at in each clip, in its own seconds.
    starts: Array
    ends: Array
    zero: Start | None  # The clock at the axis's 0.
    camera: str | None = None  # Only for bins that follow the clock.

    def __len__(self) -> int:
        return len(self.starts)

    def of_clip(self, clip: ClipRecord) -> tuple[slice, Array, Array]:
        """Return the rows that a clip has a part in, and where those bins start and end in the clip's own seconds."""
        offset = self.offsets[clip.name]
        observed = self.observed[clip.name]
        first = int(self.ends.searchsorted(offset + observed.starts[0] + SAME_TIME))
        stop = int(self.starts.searchsorted(offset + observed.stops[-1] - SAME_TIME))
        rows = slice(first, max(stop, first + 1))
        return rows, self.starts[rows] - offset, self.ends[rows] - offset

    def columns(self) -> dict[str, Array]:
        """Return each bin's first clip, and in that clip's seconds the part of the bin that was recorded."""
        names = np.empty(len(self), object)
        offsets = np.zeros(len(self))
        for clip in reversed(self.clips):
            rows, _, _ = self.of_clip(clip)
            names[rows] = clip.name
            offsets[rows] = self.offsets[clip.name]
        ends = self.ends
        if self.camera is not None:
            recorded_until = np.full(len(self), -np.inf)
            for clip in self.clips:
                rows, _, _ = self.of_clip(clip)
                until = self.offsets[clip.name] + self.observed[clip.name].stops[-1]
                recorded_until[rows] = np.maximum(recorded_until[rows], until)
            ends = np.minimum(ends, recorded_until)
        return {
            "clip": names,
            "start": np.maximum(self.starts - offsets, 0),
            "end": ends - offsets,
            "camera": np.full(len(self), self.camera, object),
            "moment": self.starts + (self.zero.moment if self.zero else np.nan),
            "zone": np.full(len(self), self.zero.zone if self.zero else None, object),
        }

    def table(self) -> pd.DataFrame:
        return bins_table([self])


def bins_table(all_bins: Sequence[Bins]) -> pd.DataFrame:
    """Return a row for each bin: ``clip``, ``start``, ``end``, and where any bin has them, ``camera`` and ``clock``."""
    if not all_bins:
        return pd.DataFrame(columns=["clip", "start", "end"]).astype({"clip": str, "start": float, "end": float})
    parts = [bins.columns() for bins in all_bins]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    table = pd.DataFrame({name: columns[name] for name in ("clip", "start", "end")}).astype({"clip": str})
    if any(bins.camera is not None for bins in all_bins):
        table["camera"] = columns["camera"]
    if any(bins.zero for bins in all_bins):
        table["clock"] = timestamps(columns["moment"], columns["zone"].tolist())
    return table.round({"start": 9, "end": 9})


def bins_of(
    corpus: Corpus, observed: Mapping[str, Intervals], every: float, by_clock: bool | None = None
) -> Iterator[Bins]:
    """Yield the bins of the clips of these names. ``every`` is infinite for one bin a clip.

    Bins follow the clock wherever a clip's start is known. They join the clips of a camera that have the same metadata,
    so two animals never share a row. By default, bins under an hour count a trial's time from its first frame.
    """
    observed = {name: times for name, times in observed.items() if times}
    clips = [corpus.names.one(name) for name in sorted(observed)]
    on_clock = following_clock(corpus, clips, every, by_clock)
    cameras = {clip.name: camera_of(corpus, clip) for clip in on_clock}
    warn_of_overlaps(corpus, on_clock)

    groups = defaultdict[Hashable, list[ClipRecord]](list)
    for clip in clips:
        camera = cameras.get(clip.name)
        if camera:
            groups[camera.name, starts_of(corpus)[clip.name].zone, identity_of(corpus, clip)].append(clip)
        else:
            groups[clip.name].append(clip)
    for group in groups.values():
        camera = cameras.get(group[0].name)
        if camera:
            yield _by_clock(corpus, group, observed, every, camera)
        else:
            yield _from_first_frame(corpus, group[0], observed, every)


def identity_of(corpus: Corpus, clip: ClipRecord) -> frozenset[tuple[str, Any]]:
    """Return a clip's metadata without its start. Clips in which it differs are never summed together."""
    return frozenset((column, value) for column, value in metadata_of(corpus, clip).items() if column != STARTED)


def too_many_rows(every: float) -> SettingsError:
    return SettingsError(f"Bins of {every:g} s would give more rows than the limit of {MOST_ROWS:,}.")


def following_clock(corpus: Corpus, clips: list[ClipRecord], every: float, by_clock: bool | None) -> list[ClipRecord]:
    """Return the clips whose bins follow the clock."""
    starts = starts_of(corpus)
    lacking = [clip.name for clip in clips if clip.name not in starts]
    if by_clock and lacking:
        raise SettingsError(f"Going by the clock needs a clock, and {short_list(lacking)} had none. {NO_CLOCK_REMEDY}")
    if by_clock is False or math.isinf(every):
        return []
    known = [clip for clip in clips if clip.name in starts]
    if by_clock or every >= _HOUR or not known:
        return known
    cameras = {camera_of(corpus, clip).name: camera_of(corpus, clip) for clip in known}
    alone = {clips[0].name for camera in cameras.values() for clips in camera.recordings if len(clips) == 1}
    return [clip for clip in known if not (clip.name in alone and _may_be_trial(corpus, clip))]


def _may_be_trial(corpus: Corpus, clip: ClipRecord) -> bool:
    """Return whether a clip follows a subject, has been described by its user, or has only a tag for its start."""
    is_described = metadata_of(corpus, clip).keys() - {STARTED, SCALE}
    return bool(clip.has_track or is_described or starts_of(corpus)[clip.name].origin.startswith("tag"))


def _from_first_frame(corpus: Corpus, clip: ClipRecord, observed: Mapping[str, Intervals], every: float) -> Bins:
    """Return one clip's bins. A clip without times is one bin, which counts frames."""
    end = corpus.clock_over(FrameRange.single(clip, clip.frames - 1)).end
    length = min(every, end) if clip.is_timed else end
    starts = _even_starts(observed[clip.name], length)
    ends = np.minimum(starts + length, end)
    return Bins([clip], {clip.name: 0.0}, observed, starts, ends, starts_of(corpus).get(clip.name))


def _by_clock(
    corpus: Corpus, clips: list[ClipRecord], observed: Mapping[str, Intervals], every: float, camera: Camera
) -> Bins:
    """Return a camera's bins, which count from the midnight before its first clip."""
    known = starts_of(corpus)
    clips = sorted(clips, key=lambda clip: known[clip.name].moment)
    first = known[clips[0].name]
    midnight = datetime.combine(first.date_and_time.date(), time())
    zero = first._replace(moment=moment_of(midnight, first.zone))
    offsets = {clip.name: round(known[clip.name].moment - zero.moment, 6) for clip in clips}
    recorded = Intervals(
        (start + offsets[name], end + offsets[name]) for name in offsets for start, end in observed[name]
    )

    if every <= _HOUR:  # These keep their length, so the hour that autumn repeats has its own bins.
        starts = _even_starts(recorded, every)
        ends = starts + every
    else:
        edges = _local_edges(midnight, first.zone, every, recorded.stops[-1]) - zero.moment
        is_used = np.diff(recorded.total_before(edges)) > SAME_TIME
        starts = edges[:-1][is_used]
        ends = edges[1:][is_used]
    return Bins(clips, offsets, observed, starts, ends, zero, camera.name)


def _even_starts(observed: Intervals, length: float) -> Array:
    """Return the start of each bin of one length in which something was observed."""
    if length < SAME_TIME:
        raise too_many_rows(length)
    firsts = np.floor((observed.starts + SAME_TIME) / length)
    stops = np.maximum(np.ceil((observed.stops - SAME_TIME) / length), firsts + 1)
    numbers = Intervals.between(firsts, stops)
    if numbers.total > MOST_ROWS:
        raise too_many_rows(length)
    return np.concatenate([length * np.arange(first, stop) for first, stop in numbers])


def _local_edges(midnight: datetime, zone: tzinfo | None, every: float, seconds: float) -> Array:
    """Return the moments at which a local clock shows each multiple of a length. So a day may have 23 or 25 hours."""
    step = timedelta(seconds=min(every, seconds + 2 * _HOUR))
    steps = math.ceil(seconds / step.total_seconds()) + 2
    return np.unique([moment_of(midnight + number * step, zone) for number in range(steps)])
