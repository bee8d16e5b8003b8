"""Who is who after subjects have passed over each other, by the courses that they held before and after."""

from dataclasses import dataclass

import numpy as np

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import X, Y
from slowsight.tracking.subjects.states import CONTACT, STEP_X, STEP_Y, TOUCHES

# A course has this many numbers: two of a position, and two of a velocity.
_DIMENSIONS = 4
# For a velocity that walks at random, its means over two stretches differ by this share of the variance at their ends.
_VARIANCE_OF_MEANS = 2 / 3


@dataclass(frozen=True)
class CourseRule:
    """How a course is measured."""

    # Frames. A velocity is a mean over this many.
    frames: int = 4
    # Body lengths. A subject that is nearer than this to another is hard to place, so its course counts.
    clearance: float = 0.5
    # The degrees of freedom of the t distribution of a change of course, which forgives a sudden turn.
    degrees_of_freedom: int = 4


COURSE = CourseRule()


class Courses:
    """Each slot's course when it was last clear of the others, and how much these subjects usually swerve."""

    def __init__(self, subjects: int) -> None:
        self._places = np.full(subjects, np.nan, complex)
        self._steps = np.zeros(subjects, complex)
        self._rows = np.zeros(subjects)
        # The sum of the squared changes of velocity of subjects that are apart, and the frames that those took.
        self._swerving = 0.0
        self._frames = 0

    def add(self, slot: int, row: int, seen: Pixels, clearances: Pixels) -> None:
        """Take one slot's sightings from a row on, each with the least clearance that it has had in its contact."""
        places = seen[:, X] + 1j * seen[:, Y]
        last = np.count_nonzero(clearances > COURSE.clearance) - 1
        if last >= 0:
            self._places[slot] = places[last]
            self._steps[slot] = complex(seen[last, STEP_X], seen[last, STEP_Y])
            self._rows[slot] = row + last
        if seen[0, CONTACT] < TOUCHES:
            changes = np.diff(places[:: COURSE.frames], 2) / COURSE.frames
            self._swerving += np.sum(np.abs(changes) ** 2) / _VARIANCE_OF_MEANS
            self._frames += len(changes) * COURSE.frames

    def costs(self, slots: Pixels, row: int, ahead: Pixels, clearances: Pixels) -> Pixels:
        """Return the cost of the subject of each of some slots, by row, going on in each of them, by column.

        ``ahead`` holds their sightings from a row on, and ``clearances`` says how near each had come to another. The
        smoothest path from one course to the next is a cubic, and the cost grows with its squared accelerations.
        """
        if not self._swerving:
            return np.zeros((len(slots), len(slots)))
        places = ahead[..., X] + 1j * ahead[..., Y]
        steps = np.nan_to_num((places[-1] - places[0]) / max(len(places) - 1, 1))
        earlier_steps = self._steps[slots, None]
        frames = np.maximum(row - self._rows[slots, None], 1)
        detours = places[0] - self._places[slots, None] - frames * (earlier_steps + steps) / 2
        swerving = 12 * np.abs(detours) ** 2 / frames**3 + np.abs(steps - earlier_steps) ** 2 / frames

        variance = self._swerving / self._frames / 2
        freedom = COURSE.degrees_of_freedom
        costs = (freedom + _DIMENSIONS) / 2 * np.log1p(swerving / variance / freedom)
        closeness = np.maximum(1 - clearances / COURSE.clearance, 0)
        # A row counts for nothing unless all of it is known.
        return np.asarray(closeness[:, None] * np.nan_to_num(costs - costs.min(axis=1, keepdims=True)))
