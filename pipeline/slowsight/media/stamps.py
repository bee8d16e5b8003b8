"""A video's timestamps with the faults of its recorder's clock taken out: steps back, and single wild values."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from statistics import median
from typing import TypeVar

T = TypeVar("T")

_WRAP = 2**33 / 90_000  # MPEG's clock starts again after so many seconds.
_WRAPPING_STEP = 10.0
_KEPT, _FEWEST = 17, 4  # No codec holds back more than 16 frames.
_FAR = 1.0
_LONG_GAP, _LONG_GAP_STEPS = 600.0, 100


def is_false_wrap(before: float, after: float) -> bool:
    """FFmpeg takes an MPEG clock that was set back for one that wrapped round, and adds 26.5 hours to it."""
    return after - before > _WRAPPING_STEP and before // _WRAP != after // _WRAP


def is_long_gap(gap: float, step: float) -> bool:
    return gap > max(_LONG_GAP, _LONG_GAP_STEPS * step)


def steadied(
    stamped: Iterable[tuple[float | None, T]], step: float, wraps: bool, on_repair: Callable[[], None]
) -> Iterator[tuple[float | None, T]]:
    """Yield the items on a clock that runs on. Stamps that are only shuffled stay so, and so do gaps.

    ``step`` is the nominal interval, and ``wraps`` says that the clock is MPEG's.
    """
    recent, shift, latest, in_order = deque[float](maxlen=_KEPT), 0.0, 0.0, True
    for stamp, item, following, third in _with_next(stamped):
        if stamp is None:
            yield None, item
            continue
        time = stamp + shift
        if not recent:
            if following is not None and third is not None and _starts_late(stamp, following, third):
                time = following - (third - following)
                on_repair()
        elif not 0 <= time - latest < _FAR:
            then = None if following is None else following + shift
            is_back = time < latest and _is_set_back(time, recent, step, in_order)
            is_ahead = time - latest > max(_FAR, _KEPT * step)
            if then is not None and then > latest and (is_back or (is_ahead and then - latest < (time - latest) / 2)):
                time = latest + min(step, (then - latest) / 2)
                on_repair()
            elif is_back or (wraps and is_false_wrap(latest - shift, stamp)):
                time = latest + _usual(recent, step, in_order)
                shift = time - stamp
                on_repair()
            in_order &= time >= latest
        latest = max(latest, time) if recent else time
        recent.append(time)
        yield time, item


def _with_next(
    stamped: Iterable[tuple[float | None, T]],
) -> Iterator[tuple[float | None, T, float | None, float | None]]:
    """Yield each stamp and item with the next two stamps."""
    held = deque[tuple[float | None, T]]()
    for entry in stamped:
        held.append(entry)
        if len(held) == 3:
            yield *held.popleft(), held[0][0], held[1][0]
    while held:
        yield *held.popleft(), next(chain((stamp for stamp, _ in held), [None])), None


def _starts_late(first: float, second: float, third: float) -> bool:
    """A recording of a live stream may stamp its first frame 0, and the rest with the sender's clock."""
    return third > second and is_long_gap(second - first, third - second)


def _is_set_back(time: float, recent: Sequence[float], step: float, in_order: bool) -> bool:
    """A stamp that is only out of order has a place left for it among the latest."""
    if time < min(recent):
        return time < max(recent) - _FAR or (in_order and len(recent) >= _FEWEST)
    if not in_order or len(recent) < _FEWEST:
        return False
    after = bisect_right(recent, time)
    return recent[after - 1] == time or recent[after] - recent[after - 1] < 1.25 * _usual(recent, step, in_order)


def _usual(recent: Sequence[float], step: float, in_order: bool) -> float:
    """Containers round times, so the nominal step is better than the latest ones if they bear it out."""
    seen = median(b - a for a, b in pairwise(recent)) if in_order and len(recent) > 1 else step
    return seen if seen > 0 and abs(seen - step) > step / 10 else step
