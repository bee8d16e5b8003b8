"""The correlation of a window's changes with the changes of longer footage, at every moment and speed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.questions.excerpts.timebase import nearest_frames
from slowsight.questions.search.neighbours import projected

SPEEDS = 2 ** (np.arange(-7, 8) / 7)  # From half to twice the speed.


@dataclass(frozen=True)
class SlidingRule:
    """How a window is scored at one moment and speed."""

    # The score at any speed but 1 is multiplied by this, so that such a speed must fit a little better to be chosen.
    unusual_speed: float = 0.98
    # Footage is not scaled up to match the query if its variance is this many times smaller.
    fainter: float = 8
    # A window may reach past an end of the footage by one row, and by this share of half its length.
    overhang: float = 0.12
    # Vectors of more than twice this length are projected to it, to measure how much they vary.
    projected_length: int = 48


SLIDING = SlidingRule()


class TimeGrid(NamedTuple):
    """Evenly spaced seconds, the number of the frame that is nearest to each, and their step."""

    seconds: Array
    frames: Array
    step: float


def time_grid(seconds: Array, step: float) -> TimeGrid:
    """Return a grid over some frames' seconds. Its step is lengthened until a frame fills at most two on average."""
    mean_step = float(seconds[-1] - seconds[0]) / len(seconds)
    step = max(step, mean_step / 2)
    grid = np.arange(seconds[0], seconds[-1] + step / 2, step)
    return TimeGrid(grid, nearest_frames(seconds, grid), step)


def correlations(queries: Array, offsets: Array, stored: Array, exact: bool = False) -> tuple[Array, Array]:
    """Return the best correlation of each query at each row of ``stored``, and its speed.

    ``queries`` is ``(query, sample, value)``, and ``offsets`` says how many rows each sample is from the middle at a
    speed of 1. Each side's mean over the window is subtracted. How much ``stored`` varies is estimated, to within a
    tenth or so, unless ``exact`` is set, which suits short rows.
    """
    count = len(stored)
    reach = float(np.abs(offsets).max())
    margin = int(SPEEDS[-1] * reach) + 2
    lags = margin + np.rint(SPEEDS[:, None] * offsets).astype(np.int64)  # By speed and sample.
    padding = np.arange(-margin, count + margin).clip(0, count - 1)  # The first and the last row are repeated.
    stored = stored - stored.mean(axis=0)
    queries = (queries - queries.mean(axis=1, keepdims=True)).astype(np.float32, copy=False)
    products = (queries @ stored.T).take(padding, axis=2).astype(np.float32, copy=False)

    if stored.shape[1] > 2 * SLIDING.projected_length:
        stored = projected(stored, SLIDING.projected_length)
    columns = np.ascontiguousarray(stored.T, np.float32).take(padding, axis=1)
    variances = np.zeros((len(SPEEDS), count), np.float32)
    if exact:
        _variances_at_lags(columns, lags, variances)
    else:
        _variances_between_lags(columns, lags, variances)

    overhang = 1 + SLIDING.overhang * reach
    too_near_an_end = (SPEEDS * reach - overhang).clip(0).astype(np.int64)
    weights = np.where(SPEEDS == 1, 1, SLIDING.unusual_speed).astype(np.float32)
    scores = np.zeros((len(queries), count), np.float32)
    speeds = np.zeros(scores.shape, np.int32)
    for number, query in enumerate(queries):
        query_square = np.square(query).sum()
        squares = np.maximum(len(offsets) * variances, query_square / SLIDING.fainter)
        scales = weights[:, None] / np.sqrt(query_square * squares + 1e-12)
        _best_speeds(products[number], lags, scales, too_near_an_end, scores[number], speeds[number])
    return scores, SPEEDS.astype(np.float32)[speeds]


@jit
def _best_speeds(products: Array, lags: Array, scales: Array, ends: Array, scores: Array, speeds: Array) -> None:
    """Raise the score of each row to that of its best speed. ``ends`` rows at both ends are left out at each speed."""
    count = len(scores)
    sums = np.empty(count, np.float32)
    for speed in range(len(lags)):
        for row in range(count):
            sums[row] = 0
        for sample in range(lags.shape[1]):
            _add(sums, products[sample, lags[speed, sample] :])
        for row in range(count):
            score = sums[row] * scales[speed, row]
            is_better = (score > scores[row]) & (row >= ends[speed]) & (row < count - ends[speed])
            scores[row] = score if is_better else scores[row]
            speeds[row] = speed if is_better else speeds[row]


@jit
def _add(sums: Array, values: Array) -> None:
    for row in range(len(sums)):
        sums[row] += values[row]


@jit
def _variances_at_lags(columns: Array, lags: Array, variances: Array) -> None:
    """Add up the variance of each column at each speed's lags, from each place."""
    speeds, count = variances.shape
    share = np.float32(1 / lags.shape[1])
    squares = np.zeros(columns.shape[1], np.float32)
    for column in range(len(columns)):
        for row in range(len(squares)):
            squares[row] += share * columns[column, row] * columns[column, row]
    sums = np.empty(count, np.float32)
    for speed in range(speeds):
        for lag in lags[speed]:
            _add(variances[speed], squares[lag:])
        for column in range(len(columns)):
            for row in range(count):
                sums[row] = 0
            for lag in lags[speed]:
                _add(sums, columns[column, lag:])
            for row in range(count):
                variances[speed, row] -= share * share * sums[row] * sums[row]


@jit
def _variances_between_lags(columns: Array, lags: Array, variances: Array) -> None:
    """Add up the variance of each column over all rows from each speed's first lag to its last."""
    speeds, count = variances.shape
    rows = columns.shape[1]
    running_sums = np.empty(rows)
    running_squares = np.zeros(rows)
    squared_sums = np.zeros((speeds, count))
    for column in range(len(columns)):
        total = 0.0
        total_square = 0.0
        for row in range(rows):
            total += columns[column, row]
            total_square += columns[column, row] * columns[column, row]
            running_sums[row] = total
            running_squares[row] += total_square
        for speed in range(speeds):
            before = running_sums[lags[speed, 0] - 1 :]
            after = running_sums[lags[speed, -1] :]
            for row in range(count):
                squared_sums[speed, row] += (after[row] - before[row]) * (after[row] - before[row])
    for speed in range(speeds):
        before = running_squares[lags[speed, 0] - 1 :]
        after = running_squares[lags[speed, -1] :]
        share = 1 / (lags[speed, -1] - lags[speed, 0] + 1)
        for row in range(count):
            variances[speed, row] = share * (after[row] - before[row] - share * squared_sums[speed, row])


def peaks(values: Array, apart: int, most: int) -> list[int]:
    """Return the places of up to ``most`` of the greatest positive values that are more than ``apart`` apart."""
    remaining = values.copy()
    places = []
    for _ in range(most):
        place = int(remaining.argmax())
        if not remaining[place] > 0:
            break
        places.append(place)
        remaining[max(place - apart, 0) : place + apart + 1] = 0
    return places
