"""Laying one picture over another that was cropped, stretched or mirrored, and finding the detail of pictures."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.core.jit import jit

GRID = 32  # Pictures are compared at this many cells a side.

# The rows of the grid that are left without its bottom third, and without its top third. Captions lie there.
UPPER_ROWS = slice(None, -GRID // 3)
LOWER_ROWS = slice(GRID // 3, None)


@dataclass(frozen=True)
class DetailRule:
    """What counts as a picture's detail. Broad shading does not, since a change of light alters it."""

    # Cells. The reach of the blur that gives the shading of a picture on the grid.
    shading: float = 6
    # Cells. The standard deviations of the two Gaussians whose difference is the detail of a picture of any size.
    fine_sigma: float = 0.5
    coarse_sigma: float = 2
    # Cells. The standard deviation of the neighbourhood within which the strength of detail is evened out.
    contrast_sigma: float = 3
    # Grey levels of detail that may be noise.
    faint: float = 1.5
    # Pixels of the coarser picture that a cell averages at least, so that both pictures are equally sharp.
    shared_blur: float = 1.25
    # The share of the shared view that is left out at each edge.
    trim: float = 0.01


DETAIL = DetailRule()


class Extent(NamedTuple):
    """A part of an axis, whose whole length is 1. A negative size runs backwards."""

    start: float = 0.0
    size: float = 1.0


class Warp(NamedTuple):
    """Where one picture lies in another. By default it fills it."""

    down: Extent = Extent()
    across: Extent = Extent()

    @property
    def mirrored(self) -> bool:
        return self.across.size < 0

    @property
    def scale(self) -> float:
        """The geometric mean of the two sizes."""
        return float(np.sqrt(abs(self.down.size * self.across.size)))

    def distance(self, other: "Warp") -> float:
        """Return the greatest difference of a start or a size."""
        return float(np.abs(np.subtract(self, other)).max())


class Resampler(NamedTuple):
    """The matrices from pixels to cells along each axis."""

    down: Array
    across: Array

    @classmethod
    def of(cls, warp: Warp, shape: tuple[int, ...], cells: tuple[int, ...] = (GRID, GRID)) -> "Resampler":
        """Make the resampler that draws a part of pictures of a ``(y, x)`` shape."""
        return cls(_matrix(warp.down, shape[0], cells[0]), _matrix(warp.across, shape[1], cells[1]))

    def apply(self, frames: Array) -> Array:
        """Return ``(n, y, x)`` frames as cells."""
        count, height, width = frames.shape
        rows = frames.reshape(-1, width).astype(np.float32, copy=False)
        cells: Array = self.down @ (rows @ self.across.T).reshape(count, height, len(self.across))
        return cells

    def transposed(self) -> "Resampler":
        """Return the resampler that turns weights on cells into weights on pixels."""
        return Resampler(self.down.T, self.across.T)


def resampling(extents: Array, pixels: int, cells: int = GRID, blur: float = 0.0) -> Array:
    """Return the matrix from pixels to cells for each start and size. A cell averages at least ``blur`` cells."""
    matrices = np.zeros((len(extents), cells, pixels), np.float32)
    _fill_weights(matrices, np.ascontiguousarray(extents, float), float(max(blur, 1)))
    return matrices


def _matrix(extent: Extent, pixels: int, cells: int = GRID, blur: float = 0.0) -> Array:
    matrix: Array = resampling(np.array([extent]), pixels, cells, blur)[0]
    return matrix


@jit
def _fill_weights(matrices: Array, extents: Array, blur: float) -> None:
    """Give each cell a triangle of weights around its centre."""
    count, cells, pixels = matrices.shape
    for number in range(count):
        start = extents[number, 0]
        size = extents[number, 1]
        reach = max(abs(size) * pixels / cells * blur, 1.0)
        for cell in range(cells):
            centre = (start + size * (cell + 0.5) / cells) * pixels - 0.5
            first = max(int(centre - reach + 1), 0)
            stop = min(int(centre + reach + 1), pixels)
            total = 0.0
            for pixel in range(first, stop):
                total += max(1 - abs(pixel - centre) / reach, 0.0)
            # A cell that lies almost wholly outside the picture fades out, and is not scaled up.
            total = max(total, 0.25)
            for pixel in range(first, stop):
                matrices[number, cell, pixel] = max(1 - abs(pixel - centre) / reach, 0.0) / total


def shared_view(
    warp: Warp, box: Warp, query_shape: tuple[int, ...], stored_shape: tuple[int, ...]
) -> tuple[Resampler, Resampler]:
    """Return the resamplers that draw what both pictures show, equally sharp, from query and from stored frames.

    ``box`` is where the query's picture lies in its frames, and ``warp`` where it lies in the stored frames.
    """
    query_down, stored_down = _shared_axis(warp.down, box.down, query_shape[0], stored_shape[0])
    query_across, stored_across = _shared_axis(warp.across, box.across, query_shape[1], stored_shape[1])
    return Resampler(query_down, query_across), Resampler(stored_down, stored_across)


def _shared_axis(warp: Extent, box: Extent, query_pixels: int, stored_pixels: int) -> tuple[Array, Array]:
    first, last = sorted([-warp.start / warp.size, (1 - warp.start) / warp.size])
    low = min(max(first, 0), 1) + DETAIL.trim
    high = min(max(last, 0), 1) - DETAIL.trim
    in_query = Extent(box.start + low * box.size, (high - low) * box.size)
    in_stored = Extent(warp.start + low * warp.size, (high - low) * warp.size)
    fewest_pixels = min(abs(in_query.size) * query_pixels, abs(in_stored.size) * stored_pixels)
    blur = GRID / fewest_pixels * DETAIL.shared_blur
    return _matrix(in_query, query_pixels, blur=blur), _matrix(in_stored, stored_pixels, blur=blur)


@cache
def _shading() -> Resampler:
    blurring = _matrix(Extent(), GRID, blur=DETAIL.shading)
    return Resampler(blurring, blurring)


def detail(cells: Array) -> Array:
    """Return pictures on the grid without their broad shading."""
    fine: Array = cells - _shading().apply(cells)
    return fine


def band_passed(pictures: Array, size: float = 1.0) -> Array:
    """Return the detail of pictures of any shape, as it would be on a grid that covers ``size`` of each side."""
    fine: Array = _blurred(pictures, DETAIL.fine_sigma * size) - _blurred(pictures, DETAIL.coarse_sigma * size)
    return fine


def edges(pictures: Array, size: float = 1.0) -> Array:
    """Return detail of about the same strength everywhere, so that no caption or subject outweighs the scene."""
    fine = band_passed(pictures, size)
    energy = _blurred(fine**2, DETAIL.contrast_sigma * size)
    even: Array = fine / np.sqrt(energy + DETAIL.faint**2)
    return even


def _blurred(pictures: Array, cells: float) -> Array:
    """Return pictures under a Gaussian blur, whose standard deviation is so many cells of a grid that covers them."""
    # The rounding lets most blurs share their matrices.
    down, across = (_gaussian(pixels, round(cells * pixels / GRID, 2)) for pixels in pictures.shape[1:])
    return Resampler(down, across).apply(pictures)


@lru_cache(maxsize=128)
def _gaussian(pixels: int, sigma: float) -> Array:
    matrix: Array = ndimage.gaussian_filter(np.eye(pixels, dtype=np.float32), (sigma, 0))
    return matrix
