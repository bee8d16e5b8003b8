"""Intervals of clock time as people type them: ``2026-03-01T22:00/2026-03-02T06:00``, a day, or ``22:00/06:00``."""

import math
import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from slowsight.core.errors import SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.time_zones import jump_over, moment_of, reading_at, zone_name, zone_of

FORMS = "Write it as 2026-03-01T22:00/2026-03-02T06:00, as 2026-03-01 for a day, or as 22:00/06:00 for every night"

_DAY = timedelta(days=1)
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}"
_TIME = r"\d\d?(?::\d\d){1,2}(?:\.\d+)?(?: ?[ap]m)?|\d\d? ?[ap]m"
_TIME_AFTER_DATE = rf"{_TIME}|\d\d?[.h]\d\d|\d\d(?:\d\d){{0,2}}"
_ZONE = r" ?(?:Z|UTC|[-+]\d\d:?\d\d)"
_END = rf"(?:({_DATE})(?:(?:T|,? +|_)({_TIME_AFTER_DATE})({_ZONE})?)?|({_TIME})({_ZONE})?)"
_INTERVAL = re.compile(rf"(?:from )?{_END}? *(?:/|--?|–|—|\.\.|to|until) *{_END}?", re.IGNORECASE)
_ONE_END = re.compile(_END, re.IGNORECASE)
_BEGINS_AS_DATE = re.compile(r"\d{4}-\d\d?-\d\d?([T ]\d|/\d{4})|\d\d?[./]\d\d?[./]\d{4}")
_GROUPS = 5  # In the pattern for one end.


@dataclass(frozen=True)
class ClockInterval:
    """The time at ``start`` ≤ clock < ``end``. An end with no zone is read on each camera's own clock."""

    start: datetime | None  # None leaves that end open.
    end: datetime | None
    is_daily: bool = False  # It recurs, and its dates mean nothing.

    @property
    def has_zone(self) -> bool:
        return any(end is not None and end.tzinfo for end in (self.start, self.end))

    def moments(self, zone: tzinfo | None, first: float, last: float) -> Intervals:
        """Return the interval in seconds since 1970, for a clock in a zone that ran from ``first`` to ``last``."""
        if not (self.is_daily and self.start and self.end):
            return Intervals(_spans(self.start, self.end, zone))
        first_day = (reading_at(first, zone).date() - self.start.date()).days
        spans = []
        for days in range(first_day - 2, first_day + math.ceil((last - first) / _DAY.total_seconds()) + 2):
            spans += _spans(self.start + days * _DAY, self.end + days * _DAY, zone)
        return Intervals(spans)


def _spans(start: datetime | None, end: datetime | None, zone: tzinfo | None) -> list[tuple[float, float]]:
    """Return when a clock read from one time to another. In the hour that autumn repeats, it did so twice."""

    def moment(reading: datetime | None, fold: int, open_end: float) -> float:
        return open_end if reading is None else moment_of(reading.replace(fold=fold), reading.tzinfo or zone)

    jumps = [jump_over(reading, zone) for reading in (start, end) if reading and not reading.tzinfo]
    jump = next(filter(None, jumps), None)
    if jump is None:
        return [(moment(start, 0, -math.inf), moment(end, 0, math.inf))]
    before_jump = moment(start, 0, -math.inf), min(moment(end, 0, math.inf), jump)
    after_jump = max(moment(start, 1, -math.inf), jump), moment(end, 1, math.inf)
    return [(first, last) for first, last in (before_jump, after_jump) if first < last]


def clock_interval(text: str) -> ClockInterval | None:
    """Return the interval in a text, or None if the text is no attempt at one. Raise if it is a faulty one."""
    text = text.strip()
    match = _INTERVAL.fullmatch(text)
    alone = _ONE_END.fullmatch(text)
    try:
        if alone and alone[1] and not alone[2]:
            return _between(alone.groups(), alone.groups())
        if match and any(match.groups()):
            return _between(match.groups()[:_GROUPS], match.groups()[_GROUPS:])
    except (ValueError, OverflowError) as error:
        raise SettingsError(f"{text!r:.80} is not an interval of clock time: {error}. {FORMS}.") from None
    if alone or _BEGINS_AS_DATE.match(text):
        raise SettingsError(f"{text!r:.80} names no clip, and is not an interval of clock time. {FORMS}.")
    return None


def _between(first: tuple[str | None, ...], last: tuple[str | None, ...]) -> ClockInterval:
    """Return the interval between two ends. An end without a time includes its day."""
    start_day, start_time, start_zone = _parts(first)
    end_day, end_time, end_zone = _parts(last)
    is_daily = start_day is None and end_day is None
    if is_daily and (start_time is None or end_time is None):
        raise ValueError("times without a date need both ends")
    if start_day is None and start_time is not None and not is_daily:
        raise ValueError("its start has no date")
    if is_daily:
        start_day = date(2000, 1, 1)

    start = None
    end = None
    if start_day:
        start = datetime.combine(start_day, time(), start_zone or end_zone) + (start_time or timedelta())
    last_day = end_day or (None if end_time is None else start_day)
    if last_day:
        end = datetime.combine(last_day, time(), end_zone or start_zone) + (_DAY if end_time is None else end_time)
    if start and end and end <= start and end_day is None:
        end += _DAY
    if start and end and end <= start:
        raise ValueError("it must end after it starts")
    return ClockInterval(start, end, is_daily)


def _parts(groups: tuple[str | None, ...]) -> tuple[date | None, timedelta | None, tzinfo | None]:
    """Return the date, the time of day and the zone of one end, as far as it gives them."""
    day, time_after_day, zone_after_day, time_alone, zone_alone = groups
    time_text = time_after_day or time_alone
    zone_text = (zone_after_day or zone_alone or "").upper().replace("Z", "UTC")
    numbers = re.findall(r"^\d{4}|\d\d?", day or "")
    return (
        date(*map(int, numbers)) if numbers else None,
        _time_of_day(time_text.lower()) if time_text else None,
        zone_of(zone_name(zone_text)) if zone_text else None,
    )


def _time_of_day(text: str) -> timedelta:
    whole, _, fraction = text.partition(".") if text.count(":") == 2 else (text, "", "")
    hours, minutes, seconds, *_ = [*map(int, re.findall(r"\d\d?", whole)), 0, 0]
    is_twelve_hour = text.endswith("m")
    if minutes > 59 or seconds > 59 or (hours, minutes, seconds) > ((12, 59, 59) if is_twelve_hour else (24, 0, 0)):
        raise ValueError(f"no clock shows {text}")
    if is_twelve_hour:
        hours = hours % 12 + (12 if text.endswith("pm") else 0)
    return timedelta(hours=hours, minutes=minutes, seconds=seconds + float(f"0.{fraction.rstrip(' apm')}0"))
