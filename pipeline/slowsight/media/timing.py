"""Timestamps as containers give them, made strictly increasing. Frames are never reordered."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

from slowsight.media.recording import spread

T = TypeVar("T")

REORDERING = 16  # No codec holds back more frames than this.
_RESTART = 1.0  # A step back of more seconds than this, beyond any reordering, is a clock that restarted.


def repaired(stamped: Iterable[tuple[float | None, T]], step: float) -> Iterator[tuple[float, T]]:
    """Put right times that are missing, repeated, shuffled or restarted. ``step`` is the nominal interval."""
    last = -math.inf
    for time, item in _in_order(stamped, step):
        last = time if time > last else last + step / 2
        yield last, item


def _in_order(stamped: Iterable[tuple[float | None, T]], step: float) -> Iterator[tuple[float, T]]:
    times: list[float] = []
    items: deque[T] = deque()
    latest, shift = None, 0.0
    for stamp, item in stamped:
        following = 0.0 if latest is None else latest + step
        time = following if stamp is None else stamp + shift
        if times and time < min(times[0], following - _RESTART):
            shift, time = shift + following - time, following
        latest = time if latest is None else max(latest, time)
        heapq.heappush(times, time)
        items.append(item)
        if len(items) > REORDERING:
            yield heapq.heappop(times), items.popleft()
    yield from zip(sorted(times), items, strict=True)


def thinned(
    timed: Iterable[tuple[float, T]], fps: float, start: float | None = None, rate: float | None = None
) -> Iterator[tuple[float, T]]:
    """The first frame of each 1/fps seconds from ``start``. None is repeated, so slower footage is unchanged."""
    due = 0
    for time, item in timed:
        start = time if start is None else start
        if (slot := slot_of(time - start, fps, rate)) >= due:
            due = slot + 1
            yield time, item


def slot_of(seconds: float, fps: float, rate: float | None = None) -> int:
    """Containers round times, often to a millisecond, which must not push a frame into the slot before."""
    return math.floor((seconds + min(1e-3, 0.1 / max(fps, rate or 0))) * fps)


def evenly(items: Iterable[T], most: int) -> list[T]:
    """Return up to ``most`` items from all over a stream of unknown length, with its first and last.

    No more than twice that many are held at a time.
    """
    kept: list[T] = []
    step, last = 1, []
    for number, item in enumerate(items):
        last = [item] if number % step else []
        if not last:
            if len(kept) == 2 * most:
                kept, step = kept[::2], 2 * step
            kept.append(item)
    kept += last
    return [kept[index] for index in spread(len(kept), most)] if kept else []
