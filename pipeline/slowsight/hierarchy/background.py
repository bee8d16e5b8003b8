"""Estimating and removing a fixed camera's background. This is not in the paper.

Without it, the slowest feature of fixed-camera footage is which recording a frame comes from. Backgrounds are
estimated on the CPU. What is done to every frame, `most_alike` and `without`, runs on the device that holds the frames.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.device import beside, clipped, namespace
from slowsight.hierarchy.layers import MID_GREY

# Fewer frames than this cannot show a background.
LEAST_FRAMES = 16
# A background is estimated from at most this many frames of its window.
_SAMPLED_FRAMES = 63
# Smaller blurring weights are set to zero, because subnormal numbers are slow.
_NEGLIGIBLE_WEIGHT = 1e-9
# At any size of frame, this many components give the shading's blur as exactly as float32 can.
_SHADING_COMPONENTS = 16


@dataclass(frozen=True)
class EmptySceneRule:
    """How `empty_scene` finds the scene behind a subject that stays."""

    # Grey levels. A pixel this far from the median shows something else.
    different: int = 16
    # Grey levels, as a root mean square. Two pictures of a region that are this close are the same picture.
    agreement: int = 6
    # A share of the frames. A picture that is seen less often does not recur, and so is not the scene.
    least_share: float = 0.1
    # A share of the frame's area. A larger region is a change of light, and not a subject.
    largest_region: float = 0.5
    # A factor on the median's edge strength, so that only a clearly smoother picture replaces the median.
    median_advantage: float = 0.8


@dataclass(frozen=True)
class DriftRule:
    """How `subjects` removes slow changes of light."""

    # Grey levels, added to both sides of a ratio. Near black, the ratio would otherwise be noise.
    dark_offset: float = 16.0
    # A factor. Brightening a frame any more would show its noise.
    most_gain: int = 4
    # A share of the frame's side. Shading is what remains after a Gaussian blur of this width.
    shading_width: float = 1 / 8
    # Grey levels. Differences are clipped to this, so that a subject adds little to the shading around it.
    most_shading: int = 16
    # Each pass removes the shading that the clipping of the pass before left.
    shading_passes: int = 2
    # Grey levels. A smaller difference from the scene is dropped.
    faint: int = 8
    # Pixels. This blur makes a subject's body count for more than its thin parts.
    final_blur: float = 1.0


@dataclass(frozen=True)
class MatchRule:
    """How well a background explains a picture."""

    # Grey levels. A pixel of `subjects` that is further than this from mid-grey shows something.
    visible: float = 2.0
    # A share of the picture. Scenes that leave no more than this beyond the best one are told apart by their light.
    as_good: float = 0.05
    # The share of the pixels, those that differ least, on which the light is compared. Subjects are in the rest.
    scene_share: float = 0.75


EMPTY_SCENE = EmptySceneRule()
DRIFT = DriftRule()
MATCH = MatchRule()


class SceneMatch(NamedTuple):
    """One of several backgrounds, and the share of a picture that it does not explain."""

    number: int
    share_left: float


def windows(frames: int, length: int) -> int:
    """Return how many windows of about ``length`` frames cover a clip, if each overlaps the next by half."""
    half_windows = round(2 * frames / max(length, LEAST_FRAMES))
    return max(1, half_windows - 1)


def samples(frames: int, count: int, window: int) -> Array:
    """Return the indices of the frames from which to estimate the background of one of a clip's ``count`` windows."""
    half_window = frames / (count + 1)
    first = window * half_window
    last = (window + 2) * half_window - 1
    indices = np.linspace(first, last, _SAMPLED_FRAMES).round().astype(np.int64)
    return np.unique(indices.clip(0))


def median(frames: Array) -> Array:
    """Return each pixel's median over the frames. Of two middle values it takes the higher, which keeps the type."""
    middle = len(frames) // 2
    picture: Array = np.partition(frames, middle, axis=0)[middle]
    return picture


def empty_scene(frames: Array) -> Array:
    """Return the scene without its subjects, even if a subject stays for most of the frames.

    In each region where many frames differ from the median, it looks at the pictures that recur there. A subject
    adds its outline to the scene, so the picture with the weakest edges is taken for the scene.
    """
    from scipy import ndimage  # It takes a while to import.

    values = frames.astype(np.float32)
    scene = median(frames)
    least_frames = max(round(EMPTY_SCENE.least_share * len(frames)), 2)
    differs = np.abs(values - scene).max(axis=3) > EMPTY_SCENE.different
    disputed = differs.sum(axis=0) >= least_frames
    regions, _ = ndimage.label(ndimage.binary_dilation(disputed, np.ones((3, 3))))

    for number, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        inside = regions[rows, columns] == number
        if inside.sum() > EMPTY_SCENE.largest_region * regions.size:
            continue
        region = scene[rows, columns]
        shows_scene = _frames_without_subject(region, values[:, rows, columns], inside, least_frames)
        if shows_scene is not None:
            region[inside] = median(frames[shows_scene, rows, columns])[inside]
    return scene


def _frames_without_subject(median_picture: Array, frames: Array, inside: Array, least_frames: int) -> Array | None:
    """Return a mask of the frames that show a region's smoothest recurring picture, or None if the median is best."""
    pictures = np.concatenate([median_picture[None], frames])
    pixels = pictures[:, inside].reshape(len(pictures), -1)
    agreeing_frames = []
    for picture in pixels:
        mean_squares = ((pixels[1:] - picture) ** 2).mean(axis=1)
        agreeing_frames.append(np.sqrt(mean_squares) <= EMPTY_SCENE.agreement)
    recurs = np.sum(agreeing_frames, axis=1) >= least_frames

    edges = _edge_strength(pictures, inside).astype(np.float64)
    edges[0] *= EMPTY_SCENE.median_advantage
    best = int(np.where(recurs, edges, np.inf).argmin())
    return None if best == 0 else agreeing_frames[best]


def _edge_strength(pictures: Array, inside: Array) -> Array:
    """Return each picture's sum of squared steps between neighbouring pixels inside a region."""
    down = np.diff(pictures, axis=1)[:, inside[1:] & inside[:-1]]
    across = np.diff(pictures, axis=2)[:, inside[:, 1:] & inside[:, :-1]]
    strength: Array = (down**2).sum(axis=(1, 2)) + (across**2).sum(axis=(1, 2))
    return strength


def nearby(indices: Array, frames: int, count: int) -> Array:
    """Return, for each frame, the two windows that hold it and one more on each side: ``(n, 4)``.

    If the clip has only one window, the shape is ``(n, 1)``.
    """
    if count == 1:
        return np.zeros((len(indices), 1), np.int64)
    last_holding = indices * (count + 1) // frames
    candidates: Array = np.clip(last_holding[:, None] + np.arange(-2, 2), 0, count - 1)
    return candidates


def most_alike(frames: Array, backgrounds: Array, candidates: Array) -> Array:
    """Return, for each frame, the candidate background that is most like it.

    Choosing, and not blending, keeps the frames on both sides of a sudden change of light clean.
    """
    xp = namespace(frames)
    numbers = beside(frames, candidates, xp.int64)
    if candidates.shape[1] > 1:
        values = _floats(frames)
        background_values = _floats(backgrounds)
        errors = []
        for column in range(candidates.shape[1]):
            differences = values - xp.take(background_values, numbers[:, column], axis=0)
            errors.append(xp.sum(xp.abs(differences), axis=(1, 2, 3)))
        best = xp.argmin(xp.stack(errors), axis=0)
        numbers = xp.take_along_axis(numbers, best[:, None], axis=1)
    alike: Array = xp.take(backgrounds, numbers[:, 0], axis=0)
    return alike


def scene_behind(picture: Array, scenes: Array) -> SceneMatch:
    """Return which of some backgrounds a picture was taken in front of. There may be a picture for each."""
    pictures = np.broadcast_to(picture, scenes.shape)
    shares = shares_unlike(pictures, scenes)
    differences = np.where(shares <= shares.min() + MATCH.as_good, usual_difference(pictures, scenes), np.inf)
    number = int(differences.argmin())
    return SceneMatch(number, float(shares[number]))


def shares_unlike(pictures: Array, others: Array) -> Array:
    """Return the share in which each two pictures differ. It looks both ways, since dimming one hides its detail."""
    shares: Array = np.maximum(shares_left(subjects(pictures, others)), shares_left(subjects(others, pictures)))
    return shares


def shares_left(foregrounds: Array) -> Array:
    """Return the share of each frame of `subjects` that shows anything."""
    shares: Array = (np.abs(foregrounds - MID_GREY).max(axis=3) > MATCH.visible).mean(axis=(1, 2))
    return shares


def usual_difference(frames: Array, scenes: Array) -> Array:
    """Return by how many grey levels each frame differs from its scene, away from any subjects."""
    differences = np.abs(frames.astype(np.int16) - scenes).reshape(len(frames), -1)
    kept = round(MATCH.scene_share * differences.shape[1])
    means: Array = np.partition(differences, kept - 1, axis=1)[:, :kept].mean(axis=1)
    return means


def without(frames: Array, scenes: Array, method: str) -> Array:
    """Return each frame without its scene, by the method ``median`` or ``empty-scene``."""
    return difference(frames, scenes) if method == "median" else subjects(frames, scenes)


def difference(frames: Array, backgrounds: Array) -> Array:
    """Return each frame minus its background, in float32. No difference is mid-grey."""
    foreground: Array = _floats(frames) + MID_GREY
    foreground -= _floats(backgrounds)
    return foreground


def subjects(frames: Array, scenes: Array) -> Array:
    """Return each frame minus its scene, without changes of overall brightness, broad shading or faint differences.

    Such drift is the slowest thing in a long recording, so a model that could see it would learn the time of day.
    """
    xp = namespace(frames)
    frame_planes = _planes(frames)
    scene_planes = _planes(scenes)
    residual = frame_planes / _gains(frame_planes, scene_planes) - scene_planes

    for _ in range(DRIFT.shading_passes):
        residual -= _shading(clipped(residual, -DRIFT.most_shading, DRIFT.most_shading))
    residual -= clipped(residual, -DRIFT.faint, DRIFT.faint)

    residual = _blurred(residual, DRIFT.final_blur)
    foreground: Array = xp.moveaxis(clipped(residual, -255, 255) + MID_GREY, 1, 3)
    return foreground


def _planes(pictures: Array) -> Array:
    """Return pictures as ``(n, channel, y, x)`` in float32, raised by the dark offset."""
    planes: Array = _floats(namespace(pictures).moveaxis(pictures, 3, 1)) + DRIFT.dark_offset
    return planes


def _floats(pictures: Array) -> Array:
    xp = namespace(pictures)
    floats: Array = xp.astype(pictures, xp.float32, copy=False)
    return floats


def _gains(frame_planes: Array, scene_planes: Array) -> Array:
    """Return how many times brighter each plane is than its scene, judged from a quarter of the pixels."""
    xp = namespace(frame_planes)
    ratios = frame_planes[..., ::2, ::2] / scene_planes[..., ::2, ::2]
    ordered = xp.sort(xp.reshape(ratios, (*ratios.shape[:2], -1)), axis=2, stable=False)
    count = ordered.shape[2]
    medians = (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
    return clipped(medians, 1 / DRIFT.most_gain, DRIFT.most_gain)[..., None, None]


def _shading(planes: Array) -> Array:
    """Return the planes blurred by the wide Gaussian that leaves only their shading."""
    height, width = planes.shape[2:]
    to_rows, from_rows = _shading_factors(height)
    to_columns, from_columns = _shading_factors(width)
    components = _along_both_axes(from_rows, planes, from_columns)
    return _along_both_axes(to_rows, components, to_columns)


def _blurred(planes: Array, sigma: float) -> Array:
    """Return the planes blurred by a Gaussian."""
    height, width = planes.shape[2:]
    return _along_both_axes(_blur_matrix(height, sigma), planes, _blur_matrix(width, sigma))


def _along_both_axes(down: Array, planes: Array, across: Array) -> Array:
    """Apply one matrix to the columns of each plane, and another to its rows."""
    product: Array = beside(planes, down) @ planes @ beside(planes, across).T
    return product


@cache
def _shading_factors(size: int) -> tuple[Array, Array]:
    """Return a tall and a wide matrix whose product is the shading's blur. They are far quicker to apply than it."""
    left, strengths, right = np.linalg.svd(_blur_matrix(size, size * DRIFT.shading_width).astype(np.float64))
    tall = (left * strengths)[:, :_SHADING_COMPONENTS]
    wide = right[:_SHADING_COMPONENTS]
    return tall.astype(np.float32), wide.astype(np.float32)


@cache
def _blur_matrix(size: int, sigma: float) -> Array:
    """Return the matrix that blurs one axis by a Gaussian."""
    separation = np.arange(size)[:, None] - np.arange(size)
    weights = np.exp(-0.5 * (separation / sigma) ** 2)
    weights[weights < _NEGLIGIBLE_WEIGHT] = 0
    matrix: Array = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return matrix
