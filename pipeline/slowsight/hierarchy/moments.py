"""Gram blocks: what one task learns from its pairs, in a form that adds."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from slowsight.hierarchy import Array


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
    def of(cls, first: Array, second: Array, weight: Array, position: Array, positions: int) -> "GramBlock":
        """The block of the pairs ``first[i]``, ``second[i]``, which lie at ``position[i] < positions``."""
        root = np.sqrt(weight).astype(first.dtype)[:, None]
        d = first - second
        m = first - d / 2
        by_position = sparse.csr_array((weight, (position, np.arange(len(m)))), shape=(positions, len(m)))
        sums, weights = by_position @ m, np.bincount(position, weight, positions)
        # The large product runs at the features' precision, so the means come out first and go back in after.
        m -= (sums / np.where(weights > 0, weights, 1)[:, None]).astype(m.dtype)[position]
        m *= root
        d *= root
        return cls((d.T @ d).astype(np.float64), m.T @ m + _gram_of_means(sums, weights), sums, weights)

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
