"""What the measures for a range query share: they describe each window of the query's length by one vector."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, has_steady_rate
from slowsight.questions.search import measures
from slowsight.questions.search.windows import Windows
from slowsight.store.records import ClipRecord

_LEAST_WINDOWS_IN_A_BLOCK = 64  # Blocks overlap by a window, so long windows need long blocks.


@dataclass(frozen=True)
class RangeQueryRule:
    """How the windows for a range query are laid out."""

    # A window has at least this many cells, unless it has fewer frames. Windows start one cell apart.
    cells: int = 12
    # A clip has an uneven rate if it has more than this many times the frames that its usual rate explains.
    uneven: float = 1.1


RANGE_QUERIES = RangeQueryRule()


def steady_rate(clip: ClipRecord) -> float:
    """Return the rate at which a clip records what moves, or 0 if that is not known.

    A camera that slows down at rest may have its resting rate as its usual one. Its frames are then matched one to one.
    """
    is_steady = clip.frames - 1 <= RANGE_QUERIES.uneven * clip.seconds * clip.rate
    return clip.rate if is_steady else 0


def split_at_changes_of_rate(corpus: Corpus, ranges: Sequence[FrameRange]) -> list[FrameRange]:
    """Cut ranges wherever a camera changes between a fast and a slow rate.

    Windows are counted in frames. One that crossed such a change would take in a long rest as if it were a moment.
    """
    parts = []
    for frames in ranges:
        if not frames.clip.is_timed or has_steady_rate(frames.clip):
            parts.append(frames)
            continue
        slow = corpus.clock_over(frames).slow_frames()
        edges = frames.start + np.unique([0, *slow.starts, *slow.stops, len(frames)])
        parts += [FrameRange(frames.clip, start, stop) for start, stop in pairwise(edges.tolist())]
    return parts


@dataclass(frozen=True, eq=False)
class ByWindow(ABC):
    """A `Measure` for one query of ``length`` frames, at a rate that is 0 if it is not known.

    The query may have several vectors, and a window is then as far as the nearest of them.
    """

    vectors: Array
    length: int
    rate: float

    @abstractmethod
    def describe(self, corpus: Corpus, windows: Windows) -> Array:
        """Return a vector for each of some windows."""

    @staticmethod
    def step(clip: ClipRecord, length: int) -> int:
        """Return how many of a clip's frames each cell has, in a window of some length."""
        return max(1, length // RANGE_QUERIES.cells)

    def windows(self, frames: FrameRange) -> Windows:
        rate = steady_rate(frames.clip)
        ratio = rate / self.rate if self.rate and rate else 1
        length = min(max(round(self.length * ratio), 1), len(frames))
        step = self.step(frames.clip, length)
        return Windows(frames, step * max(round(length / step), 1), step)

    def distances(self, corpus: Corpus, windows: Windows) -> Array:
        in_a_block = max(measures.BLOCK_FRAMES // windows.step, _LEAST_WINDOWS_IN_A_BLOCK)
        blocks = [self.distances_to(self.describe(corpus, block)) for block in windows.split(in_a_block)]
        distances = np.concatenate(blocks)
        exclude_missing(distances, windows)
        return distances[None]

    def distances_to(self, vectors: Array) -> Array:
        """Return the squared distance from each of some vectors to the query."""
        differences = vectors - self.vectors[:, None].astype(np.float32)
        distances: Array = np.einsum("qij,qij->qi", differences, differences).min(axis=0)
        return distances


def exclude_missing(distances: Array, windows: Windows) -> None:
    """Put a window infinitely far if its subject is missing in the middle of it, or for most of it."""
    frames = windows.frames
    if not frames.clip.missing:
        return
    numbers = np.arange(len(distances))
    starts = windows.starts(numbers) - frames.start
    stops = windows.stops(numbers) - frames.start
    middles = windows.middles(numbers) - frames.start
    is_found = frames.found()
    found_before = np.append(0, np.cumsum(is_found))
    is_mostly_missing = 2 * (found_before[stops] - found_before[starts]) < stops - starts
    distances[~is_found[middles] | is_mostly_missing] = np.inf
