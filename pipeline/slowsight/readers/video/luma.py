"""Grey frames straight from an 8-bit luma plane, several times faster than FFmpeg's general scaler.

A region has ``height`` lines of ``width`` pixels, and the result has ``rows`` and ``columns``. Lengths are counted in
units that make every overlap a whole number: a source pixel is ``rows`` by ``columns`` of them, and a stored pixel is
``height`` by ``width``.

What is the same for every frame is worked out once, in NumPy, which leaves Numba one function to compile. Its indices
are unsigned, since Numba checks a signed index for counting from the end.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from slowsight.core.jit import jit
from slowsight.readers.recording import Box, Pixels

_LINES_AT_ONCE = 4
_VECTOR_PIXELS = 64


class Shrinker:
    """Averages regions of a plane over equal areas, and stretches ``levels``, black and white, over 0–255.

    It counts in whole numbers, so every processor gives the same frames. It is for one thread at a time.
    """

    def __init__(self, regions: Sequence[Box], size: tuple[int, int], levels: tuple[int, int]) -> None:
        self._shape = (len(regions), *size, 1)
        self._sweeps = [_plan_sweep(regions, band, size, levels) for band in _bands(regions)]

    def __call__(self, plane: Pixels) -> Pixels:
        """Return the regions, which must lie inside the plane, as ``(region, y, x, 1)``."""
        out = np.empty(self._shape, np.uint8)
        for sweep in self._sweeps:
            _shrink(plane, out, *sweep)
        return out


class _Sweep(NamedTuple):
    """How to shrink regions that lie side by side, like a row of wells, in one sweep along their lines."""

    first_region: int
    left: int
    lines: Pixels  # For each stored row, the number and the weight of each of its lines.
    edges: Pixels  # For each edge between stored pixels, the source pixel at which it lies, and the units into that.
    rows_at_once: int  # Sums along a row do not vectorise. So two rows are packed in each number, if their sums fit.
    scale: float  # A sum's level is sum·scale + lift.
    lift: float
    line_sums: Pixels  # Room for the weighted sum of the lines of each packed row.
    totals: Pixels  # Room for the sum up to each source pixel, and up to each edge.


def _bands(regions: Sequence[Box]) -> list[range]:
    """Return the numbers of each run of regions that lie side by side."""
    starts = [0] + [n for n in range(1, len(regions)) if not _are_side_by_side(regions[n - 1], regions[n])]
    return list(map(range, starts, [*starts[1:], len(regions)]))


def _are_side_by_side(region: Box, following: Box) -> bool:
    """Return whether the following region covers the same lines, has the same size, and lies close to the right."""
    top, left, height, width = region
    is_alike = following[0] == top and following[2] == height and following[3] == width
    return is_alike and 0 <= following[1] - left <= 2 * width


def _plan_sweep(regions: Sequence[Box], band: range, size: tuple[int, int], levels: tuple[int, int]) -> _Sweep:
    top, left, height, width = regions[band.start]
    rows, columns = size
    black, white = levels
    offsets = np.array([regions[number][1] - left for number in band])
    edge_units = offsets[:, None] * columns + np.arange(columns + 1) * width
    edges = np.stack(np.divmod(edge_units.ravel(), columns))
    # Lines are read to a whole number of vectors, since a remainder is added one by one.
    length = math.ceil((offsets[-1] + width) / _VECTOR_PIXELS) * _VECTOR_PIXELS
    scale = 255 / ((white - black) * height * width)
    half_up = 0.5 + scale / 1024  # The second term is less than any step in a level.
    return _Sweep(
        first_region=band.start,
        left=left,
        lines=_weighted_lines(top, height, rows),
        edges=edges.astype(np.uint32),
        rows_at_once=2 if 255 * height * width < 1 << 32 else 1,
        scale=scale,
        lift=half_up - 255 * black / (white - black),
        line_sums=np.zeros((2, length), np.uint32),
        totals=np.zeros((2, max(length + 2, edge_units.size)), np.uint64),
    )


def _weighted_lines(top: int, height: int, rows: int) -> Pixels:
    """Return each stored row's lines with their overlap. Lines that only fill up the last group weigh nothing."""
    row_starts = np.arange(rows)[:, None] * height
    first_lines = row_starts // rows
    last_lines = (row_starts + height - 1) // rows
    groups = math.ceil((last_lines - first_lines + 1).max() / _LINES_AT_ONCE)
    lines = first_lines + np.arange(groups * _LINES_AT_ONCE)
    overlaps = np.minimum((lines + 1) * rows, row_starts + height) - np.maximum(lines * rows, row_starts)
    return np.stack([top + np.minimum(lines, last_lines), np.maximum(overlaps, 0)], axis=2).astype(np.uint32)


def _typed_prefetch(_: Any, plane: Any, offset: Any) -> Any:
    """Describe to Numba a hint that a plane's byte is soon to be read. The offset may lie beyond the plane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_byte = context.make_array(plane)(context, builder, arguments[0]).data
        address = builder.gep(first_byte, [arguments[1]])
        flag = ir.IntType(32)
        hint_type = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, hint_type, "llvm.prefetch.p0")
        builder.call(hint, [address, flag(0), flag(2), flag(1)])  # For reading, into the second cache, as data.
        return context.get_dummy_value()

    return types.void(plane, types.uint64), emit


_prefetch: Any = intrinsic(_typed_prefetch)


@jit
def _shrink(
    plane: Pixels,
    out: Pixels,
    first_region: int,
    left: int,
    lines: Pixels,
    edges: Pixels,
    rows_at_once: int,
    scale: float,
    lift: float,
    line_sums: Pixels,
    totals: Pixels,
) -> None:
    """Carry out a `_Sweep`."""
    _, rows, columns, _ = out.shape
    one = np.uint64(1)
    half_bits = np.uint64(32)
    mask = ~np.uint64(0) >> np.uint64(32 * (rows_at_once - 1))
    room = plane.shape[1] - left
    length = np.uint64(line_sums.shape[1] if line_sums.shape[1] < room else room)
    fetch_step = np.uint64(rows_at_once * lines.shape[1] * plane.shape[1]) // length

    for row in range(rows):
        # Add up the row's lines.
        half = np.uint64(row % rows_at_once)
        for n in range(0, lines.shape[1], _LINES_AT_ONCE):
            y0, weight0 = lines[row, n, 0], lines[row, n, 1]
            y1, weight1 = lines[row, n + 1, 0], lines[row, n + 1, 1]
            y2, weight2 = lines[row, n + 2, 0], lines[row, n + 2, 1]
            y3, weight3 = lines[row, n + 3, 0], lines[row, n + 3, 1]
            for x in range(length):
                pixel = np.uint64(left) + x
                upper = weight0 * plane[y0, pixel] + weight1 * plane[y1, pixel]
                lower = weight2 * plane[y2, pixel] + weight3 * plane[y3, pixel]
                line_sums[half, x] += upper + lower
        if (row + 1) % rows_at_once and row + 1 < rows:
            continue

        # Add along the packed rows, up to each source pixel and then up to each edge. Memory would be idle
        # meanwhile, so the lines of the next rows are fetched, which saves a third of the time on a large frame.
        next_lines = np.uint64((lines[row, lines.shape[1] - 1, 0] + 1) * plane.shape[1])
        total = np.uint64(0)
        for x in range(length):
            _prefetch(plane, next_lines + x * fetch_step)
            total += np.uint64(line_sums[0, x]) | np.uint64(line_sums[1, x]) << half_bits
            totals[0, x + one] = total
        for x in range(length):
            line_sums[0, x] = 0
            line_sums[1, x] = 0
        for edge in range(edges.shape[1]):
            before = totals[0, edges[0, edge]]
            within = totals[0, edges[0, edge] + one] - before
            totals[1, edge] = before * np.uint64(columns) + within * edges[1, edge]

        # A stored pixel is what lies between two edges.
        for packed in range(half + one):
            y = np.uint64(row) - half + packed
            for region in range(edges.shape[1] // (columns + 1)):
                number = np.uint64(first_region + region)
                first_edge = np.uint64(region * (columns + 1))
                for column in range(np.uint64(columns)):
                    both_rows = totals[1, first_edge + column + one] - totals[1, first_edge + column]
                    pixel_sum = np.int64(both_rows >> half_bits * packed & mask)
                    level = np.int32(pixel_sum * scale + lift)
                    out[number, y, column, 0] = 0 if level < 0 else 255 if level > 255 else level
