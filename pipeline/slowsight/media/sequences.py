"""Which of a folder's images are the frames of one clip, and in which order, by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from slowsight.media import dates, ordering
from slowsight.media.dates import DAY, Stamp
from slowsight.media.sources import Naming

Grouping = Literal["auto", "together", "apart"]

# For release 0.1.0, a date with all the digits after it counted as one number.
_EARLIER_NUMBER = re.compile(r"((?<!\d)(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[-_T ]\d+(?:[-_:.h]\d+)*)?(?!\d)|\d+)")
_NUMBER = re.compile(r"(\d+)")
_TIME = re.compile(r"(?<![a-z])(t|tp|time|f|fr|frame)[-_ ]?$", re.IGNORECASE)
_NOT_TIME = re.compile(r"(?<![a-z])(c|ch|channel|z|slice|s|pos|position|cam|camera)[-_ ]?$", re.IGNORECASE)
_JOINED = re.compile(r"[-_.:T ~]")
_COPIES = ((" (", ")"), ("(", ")"), ("_(", ")"), ("_", ""), ("-", ""), ("~", ""), (" ", ""))
_FEW, _BURST = 4, 10
_CAMERAS = "was told from the other images by a number that may be a camera's; if not, set `grouping` to together"
_ONE_CAMERA = "has images that share a time, and were joined; if they are of several cameras, set `grouping` to apart"
_ROLLED = "has a counter that rolls over, so its highest numbers were put first"
_DAY_FIRST = "has dates that could begin with the day or the month; the reading that spans less time was taken"


class Group(NamedTuple):
    members: list[str]
    naming: Naming = Naming()


class _Row(NamedTuple):
    """A name's numbers, of which one may be a stamp. ``copy`` tells apart pictures with the same name otherwise."""

    name: str
    values: list[str]
    stamp: Stamp | None = None
    copy: int = -1


class _Kind(NamedTuple):
    """The texts around the numbers of some names, their extension, and which number is the stamp."""

    texts: tuple[str, ...]
    extension: str
    dated: int | None = None


def natural(name: str) -> list[tuple[str, int]]:
    """A sort key under which frame2 comes before frame10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", name)]


def groups(names: Iterable[str], grouping: Grouping = "auto") -> dict[str, Group]:
    """Return the sequences among some names, by their patterns.

    Where several numbers vary, as in ``cam2_0013.png``, each either counts frames or tells sequences apart.
    """
    found: dict[str, Group] = {}
    for kind, rows in _with_copies(_kinds(names)).items():
        for pattern, group in _Table(kind, rows).groups(grouping) if len(rows) > 1 else ():
            while pattern in found:  # Two spellings of a date give one pattern.
                pattern = pattern.replace("#", "##", 1)
            found[pattern] = group
    return found


def earlier_groups(names: Iterable[str]) -> dict[str, Group]:
    """Return the sequences as release 0.1.0 found them."""
    alike: dict[_Kind, dict[str, list[str]]] = defaultdict(dict)
    for name in sorted(names, key=natural):
        stem, _, extension = name.rpartition(".")
        if len(pieces := _EARLIER_NUMBER.split(stem)) > 1:
            alike[_Kind(tuple(pieces[::2]), extension.lower())][name] = pieces[1::2]

    found: dict[str, list[str]] = defaultdict(list)
    for kind, numbers in alike.items():
        variety = [len(set(column)) for column in zip(*numbers.values(), strict=True)]
        counter = _counter(kind.texts, variety, range(len(variety)))
        counting = [i == counter or variety[i] == len(numbers) for i in range(len(variety))]
        for name, values in numbers.items():
            found[_pattern(kind, values, counting)].append(name)
    return {pattern: Group(members) for pattern, members in found.items() if len(members) > 1}


def belongs_to(name: str, pattern: str) -> bool:
    """Return whether a file's name fits a sequence's pattern, in which a ``#`` may also stand for itself."""
    (stem, _, extension), (wanted, _, wanted_extension) = name.rpartition("."), pattern.rpartition(".")
    if extension.lower() != wanted_extension or not stem.startswith(wanted.partition("#")[0]):
        return False
    numbered = rf"(#+|{_EARLIER_NUMBER.pattern}|/({_JOINED.pattern}\d+)*)".join(map(re.escape, re.split("#+", wanted)))
    # A slash, which no name has, stands for the date.
    return bool(re.fullmatch(numbered, stem)) or any(
        re.fullmatch(numbered + r"([_ ]?\(\d+\)|[-_~ ]\d+)?", f"{stem[:start]}/{stem[stop:]}")
        for start, stop in dates.spans(stem)
    )


def _kinds(names: Iterable[str]) -> dict[_Kind, list[_Row]]:
    similar: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in sorted(names, key=natural):
        stem, _, extension = name.rpartition(".")
        if _NUMBER.search(stem):
            similar[dates.skeleton(stem), extension.lower()].append(name)

    kinds: dict[_Kind, list[_Row]] = defaultdict(list)
    for (_, extension), own in similar.items():
        stems = [name.rpartition(".")[0] for name in own]
        found: Sequence[Stamp | None] = dates.stamps(stems) or [None] * len(own)
        for name, stem, stamp in zip(own, stems, found, strict=True):
            pieces, dated = _NUMBER.split(stem), None
            if stamp:
                before = _NUMBER.split(stem[: stamp.start])
                pieces = [*before, stem[stamp.start : stamp.stop], *_NUMBER.split(stem[stamp.stop :])]
                dated = len(before) // 2
            kinds[_Kind(tuple(pieces[::2]), extension, dated)].append(_Row(name, pieces[1::2], stamp))
    return kinds


def _with_copies(kinds: dict[_Kind, list[_Row]]) -> dict[_Kind, list[_Row]]:
    """Join to dated names those that a camera gave a further number, such as (1), because the name was taken."""
    for kind in list(kinds):
        *texts, last, closing = kind.texts
        for opening in (each for each, end in _COPIES if closing == end and last.endswith(each)):
            bare = kind._replace(texts=(*texts, last.removesuffix(opening)))
            if kind.dated is None or kind.dated == len(texts) or bare not in kinds:
                continue
            taken = {tuple(row.values) for row in kinds[bare]}
            if closing or all(tuple(row.values[:-1]) in taken for row in kinds[kind]):
                kinds[bare] += [
                    row._replace(values=row.values[:-1], copy=int(row.values[-1])) for row in kinds.pop(kind)
                ]
                break
    return kinds


def _counter(labels: Sequence[str], variety: Sequence[int], columns: Iterable[int]) -> int:
    """Which number counts frames: by its label, or else the last with more values than channels would have.

    The one with the most values would do until a folder held more clips than each has frames.
    """

    def claim(i: int) -> tuple[int, ...]:
        return variety[i] > 1, _label(labels[i]), variety[i] > _FEW, i

    return max(columns, key=claim)


def _label(text: str) -> int:
    return bool(_TIME.search(text)) - bool(_NOT_TIME.search(text))


def _pattern(kind: _Kind, values: Sequence[str], counting: Sequence[bool]) -> str:
    shown, texts = ["#" if counts else value for counts, value in zip(counting, values, strict=True)], list(kind.texts)
    if kind.dated is not None and counting[kind.dated]:
        # A counter that follows a stamp is part of its #, so the pattern stays as more images arrive.
        for i in range(kind.dated + 1, len(shown)):
            if not (counting[i] and _JOINED.fullmatch(texts[i])):
                break
            shown[i] = texts[i] = ""
    return "".join(map("".join, zip(texts, [*shown, f".{kind.extension}"], strict=True)))


class _Table:
    """Names of one kind, with a column for each of their numbers."""

    def __init__(self, kind: _Kind, rows: list[_Row]) -> None:
        self._kind, self._rows, self._dated = kind, rows, kind.dated
        self._columns = list(zip(*(row.values for row in rows), strict=True))
        self._variety = [len(set(column)) for column in self._columns]
        self._others = [i for i, variety in enumerate(self._variety) if variety > 1 and i != kind.dated]
        self._stamps = [row.stamp for row in rows if row.stamp]
        self._orders = dates.orders(self._stamps) if self._stamps else []
        self._notes: list[str] = []
        self._fractions = [i for i in range(1, len(self._columns)) if self._is_fraction(i)]
        times = sorted({self._seconds(row) for row in rows})
        self._step = median(b - a for a, b in pairwise(times)) if len(times) > 1 else 0.0

    def groups(self, grouping: Grouping) -> Iterator[tuple[str, Group]]:
        counting, found = self._counting(grouping), defaultdict[str, list[_Row]](list)
        for row in self._rows:
            found[_pattern(self._kind, row.values, counting)].append(row)
        for pattern, rows in found.items():
            if len(rows) > 1:
                yield pattern, self._group(rows, [i for i in self._others if counting[i]], counting)

    def _seconds(self, row: _Row) -> float:
        return (
            row.stamp.seconds.get(self._orders[0] if self._orders else "", min(row.stamp.seconds.values()))
            if row.stamp
            else 0
        )

    def _is_fraction(self, i: int) -> bool:
        """Return whether a number is the decimals of a time: it has a unit or a label, or stands beside a counter."""
        texts, count = self._kind.texts, len(self._rows)
        has_counter = any(variety == count for n, variety in enumerate(self._variety) if n not in (i - 1, i))
        is_time = has_counter or _label(texts[i - 1]) > 0 or re.match(r"(m?s|sec)(?![a-z])", texts[i + 1])
        return texts[i] == "." and self._dated is None and bool(is_time)

    def _counting(self, grouping: Grouping) -> list[bool]:
        """Return, for each column, whether it changes from frame to frame of one clip."""
        dated, variety, texts, columns = self._dated, self._variety, self._kind.texts, range(len(self._variety))
        times = 0 if dated is None else variety[dated]
        counter = (
            _counter(texts, variety, self._others) if self._others else dated if dated is not None else columns[-1]
        )
        if grouping == "together":
            return [i in (dated, counter) or i in self._others for i in columns]
        if grouping == "apart":
            return [i == (dated if times > 1 else counter) for i in columns]
        if times > 1 and not (counter != dated and variety[counter] > max(_FEW, times) and _label(texts[counter]) >= 0):
            return [i == dated or (i in self._others and not self._is_camera(i)) for i in columns]
        is_unique = 2 * variety[counter] > len(self._rows)
        counting = [i == counter or variety[i] == len(self._rows) or (is_unique and self._is_time(i)) for i in columns]
        for i in self._fractions:
            counting[i - 1] = counting[i] = variety[i - 1] * variety[i] > 1
        if dated is not None and counter != dated:  # Otherwise the stamp is that of a session, with its own counter.
            follows = counter == dated + 1 and bool(_JOINED.fullmatch(texts[counter]))
            counting[dated] = follows or (
                self._stamps[0].resolution < DAY and times > 1 and (is_unique or self._step <= 1)
            )
        return counting

    def _is_time(self, i: int) -> bool:
        """Return whether a number beside a counter is a time, which may stay the same for a few frames."""
        is_clock = all(re.fullmatch(r"([01]\d|2[0-3])[0-5]\d[0-5]\d", value) for value in self._columns[i])
        return (
            i in self._others
            and (_label(self._kind.texts[i]) > 0 or is_clock)
            and self._variety[i] ** 3 > len(self._rows) / _BURST
        )

    def _is_camera(self, i: int) -> bool:
        """Return whether a number beside a changing stamp tells cameras apart, and note any doubt."""
        assert self._dated is not None
        text, values, variety, count = self._kind.texts[i], self._columns[i], self._variety[i], len(self._rows)
        if label := _label(text):
            return label < 0
        if count < variety * (2 if variety <= _FEW else variety) or text.endswith("("):
            return False
        if i < self._dated or re.search("[a-z]", text, re.IGNORECASE):
            return True
        shares = set(Counter(self._columns[self._dated]).values())
        is_padded, lowest = any(len(value) > 2 and value[0] == "0" for value in values), min(map(int, values))
        is_in_second = self._step <= 1 and (lowest == 0 or variety > _FEW or len(shares) > 1 or len(values[0]) > 1)
        is_camera = not (is_padded or (is_in_second and shares != {1}))
        if is_camera or (variety <= _FEW and shares == {variety}):
            self._notes.append(_CAMERAS if is_camera else _ONE_CAMERA)
        return is_camera

    def _group(self, rows: list[_Row], counters: list[int], counting: Sequence[bool]) -> Group:
        notes, is_dated = list(dict.fromkeys(self._notes)), self._dated is not None and counting[self._dated]
        seconds = [self._seconds(row) for row in rows]
        if is_dated and self._stamps[0].zone is None:
            seconds = ordering.unrolled(seconds, [DAY], any_step=True)
        # A counter with a value for each frame, and few others, gives the order even where a clock was set back.
        options = [
            (ordering.unrolled([int(row.values[i]) for row in rows], _limits(rows, i)), i)
            for i in counters
            if i not in self._fractions
        ]
        unique = [(max(values) - min(values), i, values) for values, i in options if len(set(values)) == len(rows)]
        span, column, lead = min(unique, default=(0, -1, []))
        if is_dated and len(set(seconds)) > 1 and not (lead and span < 2 * len(rows)):
            lead, column = seconds, -1
        if column >= 0 and lead != [int(row.values[column]) for row in rows]:
            notes.append(_ROLLED)
        rest = [
            ([float(f"0.{row.values[i]}") if i in self._fractions else int(row.values[i]) for i in counters], row.copy)
            for row in rows
        ]
        order = sorted(range(len(rows)), key=lambda n: (lead[n] if lead else 0, rest[n]))
        rows, seconds = [rows[n] for n in order], [seconds[n] for n in order]
        names, first = [row.name for row in rows], rows[0].stamp
        if not (is_dated and first and self._orders):
            return Group(names, Naming(notes=tuple(notes)))

        is_doubtful = len({first.seconds[order] for order in self._orders}) > 1
        if len(self._orders) == 2 and len({time // DAY for time in seconds}) > 1:
            notes.append(_DAY_FIRST)
        started = "" if is_doubtful else dates.as_text(first, self._orders[0])
        return Group(names, Naming(self._times(rows, seconds, counters), started, tuple(notes)))

    def _times(self, rows: list[_Row], seconds: list[float], counters: list[int]) -> tuple[float, ...]:
        """Return the frames' times, unless their stamps are too coarse to tell."""
        resolution, most = self._stamps[0].resolution, max(Counter(seconds).values())
        if self._dated is not None and resolution == 1 and (after := self._dated + 1) in counters:
            digits = [row.values[after] for row in rows]
            counts_on = median(int(b) - int(a) for a, b in pairwise(digits)) == 1 or max(map(int, digits)) <= most
            if _JOINED.fullmatch(self._kind.texts[after]) and {*map(len, digits)} in ({3}, {6}) and not counts_on:
                seconds = [time + float(f"0.{part}") for time, part in zip(seconds, digits, strict=True)]
                return tuple(ordering.running(seconds, 1e-3))
        is_fine = most == 1 or (resolution < DAY and (most <= _BURST or self._step <= resolution))
        return tuple(ordering.running(seconds, resolution)) if is_fine and len(set(seconds)) > 1 else ()


def _limits(rows: Sequence[_Row], column: int) -> list[int]:
    """Return the numbers at which a counter may start again."""
    widths = {len(row.values[column]) for row in rows}
    if len(widths) > 1 or (width := max(widths)) == 1:
        return [1 << 16]
    return [1 << 16, 10**width, *[10_000] * (width == 5)]  # Cameras count to 9999, even as DSC09999.
