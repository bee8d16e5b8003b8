"""Exact nearest frames, by a scan of the stored embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array
from slowsight.store.records import ClipRecord

Hit = tuple[float, int, int]  # ‖z − z′‖², the clip's place in the list, and the frame

_TASK_FRAMES = 1 << 16
_BLOCK_FRAMES = 1 << 12
_HELD_DISTANCES = 1 << 24


def nearest(
    corpus: Corpus,
    clips: Sequence[ClipRecord],
    queries: Array,
    barred: Sequence[int | None],
    k: int,
    runs: bool,
    engine: Engine,
) -> list[list[Hit]]:
    """The k best hits for each query's code, best first, none from the clip ``barred`` to that query.

    With ``runs``, a hit is the best frame of a run, and a run ends where the distance to the query has risen
    by the model's threshold.
    """
    rise = corpus.model.squared_threshold if runs else None
    best: list[list[Hit]] = [[] for _ in queries]
    # Runs are found along a whole clip, so a long one leaves room for fewer queries in each pass.
    batch = max(1, _HELD_DISTANCES // max(clip.frames for clip in clips))
    for first in range(0, len(queries), batch):
        scan = _Scan(corpus, queries[first : first + batch], barred[first : first + batch], k, rise)

        def merge(found: list[list[Hit]], first: int = first) -> None:
            for number, hits in enumerate(found, first):
                best[number] = sorted(best[number] + hits)[:k]

        engine.each(scan.tasks(clips), merge, None, "Searching")
    return best


@dataclass(frozen=True, eq=False)
class _Scan:
    corpus: Corpus
    queries: Array
    barred: Sequence[int | None]
    k: int
    rise: float | None

    def tasks(self, clips: Sequence[ClipRecord]) -> Iterator[Task[list[list[Hit]]]]:
        """Yield one task for many short clips, and many for a long one."""
        group, held = {}, 0
        for number, frames in enumerate(map(FrameRange.whole, clips)):
            if len(frames) > _TASK_FRAMES:
                parts = (Task(self.distances, frames=part) for part in frames.blocks(_TASK_FRAMES))
                yield Task(self.join, *parts, clip=number)
                continue
            group[number] = frames
            if (held := held + len(frames)) >= _TASK_FRAMES:
                yield Task(self.scan, clips=group)
                group, held = {}, 0
        if group:
            yield Task(self.scan, clips=group)

    def distances(self, frames: FrameRange) -> Array:
        """Return ‖z − z′‖², ``(queries, frames)``."""
        blocks = []
        for block in frames.blocks(_BLOCK_FRAMES):
            stop_if_cancelled()
            codes = self.corpus.embedding(block)
            if len(self.queries) == 1:
                codes -= self.queries
                blocks.append(np.einsum("ij,ij->i", codes, codes)[None])
            else:  # Expanding the square cancels large terms, so it is done in float64.
                blocks.append(euclidean_distances(self.queries, codes, squared=True))
        distances = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
        if frames.clip.missing:
            distances[:, ~frames.found()] = np.inf
        return distances

    def scan(self, clips: dict[int, FrameRange]) -> list[list[Hit]]:
        best: list[list[Hit]] = [[] for _ in self.queries]
        for clip, frames in clips.items():
            self._improve(best, clip, self.distances(frames))
        return best

    def join(self, *blocks: Array, clip: int) -> list[list[Hit]]:
        best: list[list[Hit]] = [[] for _ in self.queries]
        self._improve(best, clip, np.concatenate(blocks, axis=1))
        return best

    def _improve(self, best: list[list[Hit]], clip: int, distances: Array) -> None:
        for hits, barred, row in zip(best, self.barred, distances, strict=True):
            worst = hits[-1][0] if len(hits) == self.k else np.inf
            if barred != clip and row.min() < worst:
                frames = np.flatnonzero(row < worst) if self.rise is None else run_minima(row, self.rise, worst, self.k)
                frames = frames[np.argsort(row[frames], kind="stable")[: self.k]]
                hits[:] = sorted(hits + [(float(row[frame]), clip, int(frame)) for frame in frames])[: self.k]


def run_minima(distances: Array, rise: float, below: float, most: int) -> Array:
    """The best frame of each run, for the best runs that go below a distance.

    A frame's run reaches both ways until the distance exceeds its own by ``rise``. It stands for that run
    unless a better frame lies within.
    """
    free = np.where(distances < below, distances, np.inf)
    found: list[int] = []
    while len(found) < most and np.isfinite(free[frame := int(free.argmin())]):
        walls = np.flatnonzero(distances > distances[frame] + rise)
        after = int(np.searchsorted(walls, frame))
        run = slice(walls[after - 1] + 1 if after else 0, walls[after] if after < len(walls) else None)
        if not any(run.start <= other and (run.stop is None or other < run.stop) for other in found):
            found.append(frame)
        free[run] = np.inf
    return np.array(found, np.int64)
