"""Removing what a fixed camera always sees, so that the slowest feature is not which recording this is. Ours."""

from functools import cache

import numpy as np

from slowsight.hierarchy import Array

LEAST_FRAMES = 16
_SAMPLES = 63
_AGREEMENT, _FAINT, _DIFFERENT = 6, 8, 16  # grey levels
_LEAST_SHARE = 0.1  # A picture recurs if this share of the frames shows it.
_FAVOUR_MEDIAN = 0.8
_MOST_GAIN = 4  # Brightening a frame any more would show its noise.
_DARK = np.float32(16)  # Added to both sides of a ratio, which would otherwise be noise where they are near black.


def windows(frames: int, length: int) -> int:
    """How many windows of about this length, each overlapping the next by half, cover a clip."""
    return max(1, round(2 * frames / max(length, LEAST_FRAMES)) - 1)


def samples(frames: int, count: int, window: int) -> Array:
    """The few frames whose median is the background of one of a clip's ``count`` windows."""
    step = frames / (count + 1)
    return np.unique(np.linspace(window * step, (window + 2) * step - 1, _SAMPLES).round().astype(np.int64).clip(0))


def median(frames: Array) -> Array:
    middle: Array = np.partition(frames, len(frames) // 2, axis=0)[len(frames) // 2]
    return middle


def empty_scene(frames: Array) -> Array:
    """The scene without its subjects, even one that stays for most of the frames.

    In each region where many frames differ from the median, it looks at the pictures that recur there. A subject
    adds its outline to the scene, so the picture with the weakest edges is taken for the scene.
    """
    from scipy import ndimage  # It takes a while to import.

    values, scene = frames.astype(np.float32), median(frames)
    least = max(round(_LEAST_SHARE * len(frames)), 2)
    disputed = (np.abs(values - scene).max(axis=3) > _DIFFERENT).sum(axis=0) >= least
    regions, _ = ndimage.label(ndimage.binary_dilation(disputed, np.ones((3, 3))))
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        inside = regions[box] == number
        if inside.sum() > regions.size / 2:  # A change of light, and not a subject.
            continue
        pictures = np.concatenate([scene[None, *box], values[:, *box]])  # The median comes first.
        pixels = pictures[:, inside].reshape(len(pictures), -1)
        agrees = np.array([np.sqrt(((pixels[1:] - one) ** 2).mean(axis=1)) <= _AGREEMENT for one in pixels])
        edges = _edge_strength(pictures, inside) * np.r_[_FAVOUR_MEDIAN, np.ones(len(frames))]
        if best := np.where(agrees.sum(axis=1) >= least, edges, np.inf).argmin():
            scene[box][inside] = median(frames[agrees[best]])[box][inside]
    return scene


def _edge_strength(pictures: Array, inside: Array) -> Array:
    """For each picture, the sum of squared steps between neighbouring pixels inside a region."""
    down = np.diff(pictures, axis=1)[:, inside[1:] & inside[:-1]]
    across = np.diff(pictures, axis=2)[:, inside[:, 1:] & inside[:, :-1]]
    strength: Array = (down**2).sum(axis=(1, 2)) + (across**2).sum(axis=(1, 2))
    return strength


def nearby(indices: Array, frames: int, count: int) -> Array:
    """For each frame, the windows that hold it and one more on each side: ``(n, 4)``, or fewer for one window."""
    last_holding = indices * (count + 1) // frames
    candidates: Array = np.clip(last_holding[:, None] + np.arange(-2, 2)[: 4 if count > 1 else 1], 0, count - 1)
    return candidates


def most_alike(frames: Array, backgrounds: Array, candidates: Array) -> Array:
    """For each frame, the candidate background most like it.

    Choosing, and not blending, keeps the frames on both sides of a sudden change of light clean.
    """
    chosen = candidates[:, 0]
    if candidates.shape[1] > 1:
        signed = frames.astype(np.int16)
        errors = [np.abs(signed - backgrounds[column]).sum(axis=(1, 2, 3)) for column in candidates.T]
        chosen = candidates[np.arange(len(frames)), np.argmin(errors, axis=0)]
    alike: Array = backgrounds[chosen]
    return alike


def difference(frames: Array, backgrounds: Array) -> Array:
    """Each frame less its background, about mid-grey, in float32."""
    foreground: Array = frames + np.float32(127.5)
    foreground -= backgrounds
    return foreground


def subjects(frames: Array, scenes: Array) -> Array:
    """The same, but without what drifts: the overall brightness, broad shading, and faint differences.

    Drift is the slowest thing in a long recording, so a model that could see it would learn the time of day.
    What is left is blurred by a pixel, so that a subject's body counts for more than its thin parts.
    """
    frames, scenes = (np.moveaxis(each, 3, 1).astype(np.float32) + _DARK for each in (frames, scenes))
    ratios = (frames / scenes)[..., ::2, ::2].reshape(*frames.shape[:2], -1)
    rest = frames / np.median(ratios, axis=2).clip(1 / _MOST_GAIN, _MOST_GAIN)[..., None, None] - scenes
    down, across = (_blurring(size, size / 8) for size in frames.shape[2:])
    for _ in range(2):  # Clipping keeps a subject from counting for much in the shading around it.
        rest -= down @ np.clip(rest, -_DIFFERENT, _DIFFERENT) @ across.T
    rest -= np.clip(rest, -_FAINT, _FAINT)
    down, across = (_blurring(size, 1) for size in frames.shape[2:])
    foreground: Array = np.moveaxis(np.clip(down @ rest @ across.T, -255, 255) + np.float32(127.5), 1, 3)
    return foreground


@cache
def _blurring(size: int, sigma: float) -> Array:
    """The matrix that blurs an axis by a Gaussian."""
    weights = np.exp(-0.5 * ((np.arange(size)[:, None] - np.arange(size)) / sigma) ** 2)
    weights[weights < 1e-9] = 0  # Subnormal numbers are slow.
    matrix: Array = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return matrix
