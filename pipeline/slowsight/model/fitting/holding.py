"""Holding some of a fit's clips in memory. A fit comes back to the same frames about fifteen times."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slowsight.core.remote import map_ahead
from slowsight.model.fitting.footage import Clip
from slowsight.model.fitting.foreground import Foreground

# The frames that are held take at most this many bytes.
HELD_BYTES = 1 << 26


def held(clips: Sequence[Clip], shape: tuple[int, ...], at_once: int) -> list[Clip]:
    """Return the clips, with the frames of as many as there is room for read into memory, ``at_once`` together.

    The shortest clips are taken first, since their frames cost the most reads.
    """
    shortest_first = sorted(clips, key=lambda clip: clip.survey.frames)
    running_bytes = np.cumsum([clip.survey.frames * math.prod(shape) for clip in shortest_first])
    chosen = shortest_first[: np.searchsorted(running_bytes, HELD_BYTES, side="right")]
    in_memory = dict(zip(chosen, map_ahead(_in_memory, chosen, at_once), strict=True))
    return [in_memory.get(clip, clip) for clip in clips]


def _in_memory(clip: Clip) -> Clip:
    return replace(clip, frames=clip.frames[np.arange(clip.survey.frames)], is_remote=False)


def reusing(held_clip: Clip, clip: Clip) -> Clip:
    """Return a clip that takes its frames from one that `held` gave, and may remove their backgrounds."""
    if not isinstance(clip.frames, Foreground):
        return held_clip
    if not isinstance(held_clip.frames, np.ndarray):
        return clip
    backgrounds = clip.frames.backgrounds[np.arange(clip.frames.count)]
    return replace(held_clip, frames=replace(clip.frames, frames=held_clip.frames, backgrounds=backgrounds))
