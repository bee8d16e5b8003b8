"""An arena's background as it changes. Whatever stays put, and is no subject, becomes a part of it."""

from dataclasses import dataclass

import numpy as np

from slowsight.readers.recording import Canvas, Pixels
from slowsight.tracking.subjects.arena import Arena
from slowsight.tracking.subjects.blobs import LENGTH, X, Y
from slowsight.tracking.subjects.camera import Landmarks, shifted
from slowsight.tracking.subjects.contrast import contrast, light_rows
from slowsight.tracking.subjects.crops import reduced
from slowsight.tracking.subjects.states import FRAMES_UNSEEN


@dataclass(frozen=True)
class BackdropRule:
    """What is kept out of the background, and what is nearly a part of it."""

    # Nothing is learned within this many body lengths of a subject's centre, plus this many pixels.
    reach: float = 0.7
    margin: int = 2
    # The cost of a jump to something that is there in most frames, and so may be a part of the scene,
    habitual_cost: float = 3.0
    # and to something that was already there when every subject was found elsewhere.
    bystander_cost: float = 10.0


BACKDROP = BackdropRule()


class Backdrop:
    """The ``levels`` of the background at present, and the ``thresholds`` that find the subjects against it."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self._light_rows = light_rows(len(arena.background))
        self._calibrated = arena.background
        self._landmarks = Landmarks(arena.background)
        self._last_frame = arena.background
        # The frame before the last, which is old enough that a subject on the move has left its place there.
        self.earlier_frame = arena.background
        self.levels = arena.background.copy()
        is_habitual = np.abs(arena.median - arena.background) > arena.noise
        # Subjects that never leave their places are themselves there in most frames.
        is_unlikely = is_habitual != all(look.is_still for look in arena.looks)
        self._habitual_costs = np.where(is_unlikely, BACKDROP.habitual_cost, 0).astype(np.float32)
        # The further cost of a subject's jump to each pixel.
        self.place_costs = self._habitual_costs
        self.thresholds = arena.thresholds(self.levels, arena.is_searched)

    def contrast(self, canvas: Canvas, rows: Pixels | None) -> Pixels:
        """Return a frame's contrast. With a mask of ``rows``, the other rows are zero."""
        arena = self._arena
        rows_to_read = None if rows is None else rows | self._light_rows
        frame = reduced(canvas, arena.box, arena.factor, rows_to_read)
        return contrast(frame, self.levels, arena.blocks, rows)

    def follow_nudge(self, frame_contrast: Pixels) -> bool:
        """Move the background to where the scene lies in a whole frame. Return whether it moved."""
        nudge = self._landmarks.nudge(self.levels + frame_contrast, frame_contrast)
        if not nudge.any():
            return False
        self._calibrated = shifted(self._calibrated, nudge)
        self._landmarks = Landmarks(self._calibrated)
        self._last_frame = self.earlier_frame = self._calibrated
        self.levels = shifted(self.levels, nudge)
        self.place_costs = self._habitual_costs = shifted(self._habitual_costs, nudge)
        self.thresholds = self._arena.thresholds(self.levels, self._arena.is_searched)
        return True

    def learn(self, frame_contrast: Pixels, subjects: Pixels) -> Pixels:
        """Take in what is as it was at the last call, or as it was calibrated, away from the subjects' bodies.

        Return a mask of what has changed since the last call.
        """
        arena = self._arena
        frame = self.levels + frame_contrast
        is_moving: Pixels = np.abs(frame - self._last_frame) > arena.noise
        is_new = np.abs(frame_contrast) > arena.noise
        is_found = subjects[:, FRAMES_UNSEEN] == 0
        for x, y, length in subjects[is_found][:, [X, Y, LENGTH]].tolist():
            reach = BACKDROP.reach * length + BACKDROP.margin
            rows = slice(max(round(y - reach), 0), max(round(y + reach) + 1, 0))
            columns = slice(max(round(x - reach), 0), max(round(x + reach) + 1, 0))
            is_new[rows, columns] = False

        self.place_costs = np.maximum(
            self._habitual_costs, np.float32(BACKDROP.bystander_cost * is_found.all()) * is_new
        )

        new = np.flatnonzero(is_new)
        is_restored = np.abs(frame.flat[new] - self._calibrated.flat[new]) < arena.noise
        learned = np.where(is_restored, self._calibrated.flat[new], (frame.flat[new] + self._last_frame.flat[new]) / 2)
        is_learned = is_restored | ~is_moving.flat[new]
        if is_learned.any():
            self._set(new[is_learned], learned[is_learned])
        self.earlier_frame = self._last_frame
        self._last_frame = frame
        return is_moving

    def _set(self, pixels: Pixels, levels: Pixels) -> None:
        self.levels.flat[pixels] = levels
        new_thresholds = self._arena.thresholds(levels, self._arena.is_searched.flat[pixels])
        for picture, values in zip(self.thresholds, new_thresholds, strict=True):
            picture.flat[pixels] = values
