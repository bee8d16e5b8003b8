"""The Gaussian kernel on codes (eqs 1 and 4), and the distance that it induces."""

import numpy as np

from slowsight.hierarchy import Array

# exp() of less than this is taken as exp() of this: a float32 would soon go subnormal, which is slow.
_LOWEST_EXPONENT = -40.0


class GaussianUnits:
    """Units that respond exp(−‖z − t‖²) to a code z, one for each centre t.

    Appending ‖z‖² and 1 to the code makes the whole exponent one matrix product. Codes are first measured
    from the centres' mean, so that the product does not cancel large terms.
    """

    def __init__(self, centres: Array) -> None:
        self._origin = centres.mean(axis=0)
        centres = centres - self._origin
        squares = squared_norm(centres)
        self._exponent = np.vstack([2 * centres.T, -np.ones_like(squares), -squares])

    def __call__(self, codes: Array) -> Array:
        """Map ``(..., features)`` to ``(..., centres)``."""
        centred = codes.reshape(-1, codes.shape[-1]) - self._origin
        extended = np.empty((len(centred), len(self._exponent)), centred.dtype)
        extended[:, :-2] = centred
        extended[:, -2] = squared_norm(centred)
        extended[:, -1] = 1
        exponent = extended @ self._exponent
        np.clip(exponent, _LOWEST_EXPONENT, 0, out=exponent)
        responses: Array = np.exp(exponent, out=exponent)
        return responses.reshape(*codes.shape[:-1], self._exponent.shape[1])


def squared_norm(vectors: Array) -> Array:
    """‖v‖² along the last axis."""
    squares: Array = np.einsum("...i,...i->...", vectors, vectors)
    return squares


def kernel_matrix(first: Array, second: Array) -> Array:
    """K between every code of ``first`` and every code of ``second``, in float64."""
    return GaussianUnits(second.astype(np.float64))(first.astype(np.float64))


def distance(first: Array, second: Array) -> Array:
    """Δ = ‖φ(f) − φ(f′)‖² = 2 − 2K between matching codes, in float64."""
    return -2 * np.expm1(-squared_norm(first.astype(np.float64) - second))


def child_distance(first: Array, second: Array, offsets: Array) -> Array:
    """‖d‖² = Av_v (2 − 2K_v) between matching windows of child codes, ``(n, y, x, features)``."""
    mean: Array = distance(first, second)[:, offsets[:, 0], offsets[:, 1]].mean(axis=1)
    return mean
