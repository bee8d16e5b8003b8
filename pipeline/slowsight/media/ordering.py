"""The order and times of a sequence's images, where counters roll over and clocks are coarse or set back."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median

import numpy as np

_SET_BACK = 600  # Pictures that are out of order by so many seconds may be on both sides of a change of the clock.
_FEW_STEPS = 4


def unrolled(values: Sequence[float], limits: Sequence[int], any_step: bool = False) -> list[float]:
    """Return a counter's values as if it had run on past the limit at which it seems to have started again.

    That takes a gap of over half its range and, unless ``any_step`` will do, values that go on across the limit.
    """
    ordered = sorted(set(values))
    if len(steps := [later - earlier for earlier, later in pairwise(ordered)]) < 2:
        return list(values)
    widest = max(range(len(steps)), key=steps.__getitem__)
    usual = median(steps[:widest] + steps[widest + 1 :])
    for limit in limits:
        across = ordered[0] + limit - ordered[-1]
        if ordered[-1] < limit < 2 * steps[widest] and (any_step or across <= _FEW_STEPS * usual):
            return [value + limit * (value <= ordered[widest]) for value in values]
    return list(values)


def running(seconds: Sequence[float], resolution: float) -> list[float]:
    """Return times that rise from 0. Equal ones share their second, or whatever the resolution is, evenly."""
    runs = [(time, len(list(equal))) for time, equal in groupby(seconds)]
    steps = [later - earlier for (earlier, _), (later, _) in pairwise(runs)]
    usual = median([step for step in steps if step > 0] or [resolution])
    times, shift = list[float](), -seconds[0]
    for (time, count), step in zip(runs, [*steps, usual], strict=True):
        times += [
            round(time + shift + min(resolution, step if step > 0 else usual) * n / count, 6) for n in range(count)
        ]
        shift += usual - step if step < 0 else 0
    return times


def by_exif(names: Sequence[str], taken: Sequence[float | None]) -> tuple[list[int], list[float], list[str]] | None:
    """Return the order of images, their times in that order, and notes, or None if too few say when they were taken."""
    known = {n: time for n, time in enumerate(taken) if time is not None}
    if 2 * len(known) <= len(names) or len(set(known.values())) < 2:
        return None
    numbers, notes = list(known), []
    seconds = np.interp(np.arange(len(names)), numbers, list(known.values()))
    for before, after in pairwise(numbers):
        if known[after] < known[before]:
            seconds[before:after] = known[before]
    if len(known) < len(names):
        notes.append("has images without an EXIF time, which were placed between their neighbours")

    order, steps = list(range(len(names))), np.diff(seconds)
    if len(back := np.flatnonzero(steps < 0).tolist()):
        goes_round = len(back) == 1 and 0 <= seconds[0] - seconds[-1] <= _FEW_STEPS * np.median(np.abs(steps))
        is_set_back = all(steps[n] <= -_SET_BACK and _follow(names[n], names[n + 1]) for n in back)
        if is_set_back and len(back) <= max(1, len(names) // 10) and not goes_round:
            notes.append("has a clock that was set back, so its images keep the order of their names")
        else:
            order = np.argsort(seconds, kind="stable").tolist()
            notes.append("was put in the order of its EXIF times, which is not that of its names")
    return order, running(seconds[order].tolist(), 1), notes


def _follow(first: str, second: str) -> bool:
    """Return whether a number of the second name is one more than that of the first."""
    numbers = (map(int, re.findall(r"\d+", name)) for name in (first, second))
    return any(later == earlier + 1 for earlier, later in zip(*numbers, strict=False))
