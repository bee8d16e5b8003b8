"""Enlarging a part of each patch, by linear interpolation."""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit


def enlarged(patches: Array, rows: Array, columns: Array, least: float) -> Array:
    """Return each patch, ``(n, y, x, channel)``, sampled at fractional ``rows`` and ``columns`` of its own, in float32.

    No value is left below ``least``.
    """
    count, height, width, channels = patches.shape
    lines = np.ascontiguousarray(patches).reshape(count, height, width * channels)
    tops = rows.astype(np.uint32)
    bottoms = np.minimum(tops + 1, height - 1)
    whole_columns = columns.astype(np.uint32)
    lefts = (whole_columns[:, :, None] * channels + np.arange(channels, dtype=np.uint32)).reshape(count, -1)
    downs = (rows - tops).astype(np.float32)
    acrosses = np.repeat((columns - whole_columns).astype(np.float32), channels, axis=1)

    out = np.empty(lines.shape, np.float32)
    line = np.zeros((width + 1) * channels, np.float32)  # The last pixel has a neighbour, which gets no weight.
    _interpolate(lines, tops, bottoms, downs, lefts, acrosses, np.float32(least), line, line[channels:], out)
    return out.reshape(patches.shape)


@jit
def _interpolate(
    lines: Array,
    tops: Array,
    bottoms: Array,
    downs: Array,
    lefts: Array,
    acrosses: Array,
    least: np.float32,
    line: Array,
    line_after: Array,
    out: Array,
) -> None:
    """Blend two lines of a patch into ``line``, and then each value of that with the same channel of the next pixel."""
    count, height, length = lines.shape
    for patch in range(count):
        for y in range(height):
            top = tops[patch, y]
            bottom = bottoms[patch, y]
            down = downs[patch, y]
            for k in range(length):
                above = np.float32(lines[patch, top, k])
                line[k] = above + down * (np.float32(lines[patch, bottom, k]) - above)
            for k in range(length):
                left = lefts[patch, k]
                value = line[left] + acrosses[patch, k] * (line_after[left] - line[left])
                out[patch, y, k] = value if value > least else least
