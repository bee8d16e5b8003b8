"""Random framing and lighting, which teach invariances that a small corpus does not show. This is not in the paper."""

import numpy as np

from slowsight.core.arrays import Array

# A turn is a number below TURNS, whose three bits say what is done to a patch.
TURNS = 8
_FLIP = 1
_MIRROR = 2
_TRANSPOSE = 4

# On a scale of 0 to 1. Darker values are raised to this before the gamma is applied.
_DARKEST = 1e-6
_WHITE = 255.0


def jitter(patches: Array, rng: np.random.Generator, *, crop: float, gamma: float, gain: float) -> Array:
    """Give each patch, ``(n, y, x, channel)`` in [0, 255], its own crop, gamma and gain.

    Up to ``crop`` of each side is cut away and the rest enlarged, so a patch moves in proportion to its
    size. The exponent lies within exp(±gamma), and the gain within 1 ± gain.
    """
    from slowsight.hierarchy.enlarging import enlarged  # Numba takes a while to import.

    n, height, width, _ = patches.shape
    kept = np.asarray(rng.uniform(1 - crop, 1, n))
    rows = _stretch(height, kept, rng)
    columns = _stretch(width, kept, rng)
    exponents = np.exp(rng.uniform(-gamma, gamma, (n, 1, 1, 1)))
    gains = rng.uniform(1 - gain, 1 + gain, (n, 1, 1, 1))

    lit = enlarged(patches, rows, columns, least=_DARKEST * _WHITE)
    lit **= exponents.astype(np.float32)
    lit *= (gains * _WHITE ** (1 - exponents)).astype(np.float32)
    return np.clip(lit, 0, _WHITE, out=lit)


def turned(patches: Array, turns: Array) -> Array:
    """Flip, mirror and, if it is square, transpose each patch, as its turn says.

    Both patches of a similar pair are turned alike. That teaches no invariance, but it makes more scenes from a few.
    """
    result = patches.copy()
    flipped = (turns & _FLIP) != 0
    result[flipped] = result[flipped][:, ::-1]
    mirrored = (turns & _MIRROR) != 0
    result[mirrored] = result[mirrored][:, :, ::-1]
    if patches.shape[1] == patches.shape[2]:
        transposed = (turns & _TRANSPOSE) != 0
        result[transposed] = result[transposed].swapaxes(1, 2)
    return result


def _stretch(size: int, kept: Array, rng: np.random.Generator) -> Array:
    """Return places, ``(n, size)``, that are spread evenly over a random stretch of an axis."""
    start = (1 - kept) * rng.random(len(kept)) * (size - 1)
    places: Array = start[:, None] + kept[:, None] * np.arange(size)
    return places.astype(np.float32)
