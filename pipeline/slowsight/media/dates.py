"""The dates and times in the names of images. A spelling counts only if every name of a kind bears it out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

DAY = 86400
_EPOCH = datetime(1970, 1, 1)
_MONTHS = (
    "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)? "
    "nov(?:ember)? dec(?:ember)?"
)
_MONTH = f"(?:{_MONTHS.replace(' ', '|')})"
_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_YEAR, _ON = r"(?:19|20)\d\d", rf"(?:(?<![a-z]){_WEEKDAY}[-_, ]{{1,2}})?"
_WORDS = re.compile(rf"\d+|(?<![a-z])(?:{_MONTH}|{_WEEKDAY}|[ap]m)(?![a-z])", re.IGNORECASE)

# Each spelling of a date, the orders that its parts may have, and whether only a time of day marks it as a date.
_DATES = (
    (rf"(?P<a>{_YEAR})[-_. ](?P<b>\d\d?)[-_. ](?P<c>\d\d?)", ("ymd",), False),
    (rf"(?P<a>{_YEAR})(?P<b>\d\d)(?P<c>\d\d)", ("ymd",), False),
    (rf"(?P<a>\d\d?)[-_. ](?P<b>\d\d?)[-_. ](?P<c>{_YEAR})", ("dmy", "mdy"), False),
    (rf"(?P<a>{_YEAR})[y年년] ?(?P<b>\d\d?)[m月월] ?(?P<c>\d\d?)[d日일]", ("ymd",), False),
    (rf"(?P<a>{_YEAR})[-_](?P<b>\d\d)(?P<c>\d\d)", ("ymd",), True),
    (rf"(?P<a>{_YEAR})[-_. ]?(?P<b>{_MONTH})[-_. ]?(?P<c>\d\d?)", ("ymd",), False),
    (rf"(?P<a>\d\d?)[-_. ]?(?P<b>{_MONTH})[-_., ]{{0,2}}(?P<c>{_YEAR})", ("dmy",), False),
    (rf"(?<![a-z])(?P<a>{_MONTH})[-_. ]?(?P<b>\d\d?)[-_., ]{{1,2}}(?P<c>{_YEAR})", ("mdy",), False),
    (rf"(?P<a>\d\d)(?P<b>\d\d)(?P<c>{_YEAR})", ("dmy", "mdy"), True),
    (rf"(?P<a>\d\d)[-_. ]?(?P<b>\d\d|{_MONTH})[-_. ]?(?P<c>\d\d)", ("ymd", "dmy", "mdy"), True),
)
_AFTER_A_TIME = _DATES[:3]  # The spellings that are also looked for after the time of day.
_FRACTION = r"(?:[.,](?P<f>\d{1,9}))?"
_CLOCK = rf"(?P<H>\d\d?)(?P<sep>[-_.:h 时時시])(?P<M>\d\d)(?:(?P=sep)|[m分분])(?P<S>\d\d){_FRACTION}(?:s(?![a-z]))?"
_TIMES = (
    (_CLOCK, 1),
    (rf"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)(?P<glued>\d{{3}}|\d{{6}})?{_FRACTION}", 1),
    (r"(?P<H>\d\d?)[-_.:h](?P<M>\d\d)(?:m(?![a-z]))?", 60),
    (r"(?P<H>\d\d)(?P<M>\d\d)", 60),
)
_BETWEEN = r"(?:[-_ ]at[-_ ]|[-_T @.,]{1,3}|(?<=\D)|(?=(?:\d{4}|\d{6}|\d{9})(?!\d)))"
_AFTER = r"(?:[-_ \u202f]?(?P<half>[ap])m(?![a-z]))?(?P<zone>Z(?![a-z\d])|\+\d\d:?\d\d|-\d\d:\d\d)?"
_UNIX = r"(?P<unix>1[2-9]\d{8})(?P<glued>(?:\d{3}){1,3})?" + _FRACTION


class _Spelling(NamedTuple):
    pattern: str
    orders: tuple[str, ...]
    resolution: int


class Stamp(NamedTuple):
    """Where a name has its date or time, and the seconds that it means for each order of day, month and year."""

    start: int
    stop: int
    seconds: dict[str, float]
    resolution: int
    zone: str | None  # Its offset from UTC, if any. None is for a time of day without a date.


# Each entry finds where a date may begin, and lists its spellings with the fullest first.
_SPELLINGS = [
    (
        re.compile(rf"(?<!\d)(?={_ON}{date})", re.IGNORECASE),
        [
            *(
                _Spelling(f"{_ON}{date}{_BETWEEN}{time}{_AFTER}", orders, resolution)
                for time, resolution in _TIMES[: 2 if len(orders) == 3 else None]
            ),
            *[_Spelling(_ON + date, orders, DAY)] * (not needs_time),
        ],
    )
    for date, orders, needs_time in _DATES
]
_SPELLINGS += [
    (
        re.compile(rf"(?<!\d)(?={_CLOCK})"),
        [_Spelling(rf"{_CLOCK}[-_ ]{date}", orders, 1) for date, orders, _ in _AFTER_A_TIME],
    ),
    *(
        (re.compile(rf"(?<!\d)(?={alone})"), [_Spelling(alone + after, ("",), 1)])
        for alone, after in ((_UNIX, ""), (_CLOCK, _AFTER))
    ),
]


def skeleton(stem: str) -> str:
    """Return what names have in common if they differ only in numbers and dates."""
    return _WORDS.sub("#", stem)


def stamps(stems: Sequence[str]) -> list[Stamp] | None:
    """Return the stamp of each of these names, which have one skeleton, or None if they have none."""
    for pattern, spelling in _candidates(stems[0]):
        found = []
        for stem in stems:
            if not ((match := pattern.match(stem)) and (stamp := _stamp(match, spelling))):
                break
            found.append(stamp)
        else:
            if orders(found) and _is_believable(found):
                return found
    return None


def spans(stem: str) -> set[tuple[int, int]]:
    """Return the start and stop of everything in one name that may be a date or a time."""
    return {match.span("all") for pattern, _ in _candidates(stem) if (match := pattern.match(stem))}


def orders(found: Sequence[Stamp]) -> list[str]:
    """Return the orders of day, month and year that fit every stamp, with the one that spans least time first."""

    def span(order: str) -> float:
        return max(stamp.seconds[order] for stamp in found) - min(stamp.seconds[order] for stamp in found)

    return sorted((order for order in found[0].seconds if all(order in stamp.seconds for stamp in found)), key=span)


def as_text(stamp: Stamp, order: str) -> str:
    """Return a stamp in ISO 8601, or nothing unless it has both a date and a time."""
    if stamp.zone is None or stamp.resolution == DAY:
        return ""
    return (_EPOCH + timedelta(seconds=stamp.seconds[order] + _offset(stamp.zone))).isoformat() + stamp.zone


def _candidates(stem: str) -> Iterator[tuple[re.Pattern[str], _Spelling]]:
    """Yield the spellings that one name may have, each as a pattern for a whole name."""
    found = [
        (spelling, match.start())
        for beginning, spellings in _SPELLINGS
        for match in beginning.finditer(stem)
        for spelling in spellings
    ]
    for spelling, start in sorted(found, key=lambda entry: (not entry[0].orders[0], entry[0].resolution)):
        before = r"\d+".join(map(re.escape, re.split(r"\d+", stem[:start])))
        if re.compile(rf"{spelling.pattern}(?!\d)", re.IGNORECASE).match(stem, start):
            yield re.compile(rf"{before}(?P<all>{spelling.pattern})(?!\d)", re.IGNORECASE), spelling


def _stamp(match: re.Match[str], spelling: _Spelling) -> Stamp | None:
    parts = {key: value for key, value in match.groupdict().items() if value}
    hour, minute, second = (int(parts.get(key, 0)) for key in "HMS")
    if hour > (12 if "half" in parts else 23) or minute > 59 or second > 59:
        return None
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    zone = "Z" if "unix" in parts else parts.get("zone", "").upper()
    time = 3600 * hour + 60 * minute + second + float(f"0.{parts.get('glued') or parts.get('f', 0)}") - _offset(zone)
    if "a" not in parts:
        return Stamp(*match.span("all"), {"": int(parts.get("unix", 0)) + time}, 1, zone if "unix" in parts else None)
    seconds = {}
    for order in spelling.orders:
        year, month, day = (parts["abc"[order.index(part)]] for part in "ymd")
        with suppress(ValueError):
            number = (
                int(month) if month.isdigit() else [name[:3] for name in _MONTHS.split()].index(month[:3].lower()) + 1
            )
            date = datetime(int(year) + 2000 * (len(year) == 2), number, int(day))
            seconds[order] = (date - _EPOCH).total_seconds() + time
    return Stamp(*match.span("all"), seconds, spelling.resolution, zone) if seconds else None


def _offset(zone: str) -> int:
    return 0 if zone in ("", "Z") else int(f"{zone[0]}1") * (3600 * int(zone[1:3]) + 60 * int(zone[-2:]))


def _is_believable(found: Sequence[Stamp]) -> bool:
    """Counters can look like times of day: 0001 after a date, or the three numbers of 01_02_03."""
    if found[0].zone is None:
        times = sorted({stamp.seconds[""] for stamp in found})
        steps = [(later - earlier, later // 60 != earlier // 60) for earlier, later in pairwise(times)]
        across = [step for step, is_new_minute in steps if is_new_minute]
        return bool(across) and len(times) > 4 and median_low(across) <= 2 * median(step for step, _ in steps)
    if (unit := found[0].resolution) == DAY or len(found) == 1:
        return True
    of_day = sorted({next(iter(stamp.seconds.values())) % DAY / unit for stamp in found})
    counts_up = 1 < len(of_day) <= 60 and of_day[-1] < 60 and of_day[0] <= 1
    return not (counts_up and all(b - a == 1 for a, b in pairwise(of_day)))
