"""Grey frames straight from an 8-bit luma plane, several times faster than FFmpeg's general scaler.

Lengths are in units of which a source pixel has ``rows`` or ``columns``, and a stored one ``height`` or ``width``.
Indices are unsigned in the inner loops, since Numba checks a signed one for counting from the end.
"""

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
    out, start = np.empty((len(regions), *size), np.uint8), 0
    # A sum's level is sum·scale + lift. The last term is less than any step in a level, and rounds halves up.
    scales = 255 / ((white - black) * regions[:, 2] * regions[:, 3])
    lifts = 0.5 - 255 * black / (white - black) + scales / 1024
    for stop in range(1, len(regions) + 1):
        if stop == len(regions) or not _side_by_side(regions[stop - 1], regions[stop]):
            _shrink(plane, regions[start:stop], scales[start], lifts[start], out[start:stop])
            start = stop
    return out.reshape(len(regions), *size, 1)


@jit
def _side_by_side(one: Pixels, other: Pixels) -> bool:
    alike = one[0] == other[0] and one[2] == other[2] and one[3] == other[3]
    return bool(alike and 0 <= other[1] - one[1] <= 2 * one[3])


@jit
def _shrink(plane: Pixels, regions: Pixels, scale: float, lift: float, out: Pixels) -> None:
    """Shrink regions that lie side by side, like a row of wells, in one sweep along their lines."""
    (top, left, height, width), (count, rows, columns) = regions[0], out.shape
    edges = ((regions[:, 1:2] - left) * columns + np.arange(columns + 1) * width).ravel()
    wholes, parts = (edges // columns).astype(np.uint64), (edges % columns).astype(np.uint64)
    span = np.int64(wholes[-1])
    # Where there is room, lines are read to a whole number of vectors, since a remainder is added one by one.
    read = min(-(-span // _VECTOR) * _VECTOR, plane.shape[1] - left)
    middle, sums = np.zeros(read, np.uint16), np.zeros((2, read), np.uint32)
    pairs, running, before = np.zeros(read + 1, np.uint64), np.zeros(span + 1, np.uint64), np.empty_like(parts)
    # Sums along a row do not vectorise. So two rows share each number, if a stored pixel's sum fits in half of it.
    together, half = 2 if 255 * height * width < 1 << 32 else 1, np.uint64(32)
    mask = ~np.uint64(0) >> np.uint64(32 * (together - 1))
    for row in range(0, rows, together):
        some = min(together, rows - row)
        for k in range(some):
            _add_lines(plane, top, np.uint64(left), height, row + k, rows, middle, sums[k])
        for x in range(read):
            pairs[x] = np.uint64(sums[0, x]) | np.uint64(sums[1, x]) << half
        total = np.uint64(0)
        for x in range(span):
            total += pairs[x]
            running[x + 1] = total
        for edge, whole in enumerate(wholes):
            before[edge] = running[whole] * np.uint64(columns) + parts[edge] * pairs[whole]
        for k in range(some):
            for n in range(count):
                own, target = before[n * (columns + 1) :], out[n, row + k]
                for column in range(columns):
                    area = np.int64((own[column + 1] - own[column]) >> np.uint64(32 * k) & mask)
                    target[column] = min(max(np.int32(area * scale + lift), np.int32(0)), np.int32(255))


@jit
def _add_lines(
    plane: Pixels, top: int, left: np.uint64, height: int, row: int, rows: int, middle: Pixels, sums: Pixels
) -> None:
    """Sum the lines of a stored row. The first and last count by their overlap, and the rest are added in 16 bits."""
    first, last = row * height // rows, ((row + 1) * height - 1) // rows
    a, b = np.uint16((first + 1) * rows - row * height), np.uint16(((row + 1) * height - last * rows) * (last > first))
    above, below, read, full = top + first, top + last, np.uint64(len(sums)), np.uint16(rows)
    narrow = min(below, above + 1 + _LINES_IN_16_BITS)
    for y in range(above + 1, narrow):
        for x in range(read):
            middle[x] += plane[y, left + x]
    for x in range(read):
        sums[x], middle[x] = full * middle[x] + a * plane[above, left + x] + b * plane[below, left + x], 0
    for y in range(narrow, below):
        for x in range(read):
            sums[x] += full * plane[y, left + x]
