"""K-means with many starts, and the silhouette, for a few thousand points.

They give what scikit-learn's do, which take longer to import than these do to run.
"""

from collections.abc import Sequence

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.clusters import as_columns, as_rows, spread_centres

_MOST_STEPS = 300
# A start has settled once its centres' squared moves add up to this share of a feature's mean variance.
_SETTLED = 1e-4
_ROWS_AT_ONCE = 128  # So few keep their distances to all points in the processor's cache.


def k_means(points: Array, count: int, starts: int) -> Array:
    """Return ``count`` centres: the best of those that Lloyd's steps reach from several starts."""
    mean = points.mean(axis=0)
    points = points - mean
    columns = as_columns(points)
    weights = np.ones(len(points), points.dtype)
    rng = np.random.RandomState(0)
    centres = np.stack([spread_centres(points, columns, weights, count, rng) for _ in range(starts)])

    settled = _SETTLED * points.var(axis=0).mean()
    moving = np.arange(starts)
    for _ in range(_MOST_STEPS):
        before = centres[moving]
        centres[moving] = _means(columns, before)
        moving = moving[np.square(centres[moving] - before).sum(axis=(1, 2)) > settled]
        if not len(moving):
            break
    inertias = _squared_distances(centres, columns).min(axis=1).sum(axis=1, dtype=np.float64)
    best: Array = centres[inertias.argmin()] + mean
    return best


def nearest_centres(points: Array, centres: Array) -> Array:
    """Return the number of each point's nearest centre."""
    numbers: Array = (as_rows(points) @ as_columns(centres)).argmin(axis=1)
    return numbers


def silhouettes(points: Array, clusterings: Sequence[Array]) -> Array:
    """Return the mean silhouette (Rousseeuw, 1987) of each way of numbering the points by their clusters."""
    members = [np.unique(numbers)[:, None] == numbers for numbers in clusterings]
    all_members = np.concatenate(members).astype(points.dtype)
    centred = points - points.mean(axis=0)
    columns = as_columns(centred)
    sums = []
    for start in range(0, len(points), _ROWS_AT_ONCE):
        squares = as_rows(centred[start : start + _ROWS_AT_ONCE]) @ columns
        sums.append(all_members @ np.sqrt(squares.clip(0)).T)
    own_sums = np.split(np.hstack(sums), np.cumsum([len(own) for own in members[:-1]], dtype=np.int64))
    return np.array([_silhouette(*each) for each in zip(members, own_sums, strict=True)])


def _silhouette(is_member: Array, distance_sums: Array) -> float:
    """Both are ``(cluster, point)``. A point that is alone in its cluster scores 0, as do all in a single cluster."""
    if len(is_member) == 1:
        return 0.0
    sizes = is_member.sum(axis=1, keepdims=True)
    companions = (is_member * sizes).sum(axis=0) - 1
    within = (is_member * distance_sums).sum(axis=0) / np.maximum(companions, 1)
    between = np.where(is_member, np.inf, distance_sums / sizes).min(axis=0)
    greater = np.maximum(within, between)
    scores = np.divide(between - within, greater, out=np.zeros_like(greater), where=(companions > 0) & (greater > 0))
    return float(scores.mean())


def _squared_distances(centres: Array, columns: Array) -> Array:
    """Return ``(start, centre, point)``."""
    squares: Array = as_rows(centres.reshape(-1, centres.shape[2])) @ columns
    return squares.reshape(*centres.shape[:2], -1)


def _means(columns: Array, centres: Array) -> Array:
    """Return the mean of the points that are nearest to each centre of each start. One that has none stays."""
    squares = _squared_distances(centres, columns)
    is_nearest = squares == squares.min(axis=1, keepdims=True)
    # Below the points' features, the columns have a row of ones, which counts them.
    sums = is_nearest.astype(columns.dtype) @ columns[:-1].T
    sizes = sums[..., -1:]
    means: Array = np.divide(sums[..., :-1], sizes, out=centres.copy(), where=sizes > 0)
    return means
