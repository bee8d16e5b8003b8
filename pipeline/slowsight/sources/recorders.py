"""What the paths of a recorder's files say: when each began, and which files were written in turn."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from slowsight.sources import dates

_NEAREST_FOLDERS = 5  # A date is sought in this many of the folders around a file.
_STAMP_DIGITS = 8  # A date with a time has at least this many digits, if its month is a word.
_NUMBER = re.compile(r"\d+")
_LONG_NUMBER = re.compile(r"\d{3,}[\dA-F]*")  # Before a date, these may count files. Short ones number channels.
_DATE_FOLDER = re.compile(r"(?:19|20)\d\d(?:[\d\W_]|[YMDHT])*|\d\d?[-_. ]\d\d?[-_. ]\d{4}")
_PART_OF_DATE = re.compile(r"\d\d?")
# 2026030202 and 2026Y03M02D02H: a folder for each hour.
_HOUR_FOLDER = re.compile(r"((?:19|20)\d\d)[-Y]?(\d\d)[-M]?(\d\d)[-_DT ]?(\d\d)H?")
_TIME_OF_DAY = re.compile(
    r"""(?<!\d) (?:
        \d\d? ([-_.:h]) \d\d (?:\1|m) \d\d
      | (?<![a-z]) \d{6}  # But m123456 is an animal.
      | (?<!_) \d\d_\d\d | (?<!-) \d\d-\d\d | \d\d[.:h]\d\d  # But rat_01_02 is an animal and its trial.
      | ^\d{4}$
    ) (?!\d)""",
    re.VERBOSE,
)
_TIME_IN_HOUR = re.compile(r"(\d\d)(?:[-_.M](\d\d)S?)?M?")  # 15, 15.30 or 15M30S, in a folder for the hour.
_GOPRO_CHAPTER = re.compile(r"G[HXL](\d\d)\d{4}")
_TRIAL = re.compile(r"(?<![a-z])(trial|session|take|day)[-_ ]?$", re.IGNORECASE)


class FileName(NamedTuple):
    """What one file's path says."""

    family: str  # Its folder, and the words beside any date in its name. Two families may record at once.
    series: str  # What it shares with the files that its recorder wrote before and after it.
    label: str  # What its name says of its camera. With a date, that is the rest of the name.
    started: str = ""  # In ISO 8601.
    resolution: int = dates.SECOND
    guessed_order: str = ""  # Such as "dmy", if the date could also be read otherwise.
    counter: int | None = None  # Its number in a series without dates. Numbered trials have none.
    folder_started: str = ""  # The date and time in the name of a folder that this file is the first in.


class _Dated(NamedTuple):
    """A text with a date and a time, and what else the file's name says before and after it."""

    text: str
    before: str = ""
    after: str = ""


class _Stamped(NamedTuple):
    """A name whose date and time have been read. The last three fields are as in `FileName`."""

    before: str
    ending: str
    started: str
    resolution: int
    guessed_order: str


def read_names(addresses: Iterable[str]) -> dict[str, FileName]:
    """Return what each path says. Paths are read together, since one name may not tell its day from its month."""
    stems = {address: _split(address)[1] for address in addresses}
    names = _with_times({address: _Dated(stem) for address, stem in stems.items()})

    # What looks like a date with a short year may be the first of two times, as in 2026-03-02/02.15.30-02.30.00.dav.
    yearless = [
        address for address in stems if address not in names or names[address].started[:4] not in stems[address]
    ]
    texts = {address: _dated_by_folders(address) for address in yearless}
    for address, name in _with_times({address: dated for address, dated in texts.items() if dated}).items():
        if address not in names or names[address].started[:10] != name.started[:10]:
            names[address] = name

    by_folder = defaultdict[tuple[str, ...], list[str]](list)
    for address in stems:
        if address not in names:
            by_folder[_split(address)[0]].append(address)
    for folders, undated in by_folder.items():
        names |= _numbered(folders, {address: stems[address] for address in undated})
    return names


def undated_folders(folders: Sequence[str]) -> list[str]:
    """Return folders without those that only name a year, a month, a day or an hour."""
    kept = []
    is_below_date = False
    for folder in folders:
        if _DATE_FOLDER.fullmatch(folder):
            is_below_date = True
        elif not (is_below_date and _PART_OF_DATE.fullmatch(folder)):
            kept.append(folder)
    return kept


def _split(address: str) -> tuple[tuple[str, ...], str]:
    """Return a file's folders, and its name without the extension."""
    *folders, name = address.partition("?")[0].split("/") if "://" in address else address.split("/")
    return tuple(folders), re.sub(r"\.[A-Za-z]\w{1,5}$|\.(264|265|3gp)$", "", name)


# Names with a date and a time


def _with_times(texts: Mapping[str, _Dated]) -> dict[str, FileName]:
    """Return the names of those files whose texts hold a date and a time."""
    alike = defaultdict[tuple[str, str], list[str]](list)
    for address, dated in texts.items():
        if sum(map(str.isdigit, dated.text)) >= _STAMP_DIGITS:
            alike[_place(_split(address)[0]), dates.skeleton(dated.text)].append(address)

    by_beginning = defaultdict[tuple[str, str], dict[str, _Stamped]](dict)
    for (place, _), addresses in alike.items():
        stamps = _stamps({address: texts[address].text for address in addresses})
        orders = dates.orders(list(stamps.values())) if stamps else []
        for address, stamp in stamps.items():
            text, before, after = texts[address]
            before += text[: stamp.start]
            is_guessed = len({stamp.seconds[order] for order in orders}) > 1
            by_beginning[place, _LONG_NUMBER.sub("#", before)][address] = _Stamped(
                before,
                ending=_ending(text[stamp.stop :] + after),
                started=dates.as_text(stamp, orders[0]),
                resolution=stamp.resolution,
                guessed_order=orders[0] if is_guessed else "",
            )

    names: dict[str, FileName] = {}
    for (place, _), files in by_beginning.items():
        names |= _in_series(place, files)
    return names


def _in_series(place: str, files: Mapping[str, _Stamped]) -> dict[str, FileName]:
    """Return the names of a place's files that begin alike but for their long numbers.

    Those numbers count files if most files have their own number and their own start. Otherwise they number cameras.
    """
    numbers = {file.before for file in files.values()}
    starts = {file.started for file in files.values()}
    are_counted = len(files) > 1 and min(len(numbers), len(starts)) > len(files) / 2
    endings_differ = len({file.ending for file in files.values()}) > 1

    names = {}
    for address, file in files.items():
        before = _LONG_NUMBER.sub("", file.before) if are_counted else file.before
        series = f"{place}/{before}#{file.ending}"
        is_worded = any(map(str.isalpha, file.ending))  # A bare number may mark a second file of one name.
        family = series if is_worded else f"{place}/{before}#"
        label = before.rstrip("-_. ") + file.ending if endings_differ or not before else before
        names[address] = FileName(family, series, label, file.started, file.resolution, file.guessed_order)
    return names


def _stamps(texts: Mapping[str, str]) -> dict[str, dates.Stamp]:
    """Return the stamps of texts that have one skeleton. An odd one among them does not hide the others' times."""
    stamps = _timed_stamps(list(texts.values()))
    if stamps or len(texts) == 1:
        return dict(zip(texts, stamps, strict=False))
    to_the_second = {}
    for address, text in texts.items():
        if any(stamp.resolution == dates.SECOND for stamp in _timed_stamps([text])):
            to_the_second[address] = text
    stamps = _timed_stamps(list(to_the_second.values())) if to_the_second else []
    return dict(zip(to_the_second, stamps, strict=False))


def _timed_stamps(texts: Sequence[str]) -> list[dates.Stamp]:
    stamps = dates.stamps(texts)
    if not stamps or stamps[0].zone is None or stamps[0].resolution == dates.DAY:
        return []
    return stamps


def _ending(after: str) -> str:
    """Return what follows a stamp, without the time at which the file ends, its counters and its flags."""
    without_end = re.sub(r"^[-_ ](\d{4}[-_]\d\d[-_]\d\d[-_ T])?\d\d[-_.]\d\d[-_.]\d\d", "", after)
    return re.sub(r"\[.*?\]|[\dA-F]*\d{3}[\dA-F]*|[\dA-F]{4,}", "", without_end)


@lru_cache(maxsize=4096)
def _place(folders: tuple[str, ...]) -> str:
    return "/".join(undated_folders(folders))


def _dated_by_folders(address: str) -> _Dated | None:
    """Return the date in a file's folders together with the time in its name, if it has both."""
    folders, stem = _split(address)
    day, hour = _day_and_hour(folders)
    if not day:
        return None
    in_hour = _TIME_IN_HOUR.fullmatch(stem)
    if hour and in_hour:
        return _Dated("-".join([f"{day}_{hour}", *filter(None, in_hour.groups())]))
    time = _TIME_OF_DAY.search(stem)
    if time is None:
        return None
    return _Dated(f"{day}_{time[0]}", stem[: time.start()], stem[time.end() :])


@lru_cache(maxsize=4096)
def _day_and_hour(folders: tuple[str, ...]) -> tuple[str, str]:
    """Return the date that the nearest folders spell, as in 2026/03/02, and the hour of any folder below them."""
    near = folders[-_NEAREST_FOLDERS:]
    for stop in range(len(near), 0, -1):
        hourly = _HOUR_FOLDER.fullmatch(near[stop - 1])
        if hourly:
            return "-".join(hourly.groups()[:3]), hourly[4]
        for start in range(stop - 1, max(stop - 4, -1), -1):
            text = "-".join(near[start:stop])
            stamps = dates.stamps([text])
            if stamps and stamps[0].resolution == dates.DAY and stamps[0].stop == len(text):
                hours = [folder for folder in near[stop:] if re.fullmatch(r"\d\d", folder)]
                return text[stamps[0].start :], hours[0] if hours else ""
    return "", ""


# Names without


def _numbered(folders: tuple[str, ...], stems: Mapping[str, str]) -> dict[str, FileName]:
    """Return the names of a folder's files that have no date. The last number that varies counts them."""
    alike = defaultdict[str, list[str]](list)
    for address, stem in stems.items():
        alike[_NUMBER.sub("#", stem)].append(address)

    folder = "/".join(folders)
    names = {}
    for addresses in alike.values():
        columns = zip(*(_NUMBER.findall(stems[address]) for address in addresses), strict=True)
        varying = [position for position, numbers in enumerate(columns) if len(set(numbers)) > 1]
        for address in addresses:
            series, counter = _series_and_counter(stems[address], varying[-1] if varying else -1)
            names[address] = FileName(_place(folders), f"{folder}/{series}", stems[address], counter=counter)

    if len({name.series for name in names.values()}) == 1:
        first = min(names, key=lambda address: names[address].counter or 0)
        if not names[first].counter or names[first].counter == 1:
            names[first] = names[first]._replace(folder_started=_time_in(folders))
    return names


def _series_and_counter(stem: str, position: int) -> tuple[str, int | None]:
    """Return a name without its number at this position, and that number."""
    numbers = list(_NUMBER.finditer(stem))
    if not numbers:
        return stem, None
    chapter = _GOPRO_CHAPTER.fullmatch(stem)
    start, stop = chapter.span(1) if chapter else numbers[position].span()
    counter = None if _TRIAL.search(stem[:start]) else int(stem[start:stop])
    return f"{stem[:start]}#{stem[stop:]}", counter


def _time_in(folders: tuple[str, ...]) -> str:
    """Return the date and time to the second that the nearest folders spell, as in 2026_03_02/14_30_00."""
    stamps = _timed_stamps(["_".join(folders[-3:])])
    if not stamps or stamps[0].resolution != dates.SECOND or len(set(stamps[0].seconds.values())) > 1:
        return ""
    return dates.as_text(stamps[0], dates.orders(stamps)[0])
