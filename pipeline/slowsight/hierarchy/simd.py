"""A matrix product that gathers its rows as it reads them, and can exponentiate before it stores.

BLAS can do neither, and copying windows and sweeping over exponents take as long as its arithmetic. The
inner tile is written in LLVM's portable vectors, since a compiler will not keep it in registers unaided.
Each result is summed in one fixed order, whatever the block, the tile or the width of the vectors.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.hierarchy.kernels import LOWEST_EXPONENT

_, _, _PROCESSOR_FEATURES = cpu_target.target_context.codegen().magic_tuple()
_HAS_AVX512 = "+avx512f" in _PROCESSOR_FEATURES
# The floats in one vector.
LANES = 16 if _HAS_AVX512 else 8
# The rows of one tile. A tile of results, ROWS by up to three vectors, must fit in the registers.
ROWS = 8 if _HAS_AVX512 else 4
_HALF = LANES // 2

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FLOAT_BYTES = 4
_CACHE_LINE_BYTES = 64
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_TAYLOR_DEGREE = 6


@jit
def _aligned(size: int) -> Array:
    """Return an empty array of ``size`` floats that begins at the start of a cache line."""
    line_floats = _CACHE_LINE_BYTES // _FLOAT_BYTES
    room = np.empty(size + line_floats, np.float32)
    bytes_into_line = np.int64(room.ctypes.data) % _CACHE_LINE_BYTES
    start = line_floats - bytes_into_line // _FLOAT_BYTES
    return room[start : start + size]


def packed(matrix: Array) -> Array:
    """Return the right-hand matrix as aligned panels of one tile's width: ``(panels, rows, width)``.

    If its columns fill only one and a half vectors, that half is written twice, for `_HalfTileEmitter`.
    """
    rows = len(matrix)
    columns: int = matrix.shape[1]

    def padding(width: int) -> int:
        return -columns % width

    width = LANES if columns <= LANES else min(3 * LANES, 2 * LANES, key=padding)
    padded = np.pad(matrix, ((0, 0), (0, padding(width))))
    if LANES < columns <= LANES + _HALF:
        padded[:, -_HALF:] = padded[:, LANES:-_HALF]
    panels = _aligned(padded.size).reshape(-1, rows, width)
    panels[:] = padded.reshape(rows, -1, width).swapaxes(0, 1)
    return panels


# The functions that take a `builder` compute nothing. They write the LLVM instructions that will.


def _broadcast(builder: Any, scalar: Any) -> Any:
    """Emit a vector with the scalar in every lane."""
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(0))


def _multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    """Emit left·right + addend, on vectors."""
    signature = ir.FunctionType(_FLOATS, [_FLOATS, _FLOATS, _FLOATS])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{LANES}f32")
    return builder.call(function, [left, right, addend])


def _exp(builder: Any, x: Any) -> Any:
    """Emit exp(x) for x clipped to [LOWEST_EXPONENT, 0], as 2ⁿ·exp(r) with |r| ≤ ½·ln 2 and Taylor's series."""
    highest = _FLOATS(0.0)
    lowest = _FLOATS(LOWEST_EXPONENT)
    x = builder.select(builder.fcmp_ordered("<", x, highest), x, highest)
    x = builder.select(builder.fcmp_ordered(">", x, lowest), x, lowest)

    # Adding this rounds to a whole number n, and leaves n and the exponent's bias in the low bits.
    shift = _FLOATS(1.5 * 2**_MANTISSA_BITS + _EXPONENT_BIAS)
    shifted = _multiply_add(builder, x, _FLOATS(1 / math.log(2)), shift)
    n = builder.fsub(shifted, shift)
    r = _multiply_add(builder, n, _FLOATS(-math.log(2)), x)

    series = _FLOATS(1 / math.factorial(_TAYLOR_DEGREE))
    for power in reversed(range(_TAYLOR_DEGREE)):
        series = _multiply_add(builder, series, r, _FLOATS(1 / math.factorial(power)))

    exponent_bits = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    two_to_the_n = builder.bitcast(exponent_bits, _FLOATS)
    return builder.fmul(series, two_to_the_n)


class _TileEmitter:
    """Writes the instructions for one tile: ROWS rows of `product`'s result, over the columns of one panel."""

    def __init__(self, builder: Any, vectors: int, row: Any, panel: Any) -> None:
        self.builder = builder
        self.vectors = vectors  # The width of a panel.
        self.row = row  # The tile's first row.
        self.panel = panel
        self.integer = row.type
        self.sums = [self._zeros() for _ in range(ROWS)]

    def _zeros(self) -> list[Any]:
        return [cgutils.alloca_once_value(self.builder, _FLOATS(0.0)) for _ in range(self.vectors)]

    def _advance(self, pointer: Any, offset: Any) -> Any:
        return self.builder.gep(pointer, [offset], inbounds=True)

    def _load(self, pointer: Any, offset: Any, align: int | None = None) -> Any:
        return self.builder.load(self._advance(pointer, offset), align=align)

    def accumulate(self, cells: Any, starts: Any, runs: Any, run_length: Any, panels: Any) -> None:
        """Emit the loops that add the product of the gathered rows and the panel to the sums."""
        builder = self.builder
        tile_starts = self._advance(starts.data, self.row)
        rows = [self._advance(cells.data, self._load(tile_starts, self.integer(i))) for i in range(ROWS)]
        width = self.integer(self.vectors)
        first_line = builder.mul(self.panel, builder.extract_value(panels.shape, 1))
        all_weights = builder.bitcast(panels.data, _FLOATS.as_pointer())
        panel_weights = self._advance(all_weights, builder.mul(first_line, width))

        with cgutils.for_range(builder, runs.nitems) as run:
            run_start = self._load(runs.data, run.index)
            with cgutils.for_range(builder, run_length) as cell:
                line = builder.add(builder.mul(run.index, run_length), cell.index)
                line_weights = self._advance(panel_weights, builder.mul(line, width))
                self._add_outer_product(rows, builder.add(run_start, cell.index), line_weights)

    def _add_outer_product(self, rows: list[Any], offset: Any, line_weights: Any) -> None:
        """Emit the sum of one cell of each row times one line of the panel."""
        builder = self.builder
        weights = [self._load(line_weights, self.integer(j), _FLOAT_BYTES) for j in range(self.vectors)]
        for row, row_sums in zip(rows, self.sums, strict=True):
            value = _broadcast(builder, self._load(row, offset))
            for weight, total in zip(weights, row_sums, strict=True):
                self._add_product(value, weight, total)

    def _add_product(self, value: Any, weight: Any, total: Any) -> None:
        builder = self.builder
        builder.store(_multiply_add(builder, value, weight, builder.load(total)), total)

    def exponentiate(self) -> None:
        """Emit the replacement of every sum by its exponential."""
        builder = self.builder
        for row_sums in self.sums:
            for total in row_sums:
                builder.store(_exp(builder, builder.load(total)), total)

    def store(self, out: Any) -> None:
        """Emit the stores of the sums, from right to left. `product` explains that order."""
        builder = self.builder
        columns = builder.extract_value(out.shape, 1)
        first_column = builder.mul(self.panel, self.integer(self.vectors * LANES))
        for j in reversed(range(self.vectors)):
            column = builder.add(first_column, self.integer(j * LANES))
            for i, row_sums in enumerate(self.sums):
                row = builder.add(self.row, self.integer(i))
                address = self._advance(out.data, builder.add(builder.mul(row, columns), column))
                vector_address = builder.bitcast(address, _FLOATS.as_pointer())
                builder.store(builder.load(row_sums[j]), vector_address, align=_FLOAT_BYTES)


class _HalfTileEmitter(_TileEmitter):
    """Writes a tile of one and a half vectors. Two rows share each second vector, which saves a quarter of the work."""

    def _add_outer_product(self, rows: list[Any], offset: Any, line_weights: Any) -> None:
        builder = self.builder
        whole, halves = (self._load(line_weights, self.integer(j), _FLOAT_BYTES) for j in range(2))
        half_of_each = _INTEGERS([*range(_HALF), *range(LANES + _HALF, 2 * LANES)])
        for i in range(0, ROWS, 2):
            upper, lower = (_broadcast(builder, self._load(row, offset)) for row in rows[i : i + 2])
            self._add_product(upper, whole, self.sums[i][0])
            self._add_product(lower, whole, self.sums[i + 1][0])
            self._add_product(builder.shuffle_vector(upper, lower, half_of_each), halves, self.sums[i][1])

    def accumulate(self, cells: Any, starts: Any, runs: Any, run_length: Any, panels: Any) -> None:
        """Emit the loops, and then hand each lower row its half of the shared sum."""
        super().accumulate(cells, starts, runs, run_length, panels)
        builder = self.builder
        swapped = _INTEGERS([*range(_HALF, LANES), *range(_HALF)])
        for i in range(0, ROWS, 2):
            both = builder.load(self.sums[i][1])
            builder.store(builder.shuffle_vector(both, both, swapped), self.sums[i + 1][1])


def _tile(vectors: int, emitter: type[_TileEmitter] = _TileEmitter) -> Any:
    """Return the Numba intrinsic that computes one tile, for panels that are ``vectors`` wide."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def array(position: int) -> Any:
            array_class = context.make_array(signature.args[position])
            return array_class(context, builder, arguments[position])

        cells, starts, runs, panels, out = map(array, range(5))
        run_length, exponentiate, row, panel = arguments[5:]
        tile = emitter(builder, vectors, row, panel)
        tile.accumulate(cells, starts, runs, run_length, panels)
        with builder.if_then(exponentiate):
            tile.exponentiate()
        tile.store(out)
        return context.get_dummy_value()

    def typed(
        _: Any,
        cells: Any,
        starts: Any,
        runs: Any,
        panels: Any,
        out: Any,
        length: Any,
        exponentiate: Any,
        row: Any,
        panel: Any,
    ) -> Any:
        signature = types.void(cells, starts, runs, panels, out, types.int64, types.boolean, types.int64, types.int64)
        return signature, emit

    return intrinsic(typed)


_tile_of_one = _tile(1)
_tile_of_one_and_a_half = _tile(2, _HalfTileEmitter)
_tile_of_two = _tile(2)
_tile_of_three = _tile(3)


@jit
def product(
    cells: Array, starts: Array, runs: Array, length: int, panels: Array, columns: int, exponentiate: bool
) -> Array:
    """Multiply rows gathered from the flat array ``cells`` by a `packed` matrix that has ``columns`` columns.

    Row i is the runs of ``length`` cells that begin at ``starts[i] + runs``, joined. There must be a
    multiple of ROWS starts. Nothing is checked.
    """
    # Masked stores are slow on AMD's processors, so the padding after a row is stored too, over the next rows. Columns
    # go from right to left, and rows downwards, so that the true values always come later.
    size = len(starts) * columns
    with_padding = _aligned(size + panels.shape[2])
    out = with_padding[:size].reshape(len(starts), columns)
    for row in range(0, len(starts), ROWS):
        for panel in range(len(panels) - 1, -1, -1):
            if panels.shape[2] == LANES:
                _tile_of_one(cells, starts, runs, panels, out, length, exponentiate, row, panel)
            elif columns <= LANES + _HALF:
                _tile_of_one_and_a_half(cells, starts, runs, panels, out, length, exponentiate, row, panel)
            elif panels.shape[2] == 2 * LANES:
                _tile_of_two(cells, starts, runs, panels, out, length, exponentiate, row, panel)
            else:
                _tile_of_three(cells, starts, runs, panels, out, length, exponentiate, row, panel)
    return out
