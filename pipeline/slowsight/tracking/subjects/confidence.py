"""How far each frame of a followed subject's track can be trusted, and the reason where it cannot."""

from dataclasses import dataclass

import numpy as np

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import AREA, LENGTH, X, Y
from slowsight.tracking.subjects.states import CONTACT, OVERLAPS

# A reason is stored as its place in this tuple, so a new one goes at the end. The first is no doubt.
REASONS = ("", "not found", "filled gap", "contact", "jump", "reversal", "unlike itself", "identity", "never moves")


@dataclass(frozen=True)
class ConfidenceRule:
    """The size of each sign of an error at which the confidence is a half."""

    # Body lengths. The change of a subject's step from one frame to the next.
    jump: float = 0.5
    # The log ratio of a body's area to the subject's usual area.
    area: float = 0.5


CONFIDENCE = ConfidenceRule()


def assess(sightings: Pixels) -> tuple[Pixels, Pixels]:
    """Return the confidence in each of one subject's sightings, from 0 to 1, and the number of its reason.

    A confidence below a half is a doubt, and only a doubt has a reason.
    """
    is_found = ~np.isnan(sightings[:, X])
    signs = np.zeros((len(REASONS), len(sightings)))
    signs[REASONS.index("not found"), ~is_found] = np.inf
    if is_found.any():
        positions = sightings[:, X] + 1j * sightings[:, Y]
        length = np.median(sightings[is_found, LENGTH])
        area = np.median(sightings[is_found, AREA])
        signs[REASONS.index("jump"), 1:-1] = np.abs(np.diff(positions, 2)) / length / CONFIDENCE.jump
        signs[REASONS.index("unlike itself")] = np.abs(np.log(sightings[:, AREA] / area)) / CONFIDENCE.area
        signs[REASONS.index("contact")] = 1.5 * (sightings[:, CONTACT] == OVERLAPS)
    signs[np.isnan(signs)] = 0
    worst = signs.max(axis=0)
    reasons = np.where(worst > 1, signs.argmax(axis=0), 0)
    return (1 / (1 + worst**2)).astype(np.float32), reasons.astype(np.uint8)
