"""The correlation of a window's changes with those of longer footage, at every moment and speed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
    lags = margin + np.rint(SPEEDS[:, None] * offsets).astype(np.int64)
    products = sliding_window_view(queries @ stored.T, count, axis=2)
    found = products[:, 0, lags[:, 0]]  # By query, speed and place.
    for sample in range(1, len(offsets)):
        found += products[:, sample, lags[:, sample]]
    rough = stored if stored.shape[1] <= 2 * _ROUGH else projected(stored, _ROUGH)
    variances = (_at_samples if exact else _between_samples)(rough, lags, count)
    own = np.square(queries).sum(axis=(1, 2))[:, None, None]
    found /= np.sqrt(own * np.maximum(len(offsets) * variances, own / _FAINTER) + 1e-12)
    found[:, SPEEDS != 1] *= _UNUSUAL
    for number, outside in enumerate((SPEEDS * reach - slack).clip(0).astype(np.int64).tolist()):
        found[:, number, :outside] = found[:, number, max(count - outside, 0) :] = 0
    return found.max(axis=1, initial=0), SPEEDS.astype(np.float32)[found.argmax(axis=1)]


def _at_samples(rows: Array, lags: Array, count: int) -> Array:
    """Return the variance of the rows at each speed's lags from each of ``count`` places."""
    shares = np.stack([np.bincount(own, minlength=lags.max() + 1) for own in lags]).astype(np.float32) / lags.shape[1]
    columns = np.ascontiguousarray(np.vstack([np.einsum("ij,ij->i", rows, rows), rows.T]))
    means = (shares @ each.copy() for each in sliding_window_view(columns, count, axis=1)[:, : shares.shape[1]])
    variances: Array = next(means)
    for mean in means:
        variances -= mean * mean
    return variances


def _between_samples(rows: Array, lags: Array, count: int) -> Array:
    """The same for all rows from the first lag to the last, which running sums give. Two speeds share each."""
    sums, squares = np.cumsum(rows, axis=0, dtype=float), np.cumsum(np.einsum("ij,ij->i", rows, rows), dtype=float)
    variances = np.empty((len(lags), count), np.float32)
    for number in range(0, len(lags), 2):
        before, end = lags[number, 0] - 1, lags[number, -1]
        first, last, length = slice(before, before + count), slice(end, end + count), end - before
        total, spread = sums[last] - sums[first], squares[last] - squares[first]
        variances[number : number + 2] = spread / length - np.einsum("ij,ij->i", total, total) / length**2
    return variances


def peaks(values: Array, apart: int, most: int) -> list[int]:
    """Return the places of the greatest positive values that are not near each other."""
    left, found = values.copy(), list[int]()
    while len(found) < most and left[place := int(left.argmax())] > 0:
        found.append(place)
        left[max(place - apart, 0) : place + apart + 1] = 0
    return found
