"""Gram blocks: what one task learns from its pairs, in a form that adds."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from slowsight.hierarchy import Array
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
        cls, first: Array, second: Array, weight: Array, position: Array, positions: int, device: Device = HOST
    ) -> "GramBlock":
        """The block of the pairs ``first[i]``, ``second[i]`` on a device, at ``position[i] < positions``."""
        xp, weights = namespace(first), np.bincount(position, weight, positions)
        present, group, members = _grouped(position)
        share = np.where(members >= 0, weight[members] / weights[present, None], 0)

        def rows(array: Array, index: Array) -> Array:
            taken = xp.take(array, beside(array, index.ravel(), xp.int64), axis=0)
            return cast(Array, xp.reshape(taken, (*index.shape, -1)))

        d = first - second
        m = first + second
        m *= 0.5
        # The large products run at the features' precision, so the means come out first and go back in after.
        means = (beside(m, share[:, None]) @ rows(m, np.maximum(members, 0)))[:, 0, :]
        m -= rows(means, group)
        root = beside(m, np.sqrt(weight)[:, None])
        m *= root
        d *= root
        sums = np.zeros((positions, m.shape[1]))
        sums[present] = weights[present, None] * device.download(means)
        scatter = device.download(m.T @ m).astype(np.float64)
        return cls(device.download(d.T @ d).astype(np.float64), scatter + _gram_of_means(sums, weights), sums, weights)

    def __add__(self, other: "GramBlock") -> "GramBlock":
        return GramBlock(
            self.differences + other.differences,
            self.midpoints + other.midpoints,
            self.sums + other.sums,
            self.weights + other.weights,
        )

    def second_moments(self) -> tuple[Array, Array]:
        """E ddᵀ over dissimilar pairs, and over similar pairs."""
        total = self.weights.sum()
        similar = self.differences / total
        covariance = (self.midpoints - _gram_of_means(self.sums, self.weights)) / total + similar / 4
        return 2 * covariance, similar


def _gram_of_means(sums: Array, weights: Array) -> Array:
    seen = weights > 0
    scaled = sums[seen] / np.sqrt(weights[seen, None])
    gram: Array = scaled.T @ scaled
    return gram


def _grouped(values: Array) -> tuple[Array, Array, Array]:
    """The distinct values, which of them each entry has, and each one's entries as a row padded with −1."""
    distinct, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    members = np.full((len(distinct), counts.max()), -1)
    members[np.arange(counts.max()) < counts[:, None]] = np.argsort(group, kind="stable")
    return distinct, group, members
