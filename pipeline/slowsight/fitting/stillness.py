"""The warning that a fit on still footage has only learned to tell its recordings apart."""

from collections.abc import Sequence

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.fitting.footage import Clip, Stretch
from slowsight.hierarchy import Array, background
from slowsight.hierarchy.network import Hierarchy

_CLIPS_TO_CHECK, _FRAMES_TO_CHECK = 32, 16
_UNCHANGED_LEVELS, _UNCHANGED_SHARE = 16, 0.9


def advice(hierarchy: Hierarchy, footage: Sequence[Stretch], engine: Engine) -> list[str]:
    """A note, if the footage hardly moves and the codes mostly tell which recording a frame is from."""
    clips = [stretch.clip for stretch in footage if stretch.clip.survey.frames >= _FRAMES_TO_CHECK][:_CLIPS_TO_CHECK]
    if len(clips) < 2:
        return []
    layers = shared(hierarchy)
    unchanged, between = engine.compute(Task(_shares, *(Task(_sample_clip, layers, clip=clip) for clip in clips)))
    if unchanged < _UNCHANGED_SHARE or between < 0.5:
        return []
    return [
        f"This footage hardly moves, and {between:.0%} of the embedding's variance only tells which recording a "
        "frame is from. To learn what happens in front of the cameras, fit with the preset fixed-camera."
    ]


def _sample_clip(hierarchy: Hierarchy, clip: Clip) -> tuple[float, Array]:
    frames = clip.frames[np.linspace(0, clip.survey.frames - 1, _FRAMES_TO_CHECK).astype(np.int64)]
    unchanged = np.abs(frames.astype(np.int16) - background.median(frames)) <= _UNCHANGED_LEVELS
    return float(unchanged.mean()), hierarchy(frames)[:, 0, 0]


def _shares(*samples: tuple[float, Array]) -> tuple[float, float]:
    """The share of unchanged pixels that three clips in four reach, and that of code variance between clips."""
    unchanged, codes = map(np.array, zip(*samples, strict=True))
    between = codes.mean(axis=1).var(axis=0).sum() / codes.var(axis=(0, 1)).sum()
    return float(np.quantile(unchanged, 0.25)), float(between)
