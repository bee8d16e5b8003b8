"""Whether a clip is from a fixed camera, whose subjects are left when its background is taken away."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy import background
from slowsight.model import likeness, steadiness
from slowsight.model.fitting.footage import Clip
from slowsight.model.fitting.foreground import Foreground
from slowsight.model.patches import grey_of, halved
from slowsight.settings.fitting import Background


@dataclass(frozen=True)
class CameraKindRule:
    """What the share of a picture that its background does not explain says of a clip."""

    # Subjects cover at most this share of a usual frame. A larger thing, as on a turntable, is the scene itself.
    most_subject: float = 0.2
    # The background has failed in a frame of which it leaves more than this share.
    failed: float = 0.4
    # If it fails in this share of the frames, the light may have changed, and windows of the clip are tried.
    changing_light: float = 0.1
    # If it still fails in this share of them, the clip has no background.
    most_failing: float = 0.25
    # A window is this share of the clip.
    window_share: float = 0.25
    # The windows show one scene if the outline of each is this like the next one's, as a dim night's still is.
    same_scene: float = 0.2
    # Every so many of the sampled frames show how noisy the camera is.
    noise_every: int = 16


CAMERA_KIND = CameraKindRule()


class CameraKind(NamedTuple):
    """What a clip's sampled frames say of its camera."""

    is_fixed: bool
    # The share of the frames in which anything differs from the background.
    busy_share: float = 0.0
    # The frames over which a background holds, or None if one holds for the whole clip.
    window: int | None = None


def camera_kind(clip: Clip) -> CameraKind:
    """Judge a clip by frames from all over it."""
    frames = clip.frames[background.samples(clip.survey.frames, 1, 0)]
    grey = grey_of(frames)
    if steadiness.camera_moves(halved(grey), grey[:: CAMERA_KIND.noise_every]):
        return CameraKind(is_fixed=False)

    window = None
    shares = _shares_left(_in_front(frames, window=True))
    if _failing_share(shares) >= CAMERA_KIND.changing_light:
        in_windows = _in_front(frames, window=round(CAMERA_KIND.window_share * len(frames)))
        shares_in_windows = _shares_left(in_windows)
        if _failing_share(shares_in_windows) < CAMERA_KIND.changing_light and _shows_one_scene(in_windows):
            shares = shares_in_windows
            window = max(round(CAMERA_KIND.window_share * clip.survey.frames), background.LEAST_FRAMES)
    is_fixed = np.median(shares) <= CAMERA_KIND.most_subject and not has_no_background(shares)
    return CameraKind(bool(is_fixed), float(np.mean(shares > 0)), window)


def has_no_background(shares_left: Array) -> bool:
    """Return whether a clip's background fails too often, given the share of each of some frames that it leaves."""
    return _failing_share(shares_left) >= CAMERA_KIND.most_failing


def _failing_share(shares_left: Array) -> float:
    return float(np.mean(shares_left > CAMERA_KIND.failed))


def _in_front(frames: Array, window: bool | int) -> Foreground:
    return Foreground.in_memory(frames, Background(window, "empty-scene"))


def _shares_left(foreground: Foreground) -> Array:
    return background.shares_left(foreground[np.arange(foreground.length)])


def _shows_one_scene(foreground: Foreground) -> bool:
    """Return whether a clip's backgrounds are one scene in changing light, and not the shots of an edited video."""
    outlines = [likeness.outline_of(scene[None]) for scene in foreground.backgrounds[np.arange(foreground.count)]]
    lit = [outline for outline in outlines if outline is not None]
    return all(likeness.likeness(before, after) >= CAMERA_KIND.same_scene for before, after in pairwise(lit))
