"""Whether clips show the same scene, and whether one takes up where another left off, judged from a few frames."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from slowsight.core.arrays import Array

SIDE = 64  # Pictures are compared at this many pixels a side, whatever size the store has.


@dataclass(frozen=True)
class OutlineRule:
    """How the edges of a scene are found."""

    # Pixels. Shading that is smoother than this comes from the light or the lens, and says nothing of the scene.
    shading: float = 3.0
    # Grey levels a pixel. An edge counts half at this slope plus the picture's median slope, which keeps noise out.
    faintest_slope: float = 0.5
    # A share of the pixels. A picture with fewer edges is dark or blank. A burnt-in clock covers fewer.
    fewest_edges: float = 0.08
    # If the early and the late frames are less alike than this, their edges are noise, or the camera moves.
    least_steadiness: float = 0.15
    # Grey levels. Unsteady detail below this is the noise of a dark picture. Above it, the camera moves.
    noise: float = 4.0


@dataclass(frozen=True)
class SeamRule:
    """When the step from one file to the next is like the steps inside them."""

    # Grey levels. Encoding a new key frame changes a still picture by up to this much.
    coding_noise: float = 6.0
    # A pixel may change between the files by this many times as much as those around it do inside the files.
    ratio: float = 1.5
    # Pixels. The side of the square around a pixel, which covers what moves into it.
    reach: int = 5
    # Grey levels, summed over the picture. This much may change where nothing else did, as a clock's digit does.
    least_change: float = 110.0
    # Grey levels. A mean change of this much is a cut, however fast the camera was moving.
    cut: float = 12.0


_OUTLINES = OutlineRule()
_SEAMS = SeamRule()


def outline_of(frames: Array) -> Array | None:
    """Return the directions of the edges that stay put in some frames, or None if the frames are dark or blank.

    Directions do not depend on brightness, or on which side of an edge is the brighter. So a scene has much the same
    outline by day, by night and in infrared.
    """
    pictures = _small_grey(frames)
    middle = len(pictures) // 2
    early = _edges(pictures[: max(middle, 1)])
    late = _edges(pictures[middle:])
    is_steady = early is not None and late is not None and likeness(early, late) >= _OUTLINES.least_steadiness
    is_faint = min(_detail(picture).std() for picture in pictures) < _OUTLINES.noise
    return None if is_faint and not is_steady else _edges(pictures)


def _detail(picture: Array) -> Array:
    from scipy.ndimage import gaussian_filter  # Every question loads this module, and SciPy is slow to import.

    return np.asarray(picture - gaussian_filter(picture, _OUTLINES.shading, mode="nearest"))


def _edges(pictures: Array) -> Array | None:
    down, across = np.gradient(_detail(np.median(pictures, axis=0)))
    slopes = across + 1j * down
    steepness = np.abs(slopes)
    if np.mean(steepness > _OUTLINES.faintest_slope) < _OUTLINES.fewest_edges:
        return None
    half_strength = _OUTLINES.faintest_slope + np.median(steepness)
    # Squaring doubles the angle, which makes opposite slopes alike.
    edges = slopes**2 / (steepness**2 + half_strength**2)
    cells = edges.reshape(SIDE // 2, 2, SIDE // 2, 2).mean(axis=(1, 3))
    # Strangers share black borders and the walls of arenas, so what runs along a whole row or column is taken out.
    cells -= cells.mean(axis=0)
    cells -= cells.mean(axis=1, keepdims=True)
    outline = np.concatenate([cells.real.ravel(), cells.imag.ravel()])
    return np.asarray(np.clip(outline, -1, 1) * 127, np.int8)


def likeness(first: Array, second: Array) -> float:
    """Return the cosine of two outlines, which is 1 for equal ones and near 0 for those of unrelated scenes."""
    pair = np.array([first, second], np.float32)
    products = pair @ pair.T
    return float(products[0, 1] / max(np.sqrt(products[0, 0] * products[1, 1]), 1))


def is_seamless(ending: Array, beginning: Array) -> bool:
    """Return whether some frames take up where others ended, as the files of one recording do."""
    from scipy.ndimage import maximum_filter

    pictures = _small_grey(np.concatenate([ending, beginning]))
    steps = np.diff(pictures, axis=0)
    steps -= np.median(steps, axis=(1, 2), keepdims=True)  # A camera may set its exposure anew.
    changes = np.abs(steps)
    seam = len(ending) - 1
    nearby = np.delete(changes, seam, axis=0).max(axis=0, initial=0)
    allowed = _SEAMS.coding_noise + _SEAMS.ratio * maximum_filter(nearby, _SEAMS.reach)
    unexplained = np.maximum(changes[seam] - allowed, 0).sum()
    return bool(unexplained <= _SEAMS.least_change and changes[seam].mean() < _SEAMS.cut)


def _small_grey(frames: Array) -> Array:
    """Return ``(n, y, x, channel)`` frames as grey pictures of `SIDE` pixels a side."""
    pictures = frames.mean(axis=3, dtype=np.float32)
    if pictures.shape[1:] == (SIDE, SIDE):
        return np.asarray(pictures)
    images = [Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.BILINEAR) for picture in pictures]
    return np.stack([np.asarray(image) for image in images])
