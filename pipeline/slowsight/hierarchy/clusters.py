"""The k-means that chooses landmarks and templates.

It gives the centres that scikit-learn's does, which takes longer to import than a whole fit spends here.
"""

import math

import numpy as np

from slowsight.core.arrays import Array

_LLOYD_STEPS = 8
# The steps end early once the centres' squared moves add up to this share of a feature's mean variance.
_SETTLED = 1e-4
# Codes that agree to this many decimals count as one.
_DECIMALS = 4


def cluster_centres(codes: Array, count: int, seed: int) -> Array:
    """Return at most ``count`` centres of the codes, ``(n, features)``, by k-means++ and a few Lloyd steps."""
    distinct, repeats = np.unique(codes.round(_DECIMALS), axis=0, return_counts=True)
    if len(distinct) <= count:
        return distinct
    mean = distinct.mean(axis=0, dtype=np.float64)
    points = distinct - mean
    weights = repeats.astype(np.float64)
    columns = as_columns(points)
    centres = spread_centres(points, columns, weights, count, np.random.RandomState(seed))

    weighted_features = np.ascontiguousarray(points.T) * weights
    settled = _SETTLED * points.var(axis=0).mean()
    for _ in range(_LLOYD_STEPS):
        nearest = (columns.T @ as_rows(centres).T).argmin(axis=1)
        before = centres
        centres = _means(weighted_features, weights, nearest, before)
        if np.square(centres - before).sum() <= settled:
            break
    found: Array = centres + mean
    return found.astype(codes.dtype)


def as_columns(points: Array) -> Array:
    """Return points as columns, whose product with `as_rows` of other points gives their squared distances."""
    squares = np.square(points).sum(axis=1)
    return np.ascontiguousarray(np.vstack([points.T, np.ones_like(squares), squares]))


def as_rows(points: Array) -> Array:
    """Return points as the left side of a product with `as_columns`."""
    squares = np.square(points).sum(axis=1)
    return np.column_stack([-2 * points, squares, np.ones_like(squares)])


def spread_centres(points: Array, columns: Array, weights: Array, count: int, rng: np.random.RandomState) -> Array:
    """Choose points by greedy k-means++: each is the best of a few, drawn by their distance from those before."""
    trials = 2 + int(math.log(count))
    chosen = [rng.choice(len(points), p=weights / weights.sum())]
    to_nearest = (as_rows(points[chosen]) @ columns)[0]
    for _ in range(count - 1):
        cumulative_costs = np.cumsum(weights * np.maximum(to_nearest, 0))
        candidates = np.searchsorted(cumulative_costs, rng.uniform(size=trials) * cumulative_costs[-1])
        with_candidate = np.minimum(to_nearest, as_rows(points[candidates]) @ columns)
        best = np.argmin(with_candidate @ weights)
        chosen.append(candidates[best])
        to_nearest = with_candidate[best]
    centres: Array = points[chosen]
    return centres


def _means(weighted_features: Array, weights: Array, nearest: Array, centres: Array) -> Array:
    """Return the mean of the points that are nearest to each centre. A centre that has none stays where it is."""
    sums = np.column_stack([np.bincount(nearest, feature, len(centres)) for feature in weighted_features])
    totals = np.bincount(nearest, weights, len(centres))[:, None]
    means: Array = np.divide(sums, totals, out=centres.copy(), where=totals > 0)
    return means
