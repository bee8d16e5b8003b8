"""The most likely class of each frame, in runs that last long enough (Viterbi with a least duration)."""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME, Clock
from slowsight.core.jit import jit


def latest_starts(clock: Clock, shortest: float, fewest_frames: int = 1) -> Array:
    """Return, for a run that stops after each frame, the last frame at which it may start. That is -1 if none may."""
    by_time = clock.starts.searchsorted(clock.ends - shortest + SAME_TIME, side="right") - 1
    by_frames = np.arange(len(clock)) + 1 - fewest_frames
    latest: Array = np.minimum(by_time, by_frames)
    # Footage that is too short for any run is one run.
    latest[-1] = max(latest[-1], 0)
    return latest


def best_classes(evidence: Array, latest: Array, costs: Array) -> Array:
    """Return the classes with the largest sum of ``evidence``, less ``costs[frame]`` for a change at that frame.

    ``evidence`` is ``(frames, classes)``, and ``latest`` is from `latest_starts`.
    """
    frames, classes = evidence.shape
    sums = np.zeros((frames + 1, classes))
    np.cumsum(evidence, axis=0, dtype=np.float64, out=sums[1:])
    # The best path through the first n frames has the sum totals[n]. Its last run has this class and this start.
    totals = np.append(0, np.full(frames, -np.inf))
    last_class = np.zeros(frames + 1, np.int32)
    last_start = np.zeros(frames + 1, np.int64)
    # For each class, the best start of a run among those that are early enough, and what starting there is worth.
    entry_start = np.zeros(classes, np.int64)
    entry_value = np.full(classes, -np.inf)
    _extend_paths(sums, latest, costs, totals, last_class, last_start, entry_start, entry_value)

    path = np.empty(frames, np.int32)
    stop = frames
    while stop > 0:
        path[last_start[stop] : stop] = last_class[stop]
        stop = last_start[stop]
    return path


@jit
def _extend_paths(
    sums: Array,
    latest: Array,
    costs: Array,
    totals: Array,
    last_class: Array,
    last_start: Array,
    entry_start: Array,
    entry_value: Array,
) -> None:
    """Fill in the best path to each frame. The arrays are made outside, since that is slow to compile."""
    stops, classes = sums.shape
    start = 0
    for stop in range(1, stops):
        while start <= latest[stop - 1]:
            for number in range(classes):
                value = totals[start] - costs[start] - sums[start, number]
                if value > entry_value[number]:
                    entry_value[number] = value
                    entry_start[number] = start
            start += 1
        for number in range(classes):
            total = entry_value[number] + sums[stop, number]
            if total > totals[stop]:
                totals[stop] = total
                last_class[stop] = number
                last_start[stop] = entry_start[number]
