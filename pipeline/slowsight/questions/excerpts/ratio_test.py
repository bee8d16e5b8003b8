"""Telling the moment that a window shows from moments that are only like it.

Among a thousand like events, a few agree with a window as closely as an edited copy does. But other events then agree
nearly as well, while the same footage leaves far less unexplained than any other. This is the idea of Lowe's ratio
test for keypoints (2004).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from slowsight.corpus.corpus import Corpus
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.engines.threads import stop_if_cancelled
from slowsight.questions.excerpts.blocks import QueryBlock
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Guess, RangeGuess
from slowsight.questions.excerpts.pixel_scan import PossiblePiece, ranked
from slowsight.questions.excerpts.retiming import retimed_and_scored
from slowsight.questions.excerpts.timebase import Timebase, frame_at

_TASK_PIECES = 16


@dataclass(frozen=True)
class RatioTestRule:
    """How far a moment must stand out. What it leaves unexplained is 1 minus its score."""

    # The moments that are only like the window must leave this many times as much unexplained.
    ratio: float = 2.0
    # This score is always enough, since footage may be stored any number of times.
    beyond_doubt: float = 0.98
    # The most moments that go on to be confirmed.
    finalists: int = 4


RATIO_TEST = RatioTestRule()


class Finalists(NamedTuple):
    """The best guesses for a window, and the score that any guess needs to stand out."""

    guesses: list[RangeGuess]
    least_score: float


def finalists(
    corpus: Corpus, block: QueryBlock, shortlists: Sequence[list[PossiblePiece]], engine: Engine
) -> list[Finalists]:
    """Score each window's shortlist by all of its pixels and frames, and return the best of each."""
    scored: list[list[PossiblePiece]] = [[] for _ in shortlists]

    def collect(result: tuple[int, list[PossiblePiece]]) -> None:
        window_number, possibilities = result
        scored[window_number] += possibilities

    shared_block = shared(block)
    tasks = []
    for number, shortlist in enumerate(shortlists):
        for first in range(0, len(shortlist), _TASK_PIECES):
            batch = shortlist[first : first + _TASK_PIECES]
            tasks.append(Task(_score, shared_block, corpus=corpus, window_number=number, possibilities=batch))
    engine.each(tasks, collect, len(tasks), "Comparing like moments")

    results = []
    for possibilities in map(_without_overlaps, scored):
        guesses = [_as_guess(corpus, block.timebase, possible) for possible in possibilities[: RATIO_TEST.finalists]]
        scores = [possible.piece.score for possible in possibilities]
        results.append(Finalists(guesses, least_score(scores)))
    return results


def least_score(scores: Sequence[float]) -> float:
    """Return the score that stands out among falling ones. The scores above the first wide gap may all be copies."""
    best_lookalike = max(scores, default=0.0)
    for better, worse in pairwise(scores):
        if 1 - worse >= RATIO_TEST.ratio * (1 - better):
            best_lookalike = worse
            break
    return min(1 - (1 - best_lookalike) / RATIO_TEST.ratio, RATIO_TEST.beyond_doubt)


def _score(
    block: QueryBlock, corpus: Corpus, window_number: int, possibilities: list[PossiblePiece]
) -> tuple[int, list[PossiblePiece]]:
    scored = []
    for piece, chunk in possibilities:
        stop_if_cancelled()
        pair = QueryAndClip(corpus, block, chunk.frames)
        scored.append(PossiblePiece(retimed_and_scored(pair, piece), chunk))
    return window_number, scored


def _without_overlaps(possibilities: list[PossiblePiece]) -> list[PossiblePiece]:
    """Return the pieces that share no stored footage with a better one, best first."""
    kept: list[PossiblePiece] = []
    for possible in ranked(possibilities):
        if not any(_share_footage(possible, other) for other in kept):
            kept.append(possible)
    return kept


def _share_footage(first: PossiblePiece, second: PossiblePiece) -> bool:
    if first.chunk.range_number != second.chunk.range_number:
        return False
    return first.piece.source_start < second.piece.source_end and second.piece.source_start < first.piece.source_end


def _as_guess(corpus: Corpus, timebase: Timebase, possible: PossiblePiece) -> RangeGuess:
    piece, chunk = possible
    middle = frame_at(timebase.seconds_in(corpus, chunk.frames), chunk.frames, piece.source_middle)
    return RangeGuess(chunk.range_number, Guess(middle, piece.speed, piece.warp.mirrored))
