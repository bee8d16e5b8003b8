"""Oriented bars, the templates that section 3 suggests for low layers."""

import math

import numpy as np

from slowsight.hierarchy import Array
from slowsight.hierarchy.geometry import Size


def oriented_bars(count: int, size: Size, channels: int) -> Array:
    """``count`` images of one bar each, ``(count, y, x, channel)`` in [0, 255].

    They run through up to eight orientations, then light on dark and dark on light, then offsets.
    """
    orientations = min(8, math.ceil(count / 2))
    rest, orientation = np.divmod(np.arange(count)[:, None, None], orientations)
    shift, dark = np.divmod(rest, 2)
    offset = ((shift + 0.5) / (shift.max() + 1) - 0.5) * min(size) * 0.75
    angle = np.pi * orientation / orientations
    y, x = np.indices(size) - (np.array(size)[:, None, None] - 1) / 2
    from_axis = np.abs(y * np.cos(angle) - x * np.sin(angle) - offset)
    covered = np.clip(min(size) / 6 + 0.5 - from_axis, 0, 1)
    return np.repeat(255 * np.where(dark, 1 - covered, covered)[..., None], channels, axis=3)
