"""How much of a subject's picture changes from moment to moment, which is what freezing is told by.

The method is ezTrack's (Pennington et al., 2019): blur two frames, and count the pixels that differ by more than a
cutoff. Three things are ours. The frames are a fixed time apart, so the count does not depend on the frame rate. Only
an oval around the subject counts, so a cable or a neighbour does not. And since crops move and turn with their
subject, both are sampled at the same places of the source.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.core.clock import ASSUMED_RATE
from slowsight.core.jit import jit
from slowsight.tracking.subjects.planning import PLANNING


@dataclass(frozen=True)
class ChangeRule:
    """When a place in the picture has changed."""

    # Seconds between the frames that are compared.
    lag: float = 0.1
    # The blur's standard deviation, in pixels of the source or of the crop, whichever are larger. It is ezTrack's.
    blur: float = 1.0
    # Grey levels, out of 255. It is ezTrack's usual cutoff.
    cutoff: float = 10.0
    # For a faint subject, the cutoff is this share of the range of the levels in the oval.
    faint_cutoff: float = 0.125
    # Body lengths from the centre to the oval's ends, and to its sides.
    half_length: float = 0.65
    half_width: float = 0.4
    # Places that are sampled along the oval.
    samples: int = 32


CHANGES = ChangeRule()


class CropView(NamedTuple):
    """How a subject's crops were cut."""

    width: float  # In source pixels.
    is_turned: bool  # Whether the subject faces up in them.
    aspect: float  # The width of a source pixel over its height.


def lag_frames(rate: float) -> int:
    """Return how many frames lie between those that are compared. ``rate`` is 0 for a clip without times."""
    return max(1, round(CHANGES.lag * (rate or ASSUMED_RATE)))


def pixel_change(crops: Array, poses: Array, view: CropView, rate: float) -> Array:
    """Return for each of some consecutive frames the share of the oval that changes, in float32.

    It is NaN where the subject was not found.
    """
    change = np.full(len(crops), np.nan, np.float32)
    found = np.flatnonzero(~np.isnan(poses[:, 0]))
    if len(found) < 2:
        return change
    lag = lag_frames(rate)
    compared = np.union1d(found[::lag], found[-1:])
    centres, headings, lengths = _as_shown(poses[compared].astype(float), view)
    pixel = view.width / crops.shape[2]
    ups = np.where(view.is_turned & ~np.isnan(headings), headings, -1j)
    oval = _oval(has_heading=not np.isnan(headings).any())
    pictures = _blurred(crops[compared], pixel)
    rights = 1j * ups * pixel  # The step in the source to a crop's next column.
    bodies = (np.nan_to_num(headings, nan=1) * lengths)[:-1]
    before = _sampled(pictures[:-1], np.zeros_like(bodies), bodies / rights[:-1], oval)
    after = _sampled(pictures[1:], (centres[:-1] - centres[1:]) / rights[1:], bodies / rights[1:], oval)
    shares = _changed_shares(before, after)
    pairs = np.minimum(compared.searchsorted(found, side="right") - 1, len(shares) - 1)
    change[found] = shares[pairs]
    return change


def _as_shown(poses: Array, view: CropView) -> tuple[Array, Array, Array]:
    """Return centres and unit headings as x + iy in a picture with square pixels, and body lengths."""
    x, y, length, heading = poses.T
    direction = np.cos(heading) + 1j * np.sin(heading) / view.aspect
    with np.errstate(invalid="ignore"):
        headings = direction / np.abs(direction)
    lengths = np.where(length > 0, length, view.width / PLANNING.crop_width)
    return x + 1j * y / view.aspect, headings, lengths


def _oval(has_heading: bool) -> Array:
    """Return the places that are sampled, in body lengths ahead and, as the imaginary part, to the side."""
    steps = np.linspace(-CHANGES.half_length, CHANGES.half_length, CHANGES.samples)
    ahead, aside = np.meshgrid(steps, steps)
    half_width = CHANGES.half_width if has_heading else CHANGES.half_length
    is_inside = np.hypot(ahead / CHANGES.half_length, aside / half_width) <= 1
    return np.asarray(ahead[is_inside] + 1j * aside[is_inside])


def _blurred(crops: Array, pixel: float) -> Array:
    """Return crops in grey, and blurred. Their pixels are ``pixel`` source pixels wide."""
    grey = crops[..., 0] if crops.shape[3] == 1 else crops.mean(axis=3, dtype=np.float32)
    sigma = CHANGES.blur * max(1, 1 / pixel)
    return np.asarray(ndimage.gaussian_filter(grey, sigma, output=np.float32, truncate=2.5, axes=(1, 2)))


def _changed_shares(before: Array, after: Array) -> Array:
    """Return the share of the levels that changed, in each row of two arrays."""
    differences = after - before
    differences -= differences.mean(axis=1, keepdims=True)  # A flicker of the light is no movement.
    cutoffs = np.clip(CHANGES.faint_cutoff * np.ptp(before, axis=1, keepdims=True), 1, CHANGES.cutoff)
    return np.asarray(np.mean(np.abs(differences) > cutoffs, axis=1))


@jit
def _sampled(pictures: Array, centres: Array, bodies: Array, oval: Array) -> Array:
    """Interpolate each picture at the places of an oval. Beyond a picture, its edge is repeated.

    An oval's centre, from the picture's centre, and its body's length and direction are x + iy in the picture's pixels.
    """
    count, rows, columns = pictures.shape
    levels = np.empty((count, len(oval)), np.float32)
    for number in range(count):
        picture = pictures[number]
        for sample in range(len(oval)):
            place = centres[number] + oval[sample] * bodies[number]
            x = min(max(place.real + (columns - 1) / 2, 0), columns - 1)
            y = min(max(place.imag + (rows - 1) / 2, 0), rows - 1)
            left, top = int(x), int(y)
            right, bottom = min(left + 1, columns - 1), min(top + 1, rows - 1)
            upper = picture[top, left] + (x - left) * (picture[top, right] - picture[top, left])
            lower = picture[bottom, left] + (x - left) * (picture[bottom, right] - picture[bottom, left])
            levels[number, sample] = upper + (y - top) * (lower - upper)
    return levels
