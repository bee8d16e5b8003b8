"""Which of a folder's images are the numbered frames of one clip."""

import re
from collections import defaultdict
from collections.abc import Iterable

# A date with its time counts as one number.
_NUMBER = re.compile(r"((?<!\d)(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[-_T ]\d+(?:[-_:.h]\d+)*)?(?!\d)|\d+)")
_TIME = re.compile(r"(?<![a-z])(t|tp|time|f|fr|frame)[-_ ]?$", re.IGNORECASE)
_NOT_TIME = re.compile(r"(?<![a-z])(c|ch|channel|z|slice|s|pos|position|cam|camera)[-_ ]?$", re.IGNORECASE)
_FEW = 4


def natural(name: str) -> list[tuple[str, int]]:
    """A sort key under which frame2 comes before frame10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", name)]


def sequences(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in a frame number, in order, under a pattern with ``#`` for that number.

    Where several numbers vary, as in ``cam2_0013.png``, one counts frames and the others tell sequences apart,
    unless they change with every frame.
    """
    alike: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for name in sorted(names, key=natural):
        stem, _, extension = name.rpartition(".")
        if len(pieces := _NUMBER.split(stem)) > 1:
            alike[(*pieces[::2], extension.lower())][name] = pieces[1::2]

    found: dict[str, list[str]] = defaultdict(list)
    for (*texts, extension), numbers in alike.items():
        variety = [len(set(column)) for column in zip(*numbers.values(), strict=True)]
        counter = _counter(texts, variety)
        counting = [i == counter or variety[i] == len(numbers) for i in range(len(variety))]
        for name, values in numbers.items():
            shown = ["#" if counts else value for counts, value in zip(counting, values, strict=True)]
            found["".join(map("".join, zip(texts, [*shown, f".{extension}"], strict=True)))].append(name)
    return {pattern: members for pattern, members in found.items() if len(members) > 1}


def belongs_to(name: str, pattern: str) -> bool:
    """Return whether a file's name fits a sequence's pattern, in which a ``#`` may also stand for itself."""
    (stem, _, extension), (wanted, _, wanted_extension) = name.rpartition("."), pattern.rpartition(".")
    numbered = f"(#|{_NUMBER.pattern})".join(map(re.escape, wanted.split("#")))
    return extension.lower() == wanted_extension and bool(re.fullmatch(numbered, stem))


def _counter(labels: list[str], variety: list[int]) -> int:
    """Which number counts frames: by its label, or else the last with more values than channels would have.

    The one with the most values would do until a folder held more clips than each has frames.
    """

    def claim(i: int) -> tuple[int, ...]:
        label = bool(_TIME.search(labels[i])) - bool(_NOT_TIME.search(labels[i]))
        return variety[i] > 1, label, variety[i] > _FEW, i

    return max(range(len(variety)), key=claim)
