"""Laying a picture that was cropped or lit anew, as a screenshot is, over the scene that it shows."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from slowsight.core.arrays import Array
from slowsight.questions.excerpts.warp_search import best_warp, nudged
from slowsight.questions.excerpts.warps import Extent, Resampler, Warp, edges

# The curve from the picture's grey levels to the scene's has this degree.
_CURVE_DEGREE = 2
# The share of the pixels, those that a first curve fits best, to which it is fitted again. Subjects are in the rest.
_SCENE_SHARE = 0.8


class Overlay(NamedTuple):
    """A scene with a picture in its place, how well their edges correlate, and the share of the scene it covers."""

    pixels: Array
    correlation: float
    share: float


def laid_over(picture: Array, scene: Array) -> Overlay:
    """Put a picture where it fits a scene best, in the scene's light. Both are ``(y, x, channel)`` in uint8."""
    size = scene.shape[:2]
    picture_edges = edges(Resampler.of(Warp(), size).apply(picture.mean(axis=2)[None]))
    scene_edges = edges(scene.mean(axis=2, dtype=np.float32)[None])
    warp, correlation = best_warp(picture_edges, scene_edges, mirrored=False)
    warp = nudged(warp, picture_edges, scene_edges)

    scene_in_picture = Warp(_inverse(warp.down), _inverse(warp.across))
    planes = Resampler.of(scene_in_picture, size, size).apply(np.moveaxis(picture, 2, 0))
    is_covered = np.outer(_covered(warp.down, size[0]), _covered(warp.across, size[1]))
    pixels = scene.copy()
    for channel, plane in enumerate(planes):
        pixels[is_covered, channel] = _in_light_of(plane[is_covered], scene[is_covered, channel])
    return Overlay(pixels, correlation, float(is_covered.mean()))


def _inverse(extent: Extent) -> Extent:
    return Extent(-extent.start / extent.size, 1 / extent.size)


def _covered(extent: Extent, pixels: int) -> Array:
    """Return which pixels of an axis have their middles inside an extent."""
    middles = (np.arange(pixels) + 0.5) / pixels
    is_inside: Array = (middles > extent.start) & (middles < extent.start + extent.size)
    return is_inside


def _in_light_of(levels: Array, scene_levels: Array) -> Array:
    """Return grey levels bent to those of the scene. A curve is fitted from the scene, which has no subject in it."""
    inliers = np.ones(len(levels), bool)
    for _ in range(2):
        curve, _ = Polynomial.fit(scene_levels[inliers], levels[inliers], _CURVE_DEGREE, domain=(0, 255), full=True)
        errors = levels - curve(scene_levels.astype(float))
        inliers = np.abs(errors) <= np.quantile(np.abs(errors), _SCENE_SHARE)
    gain = (np.std(levels[inliers]) + 1) / (np.std(scene_levels[inliers]) + 1)
    bent: Array = np.clip(scene_levels + errors / gain, 0, 255).round()
    return bent
