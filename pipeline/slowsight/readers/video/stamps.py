"""A video's timestamps with the faults of its recorder's clock taken out: steps back, and single wild values."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median
from typing import Generic, TypeVar

from slowsight.readers.timing import REORDERING

T = TypeVar("T")

_MPEG_WRAP = 2**33 / 90_000  # Seconds after which MPEG's clock starts again.


@dataclass(frozen=True)
class StampRule:
    """When a timestamp is a fault of the recorder's clock."""

    # Frames. A stamp is compared with this many before it, which is more than any codec holds back.
    recent: int = REORDERING + 1
    # Frames. Fewer than this do not show whether a video's stamps come in order.
    fewest_recent: int = 4
    # Seconds. A shorter step forward is never a fault.
    far: float = 1.0
    # Usual steps. Two stamps that are closer than this leave no place for a shuffled frame between them.
    room: float = 1.25
    # The nominal step is trusted if the measured step is within one part in this many.
    step_parts: int = 10
    # Seconds. A longer step across the point at which MPEG's clock wraps is not a real wrap.
    wrapping_step: float = 10.0
    # Seconds. A long gap lasts longer than this.
    long_gap: float = 600.0
    # Steps. A long gap also lasts longer than this, so that the steps of a time-lapse are not gaps.
    long_gap_steps: int = 100


_RULE = StampRule()


def is_false_wrap(before: float, after: float) -> bool:
    """Return whether FFmpeg took an MPEG clock that was set back for one that wrapped, and added 26.5 hours."""
    return after - before > _RULE.wrapping_step and before // _MPEG_WRAP != after // _MPEG_WRAP


def is_long_gap(gap: float, step: float) -> bool:
    """Return whether a gap is so long that the clock may have jumped. ``step`` is the nominal interval."""
    return gap > max(_RULE.long_gap, _RULE.long_gap_steps * step)


def steadied(
    stamped: Iterable[tuple[float | None, T]], step: float, wraps: bool, on_repair: Callable[[], None]
) -> Iterator[tuple[float | None, T]]:
    """Yield the items on a clock that runs on. Stamps that are only shuffled stay so, and so do gaps.

    ``step`` is the nominal interval, and ``wraps`` says that the clock is MPEG's.
    """
    recent: deque[float] = deque(maxlen=_RULE.recent)
    shift = 0.0  # What is added to the stamps since the clock was last set back.
    latest = 0.0
    in_order = True
    items = _Peekable(stamped)
    for stamp, item in items:
        if stamp is None:
            yield None, item
            continue
        time = stamp + shift
        if not recent:
            next_stamp = items.stamp_ahead(1)
            third_stamp = items.stamp_ahead(2)
            if next_stamp is not None and third_stamp is not None and _is_stray_start(stamp, next_stamp, third_stamp):
                time = next_stamp - (third_stamp - next_stamp)
                on_repair()
            latest = time
        elif not 0 <= time - latest < _RULE.far:
            is_back = time < latest and _is_set_back(time, recent, step, in_order)
            is_ahead = time - latest > max(_RULE.far, _RULE.recent * step)
            # A single wild stamp is followed by one that goes on from the latest.
            next_stamp = items.stamp_ahead(1)
            next_step = 0.0 if next_stamp is None else next_stamp + shift - latest
            returns = is_ahead and next_step < (time - latest) / 2
            if next_step > 0 and (is_back or returns):
                time = latest + min(step, next_step / 2)
                on_repair()
            elif is_back or (wraps and is_false_wrap(latest - shift, stamp)):
                time = latest + _usual_step(recent, step, in_order)
                shift = time - stamp
                on_repair()
            if time < latest:
                in_order = False
        latest = max(latest, time)
        recent.append(time)
        yield time, item


class _Peekable(Generic[T]):
    """Stamped items that are read ahead only when that is asked for, since frames that are held slow the decoder."""

    def __init__(self, stamped: Iterable[tuple[float | None, T]]) -> None:
        self._unread = iter(stamped)
        self._held: deque[tuple[float | None, T]] = deque()

    def __iter__(self) -> Iterator[tuple[float | None, T]]:
        for entry in self._unread:
            yield entry
            while self._held:
                yield self._held.popleft()

    def stamp_ahead(self, places: int) -> float | None:
        """Return the stamp of the item this many places after the latest, or None past the end."""
        self._held += islice(self._unread, max(places - len(self._held), 0))
        return self._held[places - 1][0] if places <= len(self._held) else None


def _is_stray_start(first: float, second: float, third: float) -> bool:
    """Return whether the first stamp lies far before the rest.

    A recording of a live stream may stamp its first frame 0, and the rest with the sender's clock.
    """
    return third > second and is_long_gap(second - first, third - second)


def _is_set_back(time: float, recent: Sequence[float], step: float, in_order: bool) -> bool:
    """Return whether an early stamp means that the clock was set back.

    A stamp that is only out of order has a place left for it among the recent stamps.
    """
    is_orderly = in_order and len(recent) >= _RULE.fewest_recent
    if time < min(recent):
        return is_orderly or time < max(recent) - _RULE.far
    if not is_orderly:
        return False
    place = bisect_right(recent, time)
    if recent[place - 1] == time:
        return True
    return recent[place] - recent[place - 1] < _RULE.room * _usual_step(recent, step, in_order)


def _usual_step(recent: Sequence[float], step: float, in_order: bool) -> float:
    """Return the seconds between frames. Containers round times, so the nominal step is used if they bear it out."""
    if not in_order or len(recent) < 2:
        return step
    measured = median(later - earlier for earlier, later in pairwise(recent))
    if measured > 0 and abs(measured - step) > step / _RULE.step_parts:
        return measured
    return step
