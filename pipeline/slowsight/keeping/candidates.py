"""A bounded sample of any amount of footage, which holds its rare frames as well as its usual ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.features import WIDTHS, Features
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.graph import Task, tree_sum
from slowsight.hierarchy import Array

LOOK: Final = "fine"
_TASK_FRAMES, _LEAST_KEPT = 1 << 13, 256


@dataclass(frozen=True, eq=False)
class Candidates:
    """Frames as (range, frame) ``places``, their ``codes``, and how many frames each stands for.

    The sum of two holds no more than ``most``.
    """

    places: Array
    codes: Array
    weights: Array
    most: int

    def __add__(self, other: "Candidates") -> "Candidates":
        pairs = (self.places, other.places), (self.codes, other.codes), (self.weights, other.weights)
        places, codes, weights = map(np.concatenate, pairs)
        return Candidates(places, codes, weights, self.most).thinned(self.most)

    def thinned(self, count: int) -> "Candidates":
        """Keep frames spread evenly over time, and as many that are least like those. The nearest gets each weight."""
        if len(self.places) <= count:
            return self
        codes, totals = self.codes - self.codes.mean(axis=0), np.cumsum(self.weights)
        kept = np.unique(np.searchsorted(totals, (np.arange(count // 2) + 0.5) * totals[-1] / (count // 2))).tolist()
        lengths = np.square(codes).sum(axis=1)
        gaps = np.square(codes - codes[kept][pairwise_distances_argmin(codes, codes[kept])]).sum(axis=1)
        for _ in range(count - len(kept)):
            kept.append(farthest := int(gaps.argmax()))
            np.minimum(gaps, lengths - 2 * (codes @ codes[farthest]) + lengths[farthest], out=gaps)
        rows = np.unique(kept)
        weights = np.bincount(pairwise_distances_argmin(codes, codes[rows]), self.weights, len(rows))
        rows, weights = rows[weights > 0], weights[weights > 0]
        return replace(self, places=self.places[rows], codes=self.codes[rows], weights=weights)


def candidates(corpus: Corpus, ranges: Sequence[FrameRange], most: int) -> Task[Candidates]:
    """Return the graph that looks at every frame in which there is something to see."""
    total, tasks = sum(map(len, ranges)), []
    for batch in _batches(ranges):
        share = sum(len(frames) for _, frames in batch) / total
        kept = min(most, max(_LEAST_KEPT, round(2 * share * most)))
        tasks.append(Task(_of_batch, corpus=corpus, batch=batch, kept=kept, most=most))
    return tree_sum(tasks)


def _batches(ranges: Sequence[FrameRange]) -> Iterator[list[tuple[int, FrameRange]]]:
    batch, held = list[tuple[int, FrameRange]](), 0
    for number, frames in enumerate(ranges):
        for block in frames.blocks(_TASK_FRAMES):
            if held + len(block) > _TASK_FRAMES:
                yield batch
                batch, held = [], 0
            batch.append((number, block))
            held += len(block)
    yield batch


def _of_batch(corpus: Corpus, batch: list[tuple[int, FrameRange]], kept: int, most: int) -> Candidates:
    places, codes = [np.empty((0, 2), np.int64)], [np.empty((0, WIDTHS[LOOK]), np.float32)]
    for number, frames in batch:
        # A flat frame has nothing to label. Those in which a subject was not found are flat too.
        shown = np.concatenate([_is_varied(corpus.frames(block)) for block in frames.blocks(512)]) & frames.found()
        places.append(np.column_stack([np.full(shown.sum(), number), frames.start + np.flatnonzero(shown)]))
        codes.append(Features(corpus, frames.clip).read(frames, [LOOK])[0][shown])
    every = np.concatenate(places)
    return Candidates(every, np.concatenate(codes), np.ones(len(every)), most).thinned(kept)


def _is_varied(pixels: Array) -> Array:
    varied: Array = np.ptp(pixels, axis=(1, 2)).max(axis=1) > 2
    return varied
