"""The stretches that stored clips share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.corpus.bouts import Bout, bout_table
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import by_clip
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.questions.excerpts import voting
from slowsight.questions.excerpts.blocks import BLOCK_FRAMES, OVERLAP_FRAMES
from slowsight.questions.excerpts.checking_votes import pieces_from_votes
from slowsight.questions.excerpts.joining import best_sources, joined
from slowsight.questions.excerpts.pieces import Piece
from slowsight.questions.excerpts.spans import FrameTimes, TimedSpan, real_speed, rounded_speed, spans
from slowsight.questions.excerpts.timebase import timebase_of
from slowsight.store.records import ClipRecord

_COLUMNS = {
    "other": str,
    "other_start": float,
    "other_end": float,
    "other_start_frame": np.int64,
    "other_stop_frame": np.int64,
    "speed": float,
    "mirrored": bool,
    "score": float,
}


@dataclass(frozen=True)
class OverlapRule:
    """Which pieces are listed."""

    # Seconds that a piece must last in both clips.
    shortest: float = 1.4
    # Seconds. A piece that was also found from the other clip is not listed again unless it reaches this much farther.
    slack: float = 0.5


OVERLAPS = OverlapRule()


class _ClipNamePair(NamedTuple):
    """The clip that was sought, and the clip in which it was found."""

    query: str
    source: str


def overlaps(
    corpus: Corpus, asked: Sequence[FrameRange], clips: Sequence[ClipRecord], engine: Engine, exact: bool
) -> pd.DataFrame:
    """Return a bout of the asked ranges for each stretch that another recording has too."""
    others = [FrameRange.whole(clip) for clip in clips]
    if not exact:
        others = voting.worth_voting_for(corpus, asked, others, engine)
    pieces = _find_pieces(corpus, asked, others, engine)
    table = bout_table(_bouts(corpus, asked, pieces), list(_COLUMNS)).astype(_COLUMNS)
    untimed = {clip.name for clip in clips if not clip.is_timed}
    table.attrs["untimed_others"] = sorted(untimed.intersection(table["other"]))
    return table


def _find_pieces(
    corpus: Corpus, asked: Sequence[FrameRange], others: Sequence[FrameRange], engine: Engine
) -> dict[_ClipNamePair, list[Piece]]:
    by_pair = defaultdict(list)

    def collect(result: tuple[str, list[Piece]]) -> None:
        name, pieces = result
        for piece in pieces:
            by_pair[_ClipNamePair(name, piece.clip.name)].append(piece)

    for votes in voting.votes(corpus, asked, others, engine):
        engine.each(_tasks(corpus, asked, others, votes), collect, None, "Comparing pixels")
    return by_pair


def _tasks(
    corpus: Corpus, asked: Sequence[FrameRange], others: Sequence[FrameRange], votes: pd.DataFrame
) -> Iterator[Task[tuple[str, list[Piece]]]]:
    """Yield a task for each block of the asked ranges that has any votes."""
    range_starts = votes.range_number.map({number: asked[number].start for number in votes.range_number.unique()})
    block_numbers = (votes.frame - range_starts) // BLOCK_FRAMES
    for (range_number, block_number), block_votes in votes.groupby([votes.range_number, block_numbers]):
        whole = asked[range_number]
        start = whole.start + int(block_number) * BLOCK_FRAMES
        frames = FrameRange(whole.clip, start, min(start + BLOCK_FRAMES, whole.stop)).widened(OVERLAP_FRAMES) & whole
        voted_for = {number: others[number] for number in set(block_votes.other)}
        yield Task(_in_block, corpus=corpus, frames=frames, votes=block_votes, others=voted_for)


def _in_block(
    corpus: Corpus, frames: FrameRange, votes: pd.DataFrame, others: dict[int, FrameRange]
) -> tuple[str, list[Piece]]:
    return frames.clip.name, pieces_from_votes(corpus, frames, votes, others)


def _bouts(corpus: Corpus, asked: Sequence[FrameRange], pieces: dict[_ClipNamePair, list[Piece]]) -> Iterator[Bout]:
    """Yield the rows of each shared stretch once, although it may have been found from both of its clips."""
    asked_by_clip = {ranges[0].clip.name: ranges for ranges in by_clip(asked)}
    whole = voting.whole_clips(asked)
    listed = defaultdict[_ClipNamePair, list[Piece]](list)
    for names in sorted(pieces):
        ranges = asked_by_clip[names.query]
        timebase = timebase_of(ranges[0].clip)
        query = FrameTimes.of(corpus, ranges, timebase)
        source = FrameTimes.of(corpus, [FrameRange.whole(pieces[names][0].clip)], timebase)
        reverse_pieces = listed[_ClipNamePair(names.source, names.query)]
        # Of two clips that were both asked about whole, the first by name is the row's clip.
        swapped = names.source < names.query and whole.issuperset(names)
        for piece in best_sources(joined(pieces[names]), query.seconds):
            if min(piece.length, piece.source_length) < OVERLAPS.shortest:
                continue
            if any(_is_within(corpus, piece, query, source, reverse) for reverse in reverse_pieces):
                continue
            listed[names].append(piece)
            speed = real_speed(piece, query, source)
            for in_query, in_source in spans(piece, query, source):
                if swapped:
                    yield _row(names.source, in_source, names.query, in_query, 1 / speed, piece)
                else:
                    yield _row(names.query, in_query, names.source, in_source, speed, piece)


def _is_within(corpus: Corpus, piece: Piece, query: FrameTimes, source: FrameTimes, reverse: Piece) -> bool:
    """Return whether a piece adds nothing to one that was found from the other clip, on that clip's timebase."""
    timebase = timebase_of(piece.clip)

    def lies_between(frames: FrameRange, start: float, end: float) -> bool:
        seconds = timebase.seconds_in(corpus, frames)
        return bool(start - OVERLAPS.slack <= seconds[0] and seconds[-1] <= end + OVERLAPS.slack)

    in_query = FrameRange(reverse.clip, *query.frames(piece.start, piece.end))
    in_source = FrameRange(piece.clip, *source.frames(piece.source_start, piece.source_end))
    if not lies_between(in_query, reverse.source_start, reverse.source_end):
        return False
    return lies_between(in_source, reverse.start, reverse.end)


def _row(name: str, span: TimedSpan, other: str, other_span: TimedSpan, speed: float, piece: Piece) -> Bout:
    columns = {
        "other": other,
        "other_start": other_span.start,
        "other_end": other_span.end,
        "other_start_frame": other_span.start_frame,
        "other_stop_frame": other_span.stop_frame,
        "speed": rounded_speed(speed),
        "mirrored": piece.warp.mirrored,
        "score": piece.score,
    }
    return Bout(name, *span, columns)
