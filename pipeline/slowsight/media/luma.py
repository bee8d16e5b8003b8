"""Grey frames straight from an 8-bit luma plane, several times faster than FFmpeg's general scaler."""

import numpy as np

from slowsight.jit import jit
from slowsight.media.recording import Pixels

_LINES_IN_16_BITS = 257
_VECTOR = 32


@jit
def shrink(plane: Pixels, regions: Pixels, size: tuple[int, int], black: int, white: int) -> Pixels:
    """Average each region, (top, left, height, width), over equal areas, and stretch black to white over 0–255.

    It counts in whole numbers, so every processor gives the same frames.
    """
    out = np.empty((len(regions), *size), np.uint8)
    for n in range(len(regions)):
        _shrink(plane, regions[n, 0], regions[n, 1], regions[n, 2], regions[n, 3], black, white, out[n])
    return out.reshape(len(regions), *size, 1)


@jit
def _shrink(plane: Pixels, top: int, left: int, height: int, width: int, black: int, white: int, out: Pixels) -> None:
    rows, columns = out.shape
    # Lengths are in units of which a source pixel has `rows` or `columns`, and a stored one `height` or `width`.
    edges = np.arange(columns + 1) * width
    wholes, parts = (edges // columns).astype(np.uint64), edges % columns
    floor, scale = black * height * width, 255 / ((white - black) * height * width)
    # Where there is room, lines are read to a whole number of vectors, since a remainder is added one by one.
    read = min(-(-width // _VECTOR) * _VECTOR, plane.shape[1] - left)
    middle, sums = np.empty(read, np.uint16), np.zeros(read + 1, np.uint32)
    running, before = np.zeros(width + 1, np.int64), np.empty(columns + 1)
    for row in range(rows):
        # The first and last lines count by their overlap. Those between count in full, and are added in 16 bits.
        first, last = row * height // rows, ((row + 1) * height - 1) // rows
        above, below = plane[top + first, left:], plane[top + last, left:]
        a, b = (
            np.uint16((first + 1) * rows - row * height),
            np.uint16(((row + 1) * height - last * rows) * (last > first)),
        )
        middle[:], full, wide = 0, np.uint16(rows), last - first > _LINES_IN_16_BITS
        for y in range(first + 1, first + 1 if wide else last):
            line = plane[top + y, left:]
            for x in range(read):
                middle[x] += line[x]
        for x in range(read):
            sums[x] = np.uint32(full) * middle[x] + np.uint32(a) * above[x] + np.uint32(b) * below[x]
        for y in range(first + 1, last if wide else 0):
            for x in range(read):
                sums[x] += np.uint32(full) * plane[top + y, left + x]
        total = 0
        for x in range(width):
            total += sums[x]
            running[x + 1] = total
        for column in range(columns + 1):
            before[column] = running[wholes[column]] * columns + parts[column] * sums[wholes[column]]
        target = out[row]
        for column in range(columns):
            target[column] = min(max(np.int32((before[column + 1] - before[column] - floor) * scale + 0.5), 0), 255)
