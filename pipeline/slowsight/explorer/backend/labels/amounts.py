"""How much footage some labels cover."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from slowsight.annotations.marks import Mark


class Amount(NamedTuple):
    """``seconds`` counts the clips that have times, and ``untimed`` the frames of the others."""

    label: str
    ranges: int = 0
    frames: int = 0
    seconds: float = 0.0
    untimed: int = 0


def amounts_of(marks: Iterable[Mark]) -> list[Amount]:
    """Return an amount for each label of these marks."""
    return summed(_amount(mark) for mark in marks)


def summed(amounts: Iterable[Amount]) -> list[Amount]:
    """Return the sum for each label, in order of name. A label has its first spelling."""
    sums: dict[str, Amount] = {}
    for amount in amounts:
        name = amount.label.casefold()
        so_far = sums.get(name, Amount(amount.label))
        sums[name] = Amount(
            so_far.label,
            so_far.ranges + amount.ranges,
            so_far.frames + amount.frames,
            so_far.seconds + amount.seconds,
            so_far.untimed + amount.untimed,
        )
    return [sums[name] for name in sorted(sums)]


def for_page(marks: Iterable[Mark]) -> list[dict[str, Any]]:
    return [amount._asdict() for amount in amounts_of(marks)]


def _amount(mark: Mark) -> Amount:
    frames = len(mark.frames)
    if mark.frames.clip.is_timed:
        return Amount(mark.label, 1, frames, seconds=mark.end - mark.start)
    return Amount(mark.label, 1, frames, untimed=frames)
