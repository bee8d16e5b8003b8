"""Small grey pictures of frames, and their patches."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from slowsight.core.arrays import Array
from slowsight.readers.framing import to_grey

CELL = 4  # Pixels of a grey frame: the side of a cell, which is also the step from one patch to the next.
_LARGEST_SIDE = 128  # Pixels. Larger frames are reduced to this height and width.
_PATCH_CELLS = 2
_PICTURE_CELL = CELL // 2  # A picture has half the pixels a side of a grey frame.
_PATCH_SIDE = _PATCH_CELLS * _PICTURE_CELL
PATCH_PIXELS = _PATCH_SIDE**2
_BLACK = 8  # Grey levels that are added to every pixel, so that a black patch has a direction.


def grid_of(frame_shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the rows and columns of cells into which a frame is divided."""
    rows, columns = (max(min(side, _LARGEST_SIDE) // CELL, _PATCH_CELLS) for side in frame_shape[:2])
    return rows, columns


def grey_of(frames: Array) -> Array:
    """Return ``(n, y, x, channel)`` frames in grey, as uint8, at a size that is a whole number of cells."""
    rows, columns = grid_of(frames.shape[1:])
    grey = to_grey(frames).astype(np.uint8, copy=False)
    if grey.shape[1:] == (rows * CELL, columns * CELL):
        return grey
    resized = np.empty((len(grey), rows * CELL, columns * CELL), np.uint8)
    for number, frame in enumerate(grey):
        picture = Image.fromarray(frame).resize((columns * CELL, rows * CELL), Image.Resampling.BOX)
        resized[number] = np.asarray(picture)
    return resized


def halved(grey: Array) -> Array:
    """Return pictures of half the height and width. The blur weakens noise, ripples and rain more than solid things."""
    sum_type = np.uint16 if grey.dtype == np.uint8 else np.float32
    padded: Array = np.pad(grey, ((0, 0), (1, 1), (1, 1)), mode="edge").astype(sum_type)
    rows = padded[:, :-3:2] + 3 * (padded[:, 1:-2:2] + padded[:, 2:-1:2]) + padded[:, 3::2]
    # Summing at every column and then taking every second is quicker than summing with a stride.
    sums = rows[..., :-3] + 3 * (rows[..., 1:-2] + rows[..., 2:-1]) + rows[..., 3:]
    pictures: Array = sums[..., ::2].astype(np.float32)
    pictures /= 64
    return pictures


def patches_of(pictures: Array) -> Array:
    """Return the patches of `halved` pictures as ``(place, n, pixel)``. Places are in reading order."""
    by_pixel = np.ascontiguousarray(pictures.transpose(1, 2, 0)) + np.float32(_BLACK)
    windows = sliding_window_view(by_pixel, (_PATCH_SIDE, _PATCH_SIDE), axis=(0, 1))[::_PICTURE_CELL, ::_PICTURE_CELL]
    # Time is the last axis in memory, so that this copies long runs.
    return windows.transpose(0, 1, 3, 4, 2).reshape(-1, PATCH_PIXELS, len(pictures)).mT


def energies(patches: Array) -> Array:
    """Return the sum of the squares of each patch's pixels."""
    sums: Array = np.einsum("pni,pni->pn", patches, patches)
    return sums


def directions(patches: Array) -> Array:
    """Return patches at unit length, which takes out how brightly each is lit."""
    unit_patches: Array = patches / np.sqrt(energies(patches))[..., None]
    return unit_patches


def slopes(patches: Array) -> tuple[Array, Array]:
    """Return the grey levels by which each pixel of some patches rises downward, and to the right."""
    squares: Array = patches.reshape(-1, _PATCH_SIDE, _PATCH_SIDE)
    down = np.gradient(squares, axis=1)
    across = np.gradient(squares, axis=2)
    return down.reshape(patches.shape), across.reshape(patches.shape)


def roughness(patches: Array) -> Array:
    """Return how strong the edges in each patch are, for its brightness."""
    squares = directions(patches).reshape(*patches.shape[:2], _PATCH_SIDE, _PATCH_SIDE)
    down = np.square(np.diff(squares, axis=2)).sum(axis=(2, 3))
    across = np.square(np.diff(squares, axis=3)).sum(axis=(2, 3))
    edges: Array = down + across
    return edges


def cells_of(scores: Array, picture_shape: tuple[int, ...]) -> Array:
    """Turn the scores of patches, ``(place, n)``, into those of cells, ``(n, row, column)``.

    A cell gets the least score of the patches that cover it. A thing in the cell changes them all, and a thing beside
    it does not.
    """
    rows = picture_shape[0] // _PICTURE_CELL - 1
    padded = np.pad(scores.reshape(rows, -1, scores.shape[1]), ((1, 1), (1, 1), (0, 0)), mode="edge")
    by_row = np.minimum(padded[:-1], padded[1:])
    cells: Array = np.minimum(by_row[:, :-1], by_row[:, 1:]).transpose(2, 0, 1)
    return cells
