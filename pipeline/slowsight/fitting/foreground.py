"""Clips with their backgrounds removed, wherever their frames are."""

from dataclasses import dataclass

import numpy as np

from slowsight.engines.threads import stop_if_cancelled
from slowsight.errors import SettingsError
from slowsight.fitting.footage import Frames
from slowsight.hierarchy import Array, background
from slowsight.settings.fitting import Background
from slowsight.settings.layers import in_frames


@dataclass(frozen=True)
class Foreground:
    """The frames of a clip of ``length``, each less the best of the clip's ``count`` backgrounds."""

    frames: Frames
    backgrounds: Frames
    length: int
    count: int
    method: str

    @classmethod
    def in_memory(cls, frames: Array, setting: Background, given: Array | None = None) -> "Foreground":
        """Remove the ``given`` background, or else those of the frames taken as one clip."""
        if given is not None:
            return cls(frames, given[None], len(frames), 1, setting.method)
        count = window_count("an array", len(frames), 0, setting)
        estimates = estimate_backgrounds(frames, len(frames), count, np.arange(count), setting.method)
        return cls(frames, estimates, len(frames), count, setting.method)

    def __getitem__(self, indices: Array, /) -> Array:
        return self.of(self.frames[indices], indices)

    def of(self, frames: Array, indices: Array) -> Array:
        """Return other frames less the backgrounds that the clip has at these indices."""
        needed, candidates = np.unique(background.nearby(indices, self.length, self.count), return_inverse=True)
        remove = background.difference if self.method == "median" else background.subjects
        return remove(frames, background.most_alike(frames, self.backgrounds[needed], candidates))


def window_count(name: str, frames: int, rate: float, setting: Background) -> int:
    """Return how many backgrounds a clip has."""
    if setting.window is True or frames < background.LEAST_FRAMES:
        return 1
    if isinstance(setting.window, str) and not rate:
        raise SettingsError(f"A background window in seconds needs timestamps, and {name} has none. Give it in frames.")
    return background.windows(frames, in_frames(setting.window, rate))


def estimate_backgrounds(frames: Frames, length: int, count: int, windows: Array, method: str) -> Array:
    """Return the backgrounds of some of a clip's ``count`` windows."""
    estimate, estimates = background.median if method == "median" else background.empty_scene, []
    for window in windows.tolist():
        stop_if_cancelled()
        estimates.append(estimate(frames[background.samples(length, count, window)]))
    return np.stack(estimates)
