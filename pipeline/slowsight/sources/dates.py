"""The dates and times in the names of images and videos. A spelling counts only if every name of a kind bears it out.

In the patterns, ``a``, ``b`` and ``c`` are the three parts of a date. An order, such as "dmy", says which is which.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

SECOND = 1
MINUTE = 60
HOUR = 3600
DAY = 86400
_EPOCH = datetime(1970, 1, 1)
_NO_ORDER = ""  # The order of a stamp that has no day, month and year.


@dataclass(frozen=True)
class CounterRule:
    """When three numbers without a date, as in 01_02_03, are a time of day and not counters."""

    # Fewer distinct values than this prove nothing.
    fewest_times: int = 5
    # Usual steps. A clock's step into a new minute is no longer than this, while a counter jumps.
    step_across_minute: int = 2


_COUNTERS = CounterRule()


class Stamp(NamedTuple):
    """The date or time in one name."""

    start: int  # Where in the name it begins.
    stop: int
    seconds: dict[str, float]  # What it means, for each order of day, month and year that gives a real date.
    resolution: int  # In seconds.
    zone: str | None  # Its offset from UTC, or "" if it has none. None is for a time of day without a date.


class _DateForm(NamedTuple):
    pattern: str
    orders: tuple[str, ...]
    needs_time: bool = False  # Only a time of day after it marks it as a date.


class _Spelling(NamedTuple):
    """A way to write a whole stamp."""

    pattern: str
    orders: tuple[str, ...]
    resolution: int


_MONTHS = (
    "jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?",
    "july?", "aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?",
)  # fmt: skip
_MONTH_ABBREVIATIONS = [pattern[:3] for pattern in _MONTHS]
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_ANY_WEEKDAY = rf"(?:(?<![a-z]){_WEEKDAY}[-_, ]{{1,2}})?"
_YEAR = r"(?:19|20)\d\d"
_VARYING_WORD = re.compile(rf"\d+|(?<![a-z])(?:{_MONTH}|{_WEEKDAY}|[ap]m)(?![a-z])", re.IGNORECASE)

# These may also come after the time of day.
_COMMON_DATES = (
    # 2024-05-01
    _DateForm(rf"(?P<a>{_YEAR})[-_. ](?P<b>\d\d?)[-_. ](?P<c>\d\d?)", ("ymd",)),
    # 20240501
    _DateForm(rf"(?P<a>{_YEAR})(?P<b>\d\d)(?P<c>\d\d)", ("ymd",)),
    # 01.05.2024
    _DateForm(rf"(?P<a>\d\d?)[-_. ](?P<b>\d\d?)[-_. ](?P<c>{_YEAR})", ("dmy", "mdy")),
)
_OTHER_DATES = (
    # 2024y05m01d, and the same in Chinese, Japanese and Korean
    _DateForm(rf"(?P<a>{_YEAR})[y年년] ?(?P<b>\d\d?)[m月월] ?(?P<c>\d\d?)[d日일]", ("ymd",)),
    # 2024_0501
    _DateForm(rf"(?P<a>{_YEAR})[-_](?P<b>\d\d)(?P<c>\d\d)", ("ymd",), needs_time=True),
    # 2024-May-01
    _DateForm(rf"(?P<a>{_YEAR})[-_. ]?(?P<b>{_MONTH})[-_. ]?(?P<c>\d\d?)", ("ymd",)),
    # 1 May 2024
    _DateForm(rf"(?P<a>\d\d?)[-_. ]?(?P<b>{_MONTH})[-_., ]{{0,2}}(?P<c>{_YEAR})", ("dmy",)),
    # May 1, 2024
    _DateForm(rf"(?<![a-z])(?P<a>{_MONTH})[-_. ]?(?P<b>\d\d?)[-_., ]{{1,2}}(?P<c>{_YEAR})", ("mdy",)),
    # 01052024
    _DateForm(rf"(?P<a>\d\d)(?P<b>\d\d)(?P<c>{_YEAR})", ("dmy", "mdy"), needs_time=True),
    # 240501 or 24-May-01
    _DateForm(rf"(?P<a>\d\d)[-_. ]?(?P<b>\d\d|{_MONTH})[-_. ]?(?P<c>\d\d)", ("ymd", "dmy", "mdy"), needs_time=True),
)

_FRACTION = r"(?:[.,](?P<f>\d{1,9}))?"
# 08-30-15 or 8h30m15s
_CLOCK = rf"(?P<H>\d\d?)(?P<sep>[-_.:h 时時시])(?P<M>\d\d)(?:(?P=sep)|[m分분])(?P<S>\d\d){_FRACTION}(?:s(?![a-z]))?"
# 083015, perhaps with milliseconds or microseconds glued on
_COMPACT_CLOCK = rf"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)(?P<glued>\d{{3}}|\d{{6}})?{_FRACTION}"
_TIMES_TO_THE_SECOND = (_CLOCK, _COMPACT_CLOCK)
# 08-30 and 0830
_TIMES_TO_THE_MINUTE = (r"(?P<H>\d\d?)[-_.:h](?P<M>\d\d)(?:m(?![a-z]))?", r"(?P<H>\d\d)(?P<M>\d\d)")
_DATE_TO_TIME = r"(?:[-_ ]at[-_ ]|[-_T @.,]{1,3}|(?<=\D)|(?=(?:\d{4}|\d{6}|\d{9})(?!\d)))"
_HALF_AND_ZONE = r"(?:[-_ \u202f]?(?P<half>[ap])m(?![a-z]))?(?P<zone>Z(?![a-z\d])|\+\d\d:?\d\d|-\d\d:\d\d)?"
_PARTED_TIME = re.compile(r"\d[-_ T]\d\d[-.:h]\d\d$")  # No counter is written as 00.01.
_UNIX_TIME = r"(?P<unix>1[2-9]\d{8})(?P<glued>(?:\d{3}){1,3})?" + _FRACTION


def _spellings_with(date: _DateForm) -> list[_Spelling]:
    """Return the spellings that begin with this form of date, the fullest first."""
    day = _ANY_WEEKDAY + date.pattern
    times = [(time, SECOND) for time in _TIMES_TO_THE_SECOND]
    has_short_year = len(date.orders) == 3
    if not has_short_year:
        times += [(time, MINUTE) for time in _TIMES_TO_THE_MINUTE]
    spellings = [_Spelling(day + _DATE_TO_TIME + time + _HALF_AND_ZONE, date.orders, unit) for time, unit in times]
    if not date.needs_time:
        spellings.append(_Spelling(day, date.orders, DAY))
    return spellings


def _beginning(pattern: str, flags: re.RegexFlag = re.NOFLAG) -> re.Pattern[str]:
    """Return a pattern that finds where this one may begin, outside any number."""
    return re.compile(rf"(?<!\d)(?={pattern})", flags)


# Each entry finds where a stamp may begin, and lists the spellings that begin so.
_SPELLINGS = [
    (_beginning(_ANY_WEEKDAY + date.pattern, re.IGNORECASE), _spellings_with(date))
    for date in _COMMON_DATES + _OTHER_DATES
]
_SPELLINGS += [
    (_beginning(_CLOCK), [_Spelling(f"{_CLOCK}[-_ ]{date.pattern}", date.orders, SECOND) for date in _COMMON_DATES]),
    (_beginning(_UNIX_TIME), [_Spelling(_UNIX_TIME, (_NO_ORDER,), SECOND)]),
    (_beginning(_CLOCK), [_Spelling(_CLOCK + _HALF_AND_ZONE, (_NO_ORDER,), SECOND)]),
]


def skeleton(stem: str) -> str:
    """Return what names have in common if they differ only in numbers and dates."""
    return _VARYING_WORD.sub("#", stem)


def stamps(stems: Sequence[str]) -> list[Stamp] | None:
    """Return the stamp of each of these names, which have one skeleton, or None if they have none."""
    for pattern, spelling in _candidates(stems[0]):
        parsed = _parse_all(stems, pattern, spelling)
        if parsed and orders(parsed) and _is_believable(parsed, stems[0]):
            return parsed
    return None


def spans(stem: str) -> set[tuple[int, int]]:
    """Return the start and stop of everything in one name that may be a date or a time."""
    matches = (pattern.match(stem) for pattern, _ in _candidates(stem))
    return {match.span("all") for match in matches if match}


def orders(parsed: Sequence[Stamp]) -> list[str]:
    """Return the orders of day, month and year that fit every stamp, with the one that spans least time first."""

    def fits_all(order: str) -> bool:
        return all(order in stamp.seconds for stamp in parsed)

    def spanned_seconds(order: str) -> float:
        seconds = [stamp.seconds[order] for stamp in parsed]
        return max(seconds) - min(seconds)

    return sorted(filter(fits_all, parsed[0].seconds), key=spanned_seconds)


def as_text(stamp: Stamp, order: str) -> str:
    """Return a stamp in ISO 8601, or nothing unless it has both a date and a time."""
    if stamp.zone is None or stamp.resolution == DAY:
        return ""
    local_time = _EPOCH + timedelta(seconds=stamp.seconds[order] + _utc_offset(stamp.zone))
    return local_time.isoformat() + stamp.zone


def _candidates(stem: str) -> Iterator[tuple[re.Pattern[str], _Spelling]]:
    """Yield the spellings that one name may have, each with a pattern for a whole name.

    Spellings with a date come first, and among them the finest.
    """
    places = []
    for beginning, spellings in _SPELLINGS:
        for match in beginning.finditer(stem):
            places += [(spelling, match.start()) for spelling in spellings]
    places.sort(key=lambda place: (place[0].orders == (_NO_ORDER,), place[0].resolution))

    for spelling, start in places:
        if re.compile(rf"{spelling.pattern}(?!\d)", re.IGNORECASE).match(stem, start):
            texts_before = re.split(r"\d+", stem[:start])
            prefix = r"\d+".join(map(re.escape, texts_before))
            yield re.compile(rf"{prefix}(?P<all>{spelling.pattern})(?!\d)", re.IGNORECASE), spelling


def _parse_all(stems: Sequence[str], pattern: re.Pattern[str], spelling: _Spelling) -> list[Stamp] | None:
    """Return the stamp of every name, or None as soon as one name does not have this spelling."""
    parsed = []
    for stem in stems:
        match = pattern.match(stem)
        stamp = _parse(match, spelling) if match else None
        if stamp is None:
            return None
        parsed.append(stamp)
    return parsed


def _parse(match: re.Match[str], spelling: _Spelling) -> Stamp | None:
    """Return the stamp that a match spells, or None if there is no such date or time."""
    parts = {key: value for key, value in match.groupdict().items() if value}
    start, stop = match.span("all")
    time_of_day = _time_of_day(parts)
    if time_of_day is None:
        return None
    if "unix" in parts:
        return Stamp(start, stop, {_NO_ORDER: int(parts["unix"]) + time_of_day}, SECOND, "Z")
    zone = parts.get("zone", "").upper()
    utc_time = time_of_day - _utc_offset(zone)
    if "a" not in parts:
        return Stamp(start, stop, {_NO_ORDER: utc_time}, SECOND, None)

    seconds = {}
    for order in spelling.orders:
        fields = dict(zip(order, (parts["a"], parts["b"], parts["c"]), strict=True))
        with suppress(ValueError):
            seconds[order] = _midnight(fields["y"], fields["m"], fields["d"]) + utc_time
    return Stamp(start, stop, seconds, spelling.resolution, zone) if seconds else None


def _time_of_day(parts: dict[str, str]) -> float | None:
    """Return the seconds since midnight, or None if a clock cannot show these numbers."""
    hour = int(parts.get("H", 0))
    minute = int(parts.get("M", 0))
    second = int(parts.get("S", 0))
    last_hour = 12 if "half" in parts else 23
    if hour > last_hour or minute > 59 or second > 59:
        return None
    if "half" in parts:
        hour %= 12
        if parts["half"].lower() == "p":
            hour += 12
    decimals = parts.get("glued") or parts.get("f", "0")
    return HOUR * hour + MINUTE * minute + second + float(f"0.{decimals}")


def _midnight(year: str, month: str, day: str) -> float:
    """Return the seconds from 1970 to the beginning of a day. Raise ValueError if there is no such day."""
    year_number = 2000 + int(year) if len(year) == 2 else int(year)
    month_number = int(month) if month.isdigit() else _MONTH_ABBREVIATIONS.index(month[:3].lower()) + 1
    return (datetime(year_number, month_number, int(day)) - _EPOCH).total_seconds()


def _utc_offset(zone: str) -> int:
    """Return the seconds by which a zone, such as +02:00, is ahead of UTC."""
    if zone in ("", "Z"):
        return 0
    offset = HOUR * int(zone[1:3]) + MINUTE * int(zone[-2:])
    return -offset if zone[0] == "-" else offset


def _is_believable(parsed: Sequence[Stamp], stem: str) -> bool:
    """Return whether stamps are real. Counters can look like times of day: 0001 after a date, or 01_02_03 alone."""
    if parsed[0].zone is None:
        return _runs_like_a_clock(parsed)
    is_parted_time = _PARTED_TIME.search(stem, parsed[0].start, parsed[0].stop)
    return parsed[0].resolution == DAY or bool(is_parted_time) or not _counts_from_midnight(parsed)


def _runs_like_a_clock(parsed: Sequence[Stamp]) -> bool:
    """Return whether times without a date pass into a new minute at their usual pace."""
    times = sorted({stamp.seconds[_NO_ORDER] for stamp in parsed})
    steps = [later - earlier for earlier, later in pairwise(times)]
    steps_across = [later - earlier for earlier, later in pairwise(times) if later // MINUTE != earlier // MINUTE]
    if not steps_across or len(times) < _COUNTERS.fewest_times:
        return False
    return median_low(steps_across) <= _COUNTERS.step_across_minute * median(steps)


def _counts_from_midnight(parsed: Sequence[Stamp]) -> bool:
    """Return whether the times of day only count up by one, from 0 or 1, and stay below 60."""
    seconds = (next(iter(stamp.seconds.values())) for stamp in parsed)
    counts = sorted({time % DAY / parsed[0].resolution for time in seconds})
    if len(counts) < 2 or counts[0] > 1 or counts[-1] >= 60:
        return False
    return all(later - earlier == 1 for earlier, later in pairwise(counts))
