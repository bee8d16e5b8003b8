"""The correlation of a window's changes with those of longer footage, at every moment and speed."""

from collections.abc import Callable

import numpy as np

from slowsight.hierarchy import Array
from slowsight.search.neighbours import projected

SPEEDS = 2 ** (np.arange(-7, 8) / 7)
_ROUGH = 48  # Longer vectors are projected to this length to measure how much they vary.
_UNUSUAL = 0.98  # Any speed but 1 must fit a little better to be chosen.
_FAINTER = 8  # Footage whose variance is less than the query's over this is not scaled up to match it.


def on_grid(seconds: Array, step: float) -> tuple[Array, Array, float]:
    """Return evenly spaced times, the frame nearest to each, and their step, which is longer where frames are few."""
    step = max(step, float(seconds[-1] - seconds[0]) / len(seconds) / 2)
    grid = np.arange(seconds[0], seconds[-1] + step / 2, step)
    return grid, nearest(seconds, grid), step


def nearest(seconds: Array, wanted: Array) -> Array:
    places: Array = np.searchsorted((seconds[1:] + seconds[:-1]) / 2, wanted)
    return places


def correlations(queries: Array, offsets: Array, stored: Array, exact: bool = False) -> tuple[Array, Array]:
    """Return the best correlation of each query at each row of ``stored``, and its speed.

    ``queries`` is ``(query, sample, value)``, and ``offsets`` says how many rows each sample is from the middle at a
    speed of 1. Each side is taken less its own mean over the window. A window may reach a little past the ends.
    How much ``stored`` varies is estimated, to within a tenth or so, unless ``exact`` is set, which suits short rows.
    """
    count, reach = len(stored), float(np.abs(offsets).max())
    margin, slack = int(SPEEDS[-1] * reach) + 2, 1 + 0.12 * reach
    stored = np.pad(stored - stored.mean(axis=0), ((margin, margin), (0, 0)), "edge")
    queries = queries - queries.mean(axis=1, keepdims=True)
    products, own = queries @ stored.T, np.square(queries).sum(axis=(1, 2))[:, None]
    rough = stored if stored.shape[1] <= 2 * _ROUGH else projected(stored, _ROUGH)
    variances = _at_samples(rough, count) if exact else _between_samples(rough, count)
    best, speeds = np.zeros((2, len(queries), count), np.float32)
    for number, speed in enumerate(SPEEDS):
        lags = margin + np.rint(speed * offsets).astype(np.int64)
        if exact or number % 2 == 0:
            scale = 1 / np.sqrt(own * np.maximum(len(offsets) * variances(lags), own / _FAINTER) + 1e-12)
        found = products[:, 0, lags[0] : lags[0] + count].copy()
        for sample, lag in enumerate(lags[1:], 1):
            found += products[:, sample, lag : lag + count]
        found *= scale * (1 if speed == 1 else _UNUSUAL)
        outside = int(max(speed * reach - slack, 0))
        found[:, :outside] = found[:, max(count - outside, 0) :] = 0
        speeds[found > best] = speed
        np.maximum(best, found, out=best)
    return best, speeds


def _at_samples(rows: Array, count: int) -> Callable[[Array], Array]:
    """Return the way to find the variance of the rows at some lags from each of ``count`` places."""
    columns = np.ascontiguousarray(np.vstack([np.einsum("ij,ij->i", rows, rows), rows.T]))

    def variances(lags: Array) -> Array:
        total = columns[:, lags[0] : lags[0] + count].copy()
        for lag in lags[1:]:
            total += columns[:, lag : lag + count]
        found: Array = total[0] / len(lags) - np.einsum("ij,ij->j", total[1:], total[1:]) / len(lags) ** 2
        return found

    return variances


def _between_samples(rows: Array, count: int) -> Callable[[Array], Array]:
    """The same for all rows from the first lag to the last, which running sums give at once."""
    sums, squares = np.cumsum(rows, axis=0, dtype=float), np.cumsum(np.einsum("ij,ij->i", rows, rows), dtype=float)

    def variances(lags: Array) -> Array:
        first, last = slice(lags[0] - 1, lags[0] - 1 + count), slice(lags[-1], lags[-1] + count)
        total, length = sums[last] - sums[first], lags[-1] - lags[0] + 1
        found: Array = (squares[last] - squares[first]) / length - np.einsum("ij,ij->i", total, total) / length**2
        return found

    return variances


def peaks(values: Array, apart: int, most: int) -> list[int]:
    """Return the places of the greatest positive values that are not near each other."""
    left, found = values.copy(), list[int]()
    while len(found) < most and left[place := int(left.argmax())] > 0:
        found.append(place)
        left[max(place - apart, 0) : place + apart + 1] = 0
    return found
