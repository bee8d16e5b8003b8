"""Random framing and lighting, which teach invariances that a small corpus does not show. Ours."""

import numpy as np

from slowsight.hierarchy import Array


def jitter(patches: Array, rng: np.random.Generator, *, crop: float, gamma: float, gain: float) -> Array:
    """Give each patch, ``(n, y, x, channel)`` in [0, 255], its own crop, gamma and gain.

    Up to ``crop`` of each side is cut away and the rest enlarged, so a patch moves in proportion to its
    size. The exponent lies within exp(±gamma), and the gain within 1 ± gain.
    """
    n, height, width, channels = patches.shape
    kept = np.asarray(rng.uniform(1 - crop, 1, n))
    rows, columns = _enlargement(height, kept, rng), _enlargement(width, kept, rng)
    planes = np.moveaxis(patches, 3, 1).astype(np.float32, order="C") / 255
    planes = rows[:, None] @ planes @ columns[:, None].swapaxes(2, 3)
    exponents = np.exp(rng.uniform(-gamma, gamma, (n, 1, 1, 1))).astype(np.float32)
    gains = rng.uniform(1 - gain, 1 + gain, (n, 1, 1, 1)).astype(np.float32)
    lit: Array = np.minimum(np.maximum(planes, 1e-6) ** exponents * gains, 1) * 255
    return np.moveaxis(lit, 1, 3).reshape(n, height, width, channels)


def _enlargement(size: int, kept: Array, rng: np.random.Generator) -> Array:
    """Matrices, ``(n, size, size)``, that interpolate a random stretch of an axis linearly over all of it."""
    start = (1 - kept) * rng.random(len(kept)) * (size - 1)
    cells = np.arange(size, dtype=np.float32)
    sources = (start[:, None] + kept[:, None] * cells).astype(np.float32)
    weights: Array = np.maximum(1 - np.abs(sources[:, :, None] - cells), 0)
    return weights
