"""Clips with their backgrounds removed, wherever their frames are."""

import math
from dataclasses import dataclass, replace

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import background
from slowsight.hierarchy.device import HOST, Device, namespace
from slowsight.model.fitting.footage import Frames
from slowsight.settings.fitting import Background
from slowsight.settings.layers import in_frames

# Removing a background takes less memory than a layer, so it takes this many of the layers' blocks at a time.
_LAYER_BLOCKS = 2


@dataclass(frozen=True, kw_only=True)
class ComputedFrames:
    """Frames that are computed as they are read. That is done on a device, where they then stay."""

    device: Device = HOST


def computed_on(device: Device, frames: Frames) -> Frames:
    """Return the same frames for a model that runs on a device, so that any work on them is done there too."""
    return replace(frames, device=device) if isinstance(frames, ComputedFrames) else frames


@dataclass(frozen=True)
class Foreground(ComputedFrames):
    """A clip of ``length`` frames, each read with the most similar of the clip's ``count`` backgrounds removed."""

    frames: Frames
    backgrounds: Frames
    length: int
    count: int
    method: str

    @classmethod
    def in_memory(cls, frames: Array, setting: Background, scene: Array | None = None) -> "Foreground":
        """Remove ``scene`` from the frames. Without a scene, estimate the backgrounds from the frames as one clip."""
        if scene is not None:
            return cls(frames, scene[None], len(frames), 1, setting.method)
        count = window_count("an array", len(frames), 0, setting)
        estimates = estimate_backgrounds(frames, len(frames), count, np.arange(count), setting.method)
        return cls(frames, estimates, len(frames), count, setting.method)

    def __getitem__(self, indices: Array, /) -> Array:
        return self.of(self.frames[indices], indices)

    def of(self, frames: Array, indices: Array) -> Array:
        """Remove from any frames the backgrounds that this clip has at these indices."""
        backgrounds, candidates = self._nearby(indices)
        backgrounds = self.device.array(backgrounds)
        block_frames = max(1, _LAYER_BLOCKS * self.device.block_pixels // math.prod(frames.shape[1:3]))
        blocks = []
        for start in range(0, len(frames), block_frames):
            block = self.device.array(frames[start : start + block_frames])
            scenes = background.most_alike(block, backgrounds, candidates[start : start + block_frames])
            blocks.append(background.without(block, scenes, self.method))
        foreground: Array = namespace(backgrounds).concat(blocks)
        return foreground

    def scenes_for(self, frames: Array, indices: Array) -> Array:
        """Return, for any frames, the most alike of the backgrounds that this clip has at these indices."""
        return background.most_alike(frames, *self._nearby(indices))

    def _nearby(self, indices: Array) -> tuple[Array, Array]:
        """Return the backgrounds near these indices, and the numbers of each index's candidates among them."""
        nearby_windows = background.nearby(indices, self.length, self.count)
        distinct_windows, candidates = np.unique(nearby_windows, return_inverse=True)
        return self.backgrounds[distinct_windows], candidates


def window_count(name: str, frames: int, rate: float, setting: Background) -> int:
    """Return how many backgrounds a clip has."""
    if setting.window is True or frames < background.LEAST_FRAMES:
        return 1
    if isinstance(setting.window, str) and not rate:
        raise SettingsError(f"A background window in seconds needs timestamps, and {name} has none. Give it in frames.")
    return background.windows(frames, in_frames(setting.window, rate))


def estimate_backgrounds(frames: Frames, length: int, count: int, windows: Array, method: str) -> Array:
    """Return the backgrounds of some of a clip's ``count`` windows."""
    estimate = background.median if method == "median" else background.empty_scene
    estimates = []
    for window in windows.tolist():
        stop_if_cancelled()
        sampled = frames[background.samples(length, count, window)]
        estimates.append(estimate(sampled))
    return np.stack(estimates)
