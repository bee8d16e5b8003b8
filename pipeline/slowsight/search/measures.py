"""What a search needs of a way to measure how far footage is from a query, and the way that goes frame by frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Protocol

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.runs import Runs
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array
from slowsight.hierarchy.device import HOST, PLAIN
from slowsight.search.neighbours import squared_distances

BLOCK_FRAMES = 1 << 12
_FEW_PIXELS = 1 << 20


class Measure(Protocol):
    """Measures some queries in one pass."""

    def window(self, frames: FrameRange) -> tuple[int, int]:
        """Return the length of the windows in a range, and the step from one to the next, which divides it."""

    def distances(self, corpus: Corpus, frames: FrameRange, length: int, step: int) -> Array:
        """Return the squared distances, ``(queries, windows)``. They are infinite where the subject is missing."""


class IndexedMeasure(Measure, Protocol):
    """Measures one query against embeddings, so that the index can stand in for them."""

    @property
    def vectors(self) -> Array:
        """The query's embedding, as one row."""

    def estimates(self, runs: Runs, length: int, step: int) -> tuple[Array, Array]:
        """Return each window's likely squared distance, and the least that its plain distance is likely to be."""


def codes_of(corpus: Corpus, seen: Array) -> Array:
    """Embed a query's frames. The compiled layers take longer to start than the plain ones take for a few."""
    return corpus.model.embed(seen, device=PLAIN if seen.size <= _FEW_PIXELS else HOST)


def window_count(frames: FrameRange, length: int, step: int) -> int:
    return -(-len(frames) // step) - length // step + 1


def part(frames: FrameRange, length: int, step: int, first: int, count: int) -> FrameRange:
    """Return the frames of up to so many of a range's windows, from number ``first``."""
    start = frames.start + first * step
    return FrameRange(frames.clip, start, min(start + (count - 1) * step + length, frames.stop))


def parts(frames: FrameRange, length: int, step: int, count: int) -> Iterator[FrameRange]:
    """Yield the frames of so many windows at a time."""
    return (part(frames, length, step, first, count) for first in range(0, window_count(frames, length, step), count))


@dataclass(frozen=True, eq=False)
class ByFrame:
    vectors: Array

    def window(self, frames: FrameRange) -> tuple[int, int]:
        return 1, 1

    def distances(self, corpus: Corpus, frames: FrameRange, length: int, step: int) -> Array:
        blocks = []
        for block in frames.blocks(BLOCK_FRAMES):
            stop_if_cancelled()
            blocks.append(self.to(corpus.embedding(block)))
        distances = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
        if frames.clip.missing:
            distances[:, ~frames.found()] = np.inf
        return distances

    def of_short(self, corpus: Corpus, ranges: Sequence[FrameRange]) -> list[tuple[float, Array]]:
        """Return the least and all of the `distances` of each of some ranges, which are about one block together."""
        stop_if_cancelled()
        distances, edges = self.to(corpus.embeddings(ranges)), [0, *accumulate(map(len, ranges))]
        each = [distances[:, start:stop] for start, stop in pairwise(edges)]
        for frames, own in zip(ranges, each, strict=True):
            if frames.clip.missing:
                own[:, ~frames.found()] = np.inf
        return list(zip(np.minimum.reduceat(distances.min(axis=0), edges[:-1]).tolist(), each, strict=True))

    def to(self, codes: Array) -> Array:
        """Return the squared distances to some codes, which may be overwritten."""
        if len(self.vectors) > 1:  # Expanding the square cancels large terms, so it is done in float64.
            return squared_distances(self.vectors.astype(float), codes.astype(float)).clip(0).astype(np.float32)
        codes -= self.vectors
        distances: Array = np.einsum("ij,ij->i", codes, codes)[None]
        return distances

    def estimates(self, runs: Runs, length: int, step: int) -> tuple[Array, Array]:
        squares, lengths = self.to(runs.centres.copy())[0], np.diff(runs.edges)
        return np.repeat(squares + np.square(runs.radii) / 3, lengths), np.repeat(
            np.sqrt(squares) - runs.slack, lengths
        )
