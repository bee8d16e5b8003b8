"""How far each frame of a track can be trusted, and the reason where it cannot. The method is ours.

A *sign* of an error is a number for each frame, which is 0 if nothing is amiss and 1 where a doubt begins. A frame's
*verdict* is its confidence, from its greatest sign, and the number of that sign's reason.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.core.intervals import Intervals

# Each followed clip records the version of its tracker. Release 0.2.0 had version 1, and recorded none.
TRACKER = 2
# A reason is stored as its place in this tuple, so a new one goes at the end. The first is no doubt.
REASONS = (
    "",
    "not found",
    "filled gap",
    "contact",
    "jump",
    "reversal",
    "unlike itself",
    "identity",
    "never moves",
    "low likelihood",
)
# The fields of a verdict.
CONFIDENCE, REASON = range(2)
# The sign of an error that has no size. It gives a confidence of 0.2.
CLEAR_SIGN = 2.0


@dataclass(frozen=True)
class DoubtRule:
    """What in a track alone is a sign of an error."""

    # Body lengths. A step that differs by more than this from the steps around it is a jump,
    jump: float = 0.5
    # unless the subject's steps often differ by more than 1 in this many of it, as they do in a time-lapse.
    jump_in_usual_changes: float = 3.0
    # Seconds. Between two jumps or two reversals that are this close, the track is taken to have strayed and come back.
    excursion: float = 2.0
    # Body lengths. A subject that stays within this distance of one place does not move.
    still: float = 0.25
    # A log ratio. A body that is this much longer or shorter than usual is unlike itself.
    length: float = 0.4
    # A body that is measured between nodes may be shorter by this many times that ratio, as when it rears or curls up.
    curling: float = 2.0
    # Body lengths. Two subjects whose centres are this close can be taken for each other.
    contact: float = 0.4
    # Radians. No animal turns this far from one frame to the next.
    reversal: float = 0.7 * np.pi
    # A subject that turns so far in more than this share of its frames is filmed too slowly to tell.
    most_reversals: float = 0.1
    # Seconds. A subject that is not found for this long may have hidden,
    shortest_hiding: float = 1.0
    # if it comes back within this many body lengths of where it was last seen,
    hiding_place: float = 3.0
    # or is put in late and is there for at least this share of the clip.
    least_presence: float = 0.25
    # Seconds. For this long at each end of its hiding, a part of the subject may show.
    fading: float = 0.3
    # Body lengths. The crop of a subject whose track has no length is taken to be this wide.
    crop_width: float = 2.4


DOUBT = DoubtRule()


def judged(signs: Mapping[str, Array]) -> tuple[Array, Array]:
    """Return each frame's confidence and the number of its reason, from the signs of each reason.

    A confidence below a half is a doubt, and only a doubt has a reason. A sign that is NaN counts for nothing.
    """
    sizes = np.nan_to_num(np.array(list(signs.values()), np.float64), nan=0, posinf=np.inf)
    numbers = np.array([REASONS.index(reason) for reason in signs])
    worst = sizes.max(axis=0)
    reasons = np.where(worst > 1, numbers[sizes.argmax(axis=0)], 0)
    return (1 / (1 + worst**2)).astype(np.float32), reasons.astype(np.uint8)


def sign_of(confidence: Array) -> Array:
    """Return the sign that gives a confidence."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.sqrt(1 / np.clip(confidence, 0, 1) - 1))


def usual_length(poses: Array, crop_width: float) -> float:
    """Return the median length in some poses. If they have none, the width of their crops tells it."""
    lengths = poses[..., 2]
    if not (lengths > 0).any():
        return crop_width / DOUBT.crop_width
    return float(np.median(lengths[lengths > 0]))


def contact_signs(poses: Array, subject: int, length: float) -> Array:
    """Return the sign of a contact with any other subject. ``poses`` is ``(frame, subject, field)``."""
    nearest = distances_to_others(poses, subject)
    return np.asarray(DOUBT.contact * length / np.maximum(nearest, DOUBT.contact * length / CLEAR_SIGN))


def distances_to_others(poses: Array, subject: int) -> Array:
    """Return how far a subject is from the nearest other in each frame. It is infinite if either is not found."""
    nearest = np.full(len(poses), np.inf)
    found = np.flatnonzero(np.isfinite(poses[:, subject, 0]))
    place = _places(poses[found, subject])
    for other in range(poses.shape[1]):
        if other != subject:
            nearest[found] = np.fmin(nearest[found], np.abs(_places(poses[found, other]) - place))
    return nearest


def path_signs(poses: Array, clock: Clock, length: float, *, is_blob: bool = False) -> dict[str, Array]:
    """Return the signs that one subject's poses give, where no tracker has judged them.

    ``is_blob`` says that they are of a blob. A blob's track can also change its object where the blob splits, and stay
    on a thing at rest.
    """
    places = _places(poses)
    jumps = jump_signs(poses, clock, length)
    with np.errstate(divide="ignore", invalid="ignore"):
        longer = np.log(poses[:, 2] / length) / DOUBT.length
        is_split = np.abs(np.diff(longer, prepend=np.nan)) > 1
    is_break = (jumps > 1) | (is_blob & is_split)
    has_strayed = _is_between(is_break, clock)
    if is_blob:
        has_strayed |= _is_left_behind(is_break, places, length)
    never_moves = _is_still(places, length) and clock.weights.sum() > DOUBT.excursion
    return {
        "never moves": np.full(len(poses), CLEAR_SIGN * never_moves),
        "jump": np.maximum(jumps, CLEAR_SIGN * has_strayed),
        "unlike itself": np.maximum(longer, -longer if is_blob else -longer / DOUBT.curling),
    }


def jump_signs(poses: Array, clock: Clock, length: float) -> Array:
    """Return the sign that the step into each frame is a jump: it is unlike the step before and the step after."""
    steps = np.diff(_places(poses), prepend=np.nan)
    steps[clock.after_gaps] = np.nan
    from_before = np.abs(np.diff(steps, prepend=np.nan))
    from_after = np.abs(np.diff(steps, append=np.nan))
    changes = np.fmin(np.abs(steps), np.fmin(from_before, from_after))
    if np.isnan(changes).all():
        return np.zeros(len(poses))
    least = max(DOUBT.jump * length, DOUBT.jump_in_usual_changes * float(np.nanpercentile(changes, 75)))
    return np.asarray(np.nan_to_num(changes / least))


def verdicts(poses: Array, clock: Clock, length: float, confidence: Array, reason: Array) -> Array:
    """Return one subject's verdicts, ``(frame, 2)``. Reversals and lost stretches are added to the doubts given."""
    rows = np.column_stack([confidence, reason]).astype(np.float32)
    reversals = np.column_stack(judged({"reversal": CLEAR_SIGN * _is_reversed(poses[:, 3], clock)}))
    is_worse = reversals[:, CONFIDENCE] < rows[:, CONFIDENCE]
    rows[is_worse] = reversals[is_worse]
    for start, stop in Intervals.from_mask(np.isnan(poses[:, 0])):
        is_doubted = (reason[start:stop] == REASONS.index("not found")).any()
        is_hiding = not is_doubted and _may_be_hiding(poses, start, stop, clock, length)
        rows[start:stop] = 0, REASONS.index("not found")
        if is_hiding:
            seconds = clock.weights[start:stop].cumsum()
            is_long_gone = (seconds - seconds[0] > DOUBT.fading) | (start == 0)
            rows[start:stop][is_long_gone & (seconds[-1] - seconds > DOUBT.fading), REASON] = 0
    return rows


def count_doubted(rows: Array) -> int:
    """Return how many of some verdicts are doubts."""
    return int(np.count_nonzero(rows[:, REASON]))


def _places(poses: Array) -> Array:
    return np.asarray(poses[:, 0] + 1j * poses[:, 1])


def _is_still(places: Array, length: float) -> bool:
    places = places[np.isfinite(places)]
    if not len(places):
        return False
    middle = np.median(places.real) + 1j * np.median(places.imag)
    return bool(np.percentile(np.abs(places - middle), 90) < DOUBT.still * length)


def _is_between(is_break: Array, clock: Clock) -> Array:
    """Return the frames between two breaks that are close in time."""
    is_between = np.zeros(len(is_break), bool)
    weights = clock.weights
    for start, stop in pairwise(np.flatnonzero(is_break)):
        is_between[start:stop] = weights[start:stop].sum() < DOUBT.excursion
    return is_between


def _is_left_behind(is_break: Array, places: Array, length: float) -> Array:
    """Return the frames of each stretch at rest that a break begins or ends."""
    is_left = np.zeros(len(is_break), bool)
    if is_break.any():
        for start, stop in pairwise([0, *np.flatnonzero(is_break), len(is_break)]):
            is_left[start:stop] = _is_still(places[start:stop], length)
    return is_left


def _is_reversed(headings: Array, clock: Clock) -> Array:
    """Return the frames in which a subject turns round at once, and those until it soon turns back."""
    turns = np.abs(np.angle(np.exp(1j * np.diff(headings, prepend=np.nan))))
    turns[clock.after_gaps] = 0
    is_reversed = turns > DOUBT.reversal
    if is_reversed.mean() > DOUBT.most_reversals:
        return np.zeros(len(headings), bool)
    weights = clock.weights
    for start, stop in pairwise(np.flatnonzero(is_reversed)):
        is_turning_back = is_reversed[start - 1]
        if not is_turning_back and weights[start:stop].sum() < DOUBT.excursion:
            is_reversed[start:stop] = True
    return np.asarray(is_reversed)


def _may_be_hiding(poses: Array, start: int, stop: int, clock: Clock, length: float) -> bool:
    """Return whether a stretch without the subject looks like its absence, and not like a failure to find it."""
    if start == 0:
        return stop <= (1 - DOUBT.least_presence) * len(poses)
    if stop == len(poses) or clock.part(start, stop).weights.sum() < DOUBT.shortest_hiding:
        return False
    return bool(np.linalg.norm(poses[stop, :2] - poses[start - 1, :2]) < DOUBT.hiding_place * length)
