"""Choosing the preset, and so how backgrounds are treated, from the footage. None of this is in the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.text import count
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, listed
from slowsight.hierarchy.background import LEAST_FRAMES
from slowsight.model.choice import Choice
from slowsight.model.fitting.camera_kind import camera_kind
from slowsight.model.fitting.footage import Clip, random
from slowsight.model.fitting.scene_count import scene_sizes
from slowsight.settings.fitting import AUTO, FIXED_CAMERA, VIDEO, FitSettings


@dataclass(frozen=True)
class PresetRule:
    """When footage is of fixed cameras."""

    # At most this many clips are looked at.
    clips: int = 32
    # The share of them that must be from fixed cameras. Among videos of all kinds, which scene it is matters most.
    fixed_share: float = 0.8
    # It is also enough if more than this share are from fixed cameras whose scene is in several clips.
    repeated_share: float = 0.5
    # Two scenes whose edges correlate by more than this are the same, though they may be lit differently.
    same_scene: float = 0.6
    # Something must differ from the background in this share of their frames, or there is nothing to learn from.
    busy_share: float = 0.02


PRESET = PresetRule()


class Verdict(NamedTuple):
    """The preset that suits some footage, and why."""

    preset: str
    reason: str
    # The frames over which to estimate a background, if one for each clip will not do.
    window: int | None = None


class Recipe(NamedTuple):
    """The settings of a fit as they were asked for, and with a named preset in the place of ``auto``."""

    asked: FitSettings
    applied: FitSettings
    choices: list[Choice]


def recipe_for(settings: FitSettings, clips: Sequence[Clip], engine: Engine) -> Recipe:
    """Choose the preset, if it is ``auto``, from clips that still have their backgrounds."""
    if settings.preset != AUTO:
        return Recipe(settings, settings, [])
    keeps_backgrounds = settings.background is False
    verdict = Verdict(VIDEO, "backgrounds were to be kept") if keeps_backgrounds else judge(clips, engine)
    changes: dict[str, object] = {"preset": verdict.preset}
    reason = verdict.reason
    if verdict.window and settings.background is None:
        changes["background"] = verdict.window
        reason += f". The light changes within a clip, so there is a background for every {verdict.window:,} frames"
    choice = Choice(setting="preset", layer=None, value=verdict.preset, by="footage", reason=reason)
    return Recipe(settings, FitSettings.parse(settings.model_dump() | changes), [choice])


def judge(clips: Sequence[Clip], engine: Engine) -> Verdict:
    """Return the preset that suits some clips. Their names and their order do not matter, and nor does a seed."""
    sample = _sample_of(clips)
    if not sample:
        return Verdict(VIDEO, f"no clip that moves has the {LEAST_FRAMES} frames that show a background")
    if all(clip.follows_subject for clip in sample):
        return Verdict(VIDEO, "the clips follow subjects")

    whole_views = [clip for clip in sample if not clip.follows_subject]
    kinds = engine.compute(listed(*(Task(camera_kind, clip=clip) for clip in whole_views)))
    fixed = {clip: kind for clip, kind in zip(whole_views, kinds, strict=True) if kind.is_fixed}
    tally = _tally(len(fixed), len(sample))
    if not _are_enough(list(fixed), len(sample), engine):
        return Verdict(VIDEO, f"{'only ' if fixed else ''}{tally}, so backgrounds are kept")
    if np.mean([kind.busy_share for kind in fixed.values()]) < PRESET.busy_share:
        return Verdict(VIDEO, "hardly anything would be left without the backgrounds, so they are kept")
    window = min((kind.window for kind in fixed.values() if kind.window), default=None)
    return Verdict(FIXED_CAMERA, f"{tally}, so backgrounds are removed", window)


def _sample_of(clips: Sequence[Clip]) -> list[Clip]:
    """Return some of the clips that can show a background. More clips leave most of the sample as it was."""
    telling = {
        clip.survey.digest: clip for clip in clips if clip.survey.frames >= LEAST_FRAMES and not clip.survey.static
    }
    digests = sorted(telling, key=lambda digest: random("preset", digest).random())
    return [telling[digest] for digest in digests[: PRESET.clips]]


def _are_enough(fixed: Sequence[Clip], clips: int, engine: Engine) -> bool:
    """Return whether these clips of fixed cameras set the tone among so many clips."""
    if len(fixed) >= PRESET.fixed_share * clips:
        return True
    if len(fixed) <= PRESET.repeated_share * clips:
        return False
    sizes = scene_sizes([clip.whole() for clip in fixed], engine, PRESET.same_scene)
    return sum(size for size in sizes if size > 1) > PRESET.repeated_share * clips


def _tally(fixed: int, clips: int) -> str:
    what = "small subjects in front of a fixed camera"
    if clips == 1:
        return f"the clip {'shows' if fixed else 'does not show'} {what}"
    return f"{fixed or 'none'} of {count(clips, 'clip')} that were looked at {'shows' if fixed <= 1 else 'show'} {what}"
