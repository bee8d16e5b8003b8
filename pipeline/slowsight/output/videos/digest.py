"""A digest: one video of all the rows of a table, in order of clock time. Tasks encode its parts, which are joined."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from slowsight.core.atomic import draft_of, replacing
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, united
from slowsight.corpus.wall_clock import started
from slowsight.engines.base import Engine
from slowsight.output.folders import write_in_folder
from slowsight.output.rows import FootageRow
from slowsight.output.saved import SaveRequest, cells_of, saved_table
from slowsight.output.videos.joining import Neighbours
from slowsight.output.videos.overlays import CAPTIONS, Cue
from slowsight.output.videos.pen import Pen
from slowsight.output.videos.playing import PACE, Played, Player, Showing
from slowsight.output.videos.portions import Portion, Portions, check_lettering, shown_size
from slowsight.output.videos.screen import Screen, size_for_text
from slowsight.output.writing import join_digest_parts, write_digest_part
from slowsight.store.records import ClipRecord

_EMPTY_SIZE = 360, 640
_EMPTY_TEXT = "The table has no rows, so there is nothing to show."
_EMPTY_FRAMES = 20
_MOST_STATED_RATE = 60  # A player may refuse a large picture that states more. Every frame keeps its own time.


@dataclass(frozen=True)
class DigestPartRule:
    """How a digest is shared among tasks. Each part begins with a seek, so there should be few."""

    # Stored frames. A smaller part would spend most of its time seeking.
    least_frames: int = 50
    # Stored frames. With more than this for each worker, the workers take several parts each, and so finish together.
    usual_frames: int = 2000
    # Parts for each worker. This bounds the cost of a source that can only be read from its start.
    most_rounds: int = 8


_PARTS = DigestPartRule()


class _WrittenPart(NamedTuple):
    path: Path
    seconds: float
    played: list[Played]


def digest(corpus: Corpus, rows: Sequence[FootageRow], request: SaveRequest, engine: Engine) -> pd.DataFrame:
    """Write the video, and return a table that says where each row is in it."""
    plan = _DigestPlan(corpus, rows, request)
    parts = list(_parts(plan.portions, engine.slots))
    check_lettering(plan.portions)
    path = request.path

    size = _screen_size(plan.portions)
    rate = _stated_rate(plan.portions)
    jobs = [{"corpus": corpus, "portions": part, "size": size, "rate": rate} for part in parts]
    with write_in_folder(path.parent, _write_part, jobs, engine) as (scratch, written), replacing(path) as draft:
        join_digest_parts(draft, [part.path for part in written] or [_write_empty(scratch)])

    played_from = _played_by_start(parts, written)
    cells = []
    for frames, is_still in zip(plan.own_ranges, plan.stills, strict=True):
        played = _played_in(frames, plan.shown_as(frames).clip, played_from[is_still])
        cells.append(cells_of(corpus, path, frames, played, is_still))
    return saved_table(corpus, cells, rows).assign(file=pd.Series([str(path)] * len(rows), dtype=object))


class _DigestPlan:
    """The portions of a digest, in order. Frames that several rows cover are in it once, with all of their cues."""

    def __init__(self, corpus: Corpus, rows: Sequence[FootageRow], request: SaveRequest) -> None:
        self._corpus = corpus
        self._maker = Portions(corpus, request.whole, request.shown | CAPTIONS)
        self._maker.check([row.frame.clip for row in rows])
        self._neighbours = Neighbours(corpus)
        self._clip_by_picture: dict[object, ClipRecord] = {}

        self.stills = [request.is_single_frame(row) for row in rows]
        ranges = [request.frames_of(row) for row in rows]
        padded = self._neighbours.padded(ranges, request.pad_seconds)
        self.own_ranges = [
            next(part for part in parts if part.clip.name == frames.clip.name)
            for frames, parts in zip(ranges, padded, strict=True)
        ]
        self._cues = defaultdict[str, list[Cue]](list)
        self._row_starts = defaultdict[str, set[int]](set)
        shown: dict[bool, list[FrameRange]] = {False: [], True: []}
        for row, own, parts, is_still in zip(rows, self.own_ranges, padded, self.stills, strict=True):
            name = self.shown_as(own).clip.name
            self._cues[name].append(self._maker.cue(row))
            self._row_starts[name].add(own.start)
            shown[is_still] += map(self.shown_as, parts)

        runs = self._runs(shown[False], is_still=False) + self._runs(shown[True], is_still=True)
        self.portions = [portion for run in self._in_order(runs) for portion in run]

    def shown_as(self, frames: FrameRange) -> FrameRange:
        """Return the same frames of the one clip that stands for all which show the same picture."""
        clip = frames.clip
        box = self._maker.box(clip)
        picture = clip.name if box is None else (clip.recording, clip.frames, box)
        return FrameRange(self._clip_by_picture.setdefault(picture, clip), frames.start, frames.stop)

    def _runs(self, ranges: list[FrameRange], is_still: bool) -> list[list[Portion]]:
        """Return the unbroken runs of footage in some ranges. A run may go through several files."""
        runs: list[list[Portion]] = []
        for frames in sorted(united(ranges), key=self._neighbours.place):
            portion = self._maker.of(frames, self._cues[frames.clip.name], is_still)
            pieces = [portion.part(piece) for piece in self._pieces(frames)]
            if runs and self._neighbours.runs_on(runs[-1][-1].frames, frames):
                runs[-1] += pieces
            else:
                runs.append(pieces)
        return runs

    def _pieces(self, frames: FrameRange) -> list[FrameRange]:
        """Cut a range where a row begins, to learn that time in the video, and at gaps, so that they take no time."""
        gaps = self._corpus.clock(frames.clip).after_gaps.tolist()
        cuts = {cut for cut in (*gaps, *self._row_starts[frames.clip.name]) if frames.start < cut < frames.stop}
        edges = [frames.start, *sorted(cuts), frames.stop]
        return [FrameRange(frames.clip, start, stop) for start, stop in pairwise(edges)]

    def _in_order(self, runs: list[list[Portion]]) -> list[list[Portion]]:
        """Sort runs by the clock, and then those without one by camera and time."""
        runs = sorted(runs, key=lambda run: self._neighbours.place(run[0].frames))
        clocks = [self._clock(run[0].frames) for run in runs]
        timed = [(clock, run) for clock, run in zip(clocks, runs, strict=True) if clock is not None]
        untimed = [run for clock, run in zip(clocks, runs, strict=True) if clock is None]
        # A clock with no time zone is taken to be in the zone of the others.
        offset = next((clock.utcoffset() for clock, _ in timed if clock.tzinfo), timedelta())
        timed.sort(key=lambda pair: pair[0].tz_convert(None) + offset if pair[0].tzinfo else pair[0])
        return [run for _, run in timed] + untimed

    def _clock(self, frames: FrameRange) -> pd.Timestamp | None:
        start = started(self._corpus, frames.clip)
        if start is None:
            return None
        return start + pd.Timedelta(seconds=float(self._corpus.clock(frames.clip).starts[frames.start]))


def _parts(portions: Sequence[Portion], workers: int) -> Iterator[list[Portion]]:
    """Cut the portions into parts with equal numbers of frames."""
    total = sum(len(portion.frames) for portion in portions)
    rounds = min(total // (workers * _PARTS.usual_frames) + 1, _PARTS.most_rounds)
    size = max(math.ceil(total / (workers * rounds)), _PARTS.least_frames)
    part: list[Portion] = []
    room = size
    for portion in portions:
        frames = portion.frames
        while frames:
            taken = frames & FrameRange(frames.clip, 0, min(frames.start + room, frames.stop))
            part.append(portion.part(taken))
            frames = FrameRange(frames.clip, taken.stop, frames.stop)
            room -= len(taken)
            if not room:
                yield part
                part = []
                room = size
    if part:
        yield part


def _screen_size(portions: Sequence[Portion]) -> tuple[int, int]:
    """Return the size for the largest picture. The others are fitted into it."""
    sizes = [shown_size(portion.frames.clip, portion.box) for portion in portions]
    height, width = max(sizes, key=math.prod, default=_EMPTY_SIZE)
    return size_for_text(height, width, reduce=True)


def _stated_rate(portions: Sequence[Portion]) -> float:
    rates = [portion.frames.clip.rate for portion in portions if portion.frames.clip.rate >= 1 / PACE.longest]
    return min(max(rates, default=1 / PACE.default), _MOST_STATED_RATE)


def _write_part(
    corpus: Corpus, portions: list[Portion], size: tuple[int, int], rate: float, scratch: Path
) -> _WrittenPart:
    path = draft_of(scratch / "part")
    showing = Showing(Screen(*size))
    with Player(corpus) as player:
        write_digest_part(path, player.frames(portions, showing), rate)
    return _WrittenPart(path, showing.seconds, showing.played)


def _write_empty(scratch: Path) -> Path:
    """Write a video that says that there is nothing, so that an earlier digest is never taken for this one."""
    path = draft_of(scratch / "part")
    screen = Screen(*_EMPTY_SIZE)
    inks = Pen(screen).caption(0, _EMPTY_TEXT)
    frames = ((PACE.default, screen.frame(None, screen.whole, inks)) for _ in range(_EMPTY_FRAMES))
    write_digest_part(path, frames, 1 / PACE.default)
    return path


_PlayedByStart = Mapping[tuple[str, int], tuple[int, Played]]  # By a portion's clip and start: its stop, and its fate.


def _played_by_start(parts: list[list[Portion]], written: list[_WrittenPart]) -> dict[bool, _PlayedByStart]:
    """Return what became of each portion, with its time in the whole video. Stills are listed apart."""
    by_start: dict[bool, dict[tuple[str, int], tuple[int, Played]]] = {False: {}, True: {}}
    seconds = 0.0
    for portions, part in zip(parts, written, strict=True):
        for portion, played in zip(portions, part.played, strict=True):
            frames = portion.frames
            in_whole = replace(played, begins=seconds + played.begins)
            by_start[portion.is_still][frames.clip.name, frames.start] = frames.stop, in_whole
        seconds += part.seconds
    return dict(by_start)


def _played_in(frames: FrameRange, shown_clip: ClipRecord, by_start: _PlayedByStart) -> Played:
    """Return what became of a row's first portion, with the first note on any of its portions."""
    stop, first = by_start[shown_clip.name, frames.start]
    note = first.note
    while stop < frames.stop and not note:
        stop, played = by_start[shown_clip.name, stop]
        note = played.note
    return replace(first, note=note)
