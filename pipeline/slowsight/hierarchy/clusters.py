"""K-means, for a fit's landmarks and templates and for states.

It gives the centres that scikit-learn's does, which takes half a second to import: longer than a whole run spends here.
"""

import math

import numpy as np

from slowsight.core.arrays import Array

_MOST_STEPS = 300
_STEPS_IN_FIT = 8
# A start has settled once its centres' squared moves add up to this share of a feature's mean variance.
_SETTLED = 1e-4
# Codes that agree to this many decimals count as one.
_DECIMALS = 4


def cluster_centres(codes: Array, count: int, seed: int) -> Array:
    """Return at most ``count`` centres of the codes, ``(n, features)``, by k-means++ and a few Lloyd steps."""
    distinct, repeats = np.unique(codes.round(_DECIMALS), axis=0, return_counts=True)
    if len(distinct) <= count:
        return distinct
    centres = k_means(distinct.astype(np.float64), count, weights=repeats, steps=_STEPS_IN_FIT, seed=seed)
    return centres.astype(codes.dtype)


def k_means(
    points: Array, count: int, starts: int = 1, weights: Array | None = None, steps: int = _MOST_STEPS, seed: int = 0
) -> Array:
    """Return ``count`` centres: the best of those that Lloyd's steps reach from each of several starts."""
    weights = np.ones(len(points), points.dtype) if weights is None else weights.astype(points.dtype)
    mean = points.mean(axis=0)
    points = points - mean
    columns = as_columns(points)
    rng = np.random.RandomState(seed)
    centres = np.stack([_spread_centres(points, columns, weights, count, rng) for _ in range(starts)])

    weighted = np.column_stack([points * weights[:, None], weights])
    settled = _SETTLED * points.var(axis=0).mean()
    moving = np.arange(starts)
    for _ in range(steps):
        before = centres[moving]
        centres[moving] = _means(columns, weighted, before)
        moving = moving[np.square(centres[moving] - before).sum(axis=(1, 2)) > settled]
        if not len(moving):
            break
    inertias = (_squared_distances(centres, columns).min(axis=1) * weights).sum(axis=1, dtype=np.float64)
    best: Array = centres[inertias.argmin()] + mean
    return best


def nearest_centres(points: Array, centres: Array) -> Array:
    """Return the number of each point's nearest centre."""
    numbers: Array = (as_rows(points) @ as_columns(centres)).argmin(axis=1)
    return numbers


def as_columns(points: Array) -> Array:
    """Return points as columns, whose product with `as_rows` of other points gives their squared distances."""
    squares = np.square(points).sum(axis=1)
    return np.ascontiguousarray(np.vstack([points.T, np.ones_like(squares), squares]))


def as_rows(points: Array) -> Array:
    """Return points as the left side of a product with `as_columns`."""
    squares = np.square(points).sum(axis=1)
    return np.column_stack([-2 * points, squares, np.ones_like(squares)])


def _spread_centres(points: Array, columns: Array, weights: Array, count: int, rng: np.random.RandomState) -> Array:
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


def _squared_distances(centres: Array, columns: Array) -> Array:
    """Return ``(start, centre, point)``."""
    squares: Array = as_rows(centres.reshape(-1, centres.shape[2])) @ columns
    return squares.reshape(*centres.shape[:2], -1)


def _means(columns: Array, weighted: Array, centres: Array) -> Array:
    """Return the mean of the points that are nearest to each centre of each start. One that has none stays.

    ``weighted`` has each point times its weight, and then the weight.
    """
    nearest = _squared_distances(centres, columns).argmin(axis=1, keepdims=True)
    is_nearest = nearest == np.arange(centres.shape[1])[:, None]
    sums = is_nearest.astype(weighted.dtype) @ weighted
    totals = sums[..., -1:]
    means: Array = np.divide(sums[..., :-1], totals, out=centres.copy(), where=totals > 0)
    return means
