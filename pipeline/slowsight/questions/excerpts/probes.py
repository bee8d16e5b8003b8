"""The model's codes of a window of an outside video, drawn as the store's frames were."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.model.fitted import Model
from slowsight.model.fitting.foreground import Foreground
from slowsight.questions.excerpts.blocks import QueryBlock, Section
from slowsight.questions.excerpts.timebase import nearest_frames
from slowsight.questions.excerpts.warps import Extent, Warp
from slowsight.readers import framing
from slowsight.settings.reading import Options

_PARTS = 1000  # A picture is laid out as if it had this many pixels a side.


@dataclass(frozen=True)
class ProbeRule:
    """How a window's codes are sampled and reduced."""

    # Frames that are embedded, evenly spaced.
    samples: int = 16
    # The mean of this many in the middle is the code of the window's scene.
    scene_samples: int = 4
    # The principal axes of the window's changes on which codes are compared.
    main_axes: int = 12
    # Random mixes of the other axes that are added, since the same footage does not change along those.
    random_axes: int = 4


PROBES = ProbeRule()


class WindowCodes(NamedTuple):
    """What a window's codes are compared by. ``scenes`` and ``changes`` have a row for each way round.

    ``scenes`` are codes of the frames as they are. ``changes`` is ``(mirrored, sample, axis)``, of the frames as the
    model sees them, which may be without their background. ``offsets`` is each sample's seconds from the middle.
    """

    scenes: Array
    changes: Array
    axes: Array
    offsets: Array

    @classmethod
    def of(cls, model: Model, block: QueryBlock, window: Section, resize: Any) -> "WindowCodes":
        """Embed a window without its bars. ``resize`` is the setting that the stored clips were read with."""
        seconds = np.linspace(*block.ends(window), PROBES.samples)
        frames = _as_if_stored(model, block, nearest_frames(block.seconds, seconds), window, resize)
        views = np.stack([frames, frames[:, :, ::-1]])
        first = (PROBES.samples - PROBES.scene_samples) // 2
        middle = slice(first, first + PROBES.scene_samples)
        background = model.resolved.applied_background
        if background:
            foregrounds = [Foreground.in_memory(view, background)[np.arange(len(view))] for view in views]
            codes = _embedded(model, np.stack(foregrounds))
            scenes = _embedded(model, views[:, middle])
        else:
            codes = _embedded(model, views)
            scenes = codes[:, middle]
        axes = _axes(codes)
        return cls(scenes.mean(axis=1), codes @ axes, axes, seconds - seconds.mean())


def _embedded(model: Model, views: Array) -> Array:
    return model.embed(np.concatenate(views)).reshape(*views.shape[:2], -1)


def _axes(codes: Array) -> Array:
    """Return as columns the directions in which a window's codes change, and a few in which they do not."""
    changes = codes - codes.mean(axis=1, keepdims=True)
    _, _, axes = np.linalg.svd(changes.reshape(-1, changes.shape[2]))
    main = axes[: PROBES.main_axes]
    minor = axes[PROBES.main_axes :]
    mixes = np.random.default_rng(0).normal(size=(PROBES.random_axes, len(minor)))
    return np.vstack([main, mixes @ minor / PROBES.random_axes**0.5]).T.astype(np.float32)


def _as_if_stored(model: Model, block: QueryBlock, numbers: Array, window: Section, resize: Any) -> Array:
    height, width, channels = model.shape
    options = Options((height, width), channels == 3, resize=resize)
    box = block.box(window)
    aspect = block.aspect * box.across.size / box.down.size
    region, size = framing.layout((_PARTS, _PARTS), options, aspect)
    top, left, down, across = np.divide(region, _PARTS).tolist()
    pictures = block.cropped(numbers, Warp(_part(box.down, top, down), _part(box.across, left, across)), size)
    return np.stack([framing.finish(picture, (0, 255), options) for picture in pictures])


def _part(extent: Extent, start: float, size: float) -> Extent:
    return Extent(extent.start + start * extent.size, size * extent.size)
