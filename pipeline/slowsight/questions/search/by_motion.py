"""How far each window of footage is from a range, by its motion."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import in_turn, stop_if_cancelled
from slowsight.features import motion, sketch
from slowsight.features.layers import MOTION
from slowsight.features.sketch_reader import SketchReader
from slowsight.questions.search import measures
from slowsight.questions.search.by_window import ByWindow, exclude_missing, steady_rate
from slowsight.questions.search.measures import RangeDistances
from slowsight.questions.search.windows import Windows
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class MotionSearchRule:
    """How motion is compared, and where a hit's movement begins and ends."""

    # Seconds of the window that stands for a query of one frame.
    frame_seconds: float = 1.0
    # Squared distances are multiplied by this, which spreads similarities from 0 to 1.
    scale: float = 4
    # The quantile of a hit's amounts of motion that stands for its movement.
    moving_quantile: float = 0.8
    # A frame at an end of the hit is still if it has this many times less motion.
    still_ratio: float = 10
    # If that level is no more than this amount, the hit hardly moves, and is left whole.
    faintest: float = 0.2


MOTION_SEARCH = MotionSearchRule()


class _Cells(NamedTuple):
    """The sum of motion in each cell of some windows, and how many of its frames show the subject."""

    sums: Array
    counts: Array


class ByMotion(ByWindow):
    """A `Measure` of what is being done in a range, whichever way round."""

    @classmethod
    def of(cls, corpus: Corpus, query: FrameRange) -> "ByMotion":
        """Describe a query both ways round, since the features of a mirror image are not the mirrored features."""
        if len(query) == 1:
            query = corpus.around(query.clip, query.start, MOTION_SEARCH.frame_seconds)
        step = cls.step(query.clip, len(query))
        whole = Windows(query, step * math.ceil(len(query) / step), step)
        both_ways = [SketchReader(corpus, query.clip, mirrored) for mirrored in (False, True)]
        vectors = [_described([whole], [_cells(reader, whole)]) for reader in both_ways]
        return cls(np.concatenate(vectors), len(query), steady_rate(query.clip))

    @staticmethod
    def step(clip: ClipRecord, length: int) -> int:
        """Return the usual step, rounded up to a whole number of the sketch's cells."""
        cell = sketch.frames_in_cell(clip)
        return cell * math.ceil(ByWindow.step(clip, length) / cell)

    def describe(self, corpus: Corpus, windows: Windows) -> Array:
        return _described([windows], [_read_cells(corpus, windows)])

    def distances_to(self, vectors: Array) -> Array:
        """Return the scaled squared distances. The vectors are wide and of about unit length, so products serve."""
        products = self.vectors @ vectors.T
        squares = np.einsum("ij,ij->i", vectors, vectors) + np.square(self.vectors).sum(axis=1, keepdims=True)
        distances: Array = MOTION_SEARCH.scale * np.maximum((squares - 2 * products).min(axis=0), 0)
        return distances

    def of_short_ranges(self, corpus: Corpus, ranges: Sequence[FrameRange]) -> Iterator[RangeDistances]:
        """Measure some ranges that are about one block together."""
        with in_turn():  # NumPy's many small steps would trade the interpreter's lock as system calls do.
            of_ranges = [self.windows(frames) for frames in ranges]
            cells = list(corpus.storage.files.each(partial(_read_cells, corpus), of_ranges))
            all_distances = self.distances_to(_described(of_ranges, cells))
        first = 0
        for windows in of_ranges:
            distances = all_distances[first : first + windows.count]
            first += len(distances)
            exclude_missing(distances, windows)
            yield RangeDistances(float(distances.min()), distances[None])


def _read_cells(corpus: Corpus, windows: Windows) -> _Cells:
    return _cells(SketchReader(corpus, windows.frames.clip), windows)


def _cells(reader: SketchReader, windows: Windows) -> _Cells:
    """Sum the sketch's cells into those of some windows. A range begins and ends at the nearest edge of the former."""
    clip = windows.frames.clip
    cell = reader.cell
    in_one = windows.step // cell
    first = min(windows.frames.start + cell // 2, clip.frames - 1) // cell
    stop = min(first + math.ceil(len(windows.frames) / cell), math.ceil(clip.frames / cell))
    sums = np.zeros((windows.cells, MOTION.width), np.float32)
    for start in range(first, stop, measures.BLOCK_FRAMES):
        stop_if_cancelled()
        levels = reader.levels(start, min(start + measures.BLOCK_FRAMES, stop))
        _add_levels(levels, sketch.MOTION_OF_LEVEL, start - first, in_one, sums)
    is_found = FrameRange(clip, first * cell, min(stop * cell, clip.frames)).found()
    return _Cells(sums, np.bincount(np.arange(len(is_found)) // windows.step, is_found, len(sums)))


@jit
def _add_levels(levels: Array, motion_of_level: Array, before: int, in_one: int, sums: Array) -> None:
    """Add each row of levels to its sum, which takes ``in_one`` rows. ``before`` rows were added earlier."""
    for row in range(len(levels)):
        cell = np.uint64((before + row) // in_one)
        for column in range(levels.shape[1]):
            sums[cell, column] += motion_of_level[levels[row, column]]


def _described(of_ranges: Sequence[Windows], cells: Sequence[_Cells]) -> Array:
    """Return a vector for each window of some ranges in turn, given their cells."""
    starts = []
    first = 0
    for windows in of_ranges:
        starts.append(np.arange(first, first + windows.count))
        first += windows.cells
    all_starts = np.concatenate(starts)
    lengths = np.repeat([windows.cells_in_a_window for windows in of_ranges], list(map(len, starts)))
    sums, counts = cells[0] if len(cells) == 1 else map(np.concatenate, zip(*cells, strict=True))
    return motion.described(*motion.windows(sums, counts, all_starts, all_starts + lengths))


def without_still_ends(corpus: Corpus, frames: FrameRange, middle: int) -> FrameRange:
    """Return a hit's frames without the still ones at its ends, but always with its middle.

    A window with part of a movement is described much like one with all of it, so a hit's bout is too long.
    """
    reader = SketchReader(corpus, frames.clip)
    head = FrameRange(frames.clip, frames.start, min(frames.start + measures.BLOCK_FRAMES, frames.stop))
    tail = FrameRange(frames.clip, max(frames.stop - measures.BLOCK_FRAMES, frames.start), frames.stop)
    moving_in_head = _moving_frames(reader, head)
    moving_in_tail = moving_in_head if len(head) == len(frames) else _moving_frames(reader, tail)
    first = min(int(moving_in_head[0]), middle)
    last = max(int(moving_in_tail[-1]), middle)
    return FrameRange(frames.clip, first, last + 1)


def _moving_frames(reader: SketchReader, frames: FrameRange) -> Array:
    rule = MOTION_SEARCH
    amounts = reader.amounts(frames)
    level = np.quantile(amounts, rule.moving_quantile) / rule.still_ratio
    if level > rule.faintest:
        return frames.start + np.flatnonzero(amounts >= level)
    return np.arange(frames.start, frames.stop)
