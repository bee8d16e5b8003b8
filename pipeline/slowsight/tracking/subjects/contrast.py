"""How a frame differs from the background, once changes of light are taken out."""

from typing import NamedTuple

import numpy as np

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels

MOST_BLOCKS = 8
# The light is judged from a grid of this many pixels a side.
_GRID = 4 * MOST_BLOCKS
# The overall gain and offset are judged from every third pixel of that grid.
_GRID_STEP = 3


class LightRule(NamedTuple):
    """How a frame's light is estimated."""

    # Grey levels, added to both sides of a ratio. A darker background says little about gain.
    dark: float = 30.0
    # Squared grey levels. A background whose steps are smaller says little about gain, so the first guess stands.
    flat: float = 25.0
    # Limits on the gain.
    least_gain: float = 0.1
    most_gain: float = 10.0
    # The gain is fitted this many times, each time without the outliers of the fit before, which may be subjects.
    fits: int = 2
    # An outlier's residual is more than this many median residuals, plus this many grey levels.
    outlier_ratio: int = 4
    outlier_margin: int = 2
    # The squared correlation of the steps. With less, the scene has been rearranged, and the first guess stands.
    least_match: float = 0.6


LIGHT = LightRule()


def contrast(frame: Pixels, background: Pixels, blocks: int, rows: Pixels | None = None) -> Pixels:
    """Return the frame less the background, in the background's light. With a mask of ``rows``, other rows are zero.

    The light is a gain and an offset for the whole frame, and a gain that varies smoothly over ``blocks`` a side.
    """
    if rows is None:
        rows = np.ones(len(frame), bool)
    return _contrast(frame, background, blocks, rows)


def light_rows(height: int) -> Pixels:
    """Return a mask of the rows that the light is judged from."""
    rows = np.zeros(height, bool)
    rows[(2 * np.arange(_GRID) + 1) * height // (2 * _GRID)] = True
    return rows


@jit
def _contrast(frame: Pixels, background: Pixels, blocks: int, rows: Pixels) -> Pixels:
    height, width = frame.shape
    frame_grid = _on_grid(frame)
    background_grid = _on_grid(background)

    # level * scale + lift undoes the overall gain and offset, and adds `dark`.
    gain, offset = _gain_and_offset(frame_grid, background_grid)
    scale = np.float32(1 / gain)
    lift = np.float32(LIGHT.dark - offset / gain)
    dark = np.float32(LIGHT.dark)

    ratios = np.empty((_GRID, _GRID), np.float32)
    for i in range(_GRID):
        for j in range(_GRID):
            ratios[i, j] = max(frame_grid[i, j] * scale + lift, 1) / max(background_grid[i, j] + dark, 1)
    gains = _stretched_across(_block_medians(ratios, blocks), width)

    out = np.empty((height, width), np.float32)
    least_gain = np.float32(LIGHT.least_gain)
    for y in range(height):
        if not rows[y]:
            out[y] = 0
            continue
        low, high, share = _nearest_blocks(y, height, blocks)
        gains_above = gains[low]
        gains_below = gains[high]
        frame_row = frame[y]
        background_row = background[y]
        out_row = out[y]
        for x in range(width):
            local_gain = max(gains_above[x] + share * (gains_below[x] - gains_above[x]), least_gain)
            out_row[x] = (frame_row[x] * scale + lift) / local_gain - dark - background_row[x]
    return out


@jit
def _on_grid(picture: Pixels) -> Pixels:
    """Return the pixels at the centres of the grid's cells."""
    height, width = picture.shape
    grid = np.empty((_GRID, _GRID), np.float32)
    for i in range(_GRID):
        y = (2 * i + 1) * height // (2 * _GRID)
        for j in range(_GRID):
            x = (2 * j + 1) * width // (2 * _GRID)
            grid[i, j] = picture[y, x]
    return grid


@jit
def _stretched_across(gains: Pixels, width: int) -> Pixels:
    """Return each row of the blocks' gains, interpolated to the width of the frame."""
    blocks = len(gains)
    stretched = np.empty((blocks, width), np.float32)
    for x in range(width):
        low, high, share = _nearest_blocks(x, width, blocks)
        for block in range(blocks):
            stretched[block, x] = (1 - share) * gains[block, low] + share * gains[block, high]
    return stretched


@jit
def _nearest_blocks(pixel: int, length: int, blocks: int) -> tuple[int, int, np.float32]:
    """Return the two blocks whose centres are nearest, and how far a pixel lies from the first to the second."""
    position = (pixel + 0.5) * blocks / length - 0.5
    low = max(min(int(position), blocks - 2), 0)
    high = min(low + 1, blocks - 1)
    return low, high, np.float32(position - low)


@jit
def _gain_and_offset(frame: Pixels, background: Pixels) -> tuple[float, float]:
    """Return a frame's gain and offset, from its grid and the background's.

    The gain is fitted to the steps between neighbours, which uneven light keeps. The first guess is the median ratio.
    """
    side = _GRID // _GRID_STEP + 1
    count = side**2
    background_steps = np.empty(count, np.float32)
    frame_steps = np.empty(count, np.float32)
    ratios = np.empty(count, np.float32)
    for n in range(count):
        i = n // side * _GRID_STEP
        j = n % side * _GRID_STEP
        background_steps[n] = background[i + 1, j + 1] - background[i, j]
        frame_steps[n] = frame[i + 1, j + 1] - frame[i, j]
        ratios[n] = (frame[i, j] + LIGHT.dark) / (abs(background[i, j]) + LIGHT.dark)
    first_guess = max(_median(ratios), LIGHT.least_gain)

    gain = first_guess
    residuals = np.empty(count, np.float32)
    for _ in range(LIGHT.fits):
        for n in range(count):
            residuals[n] = abs(frame_steps[n] - gain * background_steps[n])
        limit = LIGHT.outlier_ratio * _median(residuals) + LIGHT.outlier_margin
        # Least squares, drawn towards the first guess.
        squares = LIGHT.flat * count
        products = LIGHT.flat * count * first_guess
        frame_squares = LIGHT.flat * count * first_guess**2
        for n in range(count):
            if residuals[n] <= limit:
                frame_squares += frame_steps[n] * frame_steps[n]
                squares += background_steps[n] * background_steps[n]
                products += background_steps[n] * frame_steps[n]
        if products**2 > LIGHT.least_match * squares * frame_squares:
            gain = min(max(products / squares, LIGHT.least_gain), LIGHT.most_gain)

    offsets = np.empty(count, np.float32)
    for n in range(count):
        i = n // side * _GRID_STEP
        j = n % side * _GRID_STEP
        offsets[n] = frame[i, j] - gain * background[i, j]
    return gain, _median(offsets)


@jit
def _block_medians(grid: Pixels, blocks: int) -> Pixels:
    """Return each block's median, and then the median over its neighbours, so that a subject may fill a block."""
    size = _GRID // blocks
    block = np.empty(size * size, np.float32)
    medians = np.empty((blocks, blocks), np.float32)
    for i in range(blocks):
        top = i * _GRID // blocks
        for j in range(blocks):
            left = j * _GRID // blocks
            for row in range(size):
                for column in range(size):
                    block[row * size + column] = grid[top + row, left + column]
            medians[i, j] = _median(block)

    neighbours = np.empty(9, np.float32)
    smoothed = np.empty((blocks, blocks), np.float32)
    for i in range(blocks):
        for j in range(blocks):
            for n in range(9):
                row = min(max(i + n // 3 - 1, 0), blocks - 1)
                column = min(max(j + n % 3 - 1, 0), blocks - 1)
                neighbours[n] = medians[row, column]
            smoothed[i, j] = _median(neighbours)
    return smoothed


@jit
def _median(values: Pixels) -> float:
    """Return the median by counting, which has no branch to mispredict. For so few values that beats sorting."""
    median = np.float32(np.inf)
    for n in range(len(values)):
        value = values[n]
        rank = np.int32(0)
        for other in range(len(values)):
            rank += np.int32(values[other] <= value)
        median = min(median, value) if 2 * rank > len(values) else median
    return float(median)
