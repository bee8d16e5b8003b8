"""Which votes for a block of a stored clip are checked by their pixels, and the pieces that they lead to."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.excerpts.blocks import QueryBlock, Section
from slowsight.questions.excerpts.candidates import candidates_in_chunks
from slowsight.questions.excerpts.confirming import CONFIRMING, WindowCheck
from slowsight.questions.excerpts.growing import grown
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Guess, Piece, RangeChunk, unplaced_shots
from slowsight.questions.excerpts.timebase import frame_at, nearest_frames, timebase_of
from slowsight.questions.excerpts.voting import by_support
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class VoteCheckRule:
    """How many votes are checked. To stay fast, a shot gives up after a few have failed."""

    # Seconds of the window around a vote, on the side that plays slower,
    window: float = 2.0
    # which reaches at least this many frames each way.
    least_reach: int = 3
    # A shot gives up after this many failures,
    failures: int = 1
    # and one more for each this many of its seconds.
    seconds_for_a_failure: float = 4
    # Where some of a block is shared, the rest is likely to be too, and is tried again with this many times as many.
    second_effort: int = 3
    # Seconds. A vote this near to a piece of the same clip is already placed.
    placed_margin: float = 0.3
    # Seconds in the query and in the other clip. A vote this near in both to one that was tried is not tried.
    same_in_query: float = 0.6
    same_in_clip: float = 2


@dataclass(frozen=True)
class WideSearchRule:
    """When an unplaced shot is sought far around its votes. After a crop, votes may name the wrong moment."""

    # Seconds. A clip this short may well be an excerpt, so it is sought even if none of it was placed.
    short_clip: float = 30
    # Seconds of the one window that is sought.
    window: float = 3.0
    # The most other clips that are searched.
    clips: int = 12
    # All likely guesses are tried in a clip that is more than this many times as long as the shot.
    longer: float = 2
    # In other clips, the votes named about the right moment, so only this many of the first guesses are tried.
    first_guesses: int = 2
    # Frames whose codes are scanned on each side of a vote.
    reach: int = 4096


VOTE_CHECKS = VoteCheckRule()
WIDE_SEARCH = WideSearchRule()


class _TriedVote(NamedTuple):
    """The other range, and the seconds of a window's middle in the query and in that range."""

    other: int
    in_query: float
    in_clip: float

    def is_like(self, vote: "_TriedVote") -> bool:
        return (
            self.other == vote.other
            and abs(self.in_query - vote.in_query) < VOTE_CHECKS.same_in_query
            and abs(self.in_clip - vote.in_clip) < VOTE_CHECKS.same_in_clip
        )


def pieces_from_votes(
    corpus: Corpus, frames: FrameRange, votes: pd.DataFrame, others: dict[int, FrameRange]
) -> list[Piece]:
    """Return the pieces of other clips that a block's votes lead to. ``others`` holds the ranges by their numbers."""
    checker = _VoteChecker(corpus, frames, votes, others)
    checker.check_votes(effort=1)
    if checker.pieces:
        checker.check_votes(VOTE_CHECKS.second_effort)
    if checker.pieces or checker.duration(frames.clip) <= WIDE_SEARCH.short_clip:
        checker.search_widely()
    return checker.pieces


class _VoteChecker:
    """One block, its votes, and the pieces that have been found so far."""

    def __init__(self, corpus: Corpus, frames: FrameRange, votes: pd.DataFrame, others: dict[int, FrameRange]) -> None:
        timebase = timebase_of(frames.clip)
        self.pieces: list[Piece] = []
        self._corpus = corpus
        height, width, _ = frames.clip.shape
        self._block = QueryBlock(corpus.frames(frames), timebase.seconds_in(corpus, frames), timebase, width / height)
        self._others = others
        ordered = by_support(votes)
        self._votes = ordered.assign(frame=ordered.frame - frames.start)
        self._tried: list[_TriedVote] = []

    def duration(self, clip: ClipRecord) -> float:
        """Return how long a clip lasts on the block's timebase."""
        timebase = self._block.timebase
        seconds = timebase.seconds_in(self._corpus, FrameRange.whole(clip))
        return float(seconds[-1] - seconds[0] + timebase.step)

    def check_votes(self, effort: int) -> None:
        """Check each unplaced shot's votes in order, until too many have failed."""
        rule = VOTE_CHECKS
        for shot in unplaced_shots(self._block, self.pieces):
            failures_left = effort * (rule.failures + self._block.duration(shot) / rule.seconds_for_a_failure)
            for vote in self._votes_in(shot).itertuples():
                pair = self._pair(vote.other)
                attempt = self._new_attempt(pair, shot, vote)
                if attempt is None:
                    continue
                window, guess = attempt
                check = WindowCheck(pair, window)
                check.try_near(guess)
                self._keep(check)
                if not check.best:
                    failures_left -= 1
                if failures_left < 0:
                    break

    def search_widely(self) -> None:
        """Seek each unplaced shot's most active window as `locate` would, far around its votes."""
        for shot in unplaced_shots(self._block, self.pieces):
            windows = self._block.windows(shot, WIDE_SEARCH.window)
            chunks = self._around_votes(shot)
            if not windows or not chunks:
                continue
            by_range = defaultdict(list)
            for rank, candidate in enumerate(candidates_in_chunks(self._corpus, chunks, self._block, windows[0])):
                duration = self.duration(self._others[candidate.range_number].clip)
                is_long = duration > WIDE_SEARCH.longer * self._block.duration(shot)
                if candidate.is_likely and (is_long or rank < WIDE_SEARCH.first_guesses):
                    by_range[candidate.range_number].append(candidate)
            for other, candidates in by_range.items():
                check = WindowCheck(self._pair(other), windows[0])
                check.try_each(candidates, CONFIRMING.clear_scene)
                self._keep(check)

    def _around_votes(self, shot: Section) -> list[RangeChunk]:
        """Return the footage around a shot's best vote for each of its likeliest clips."""
        rule = WIDE_SEARCH
        chunks = []
        for vote in self._votes_in(shot).drop_duplicates("other").head(rule.clips).itertuples():
            other = self._others[vote.other]
            around = FrameRange.single(other.clip, vote.other_frame).widened(rule.reach) & other
            chunks.append(RangeChunk(vote.other, around))
        return chunks

    def _pair(self, other: int) -> QueryAndClip:
        return QueryAndClip(self._corpus, self._block, self._others[other])

    def _votes_in(self, shot: Section) -> pd.DataFrame:
        return self._votes[self._votes.frame.between(shot.start, shot.stop - 1)]

    def _new_attempt(self, pair: QueryAndClip, shot: Section, vote: Any) -> tuple[Section, Guess] | None:
        """Return a vote's window and guess, and note it as tried. Return None if it is placed, tried or still."""
        rule = VOTE_CHECKS
        block = self._block
        second = block.seconds[vote.frame]
        if self._is_placed(second, pair.frames.clip):
            return None

        # The window is moved to lie within the shot, and the guess moves with it.
        first, last = block.ends(shot)
        reach = max(rule.window / 2 / max(vote.speed, 1), rule.least_reach * block.step)
        reach = min(reach, (last - first) / 2)
        middle = np.clip(second, first + reach, last - reach)
        in_clip = float(pair.clip_seconds[vote.other_frame] + vote.speed * (middle - second))
        start, end = nearest_frames(block.seconds, middle + np.array([-reach, reach])).tolist()
        window = Section(start, end + 1)

        tried = _TriedVote(vote.other, middle, in_clip)
        if any(tried.is_like(earlier) for earlier in self._tried) or not block.moves(window):
            return None
        self._tried.append(tried)
        frame = frame_at(pair.clip_seconds, pair.frames, in_clip)
        return window, Guess(frame, float(vote.speed), bool(vote.mirrored))

    def _is_placed(self, second: float, clip: ClipRecord) -> bool:
        margin = VOTE_CHECKS.placed_margin
        of_clip = (piece for piece in self.pieces if piece.clip.name == clip.name)
        return any(piece.start - margin <= second <= piece.end + margin for piece in of_clip)

    def _keep(self, check: WindowCheck) -> None:
        if check.best:
            self.pieces.append(grown(check.pair, check.best))
