"""K-means in the directions in which frames differ for longer than a moment."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from slowsight.hierarchy import Array
from slowsight.timeline.descriptions import Linear, Part, Space

_USUAL_MOST, _NEARLY_BEST = 8, 0.06
_DIMENSIONS, _FAINT = 12, 0.03
_STARTS = 20  # With few, k-means often ends in a poor optimum, and the number of states changes with rounding.
_LASTING = 0.08  # If less of the variance than this lasts, it is all noise.
_STAYING = 0.2  # A state is still there a moment later in at least this share of its frames.


class Clusters(NamedTuple):
    """The clusters' scores, and each sample's cluster and its squared distance from that one's centre."""

    linear: Linear
    numbers: Array
    distances: Array


def clusters(now: Mapping[Part, Array], later: Mapping[Part, Array], n: int | None) -> Clusters:
    """Cluster sampled frames, given the frames a moment after them."""
    space = Space(now, {})
    first, second = space.vectors(now), space.vectors(later)
    shared = first.T @ second / len(first)
    variances, axes = eigh(shared + shared.T, subset_by_index=(max(len(shared) - _DIMENSIONS, 0), len(shared) - 1))
    axes = axes[:, variances >= min(_FAINT * variances[-1], variances[-1])]
    points = first @ axes
    centres = _centres(points, second @ axes, n or (None if np.trace(shared) > _LASTING else 1))
    squared = np.square(points[:, None] - centres).sum(axis=2)
    spread = max(squared.min(axis=1).mean(), 0.02 * points.var(axis=0).sum(), 1e-9)
    # The squared distance to a centre is linear in the point, but for a term that all centres share.
    linear = space.linear(2 * axes @ centres.T / spread, -np.square(centres).sum(axis=1) / spread)
    return Clusters(linear, squared.argmin(axis=1), squared.min(axis=1))


def _centres(points: Array, later: Array, n: int | None) -> Array:
    """Without a number, take the one with the best silhouette, and go on up while that stays nearly as good."""
    distinct = len(np.unique(points.round(6), axis=0))
    tried = [min(n, distinct)] if n else range(2, min(_USUAL_MOST, distinct, len(points) - 1) + 1)
    fits = [_k_means(points, later, count) for count in tried or [1]]
    scores = np.array([silhouette_score(points, fit.predict(points)) for fit in fits] if len(fits) > 1 else [1])
    chosen = int(scores.argmax())
    while chosen + 1 < len(fits) and scores[chosen + 1] >= scores.max() - _NEARLY_BEST * (1 - scores.max()):
        chosen += 1
    centres: Array = fits[chosen].cluster_centers_
    return centres


def _k_means(points: Array, later: Array, count: int) -> KMeans:
    """A cluster that frames only pass through, as at a sudden change, is no state. Its frames are left out."""
    kept = np.ones(len(points), bool)
    for _ in range(3):
        fit = KMeans(count, n_init=_STARTS, random_state=0).fit(points[kept])
        now, then = fit.predict(points), fit.predict(later)
        fleeting = (np.bincount(now, now == then) < _STAYING * np.bincount(now))[now] & kept
        kept &= ~fleeting
        if not fleeting.any() or kept.mean() < 0.8 or len(np.unique(points[kept], axis=0)) <= count:
            break
    return fit
