"""A piece of a query that shows a piece of a clip, and a guess at where there is one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.excerpts.blocks import QueryBlock, Section
from slowsight.questions.excerpts.warps import Warp
from slowsight.store.records import ClipRecord


class Guess(NamedTuple):
    """A guess at the clip's frame that the middle of a window shows.

    ``reach`` frames on each side are tried too. ``least_score`` is the score that the window needs there, to stand out
    from like moments elsewhere.
    """

    frame: float
    speed: float
    mirrored: bool
    reach: int = 0
    least_score: float = 0.0


class RangeGuess(NamedTuple):
    """A guess, the number of the searched range that it lies in, and whether the codes make it likely."""

    range_number: int
    guess: Guess
    is_likely: bool = True


class RangeChunk(NamedTuple):
    """A part of a searched range that is read at once, and the number of that range."""

    range_number: int
    frames: FrameRange


@dataclass(frozen=True)
class Piece:
    """The query's seconds ``start`` to ``end`` show the clip's ``source_start`` to ``source_end``.

    These are the starts of the first and last frames, on the query's timebase.
    ``box`` is where the picture lies in the query's frames, and ``warp`` where it lies in the clip's.
    ``curve`` bends the clip's grey levels to the query's: a level x becomes x + curve[0]·x² + curve[1]·x³.
    ``score`` and ``is_same`` are the `Evidence` for it.
    """

    clip: ClipRecord
    start: float
    end: float
    source_start: float
    source_end: float
    box: Warp
    warp: Warp
    curve: tuple[float, float] = (0.0, 0.0)
    score: float = 0.0
    is_same: bool = False

    def merit(self) -> tuple[bool, float]:
        """Return a key by which a confirmed piece beats any other, and then a higher score wins."""
        return self.is_same, self.score

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def source_length(self) -> float:
        return self.source_end - self.source_start

    @property
    def source_middle(self) -> float:
        return (self.source_start + self.source_end) / 2

    @property
    def speed(self) -> float:
        return self.source_length / self.length

    def in_source(self, seconds: Array) -> Array:
        """Return the clip's seconds that some of the query's show."""
        source_seconds: Array = self.source_start + self.speed * (seconds - self.start)
        return source_seconds

    def in_query(self, source_seconds: Array) -> Array:
        """Return the query's seconds that show some of the clip's."""
        seconds: Array = self.start + (source_seconds - self.source_start) / self.speed
        return seconds

    def spanning(self, start: float, end: float) -> "Piece":
        """Return the piece cut or extended to other seconds of the query, at the same speed."""
        source_start, source_end = self.in_source(np.array([start, end])).tolist()
        return replace(self, start=start, end=end, source_start=source_start, source_end=source_end)

    def overlap(self, other: "Piece") -> float:
        """Return the seconds of the query that two pieces share. It is negative if they lie apart."""
        return min(self.end, other.end) - max(self.start, other.start)


def unplaced_shots(block: QueryBlock, pieces: Iterable[Piece]) -> list[Section]:
    """Return the shots of a block that none of the pieces covers."""
    is_unplaced = np.ones(len(block.frames), bool)
    for piece in pieces:
        is_unplaced[(block.seconds >= piece.start) & (block.seconds <= piece.end)] = False
    return list(block.shots(is_unplaced))
