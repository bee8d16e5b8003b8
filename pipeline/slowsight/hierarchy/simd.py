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

from slowsight.hierarchy import Array
from slowsight.hierarchy.kernels import LOWEST_EXPONENT
from slowsight.jit import jit

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
# A tile of results, ROWS by up to three vectors, must fit in the registers.
LANES, ROWS = (16, 8) if "+avx512f" in _FEATURES else (8, 4)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


@jit
def _aligned(size: int) -> Array:
    """Room for so many floats, from the start of a cache line."""
    room = np.empty(size + 16, np.float32)
    start = 16 - np.int64(room.ctypes.data) % 64 // 4
    return room[start : start + size]


def packed(matrix: Array) -> Array:
    """The right-hand matrix as aligned panels of one tile's width: ``(panels, rows, width)``."""
    rows, columns = matrix.shape
    width = LANES if columns <= LANES else min((3 * LANES, 2 * LANES), key=lambda width: -columns % width)
    padded = np.pad(matrix, ((0, 0), (0, -columns % width)))
    panels = _aligned(padded.size).reshape(-1, rows, width)
    panels[:] = padded.reshape(rows, -1, width).swapaxes(0, 1)
    return panels


def _splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(0))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _multiply_add(builder: Any, *operands: Any) -> Any:
    vectors = (_FLOATS(x) if isinstance(x, float) else x for x in operands)
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *vectors)


def _exp(builder: Any, x: Any) -> Any:
    """exp(x) for x clipped to [LOWEST_EXPONENT, 0], as 2ⁿ·exp(r) with |r| ≤ ½·ln 2 and Taylor's series."""
    for comparison, limit in (("<", 0.0), (">", LOWEST_EXPONENT)):
        x = builder.select(builder.fcmp_ordered(comparison, x, _FLOATS(limit)), x, _FLOATS(limit))
    shift = 1.5 * 2**23 + 127  # Adding this rounds to a whole number, and leaves n + 127 in the low bits.
    shifted = _multiply_add(builder, x, 1 / math.log(2), shift)
    r = _multiply_add(builder, builder.fsub(shifted, _FLOATS(shift)), -math.log(2), x)
    series: Any = 1 / math.factorial(6)
    for power in range(5, -1, -1):
        series = _multiply_add(builder, series, r, 1 / math.factorial(power))
    return builder.fmul(
        series, builder.bitcast(builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(23)), _FLOATS)
    )


def _tile(vectors: int) -> Any:
    """The code for ROWS rows of `product`'s result, from ``row``, over the columns of one panel."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells, starts, runs, panels, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:5], arguments, strict=False)
        )
        length, exponentiate, row, panel = arguments[5:]
        index, columns = row.type, builder.extract_value(out.shape, 1)

        def at(pointer: Any, offset: Any) -> Any:
            return builder.gep(pointer, [index(offset) if isinstance(offset, int) else offset], inbounds=True)

        sums = [[cgutils.alloca_once_value(builder, _FLOATS(0.0)) for _ in range(vectors)] for _ in range(ROWS)]
        rows = [at(cells.data, builder.load(at(at(starts.data, row), i))) for i in range(ROWS)]
        weights = at(
            builder.bitcast(panels.data, _FLOATS.as_pointer()),
            builder.mul(builder.mul(panel, builder.extract_value(panels.shape, 1)), index(vectors)),
        )
        with cgutils.for_range(builder, runs.nitems) as run:
            offset = builder.load(at(runs.data, run.index))
            with cgutils.for_range(builder, length) as k:
                line = at(weights, builder.mul(builder.add(builder.mul(run.index, length), k.index), index(vectors)))
                right = [builder.load(at(line, j), align=4) for j in range(vectors)]
                for start, totals in zip(rows, sums, strict=True):
                    left = _splat(builder, builder.load(at(start, builder.add(offset, k.index))))
                    for vector, total in zip(right, totals, strict=True):
                        builder.store(_multiply_add(builder, left, vector, builder.load(total)), total)

        with builder.if_then(exponentiate):
            for total in (total for totals in sums for total in totals):
                builder.store(_exp(builder, builder.load(total)), total)
        for j in reversed(range(vectors)):
            column = builder.add(builder.mul(panel, index(vectors * LANES)), index(j * LANES))
            for i, totals in enumerate(sums):
                place = at(out.data, builder.add(builder.mul(builder.add(row, index(i)), columns), column))
                builder.store(builder.load(totals[j]), builder.bitcast(place, _FLOATS.as_pointer()), align=4)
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
        return types.void(cells, starts, runs, panels, out, types.int64, types.boolean, types.int64, types.int64), emit

    return intrinsic(typed)


_tile_of_one, _tile_of_two, _tile_of_three = _tile(1), _tile(2), _tile(3)


@jit
def product(
    cells: Array, starts: Array, runs: Array, length: int, panels: Array, columns: int, exponentiate: bool
) -> Array:
    """Multiply rows gathered from the flat array ``cells`` by a `packed` matrix of so many columns.

    Row i is the runs of ``length`` cells that begin at ``starts[i] + runs``, joined. There must be a
    multiple of ROWS starts. Nothing is checked.
    """
    # Masked stores are slow on AMD's processors, so the padding after a row is stored too, over the next rows. Columns
    # go from right to left, and rows downwards, so that the true values always come later.
    size = len(starts) * columns
    out = _aligned(size + panels.shape[2])[:size].reshape(len(starts), columns)
    for row in range(0, len(starts), ROWS):
        for panel in range(len(panels) - 1, -1, -1):
            if panels.shape[2] == LANES:
                _tile_of_one(cells, starts, runs, panels, out, length, exponentiate, row, panel)
            elif panels.shape[2] == 2 * LANES:
                _tile_of_two(cells, starts, runs, panels, out, length, exponentiate, row, panel)
            else:
                _tile_of_three(cells, starts, runs, panels, out, length, exponentiate, row, panel)
    return out
