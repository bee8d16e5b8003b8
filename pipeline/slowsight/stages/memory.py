"""Frames in memory: checking what the user passed, and embedding it on every core."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.errors import FootageError
from slowsight.hierarchy import Array
from slowsight.media.survey import Surveyor
from slowsight.stages.footage import Clip
from slowsight.stages.model import Model

_SHAPES = "A clip is a uint8 array of shape (time, y, x) or (time, y, x, channel), with 1 or 3 channels"
_TASK_PIXELS = 1 << 20


def as_clips(given: Any) -> list[Array]:
    """One clip, a stack of clips or a list of clips, as checked ``(time, y, x, channel)`` arrays."""
    if isinstance(given, str | bytes) or not hasattr(given, "__iter__"):
        raise FootageError(f"{_SHAPES}, not {type(given).__name__}. For video files, use slowsight.open().")
    if hasattr(given, "ndim"):
        several = given.ndim == 5 or (given.ndim == 4 and given.shape[3] > 4) or given.dtype == object
        clips = list(given) if several else [given]
    else:
        clips = list(given)
        if clips and all(np.ndim(frame) == 2 for frame in clips) and len({np.shape(f) for f in clips}) == 1:
            clips = [clips]
    arrays = [_checked(np.asarray(clip)) for clip in clips]
    if len(shapes := {array.shape[1:] for array in arrays}) > 1:
        raise FootageError(f"The clips' frames differ in shape: {sorted(shapes)}. Resize them to one shape.")
    return arrays


def _checked(clip: Array) -> Array:
    if clip.dtype.kind in "US":
        raise FootageError(f"{_SHAPES}, not text. For video files, use slowsight.open().")
    if clip.dtype.kind == "f" and not np.isfinite(clip).all():
        raise FootageError("The frames hold NaN or infinite values. Replace them, then convert to uint8.")
    if clip.ndim not in (3, 4) or (clip.ndim == 4 and clip.shape[3] not in (1, 3)) or 0 in clip.shape[1:]:
        hint = "Add the time axis with frame[None]" if clip.ndim == 2 else "Reshape it, with channels last"
        raise FootageError(f"{_SHAPES}, not of shape {clip.shape}. {hint}.")
    if clip.dtype != np.uint8:
        raise FootageError(f"{_SHAPES}, not of {clip.dtype}. Scale it to 0–255 and call .astype('uint8').")
    return clip if clip.ndim == 4 else clip[..., None]


def surveyed(arrays: list[Array]) -> list[Clip]:
    """The arrays that have frames, as clips named by their place in the list."""
    clips = []
    for number, array in enumerate(arrays):
        if len(array):
            surveyor = Surveyor()
            for block in _blocks(array):
                surveyor.add(block)
            clips.append(Clip(f"clip {number}", array, surveyor.finish()))
    if not clips:
        raise FootageError(f"There are no frames. {_SHAPES}: pass one, or a list of them.")
    return clips


def frames_for(model: Model, given: Any) -> list[Array]:
    """Checked frames of the model's shape, in blocks of one task's worth."""
    arrays = as_clips(given)
    if arrays and (shape := arrays[0].shape[1:]) != model.shape:
        hint = "Add the time axis with frame[None]" if arrays[0].shape[:3] == model.shape else "Resize them"
        raise FootageError(f"This model takes frames of (y, x, channel) = {model.shape}, not {shape}. {hint}.")
    if not any(map(len, arrays)):
        raise FootageError(f"There are no frames. {_SHAPES}.")
    return [block for array in arrays for block in _blocks(array)]


def _blocks(array: Array) -> list[Array]:
    step = max(1, _TASK_PIXELS // (array.shape[1] * array.shape[2]))
    return [array[start : start + step] for start in range(0, len(array), step)]


def map_blocks(function: Callable[[Array], Array], blocks: list[Array], engine: Engine) -> Array:
    """The function's results for all blocks, joined."""
    return engine.compute(Task(_join, *(Task(_apply, function=function, block=block) for block in blocks)))


def _apply(function: Callable[[Array], Array], block: Array) -> Array:
    return function(block)


def _join(*parts: Array) -> Array:
    return np.concatenate(parts)
