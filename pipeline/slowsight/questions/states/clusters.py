"""K-means in the directions in which frames differ for longer than a moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from slowsight.core.arrays import Array
from slowsight.features.linear import Linear, Space
from slowsight.features.parts import COMPANION, GESTURE, POSTURE, PURSUIT, TRAVEL, Part
from slowsight.hierarchy.clusters import k_means, nearest_centres
from slowsight.questions.states.silhouettes import silhouettes


@dataclass(frozen=True)
class ClusterRule:
    """How sampled frames are clustered."""

    # The most directions in which frames are compared.
    dimensions: int = 12
    # A direction is left out if it has less than this share of the lasting variance of the strongest one.
    faint: float = 0.03
    # If less variance than this lasts, it is all noise, and there is one cluster. Each part varies by 1.
    lasting: float = 0.08
    # The most clusters that are tried, unless the user gives a number.
    most: int = 8
    # More clusters are taken if their silhouette falls short of the best by at most this share of 1 - best.
    nearly_best: float = 0.06
    # Starts of k-means. With few, it often ends in a poor optimum, and the number of states changes with rounding.
    starts: int = 20
    # A state is still there a moment later in at least this share of its frames.
    staying: float = 0.2
    # The most fits in which clusters that do not stay are left out.
    rounds: int = 3
    # Those fits end once less than this share of the frames is left.
    least_kept: float = 0.8
    # A cluster's spread counts as at least this share of all the variance, so that scores are not too sure.
    least_spread: float = 0.02
    # How much each part or family varies, if not by 1. What is averaged over seconds always lasts, so it counts less.
    weights: Mapping[Part, float] = field(
        default_factory=lambda: {TRAVEL: 0.4, COMPANION: 0.4, PURSUIT: 0.4, POSTURE: 0.7, GESTURE: 0.4}
    )


CLUSTERING = ClusterRule()


class Clusters(NamedTuple):
    """The clusters' scores, each sample's cluster, and each sample's squared distance from its cluster's centre."""

    linear: Linear
    numbers: Array
    distances: Array


def clusters(now: Mapping[Part, Array], later: Mapping[Part, Array], n: int | None) -> Clusters:
    """Cluster sampled frames, given the frames a moment after them."""
    space = Space(now, CLUSTERING.weights)
    vectors = space.vectors(now)
    later_vectors = space.vectors(later)
    lasting_covariance = vectors.T @ later_vectors / len(vectors)
    axes = _lasting_axes(lasting_covariance)
    if n is None and np.trace(lasting_covariance) <= CLUSTERING.lasting:
        n = 1
    points = vectors @ axes
    centres = _centres(points, later_vectors @ axes, n)
    squared = np.square(points[:, None] - centres).sum(axis=2)
    distances = squared.min(axis=1)
    spread = max(distances.mean(), CLUSTERING.least_spread * points.var(axis=0).sum(), 1e-9)
    # The squared distance to a centre is linear in the point, but for a term that all centres share.
    slopes = 2 * axes @ centres.T / spread
    bias = -np.square(centres).sum(axis=1) / spread
    return Clusters(space.linear(slopes, bias), squared.argmin(axis=1), distances)


def _lasting_axes(covariance: Array) -> Array:
    """Return the directions in which frames vary most together with the frames a moment later."""
    last = len(covariance) - 1
    first = max(len(covariance) - CLUSTERING.dimensions, 0)
    variances, axes = eigh(covariance + covariance.T, subset_by_index=(first, last))
    strongest = variances[-1]
    # The strongest direction stays, even if its variance is negative.
    kept: Array = axes[:, variances >= min(CLUSTERING.faint * strongest, strongest)]
    return kept


def _centres(points: Array, later: Array, n: int | None) -> Array:
    """Return the centres of up to ``n`` clusters. Without a number, the silhouette chooses one."""
    distinct = len(np.unique(points.round(6), axis=0))
    most = min(CLUSTERING.most, distinct, len(points) - 1)
    if n is not None:
        counts = [min(n, distinct)]
    elif most < 2:
        counts = [1]
    else:
        counts = list(range(2, most + 1))
    return _clearest([_staying_centres(points, later, count) for count in counts], points)


def _clearest(fits: list[Array], points: Array) -> Array:
    """Take the most centres whose silhouette is nearly the best. It may dip on the way to them."""
    if len(fits) == 1:
        return fits[0]
    scores = silhouettes(points, [nearest_centres(points, centres) for centres in fits])
    best = scores.max()
    good_enough = best - CLUSTERING.nearly_best * (1 - best)
    return fits[int(np.flatnonzero(scores >= good_enough)[-1])]


def _staying_centres(points: Array, later: Array, count: int) -> Array:
    """Fit k-means. A cluster that frames only pass through, as at a sudden change, is left out of the next fit."""
    is_kept = np.ones(len(points), bool)
    for _ in range(CLUSTERING.rounds):
        centres = k_means(points[is_kept], count, CLUSTERING.starts)
        numbers = nearest_centres(points, centres)
        stayed = np.bincount(numbers, numbers == nearest_centres(later, centres))
        is_fleeting_cluster = stayed < CLUSTERING.staying * np.bincount(numbers)
        is_fleeting = is_fleeting_cluster[numbers] & is_kept
        if not is_fleeting.any():
            break
        is_kept &= ~is_fleeting
        if is_kept.mean() < CLUSTERING.least_kept or len(np.unique(points[is_kept], axis=0)) <= count:
            break
    return centres
