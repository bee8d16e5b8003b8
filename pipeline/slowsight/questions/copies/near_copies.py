"""Whether two stored frames are the same picture."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array


@dataclass(frozen=True)
class NearCopyRule:
    """How much two frames may differ anywhere, once their difference is smoothed, and still be copies."""

    # Pixels. Averaging over a square of this side divides the noise by as much.
    smoothing_side: int = 3
    # Standard deviations of the smoothed noise. Noise stays within this even in millions of pixels.
    deviations: float = 6.5
    # Levels from 0 to 255, for frames without noise.
    least_levels: int = 3
    # Levels from 0 to 255, however noisy the frames are.
    most_levels: int = 12


_NEAR_COPY = NearCopyRule()


def are_copies(first: Array, second: Array) -> bool:
    """Return whether two stored frames differ only by noise and by an even change of brightness."""
    side = _NEAR_COPY.smoothing_side
    difference = first.astype(np.float32) - second
    smooth = ndimage.uniform_filter(difference, (side, side, 1), mode="wrap")
    noise = (difference - smooth).std()
    allowed = np.clip(_NEAR_COPY.deviations / side * noise, _NEAR_COPY.least_levels, _NEAR_COPY.most_levels)
    return bool(np.abs(smooth - smooth.mean()).max() <= allowed)
