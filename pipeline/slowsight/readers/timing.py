"""Timestamps as containers give them, made strictly increasing, and thinned to a rate. Frames are never reordered."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

from slowsight.readers.recording import spread

T = TypeVar("T")

REORDERING = 16  # No codec holds back more frames than this.
_RESTART = 1.0  # A step back of more seconds than this, beyond any reordering, is a clock that restarted.
_ROUNDING = 1e-3  # Containers often round times to this many seconds.
_MOST_ROUNDING = 0.1  # In fast footage, no more than this share of a frame is allowed for rounding.


def repaired(
    stamped: Iterable[tuple[float | None, T]], step: float, held: int = REORDERING
) -> Iterator[tuple[float, T]]:
    """Put right times that are missing, repeated, shuffled or restarted. ``step`` is the nominal interval.

    ``held`` items are read ahead, to sort their times.
    """
    previous = -math.inf
    for time, item in _with_sorted_times(stamped, step, held):
        if time <= previous:
            time = previous + step / 2
        previous = time
        yield time, item


def _with_sorted_times(stamped: Iterable[tuple[float | None, T]], step: float, held: int) -> Iterator[tuple[float, T]]:
    """Yield the items in their order, each with the earliest of the times that are held back."""
    times: list[float] = []  # A heap.
    items: deque[T] = deque()
    latest = None
    shift = 0.0  # What is added to the stamps since the clock last restarted.
    for stamp, item in stamped:
        expected = 0.0 if latest is None else latest + step
        time = expected if stamp is None else stamp + shift
        if times and time < min(times[0], expected - _RESTART):
            shift = shift + expected - time
            time = expected
        latest = time if latest is None else max(latest, time)
        heapq.heappush(times, time)
        items.append(item)
        if len(items) > held:
            yield heapq.heappop(times), items.popleft()
    yield from zip(sorted(times), items, strict=True)


def thinned(
    timed: Iterable[tuple[float, T]], fps: float, start: float | None = None, rate: float | None = None
) -> Iterator[tuple[float, T]]:
    """Yield the first frame of each 1/fps seconds from ``start``. None is repeated, so slower footage is unchanged."""
    next_slot = 0
    for time, item in timed:
        if start is None:
            start = time
        slot = slot_of(time - start, fps, rate)
        if slot >= next_slot:
            next_slot = slot + 1
            yield time, item


def slot_of(seconds: float, fps: float, rate: float | None = None) -> int:
    """Return the number of the interval of 1/fps seconds in which a time lies.

    A time that its container rounded down must not fall into the interval before.
    """
    tolerance = min(_ROUNDING, _MOST_ROUNDING / max(fps, rate or 0))
    return math.floor((seconds + tolerance) * fps)


def evenly(items: Iterable[T], most: int) -> list[T]:
    """Return up to ``most`` items from all over a stream of unknown length, with its first and last.

    No more than twice that many are held at a time.
    """
    kept: list[T] = []
    last_unkept: list[T] = []  # The latest item, if it was not kept.
    stride = 1
    for number, item in enumerate(items):
        if number % stride:
            last_unkept = [item]
            continue
        last_unkept = []
        if len(kept) == 2 * most:
            kept = kept[::2]
            stride *= 2
        kept.append(item)
    kept += last_unkept
    if not kept:
        return []
    return [kept[index] for index in spread(len(kept), most)]
