"""Grey frames straight from an 8-bit luma plane, several times faster than FFmpeg's general scaler."""

import numpy as np

from slowsight.jit import jit
from slowsight.media.recording import Pixels


@jit
def shrink(plane: Pixels, region: tuple[int, int, int, int], size: tuple[int, int], black: int, white: int) -> Pixels:
    """Average a region, (top, left, height, width), over equal areas, and stretch black to white over 0–255.

    It counts in whole numbers, so every processor gives the same frames.
    """
    (top, left, height, width), (rows, columns) = region, size
    # Lengths are in units of which a source pixel has `rows` or `columns`, and a stored one `height` or `width`.
    edges = np.arange(columns + 1) * width
    wholes, parts = (edges // columns).astype(np.uint64), edges % columns
    floor, scale = black * height * width, 255 / ((white - black) * height * width)
    out, sums = np.empty((rows, columns, 1), np.uint8), np.empty(width + 1, np.uint32)
    for row in range(rows):
        sums[:] = 0
        for y in range(row * height // rows, -(-(row + 1) * height // rows)):
            overlap = np.uint16(min((y + 1) * rows, (row + 1) * height) - max(y * rows, row * height))
            line = plane[top + y, left : left + width]
            for x in range(width):
                sums[x] += np.uint32(overlap) * np.uint32(line[x])
        for column in range(columns):
            first, last, total = wholes[column], wholes[column + 1], 0
            for x in range(first, last):
                total += sums[x]
            total = total * columns - parts[column] * sums[first] + parts[column + 1] * sums[last]
            out[row, column, 0] = min(max((total - floor) * scale + 0.5, 0), 255)
    return out
