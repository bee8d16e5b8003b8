"""Which end of a body's axis is its head.

An axis turns little from one frame to the next, and a subject mostly moves head first. That settles many frames,
which then show how a head differs from a tail, and that settles the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import AXIS, LENGTH, WIDTH
from slowsight.tracking.subjects.profiles import PROFILE
from slowsight.tracking.subjects.states import ADVANCE


@dataclass(frozen=True)
class HeadLearningRule:
    """How the profile of a head is learned."""

    # Rounds of choosing every frame's head and fitting the weights to those choices.
    rounds: int = 3
    # A variance that is added to the profiles' variance, so that a band which never varies gets no large weight.
    ridge: float = 0.005
    # Below this steadiness, frames say little of each other, so learning starts from the profiles alone.
    least_steadiness: float = 0.5
    # Standard errors. Movement tells head from tail if it favours one end by this much.
    clear_movement: int = 3


@dataclass(frozen=True)
class HeadEvidenceRule:
    """What each kind of evidence for a head counts for. Movement at full speed, on a steady axis, counts for 1."""

    # The cost of turning round between two frames, for an axis that hardly ever turns.
    reversal_cost: float = 12.0
    # An axis is clear in proportion to how much longer than wide the body is, times this, between a least value and 1.
    clarity_per_elongation: int = 3
    least_clarity: float = 0.1
    # Frames. A subject that advances its length in this time is near full speed.
    movement_frames: int = 10
    # The shares of movement that count always, and that count only as far as the axis is steady.
    movement_always: float = 0.1
    movement_if_steady: float = 0.9
    # One frame's profile counts for at most this,
    most_profile: float = 2.0
    # divided by 1 plus this multiple of the steadiness, since steady frames repeat each other.
    profile_repetition: int = 7
    # The last resort is that a head stands out more, and a tail or wings reach out behind. These are the weights on
    # the bands of a profile from the centre outwards, their gain, and what the result counts for.
    shape_bands: tuple[float, ...] = (0.5, 0.5, 0, -1, -1, -1)
    shape_gain: int = 3
    shape_weight: float = 0.02


LEARNING = HeadLearningRule()
EVIDENCE = HeadEvidenceRule()


def learn(tracks: Sequence[Pixels]) -> Pixels:
    """Return the weights that score a profile for pointing head first, from the sightings of several subjects."""
    tracks = [track[_is_found(track)] for track in tracks]
    tracks = [track for track in tracks if len(track)]
    if not tracks:
        return np.zeros(PROFILE)
    sightings = np.concatenate(tracks)
    profiles = sightings[:, -PROFILE:].astype(np.float64)

    weights = np.zeros(PROFILE)
    if _steadiness(sightings) < LEARNING.least_steadiness:
        weights = _principal_direction(profiles)
    for _ in range(LEARNING.rounds):
        are_reversed = np.concatenate([is_reversed(track, weights) for track in tracks])
        signs = _head_first(np.where(are_reversed, -1, 1), sightings)
        weights = _discriminant(profiles * signs[:, None])
    return weights


def is_reversed(sightings: Pixels, weights: Pixels) -> Pixels:
    """Return, for each of one subject's sightings, whether its axis points away from its head."""
    is_found = _is_found(sightings)
    points_backwards = np.zeros(len(sightings), bool)
    if not is_found.any():
        return points_backwards
    seen = sightings[is_found]
    steadiness = _steadiness(seen)
    frames_since_seen = np.diff(np.flatnonzero(is_found), prepend=-1)
    links = _links(seen, steadiness, frames_since_seen)
    points_backwards[is_found] = _best_path(_evidence(seen, steadiness, weights), links)
    return points_backwards


def _is_found(sightings: Pixels) -> Pixels:
    is_found: Pixels = ~np.isnan(sightings[:, AXIS])
    return is_found


def _principal_direction(profiles: Pixels) -> Pixels:
    """Return the way in which the ends of a body differ most, scaled to give scores of about 1."""
    variances, directions = np.linalg.eigh(profiles.T @ profiles / len(profiles))
    direction: Pixels = directions[:, -1] / np.sqrt(variances[-1] + LEARNING.ridge)
    return direction


def _discriminant(head_first_profiles: Pixels) -> Pixels:
    """Return Fisher's linear discriminant between the profiles and their negatives."""
    mean = head_first_profiles.mean(axis=0)
    centred = head_first_profiles - mean
    covariance = centred.T @ centred / len(centred)
    return np.linalg.solve(covariance + LEARNING.ridge * np.eye(PROFILE), mean)


def _head_first(signs: Pixels, sightings: Pixels) -> Pixels:
    """Return the signs, or all their negatives, whichever movement favours. If movement is unclear, shape decides."""
    movement = _movement(sightings)
    support = signs @ movement
    if abs(support) <= LEARNING.clear_movement * np.linalg.norm(movement):
        support = signs @ _shape(sightings)
    return signs if support >= 0 else -signs


def _links(seen: Pixels, steadiness: float, frames_since_seen: Pixels) -> Pixels:
    """Return how strongly each sighting's sign should equal the sign before it.

    The axis of a round body says little of the next axis, and so does the axis before a gap.
    """
    alignment = np.cos(np.diff(seen[:, AXIS].astype(float), prepend=seen[0, AXIS]))
    elongation = seen[:, LENGTH] / seen[:, WIDTH] - 1
    clarity = np.clip(EVIDENCE.clarity_per_elongation * elongation, EVIDENCE.least_clarity, 1)
    links: Pixels = EVIDENCE.reversal_cost * steadiness * alignment * clarity / frames_since_seen
    return links


def _evidence(seen: Pixels, steadiness: float, weights: Pixels) -> Pixels:
    """Return how strongly each sighting, taken alone, points head first."""
    movement = _movement(seen) * (EVIDENCE.movement_always + EVIDENCE.movement_if_steady * steadiness)
    shape = EVIDENCE.shape_weight * _shape(seen)
    log_odds = 2 * seen[:, -PROFILE:] @ weights
    profile = np.clip(log_odds, -EVIDENCE.most_profile, EVIDENCE.most_profile)
    evidence: Pixels = movement + shape + profile / (1 + EVIDENCE.profile_repetition * steadiness)
    return evidence


def _steadiness(sightings: Pixels) -> float:
    """Return 1 if the axis hardly turns between frames, and 0 if, as in a time-lapse, one says nothing of the next."""
    if len(sightings) < 2:
        return 0.0
    alignment = float(np.cos(2 * np.diff(sightings[:, AXIS])).mean())
    return max(alignment, 0) ** 2


def _movement(sightings: Pixels) -> Pixels:
    """Return how clearly each sighting moves along its axis, from -1 to 1."""
    movement: Pixels = np.tanh(EVIDENCE.movement_frames * sightings[:, ADVANCE].astype(float))
    return movement


def _shape(sightings: Pixels) -> Pixels:
    """Return how much each sighting is shaped like a usual animal that points head first, from -1 to 1."""
    along_and_beside = np.tile(EVIDENCE.shape_bands, 2)
    shape: Pixels = np.tanh(EVIDENCE.shape_gain * sightings[:, -PROFILE:] @ along_and_beside)
    return shape


@jit
def _best_path(evidence: Pixels, links: Pixels) -> Pixels:
    """Return where s is −1, for the signs s that maximise Σ evidence·s + Σ links·s·(the s before), by Viterbi."""
    margins = evidence.copy()  # Half of how much better it is to end at each frame with 1 than with −1.
    for t in range(1, len(margins)):
        margins[t] += (abs(margins[t - 1] + links[t]) - abs(margins[t - 1] - links[t])) / 2
    is_negative = margins < 0
    for t in range(len(margins) - 2, -1, -1):
        pull_of_next = -links[t + 1] if is_negative[t + 1] else links[t + 1]
        is_negative[t] = margins[t] + pull_of_next < 0
    return is_negative
