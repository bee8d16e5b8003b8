"""A few small frames of a recording, with its subjects marked: what a preview and the report show."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from slowsight.readers import samples
from slowsight.readers.recording import Box, Canvas, Pixels, Recording, spread
from slowsight.settings.reading import Options
from slowsight.tracking.subjects import crops
from slowsight.tracking.subjects.cutter import POSE, crops_of, new_trackers
from slowsight.tracking.subjects.plan import CuttingPlan
from slowsight.tracking.subjects.planning import Prepared
from slowsight.tracking.subjects.states import POINT
from slowsight.tracking.track_files import Tracks

# How many frames and crops are shown.
FRAMES = 3
MOST_CROPS = 9
# Pixels. Pictures are reduced until neither side is longer.
_LONGEST_SIDE = 640
# The background that is shown is made from this many frames.
_BACKGROUND_FRAMES = 7


class Scene(NamedTuple):
    """Pictures of one recording, and where its regions and subjects are in them."""

    # Grey pictures. The first is the background, and the others are frames.
    pictures: Pixels
    # The pictures are this many times smaller than the source.
    factor: int
    # The frames' numbers in the source.
    numbers: list[int]
    # The x, y, length and axis of each subject in each of the frames.
    poses: Pixels
    regions: dict[str, Box]
    # The width of a crop, in the source's pixels.
    width: float = 0.0
    crops: Sequence[Pixels] = ()


def of_regions(recording: Recording, options: Options, count: int, pulse: Callable[[], None]) -> Scene:
    """Return a scene of ``count`` frames with no subjects. The first frame also serves as the background."""
    sampled = samples.sample(recording, options, count, pulse)
    frames, factor = small_pictures(sampled.canvases)
    pictures = np.concatenate([frames[:1], frames])
    no_poses = np.empty((len(frames), 0, POSE))
    return Scene(pictures, factor, sampled.numbers, no_poses, _regions(options))


def of_subjects(prepared: Prepared, options: Options, recording: Recording) -> Scene:
    """Return a scene with the subjects' poses and crops, from the frames that their plan was made from."""
    plan, sampled, _ = prepared
    used = spread(len(sampled.numbers), _BACKGROUND_FRAMES)
    small_frames, factor = small_pictures([sampled.canvases[index] for index in used])
    shown = spread(len(used), FRAMES)
    pictures = np.concatenate([_background(small_frames, plan)[None], small_frames[shown]])

    numbers = [sampled.numbers[used[index]] for index in shown]
    canvases = [sampled.canvases[used[index]] for index in shown]
    poses = poses_in(prepared, numbers, canvases)
    crops_by_frame = [
        crops_of(canvas, frame_poses, plan.boxes, plan.width, options, recording)
        for canvas, frame_poses in zip(canvases, poses, strict=True)
    ]
    crops_by_subject = np.stack(crops_by_frame, axis=1)
    is_found = ~np.isnan(poses[..., 0]).T
    shown_crops = list(crops_by_subject[is_found][:MOST_CROPS])
    return Scene(pictures, factor, numbers, poses, _regions(options), plan.width, shown_crops)


def poses_in(prepared: Prepared, numbers: list[int], canvases: Sequence[Canvas]) -> Pixels:
    """Return the subjects' poses in some frames: those of the track file, or else those that are found there."""
    if prepared.tracks:
        return _poses_in_file(prepared.tracks, numbers)
    return sightings(prepared.plan, numbers, canvases)


def sightings(plan: CuttingPlan, numbers: Sequence[int], canvases: Sequence[Canvas]) -> Pixels:
    """Return the poses that are found in each of some frames, taken alone."""
    poses = []
    for number, canvas in zip(numbers, canvases, strict=True):
        found = np.concatenate(
            [tracker.step(canvas, plan.guidance.points_at(number)) for tracker in new_trackers(plan)]
        )
        poses.append(found[np.argsort(found[:, POINT], kind="stable"), :POSE])
    return np.stack(poses)


def _poses_in_file(tracks: Tracks, numbers: list[int]) -> Pixels:
    """Return a track file's poses in some frames. They are NaN in any frame after the file's end."""
    not_found = np.full_like(tracks.poses[0], np.nan)
    return np.stack([tracks.poses[number] if number < len(tracks.poses) else not_found for number in numbers])


def _background(frames: Pixels, plan: CuttingPlan) -> Pixels:
    """Return the frames' darkest values under bright subjects, their brightest under dark ones, or else the median."""
    signs = {look.sign for arena in plan.arenas for look in arena.looks}
    if signs == {1}:
        return np.asarray(frames.min(axis=0))
    if signs == {-1}:
        return np.asarray(frames.max(axis=0))
    return np.asarray(np.median(frames, axis=0), np.uint8)


def _regions(options: Options) -> dict[str, Box]:
    return {name or "crop": view.crop for name, view in options.views().items() if view.crop}


def small_pictures(canvases: list[Canvas], longest_side: int = _LONGEST_SIDE) -> tuple[Pixels, int]:
    """Return frames as small grey pictures, and the factor that they were reduced by."""
    height, width = canvases[0].size
    factor = min(math.ceil(max(height, width) / longest_side), height, width)
    levels = np.stack([crops.reduced(canvas, (0, 0, height, width), factor) for canvas in canvases])
    rounded = (levels.clip(0, 255) + np.float32(0.5)).astype(np.uint8)
    return rounded, factor
