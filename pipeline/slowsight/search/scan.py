"""The exact best hits, by a scan of all that is searched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.hierarchy import Array
from slowsight.search import measures
from slowsight.search.hits import Hit, Profile, every_window, occurrences
from slowsight.search.measures import ByMean, ByMotion, Measure
from slowsight.search.queries import Query
from slowsight.store.records import ClipRecord

_TASK_FRAMES = 1 << 16
_HELD_DISTANCES = 1 << 24


def nearest(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    queries: Sequence[Query],
    k: int,
    engine: Engine,
    *,
    by_motion: bool = False,
    all_frames: bool = False,
    other_clips: bool = False,
) -> list[list[Hit]]:
    """Return the k best hits for each query, best first. A hit's ``clip`` is the place of its range."""
    best: list[list[Hit]] = [[] for _ in queries]
    for numbers, measure in _passes(corpus, queries, by_motion, _HELD_DISTANCES // max(map(len, ranges))):
        same = 0.0 if by_motion else corpus.model.squared_threshold
        scan = _Scan(corpus, measure, [queries[n].frames for n in numbers], k, all_frames, other_clips, same)

        def merge(found: list[list[Hit]], numbers: list[int] = numbers) -> None:
            for number, hits in zip(numbers, found, strict=True):
                best[number] = sorted(best[number] + hits)[:k]

        engine.each(scan.tasks(ranges), merge, None, "Searching")
    if by_motion and not all_frames:
        trimmed: dict[int, list[Hit]] = {}
        tasks = (
            Task(_trimmed, corpus=corpus, number=n, hits=[(ranges[hit.clip].clip, hit) for hit in hits])
            for n, hits in enumerate(best)
        )
        engine.each(tasks, trimmed.update, len(best))
        return [trimmed[number] for number in range(len(best))]
    return best


def _trimmed(corpus: Corpus, number: int, hits: list[tuple[ClipRecord, Hit]]) -> dict[int, list[Hit]]:
    bouts = [measures.without_still_ends(corpus, FrameRange(c, hit.start, hit.stop), hit.frame) for c, hit in hits]
    return {number: [hit._replace(start=b.start, stop=b.stop) for (_, hit), b in zip(hits, bouts, strict=True)]}


def _passes(
    corpus: Corpus, queries: Sequence[Query], by_motion: bool, most: int
) -> Iterator[tuple[list[int], Measure]]:
    """Frames share a pass. Hits are found along a whole clip, so a long one leaves room for fewer in each."""
    frames = []
    for number, query in enumerate(queries):
        if query.frames and (by_motion or len(query.frames) > 1):
            yield [number], (ByMotion if by_motion else ByMean).of(corpus, query.frames)
        else:
            frames.append(number)
    for first in range(0, len(frames), batch := max(most, 1)):
        numbers = frames[first : first + batch]
        yield numbers, measures.of_frames(corpus, [queries[number].seen for number in numbers])


@dataclass(frozen=True, eq=False)
class _Scan:
    corpus: Corpus
    measure: Measure
    origins: Sequence[FrameRange | None]
    k: int
    all_frames: bool
    other_clips: bool
    same: float

    def tasks(self, ranges: Sequence[FrameRange]) -> Iterator[Task[list[list[Hit]]]]:
        """Yield one task for many short ranges, and many for a long one."""
        for number, frames in enumerate(ranges):
            if len(frames) > _TASK_FRAMES:
                yield Task(self.join, *self._parts(frames), number=number, frames=frames)
        for batch in batches(((n, each) for n, each in enumerate(ranges) if len(each) <= _TASK_FRAMES), _TASK_FRAMES):
            yield Task(self.scan, ranges=dict(batch))

    def _parts(self, frames: FrameRange) -> Iterator[Task[Array]]:
        length, step = self.measure.window(frames)
        most = max(_TASK_FRAMES, 4 * length) // step
        for first in range(0, measures.window_count(frames, length, step), most):
            start = frames.start + first * step
            part = FrameRange(frames.clip, start, min(start + (most - 1) * step + length, frames.stop))
            yield Task(self.measure.distances, corpus=self.corpus, frames=part, length=length, step=step)

    def scan(self, ranges: dict[int, FrameRange]) -> list[list[Hit]]:
        best: list[list[Hit]] = [[] for _ in self.origins]

        def measure(number: int) -> tuple[int, FrameRange, Array]:
            own = ranges[number]
            return number, own, self.measure.distances(self.corpus, own, *self.measure.window(own))

        measured = self.corpus.storage.files.each(measure, ranges)
        # With the nearest ranges first, few others need be cut into bouts. Many queries have no one such order.
        for each in sorted(measured, key=lambda each: each[2].min()) if len(best) == 1 else measured:
            self._improve(best, *each)
        return best

    def join(self, *blocks: Array, number: int, frames: FrameRange) -> list[list[Hit]]:
        best: list[list[Hit]] = [[] for _ in self.origins]
        self._improve(best, number, frames, np.concatenate(blocks, axis=1))
        return best

    def _improve(self, best: list[list[Hit]], number: int, frames: FrameRange, distances: Array) -> None:
        for hits, origin, row in zip(best, self.origins, distances, strict=True):
            own = origin if origin and origin.clip.name == frames.clip.name else None
            # A tie with the last hit is looked at too, so that the order of the ranges does not matter.
            worst = (
                float(np.nextafter(np.float32(hits[-1].distance), np.float32(np.inf)))
                if len(hits) == self.k
                else np.inf
            )
            if not (own and self.other_clips) and (own or row.min() < worst):
                found = self._hits(Profile(frames, row, *self.measure.window(frames)), number, worst, own)
                hits[:] = sorted(hits + found)[: self.k]

    def _hits(self, profile: Profile, number: int, worst: float, own: FrameRange | None) -> list[Hit]:
        """``own`` is the query, if it is from this clip. A frame finds itself first, even among its exact copies."""
        apart = own if own and len(own) > 1 else None
        if itself := own and not apart and own & profile.frames:
            profile.distances[profile.place_of(itself.start)] = -1e-12
        if self.all_frames:
            hits = every_window(profile, number, worst, self.k, apart)
        else:
            hits = occurrences(profile, number, worst, self.k, apart, self.same)
        if itself and hits:
            start, stop = min(hits[0].start, itself.start), max(hits[0].stop, itself.stop)
            hits[0] = hits[0]._replace(frame=itself.start, start=start, stop=stop)
        return hits
