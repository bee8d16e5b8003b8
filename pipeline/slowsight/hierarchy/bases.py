"""The subspaces of the children's feature space in which Π is sought."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slowsight.hierarchy import Array
from slowsight.hierarchy.device import HOST, Device, namespace
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.kernels import GaussianUnits, kernel_matrix

_SINGULAR = 1e-10  # Eigenvalues of a Gram matrix below this share of the largest count as zero.
_CACHED_VALUES = 1 << 18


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
    """The span of φ(t) for a few landmarks t, ``(m, features)``, in the place of every child. Ours."""

    landmarks: Array

    @property
    def centres(self) -> Array:
        """The child codes that the basis is built on."""
        return self.landmarks

    @cached_property
    def _units(self) -> GaussianUnits:
        return GaussianUnits(self.landmarks)

    def features(self, codes: Array, window: Window) -> Array:
        """Each child's kernel with each landmark: ``(n, rows, columns, children × m)``."""
        stacked = window.gather(self._units(codes))
        features: Array = namespace(codes).reshape(stacked, (*stacked.shape[:3], -1))
        return features

    def subspace(self, dissimilar: Array, similar: Array, floor: float) -> Subspace:
        """Whiten second moments of the features, child by child, with (K + floor·I)^−½ / √|Ch|."""
        m = len(self.landmarks)
        values, vectors = _positive_part(kernel_matrix(self.landmarks, self.landmarks) + floor * np.eye(m))
        children = len(similar) // m
        whitening = vectors / np.sqrt(values * children)

        def by_child(matrix: Array, columns: Array) -> Array:
            product: Array = matrix @ columns.reshape(children, matrix.shape[1], -1)
            return product.reshape(children * len(matrix), -1)

        def whiten(moment: Array) -> Array:
            return by_child(whitening.T, by_child(whitening.T, moment).T)

        return Subspace(whiten(dissimilar), whiten(similar), lambda directions: by_child(whitening, directions))


@dataclass(frozen=True, eq=False)
class PairsBasis:
    """The span of 2n sampled differences d(fᵢ, fᵢ′), dissimilar pairs first (Proposition 5.2).

    ``first`` and ``second`` hold the child codes of the fᵢ and of the fᵢ′: ``(children, 2n, features)``.
    """

    first: Array
    second: Array

    @classmethod
    def of(cls, first: Array, second: Array, window: Window) -> "PairsBasis":
        """The basis of these pairs of child windows, each ``(2n, y, x, features)``."""
        return cls(*(window.gather(end)[:, 0, 0].swapaxes(0, 1).copy() for end in (first, second)))

    @property
    def centres(self) -> Array:
        """Some of the child codes that the basis is built on."""
        codes: Array = self.first[0]
        return codes

    @cached_property
    def _units(self) -> list[GaussianUnits]:
        xp = namespace(self.first)
        return [GaussianUnits(ends) for ends in xp.unstack(xp.concat([self.first, self.second], axis=1))]

    def features(self, codes: Array, window: Window) -> Array:
        """⟨d(fᵢ, fᵢ′), φ(f)⟩ for every pair i: ``(n, rows, columns, 2n)``."""
        xp, (children, pairs, depth) = namespace(codes), self.first.shape
        stacked = window.gather(codes)
        patches = xp.reshape(stacked, (-1, children, depth))
        # Few enough at a time to stay in cache on a CPU, where the blocks of frames are small to begin with.
        count, products = patches.shape[0], []
        step = max(_CACHED_VALUES // (4 * pairs), count // 32, 16)
        for start in range(0, count, step):
            block = patches[start : min(start + step, count), ...]
            total = self._units[0](block[:, 0, :])
            for child in range(1, children):
                total += self._units[child](block[:, child, :])
            products.append((total[:, :pairs] - total[:, pairs:]) / children)
        features: Array = xp.reshape(xp.concat(products), (*stacked.shape[:3], pairs))
        return features

    def tile(self, child: int, rows: slice, columns: slice, device: Device = HOST) -> Array:
        """One child's share of a tile of G, in float64."""
        f, f_, g, g_ = (device.upload(end[child, cut]) for cut in (rows, columns) for end in (self.first, self.second))
        products = kernel_matrix(f, g) + kernel_matrix(f_, g_) - kernel_matrix(f, g_) - kernel_matrix(f_, g)
        return device.download(products / len(self.first))

    @staticmethod
    def subspace(gram: Array) -> Subspace:
        """Coordinates from G = V·L·Vᵀ, which may be singular. Forming P would square its condition."""
        values, vectors = _positive_part(gram)
        dissimilar, similar = np.split(vectors * np.sqrt(values), 2)
        n = len(similar)
        vectors /= np.sqrt(values)
        return Subspace(dissimilar.T @ dissimilar / n, similar.T @ similar / n, vectors.__matmul__)


Basis = LandmarkBasis | PairsBasis


def _positive_part(gram: Array) -> tuple[Array, Array]:
    from slowsight.hierarchy import eigen  # SciPy takes a while to import.

    values, vectors = eigen.every(gram)
    keep = values > _SINGULAR * max(values[-1], 0)
    return values[keep], vectors[:, keep]


def cluster_centres(codes: Array, count: int, seed: int) -> Array:
    """At most ``count`` centres of the codes, ``(n, features)``, by k-means++ and a few Lloyd steps."""
    from sklearn.cluster import KMeans  # A second to import, which embedding need not pay.
    from threadpoolctl import threadpool_limits

    distinct, repeats = np.unique(codes.round(4), axis=0, return_counts=True)
    if len(distinct) <= count:
        return distinct
    # Several threads would sum the centres in an order that changes from run to run.
    with threadpool_limits(1, user_api="openmp"):
        means = KMeans(count, n_init=1, max_iter=8, random_state=seed)
        centres: Array = means.fit(distinct.astype(np.float64), sample_weight=repeats).cluster_centers_
    return centres.astype(codes.dtype)
