"""The arena without its subjects, from a few reduced frames of it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.contrast import contrast

# The standard deviation of normal noise, as a multiple of its median absolute deviation.
DEVIATIONS_PER_MAD = 1.48
_ALL_NEIGHBOURS = np.ones((3, 3), bool)


@dataclass(frozen=True)
class NoiseRule:
    """The least contrast that is not noise."""

    # Grey levels. A smaller change may come from compression alone.
    faintest: float = 8.0
    # Standard deviations of the noise.
    deviations: int = 4
    # Pixels. The noise is measured at pixels this far apart, which saves time.
    sample_step: int = 3

    def floor(self, noise: float) -> float:
        """Return the least contrast that counts, given the standard deviation of the noise."""
        return max(self.faintest, self.deviations * noise)


NOISE = NoiseRule()


def estimate(frames: Pixels, blocks: int) -> tuple[Pixels, Pixels, float]:
    """Return the background, the median of the frames, and the least contrast that is not noise.

    The background is the median of the frames in one light, without the subjects that stayed long enough to enter it.
    """
    mean = frames.mean(axis=0)
    levels = np.empty_like(frames)
    for evenly_lit, frame in zip(levels, frames, strict=True):
        evenly_lit[:] = mean + contrast(frame, mean, blocks)
    levels.sort(axis=0)
    darkest = levels[0]
    brightest = levels[-1]
    median = levels[len(frames) // 2].copy()
    background = median.copy()

    deviations = np.abs(levels - background)[:, :: NOISE.sample_step, :: NOISE.sample_step]
    floor = NOISE.floor(float(DEVIATIONS_PER_MAD * np.median(deviations)))

    for extreme in (darkest, brightest):
        # Under a ghost, the background is the mean of the levels that are near the extreme.
        is_ghost = _ghosts(background, extreme, floor)
        is_near = np.abs(levels[:, is_ghost] - extreme[is_ghost]) < floor / 2
        background[is_ghost] = (levels[:, is_ghost] * is_near).sum(axis=0) / is_near.sum(axis=0)
    return background, median, floor


def _ghosts(median: Pixels, extreme: Pixels, floor: float) -> Pixels:
    """Return where a subject rested for long enough to enter the median.

    Where the median differs from the darkest or brightest value, one of the two pictures shows a subject. It is the
    picture in which the outline of the difference is an edge.
    """
    labels, count = ndimage.label(np.abs(median - extreme) > floor, _ALL_NEIGHBOURS)
    grown = ndimage.maximum_filter(labels, 3)
    shrunk = ndimage.minimum_filter(labels, 3)
    outlines = np.where(shrunk != grown, grown, 0).ravel()
    edges_in_median = np.bincount(outlines, edges(median).ravel(), count + 1)
    edges_in_extreme = np.bincount(outlines, edges(extreme).ravel(), count + 1)
    is_ghost = edges_in_median > edges_in_extreme
    is_ghost[0] = False  # Label 0 is everything outside the differences.
    ghosts: Pixels = is_ghost[grown]
    return ghosts


def peak(pictures: Pixels) -> Pixels:
    """Return the highest level that a square of four pixels reaches, in each picture. Noise seldom fills a square."""
    if pictures.shape[-1] > 1:
        pictures = np.minimum(pictures[..., 1:], pictures[..., :-1])
    if pictures.shape[-2] > 1:
        pictures = np.minimum(pictures[..., 1:, :], pictures[..., :-1, :])
    highest: Pixels = pictures.max(axis=(-2, -1))
    return highest


def edges(picture: Pixels) -> Pixels:
    """Return the magnitude of a picture's gradient."""
    if min(picture.shape) < 2:
        return np.zeros_like(picture)
    down, across = np.gradient(picture)
    magnitude: Pixels = np.hypot(down, across)
    return magnitude


def odd(size: int) -> int:
    """Return an even size plus one, or an odd size as it is, so that a filter of that size has a centre."""
    return size if size % 2 else size + 1
