"""The exact best hits, by a scan of all that is searched."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.graph import Task
from slowsight.hierarchy import Array
from slowsight.search import measures
from slowsight.search.hits import Hit, Profile, every_window, occurrences
from slowsight.search.measures import ByFrame, Measure
from slowsight.search.windows import ByMean

_TASK_FRAMES, _SHORT_FRAMES = 1 << 17, 1 << 10


@dataclass(frozen=True, eq=False)
class Scan:
    corpus: Corpus
    measure: Measure
    origins: Sequence[FrameRange | None]
    k: int
    all_frames: bool
    other_clips: bool
    same: float

    def tasks(self, ranges: Mapping[int, FrameRange]) -> Iterator[Task[list[list[Hit]]]]:
        """Yield one task for many short ranges, and many for a long one."""
        for number, frames in ranges.items():
            if len(frames) > _TASK_FRAMES:
                yield Task(self.join, *self._parts(frames), number=number, frames=frames)
        for batch in batches(((n, each) for n, each in ranges.items() if len(each) <= _TASK_FRAMES), _TASK_FRAMES):
            yield Task(self.scan, ranges=dict(batch))

    def _parts(self, frames: FrameRange) -> Iterator[Task[Array]]:
        length, step = self.measure.window(frames)
        for part in measures.parts(frames, length, step, max(_TASK_FRAMES, 4 * length) // step):
            yield Task(self.measure.distances, corpus=self.corpus, frames=part, length=length, step=step)

    def scan(self, ranges: dict[int, FrameRange], limit: float = np.inf) -> list[list[Hit]]:
        best: list[list[Hit]] = [[] for _ in self.origins]

        measured = self._measured(ranges)
        # With the nearest ranges first, few others need be cut into bouts. Many queries have no one such order.
        for least, number, distances in sorted(measured, key=itemgetter(0)) if len(best) == 1 else measured:
            is_beaten = len(best) == 1 and len(best[0]) == self.k and least > best[0][-1].distance
            if not is_beaten or own_part(self.origins[0], ranges[number]):
                self._improve(best, number, ranges[number], distances, limit)
        return best

    def _measured(self, ranges: dict[int, FrameRange]) -> Iterator[tuple[float, int, Array]]:
        """Yield the least distance of each range, its number, and all of its distances."""

        def measure(number: int) -> tuple[float, int, Array]:
            distances = self.measure.distances(self.corpus, ranges[number], *self.measure.window(ranges[number]))
            return float(distances.min()), number, distances

        short: dict[int, FrameRange] = {}
        if isinstance(self.measure, ByFrame | ByMean):
            short = {number: frames for number, frames in ranges.items() if frames.clip.frames <= _SHORT_FRAMES}
            for batch in batches(short.items(), measures.BLOCK_FRAMES):
                found = self.measure.of_short(self.corpus, [frames for _, frames in batch])
                yield from ((least, n, distances) for (n, _), (least, distances) in zip(batch, found, strict=True))
        yield from self.corpus.storage.files.each(measure, (number for number in ranges if number not in short))

    def join(self, *blocks: Array, number: int, frames: FrameRange) -> list[list[Hit]]:
        best: list[list[Hit]] = [[] for _ in self.origins]
        self._improve(best, number, frames, np.concatenate(blocks, axis=1), np.inf)
        return best

    def _improve(self, best: list[list[Hit]], number: int, frames: FrameRange, distances: Array, limit: float) -> None:
        for hits, origin, row in zip(best, self.origins, distances, strict=True):
            own, worst = own_part(origin, frames), min(limit, to_beat([hit.distance for hit in hits[self.k - 1 :]]))
            if not (own and self.other_clips) and (own or row.min() < worst):
                found = self.hits(Profile(frames, row, *self.measure.window(frames)), number, worst, own)
                hits[:] = sorted(hits + found)[: self.k]

    def hits(self, profile: Profile, number: int, worst: float, own: FrameRange | None) -> list[Hit]:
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


def own_part(origin: FrameRange | None, frames: FrameRange) -> FrameRange | None:
    """Return the query's frames, if they are of this range's clip."""
    return origin if origin and origin.clip.name == frames.clip.name else None


def to_beat(kth: Sequence[float]) -> float:
    """Return the limit for new hits, given the distances from the kth on. A tie counts, so order does not matter."""
    return float(np.nextafter(np.float32(kth[0]), np.float32(np.inf))) if kth else np.inf
