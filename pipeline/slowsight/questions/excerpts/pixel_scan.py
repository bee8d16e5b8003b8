"""Candidates from pixels, for a scene of which the store has hours. There the codes of many moments change alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.questions.excerpts import sliding, warps
from slowsight.questions.excerpts.blocks import QueryBlock, Section
from slowsight.questions.excerpts.nearby import SceneFit, guessed_piece
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Guess, Piece, RangeChunk
from slowsight.questions.excerpts.timebase import Timebase, nearest_frames
from slowsight.questions.excerpts.warps import GRID, Warp
from slowsight.readers.framing import to_grey

_TASK_FRAMES = 1 << 16
_READ_BYTES = 1 << 24  # Reads are long, since two reads may unpack the same stored chunk.
_CACHED_FRAMES = 64  # Frames are multiplied in blocks that stay in the processor's cache.


@dataclass(frozen=True)
class PixelScanRule:
    """How a window is slid along stored pixels."""

    # Moments of the window that are compared, evenly spaced.
    samples: int = 16
    # Seconds between the stored frames that are scanned.
    step: float = 0.12
    # The principal components of the window's changes on which frames are compared.
    patterns: int = 10
    # The most moments that are kept from one chunk, and from the whole store.
    in_a_chunk: int = 8
    shortlist: int = 32


PIXEL_SCAN = PixelScanRule()


class ChangePatterns(NamedTuple):
    """The main patterns in which a window changes.

    ``weights`` is ``(stored pixel, pattern)``, and ``amounts`` is ``(sample, pattern)``. ``offsets`` is each sample's
    seconds from the middle. ``piece`` is the window, laid over its scene at another moment.
    """

    weights: Array
    amounts: Array
    offsets: Array
    piece: Piece


class PossiblePiece(NamedTuple):
    """A piece that the window may be, and the chunk in which it lies."""

    piece: Piece
    chunk: RangeChunk


def patterns(
    corpus: Corpus, block: QueryBlock, window: Section, frames: FrameRange, guess: Guess
) -> list[ChangePatterns]:
    """Return a window's patterns for each way round in which its scene is the scene at a guess."""
    pair = QueryAndClip(corpus, block, frames)
    piece = guessed_piece(pair, window, guess, block.boxes(window)[-1])
    likeliest: dict[bool, Warp] = {}
    for warp in SceneFit(pair, piece, guess.mirrored).warps():
        likeliest.setdefault(warp.mirrored, warp)
    return [_patterns_under(block, window, replace(piece, warp=warp)) for warp in likeliest.values()]


def _patterns_under(block: QueryBlock, window: Section, piece: Piece) -> ChangePatterns:
    from_query, from_clip = warps.shared_view(piece.warp, piece.box, block.grey.shape[1:], piece.clip.shape[:2])
    cells = from_query.apply(block.grey[window.start : window.stop])
    rows = warps.detail(cells).reshape(-1, GRID**2)
    # The scan sees a frame up to half a step from each sample, so a sample is the mean of a step.
    frames_each_side = int(PIXEL_SCAN.step / block.step / 2)
    rows = ndimage.uniform_filter1d(rows, 2 * frames_each_side + 1, axis=0)
    seconds = np.linspace(piece.start, piece.end, PIXEL_SCAN.samples)
    samples = rows[nearest_frames(block.seconds[window.start : window.stop], seconds)]

    _, _, axes = np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)
    axes = axes[: PIXEL_SCAN.patterns]
    weights = from_clip.transposed().apply(warps.detail(axes.reshape(-1, GRID, GRID)))
    return ChangePatterns(weights.reshape(len(axes), -1).T, samples @ axes.T, seconds - seconds.mean(), piece)


def scan(
    corpus: Corpus,
    timebase: Timebase,
    windows: Sequence[list[ChangePatterns]],
    chunks: list[RangeChunk],
    engine: Engine,
) -> list[list[PossiblePiece]]:
    """Return the moments that change most like each window, as far as its patterns tell."""
    shortlists: list[list[PossiblePiece]] = [[] for _ in windows]
    window_numbers = []
    all_patterns = []
    for number, of_window in enumerate(windows):
        window_numbers += [number] * len(of_window)
        all_patterns += of_window

    def merge(results: list[list[PossiblePiece]]) -> None:
        for number, more in zip(window_numbers, results, strict=True):
            shortlists[number] = ranked(shortlists[number] + more)[: PIXEL_SCAN.shortlist]

    tasks = (
        Task(_scan_chunks, corpus=corpus, timebase=timebase, all_patterns=all_patterns, chunks=batch)
        for batch in batches(chunks, _TASK_FRAMES)
    )
    engine.each(tasks, merge, None, "Scanning")
    return shortlists


def ranked(possibilities: list[PossiblePiece]) -> list[PossiblePiece]:
    """Return the best first, in an order that does not depend on which task ended first."""

    def rank(possible: PossiblePiece) -> tuple[float, int, float, int, Warp]:
        piece, chunk = possible
        return -piece.score, chunk.range_number, piece.source_start, chunk.frames.start, piece.warp

    return sorted(possibilities, key=rank)


def _scan_chunks(
    corpus: Corpus, timebase: Timebase, all_patterns: list[ChangePatterns], chunks: list[tuple[int, FrameRange]]
) -> list[list[PossiblePiece]]:
    weights = np.hstack([sought.weights for sought in all_patterns])
    results: list[list[PossiblePiece]] = [[] for _ in all_patterns]
    for range_number, frames in chunks:
        stop_if_cancelled()
        grid = sliding.time_grid(timebase.seconds_in(corpus, frames), PIXEL_SCAN.step)
        amounts = np.concatenate([rows @ weights for rows in _pixel_rows(corpus, frames, frames.start + grid.frames)])
        for result, sought, stored in zip(results, all_patterns, np.hsplit(amounts, len(all_patterns)), strict=True):
            result.extend(_best_moments(sought, stored, grid, RangeChunk(range_number, frames)))
    return [ranked(result)[: PIXEL_SCAN.shortlist] for result in results]


def _best_moments(
    sought: ChangePatterns, stored_amounts: Array, grid: sliding.TimeGrid, chunk: RangeChunk
) -> Iterator[PossiblePiece]:
    offsets = sought.offsets / grid.step
    (scores,), (speeds,) = sliding.correlations(sought.amounts[None], offsets, stored_amounts, exact=True)
    for row in sliding.peaks(scores, round(offsets[-1]), PIXEL_SCAN.in_a_chunk):
        start, end = (grid.seconds[row] + speeds[row] * sought.offsets[[0, -1]]).tolist()
        score = float(scores[row])
        piece = replace(sought.piece, clip=chunk.frames.clip, source_start=start, source_end=end, score=score)
        yield PossiblePiece(piece, chunk)


def _pixel_rows(corpus: Corpus, frames: FrameRange, numbers: Array) -> Iterator[Array]:
    """Yield some of a range's frames in small blocks, one frame to a row."""
    read_frames = max(_READ_BYTES // math.prod(frames.clip.shape), _CACHED_FRAMES)
    for start in range(0, len(numbers), read_frames):
        pixels = corpus.frames(frames, numbers[start : start + read_frames])
        for first in range(0, len(pixels), _CACHED_FRAMES):
            grey = to_grey(pixels[first : first + _CACHED_FRAMES])
            yield grey.reshape(len(grey), -1).astype(np.float32, copy=False)
