"""Two passes of one route, frame for frame.

A frame is its codes in two middle layers, less the mean of its pass, which takes away most of the light. Long passes
are first aligned in cells of several frames, and then piece by piece near that path.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.features import WIDTHS, Features
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.hierarchy import Array
from slowsight.logs import log
from slowsight.text import escaped
from slowsight.timeline.warping import best_path

_MOST_PAIRS, _MOST_CELLS = 1 << 23, 1 << 14
_BLOCK_FRAMES = 1 << 12
_PIECE, _OVERLAP = 1536, 128  # Frames.
_REACH = 4  # Cells on each side of the rough path.
_OVERVIEW = 400
_CLEARLY_ALIKE, _ALIKE, _BETTER_FORWARDS = 0.35, 0.12, 1.6


class Alignment(NamedTuple):
    """The rows, and a small picture of how alike all pairs of frames are."""

    table: pd.DataFrame
    overview: Array


class _Rough(NamedTuple):
    """The path through cells, the similarity along it, and the mean along the best path through ``other`` reversed."""

    path: Array
    similarity: Array
    backwards: float
    overview: Array
    means: tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class _Pass:
    frames: FrameRange
    mean: Array

    def vectors(self, corpus: Corpus, part: FrameRange) -> Array:
        return _unit(_codes(corpus, part), part.found(), self.mean)


def align(corpus: Corpus, frames: FrameRange, other: FrameRange, engine: Engine) -> Alignment:
    lengths = len(frames), len(other)
    cell = math.ceil(max(math.sqrt(math.prod(lengths) / _MOST_PAIRS), max(lengths) / _MOST_CELLS))
    pace = other.clip.rate / frames.clip.rate if frames.clip.rate and other.clip.rate else 1.0
    if not 1 / 16 < pace < 16:  # A time-lapse beside a video.
        pace = 1.0

    def cells(whole: FrameRange) -> Task[Array]:
        blocks = whole.blocks(cell * max(1, _BLOCK_FRAMES // cell))
        return Task(_stacked, *(Task(_cell_sums, corpus=corpus, frames=block, cell=cell) for block in blocks))

    rough = engine.compute(Task(_rough, cells(frames), cells(other), pace=pace), "Aligning")
    path, similarity = rough.path, rough.similarity
    if cell > 1:
        passes = _Pass(frames, rough.means[0]), _Pass(other, rough.means[1])
        path, similarity = _refined(corpus, *passes, rough.path, cell, pace, engine)
    if not _is_convincing(rough):
        log.warning(
            "%s and %s seem to have nothing in common in this order, so their alignment means little.",
            *(escaped(each.clip.name) for each in (frames, other)),
        )
    columns = {
        "frame": np.arange(frames.start, frames.stop),
        "time": corpus.times(frames),
        "other_frame": other.start + path,
        "other_time": corpus.times(other)[path],
        "similarity": np.where(frames.found() & other.found()[path], similarity.astype(float).clip(-1, 1), np.nan),
    }
    return Alignment(pd.DataFrame(columns), rough.overview)


def _is_convincing(rough: _Rough) -> bool:
    """A free path finds some likeness in any two clips, but then finds as much with one of them played backwards."""
    forwards = _mean(rough.similarity)
    return forwards > _CLEARLY_ALIKE or forwards > max(_ALIKE, _BETTER_FORWARDS * rough.backwards)


def _mean(similarity: Array) -> float:
    """Frames without their subject have a similarity of 0, and do not count."""
    return float(similarity.sum() / max(np.count_nonzero(similarity), 1))


def _codes(corpus: Corpus, frames: FrameRange) -> Array:
    return np.hstack(Features(corpus, frames.clip).read(frames, ["fine", "coarse"]))


def _unit(codes: Array, found: Array, mean: Array) -> Array:
    """Return vectors of length 1 in which both layers weigh the same, or of length 0 where nothing was found."""
    layers = np.hsplit((codes - mean).astype(np.float32) * found[:, None], [WIDTHS["fine"]])
    return np.hstack([each / (math.sqrt(2) * np.linalg.norm(each, axis=1, keepdims=True) + 1e-6) for each in layers])


def _cell_sums(corpus: Corpus, frames: FrameRange, cell: int) -> Array:
    """Return each cell's sum of codes, and in a last column the number of frames in that sum."""
    counted = np.column_stack([_codes(corpus, frames), np.ones(len(frames), np.float32)]) * frames.found()[:, None]
    return np.add.reduceat(counted, np.arange(0, len(frames), cell))


def _stacked(*blocks: Array) -> Array:
    return np.concatenate(blocks)


def _rough(first: Array, second: Array, pace: float) -> _Rough:
    means, vectors = [], []
    for cells in (first, second):
        sums, counts = cells[:, :-1], cells[:, -1]
        means.append(sums.sum(axis=0, dtype=float) / counts.sum(dtype=float))
        vectors.append(_unit(sums / np.maximum(counts, 1)[:, None], counts > 0, means[-1]))
    similarity, rows = vectors[0] @ vectors[1].T, np.arange(len(first))
    path, mirrored = best_path(similarity, pace), similarity[:, ::-1]
    backwards = _mean(mirrored[rows, best_path(mirrored, pace)])
    overview = similarity[np.ix_(*(np.linspace(0, n - 1, min(n, _OVERVIEW)).astype(int) for n in similarity.shape))]
    return _Rough(path, similarity[rows, path], backwards, overview, (means[0], means[1]))


def _refined(
    corpus: Corpus, first: _Pass, second: _Pass, rough: Array, cell: int, pace: float, engine: Engine
) -> tuple[Array, Array]:
    """Return the path through frames, and the similarity along it."""
    frames, tasks = first.frames, []
    for piece in frames.blocks(_PIECE):
        wide = piece.widened(_OVERLAP) & frames
        visited = np.unique(rough[(wide.start - frames.start) // cell : (wide.stop - 1 - frames.start) // cell + 1])
        near = np.unique(visited[:, None] + np.arange(-_REACH, _REACH + 1))
        near = near[(near >= 0) & (near * cell < len(second.frames))]
        runs = np.split(second.frames.start + near * cell, np.flatnonzero(np.diff(near) > 1) + 1)
        parts = [FrameRange(second.frames.clip, int(r[0]), min(int(r[-1]) + cell, second.frames.stop)) for r in runs]
        tasks.append(Task(_piece, corpus=corpus, first=first, second=second, piece=piece, parts=parts, pace=pace))
    pieces: dict[int, tuple[Array, Array]] = {}
    engine.each(tasks, pieces.update, len(tasks), "Refining")
    path, similarity = map(np.concatenate, zip(*(pieces[start] for start in sorted(pieces)), strict=True))
    # Pieces can disagree where they meet, if the footage there is all alike. The path then waits.
    onward = np.maximum.accumulate(path)
    return onward - second.frames.start, similarity


def _piece(
    corpus: Corpus, first: _Pass, second: _Pass, piece: FrameRange, parts: list[FrameRange], pace: float
) -> dict[int, tuple[Array, Array]]:
    wide = piece.widened(_OVERLAP) & first.frames
    vectors, blocks = first.vectors(corpus, wide), [block for part in parts for block in part.blocks(_BLOCK_FRAMES)]
    similarity = np.hstack([vectors @ second.vectors(corpus, block).T for block in blocks])
    numbers = np.concatenate([np.arange(part.start, part.stop) for part in parts])
    rows = np.arange(piece.start, piece.stop) - wide.start
    path = best_path(similarity, pace)[rows]
    return {piece.start: (numbers[path], similarity[rows, path])}
