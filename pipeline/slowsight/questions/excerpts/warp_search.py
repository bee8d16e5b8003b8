"""Finding the warp that lays one picture over another.

A resampling along one axis is a matrix. So the correlations of every pair of crops, one down and one across, come from
a few matrix products.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.questions.excerpts.warps import GRID, Extent, Resampler, Warp, resampling


@dataclass(frozen=True)
class WarpSearchRule:
    """Which crops are tried along each axis. Lengths are shares of the stored picture's side."""

    # Sizes are exp(n × size_step) for n from smallest to largest: 0.42 to 1.84.
    size_step: float = 0.087
    smallest: int = -10
    largest: int = 7
    # The step between the shifts of a full-sized crop.
    shift: float = 0.036
    # Smaller crops are shifted in finer steps, down to this size.
    finest_size: float = 0.8
    # How far a crop may reach past the edge.
    overhang: float = 0.01
    # Correlation. Among many warps one fits by chance, so any change of size costs this much,
    resize_cost: float = 0.01
    # and this much more for each unit of the size's logarithm.
    size_cost: float = 0.04
    # The steps by which the edges of a warp are then moved, in turn.
    nudges: tuple[float, ...] = (0.01, 0.003)
    # The most steps that an edge moves each way.
    nudge_reach: int = 2
    # Correlation. A move of n steps costs this × step × n².
    nudge_cost: float = 0.01


WARP_SEARCH = WarpSearchRule()


@dataclass(frozen=True)
class _Crops:
    """The start and size of each crop that is tried along an axis, its matrix, and what choosing it costs."""

    extents: Array
    matrices: Array
    costs: Array

    @cached_property
    def by_cell(self) -> Array:
        """The matrices as ``(cell, pixel, crop)``."""
        return np.ascontiguousarray(self.matrices.transpose(1, 2, 0))

    @cached_property
    def spans(self) -> Array:
        """The start and stop of the pixels on which each cell draws, as ``(crop, cell, 2)``. They are few."""
        spans = np.zeros((*self.matrices.shape[:2], 2), np.int64)
        _find_spans(self.matrices, spans)
        return spans


def best_warp(query: Array, stored: Array, mirrored: bool) -> tuple[Warp, float]:
    """Return the best of all warps between two stacks of detail, and its correlation. ``query`` is on the grid."""
    return best_warps(query, stored, [mirrored])[0]


def best_warps(query: Array, stored: Array, ways: Sequence[bool]) -> list[tuple[Warp, float]]:
    """Return what `best_warp` gives for each of some values of ``mirrored``. They share much of the work."""
    crops = _all_crops()
    queries = np.stack([query[..., ::-1] if mirrored else query for mirrored in ways])
    stored_cells = Resampler.of(Warp(), stored.shape[1:]).apply(stored)
    fitted = []
    for mirrored, fits in zip(ways, _correlations(queries, stored_cells, crops, crops), strict=True):
        (down, across), fit = _best_pair(fits, crops, crops)
        if mirrored:
            across = Extent(across.start + across.size, -across.size)
        fitted.append((Warp(down, across), fit))
    return fitted


def nudged(warp: Warp, query: Array, stored: Array) -> Warp:
    """Return the best warp near a given one, by moving each of its four edges."""
    moves = np.arange(-WARP_SEARCH.nudge_reach, WARP_SEARCH.nudge_reach + 1)
    start_moves = np.tile(moves, len(moves))
    end_moves = np.repeat(moves, len(moves))
    height, width = stored.shape[1:]

    def options(extent: Extent, step: float, pixels: int) -> _Crops:
        extents = np.column_stack([extent.start + start_moves * step, extent.size + (end_moves - start_moves) * step])
        costs = WARP_SEARCH.nudge_cost * step * (start_moves**2 + end_moves**2)
        return _Crops(extents, resampling(extents, pixels), costs)

    for step in WARP_SEARCH.nudges:
        downs = options(warp.down, step, height)
        acrosses = options(warp.across, step, width)
        (fits,) = _correlations(query[None], stored, downs, acrosses)
        warp, _ = _best_pair(fits, downs, acrosses)
    return warp


def _best_pair(fits: Array, downs: _Crops, acrosses: _Crops) -> tuple[Warp, float]:
    net = fits - acrosses.costs[:, None]
    net -= downs.costs
    across, down = divmod(int(net.argmax()), len(downs.costs))
    warp = Warp(Extent(*downs.extents[down].tolist()), Extent(*acrosses.extents[across].tolist()))
    return warp, float(fits[across, down])


@cache
def _all_crops() -> _Crops:
    rule = WARP_SEARCH
    pairs = []
    for size in np.exp(np.arange(rule.smallest, rule.largest + 1) * rule.size_step):
        room = 0.0 if size == 1 else abs(1 - size) / 2 + rule.overhang
        steps_each_way = round(room / rule.shift / max(size, rule.finest_size) ** 2)
        centred = (1 - size) / 2
        pairs += [(centred + shift, size) for shift in np.linspace(-room, room, 2 * steps_each_way + 1)]
    extents = np.array(pairs)
    sizes = extents[:, 1]
    costs = rule.size_cost * np.abs(np.log(sizes)) + np.where(sizes == 1, 0, rule.resize_cost)
    return _Crops(extents, resampling(extents, GRID), costs.astype(np.float32))


def _correlations(queries: Array, stored: Array, downs: _Crops, acrosses: _Crops) -> Array:
    """Return the correlation of stacks on the grid with a stored stack, by query, crop across and crop down."""
    width = stored.shape[2]
    count = len(downs.matrices)
    queries = queries.astype(np.float32, copy=False)
    columns = np.ascontiguousarray(stored.swapaxes(1, 2), np.float32)
    rows = (columns[:, None] @ downs.by_cell).reshape(-1, width, count)
    query_columns = queries.reshape(len(queries), -1, GRID).swapaxes(1, 2)
    row_products = (query_columns @ rows.reshape(len(rows), -1)).reshape(len(queries), GRID, width, count)

    spans = acrosses.spans
    column_products = np.zeros((width, np.diff(spans).max(initial=1), count), np.float32)
    _multiply_columns(rows, column_products)
    products = np.zeros((len(queries), len(spans), count), np.float32)
    squares = np.zeros((len(spans), count), np.float32)
    _resample_across(acrosses.matrices, spans, row_products, column_products, products, squares)
    query_squares = np.square(queries[0]).sum()  # The queries differ only in their way round.
    products /= np.sqrt(np.maximum(squares, 0) * query_squares + 1e-6)
    return products


@jit
def _find_spans(matrices: Array, spans: Array) -> None:
    count, cells, pixels = matrices.shape
    for number in range(count):
        for cell in range(cells):
            start = 0
            while start < pixels and matrices[number, cell, start] == 0:
                start += 1
            stop = start
            while stop < pixels and matrices[number, cell, stop] != 0:
                stop += 1
            spans[number, cell, 0] = start
            spans[number, cell, 1] = stop


@jit
def _multiply_columns(rows: Array, products: Array) -> None:
    """Sum over the rows the product of each column with itself and with each of the next few, for each crop down."""
    width, band, count = products.shape
    for row in range(len(rows)):
        for column in range(width):
            for offset in range(min(band, width - column)):
                for down in range(count):
                    products[column, offset, down] += rows[row, column, down] * rows[row, column + offset, down]


@jit
def _resample_across(
    matrices: Array,
    spans: Array,
    row_products: Array,
    column_products: Array,
    products: Array,
    squares: Array,
) -> None:
    """Sum, for each pair of crops, the stored cells' products with each query and with themselves."""
    queries, acrosses, count = products.shape
    for across in range(acrosses):
        for cell in range(GRID):
            stop = spans[across, cell, 1]
            for pixel in range(spans[across, cell, 0], stop):
                weight = matrices[across, cell, pixel]
                for query in range(queries):
                    for down in range(count):
                        products[query, across, down] += weight * row_products[query, cell, pixel, down]
                for offset in range(stop - pixel):
                    both = weight * matrices[across, cell, pixel + offset]
                    if offset:
                        both += both
                    for down in range(count):
                        squares[across, down] += both * column_products[pixel, offset, down]
