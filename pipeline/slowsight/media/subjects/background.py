"""The arena without its subjects, from a few reduced frames of it."""

import numpy as np
from scipy import ndimage

from slowsight.media.recording import Pixels
from slowsight.media.subjects.contrast import MOST_BLOCKS, contrast

_FAINTEST = 8.0  # A change of fewer levels may come from compression alone.
_NOISE_WIDTHS = 4
_ALL_NEIGHBOURS = np.ones((3, 3), bool)
_CELLS = 8
_LEAST_SHIFT = 3  # A camera may tremble by fewer pixels than this.


def estimate(frames: Pixels, blocks: int) -> tuple[Pixels, float]:
    """Return the background, and the least contrast that is not noise."""
    usual = frames.mean(axis=0)
    levelled = np.sort([usual + contrast(frame, usual, blocks) for frame in frames], axis=0)
    background = levelled[len(frames) // 2].copy()
    noise = 1.48 * np.median(np.abs(levelled - background)[:, ::3, ::3])
    floor = max(_FAINTEST, _NOISE_WIDTHS * float(noise))
    background = _without_fidgeter(background, levelled[0], levelled[-1], floor)
    for extreme in (levelled[0], levelled[-1]):
        ghosts = _ghosts(background, extreme, floor)
        alike = np.abs(levelled[:, ghosts] - extreme[ghosts]) < floor / 2
        background[ghosts] = (levelled[:, ghosts] * alike).sum(axis=0) / alike.sum(axis=0)
    return background, floor


def _ghosts(median: Pixels, extreme: Pixels, floor: float) -> Pixels:
    """Return where a subject rested for long enough to enter the median.

    Where the median differs from the darkest or brightest value, one of the two shows a subject. That is the one
    in which the outline of the difference is an edge.
    """
    labels, count = ndimage.label(np.abs(median - extreme) > floor, _ALL_NEIGHBOURS)
    grown = ndimage.maximum_filter(labels, 3)
    outline = np.where(ndimage.minimum_filter(labels, 3) != grown, grown, 0).ravel()
    in_median, in_extreme = (np.bincount(outline, edges(each).ravel(), count + 1) for each in (median, extreme))
    is_ghost = in_median > in_extreme
    is_ghost[0] = False
    ghosts: Pixels = is_ghost[grown]
    return ghosts


def _without_fidgeter(background: Pixels, darkest: Pixels, brightest: Pixels, floor: float) -> Pixels:
    """Paint over a spot at whose outline all the change is. It is a subject that never moves by its own length."""
    span = brightest - darkest
    if (strongest := peak(span)) < 4 * floor:
        return background
    changed = span > strongest / 2
    size = min(2 * max(int(np.ptp(places)) for places in np.nonzero(changed)) + 3, min(span.shape) // 2 | 1)
    for sign, extreme in ((-1, darkest), (1, brightest)):
        flat = without_spots(background, sign, size)
        labels = ndimage.label(sign * (extreme - flat) > strongest / 2)[0]
        swept = (labels == np.bincount(labels[changed]).argmax()) & (labels > 0)
        core = swept & (sign * (background - flat) > strongest / 2)
        if swept[changed].mean() < 0.9 or core.sum() < 0.2 * swept.sum() or swept[1:-1, 1:-1].sum() < swept.sum():
            continue
        # A well's rim is hollow, and a subject passes a fixed object on one side.
        outline = ndimage.binary_dilation(core) & ~core
        if ndimage.binary_fill_holes(core).sum() < 1.2 * core.sum() and changed[outline].mean() > 0.4:
            return np.where(ndimage.binary_dilation(swept, iterations=2), flat, background)
    return background


def peak(pictures: Pixels) -> Pixels:
    """Return the highest level that a square of four pixels reaches, in each picture. Noise seldom fills one."""
    for axis in (-1, -2):
        lines = np.moveaxis(pictures, axis, 0)
        pictures = np.moveaxis(np.minimum(lines[1:], lines[:-1]), 0, axis) if len(lines) > 1 else pictures
    highest: Pixels = pictures.max(axis=(-2, -1))
    return highest


def edges(picture: Pixels) -> Pixels:
    slopes: Pixels = np.hypot(*np.gradient(picture)) if min(picture.shape) > 1 else np.zeros_like(picture)
    return slopes


def without_spots(background: Pixels, sign: int, size: int) -> Pixels:
    """Return the background with every bright or dark spot that is smaller than a size painted over."""
    flat: Pixels = (ndimage.grey_opening if sign > 0 else ndimage.grey_closing)(background, size=(size, size))
    return flat


def camera_moves(frames: Pixels) -> bool:
    """Return whether most of the picture changes, or the scene's own edges lie elsewhere in most of the frames."""
    height, width = (side // _CELLS * _CELLS for side in frames.shape[1:])
    if len(frames) < 3 or min(height, width) < 4 * _CELLS:
        return False
    frames = np.ascontiguousarray(frames[np.unique(np.linspace(0, len(frames) - 1, 9).astype(int)), :height, :width])
    median = np.sort(frames, axis=0)[len(frames) // 2]
    changes = np.abs([contrast(frame, median, MOST_BLOCKS) for frame in frames])
    noise = float(np.median(np.abs(np.diff(frames[:, ::4], 2, axis=2)))) / 1.65
    limit = max(_FAINTEST, _NOISE_WIDTHS * noise, float(np.median(changes.max(axis=(1, 2)))) / 4)
    # Frames that are far apart are compared, so that a slow drift is seen too. What may be a subject is left out.
    other = np.roll(np.arange(len(frames)), len(frames) // 3)
    reach = min(7, min(height, width) // 16 | 1)
    subjects = ndimage.maximum_filter(changes > limit, (1, reach, reach))
    slopes = np.stack(np.gradient(ndimage.uniform_filter(frames, (1, 3, 3)), axis=(1, 2)), axis=-1)
    outlines = np.sqrt(slopes[..., 0] ** 2 + slopes[..., 1] ** 2)
    if np.median(subjects.mean(axis=(1, 2))) > 0.6 or np.mean(list(map(_shifted, outlines, outlines[other]))) > 0.5:
        return True
    here, there = (each * ~(subjects | subjects[other])[..., None] for each in (slopes, slopes[other]))

    def by_cell(values: Pixels) -> Pixels:
        means: Pixels = values.reshape(len(frames), _CELLS, height // _CELLS, _CELLS, -1).mean(axis=(2, 4))
        return means.reshape(len(frames), -1)

    first, second = np.sqrt(by_cell(here**2)), np.sqrt(by_cell(there**2))
    has_edges, agree = np.minimum(first, second) > max(0.3, noise / 2), by_cell(here * there) > first * second / 3
    return bool(np.median((has_edges & ~agree).sum(axis=1) - 2 * (has_edges & agree).sum(axis=1)) > _CELLS**2 / 8)


def _shifted(here: Pixels, there: Pixels) -> bool:
    """Return whether one shift explains how two frames' edges differ, in parts too far apart to be one subject."""
    matches = np.fft.irfft2(np.fft.rfft2(here) * np.fft.rfft2(there).conj(), here.shape)
    shift = np.unravel_index(matches.argmax(), here.shape)
    if all(min(step, side - step) < _LEAST_SHIFT for step, side in zip(shift, here.shape, strict=True)):
        return False
    before, after = (
        np.abs(here - each).reshape(_CELLS, len(here) // _CELLS, _CELLS, -1).mean(axis=(1, 3))
        for each in (there, np.roll(there, shift, (0, 1)))
    )
    places = np.argwhere(before > 2 * after + 0.3)
    return bool(len(places) > _CELLS + 2 * (after > 2 * before + 0.3).sum() and places.std(axis=0).max() > _CELLS / 4)
