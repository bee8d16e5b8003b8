"""Frames as `states` and `classify` see them: the values of the parts that `parts` names."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.engines.threads import stop_if_cancelled
from slowsight.features import layers, motion
from slowsight.features.linear import Description, Linear, concatenate, rows_of
from slowsight.features.parts import (
    COARSE,
    DIRECTION,
    EXACT_DIRECTION,
    EXACT_MOTION,
    FINE,
    MOTION,
    OF_MOTION,
    OF_TRACK,
    OVER_SPANS,
    SKETCHED,
    TOP,
    Part,
    family_of,
)
from slowsight.features.reader import FeatureReader
from slowsight.features.registry import sources_by_name
from slowsight.features.sketch_reader import SketchReader
from slowsight.features.source import FeatureSource
from slowsight.features.track_rates import track_parts
from slowsight.features.track_spans import span_parts
from slowsight.store.records import ClipRecord

_BLOCK_FRAMES = 1 << 12
_NEAR_FRAMES = 64  # Frames that are no further apart are read as one span.


@dataclass(frozen=True)
class MotionWindowRule:
    """The window over which a frame's motion is taken. A change here needs a new version in `parts`."""

    # Seconds. Frames are summed into cells of this length, and the frames of a cell share one window.
    cell: float = 0.12
    # Cells on each side of a frame's cell.
    reach: int = 2
    # The weight of each e-fold in how many pixels move.
    amount_weight: float = 0.1
    # A window moves at most this many times as much as its middle cell, or movements would start early and end late.
    most_over_middle: float = 4


WINDOW = MotionWindowRule()


class _Readers(NamedTuple):
    """One clip's exact features, and its sketch."""

    exact: FeatureReader
    sketch: SketchReader

    @classmethod
    def of(cls, corpus: Corpus, clip: ClipRecord) -> "_Readers":
        return cls(FeatureReader(corpus, clip), SketchReader(corpus, clip))


def describe(corpus: Corpus, frames: FrameRange, numbers: Array, parts: Collection[Part]) -> Description:
    """Return the parts at increasing frame numbers in a range, in the order given."""
    readers = _Readers.of(corpus, frames.clip)
    description: Description = {}
    over_time = [part for part in parts if part in OF_MOTION + OF_TRACK]
    if over_time:
        spans = [_describe_span(corpus, readers, frames, near, over_time) for near in _near_groups(numbers)]
        description |= concatenate(spans)
    description |= _sketched_looks(readers.sketch, numbers, parts)
    if TOP in parts:
        description[TOP] = corpus.embedding(frames, numbers)
    for source in _plain_sources(corpus, parts):
        description[source.name] = readers.exact.at(numbers, source)
    over_spans = _over_spans(parts)
    if over_spans:
        blocks = np.split(numbers, np.flatnonzero(np.diff(numbers // _BLOCK_FRAMES)) + 1)
        description |= concatenate([span_parts(corpus, frames.clip, block, over_spans) for block in blocks])
    return {part: description[part] for part in parts}


def describe_mirrored(corpus: Corpus, frames: FrameRange, numbers: Array, parts: Collection[Part]) -> Description:
    """Return those of the parts that come from the model's layers, for the frames' mirror images."""
    seen = np.ascontiguousarray(corpus.seen(frames, numbers)[:, :, ::-1])
    description = {}
    if TOP in parts:
        description[TOP] = corpus.model.embed(seen)
    for part, layer in ((COARSE, layers.COARSE_LAYER), (FINE, layers.FINE_LAYER)):
        if part in parts:
            description[part] = layer.of_pixels(corpus.model, seen).astype(np.float32)
    return description


def describe_all(corpus: Corpus, frames: FrameRange, parts: Collection[Part]) -> Iterator[Description]:
    """Yield the parts of every frame in a range, a block of frames at a time."""
    readers = _Readers.of(corpus, frames.clip)
    for block in frames.blocks(_BLOCK_FRAMES):
        yield _read(corpus, readers, block, parts)


def linear_scores(linear: Linear, corpus: Corpus, frames: FrameRange) -> Array:
    """Return each frame's score for each class, ``(frames, classes)``."""
    blocks = [linear.scores(description) for description in describe_all(corpus, frames, linear.weights)]
    return np.concatenate(blocks, dtype=np.float32)


def _over_spans(parts: Collection[Part]) -> list[Part]:
    return [part for part in parts if family_of(part) in OVER_SPANS]


def _plain_sources(corpus: Corpus, parts: Collection[Part]) -> list[FeatureSource]:
    """Return the sources whose vectors are among these parts just as they are."""
    sources = sources_by_name(corpus)
    return [sources[part] for part in parts if part in sources and part != EXACT_MOTION]


def _near_groups(numbers: Array) -> list[Array]:
    """Split increasing frame numbers into groups that are worth reading as one span."""
    is_far = np.diff(numbers) > _NEAR_FRAMES
    is_in_next_block = np.diff(numbers // _BLOCK_FRAMES) > 0
    return np.split(numbers, np.flatnonzero(is_far | is_in_next_block) + 1)


def _describe_span(
    corpus: Corpus, readers: _Readers, frames: FrameRange, numbers: Array, parts: Collection[Part]
) -> Description:
    span = FrameRange(frames.clip, int(numbers[0]), int(numbers[-1]) + 1)
    return rows_of(_read(corpus, readers, span, parts), numbers - span.start)


def _read(corpus: Corpus, readers: _Readers, frames: FrameRange, parts: Collection[Part]) -> Description:
    """Return the parts of every frame in a range, in the order given."""
    stop_if_cancelled()
    numbers = np.arange(frames.start, frames.stop)
    description = readers.exact.read_several(frames, _plain_sources(corpus, parts))
    for reader, names in ((readers.sketch, (MOTION, DIRECTION)), (readers.exact, (EXACT_MOTION, EXACT_DIRECTION))):
        if any(name in parts for name in names):
            values = _motion_parts(corpus, reader, frames, with_direction=names[1] in parts)
            description |= zip(names, values, strict=False)
    description |= _sketched_looks(readers.sketch, numbers, parts)
    if TOP in parts:
        description[TOP] = corpus.embedding(frames)
    if any(part in OF_TRACK for part in parts):
        description |= track_parts(corpus, frames)
    if _over_spans(parts):
        description |= span_parts(corpus, frames.clip, numbers, _over_spans(parts))
    return {part: description[part] for part in parts}


def _sketched_looks(reader: SketchReader, numbers: Array, parts: Collection[Part]) -> Description:
    """Return `FINE` and `COARSE`, if wanted. Ask for motion first: a sketch that is computed for it has these too."""
    return {part: reader.vectors(numbers, SKETCHED[part]) for part in (FINE, COARSE) if part in parts}


def _motion_parts(
    corpus: Corpus, reader: FeatureReader | SketchReader, frames: FrameRange, with_direction: bool
) -> list[Array]:
    """Return the motion in the window around each frame, and perhaps its direction.

    Cells are counted from the clip's start, so a frame's motion does not depend on the range that it is read in.
    """
    clip = frames.clip
    cell = frames_in(clip, WINDOW.cell)
    first_cell = max(frames.start // cell - WINDOW.reach, 0)
    stop_cell = (frames.stop - 1) // cell + WINDOW.reach + 1
    wide = FrameRange(clip, first_cell * cell, min(stop_cell * cell, clip.frames))
    breaks = _breaks(corpus.clock_over(wide))
    cell_starts = np.union1d(np.arange(0, len(wide), cell), breaks)
    sums = reader.motion_sums(wide, cell_starts)
    counts = np.add.reduceat(wide.found().astype(float), cell_starts)

    cell_of_frame = cell_starts.searchsorted(np.arange(frames.start, frames.stop) - wide.start, side="right") - 1
    middles, row_of_frame = np.unique(cell_of_frame, return_inverse=True)
    starts, stops = _windows_around(middles, cell_starts.searchsorted(breaks), len(cell_starts))
    means, order = motion.windows(sums, counts, starts, stops)
    cell_amounts = motion.amount(sums) / np.maximum(counts, 1)
    moving = _moving_pixels(means, cell_amounts, middles, is_alone=stops - starts == 1)
    amount = WINDOW.amount_weight * np.log1p(moving, dtype=np.float32)

    rows = np.ascontiguousarray(np.column_stack([motion.described(means, order, moving), amount]))
    values = [rows[row_of_frame]]
    if with_direction:
        values.append(motion.direction(means)[row_of_frame])
    return values


def _breaks(clock: Clock) -> Array:
    """Return the frames that come too long after the one before to share a window with it."""
    if not clock.timed:
        return np.empty(0, np.int64)
    return np.flatnonzero(np.diff(clock.starts) > WINDOW.reach * WINDOW.cell) + 1


def _windows_around(middles: Array, breaks: Array, cells: int) -> tuple[Array, Array]:
    """Return the first and the stop cell of the window around each middle cell. No window crosses a break."""
    walls = np.concatenate([[0], breaks, [cells]])
    next_wall = walls.searchsorted(middles, side="right")
    starts = np.maximum(middles - WINDOW.reach, walls[next_wall - 1])
    stops = np.minimum(middles + WINDOW.reach + 1, walls[next_wall])
    return starts, stops


def _moving_pixels(means: Array, cell_amounts: Array, middles: Array, is_alone: Array) -> Array:
    """Return how many pixels move in each window, so that a movement neither starts early nor ends late.

    Stillness is judged in the middle of a window. A slow frame is a window alone, and its motion is the change to the
    next frame. The first change of a lasting movement follows a frame that does not show it yet, so that one is still.
    """
    moving: Array = np.minimum(motion.amount(means), WINDOW.most_over_middle * cell_amounts[middles])
    before = cell_amounts[np.maximum(middles - 1, 0)]
    after = cell_amounts[np.minimum(middles + 1, len(cell_amounts) - 1)]
    goes_on = is_alone & (after > motion.HISTOGRAMS.still)
    moving[goes_on] = np.minimum(moving, WINDOW.most_over_middle * before)[goes_on]
    return moving
