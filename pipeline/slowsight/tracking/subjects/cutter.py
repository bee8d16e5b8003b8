"""Cutting every subject out of each frame, by the recording's plan."""

import cmath
import math
import zlib
from typing import NamedTuple

import numpy as np

from slowsight.readers import samples
from slowsight.readers.recording import Box, Canvas, Picture, Pixels, Recording
from slowsight.settings.reading import Options
from slowsight.tracking.subjects import crops
from slowsight.tracking.subjects.plan import CuttingPlan
from slowsight.tracking.subjects.tracker import Tracker

# A sighting begins with this many fields, which are its pose: x, y, length and axis.
POSE = 4
# The direction to the top of a picture, as x + iy.
_UP = -1j


class Cut(NamedTuple):
    """One frame's crops and sightings, by subject, and a checksum of the frame. A crop's axis points up."""

    crops: Pixels
    sightings: Pixels
    checksum: int


class Cutter:
    """Cuts a recording's pictures, which it must be given in order.

    ``poses`` are a track file's `given.rows_of`, from the first picture on. Without them, subjects are followed.
    ``first_frame`` is the number of the first picture in the source.
    """

    def __init__(
        self, plan: CuttingPlan, options: Options, poses: Pixels | None, checksum_step: int, first_frame: int = 0
    ) -> None:
        self._plan = plan
        self._options = options
        self._poses = poses
        self._checksum_step = checksum_step
        self._boxes = plan.boxes
        self._trackers = new_trackers(plan)
        self._first_frame = first_frame
        self.frames = 0

    def watch(self, picture: Picture, recording: Recording) -> None:
        """Follow the subjects through a picture that comes before the first one to cut."""
        canvas = self._canvas(picture, recording)
        for tracker in self._trackers:
            tracker.step(canvas)

    def cut(self, picture: Picture, recording: Recording) -> Cut:
        """Return the crops of the next picture."""
        canvas = self._canvas(picture, recording)
        samples.check_size(canvas, self._plan.size)
        sightings = self._sightings(canvas)
        self.frames += 1
        subject_crops = crops_of(canvas, sightings, self._boxes, self._plan.width, self._options, recording)
        return Cut(subject_crops, sightings, checksum(canvas, self._checksum_step))

    def _canvas(self, picture: Picture, recording: Recording) -> Canvas:
        return samples.canvas_of(picture, recording, self._options).windowed(self._plan.window)

    def _sightings(self, canvas: Canvas) -> Pixels:
        if self._poses is None:
            pointed = self._plan.guidance.points_at(self._first_frame + self.frames)
            return np.concatenate([tracker.step(canvas, pointed) for tracker in self._trackers])
        if self.frames < len(self._poses):
            return np.asarray(self._poses[self.frames])
        return np.full(self._poses.shape[1:], np.nan, np.float32)


def new_trackers(plan: CuttingPlan) -> list[Tracker]:
    """Return a tracker for each arena, which has seen no frame yet."""
    return [Tracker(arena, len(group)) for arena, group in zip(plan.arenas, plan.groups, strict=True)]


def crops_of(
    canvas: Canvas, poses: Pixels, boxes: list[Box], width: float, options: Options, recording: Recording
) -> Pixels:
    """Return each subject's crop, which is ``width`` source pixels wide. It is black if the subject is not found."""
    assert options.subjects
    aspect = recording.facts.get("pixel_aspect", 1.0)
    out = np.zeros((len(boxes), *options.shape), np.uint8)
    for (x, y, _, axis), box, crop in zip(poses[:, :POSE].tolist(), boxes, out, strict=True):
        if math.isnan(x):
            continue
        up = _UP
        if options.subjects.turn_subjects and not math.isnan(axis):
            up = cmath.rect(1, axis)
        right, down = _crop_steps(up, width, options.size[1], aspect)
        crops.cut(canvas.values, canvas.channels, canvas.black, canvas.white, box, x + 1j * y, right, down, crop)
    return out


def _crop_steps(up: complex, width: float, columns: int, aspect: float) -> tuple[complex, complex]:
    """Return the steps in the source that go one pixel to the right in a crop, and one pixel down.

    Crops are turned and scaled as the picture is shown, where a source's pixel is ``aspect`` times as wide as high.
    """
    shown_up = complex(up.real * aspect, up.imag)
    step_up = shown_up / abs(shown_up) * width / columns
    step_right = 1j * step_up
    step_down = -step_up
    return complex(step_right.real, step_right.imag * aspect), complex(step_down.real, step_down.imag * aspect)


def checksum(canvas: Canvas, step: int) -> int:
    """Return the CRC of a frame's pixels that are ``step`` apart."""
    return zlib.crc32(np.ascontiguousarray(canvas.pixels[::step, ::step]).data)
