"""The warning that a fit on still footage has only learned to tell its recordings apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitting.footage import Clip, Stretch
from slowsight.model.fitting.recipe import judge
from slowsight.settings.fitting import FIXED_CAMERA


@dataclass(frozen=True)
class StillnessRule:
    """When a model has mostly learned which recording a frame is from."""

    # At most this many clips are checked, on this many frames each.
    clips: int = 32
    frames: int = 16
    # The warning needs this share of the embedding's variance to lie between clips.
    variance_between_clips: float = 0.5


STILLNESS = StillnessRule()


def advice(hierarchy: Hierarchy, footage: Sequence[Stretch], engine: Engine) -> list[str]:
    """Return a note if the cameras are fixed and the codes mostly tell which recording a frame is from."""
    clips = [stretch.clip for stretch in footage if stretch.clip.survey.frames >= STILLNESS.frames]
    if len(clips) < 2 or judge(clips, engine).preset != FIXED_CAMERA:
        return []
    layers = shared(hierarchy)
    codes = [Task(_sampled_codes, layers, clip=clip) for clip in clips[: STILLNESS.clips]]
    between_clips = engine.compute(Task(_share_between_clips, *codes))
    if between_clips < STILLNESS.variance_between_clips:
        return []
    return [
        f"These cameras are fixed, and {between_clips:.0%} of the embedding's variance only tells which recording a "
        "frame is from. To learn what happens in front of the cameras, fit with the preset fixed-camera."
    ]


def _sampled_codes(hierarchy: Hierarchy, clip: Clip) -> Array:
    indices = np.linspace(0, clip.survey.frames - 1, STILLNESS.frames).astype(np.int64)
    return hierarchy(clip.frames[indices])[:, 0, 0]


def _share_between_clips(*clip_codes: Array) -> float:
    codes = np.array(clip_codes)
    return float(codes.mean(axis=1).var(axis=0).sum() / codes.var(axis=(0, 1)).sum())
