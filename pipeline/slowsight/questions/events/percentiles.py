"""Percentiles by sorting. That is vectorised, and takes a fraction of the time that NumPy's own functions do."""

import math

import numpy as np

from slowsight.core.arrays import Array


def percentile(values: Array, percent: float, axis: int) -> Array:
    """Return what `np.percentile` does, for values that have no NaN."""
    ordered = np.moveaxis(values, axis, -1).copy()
    ordered.sort()
    place = percent / 100 * (values.shape[axis] - 1)
    below = ordered[..., math.floor(place)]
    above = ordered[..., math.ceil(place)]
    between: Array = below + place % 1 * (above - below)
    return between


def median(values: Array, axis: int) -> Array:
    return percentile(values, 50, axis)
