"""Gram blocks: what one task learns from its pairs, in a form that can be summed over tasks."""

from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.device import HOST, Device, beside, namespace


@dataclass(frozen=True, eq=False)
class GramBlock:
    """Weighted sums, in float64, over similar pairs (x, x′) of feature vectors.

    Dissimilar pairs need not be drawn. For independent x and x′ at one position, E(x − x′)(x − x′)ᵀ is twice
    the covariance there, so these sums give the mean over *all* pairs of sampled patches that share a
    position, whichever tasks read them.
    """

    differences: Array  # Σ w·ddᵀ, with d = x − x′
    midpoints: Array  # Σ w·mmᵀ, with m = (x + x′)/2
    sums: Array  # Σ w·m, for each position
    weights: Array  # Σ w, for each position

    @classmethod
    def of(
        cls, features: Array, ends: Array, weight: Array, position: Array, positions: int, device: Device = HOST
    ) -> "GramBlock":
        """Return the block of some pairs of rows of ``features``, which lie on a device.

        Pair i has the rows ``ends[:, i]``, and lies at ``position[i] < positions``.
        """
        weights = np.bincount(position, weight, positions)
        present, group, members = _grouped(position)
        root_weight = beside(features, np.sqrt(weight)[:, None])
        midpoints = _take_rows(features, ends[0])
        differences = _take_rows(features, ends[1])
        differences -= midpoints
        differences *= 0.5
        midpoints += differences

        # The large products run at the features' precision, so each position's mean is subtracted before them.
        shares = np.where(members >= 0, weight[members] / weights[present, None], 0)
        means = beside(midpoints, shares[:, None]) @ _take_rows(midpoints, np.maximum(members, 0))
        means = means[:, 0, :]
        midpoints -= _take_rows(means, group)
        midpoints *= root_weight
        differences *= 2 * root_weight

        # The means are added back in float64.
        sums = np.zeros((positions, midpoints.shape[1]))
        sums[present] = weights[present, None] * device.download(means)
        midpoint_scatter = _gram_of_means(sums, weights)
        midpoint_scatter += device.download(midpoints.T @ midpoints)
        difference_scatter = device.download(differences.T @ differences).astype(np.float64)
        return cls(difference_scatter, midpoint_scatter, sums, weights)

    def __add__(self, other: "GramBlock") -> "GramBlock":
        return GramBlock(
            self.differences + other.differences,
            self.midpoints + other.midpoints,
            self.sums + other.sums,
            self.weights + other.weights,
        )

    def second_moments(self) -> tuple[Array, Array]:
        """Return E ddᵀ over dissimilar pairs, and over similar pairs."""
        total = self.weights.sum()
        similar = self.differences / total
        midpoint_covariance = (self.midpoints - _gram_of_means(self.sums, self.weights)) / total
        covariance = midpoint_covariance + similar / 4
        return 2 * covariance, similar


def _take_rows(array: Array, index: Array) -> Array:
    """Return ``array[index]``, for an array on any device and an index on the host."""
    xp = namespace(array)
    taken = xp.take(array, beside(array, index.ravel(), xp.int64), axis=0)
    rows: Array = xp.reshape(taken, (*index.shape, -1))
    return rows


def _gram_of_means(sums: Array, weights: Array) -> Array:
    """Return Σ w·μμᵀ over the positions, where μ is a position's mean midpoint."""
    seen = weights > 0
    means = sums[seen] / weights[seen, None]
    gram: Array = np.dot(sums[seen].T, means)
    return gram


def _grouped(values: Array) -> tuple[Array, Array, Array]:
    """Group equal values.

    Return the distinct values, the group of each entry, and each group's entries as a row that is padded with −1.
    """
    distinct, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    members = np.full((len(distinct), counts.max()), -1)
    is_member = np.arange(counts.max()) < counts[:, None]
    members[is_member] = np.argsort(group, kind="stable")
    return distinct, group, members
