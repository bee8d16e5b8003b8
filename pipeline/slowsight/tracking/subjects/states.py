"""What the tracker knows of each subject, and how the bodies found in a frame update it."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.arena import Arena
from slowsight.tracking.subjects.blobs import AREA, AXIS, CUT, FIELDS, FLOOR, LENGTH, LEVEL, WIDTH, X, Y
from slowsight.tracking.subjects.looks import level_difference
from slowsight.tracking.subjects.profiles import PROFILE, profile

# A subject's state is a body, whose size and level are running means, and then these fields.
VELOCITY_X = FIELDS
VELOCITY_Y = FIELDS + 1
# Pixels. The running mean of how far from its predicted position the subject was found.
PREDICTION_ERROR = FIELDS + 2
# For how many frames in a row it has not been found, and has shared a blob.
FRAMES_UNSEEN = FIELDS + 3
FRAMES_SHARING = FIELDS + 4
# In how many frames it has been found alone.
FRAMES_ALONE = FIELDS + 5
# How much its level and its area vary, as in its look.
LEVEL_SPREAD = FIELDS + 6
AREA_SPREAD = FIELDS + 7
# How it shared its blob when it was last found, and how many tracklets it has begun.
_LAST_CONTACT = FIELDS + 8
_TRACKLETS = FIELDS + 9
# 1 if it has been clear of the picture's border since it was picked up, and so is no hand that reaches in.
HAS_ENTERED = FIELDS + 10
# Once the user's frame has been reached, 1 plus the number of the point that was on the subject there.
POINTED_AT = FIELDS + 11
# The area that it covered when it was last found, which is less than its own if it lay under another.
LAST_AREA = FIELDS + 12
_STATE_FIELDS = FIELDS + 13
# A subject starts as if it had been lost for this many frames, so it may be anywhere.
_NEVER_SEEN = 1e6

# How a subject shares its blob: with nothing, with something that is no subject, or with another subject.
ALONE, CLUTTERED, TOUCHES, OVERLAPS = range(4)

# A sighting is a body in the source's pixels, then these fields, and then its profile.
# Body lengths. How far it moved along its axis.
ADVANCE = FIELDS
# How it shares its blob, and how far it is from the nearest other subject there, in body lengths.
CONTACT = FIELDS + 1
CLEARANCE = FIELDS + 2
# A number that changes when the subject jumps, is found again, or meets or leaves another.
TRACKLET = FIELDS + 3
# The subject's POINTED_AT. It is the only field that is known where the subject is not found.
POINT = FIELDS + 4
# The source's pixels a frame. The subject's velocity.
STEP_X = FIELDS + 5
STEP_Y = FIELDS + 6
SIGHTING = FIELDS + 7 + PROFILE


class UpdateRule(NamedTuple):
    """How quickly a subject's state follows what is found."""

    # Body lengths. A subject with a larger prediction error jumps, and has no velocity.
    steady_error: float = 0.25
    # The share of the way to its measured position that an overlapping subject goes. Such subjects are hard to place,
    # so their velocity carries them through.
    trust_in_overlap: float = 0.2
    # The share of the way to its latest step that a subject's velocity goes. It is halved in a shared blob.
    velocity_rate: float = 0.4
    # Frames. The prediction error and the size are means over about this many.
    error_frames: int = 8
    size_frames: int = 100
    # Frames. A subject's calibrated look counts for this many in its size.
    look_frames: int = 10
    # The least that a subject's level and area are taken to vary, in the units of its look.
    least_level_spread: float = 0.045
    least_area_spread: float = 0.18
    # Spreads. A body whose level or area is further off teaches the subject nothing.
    most_learned: float = 2.5
    # A subject has jumped if it is this many body lengths, plus this many prediction errors, from its prediction.
    jump_lengths: float = 1.0
    jump_errors: float = 3.0
    # A subject that is usually less than this many times as long as wide has no axis of its own,
    round_ratio: float = 1.12
    # unless it now looks longer than that by this factor.
    round_slack: float = 1.1
    # Frames. A round subject that travels its length in this time counts its direction as much as its earlier axis.
    travel_frames: int = 30


UPDATE = UpdateRule()


def initial(arena: Arena) -> Pixels:
    """Return the states of subjects that have their calibrated looks, and have not been seen yet."""
    states = np.zeros((len(arena.looks), _STATE_FIELDS))
    states[:, FRAMES_UNSEEN] = _NEVER_SEEN
    for state, look in zip(states, arena.looks, strict=True):
        state[[LENGTH, WIDTH]] = look.length / arena.factor, look.width / arena.factor
        state[AREA] = look.area / arena.factor**2
        state[[LEVEL, FLOOR]] = look.level, look.floor
        state[LEVEL_SPREAD] = max(look.level_spread, UPDATE.least_level_spread)
        state[AREA_SPREAD] = max(look.area_spread, UPDATE.least_area_spread)
    return states


def place(state: Pixels, position: Pixels) -> None:
    """Put a subject at rest at an x and y, where it is known to be, and begin a tracklet."""
    state[[X, Y]] = position
    state[[VELOCITY_X, VELOCITY_Y, FRAMES_UNSEEN, FRAMES_SHARING]] = 0
    state[HAS_ENTERED] = 1
    state[_TRACKLETS] += 1


@jit
def not_found(subjects: int) -> Pixels:
    """Return the sightings of subjects that are not found."""
    sightings = np.full((subjects, SIGHTING), np.nan, np.float32)
    sightings[:, POINT] = 0
    return sightings


@jit
def distance_from_prediction(state: Pixels, body: Pixels) -> float:
    """Return how far a body is from where a subject is expected in this frame."""
    return math.hypot(state[X] + state[VELOCITY_X] - body[X], state[Y] + state[VELOCITY_Y] - body[Y])


@jit
def update(
    states: Pixels, bodies: Pixels, contacts: Pixels, contrast: Pixels, left: int, top: int, factor: int
) -> Pixels:
    """Update each subject's state from its body in this frame, which is NaN if it is not found. Return the sightings.

    ``left``, ``top`` and ``factor`` take the pixels of the reduced frame to the source's.
    """
    sightings = not_found(len(states))
    for n in range(len(states)):
        state = states[n]
        body = bodies[n]
        sighting = sightings[n]
        sighting[POINT] = state[POINTED_AT]
        if not body[AREA] > 0:
            state[FRAMES_UNSEEN] += 1
            state[FRAMES_SHARING] = 0
            state[VELOCITY_X] = 0
            state[VELOCITY_Y] = 0
            continue

        advance = 0.0
        trust = 1.0
        if _continues(state, body, contacts[n]):
            advance, trust = _predict_and_learn_motion(state, body, contacts[n])
        state[X] += trust * (body[X] - state[X])
        state[Y] += trust * (body[Y] - state[Y])
        if _is_round(state, body):
            advance = _face_travel(state, body)
        turn = (body[AXIS] - state[AXIS] + math.pi / 2) % math.pi - math.pi / 2
        state[AXIS] += trust * turn
        _count_and_learn_size(state, body, contacts[n])

        sighting[X] = left + (body[X] + 0.5) * factor - 0.5
        sighting[Y] = top + (body[Y] + 0.5) * factor - 0.5
        sighting[LENGTH] = body[LENGTH] * factor
        sighting[AXIS] = body[AXIS]
        sighting[WIDTH] = body[WIDTH] * factor
        sighting[AREA] = body[AREA] * factor**2
        sighting[LEVEL] = body[LEVEL]
        sighting[FLOOR] = body[FLOOR]
        sighting[CUT] = body[CUT] * factor
        sighting[ADVANCE] = advance
        sighting[CONTACT] = contacts[n]
        sighting[CLEARANCE] = _clearance(states, bodies, n) if contacts[n] >= TOUCHES else np.inf
        sighting[STEP_X] = state[VELOCITY_X] * factor
        sighting[STEP_Y] = state[VELOCITY_Y] * factor
        sighting[TRACKLET] = state[_TRACKLETS]
        profile(contrast, body, sighting[-PROFILE:])
    return sightings


@jit
def _continues(state: Pixels, body: Pixels, contact: int) -> bool:
    """Return whether a body follows on from the frame before. Count tracklets, and note whether it has entered."""
    most_distance = UPDATE.jump_lengths * state[LENGTH] + UPDATE.jump_errors * state[PREDICTION_ERROR]
    is_picked_up = state[FRAMES_UNSEEN] > 0 or distance_from_prediction(state, body) > most_distance
    if is_picked_up or (contact >= TOUCHES) != (state[_LAST_CONTACT] >= TOUCHES):
        state[_TRACKLETS] += 1
    state[_LAST_CONTACT] = contact
    state[HAS_ENTERED] = body[CUT] == 0 or (state[HAS_ENTERED] > 0 and not is_picked_up)
    return not state[FRAMES_UNSEEN]


@jit
def _clearance(states: Pixels, bodies: Pixels, subject: int) -> float:
    """Return the distance from a subject's body to the nearest other, in lengths of the longer of the two."""
    nearest = np.inf
    for other in range(len(bodies)):
        distance = math.hypot(bodies[other, X] - bodies[subject, X], bodies[other, Y] - bodies[subject, Y])
        distance /= max(states[subject, LENGTH], states[other, LENGTH])
        if other != subject and distance < nearest:
            nearest = distance
    return nearest


@jit
def _predict_and_learn_motion(state: Pixels, body: Pixels, contact: int) -> tuple[float, float]:
    """Move a subject to its predicted position, and update its velocity.

    Return how far it advanced along its axis in body lengths, and how far its measured position is to be trusted.
    """
    dx = body[X] - state[X]
    dy = body[Y] - state[Y]
    is_steady = state[PREDICTION_ERROR] < UPDATE.steady_error * state[LENGTH]
    if contact == OVERLAPS and is_steady:
        advance = 0.0
        trust = UPDATE.trust_in_overlap
    else:
        advance = (dx * math.cos(body[AXIS]) + dy * math.sin(body[AXIS])) / state[LENGTH]
        trust = 1.0
        error = distance_from_prediction(state, body)
        frames = min(state[FRAMES_ALONE] + 1, UPDATE.error_frames)
        state[PREDICTION_ERROR] += (error - state[PREDICTION_ERROR]) / frames

    state[X] += state[VELOCITY_X]
    state[Y] += state[VELOCITY_Y]
    if is_steady:
        rate = UPDATE.velocity_rate * trust**2
        if contact >= TOUCHES:
            rate /= 2
        state[VELOCITY_X] += rate * (dx - state[VELOCITY_X])
        state[VELOCITY_Y] += rate * (dy - state[VELOCITY_Y])
    else:
        state[VELOCITY_X] = 0
        state[VELOCITY_Y] = 0
    return advance, trust


@jit
def _is_round(state: Pixels, body: Pixels) -> bool:
    is_usually_round = state[LENGTH] < UPDATE.round_ratio * state[WIDTH]
    return bool(is_usually_round and body[LENGTH] < UPDATE.round_slack * UPDATE.round_ratio * body[WIDTH])


@jit
def _face_travel(state: Pixels, body: Pixels) -> float:
    """Turn a round body's axis the way that it travels, or keep the axis while it rests. Return its advance.

    Axes are averaged at twice their angles, since an axis is the same after half a turn.
    """
    travel = complex(state[VELOCITY_X], state[VELOCITY_Y]) * UPDATE.travel_frames / state[LENGTH]
    body[AXIS] = cmath.phase(cmath.rect(1.0, 2 * state[AXIS]) + travel * travel) / 2
    advance: complex = travel * cmath.rect(1 / UPDATE.travel_frames, -body[AXIS])
    return advance.real


@jit
def _count_and_learn_size(state: Pixels, body: Pixels, contact: int) -> None:
    """Count a frame in which a subject was found. Its size and level are learned only while it is alone."""
    state[FRAMES_UNSEEN] = 0
    state[LAST_AREA] = body[AREA]
    if contact >= TOUCHES:
        state[FRAMES_SHARING] += 1
        return
    state[FRAMES_SHARING] = 0
    state[FRAMES_ALONE] += 1
    difference = level_difference(body[LEVEL], body[FLOOR], state[LEVEL], state[FLOOR])
    unlikeness = max(difference / state[LEVEL_SPREAD], abs(math.log(body[AREA] / state[AREA])) / state[AREA_SPREAD])
    if contact == CLUTTERED or unlikeness > UPDATE.most_learned:
        return
    frames = min(state[FRAMES_ALONE] + UPDATE.look_frames, UPDATE.size_frames)
    for field in (LENGTH, WIDTH, AREA):
        state[field] += (body[field] - state[field]) / frames
    # A mean over floors on both sides of the subject's level would have no contrast.
    if (body[LEVEL] > body[FLOOR]) == (state[LEVEL] > state[FLOOR]):
        for field in (LEVEL, FLOOR):
            state[field] += (body[field] - state[field]) / frames
