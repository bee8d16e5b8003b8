"""What the tracker knows of each subject, and how the bodies found in a frame update it."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects import blobs
from slowsight.tracking.subjects.arena import Arena
from slowsight.tracking.subjects.blobs import AREA, AXIS, FIELDS, LENGTH, LEVEL, PROFILE, WIDTH, X, Y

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
_STATE_FIELDS = FIELDS + 6
# A subject starts as if it had been lost for this many frames, so it may be anywhere.
_NEVER_SEEN = 1e6

# How a subject shares its blob.
ALONE, TOUCHES, OVERLAPS = range(3)

# A sighting is a body in the source's pixels, how far it moved along its axis in body lengths, how it shares its
# blob, and its profile.
ADVANCE = FIELDS
CONTACT = FIELDS + 1
SIGHTING = FIELDS + 2 + PROFILE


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
    # A subject that is usually less than this many times as long as wide has no axis of its own,
    round_ratio: float = 1.12
    # unless it now looks longer than that by this factor.
    round_slack: float = 1.1
    # Frames. A round subject that travels its length in this time counts its direction as much as its earlier axis.
    travel_frames: int = 30


UPDATE = UpdateRule()


def initial(arena: Arena, subjects: int) -> Pixels:
    """Return the states of subjects that have the arena's typical size, and have not been seen yet."""
    states = np.zeros((subjects, _STATE_FIELDS))
    if arena.look:
        states[:, LENGTH] = arena.look.length / arena.factor
        states[:, WIDTH] = arena.look.width / arena.factor
        states[:, AREA] = arena.look.area / arena.factor / arena.factor
        states[:, FRAMES_UNSEEN] = _NEVER_SEEN
    return states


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
    sightings = np.full((len(states), SIGHTING), np.nan, np.float32)
    for n in range(len(states)):
        state = states[n]
        body = bodies[n]
        if not body[AREA] > 0:
            state[FRAMES_UNSEEN] += 1
            state[FRAMES_SHARING] = 0
            state[VELOCITY_X] = 0
            state[VELOCITY_Y] = 0
            continue

        advance = 0.0
        trust = 1.0
        if not state[FRAMES_UNSEEN]:
            advance, trust = _predict_and_learn_motion(state, body, contacts[n])
        state[X] += trust * (body[X] - state[X])
        state[Y] += trust * (body[Y] - state[Y])
        if _is_round(state, body):
            advance = _face_travel(state, body)
        turn = (body[AXIS] - state[AXIS] + math.pi / 2) % math.pi - math.pi / 2
        state[AXIS] += trust * turn
        _count_and_learn_size(state, body, contacts[n])

        sighting = sightings[n]
        sighting[X] = left + (body[X] + 0.5) * factor - 0.5
        sighting[Y] = top + (body[Y] + 0.5) * factor - 0.5
        sighting[LENGTH] = body[LENGTH] * factor
        sighting[AXIS] = body[AXIS]
        sighting[WIDTH] = body[WIDTH] * factor
        sighting[AREA] = body[AREA] * factor**2
        sighting[LEVEL] = body[LEVEL]
        sighting[ADVANCE] = advance
        sighting[CONTACT] = contacts[n]
        blobs.profile(contrast, body, sighting[-PROFILE:])
    return sightings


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
        if contact != ALONE:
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
    if contact != ALONE:
        state[FRAMES_SHARING] += 1
        return
    state[FRAMES_SHARING] = 0
    state[FRAMES_ALONE] += 1
    for field in (LENGTH, WIDTH, AREA, LEVEL):
        state[field] += (body[field] - state[field]) / min(state[FRAMES_ALONE], UPDATE.size_frames)
