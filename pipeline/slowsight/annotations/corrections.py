"""Making, listing and undoing the user's corrections to tracks."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.annotations.upgrade import upgrade_labels
from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list, shortened
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.correcting import Corrector
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import Within, named, scope
from slowsight.store.corrections import Action, Correction, Crossing, Waypoint, correction_journal, folder_of
from slowsight.store.records import ClipRecord
from slowsight.tracking.doubt import REASON

Point = tuple[float, float]

_COLUMNS = {
    "id": str,
    "clip": str,
    "start": float,
    "end": float,
    "action": str,
    "other": str,
    "x": float,
    "y": float,
    "applies": bool,
}
_ONE_MOMENT = re.compile(r".+[@#][^@#\-–]*", re.DOTALL)
_ID_DIGITS = 6


@dataclass(frozen=True)
class StatingRule:
    """How a correction is put in terms of the footage."""

    # Seconds. A swap's waypoints begin this long after it, since users often name a frame just before the tracker errs.
    swap_delay: float = 1.0
    # Radians. A turn's headings are kept to the nearest multiple of this, which is enough to tell head from tail.
    heading_step: float = np.pi / 4


STATING = StatingRule()


class CorrectionRequest(NamedTuple):
    """A correction as the user gives it."""

    action: Action
    where: str
    other: str | None = None
    at: Point | None = None
    to: Point | None = None
    heading: float | None = None


def add(corpus: Corpus, request: CorrectionRequest) -> ClipRecord:
    """Store a correction, and return its clip. One that is in force already is not stored again."""
    _check_arguments(request)
    frames = _frames_meant(corpus, request)
    clip = frames.clip
    drafter = _Drafter(corpus, frames)
    correction = drafter.correction(request)
    for name, earlier in corpus.tracks.corrections(clip.arena_name).items():
        if _is_repeated(correction, earlier) and drafter.corrector.applies(earlier):
            log.warning("That is correction %s already. `slowsight undo-correction` takes it back.", _id_of(name))
            return clip
    upgrade_labels(corpus)
    correction_journal(corpus.storage, folder_of(clip.arena_name)).append(correction)
    return clip


def undo(corpus: Corpus, correction_id: str) -> str:
    """Delete a correction, and return the name of its arena."""
    for folder in corpus.tracks.corrected_folders:
        journal = correction_journal(corpus.storage, folder)
        for name, correction in journal.by_name().items():
            if _id_of(name) == correction_id.strip().lower():
                journal.delete(name)
                return correction.arena
    raise SettingsError(f"There is no correction {shortened(correction_id)!r}. `slowsight corrections` lists them.")


def listed(corpus: Corpus, within: Within = None) -> pd.DataFrame:
    """Return a row for each correction, by arena and oldest first."""
    arenas: set[str] = set()
    for folder in corpus.tracks.corrected_folders:
        arenas.update(correction.arena for correction in correction_journal(corpus.storage, folder).entries())
    table = _table(corpus, sorted(arenas))
    if within is None:
        return table
    is_within = np.zeros(len(table), bool)
    for frames in scope(corpus, corpus.clips, within):
        start, end = corpus.clock_over(frames).seconds(0, len(frames))
        is_of_clip = (table["clip"] == frames.clip.name) | (table.other == frames.clip.name)
        is_within |= is_of_clip & (table.start < end - SAME_TIME) & (table.end > start + SAME_TIME)
    return table[is_within].reset_index(drop=True)


def of_arena(corpus: Corpus, arena: str) -> pd.DataFrame:
    """Return a row for each of one arena's corrections, oldest first."""
    return _table(corpus, [arena])


def _table(corpus: Corpus, arenas: list[str]) -> pd.DataFrame:
    clips_by_arena = {clip.arena_name: clip for clip in corpus.clips if clip.has_track}
    rows = []
    for arena in arenas:
        clip = clips_by_arena.get(arena)
        corrector = corpus.tracks.corrector(clip) if clip else None
        for name, correction in corpus.tracks.corrections(arena).items():
            subjects = corrector.names_in(correction) if corrector else []
            rows.append(_row(name, correction, clip.pace if clip else 1, subjects))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _row(name: str, correction: Correction, pace: float, subjects: list[str]) -> list[Any]:
    """Return a correction's row. One that applies to no ``subjects`` has the names that it was made with."""
    applies = bool(subjects)
    subjects = subjects or [correction.subject, correction.other]
    clip = f"{correction.arena}:{subjects[0]}"
    other = f"{correction.arena}:{subjects[1]}" if correction.action == "swap" else ""
    x, y = correction.path[0][1:] if correction.path else (np.nan, np.nan)
    return [_id_of(name), clip, correction.start * pace, correction.end * pace, correction.action, other, x, y, applies]


def _id_of(name: str) -> str:
    """Return the id that users know a correction by. It begins with a letter, so that no spreadsheet changes it."""
    return "c" + name.partition("-")[2][:_ID_DIGITS]


def _is_repeated(new: Correction, earlier: Correction) -> bool:
    """Return whether a swap or a turn is asked for again. Making it twice would undo it."""
    if new.action not in ("swap", "turn") or new.action != earlier.action:
        return False
    has_same_subjects = {new.subject, new.other} == {earlier.subject, earlier.other}
    return has_same_subjects and (new.start, new.end) == (earlier.start, earlier.end)


def _check_arguments(request: CorrectionRequest) -> None:
    if request.other is not None and request.action != "swap":
        raise SettingsError(f"other goes with swap, and not with {request.action}.")
    if request.action == "place" and request.at is None:
        raise SettingsError("To place a subject, give at: its x and y in the source's pixels, such as 120,340.")
    if request.action != "place" and (request.at, request.to, request.heading) != (None, None, None):
        raise SettingsError(f"at, to and heading go with place, and not with {request.action}.")


def _frames_meant(corpus: Corpus, request: CorrectionRequest) -> FrameRange:
    """Return the frames to correct. A clip's name means all of them, and for a swap a moment means all from it on."""
    if corpus.names.matching(request.where) or not re.search("[@#]", request.where):
        frames = FrameRange.whole(corpus.clip(request.where))
    else:
        frames = named(corpus, request.where)
        if request.action == "swap" and _ONE_MOMENT.fullmatch(request.where):
            frames = FrameRange(frames.clip, frames.start, frames.clip.frames)
    if not frames.clip.has_track:
        raise SettingsError(f"{frames.clip.name} has no track to correct. Ingest it with `follow` or `tracks`.")
    return frames


class _Drafter:
    """Puts a correction to some frames in terms of the footage."""

    def __init__(self, corpus: Corpus, frames: FrameRange) -> None:
        self._corpus = corpus
        self._frames = frames
        self._clip = frames.clip
        self._tracks = corpus.tracks.uncorrected(frames.clip)
        self._clock = self._tracks.whereabouts.clock
        self._subject = self._tracks.names.index(frames.clip.subject_name)
        self.corrector = Corrector(self._tracks, list(corpus.tracks.corrections(frames.clip.arena_name).values()))

    def correction(self, request: CorrectionRequest) -> Correction:
        if request.action == "swap":
            details = self._swap(self._other(request.other))
        elif request.action == "turn":
            details = {"waypoints": self._waypoints(is_right_inside=True), "headings": self._turned_headings()}
        elif request.action == "hide":
            details = {"waypoints": self._waypoints(is_right_inside=False)}
        else:
            details = {"waypoints": self._waypoints(is_right_inside=False), **self._place(request)}
        start, end = self._clock.seconds(self._frames.start, self._frames.stop)
        unswapped = self.corrector.swapped(-np.inf)
        every_frame = np.arange(self._clip.frames)
        roll_call = {name: unswapped.waypoints(number, every_frame) for number, name in enumerate(self._tracks.names)}
        return Correction(
            action=request.action,
            arena=self._clip.arena_name,
            subject=self._clip.subject_name,
            start=start,
            end=end,
            content=self._tracks.content,
            roll_call=roll_call,
            **details,
        )

    def _other(self, given: str | None) -> int:
        """Return the subject to swap with: by its own name or its clip's, or the only other one."""
        names = self._tracks.names
        others = [name for name in names if name != self._clip.subject_name]
        if not others:
            raise SettingsError(f"{self._clip.name} is the only subject of its arena, so it has none to swap with.")
        if given is None and len(others) == 1:
            return names.index(others[0])
        if given is None:
            raise SettingsError(f"Give other, the subject to swap {self._clip.name} with: {short_list(others)}.")
        name = given
        if ":" in given:
            clip = self._corpus.clip(given)
            name = clip.subject_name if clip.arena_name == self._clip.arena_name else given
        if name not in others:
            raise SettingsError(
                f"{self._clip.name} can swap only with another subject of its recording and region, and "
                f"{shortened(given)!r} is none. Choose from {short_list(others)}."
            )
        return names.index(name)

    def _swap(self, other: int) -> dict[str, Any]:
        start, stop = self._frames.start, self._frames.stop
        name, other_name = self._clip.subject_name, self._tracks.names[other]
        crossings = [self._crossing(start, stop, {name: other, other_name: self._subject})]
        if not any(crossings[0].waypoints.values()):
            raise SettingsError(f"Neither {self._clip.name} nor {other_name} is found there, so a swap does nothing.")
        if stop < self._clip.frames:
            crossings.append(self._crossing(stop, self._clip.frames, {name: self._subject, other_name: other}))
        return {"other": other_name, "crossings": crossings}

    def _crossing(self, start: int, stop: int, subjects: dict[str, int]) -> Crossing:
        """State that from a frame on, each name belongs to what is now one of the subjects."""
        time = float(self._clock.starts[start])
        whereabouts = self.corrector.swapped(time)
        stop = min(stop, max(self.corrector.next_crossing(time), start + 1))
        delayed = min(start + round(STATING.swap_delay / self._clock.weights[start]), stop)
        frames = np.concatenate([np.arange(delayed, stop), np.arange(start, delayed)[::-1]])
        return Crossing(time=time, waypoints={name: whereabouts.waypoints(n, frames) for name, n in subjects.items()})

    def _waypoints(self, is_right_inside: bool) -> list[Waypoint]:
        """Return waypoints that tell the subject: in the frames, and in sure frames nearby with no swap between."""
        start, stop = self._frames.start, self._frames.stop
        first = self.corrector.last_crossing(float(self._clock.starts[start]))
        last = self.corrector.next_crossing(float(self._clock.starts[stop - 1]))
        outside = np.concatenate([np.arange(first, start)[::-1], np.arange(stop, last)])
        outside = outside[self._corpus.verdicts(FrameRange.whole(self._clip))[outside, REASON] == 0]
        whereabouts = self.corrector.swapped(np.inf)
        from_outside = whereabouts.waypoints(self._subject, outside)
        from_inside = whereabouts.waypoints(self._subject, np.arange(start, stop))
        return from_inside + from_outside if is_right_inside else from_outside + from_inside

    def _turned_headings(self) -> list[tuple[float, float]]:
        headings = self._corpus.track(self._frames)[:, 3]
        has_heading = np.isfinite(headings)
        if not has_heading.any():
            raise SettingsError(f"{self._clip.name} is not found there, so it cannot be turned. Place it first.")
        steps = np.round((headings[has_heading] + np.pi) / STATING.heading_step)
        is_new = np.diff(steps, prepend=np.nan) != 0
        times: Array = self._clock.starts[self._frames.start : self._frames.stop][has_heading]
        return list(zip(times[is_new].tolist(), (steps[is_new] * STATING.heading_step).tolist(), strict=True))

    def _place(self, request: CorrectionRequest) -> dict[str, Any]:
        assert request.at
        first, last = self._clock.starts[[self._frames.start, self._frames.stop - 1]].tolist()
        path = [Waypoint(first, *self._inside_arena(request.at))]
        if request.to and first == last:
            raise SettingsError("to is where the subject is at the end of a range, and this is one frame.")
        if request.to:
            path.append(Waypoint(last, *self._inside_arena(request.to)))
        if request.heading is None:
            return {"path": path}
        return {"path": path, "headings": [(first, float(np.angle(np.exp(1j * request.heading))))]}

    def _inside_arena(self, point: Point) -> Point:
        assert self._clip.reading.arena
        top, left, height, width = self._clip.reading.arena
        x, y = point
        if not (left - 0.5 <= x <= left + width and top - 0.5 <= y <= top + height):
            raise SettingsError(
                f"x={x:g}, y={y:g} is outside the picture of {self._clip.name}, in which x is from {left} to "
                f"{left + width} and y from {top} to {top + height}. Give x and then y, in the source's pixels."
            )
        return point
