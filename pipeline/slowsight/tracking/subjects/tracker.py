"""Following an arena's subjects from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from slowsight.core.jit import jit
from slowsight.readers.recording import Canvas, Pixels
from slowsight.tracking.subjects import blobs, matching, sharing, states
from slowsight.tracking.subjects.arena import Arena
from slowsight.tracking.subjects.backdrop import Backdrop
from slowsight.tracking.subjects.blobs import AREA, CUT, LENGTH, Blobs, X, Y
from slowsight.tracking.subjects.guidance import Position
from slowsight.tracking.subjects.matching import NO_BLOB
from slowsight.tracking.subjects.states import (
    FRAMES_UNSEEN,
    LEVEL_SPREAD,
    POINTED_AT,
    PREDICTION_ERROR,
    VELOCITY_Y,
    distance_from_prediction,
)


class RowSearchRule(NamedTuple):
    """When only the rows around the subjects are searched, which is faster than searching the whole frame."""

    # Frames. The whole frame is searched at least this often.
    whole_every: int = 16
    # Body lengths. A subject with a larger prediction error may be anywhere.
    most_error: float = 1 / 8
    # The rows within this many body lengths of a subject, plus this many pixels, are searched.
    reach: float = 1.1
    margin: int = 2
    # Lengths of its blob. A subject must be found this near its predicted position,
    most_distance: float = 0.5
    # and this far from the rows that were left out, so that no part of it is cut off.
    clearance: float = 0.6


@dataclass(frozen=True)
class RivalRule:
    """When a subject that is lost, or is on something still, goes over to a body that no subject has and that travels.

    This is judged each time that the whole frame is searched.
    """

    # Searches in a row in which there must be such a body, unless it is clearly more like the subject.
    searches: int = 2
    # Body lengths. A subject that moved less since the search before is still.
    still: float = 0.25
    # The body's appearance costs at most this,
    most_cost: float = 5.0
    # with this many times the usual tolerance in level for a subject that is lost.
    lost_tolerance: float = 2.0
    # It costs at most this much more than the still blob. If there are more animals than subjects, this much less.
    margin: float = 2.0


ROW_SEARCH = RowSearchRule()
RIVAL = RivalRule()


class _SearchedFrame(NamedTuple):
    """A frame's contrast, its blobs, and the blob that each subject was given."""

    contrast: Pixels
    blobs: Blobs
    chosen: Pixels


class Tracker:
    """Keeps a number of subjects apart. Who is who is only a first guess, and each axis points either way."""

    def __init__(self, arena: Arena, subjects: int) -> None:
        self._arena = arena
        self._subjects = subjects
        self._frames = 0
        if not arena.looks:
            return
        self._states = states.initial(arena)
        self._calibrated = self._states.copy()
        self._backdrop = Backdrop(arena)
        self._trim = arena.trim
        self._least_area = arena.least_area
        # A subject that is thicker than the thinnest is trimmed again, by itself.
        own_trims = [blobs.trim_for(look.thickness / arena.factor) for look in arena.looks]
        self._own_trims = {subject: trim for subject, trim in enumerate(own_trims) if trim > self._trim}
        self._last_places = np.full((subjects, 2), np.nan)
        self._searches_with_rival = np.zeros(subjects, int)
        # The searches in which the subject travelled beside a rival, which shows that there are more animals.
        self._searches_with_surplus = np.zeros(subjects, int)

    def step(self, canvas: Canvas, pointed: Sequence[Position] = ()) -> Pixels:
        """Return each subject's sighting in the next frame, in which the user may have pointed at the subjects."""
        if not self._arena.looks:
            return states.not_found(self._subjects)
        is_time_for_whole = self._frames % ROW_SEARCH.whole_every == 0
        self._frames += 1
        frame = self._search(canvas, is_time_for_whole)
        if pointed:
            frame = self._obey(canvas, frame, self._arena.to_reduced(pointed))
        bodies, contacts = self._bodies(frame)
        top, left, _, _ = self._arena.box
        sightings = states.update(self._states, bodies, contacts, frame.contrast, left, top, self._arena.factor)
        if is_time_for_whole:
            is_moving = self._backdrop.learn(frame.contrast, self._states)
            self._go_to_rivals(frame, bodies, is_moving)
        return sightings

    def _bodies(self, frame: _SearchedFrame) -> tuple[Pixels, Pixels]:
        return sharing.bodies_of(self._states, frame.blobs, frame.chosen, self._own_trims, self._backdrop.earlier_frame)

    def _search(self, canvas: Canvas, whole: bool) -> _SearchedFrame:
        """Search the rows where the subjects are expected, and the whole frame only if that is not enough."""
        rows = None if whole else _rows_near(self._states, len(self._arena.background))
        if rows is not None:
            frame = self._search_rows(canvas, rows)
            if _are_well_within(rows, self._states, frame.blobs.bodies, frame.chosen):
                return frame
        frame = self._search_rows(canvas, None)
        if self._backdrop.follow_nudge(frame.contrast):
            frame = self._search_rows(canvas, None)
        return frame

    def _search_rows(self, canvas: Canvas, rows: Pixels | None) -> _SearchedFrame:
        backdrop = self._backdrop
        contrast = backdrop.contrast(canvas, rows)
        found = blobs.find(contrast, backdrop.levels, backdrop.thresholds, self._trim, self._least_area, rows)
        chosen = matching.assign_blobs(self._states, found.bodies, backdrop.place_costs)
        return _SearchedFrame(contrast, found, chosen)

    def _obey(self, canvas: Canvas, frame: _SearchedFrame, points: Pixels) -> _SearchedFrame:
        """Give each point a subject, move the subjects that are elsewhere to their points, and search again."""
        bodies, _ = self._bodies(frame)
        distances = np.linalg.norm(bodies[:, None, [X, Y]] - points, axis=2) / self._states[:, LENGTH, None]
        distances = np.fmin(distances, 1)
        for subject, point in zip(*linear_sum_assignment(distances), strict=True):
            state = self._states[subject]
            state[POINTED_AT] = point + 1
            is_elsewhere = distances[subject, point] == 1
            states.place(state, points[point] if is_elsewhere else bodies[subject, [X, Y]])
            if is_elsewhere:
                self._backdrop = Backdrop(self._arena)  # It may have taken the subject for a part of the scene.
        return self._search_rows(canvas, None)

    def _go_to_rivals(self, frame: _SearchedFrame, bodies: Pixels, is_moving: Pixels) -> None:
        """Move each subject that is lost or still to a body like it that has been travelling with no subject on it."""
        steps = np.linalg.norm(bodies[:, [X, Y]] - self._last_places, axis=1)
        self._last_places = bodies[:, [X, Y]]
        rivals = [
            body
            for number, body in enumerate(frame.blobs.bodies)
            if number not in frame.chosen and not body[CUT] and is_moving[round(body[Y]), round(body[X])]
        ]
        for subject, state in enumerate(self._states):
            is_found = bodies[subject, AREA] > 0
            own_blob = frame.blobs.bodies[frame.chosen[subject]] if is_found else None
            has_surplus = self._searches_with_surplus[subject] >= RIVAL.searches or state[POINTED_AT] > 0
            look = self._calibrated[subject]
            clear_rival = _best_rival(look, own_blob, rivals, -RIVAL.margin)
            rival = clear_rival if has_surplus else _best_rival(look, own_blob, rivals, RIVAL.margin)
            if rival is None or self._arena.looks[subject].is_still:
                self._searches_with_rival[subject] = 0
            elif steps[subject] > RIVAL.still * state[LENGTH]:
                self._searches_with_rival[subject] = 0
                self._searches_with_surplus[subject] += 1
            else:
                self._searches_with_rival[subject] += 1
                is_clear = is_found and clear_rival is not None and not has_surplus
                if is_clear or self._searches_with_rival[subject] >= RIVAL.searches:
                    states.place(state, rivals.pop(rival)[[X, Y]])


def _best_rival(state: Pixels, own_blob: Pixels | None, rivals: list[Pixels], margin: float) -> int | None:
    """Return the number of the rival that is most like a subject, if its claim is within a margin of its own blob's."""
    if not rivals:
        return None
    most_cost = RIVAL.most_cost
    if own_blob is None:
        state = state.copy()
        state[LEVEL_SPREAD] *= RIVAL.lost_tolerance
    else:
        most_cost = min(most_cost, matching.appearance_cost(state, own_blob) + margin)
    costs = [matching.appearance_cost(state, rival) for rival in rivals]
    return int(np.argmin(costs)) if min(costs) < most_cost else None


@jit
def _rows_near(subjects: Pixels, height: int) -> Pixels | None:
    """Return a mask of the rows around the subjects' predicted positions, or None if any subject may be elsewhere."""
    rows = np.zeros(height, np.bool_)
    for state in subjects:
        if state[FRAMES_UNSEEN] or state[PREDICTION_ERROR] > ROW_SEARCH.most_error * state[LENGTH]:
            return None
        y = state[Y] + state[VELOCITY_Y]
        reach = ROW_SEARCH.reach * state[LENGTH] + ROW_SEARCH.margin
        first = max(int(y - reach), 0)
        stop = max(int(y + reach) + 1, 0)
        rows[first:stop] = True
    return rows


@jit
def _are_well_within(rows: Pixels, subjects: Pixels, frame_blobs: Pixels, chosen: Pixels) -> bool:
    """Return whether every subject was found near its predicted position, and clear of the rows left out."""
    for n in range(len(chosen)):
        if chosen[n] == NO_BLOB:
            return False
        blob = frame_blobs[chosen[n]]
        if distance_from_prediction(subjects[n], blob) > ROW_SEARCH.most_distance * blob[LENGTH]:
            return False
        clearance = ROW_SEARCH.clearance * min(blob[LENGTH], 2 * subjects[n, LENGTH])
        above = max(int(blob[Y] - clearance), 0)
        below = min(int(blob[Y] + clearance) + 1, len(rows) - 1)
        if not (rows[above] and rows[below]):
            return False
    return True
