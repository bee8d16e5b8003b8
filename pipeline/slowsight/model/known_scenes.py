"""The backgrounds that a model was fitted in front of, for frames in memory that cannot show their own."""

from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy import background
from slowsight.hierarchy.kernels import squared_norm
from slowsight.model.fitting.camera_kind import CAMERA_KIND
from slowsight.model.fitting.footage import Frames, Stretch
from slowsight.model.fitting.foreground import ComputedFrames, Foreground
from slowsight.settings.fitting import Background


@dataclass(frozen=True)
class KnownSceneRule:
    """Which backgrounds a model keeps, and when one of them takes the place of a clip's own."""

    # The most backgrounds that are kept.
    scenes: int = 32
    # Grey levels. Two pictures that differ by no more than this in most pixels show one scene in one light.
    same_light: float = 1.0
    # A known scene takes the place of a frame's own if it differs from the frame by less than this share as much.
    clearly_nearer: float = 0.5


KNOWN_SCENES = KnownSceneRule()


def scenes_of(footage: list[Stretch]) -> Array | None:
    """Return some backgrounds of the footage, ``(n, y, x, channel)``, or None if it keeps its backgrounds."""
    clips = [stretch.clip.frames for stretch in footage if isinstance(stretch.clip.frames, Foreground)]
    clips = clips[: KNOWN_SCENES.scenes]
    scenes = []
    for clip in clips:
        windows = np.linspace(0, clip.count - 1, KNOWN_SCENES.scenes // len(clips)).astype(np.int64)
        scenes.append(clip.backgrounds[np.unique(windows)])
    return np.concatenate(scenes) if scenes else None


def among_known_scenes(frames: Array, known: Array, setting: Background) -> Frames:
    """Remove the backgrounds from a whole clip, a piece of one, a few frames, or frames from several clips."""
    if len(frames) < background.LEAST_FRAMES:
        numbers = [background.scene_behind(frame, known).number for frame in frames]
        return background.without(frames, known[numbers], setting.method)
    own = Foreground.in_memory(frames, setting)
    behind_subject = _scene_behind_subject(own.backgrounds[np.arange(1)][0], known) if own.count == 1 else None
    if behind_subject is not None:
        own = Foreground.in_memory(frames, setting, behind_subject)
    return _OwnOrKnown(own, known)


@dataclass(frozen=True)
class _OwnOrKnown(ComputedFrames):
    """Frames that each lose their clip's background, unless a known scene is clearly nearer."""

    own: Foreground
    known: Array

    def __getitem__(self, indices: Array, /) -> Array:
        frames = self.own.frames[indices]
        scenes = self.own.scenes_for(frames, indices)
        nearest = self.known[_nearest(frames, self.known)]
        limits = KNOWN_SCENES.clearly_nearer * background.usual_difference(frames, scenes)
        is_nearer = background.usual_difference(frames, nearest) < limits
        scenes[is_nearer] = nearest[is_nearer]
        return background.without(self.device.array(frames), self.device.array(scenes), self.own.method)


def _nearest(frames: Array, scenes: Array) -> Array:
    """Return the number of the scene that is nearest to each frame."""
    frame_rows = frames.reshape(len(frames), -1).astype(np.float64)
    scene_rows = scenes.reshape(len(scenes), -1).astype(np.float64)
    numbers: Array = (squared_norm(scene_rows) - 2 * frame_rows @ scene_rows.T).argmin(axis=1)
    return numbers


def _scene_behind_subject(estimate: Array, known: Array) -> Array | None:
    """Return the known scene that a background shows with a subject, which stayed for these frames. None if none."""
    if (known == estimate).all(axis=(1, 2, 3)).any():
        return None
    number, share_left = background.scene_behind(estimate, known)
    has_same_light = background.usual_difference(estimate[None], known[[number]])[0] <= KNOWN_SCENES.same_light
    return known[number] if has_same_light and 0 < share_left <= CAMERA_KIND.most_subject else None
