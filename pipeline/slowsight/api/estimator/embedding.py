"""Embedding frames in memory, on every core."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from slowsight.api.estimator.arrays import as_array, clips_for
from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError, SettingsError
from slowsight.core.text import count
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.hierarchy.background import LEAST_FRAMES
from slowsight.hierarchy.device import namespace
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitted import Model
from slowsight.model.fitting.footage import Frames
from slowsight.model.fitting.foreground import Foreground, computed_on
from slowsight.model.known_scenes import among_known_scenes
from slowsight.readers.stacks.axes import in_standard_order
from slowsight.settings.placement import device_here

_TASK_PIXELS = 1 << 20


class _FrameBlock(NamedTuple):
    """Consecutive frames of one clip."""

    frames: Frames
    indices: Array


def embed(model: Model, frames: Any, depth: int, background: Any, engine: Engine) -> Array:
    """Return the grids of codes of a layer, counted from 1, for one clip or for several clips in turn."""
    task_frames = max(1, _TASK_PIXELS // (model.shape[0] * model.shape[1]))
    blocks = []
    for clip in clips_for(model, frames):
        model_input = _model_input(model, clip, background)
        for start in range(0, len(clip), task_frames):
            stop = min(start + task_frames, len(clip))
            blocks.append(_FrameBlock(model_input, np.arange(start, stop)))

    layers = shared(model.hierarchy.up_to(depth))
    device = engine.needs.device
    tasks = [Task(_block_codes, layers, blocks=group, device=device) for group in _grouped(blocks, task_frames)]
    return engine.compute(Task(_join, *tasks))


def _grouped(blocks: Sequence[_FrameBlock], task_frames: int) -> list[list[_FrameBlock]]:
    """Group consecutive blocks into tasks of at most ``task_frames`` frames, so that short clips share a task."""
    groups: list[list[_FrameBlock]] = []
    room = 0
    for block in blocks:
        if len(block.indices) > room:
            groups.append([])
            room = task_frames
        groups[-1].append(block)
        room -= len(block.indices)
    return groups


def _model_input(model: Model, clip: Array, background: Any) -> Frames:
    """Return a clip as the model takes it: with its background removed, if the model was fitted that way."""
    setting = model.resolved.applied_background
    if not setting:
        if background is not None:
            raise SettingsError(
                "This model does not remove backgrounds. Leave background out, or fit with fixed-camera."
            )
        return clip
    if background is not None:
        return Foreground.in_memory(clip, setting, _checked_background(background, model.shape))
    if model.scenes is not None:
        return among_known_scenes(clip, model.scenes, setting)
    if len(clip) < LEAST_FRAMES:
        raise FootageError(
            f"This model removes each clip's background, which {count(len(clip), 'frame')} cannot show. Pass at least "
            f"{LEAST_FRAMES} frames of one clip, or background=np.median(clip, axis=0)."
        )
    return Foreground.in_memory(clip, setting)


def _checked_background(background: Any, shape: tuple[int, ...]) -> Array:
    image = as_array(in_standard_order(background), "the background")
    is_frame = image.shape in (shape, shape[:2]) and image.dtype.kind in "biuf"
    if not is_frame or not np.all((image >= 0) & (image <= 255)):
        raise FootageError(f"A background is one frame, of shape {shape} and values 0–255, not of {image.shape}.")
    return image.reshape(shape)


def _block_codes(layers: Hierarchy, blocks: list[_FrameBlock], device: str) -> Array:
    here = device_here(device)
    parts = [computed_on(here, block.frames)[block.indices] for block in blocks]
    if not all(isinstance(part, np.ndarray) for part in parts):
        parts = [here.array(part) for part in parts]
    return layers(namespace(parts[0]).concat(parts), here)


def _join(*parts: Array) -> Array:
    return np.concatenate(parts)
