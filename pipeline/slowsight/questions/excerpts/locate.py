"""Where in the store each piece of an outside video comes from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from slowsight.core.errors import FootageError
from slowsight.core.text import count
from slowsight.corpus.bouts import Bout, bout_table
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.blas import one_thread
from slowsight.engines.graph import Task, shared
from slowsight.questions.excerpts.blocks import WINDOWS, QueryBlock, Section
from slowsight.questions.excerpts.candidates import candidates
from slowsight.questions.excerpts.confirming import CONFIRMING, WindowCheck
from slowsight.questions.excerpts.growing import grown
from slowsight.questions.excerpts.joining import best_sources, joined
from slowsight.questions.excerpts.narrowing import SceneFilter
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Piece, RangeGuess, unplaced_shots
from slowsight.questions.excerpts.query_video import QueryVideo
from slowsight.questions.excerpts.spans import FrameTimes, real_speed, rounded_speed, spans

_COLUMNS = {"query_start": float, "query_end": float, "speed": float, "mirrored": bool, "score": float}


@dataclass(frozen=True)
class LocateRule:
    """Which windows of a video are sought."""

    # Seconds of a window.
    window: float = 3.0
    # Seconds of the windows that are tried where those fail,
    brief_window: float = 1.3
    # in shots that last more than this many seconds.
    long_shot: float = 3.5


LOCATE = LocateRule()


class _Outcome(NamedTuple):
    """The piece that grows from the best of a window's guesses in one range, if any, and the guesses not tried."""

    window: Section
    piece: Piece | None
    passed_over: list[RangeGuess]


def locate(
    corpus: Corpus, ranges: Sequence[FrameRange], video: QueryVideo, engine: Engine, exact: bool
) -> pd.DataFrame:
    """Return a bout for each piece of a video, best first. Raise if the video can be no evidence."""
    locator = _Locator(corpus, ranges, engine, exact)
    bouts: list[Bout] = []
    for timebase in video.timebases():
        with one_thread():  # The products here are small, and idle threads of BLAS would spin beside the tasks.
            pieces = locator.in_video(_checked(video.blocks(timebase), video.name))
        query_times = video.times()
        for piece in best_sources(pieces, query_times.seconds):
            searched = [frames for frames in ranges if frames.clip.name == piece.clip.name]
            bouts += _bouts(piece, query_times, FrameTimes.of(corpus, searched, timebase))
        if bouts:
            break
    table = bout_table(bouts, list(_COLUMNS))
    if not bouts:
        table = table.astype(_COLUMNS)
    if len(bouts) > 1:
        table = table.sort_values(["score", "query_start"], ascending=[False, True], ignore_index=True)
    table.attrs["query_is_timed"] = query_times.clock.timed
    return table


def _checked(blocks: Iterable[QueryBlock], name: str) -> Iterator[QueryBlock]:
    """Pass a video's blocks on. Raise at once if it is too short, and at its end if nothing moved in it."""
    shows_something = False
    moves = False
    for number, block in enumerate(blocks):
        if number == 0 and not block.is_long_enough(block.whole):
            raise FootageError(
                f"The query {name} is too short: {count(len(block.frames), 'frame')}. It needs about a second, and "
                f"at least {WINDOWS.fewest_frames} frames. For one picture, use `slowsight search`."
            )
        for shot in block.shots():
            shows_something = True
            if not moves:
                moves = block.moves(shot)
        yield block
    if moves:
        return
    cause = "never changes" if shows_something else "never changes from black or flat frames for as long as a second"
    raise FootageError(f"The query {name} {cause}, so it marks no moment. For its scene, use `slowsight search`.")


@dataclass(frozen=True)
class _Locator:
    """Seeks the blocks of a video in some ranges."""

    corpus: Corpus
    ranges: Sequence[FrameRange]
    engine: Engine
    exact: bool

    def in_video(self, blocks: Iterable[QueryBlock]) -> list[Piece]:
        pieces: list[Piece] = []
        for block in blocks:
            scene_filter = SceneFilter(self.exact)
            new_pieces = self._in_block(block, scene_filter)
            if not new_pieces and scene_filter.has_skipped:  # An edit can hide a scene from the index.
                new_pieces = self._in_block(block, SceneFilter(exact=True))
            pieces = joined(pieces + new_pieces)
        return pieces

    def _in_block(self, block: QueryBlock, scene_filter: SceneFilter) -> list[Piece]:
        """Seek a block in four passes, each over the shots that the earlier ones left unplaced."""
        pieces: list[Piece] = []
        tried: set[Section] = set()

        def seek(seconds: float, most_in_a_shot: int | None = None, shots_over: float = 0) -> None:
            windows = []
            for shot in unplaced_shots(block, pieces):
                if block.duration(shot) > shots_over:
                    windows += block.windows(shot, seconds)[:most_in_a_shot]
            windows = [window for window in windows if window not in tried]
            if windows:
                tried.update(windows)
                pieces.extend(self._in_windows(block, windows, scene_filter))

        seek(LOCATE.window, most_in_a_shot=1)
        seek(LOCATE.window)
        seek(LOCATE.brief_window, shots_over=LOCATE.long_shot)
        seek(LOCATE.window)
        return pieces

    def _in_windows(self, block: QueryBlock, windows: list[Section], scene_filter: SceneFilter) -> list[Piece]:
        """Confirm the likely guesses that clearly show a window's scene, and the others only where those all fail."""
        of_windows = candidates(self.corpus, self.ranges, block, windows, self.engine, scene_filter)
        likely = []
        others = []
        for window, of_window in zip(windows, of_windows, strict=True):
            likely += [(window, candidate) for candidate in of_window if candidate.is_likely]
            others += [(window, candidate) for candidate in of_window if not candidate.is_likely]
        outcomes = self._confirm_all(block, likely, CONFIRMING.clear_scene)

        placed = {outcome.window for outcome in outcomes if outcome.piece}
        passed_over = [(outcome.window, candidate) for outcome in outcomes for candidate in outcome.passed_over]
        outcomes += self._confirm_all(block, [each for each in passed_over + others if each[0] not in placed], -1)
        return [outcome.piece for outcome in outcomes if outcome.piece]

    def _confirm_all(
        self, block: QueryBlock, attempts: list[tuple[Section, RangeGuess]], least_fit: float
    ) -> list[_Outcome]:
        """Try some windows' guesses, in one task for each window and range."""
        groups = defaultdict(list)
        for window, candidate in attempts:
            groups[window, candidate.range_number].append(candidate)
        shared_block = shared(block)
        tasks = []
        for (window, range_number), guesses in groups.items():
            place = {"corpus": self.corpus, "frames": self.ranges[range_number], "window": window}
            tasks.append(Task(_confirm, shared_block, guesses=guesses, least_fit=least_fit, **place))
        outcomes: list[_Outcome] = []
        if tasks:
            self.engine.each(tasks, outcomes.append, len(tasks), "Comparing pixels")
        return outcomes


def _confirm(
    block: QueryBlock, corpus: Corpus, frames: FrameRange, window: Section, guesses: list[RangeGuess], least_fit: float
) -> _Outcome:
    pair = QueryAndClip(corpus, block, frames)
    check = WindowCheck(pair, window)
    passed_over = check.try_each(guesses, least_fit)
    return _Outcome(window, grown(pair, check.best) if check.best else None, passed_over)


def _bouts(piece: Piece, query: FrameTimes, source: FrameTimes) -> Iterator[Bout]:
    speed = rounded_speed(real_speed(piece, query, source))
    for in_query, in_source in spans(piece, query, source):
        columns = {
            "query_start": in_query.start,
            "query_end": in_query.end,
            "speed": speed,
            "mirrored": piece.warp.mirrored,
            "score": piece.score,
        }
        yield Bout(piece.clip.name, *in_source, columns)
