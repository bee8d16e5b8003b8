"""Removing what a fixed camera always sees, so that the slowest feature is not which recording this is. Ours."""

import numpy as np

from slowsight.hierarchy import Array

LEAST_FRAMES = 16
_SAMPLES = 63


def windows(frames: int, length: int | None) -> int:
    """How many windows of about this length, each overlapping the next by half, cover a clip."""
    return 1 if length is None else max(1, round(2 * frames / max(length, LEAST_FRAMES)) - 1)


def samples(frames: int, count: int, window: int) -> Array:
    """The few frames whose median is the background of one of a clip's ``count`` windows."""
    step = frames / (count + 1)
    return np.unique(np.linspace(window * step, (window + 2) * step - 1, _SAMPLES).round().astype(np.int64).clip(0))


def median(frames: Array) -> Array:
    middle: Array = np.partition(frames, len(frames) // 2, axis=0)[len(frames) // 2]
    return middle


def nearby(indices: Array, frames: int, count: int) -> Array:
    """For each frame, the windows that hold it and one more on each side: ``(n, 4)``, or fewer for one window."""
    last_holding = indices * (count + 1) // frames
    candidates: Array = np.clip(last_holding[:, None] + np.arange(-2, 2)[: 4 if count > 1 else 1], 0, count - 1)
    return candidates


def remove(frames: Array, backgrounds: Array, candidates: Array) -> Array:
    """Each frame less the candidate background most like it, about mid-grey, in float32.

    Choosing, and not blending, keeps the frames on both sides of a sudden change of light clean.
    """
    chosen = candidates[:, 0]
    if candidates.shape[1] > 1:
        signed = frames.astype(np.int16)
        errors = [np.abs(signed - backgrounds[column]).sum(axis=(1, 2, 3)) for column in candidates.T]
        chosen = candidates[np.arange(len(frames)), np.argmin(errors, axis=0)]
    foreground: Array = frames + np.float32(127.5)
    foreground -= backgrounds[chosen]
    return foreground
