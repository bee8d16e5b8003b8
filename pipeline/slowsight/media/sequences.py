"""Which of a folder's images are the numbered frames of one clip."""

import re
from collections import defaultdict
from collections.abc import Iterable

# A date with its time counts as one number.
_NUMBER = re.compile(r"((?<!\d)(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[-_T ]\d+(?:[-_:.h]\d+)*)?(?!\d)|\d+)")


def natural(name: str) -> list[tuple[str, int]]:
    """A sort key under which frame2 comes before frame10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", name)]


def sequences(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in a frame number, in order, under a pattern with ``#`` for that number.

    Where several numbers vary, as in ``cam2_0013.png``, the one with the most values counts frames and the
    others tell sequences apart, unless they change with every frame.
    """
    alike: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for name in sorted(names, key=natural):
        stem, _, extension = name.rpartition(".")
        if len(pieces := _NUMBER.split(stem)) > 1:
            alike[(*pieces[::2], extension.lower())][name] = pieces[1::2]

    found: dict[str, list[str]] = defaultdict(list)
    for (*texts, extension), numbers in alike.items():
        variety = [len(set(column)) for column in zip(*numbers.values(), strict=True)]
        counter = max(range(len(variety)), key=lambda i: (variety[i], i))
        counting = [i == counter or variety[i] == len(numbers) for i in range(len(variety))]
        for name, values in numbers.items():
            shown = ["#" if counts else value for counts, value in zip(counting, values, strict=True)]
            found["".join(map("".join, zip(texts, [*shown, f".{extension}"], strict=True)))].append(name)
    return {pattern: members for pattern, members in found.items() if len(members) > 1}
