"""A block of the query and a range of a clip, side by side: which frames correspond, and how they look on the grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.excerpts import warps
from slowsight.questions.excerpts.blocks import QueryBlock, usual_step
from slowsight.questions.excerpts.pieces import Piece
from slowsight.questions.excerpts.timebase import nearest_frames
from slowsight.readers.framing import to_grey

_KEPT_BYTES = 1 << 21  # A run of frames up to this size is kept for the next read,
_KEPT_MARGIN = 16  # with this many frames more on each side.
_KEPT_ROWS = 256


@dataclass(frozen=True)
class FrameStepRule:
    """How the frame rates of the two sides are judged."""

    # A clip's usual step is the median over this many of its first frames.
    sample: int = 4096
    # The percentile of the steps that stands for the quickest frames. The very shortest steps may be jitter.
    quick_percentile: float = 10
    # The clip has clearly fewer frames than the query if its steps are this many times as long.
    sparser: float = 1.25


FRAME_STEPS = FrameStepRule()


class Side:
    """The query or the clip: the seconds of its frames, and a function that draws some of them on the grid."""

    def __init__(self, seconds: Array, cells: Callable[[Array], Array]) -> None:
        self.seconds = seconds
        self.cells = cells
        self._kept: dict[int, Array] = {}

    def rows(self, numbers: Array) -> Array:
        """Return the detail of some frames, one to a row. Each step asks for much the same frames, so some are kept."""
        if len(numbers) > _KEPT_ROWS:
            return self._drawn(numbers)
        if len(self._kept) > _KEPT_ROWS:
            self._kept = {}
        wanted = numbers.tolist()
        missing = sorted(set(wanted).difference(self._kept))
        if missing:
            self._kept.update(zip(missing, self._drawn(np.array(missing)), strict=True))
        return np.array([self._kept[number] for number in wanted])

    def _drawn(self, numbers: Array) -> Array:
        return warps.detail(self.cells(numbers)).reshape(len(numbers), -1)


class QueryAndClip:
    """A block of the query, and a range of a clip. The clip's frames are numbered from the start of the range."""

    def __init__(self, corpus: Corpus, block: QueryBlock, frames: FrameRange) -> None:
        self.corpus = corpus
        self.block = block
        self.frames = frames
        self._kept: Array = np.empty(0)  # The run of the clip's frames that was last read, in grey.
        self._kept_first = 0
        self._last_sides: dict[object, tuple[Side, Side]] = {}

    @cached_property
    def clip_seconds(self) -> Array:
        return self.block.timebase.seconds_in(self.corpus, self.frames)

    @cached_property
    def clip_step(self) -> float:
        return usual_step(self.clip_seconds[: FRAME_STEPS.sample])

    def second_at(self, frame: float) -> float:
        """Return the second of a frame number of the whole clip. The number may lie between two frames."""
        number = np.clip(frame - self.frames.start, 0, len(self.frames) - 1)
        before = int(number)
        around = self.clip_seconds[before : before + 2]
        return float(around[0] + (number - before) * (around[-1] - around[0]))

    def clip_frames(self, numbers: Array) -> Array:
        """Return some of the clip's frames, in grey."""
        if not len(numbers):
            return np.empty((0, *self.frames.clip.shape[:2]), np.uint8)
        first = int(numbers.min())
        stop = int(numbers.max()) + 1
        if first < self._kept_first or stop > self._kept_first + len(self._kept):
            if (stop - first) * math.prod(self.frames.clip.shape) > _KEPT_BYTES:
                return to_grey(self.corpus.frames(self.frames, self.frames.start + numbers))
            # Confirming a guess comes back many times to the frames around it.
            start = self.frames.start
            around = FrameRange(self.frames.clip, start + first, start + stop).widened(_KEPT_MARGIN) & self.frames
            self._kept = to_grey(self.corpus.frames(around))
            self._kept_first = around.start - start
        frames: Array = self._kept[numbers - self._kept_first]
        return frames

    def sides(self, piece: Piece) -> tuple[Side, Side]:
        """Return the query and the clip, as a piece's warp and curve lay them over each other."""
        view = piece.box, piece.warp, piece.curve
        if view not in self._last_sides:
            self._last_sides = {view: self._new_sides(piece)}
        return self._last_sides[view]

    def _new_sides(self, piece: Piece) -> tuple[Side, Side]:
        query_shape = self.block.grey.shape[1:]
        from_query, from_clip = warps.shared_view(piece.warp, piece.box, query_shape, self.frames.clip.shape[:2])

        def query_cells(numbers: Array) -> Array:
            return from_query.apply(self.block.grey[numbers])

        def clip_cells(numbers: Array) -> Array:
            cells = from_clip.apply(self.clip_frames(numbers))
            if any(piece.curve):
                cells = cells * (1 + piece.curve[0] * cells + piece.curve[1] * cells**2)
            return cells

        return Side(self.block.seconds, query_cells), Side(self.clip_seconds, clip_cells)

    def finest_step(self, piece: Piece) -> float:
        """Return the clip's seconds between frames where a piece has them densest, on either side.

        Where the rate is uneven, the usual step is too coarse to place the quick frames.
        """
        first, stop = self.block.seconds.searchsorted([piece.start, piece.end])
        steps = np.diff(self.block.seconds[first : stop + 1])
        query_step = self.block.step
        if len(steps):
            query_step = min(float(np.percentile(steps, FRAME_STEPS.quick_percentile)), query_step)
        return min(self.clip_step, query_step * piece.speed)

    def clip_is_sparser(self, piece: Piece) -> bool:
        """Return whether the clip has clearly fewer frames in a piece than the query has."""
        return self.clip_step / piece.speed > FRAME_STEPS.sparser * self.block.step

    def matched(self, piece: Piece, most: int) -> tuple[Array, Array]:
        """Return the numbers of up to ``most`` frames of the query, and of their partners in the clip.

        The frames are chosen on the side that has fewer, and each takes the nearest frame of the other side.
        """
        query_seconds = self.block.seconds
        if self.clip_is_sparser(piece):
            in_clip = _frames_between(self.clip_seconds, piece.source_start, piece.source_end, most)
            in_query = nearest_frames(query_seconds, piece.in_query(self.clip_seconds[in_clip]))
        else:
            in_query = _frames_between(query_seconds, piece.start, piece.end, most)
            in_clip = nearest_frames(self.clip_seconds, piece.in_source(query_seconds[in_query]))
        return in_query, in_clip


def _frames_between(seconds: Array, start: float, end: float, most: int) -> Array:
    """Return up to ``most`` evenly spaced frames that begin from ``start`` to ``end``, both included."""
    first, stop = np.searchsorted(seconds, [start - SAME_TIME, end + SAME_TIME])
    stride = max(1, math.ceil((stop - first) / most))
    return np.arange(first, stop, stride)
