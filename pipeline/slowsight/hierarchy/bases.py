"""The subspaces of the children's feature space in which Π is sought."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.device import HOST, Device, namespace
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.kernels import GaussianUnits, kernel_matrix

# Eigenvalues of a Gram matrix below this share of the largest count as zero.
_SINGULAR = 1e-10
# About this many values stay in a processor's cache.
_CACHED_VALUES = 1 << 18
# Blocks of patches are never more or smaller than this, since each block costs a call for each child.
_MOST_BLOCKS = 32
_LEAST_BLOCK_PATCHES = 16


@dataclass(frozen=True, eq=False)
class Subspace:
    """The second moments of pair differences, in orthonormal coordinates of a basis's span.

    ``dissimilar`` and ``similar`` are the numerators of A and B in Proposition 5.1. ``weights`` turns
    directions in these coordinates into the matrix that takes the basis's features to codes.
    """

    dissimilar: Array
    similar: Array
    weights: Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class LandmarkBasis:
    """The span of φ(t) for a few landmarks t, ``(m, features)``, at every child. It is not in the paper."""

    landmarks: Array

    @property
    def centres(self) -> Array:
        """The child codes that the basis is built on."""
        return self.landmarks

    @cached_property
    def _units(self) -> GaussianUnits:
        return GaussianUnits(self.landmarks)

    def features(self, codes: Array, window: Window) -> Array:
        """Return each child's kernel with each landmark: ``(n, rows, columns, children × m)``."""
        stacked = window.gather(self._units(codes))
        features: Array = namespace(codes).reshape(stacked, (*stacked.shape[:3], -1))
        return features

    def subspace(self, dissimilar: Array, similar: Array, floor: float) -> Subspace:
        """Whiten second moments of the features, child by child, with (K + floor·I)^−½ / √|Ch|."""
        landmarks = len(self.landmarks)
        children = len(similar) // landmarks
        gram = kernel_matrix(self.landmarks, self.landmarks) + floor * np.eye(landmarks)
        values, vectors = _positive_part(gram)
        whitening = vectors / np.sqrt(values * children)

        def by_child(matrix: Array, columns: Array) -> Array:
            """Multiply each child's rows of ``columns`` by the matrix."""
            product: Array = matrix @ columns.reshape(children, matrix.shape[1], -1)
            return product.reshape(children * len(matrix), -1)

        def whiten(moment: Array) -> Array:
            rows_whitened = by_child(whitening.T, moment)
            return by_child(whitening.T, rows_whitened.T)

        def weights(directions: Array) -> Array:
            return by_child(whitening, directions)

        return Subspace(whiten(dissimilar), whiten(similar), weights)


@dataclass(frozen=True, eq=False)
class PairsBasis:
    """The span of 2n sampled differences d(fᵢ, fᵢ′), dissimilar pairs first (Proposition 5.2).

    ``first`` and ``second`` hold the child codes of the fᵢ and of the fᵢ′: ``(children, 2n, features)``.
    """

    first: Array
    second: Array

    @classmethod
    def of(cls, first: Array, second: Array, window: Window) -> "PairsBasis":
        """Return the basis of these pairs of child windows, each ``(2n, y, x, features)``."""

        def by_child(windows: Array) -> Array:
            children = window.gather(windows)[:, 0, 0]
            return children.swapaxes(0, 1).copy()

        return cls(by_child(first), by_child(second))

    @property
    def centres(self) -> Array:
        """Some of the child codes that the basis is built on."""
        codes: Array = self.first[0]
        return codes

    @cached_property
    def _units(self) -> list[GaussianUnits]:
        """For each child, the units centred on the first ends of all pairs and then on the second ends."""
        xp = namespace(self.first)
        both_ends = xp.concat([self.first, self.second], axis=1)
        return [GaussianUnits(centres) for centres in xp.unstack(both_ends)]

    def features(self, codes: Array, window: Window) -> Array:
        """Return ⟨d(fᵢ, fᵢ′), φ(f)⟩ for every pair i: ``(n, rows, columns, 2n)``."""
        xp = namespace(codes)
        children, pairs, depth = self.first.shape
        stacked = window.gather(codes)
        patches = xp.reshape(stacked, (-1, children, depth))
        count = patches.shape[0]
        # Few enough at a time to stay in cache on a CPU, where the blocks of frames are small to begin with.
        block_size = max(_CACHED_VALUES // (4 * pairs), count // _MOST_BLOCKS, _LEAST_BLOCK_PATCHES)
        products = []
        for start in range(0, count, block_size):
            block = patches[start : min(start + block_size, count), ...]
            total = self._units[0](block[:, 0, :])
            for child in range(1, children):
                total += self._units[child](block[:, child, :])
            products.append((total[:, :pairs] - total[:, pairs:]) / children)
        features: Array = xp.reshape(xp.concat(products), (*stacked.shape[:3], pairs))
        return features

    def tile(self, child: int, rows: slice, columns: slice, device: Device = HOST) -> Array:
        """Return one child's share of a tile of G, the Gram matrix of the differences, in float64."""
        row_first = device.upload(self.first[child, rows])
        row_second = device.upload(self.second[child, rows])
        column_first = device.upload(self.first[child, columns])
        column_second = device.upload(self.second[child, columns])
        products = (
            kernel_matrix(row_first, column_first)
            + kernel_matrix(row_second, column_second)
            - kernel_matrix(row_first, column_second)
            - kernel_matrix(row_second, column_first)
        )
        children = len(self.first)
        return device.download(products / children)

    @staticmethod
    def subspace(gram: Array) -> Subspace:
        """Return coordinates from G = V·L·Vᵀ, which may be singular.

        Forming the paper's matrix P would square the condition number.
        """
        values, vectors = _positive_part(gram)
        dissimilar, similar = np.split(vectors * np.sqrt(values), 2)
        pairs = len(similar)
        vectors /= np.sqrt(values)

        def weights(directions: Array) -> Array:
            product: Array = vectors @ directions
            return product

        return Subspace(dissimilar.T @ dissimilar / pairs, similar.T @ similar / pairs, weights)


Basis = LandmarkBasis | PairsBasis


def _positive_part(gram: Array) -> tuple[Array, Array]:
    """Return the eigenvalues that are not zero, and their vectors."""
    from slowsight.hierarchy import eigen  # SciPy takes a while to import.

    values, vectors = eigen.every(gram)
    keep = values > _SINGULAR * max(values[-1], 0)
    return values[keep], vectors[:, keep]
