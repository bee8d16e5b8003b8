"""The Gaussian kernel on codes (eqs 1 and 4), and the distance that it induces."""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.device import clipped, namespace

# Lower exponents are raised to this. A float32 would soon go subnormal, which is slow.
LOWEST_EXPONENT = -40.0


class GaussianUnits:
    """Units that respond exp(−‖z − t‖²) to a code z, one for each centre t.

    Appending ‖z‖² and 1 to the code makes the whole exponent one matrix product. Codes are first measured
    from the centres' mean, so that the product does not cancel large terms.
    """

    def __init__(self, centres: Array) -> None:
        xp = namespace(centres)
        self.origin = xp.mean(centres, axis=0)
        centres = centres - self.origin
        squares = squared_norm(centres)[None, :]
        self.exponent = xp.concat([2 * centres.T, -xp.ones_like(squares), -squares])

    def __call__(self, codes: Array) -> Array:
        """Map ``(..., features)`` to ``(..., centres)``."""
        xp = namespace(codes)
        centred = xp.reshape(codes, (-1, codes.shape[-1])) - self.origin
        squares = squared_norm(centred)[:, None]
        extended = xp.concat([centred, squares, xp.ones_like(squares)], axis=1)
        exponent = clipped(extended @ self.exponent, LOWEST_EXPONENT, 0.0)
        responses: Array = xp.reshape(xp.exp(exponent), (*codes.shape[:-1], -1))
        return responses


def squared_norm(vectors: Array) -> Array:
    """Return ‖v‖² along the last axis."""
    xp = namespace(vectors)
    # CuPy has no `vecdot`, and what stands in for it makes a matrix product of each row.
    squares: Array = np.vecdot(vectors, vectors) if xp is np else xp.sum(vectors * vectors, axis=-1)
    return squares


def kernel_matrix(first: Array, second: Array) -> Array:
    """Return K between every code of ``first`` and every code of ``second``, in float64."""
    xp = namespace(first)
    units = GaussianUnits(xp.astype(second, xp.float64))
    return units(xp.astype(first, xp.float64))


def distance(first: Array, second: Array) -> Array:
    """Return Δ = ‖φ(f) − φ(f′)‖² = 2 − 2K between matching codes, in float64."""
    return -2 * np.expm1(-squared_norm(first.astype(np.float64) - second))


def child_distance(first: Array, second: Array, offsets: Array) -> Array:
    """Return ‖d‖² = Av_v (2 − 2K_v) between matching windows of child codes, ``(n, y, x, features)``."""
    rows, columns = offsets.T
    mean: Array = distance(first, second)[:, rows, columns].mean(axis=1)
    return mean
