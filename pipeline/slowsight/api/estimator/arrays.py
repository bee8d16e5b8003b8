"""Frames in memory: checking what the user passed, and turning it into clips."""

from dataclasses import replace
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError
from slowsight.model.fitted import Model
from slowsight.model.fitting.footage import Clip
from slowsight.model.fitting.foreground import Foreground
from slowsight.readers.stacks.axes import in_standard_order
from slowsight.readers.survey import Surveyor
from slowsight.settings.fitting import FitSettings

_SHAPES = "A clip is a uint8 array of shape (time, y, x) or (time, y, x, channel), with 1 or 3 channels"
# A last axis of up to this length is taken for channels, so that RGBA is refused and not read as narrow frames.
_MOST_CHANNELS = 4


def as_clips(frames: Any) -> list[Array]:
    """Return one clip, a stack of clips or a list of clips as checked ``(time, y, x, channel)`` arrays."""
    if isinstance(frames, str | bytes) or not hasattr(frames, "__iter__"):
        raise FootageError(f"{_SHAPES}, not {type(frames).__name__}. For video files, use slowsight.open().")
    if hasattr(frames, "ndim") and not hasattr(frames, "dtype"):
        raise FootageError(f"{_SHAPES}, not {type(frames).__name__}.")
    clips = [_checked(as_array(clip, "a clip")) for clip in _separate_clips(in_standard_order(frames))]
    frame_shapes = {clip.shape[1:] for clip in clips}
    if len(frame_shapes) > 1:
        raise FootageError(f"The clips' frames differ in shape: {sorted(frame_shapes)}. Resize them to one shape.")
    return clips


def _separate_clips(frames: Any) -> list[Any]:
    """Return the clips in an array or an iterable. An iterable of frames of one shape is one clip."""
    if hasattr(frames, "ndim"):
        return list(frames) if _is_stack_of_clips(frames) else [frames]
    items = [as_array(in_standard_order(item), "a clip") for item in frames]
    shapes = {item.shape for item in items}
    if len(shapes) == 1 and _is_frame(items[0].shape):
        return [items]
    return items


def _is_stack_of_clips(array: Any) -> bool:
    if array.ndim == 5 or array.dtype == object:
        return True
    return bool(array.ndim == 4 and array.shape[3] > _MOST_CHANNELS)


def _is_frame(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= _MOST_CHANNELS)


def as_array(value: Any, name: str) -> Array:
    """Return the value as an array. If it is ragged, raise an error that calls it ``name``."""
    try:
        return np.asarray(value)
    except ValueError:
        raise FootageError(f"The parts of {name} differ in shape, so they do not form an array.") from None


def _checked(clip: Array) -> Array:
    """Return a clip with a channel axis, or raise an error that says what is wrong with it."""
    if clip.dtype.kind in "US":
        raise FootageError(f"{_SHAPES}, not text. For video files, use slowsight.open().")
    if clip.dtype.kind == "f" and not np.isfinite(clip).all():
        raise FootageError("The frames hold NaN or infinite values. Replace them, then convert to uint8.")
    has_right_axes = clip.ndim == 3 or (clip.ndim == 4 and clip.shape[3] in (1, 3))
    if not has_right_axes or 0 in clip.shape[1:]:
        hint = "Add the time axis with frame[None]" if clip.ndim == 2 else "Reshape it, with channels last"
        raise FootageError(f"{_SHAPES}, not of shape {clip.shape}. {hint}.")
    if clip.dtype != np.uint8:
        raise FootageError(f"{_SHAPES}, not of {clip.dtype}. Scale it to 0–255 and call .astype('uint8').")
    return clip if clip.ndim == 4 else clip[..., None]


def grouped(frames: Any, groups: Any) -> list[Array]:
    """Return checked clips. With ``groups``, one array of frames is cut wherever the frames' group changes."""
    clips = as_clips(frames)
    if groups is None:
        return clips
    labels = as_array(groups, "groups")
    if len(clips) != 1 or labels.shape != clips[0].shape[:1]:
        raise FootageError("groups needs one array of frames and one label for each frame.")
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return np.split(clips[0], changes)


def surveyed(arrays: list[Array]) -> list[Clip]:
    """Return the arrays that have frames as clips to fit on, named by their place in the list."""
    clips = []
    for number, array in enumerate(arrays):
        if len(array) == 0:
            continue
        surveyor = Surveyor()
        surveyor.add(array)
        clips.append(Clip(f"clip {number}", array, surveyor.finish()))
    if not clips:
        raise FootageError(f"There are no frames. {_SHAPES}: pass one, or a list of them.")
    return clips


def as_seen(clips: list[Clip], settings: FitSettings) -> list[Clip]:
    """Return `surveyed` clips as a model with these settings sees them, which may be without their backgrounds."""
    background = settings.applied_background
    if not background:
        return clips
    return [replace(clip, frames=Foreground.in_memory(np.asarray(clip.frames), background)) for clip in clips]


def clips_for(model: Model, frames: Any) -> list[Array]:
    """Return the checked clips that have frames, which must be of the model's shape."""
    clips = as_clips(frames)
    if clips:
        _require_shape(clips[0], model.shape)
    clips = [clip for clip in clips if len(clip) > 0]
    if not clips:
        raise FootageError(f"There are no frames. {_SHAPES}.")
    return clips


def _require_shape(clip: Array, wanted: tuple[int, ...]) -> None:
    shape = clip.shape[1:]
    if shape == wanted:
        return
    if clip.shape[:3] == wanted:
        hint = "Add the time axis with frame[None]"
    elif shape[:2] == wanted[:2]:
        hint = "Convert them to colour" if wanted[2] == 3 else "Convert them to grey"
    else:
        hint = "Resize them"
    raise FootageError(f"This model takes frames of (y, x, channel) = {wanted}, not {shape}. {hint}.")
