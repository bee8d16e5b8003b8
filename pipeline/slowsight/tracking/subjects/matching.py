"""Which blob each subject is in, as a linear assignment of the least total cost."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import AREA, AXIS, CUT, FLOOR, LENGTH, LEVEL, WIDTH, X, Y, column_summary
from slowsight.tracking.subjects.looks import level_difference
from slowsight.tracking.subjects.states import (
    AREA_SPREAD,
    FRAMES_SHARING,
    FRAMES_UNSEEN,
    HAS_ENTERED,
    LEVEL_SPREAD,
    PREDICTION_ERROR,
    distance_from_prediction,
)

# The blob of a subject that is not found.
NO_BLOB = -1


class MotionCostRule(NamedTuple):
    """The cost of a subject being at some distance from its predicted position."""

    # Body lengths. A subject may well be this far from its predicted position,
    reach: float = 0.15
    # and farther by this much for each frame in which it was not found,
    reach_per_frame_unseen: float = 0.1
    # and by this much for each frame in which it shared a blob, up to a limit,
    reach_per_frame_sharing: float = 0.01
    most_reach_from_sharing: float = 0.3
    # and by this multiple of its usual prediction error.
    reach_per_error: int = 2
    # A subject that could be anywhere has the weaker claim. Its wide reach costs at most this.
    most_reach_cost: int = 18
    # The cost of a jump. Only this share of any further cost counts, so a body's looks can outweigh any distance.
    jump: float = 12.0
    share_beyond_jump: float = 0.1
    # A factor on a subject's area. In a larger blob, the subject need not be at the centre.
    larger_blob: float = 1.3
    # The cost of turning by a right angle within a shared blob.
    turn_cost: int = 4


class AppearanceCostRule(NamedTuple):
    """The cost of a body's looks differing from a subject's. It is half the squared difference, in spreads."""

    # The spread of the log ratio of length to width, which costs at most this, since a body bends and rears.
    shape_spread: float = 0.25
    most_shape_cost: float = 4.0
    # A larger blob may hold other things too, so its size and shape cost at most this.
    most_area_cost: float = 6.0
    # All of it costs at most this, so that a subject is kept where it is expected, whatever it looks like.
    most_cost: float = 20.0


class CrowdingCostRule(NamedTuple):
    """The cost of several subjects sharing a blob. Areas are shares of the area of the subject that joins."""

    # The cost of not finding a subject. It is more than a jump to a body that looks like the subject.
    lost: float = 24.0
    # The cost of a further subject in a blob that has room for it.
    beside: int = 8
    # The cost of a further subject in a blob that has no room, if it was near and may have gone under another.
    hidden: int = 14
    # A blob has room for a further subject if it lacks less than this area.
    most_lacking: float = 0.4
    # If a blob lacks this area, a further subject would be wholly hidden, which it may be for this many frames.
    wholly_hidden: float = 0.85
    longest_hidden: int = 50
    # No subject jumps into a blob that is larger than this many of the largest subject, plus this many of them all.
    largest_blob: int = 2
    largest_blob_per_subject: float = 1.5
    # Body widths. A blob that is broader, and crosses the border as broadly, is a hand or the like.
    broadest_cut: float = 1.4


MOTION = MotionCostRule()
APPEARANCE = AppearanceCostRule()
CROWDING = CrowdingCostRule()


def assign_blobs(states: Pixels, blobs: Pixels, place_costs: Pixels) -> Pixels:
    """Return the number of each subject's blob, or NO_BLOB. Several subjects may have one blob.

    ``place_costs`` is the further cost of a jump to each pixel.
    """
    costs, blob_of_slot = _slot_costs(states, blobs, place_costs)
    _, slots = linear_sum_assignment(costs)
    chosen: Pixels = blob_of_slot[slots]
    return chosen


def assign_bodies(states: Pixels, bodies: Pixels) -> Pixels:
    """Return the bodies that one blob was split into, in the order of the subjects that they belong to."""
    _, order = linear_sum_assignment(_body_costs(states, bodies))
    ordered: Pixels = bodies[order]
    return ordered


@jit
def _slot_costs(states: Pixels, blobs: Pixels, place_costs: Pixels) -> tuple[Pixels, Pixels]:
    """Return the cost of each subject in each slot, and each slot's blob.

    The first slots, one for each subject, stand for not being found. Then each blob has a slot for each body that it
    has room for, or for each subject near it if they are more, since one subject may go under another.
    """
    subjects = len(states)
    smallest, largest, total_area = column_summary(states, AREA)
    largest_blob = CROWDING.largest_blob * largest + CROWDING.largest_blob_per_subject * total_area
    _, _, area_of_blobs = column_summary(blobs, AREA)
    most_slots = 4 * subjects + len(blobs) + int(area_of_blobs / smallest)
    costs = np.full((subjects, most_slots), CROWDING.lost)
    blob_of_slot = np.full(most_slots, NO_BLOB)
    motion_costs = np.empty(subjects)
    first_costs = np.empty(subjects)
    is_near = np.empty(subjects, np.bool_)
    slot = subjects
    for number in range(len(blobs)):
        blob = blobs[number]
        near_count = 0
        for n in range(subjects):
            motion_costs[n], is_near[n] = _motion_cost(states[n], blob)
            if (blob[AREA] > largest_blob and not is_near[n]) or _reaches_in(states[n], blob, is_near[n]):
                motion_costs[n] = 2 * CROWDING.lost
            elif not is_near[n]:
                motion_costs[n] += place_costs[round(blob[Y]), round(blob[X])]
            first_costs[n] = motion_costs[n] + appearance_cost(states[n], blob)
            near_count += is_near[n]
        room = int(blob[AREA] / smallest + CROWDING.most_lacking)
        # The subjects take up the blob's area in the order of their claims.
        claims = _cheapest_first(first_costs)
        for others in range(min(subjects, max(near_count, room, 1), most_slots - slot)):
            for n in range(subjects):
                costs[n, slot] = first_costs[n]
                if others:
                    free_area = blob[AREA] - _area_of_others(states, claims, n, others)
                    may_hide = is_near[n] and near_count > others
                    costs[n, slot] = motion_costs[n] + _crowding_cost(states[n], free_area, may_hide)
                    costs[n, slot] += 0 if is_near[n] else min(_level_cost(states[n], blob), CROWDING.beside)
            blob_of_slot[slot] = number
            slot += 1
    return costs[:, :slot], blob_of_slot[:slot]


@jit
def _cheapest_first(costs: Pixels) -> Pixels:
    """Return the order of a few costs, by insertion. Numba takes seconds to compile ``np.argsort``."""
    order = np.empty(len(costs), np.int64)
    for n in range(len(costs)):
        place = n
        while place and costs[n] < costs[order[place - 1]]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = n
    return order


@jit
def _reaches_in(state: Pixels, blob: Pixels, is_near: bool) -> bool:
    """Return whether a blob is too broad for a subject where it crosses the border, and the subject is not in it."""
    is_known_there = is_near and state[HAS_ENTERED] > 0
    is_broad = blob[CUT] > CROWDING.broadest_cut * state[WIDTH] and blob[WIDTH] > CROWDING.broadest_cut * state[WIDTH]
    return bool(is_broad and not is_known_there)


@jit
def _area_of_others(states: Pixels, claims: Pixels, subject: int, count: int) -> float:
    """Return the total area of the first few claimants other than one subject."""
    area = 0.0
    for other in claims:
        if count == 0:
            break
        if other != subject:
            area += states[other, AREA]
            count -= 1
    return area


@jit
def _reach(state: Pixels) -> float:
    """Return how far from its predicted position a subject may well be, in pixels."""
    from_sharing = min(MOTION.reach_per_frame_sharing * state[FRAMES_SHARING], MOTION.most_reach_from_sharing)
    body_lengths = MOTION.reach + MOTION.reach_per_frame_unseen * state[FRAMES_UNSEEN] + from_sharing
    return float(body_lengths * state[LENGTH] + MOTION.reach_per_error * state[PREDICTION_ERROR])


@jit
def _motion_cost(state: Pixels, blob: Pixels) -> tuple[float, bool]:
    """Return the cost of a subject having moved into a blob, and whether it was just seen near that blob."""
    distance = distance_from_prediction(state, blob)
    reach = _reach(state)
    if blob[AREA] > MOTION.larger_blob * state[AREA]:
        leeway = max(blob[LENGTH] - state[LENGTH], blob[WIDTH] / 2) / 2
        distance = max(distance - leeway, 0)
    distance_cost = 2 * math.log1p((distance / reach) ** 2)
    reach_cost = min(2 * math.log(1 + reach / state[LENGTH]), MOTION.most_reach_cost)
    is_near = state[FRAMES_UNSEEN] == 0 and distance < reach + state[WIDTH]
    cost = distance_cost + reach_cost
    return min(cost, MOTION.jump) + MOTION.share_beyond_jump * max(cost - MOTION.jump, 0), is_near


@jit
def appearance_cost(state: Pixels, body: Pixels) -> float:
    """Return the cost of a body's size, shape and level, given a subject's."""
    area_cost = (math.log(body[AREA] / state[AREA]) / state[AREA_SPREAD]) ** 2 / 2
    elongation = math.log(body[LENGTH] / body[WIDTH] * state[WIDTH] / state[LENGTH])
    size_cost = area_cost + min((elongation / APPEARANCE.shape_spread) ** 2 / 2, APPEARANCE.most_shape_cost)
    if body[AREA] > state[AREA]:
        size_cost = min(size_cost, APPEARANCE.most_area_cost)
    return min(size_cost + _level_cost(state, body), APPEARANCE.most_cost)


@jit
def _level_cost(state: Pixels, body: Pixels) -> float:
    difference = level_difference(body[LEVEL], body[FLOOR], state[LEVEL], state[FLOOR])
    return float((difference / state[LEVEL_SPREAD]) ** 2 / 2)


@jit
def _crowding_cost(state: Pixels, free_area: float, may_hide: bool) -> float:
    """Return the cost of a subject joining others in a blob, of which they leave an area free."""
    lacking = 1 - free_area / state[AREA]
    if lacking < CROWDING.most_lacking:
        return float(CROWDING.beside)
    is_hidden_too_long = lacking > CROWDING.wholly_hidden and state[FRAMES_SHARING] > CROWDING.longest_hidden
    if may_hide and not is_hidden_too_long:
        return float(CROWDING.hidden)
    return 2 * CROWDING.lost


@jit
def _body_costs(states: Pixels, bodies: Pixels) -> Pixels:
    """Return the cost of each subject being each of the bodies in one blob.

    A subject that was seen a moment ago is known by its axis, and any other subject by its appearance.
    """
    costs = np.empty((len(states), len(bodies)))
    for n in range(len(states)):
        state = states[n]
        reach = _reach(state)
        for k in range(len(bodies)):
            body = bodies[k]
            costs[n, k] = (distance_from_prediction(state, body) / reach) ** 2
            if reach < state[LENGTH]:
                costs[n, k] += MOTION.turn_cost * math.sin(state[AXIS] - body[AXIS]) ** 2
            else:
                costs[n, k] += appearance_cost(state, body)
    return costs
