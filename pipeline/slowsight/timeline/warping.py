"""The best path through a table of similarities that never goes back."""

import numpy as np

from slowsight.hierarchy import Array
from slowsight.jit import jit

_LONGEST_STEP = 3  # Times the usual one.
_UNEVEN = 0.03  # What a step costs for each usual one by which it is longer or shorter.
_JUMP = 3.0  # What any longer step costs, in rows that match perfectly.


def best_path(similarity: Array, pace: float = 1.0) -> Array:
    """Return a column for each row. Both ends are free, and ``pace`` is the usual step in columns."""
    steps = np.arange(min(round(_LONGEST_STEP * max(pace, 1)), 100) + 1)
    path: Array = _trace(np.ascontiguousarray(similarity, np.float32), _UNEVEN * np.abs(steps - pace) / max(pace, 1))
    return path


@jit
def _trace(similarity: Array, costs: Array) -> Array:
    rows, columns = similarity.shape
    came_from, totals, before = np.empty((rows, columns), np.int32), np.zeros(columns), np.zeros(columns)
    totals += similarity[0]
    for row in range(1, rows):
        totals, before, leader = before, totals, 0
        for column in range(columns):
            if before[column] > before[leader]:
                leader = column
            best, origin = before[leader] - _JUMP, leader
            for step in range(min(len(costs), column + 1)):
                if before[column - step] - costs[step] > best:
                    best, origin = before[column - step] - costs[step], column - step
            totals[column], came_from[row, column] = best + similarity[row, column], origin
    path = np.full(rows, totals.argmax())
    for row in range(rows - 1, 0, -1):
        path[row - 1] = came_from[row, path[row]]
    return path
