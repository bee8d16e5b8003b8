"""Whether the camera moves, which would make nonsense of a background, and how far it was nudged if it does not."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.background import NOISE, edges, odd
from slowsight.tracking.subjects.contrast import MOST_BLOCKS, contrast

# The picture is judged in a grid of this many cells a side.
_CELLS = 8
# The median absolute second difference of normal noise, in standard deviations.
_SECOND_DIFFERENCE = 1.65
# The noise is measured in every fourth row.
_NOISE_ROW_STEP = 4


@dataclass(frozen=True)
class CameraRule:
    """When a camera has moved."""

    # Frames. Fewer than the first cannot tell, and at most the second are compared.
    fewest_frames: int = 3
    most_frames: int = 9
    # Pixels. A picture whose cells have a shorter side cannot tell.
    least_cell_side: int = 4
    # A share of a usual frame's highest contrast. What changes by more may be a subject.
    subject_contrast: float = 0.25
    # Pixels. What may be a subject is widened by a square of this side,
    subject_margin: int = 7
    # or of the picture's shorter side divided by this, if that is less.
    margin_divisor: int = 16
    # A share of the picture. If more changes in a usual frame, there is no fixed background.
    most_changing: float = 0.6
    # Pixels. A camera may tremble by less than this.
    least_shift: int = 3
    # A share of the pairs of frames. If more differ by one shift, the camera moves.
    most_shifted: float = 0.5
    # Grey levels a pixel. A weaker gradient is no edge.
    least_edge: float = 0.3
    # A factor. A shift explains a cell if it makes the cell's difference this many times smaller.
    shift_gain: int = 2
    # Cells. The explained cells must spread by this standard deviation, which one subject's cells do not.
    least_spread: int = 2
    # Two cells' edges agree if the product of their sizes is less than this multiple of their inner product.
    agreement_ratio: int = 3
    # A cell that speaks for a fixed camera outweighs this many that speak against it,
    fixed_cell_weight: int = 2
    # and the cells that speak against it must lead by this many.
    least_lead: int = 8
    # Grey levels a pixel. The strongest edge of a cell is a landmark if it is this steep.
    least_landmark: float = 3.0
    # A nudge is looked for if this share of the landmarks change by more than a pixel's shift would give.
    least_displaced: float = 0.3


CAMERA = CameraRule()


class Landmarks:
    """The edges of a picture of the scene, which tell how far the scene has been nudged in another picture."""

    def __init__(self, picture: Pixels) -> None:
        height, width = (side // _CELLS for side in picture.shape)
        self._picture = picture[: height * _CELLS, : width * _CELLS]
        self._rows = self._columns = np.zeros(0, int)
        self._steepness = np.zeros(0)
        if min(height, width) < CAMERA.least_cell_side:
            return
        self._edges = _smooth_edges(self._picture)
        by_cell = self._edges.reshape(_CELLS, height, _CELLS, width).swapaxes(1, 2).reshape(_CELLS, _CELLS, -1)
        cell_rows, cell_columns = np.nonzero(by_cell.max(axis=2) > CAMERA.least_landmark)
        rows, columns = np.divmod(by_cell.argmax(axis=2)[cell_rows, cell_columns], width)
        self._rows = cell_rows * height + rows
        self._columns = cell_columns * width + columns
        self._steepness = self._edges[self._rows, self._columns]

    def nudge(self, picture: Pixels, picture_contrast: Pixels) -> Pixels:
        """Return how many pixels down and to the right the scene lies in another picture, which has this contrast."""
        changes = np.abs(picture_contrast[self._rows, self._columns])
        displaced = np.count_nonzero(changes > self._steepness)
        if displaced <= max(CAMERA.least_displaced * len(changes), CAMERA.least_lead / 2):
            return np.zeros(2, int)
        height, width = self._picture.shape
        return _shift(_smooth_edges(picture[:height, :width]), self._edges)


def shifted(picture: Pixels, shift: Pixels) -> Pixels:
    """Return a picture moved by whole pixels down and to the right. Its edge is repeated."""
    moved: Pixels = ndimage.shift(picture, shift, order=0, mode="nearest")
    return moved


def camera_moves(frames: Pixels) -> bool:
    """Return whether most of the picture changes, or the scene's edges move, from most frames to the next.

    A camera or an arena that is only nudged now and then does not count, since the background follows that.
    """
    height = frames.shape[1] // _CELLS * _CELLS
    width = frames.shape[2] // _CELLS * _CELLS
    if len(frames) < CAMERA.fewest_frames or min(height, width) < CAMERA.least_cell_side * _CELLS:
        return False
    chosen = np.unique(np.linspace(0, len(frames) - 1, CAMERA.most_frames).astype(int))
    frames = np.ascontiguousarray(frames[chosen, :height, :width])

    second_differences = np.diff(frames[:, ::_NOISE_ROW_STEP], 2, axis=2)
    noise = float(np.median(np.abs(second_differences))) / _SECOND_DIFFERENCE
    is_changing = _changing_pixels(frames, noise)
    if np.median(is_changing.mean(axis=(1, 2))) > CAMERA.most_changing:
        return True

    smoothed = ndimage.uniform_filter(frames, (1, 3, 3))
    gradients = np.stack(np.gradient(smoothed, axis=(1, 2)), axis=-1)
    steepness = np.sqrt(gradients[..., 0] ** 2 + gradients[..., 1] ** 2)
    are_shifted = [np.abs(_shift(here, there)).max() >= CAMERA.least_shift for here, there in pairwise(steepness)]
    if np.mean(are_shifted) > CAMERA.most_shifted:
        return True

    is_scene = ~is_changing[..., None]
    return _edges_disagree(gradients[:-1] * is_scene, gradients[1:] * is_scene, noise)


def _changing_pixels(frames: Pixels, noise: float) -> Pixels:
    """Return a mask of what differs from each frame to the next, and so may be a subject, with a margin around it."""
    changes = np.abs([contrast(after, before, MOST_BLOCKS) for before, after in pairwise(frames)])
    usual_peak = float(np.median(changes.max(axis=(1, 2))))
    threshold = max(NOISE.floor(math.sqrt(2) * noise), CAMERA.subject_contrast * usual_peak)
    margin = min(CAMERA.subject_margin, odd(min(frames.shape[1:]) // CAMERA.margin_divisor))
    is_changing: Pixels = ndimage.maximum_filter(changes > threshold, (1, margin, margin))
    return is_changing


def _smooth_edges(picture: Pixels) -> Pixels:
    return edges(ndimage.uniform_filter(picture, 3))


def _shift(here: Pixels, there: Pixels) -> Pixels:
    """Return the shift that explains how two frames' edges differ, in parts too far apart for one subject, or 0, 0."""
    correlation = np.fft.irfft2(np.fft.rfft2(here) * np.fft.rfft2(there).conj(), here.shape)
    sides = np.array(here.shape)
    shift: Pixels = (np.unravel_index(correlation.argmax(), here.shape) + sides // 2) % sides - sides // 2

    before = _difference_by_cell(here, there)
    after = _difference_by_cell(here, np.roll(there, shift, (0, 1)))
    explained = np.argwhere(before > CAMERA.shift_gain * after + CAMERA.least_edge)
    spoiled = (after > CAMERA.shift_gain * before + CAMERA.least_edge).sum()
    is_clear = len(explained) > CAMERA.least_lead + CAMERA.fixed_cell_weight * spoiled
    if is_clear and explained.std(axis=0).max() > CAMERA.least_spread:
        return shift
    return np.zeros(2, int)


def _difference_by_cell(here: Pixels, there: Pixels) -> Pixels:
    cells = np.abs(here - there).reshape(_CELLS, len(here) // _CELLS, _CELLS, -1)
    means: Pixels = cells.mean(axis=(1, 3))
    return means


def _edges_disagree(here: Pixels, there: Pixels, noise: float) -> bool:
    """Return whether, in the usual pair of frames, far more cells have edges that differ than edges that agree."""
    size_here = np.sqrt(_mean_by_cell(here**2))
    size_there = np.sqrt(_mean_by_cell(there**2))
    has_edges = np.minimum(size_here, size_there) > max(CAMERA.least_edge, noise / 2)
    agrees = _mean_by_cell(here * there) > size_here * size_there / CAMERA.agreement_ratio
    moved_cells = (has_edges & ~agrees).sum(axis=1)
    fixed_cells = (has_edges & agrees).sum(axis=1)
    return bool(np.median(moved_cells - CAMERA.fixed_cell_weight * fixed_cells) > CAMERA.least_lead)


def _mean_by_cell(values: Pixels) -> Pixels:
    """Return ``(frame, cell)`` means of an array of ``(frame, y, x, direction)``."""
    frames, height = values.shape[:2]
    means: Pixels = values.reshape(frames, _CELLS, height // _CELLS, _CELLS, -1).mean(axis=(2, 4))
    return means.reshape(frames, -1)
