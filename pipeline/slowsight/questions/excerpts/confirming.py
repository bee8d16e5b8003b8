"""Whether a window of a query is the footage near a guess, and exactly where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from slowsight.engines.threads import stop_if_cancelled
from slowsight.questions.excerpts.blocks import Section
from slowsight.questions.excerpts.nearby import NEARBY_MOMENTS, SCENE_WARPS, SceneFit, guessed_piece, nearby_moments
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Guess, Piece, RangeGuess
from slowsight.questions.excerpts.refining import refined, warp_of_changes
from slowsight.questions.excerpts.retiming import retimed_and_scored
from slowsight.questions.excerpts.warps import Warp


@dataclass(frozen=True)
class ConfirmingRule:
    """Which moments and warps are tried. Scores are correlations."""

    # A scene that fits by this much is clear. Unlike scenes seldom do.
    clear_scene: float = 0.5
    # No other guess is tried once a confirmed piece scores this.
    settled: float = 0.97
    # No other warp is tried once a confirmed piece scores this.
    sure: float = 0.985
    # An unconfirmed piece with this score is tried again, with a warp that is fitted to what moves.
    promising: float = 0.45
    # A piece is not refined if it starts this far below one that is confirmed.
    behind: float = 0.03
    # Seconds. A moment is not tried under the same warp as one whose ends are this near to its own.
    same_time: float = 0.25


CONFIRMING = ConfirmingRule()


class WindowCheck:
    """Compares one window with a range of a clip, near one guess after another. Guesses often lead to one moment."""

    def __init__(self, pair: QueryAndClip, window: Section) -> None:
        self.best: Piece | None = None  # The best piece that is confirmed.
        self.pair = pair
        self._window = window
        self._tried: list[Piece] = []
        self._least_scan_score = 0.0  # What a moment needs in the scan, to rival the best piece.

    def try_each(self, candidates: Iterable[RangeGuess], least_fit: float) -> list[RangeGuess]:
        """Try some guesses in turn, until one settles the matter. Return those that `try_near` passed over."""
        passed_over = []
        for candidate in candidates:
            if not self.try_near(candidate.guess, least_fit):
                passed_over.append(candidate)
            if self.best and self.best.score >= CONFIRMING.settled:
                break
        return passed_over

    def try_near(self, guess: Guess, least_fit: float = -1) -> bool:
        """Look for the window near a guess, and keep what is found if it is the best so far.

        Return False if the guess was passed over, since its scene correlates by less than ``least_fit``.
        """
        pair = self.pair
        if self.best and self.best.warp.mirrored == guess.mirrored:  # Only the moment can still be improved.
            self._try_warps(guessed_piece(pair, self._window, guess, self.best.box), [self.best.warp], guess)
            return True
        is_tried = False
        for box in pair.block.boxes(self._window):
            if self.best and box != self.best.box:
                continue
            rough = guessed_piece(pair, self._window, guess, box)
            scene = SceneFit(pair, rough, guess.mirrored)
            if scene.score >= least_fit:
                self._try_warps(rough, scene.warps(), guess)
                is_tried = True
        return is_tried

    def _try_warps(self, rough: Piece, warps: Iterable[Warp], guess: Guess) -> None:
        pieces = []
        for warp in warps:
            for moment in nearby_moments(self.pair, replace(rough, warp=warp), guess.reach):
                if moment.score > self._least_scan_score and not any(_is_like(moment, each) for each in self._tried):
                    pieces.append(self._try_moment(moment, guess))
            if self.best and self.best.score > CONFIRMING.sure:
                return
        likeliest = max(pieces, key=Piece.merit, default=None)
        if not likeliest or likeliest.is_same or self._is_behind(likeliest):
            return
        if likeliest.score > CONFIRMING.promising:
            # The scene may have too little detail to give the warp, and what moves in it then does.
            self._try_moment(replace(likeliest, warp=warp_of_changes(self.pair, likeliest)), guess)

    def _try_moment(self, moment: Piece, guess: Guess) -> Piece:
        stop_if_cancelled()
        self._tried.append(moment)
        piece = retimed_and_scored(self.pair, moment)
        if not self._is_behind(piece):
            piece = refined(self.pair, piece)
        if piece.is_same and piece.score >= guess.least_score and (not self.best or piece.score > self.best.score):
            self.best = piece
            self._tried.append(piece)
            self._least_scan_score = NEARBY_MOMENTS.runner_up * min(moment.score, piece.score)
        return piece

    def _is_behind(self, piece: Piece) -> bool:
        return self.best is not None and piece.score < self.best.score - CONFIRMING.behind


def _is_like(moment: Piece, other: Piece) -> bool:
    shift = max(abs(moment.source_start - other.source_start), abs(moment.source_end - other.source_end))
    is_same_view = moment.box == other.box and moment.warp.distance(other.warp) <= SCENE_WARPS.same
    return is_same_view and shift <= CONFIRMING.same_time
