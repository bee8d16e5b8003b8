"""Places in a clip as people type them: a time, a frame, a time of day, or a range of any of these."""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from slowsight.core.clock_intervals import clock_interval
from slowsight.core.errors import SettingsError
from slowsight.core.text import shortened
from slowsight.core.time_zones import moment_of, reading_at
from slowsight.core.times import duration
from slowsight.corpus.camera_names import POSITION
from slowsight.corpus.cameras import camera_of, cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.wall_clock import starts_of
from slowsight.corpus.within import named
from slowsight.store.records import ClipRecord

_FORMS = "Type a time such as 1:30 or 90 s, a frame such as frame 37, or a range such as 1:30 to 1:45."
_FRAME = re.compile(r"(?:#|(?:frames?|fr?)\.? ?#?) ?(\d[\d, ]*)|(\d[\d, ]*?) ?(?:frames?|fr?)")
_COMMAND_RANGE = re.compile(r"#\d*-\d*")  # As in the commands and the tables, it stops before its last number.
_BETWEEN_ENDS = re.compile(r"\s*(?:\bto\b|\buntil\b|\.\.+|[–—])\s*|\s+-\s+")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?")
_LAST_UNIT = re.compile(r"[\d.,]+ ?([a-z]+)")
_BARE_NUMBER = re.compile(r"[\d.,]+")
_UNFINISHED = re.compile(r".*\d ?(h|m)[a-z]* ?\d\d?")  # Such as 1 min 30, whose last unit goes without saying.
_NEXT_UNIT = {"h": "m", "m": "s"}
_AS_CLOCK_IS_SHOWN = re.compile(r"\d\d:\d\d:\d\d.*")
_PRINTED_TO = 0.01  # Seconds.


class _Place(NamedTuple):
    """A frame of a clip, or else a time in it."""

    clip: ClipRecord
    frame: int | None = None
    seconds: float = 0.0


def typed_range(corpus: Corpus, clip: ClipRecord, typed: str) -> FrameRange:
    """Return the frame or the range that a text means. A time of day may lie in another file of the clip's camera."""
    text = " ".join(typed.lower().split()).removeprefix("@").removeprefix("from ")
    if _COMMAND_RANGE.fullmatch(text):
        return named(corpus, clip.name + text)
    ends = _ends(text)
    if len(ends) > 2 or not any(ends):
        raise SettingsError(_FORMS)
    if len(ends) == 1:
        place = _place(corpus, clip, text)
        return FrameRange.single(place.clip, _frame_of(corpus, place))
    first, last = _with_shared_unit(*ends)
    start = _place(corpus, clip, first) if first else _Place(clip, 0)
    end = _place(corpus, start.clip, last) if last else _Place(start.clip, start.clip.frames - 1)
    return _range_between(corpus, start, end)


def _ends(text: str) -> list[str]:
    ends = _BETWEEN_ENDS.split(text)
    if len(ends) == 1 and not _DATE.search(text) and not text.startswith("-"):
        ends = text.split("-")
    return [end.strip() for end in ends]


def _with_shared_unit(first: str, last: str) -> tuple[str, str]:
    """Give a bare number the unit of the range's other end, as in ``frames 10 to 20`` and ``1 to 2 min``."""
    if _FRAME.fullmatch(first) and last.isdecimal():
        return first, f"#{last}"
    unit = _LAST_UNIT.fullmatch(last)
    if unit and _BARE_NUMBER.fullmatch(first):
        return f"{first} {unit[1]}", last
    return first, last


def _range_between(corpus: Corpus, start: _Place, end: _Place) -> FrameRange:
    """Return a range that holds its last frame, and stops before its last time."""
    clip = start.clip
    if end.clip.name != clip.name:
        raise SettingsError(f"That range goes on beyond {clip.name}. A range must lie in one file.")
    clock = corpus.clock(clip)
    first = clock.frames(start.seconds, math.inf, clock.rounding)[0] if start.frame is None else start.frame
    stop = clock.frames(0, end.seconds, clock.rounding)[1] if end.frame is None else end.frame + 1
    if first >= stop:
        raise SettingsError("That range ends before it starts. Type its start, and then a later end.")
    return FrameRange(clip, first, stop)


def _frame_of(corpus: Corpus, place: _Place) -> int:
    if place.frame is not None:
        return place.frame
    return named(corpus, f"{place.clip.name}@{place.seconds:f}").start


def _place(corpus: Corpus, clip: ClipRecord, text: str) -> _Place:
    frame = _FRAME.fullmatch(text)
    if frame:
        return _frame_place(clip, frame[1] or frame[2])
    if not clip.is_timed:
        if not text.isdecimal():
            raise SettingsError("This clip has no times. Type a frame such as 37, or a range such as 37 to 60.")
        return _frame_place(clip, text)

    seconds = _seconds(text)
    length = corpus.clock(clip).end
    is_in_clip = seconds is not None and seconds <= length + _PRINTED_TO
    reading = _reading(text) if clip.name in starts_of(corpus) else None
    by_clock = reading and _at_reading(corpus, clip, reading)
    if by_clock and (not is_in_clip or (_AS_CLOCK_IS_SHOWN.fullmatch(text) and by_clock.clip == clip)):
        return by_clock
    if seconds is not None and is_in_clip:
        return _Place(clip, seconds=seconds)
    if reading:
        raise SettingsError(f"This clip lasts {length:,.1f} s, and its camera recorded nothing at {text} by the clock.")
    if seconds is None:
        raise SettingsError(f"“{shortened(text)}” is neither a time nor a frame of this clip. {_FORMS}")
    raise SettingsError(f"{shortened(text)} is past the end of this clip, which lasts {length:,.1f} s.")


def _frame_place(clip: ClipRecord, number: str) -> _Place:
    frame = float(re.sub(r"\D", "", number))
    if frame >= clip.frames:
        raise SettingsError(f"This clip has the frames 0 to {clip.frames - 1}, and no frame {shortened(number)}.")
    return _Place(clip, int(frame))


def _seconds(text: str) -> float | None:
    unfinished = _UNFINISHED.fullmatch(text)
    if unfinished:
        text += _NEXT_UNIT[unfinished[1]]
    with suppress(SettingsError):
        return duration("The time", text, allow_zero=True)
    return None


class _Reading(NamedTuple):
    """What a clock shows. If it ``is_daily``, its date means nothing."""

    shown: datetime
    is_daily: bool


def _reading(text: str) -> _Reading | None:
    with suppress(SettingsError):
        interval = clock_interval(f"{text}/" if _DATE.search(text) else f"{text}/{text}")
        if interval and interval.start:
            return _Reading(interval.start, interval.is_daily)
    return None


def _at_reading(corpus: Corpus, clip: ClipRecord, reading: _Reading) -> _Place | None:
    """Return the place on a clip's camera at which its clock showed this, nearest to the clip."""
    starts = starts_of(corpus)
    start = starts[clip.name]
    readings = [reading.shown]
    if reading.is_daily:
        first_day = datetime.combine(reading_at(start.moment, start.zone).date(), reading.shown.timetz())
        days = range(-1, timedelta(seconds=clip.duration).days + 2)
        readings = [first_day + timedelta(days=day) for day in days]
    moments = [moment_of(shown, shown.tzinfo or start.zone) for shown in readings]
    moments.sort(key=lambda moment: abs(moment - start.moment - clip.duration / 2))
    candidates = [clip, *[other for other in _clips_in_any_position(corpus, clip) if other.name in starts]]
    for moment in moments:
        for candidate in candidates:
            seconds = moment - starts[candidate.name].moment
            if 0 <= seconds < candidate.duration or (candidate is clip and 0 <= seconds <= clip.duration):
                return _Place(candidate, seconds=seconds)
    return None


def _clips_in_any_position(corpus: Corpus, clip: ClipRecord) -> list[ClipRecord]:
    """Return the clips of a clip's camera, from before and after any move of it."""
    name = re.sub(POSITION, "", camera_of(corpus, clip).name)
    cameras = [camera for camera in cameras_of(corpus) if re.sub(POSITION, "", camera.name) == name]
    return [other for camera in cameras for other in camera.clips]
