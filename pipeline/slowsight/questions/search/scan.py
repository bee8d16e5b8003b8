"""The exact best hits, by a scan of all that is searched."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches, frames_in
from slowsight.engines.graph import Task
from slowsight.questions.search import measures
from slowsight.questions.search.hits import Hit, Profile, every_window, occurrences, without_brief_rises
from slowsight.questions.search.measures import Measure, RangeDistances, ShortRangeMeasure

_TASK_FRAMES = 1 << 17
_SHORT_FRAMES = 1 << 10  # Clips of no more frames are read many at a time.
_LEAST_TASK_LENGTHS = 4  # Tasks overlap by a window, so each covers at least this many lengths of one.


@dataclass(frozen=True, eq=False)
class Scan:
    """One pass over footage for the ``k`` best hits of each of a measure's queries.

    ``origins`` holds each query's frames, or None if it is not from the store. Frames within a squared distance
    ``same`` of each other may differ by noise alone. ``all_frames`` and ``other_clips`` are as for `Store.search`.
    Hits that are less than ``least_pause`` seconds apart are one.
    """

    corpus: Corpus
    measure: Measure
    origins: Sequence[FrameRange | None]
    k: int
    all_frames: bool
    other_clips: bool
    same: float
    least_pause: float = 0

    def tasks(self, ranges: Mapping[int, FrameRange]) -> Iterator[Task[list[list[Hit]]]]:
        """Yield tasks that each give the best hits in some of the numbered ranges. A long range is measured by many."""
        whole = []
        for number, frames in ranges.items():
            if len(frames) <= _TASK_FRAMES:
                whole.append((number, frames))
                continue
            windows = self.measure.windows(frames)
            in_a_task = max(_TASK_FRAMES, _LEAST_TASK_LENGTHS * windows.length) // windows.step
            parts = [
                Task(self.measure.distances, corpus=self.corpus, windows=part) for part in windows.split(in_a_task)
            ]
            yield Task(self.in_long_range, *parts, number=number, frames=frames)
        for batch in batches(whole, _TASK_FRAMES):
            yield Task(self.in_ranges, ranges=dict(batch))

    def in_ranges(self, ranges: dict[int, FrameRange], limit: float = np.inf) -> list[list[Hit]]:
        """Return each query's best hits below a squared distance, in some numbered ranges."""
        best: list[list[Hit]] = [[] for _ in self.origins]
        if len(self.origins) > 1:
            for number, measured in self._measure_all(ranges):
                self._improve(best, number, ranges[number], measured.distances, limit)
            return best

        # With the nearest ranges first, few others need be cut into bouts. Many queries have no one such order.
        (hits,) = best
        for number, measured in sorted(self._measure_all(ranges), key=lambda numbered: numbered[1].least):
            # An empty scene ties in thousands of a camera's files, and then the earlier ranges win.
            is_beaten = len(hits) == self.k and (measured.least, number) > (hits[-1].distance, hits[-1].range_number)
            if not is_beaten or is_from_clip(self.origins[0], ranges[number]):
                self._improve(best, number, ranges[number], measured.distances, limit)
        return best

    def in_long_range(self, *parts: Array, number: int, frames: FrameRange) -> list[list[Hit]]:
        """Return each query's best hits in one range, given the distances of its parts."""
        best: list[list[Hit]] = [[] for _ in self.origins]
        self._improve(best, number, frames, np.concatenate(parts, axis=1), np.inf)
        return best

    def hits(self, profile: Profile, number: int, limit: float, origin: FrameRange | None) -> list[Hit]:
        """Return one query's best hits in a profile.

        A range leaves out the hits that overlap it. A frame finds itself first, even among its exact copies.
        """
        frames = profile.windows.frames
        if origin is None or not is_from_clip(origin, frames):
            return self._cut(profile, number, limit)
        if len(origin) > 1:
            return self._cut(profile, number, limit, avoid=origin)
        if not frames.start <= origin.start < frames.stop:
            return self._cut(profile, number, limit)

        profile.distances[profile.windows.around(origin.start)] = -1e-12
        hits = self._cut(profile, number, limit)
        if hits:
            start = min(hits[0].start, origin.start)
            stop = max(hits[0].stop, origin.stop)
            hits[0] = hits[0]._replace(frame=origin.start, start=start, stop=stop)
        return hits

    def _cut(self, profile: Profile, number: int, limit: float, avoid: FrameRange | None = None) -> list[Hit]:
        if self.all_frames:
            return every_window(profile, number, limit, self.k, avoid)
        if self.least_pause:
            profile = without_brief_rises(profile, frames_in(profile.windows.frames.clip, self.least_pause))
        return occurrences(profile, number, limit, self.k, avoid, self.same)

    def _measure_all(self, ranges: dict[int, FrameRange]) -> Iterator[tuple[int, RangeDistances]]:
        """Yield the number and the distances of each range."""

        def measure(number: int) -> tuple[int, RangeDistances]:
            distances = self.measure.distances(self.corpus, self.measure.windows(ranges[number]))
            return number, RangeDistances(float(distances.min()), distances)

        short: dict[int, FrameRange] = {}
        if isinstance(self.measure, ShortRangeMeasure):
            short = {number: frames for number, frames in ranges.items() if frames.clip.frames <= _SHORT_FRAMES}
            for batch in map(dict, batches(short.items(), measures.BLOCK_FRAMES)):
                measured = self.measure.of_short_ranges(self.corpus, list(batch.values()))
                yield from zip(batch, measured, strict=True)
        yield from self.corpus.storage.files.each(measure, (number for number in ranges if number not in short))

    def _improve(self, best: list[list[Hit]], number: int, frames: FrameRange, distances: Array, limit: float) -> None:
        """Merge the hits of one range into each query's best."""
        for hits, origin, row in zip(best, self.origins, distances, strict=True):
            is_own_clip = is_from_clip(origin, frames)
            if is_own_clip and self.other_clips:
                continue
            to_beat = min(limit, distance_to_beat([hit.distance for hit in hits], self.k))
            if is_own_clip or row.min() < to_beat:
                new_hits = self.hits(Profile(self.measure.windows(frames), row), number, to_beat, origin)
                hits[:] = sorted(hits + new_hits)[: self.k]


def is_from_clip(origin: FrameRange | None, frames: FrameRange) -> bool:
    """Return whether a query comes from the clip of a range."""
    return origin is not None and origin.clip.name == frames.clip.name


def distance_to_beat(distances: Sequence[float], k: int) -> float:
    """Return the limit for a new hit, given the distances so far, best first.

    A tie with the kth is below the limit, so the order in which ranges are measured does not matter.
    """
    if len(distances) < k:
        return np.inf
    return float(np.nextafter(np.float32(distances[k - 1]), np.float32(np.inf)))
