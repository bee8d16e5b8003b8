"""Whether a clip is from a fixed camera, whose subjects are left when its background is taken away."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy import background
from slowsight.model import steadiness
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
    failing_frames: float = 0.1
    # A window is this share of the clip.
    window_share: float = 0.25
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
    shares = _shares_left(frames, window=True)
    if _often_fails(shares):
        in_windows = _shares_left(frames, window=round(CAMERA_KIND.window_share * len(frames)))
        if not _often_fails(in_windows):
            shares = in_windows
            window = max(round(CAMERA_KIND.window_share * clip.survey.frames), background.LEAST_FRAMES)
    is_fixed = np.median(shares) <= CAMERA_KIND.most_subject
    return CameraKind(bool(is_fixed), float(np.mean(shares > 0)), window)


def _shares_left(frames: Array, window: bool | int) -> Array:
    foreground = Foreground.in_memory(frames, Background(window, "empty-scene"))
    return background.shares_left(foreground[np.arange(len(frames))])


def _often_fails(shares: Array) -> bool:
    return bool(np.mean(shares > CAMERA_KIND.failed) >= CAMERA_KIND.failing_frames)
