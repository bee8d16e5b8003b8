"""Laying one picture over another that was cropped, stretched or mirrored.

A resampling along one axis is a matrix. So the correlations of every pair of crops, one down and one across, come from
a few matrix products.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.hierarchy import Array

GRID = 32  # Pictures are compared at this many cells a side.
_SIZES = np.exp(np.arange(-10, 8) * 0.087)  # From 0.42 to 1.84 of the other picture.
_OVERHANG, _SHIFT = 0.01, 0.036
_FAINT = 1.5  # Grey levels of detail that may be noise.


class Extent(NamedTuple):
    """A part of an axis, whose whole length is 1. A negative size runs backwards."""

    start: float = 0.0
    size: float = 1.0


class Warp(NamedTuple):
    """Where a query's picture lies in a stored one."""

    down: Extent = Extent()
    across: Extent = Extent()

    @property
    def mirrored(self) -> bool:
        return self.across.size < 0

    @property
    def scale(self) -> float:
        return float(np.sqrt(abs(self.down.size * self.across.size)))


def resampling(extents: Array, pixels: int, cells: int = GRID, blur: float = 0.0) -> Array:
    """Return for each start and size the matrix from pixels to cells. A cell averages at least ``blur`` cells."""
    start, size = np.moveaxis(np.asarray(extents, np.float32)[..., None, None], -3, 0)
    centres = (start + size * (np.arange(cells, dtype=np.float32)[:, None] + 0.5) / cells) * pixels - 0.5
    reach = np.maximum(np.abs(size) * pixels / cells * np.float32(max(blur, 1)), 1)
    weights = np.maximum(1 - np.abs(np.arange(pixels, dtype=np.float32) - centres) / reach, 0)
    matrices: Array = weights / np.maximum(weights.sum(axis=-1, keepdims=True), 0.25)
    return matrices


def resampled(frames: Array, down: Array, across: Array) -> Array:
    """Return ``(n, y, x)`` frames under two matrices."""
    count, height, width = frames.shape
    wide = (frames.reshape(-1, width).astype(np.float32, copy=False) @ across.T).reshape(count, height, -1)
    cells: Array = down @ wide
    return cells


def on_grid(frames: Array) -> Array:
    return resampled(frames, *(resampling(np.array([0, 1]), pixels) for pixels in frames.shape[1:]))


def shared_view(
    warp: Warp, box: Warp, query: tuple[int, ...], stored: tuple[int, ...]
) -> tuple[list[Array], list[Array]]:
    """Return the matrices that draw what both show, from a query's frames and from stored ones, equally sharp.

    ``box`` is where the query's picture lies in its own frames.
    """
    of_query, of_stored = [], []
    for (start, size), own, query_pixels, stored_pixels in zip(warp, box, query, stored, strict=True):
        low, high = np.sort([-start / size, (1 - start) / size]).clip(0, 1) + np.array([0.01, -0.01])
        here = own.start + low * own.size, (high - low) * own.size
        there = start + low * size, (high - low) * size
        blur = GRID / min(abs(here[1]) * query_pixels, abs(there[1]) * stored_pixels) * 1.25
        of_query.append(resampling(np.array(here), query_pixels, blur=blur))
        of_stored.append(resampling(np.array(there), stored_pixels, blur=blur))
    return of_query, of_stored


@cache
def _blurring() -> Array:
    return resampling(np.array([0, 1]), GRID, blur=6)


def detail(cells: Array) -> Array:
    """Return pictures on the grid without their broad shading, which a change of light alters."""
    fine: Array = cells - resampled(cells, _blurring(), _blurring())
    return fine


def band(pictures: Array, size: float = 1.0) -> Array:
    """Return the detail of pictures of any size, as it would be on a grid over this share of them."""
    scale = np.array([0, *pictures.shape[1:]]) / GRID * size
    fine: Array = ndimage.gaussian_filter(pictures, 0.5 * scale) - ndimage.gaussian_filter(pictures, 2 * scale)
    return fine


def edges(pictures: Array, size: float = 1.0) -> Array:
    """Return detail of about the same strength everywhere, so that no caption or subject outweighs the scene."""
    fine, scale = band(pictures, size), np.array([0, *pictures.shape[1:]]) / GRID * size
    even: Array = fine / np.sqrt(ndimage.gaussian_filter(fine**2, 3 * scale) + _FAINT**2)
    return even


@cache
def _everywhere() -> tuple[Array, Array]:
    extents = []
    for size in _SIZES:
        spare = abs(1 - size) / 2 + _OVERHANG * (size != 1)
        shifts = np.linspace(-spare, spare, 2 * round(spare / _SHIFT / max(size, 0.8) ** 2) + 1)
        extents += [((1 - size) / 2 + shift, size) for shift in shifts]
    return np.array(extents), resampling(np.array(extents), GRID)


def _correlations(query: Array, stored: Array, down: Array, across: Array) -> Array:
    """Return the correlation of a stack on the grid with a stored stack, under each pair of matrices."""
    rows = (down[:, None] @ stored).reshape(len(down), -1, stored.shape[2])
    products = (query.reshape(-1, GRID).T @ rows).reshape(len(down), -1) @ across.reshape(len(across), -1).T
    grams = [(each.swapaxes(1, 2) @ each).reshape(len(each), -1) for each in (rows, across)]
    found: Array = products / np.sqrt(np.maximum(grams[0] @ grams[1].T, 0) * np.square(query).sum() + 1e-6)
    return found


def best_warp(query: Array, stored: Array, mirrored: bool) -> tuple[Warp, float]:
    """Return the best of all warps between stacks without shading, and its correlation. ``query`` is on the grid."""
    extents, matrices = _everywhere()
    found = _correlations(query[..., ::-1] if mirrored else query, on_grid(stored), matrices, matrices)
    # Among many warps one fits by chance, so a stronger one must fit better.
    costs = 0.04 * np.abs(np.log(extents[:, 1])) + 0.01 * (extents[:, 1] != 1)
    row, column = np.unravel_index((found - costs[:, None] - costs).argmax(), found.shape)
    start, size = extents[column]
    warp = Warp(Extent(*extents[row]), Extent(start + size, -size) if mirrored else Extent(start, size))
    return warp, float(found[row, column])


def nudged(warp: Warp, query: Array, stored: Array) -> Warp:
    """Return the best warp near one, by moving each edge."""
    first, last = (each.ravel() for each in np.meshgrid(*[np.arange(-2, 3)] * 2))
    for step in (0.01, 0.003):
        options = [np.column_stack([start + first * step, size + (last - first) * step]) for start, size in warp]
        matrices = [resampling(each, pixels) for each, pixels in zip(options, stored.shape[1:], strict=True)]
        moves = 0.01 * step * (first**2 + last**2)
        best = divmod(int((_correlations(query, stored, *matrices) - moves[:, None] - moves).argmax()), len(first))
        warp = Warp(*(Extent(*each[number]) for each, number in zip(options, best, strict=True)))
    return warp
