"""How far each window of footage is from a range: by its mean embedding, or by its motion."""

from dataclasses import dataclass

import numpy as np

from slowsight.corpus import features
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.features import Features
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.corpus.runs import Runs
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array
from slowsight.jit import jit
from slowsight.search import measures
from slowsight.store.records import ClipRecord
from slowsight.timeline import motion

_CELLS = 12  # A window has at least so many, unless it has fewer frames.
_MOTION_SECONDS = 1.0  # The window that stands for one frame.
_MOTION_SCALE = 4  # This spreads similarities from 0 to 1.


@dataclass(frozen=True, eq=False)
class _ByWindow:
    """One query of so many frames, at a rate that is 0 if it is not known. It may have several vectors."""

    vectors: Array
    frames: int
    rate: float

    def window(self, frames: FrameRange) -> tuple[int, int]:
        ratio = frames.clip.rate / self.rate if self.rate and frames.clip.rate else 1
        length = min(max(round(self.frames * ratio), 1), len(frames))
        step = max(1, length // _CELLS)
        return step * round(length / step), step

    def distances(self, corpus: Corpus, frames: FrameRange, length: int, step: int) -> Array:
        cells, blocks = length // step, []
        for part in measures.parts(frames, length, step, max(measures.BLOCK_FRAMES // step, 64)):
            vectors = self._vectors(corpus, part, step, cells, measures.window_count(part, length, step))
            blocks.append(_to_nearest(vectors, self.vectors))
        distances = np.concatenate(blocks)
        if frames.clip.missing:
            starts, before = np.arange(len(distances)) * step, np.r_[0, np.cumsum(found := frames.found())]
            stops, middles = np.minimum(starts + length, len(frames)), np.minimum(starts + length // 2, len(frames) - 1)
            distances[~found[middles] | (2 * (before[stops] - before[starts]) < stops - starts)] = np.inf
        return distances[None]

    @staticmethod
    def _vectors(corpus: Corpus, frames: FrameRange, cell: int, cells: int, count: int) -> Array:
        """Describe ``count`` windows, a cell apart. Each has so many ``cells``, of ``cell`` frames each."""
        raise NotImplementedError


@jit
def _to_nearest(vectors: Array, queries: Array) -> Array:
    distances = np.full(len(vectors), np.inf, np.float32)
    for row in range(len(vectors)):
        for query in queries:
            total = np.float32(0)
            for column in range(len(query)):
                total += (vectors[row, column] - query[column]) ** 2
            distances[row] = min(distances[row], total)
    return distances


class ByMean(_ByWindow):
    @classmethod
    def of(cls, corpus: Corpus, query: FrameRange) -> "ByMean":
        mean = corpus.model.embed(corpus.seen(query, query.found_spread(256))).mean(axis=0, keepdims=True)
        return cls(mean, len(query), query.clip.rate)

    def estimates(self, runs: Runs, length: int, step: int) -> tuple[Array, Array]:
        """Each frame is taken for the centre of its run. A few windows are measured so, and the rest interpolated."""
        places = np.arange(measures.window_count(runs.frames, length, step))
        middles = np.r_[runs.edges, (runs.edges[:-1] + runs.edges[1:]) // 2]
        knots = np.unique(((middles - runs.frames.start - length // 2) // step).clip(0, places[-1]))
        starts = runs.frames.start + knots * step
        means = _means_of_runs(runs.centres, runs.edges, starts, np.minimum(starts + length, runs.frames.stop))
        distances = np.interp(places, knots, np.sqrt(_to_nearest(means, self.vectors))).astype(np.float32)
        slack = np.interp(places, (runs.edges[:-1] - runs.frames.start - length // 2) / step, runs.slack)
        return np.square(distances), distances - slack

    @staticmethod
    def _vectors(corpus: Corpus, frames: FrameRange, cell: int, cells: int, count: int) -> Array:
        sums = np.empty((0, 0))
        for block in frames.blocks(measures.BLOCK_FRAMES):
            stop_if_cancelled()
            codes = corpus.embedding(block)
            sums = sums if len(sums) else np.zeros((count + cells, codes.shape[1] + 1))
            _add_found(sums[1:], codes, block.found(), block.start - frames.start, cell)
        return _window_means(sums, cells)


@jit
def _means_of_runs(centres: Array, edges: Array, starts: Array, stops: Array) -> Array:
    """Return each window's mean of the centres of its frames' runs. The windows are in order."""
    means, total = np.empty((len(starts), centres.shape[1]), np.float32), np.zeros(centres.shape[1])
    ends, runs = np.array([edges[0], edges[0]]), np.zeros(2, np.int64)
    for row in range(len(starts)):
        for side, goal in enumerate((starts[row], stops[row])):  # Frames join at the stop, and leave at the start.
            while ends[side] < goal:
                run = runs[side]
                frames = min(goal, edges[run + 1]) - ends[side]
                for column in range(len(total)):
                    total[column] += (2 * side - 1) * frames * centres[run, column]
                ends[side] += frames
                runs[side] += ends[side] == edges[run + 1]
        share = 1 / (stops[row] - starts[row])
        for column in range(len(total)):
            means[row, column] = total[column] * share
    return means


@jit
def _add_found(sums: Array, codes: Array, found: Array, first: int, cell: int) -> None:
    """Add codes to their cells, whose last column counts them."""
    for row in np.flatnonzero(found):
        own = sums[(first + row) // cell]
        own[-1] += 1
        for column in range(codes.shape[1]):
            own[column] += codes[row, column]


@jit
def _window_means(sums: Array, cells: int) -> Array:
    """Return the mean of each run of cells. ``sums`` begins with a row of zeros, and is left as running totals."""
    for row in range(1, len(sums)):
        for column in range(sums.shape[1]):
            sums[row, column] += sums[row - 1, column]
    means = np.empty((len(sums) - cells, sums.shape[1] - 1), np.float32)
    for row in range(len(means)):
        share = 1 / max(sums[row + cells, -1] - sums[row, -1], 1)
        for column in range(means.shape[1]):
            means[row, column] = (sums[row + cells, column] - sums[row, column]) * share
    return means


class ByMotion(_ByWindow):
    @classmethod
    def of(cls, corpus: Corpus, query: FrameRange) -> "ByMotion":
        """The model's features are not those of their mirror images, so the query is described both ways round."""
        query = around(query.clip, query.start) if len(query) == 1 else query
        step, vectors = max(1, len(query) // _CELLS), []
        counts = np.bincount(np.arange(len(query)) // step, query.found())
        for mirrored in (False, True):
            sums = np.zeros((len(counts), features.WIDTHS["motion"]), np.float32)
            for block in query.blocks(measures.BLOCK_FRAMES):
                (roots,) = features.computed(corpus, block, ["motion"], mirrored=mirrored)
                motion.add_to_cells(sums, np.square(roots, dtype=np.float32), block.start - query.start, step)
            vectors.append(_described(sums, counts, np.array([0]), np.array([len(sums)]))[0])
        return cls(np.array(vectors), len(query), query.clip.rate)

    @staticmethod
    def _vectors(corpus: Corpus, frames: FrameRange, cell: int, cells: int, count: int) -> Array:
        starts = np.arange(count)
        return _described(*motion.cell_sums(Features(corpus, frames.clip), frames, cell), starts, starts + cells)


def _described(sums: Array, counts: Array, starts: Array, stops: Array) -> Array:
    return motion.described(*motion.windows(sums, counts, starts, stops)) * np.float32(_MOTION_SCALE**0.5)


def without_still_ends(corpus: Corpus, frames: FrameRange, middle: int) -> FrameRange:
    """A window with part of a movement is described much like one with all of it, so its bout is too long."""
    features, ends, blocks = Features(corpus, frames.clip), [], frames.blocks(measures.BLOCK_FRAMES)
    for part in (
        blocks
        if len(blocks) == 1
        else (blocks[0], FrameRange(frames.clip, frames.stop - measures.BLOCK_FRAMES, frames.stop))
    ):
        amounts = motion.amount(features.read(part, ["motion"])[0])
        moving = np.flatnonzero(amounts >= (level if (level := np.quantile(amounts, 0.8) / 10) > 0.2 else 0))
        ends.append(part.start + moving[[0, -1]])
    return FrameRange(frames.clip, min(int(ends[0][0]), middle), max(int(ends[-1][1]), middle) + 1)


def around(clip: ClipRecord, frame: int) -> FrameRange:
    """Return the window whose motion is that of a frame."""
    length = min(frames_in(clip, _MOTION_SECONDS), clip.frames)
    start = min(max(frame - length // 2, 0), clip.frames - length)
    return FrameRange(clip, start, start + length)
