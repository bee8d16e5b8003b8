"""How far each frame of a followed subject's track can be trusted, and the reason where it cannot."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.core.clock import Clock
from slowsight.readers.recording import Pixels
from slowsight.tracking import doubt
from slowsight.tracking.subjects.blobs import AREA, FIELDS, FLOOR, LENGTH, LEVEL, X
from slowsight.tracking.subjects.looks import level_differences
from slowsight.tracking.subjects.states import CLEARANCE, CLUTTERED, CONTACT


@dataclass(frozen=True)
class ConfidenceRule:
    """The size of each sign of an error at which the confidence is a half."""

    # Body lengths. A path is judged in this unit, since the tracker has itself ruled out the smaller jumps.
    path_unit: float = 2.0
    # Body lengths. The distance to another subject in the same blob.
    clearance: float = 0.3
    # The log ratio of a body's area to the subject's usual area, alone and in clutter, which hides some of it.
    area: float = 0.55
    area_in_clutter: float = 1.0
    # The `level_difference` from the subject's usual level.
    level: float = 0.2
    # Frames. A sign in a subject's looks must last for most of this many.
    lasting_frames: int = 3
    # The sign for a subject that never moves. It is no doubt by itself, since calibration chose the subject with care.
    never_moves: float = 0.8


CONFIDENCE = ConfidenceRule()


def assess(sightings: Pixels, times: Pixels) -> tuple[Pixels, Pixels]:
    """Return the confidence in each of one subject's sightings, from 0 to 1, and the number of its reason."""
    seen = sightings[~np.isnan(sightings[:, X])]
    if not len(seen):
        return doubt.judged({"not found": np.full(len(sightings), np.inf)})
    usual = np.median(seen[:, :FIELDS], axis=0).astype(float)
    # The level and the floor are one clear sighting's, since the medians of the two may come from different floors.
    usual[[LEVEL, FLOOR]] = seen[
        np.argsort(np.abs(seen[:, LEVEL] - seen[:, FLOOR]))[len(seen) * 3 // 4], [LEVEL, FLOOR]
    ]

    signs = doubt.path_signs(sightings, Clock.from_times(times), CONFIDENCE.path_unit * usual[LENGTH])
    signs["never moves"] = np.minimum(signs["never moves"], CONFIDENCE.never_moves)
    signs["unlike itself"] = _unlikeness(sightings, usual)
    signs["contact"] = CONFIDENCE.clearance / np.maximum(
        sightings[:, CLEARANCE], CONFIDENCE.clearance / doubt.CLEAR_SIGN
    )
    return doubt.judged(signs)


def _unlikeness(sightings: Pixels, usual: Pixels) -> Pixels:
    """Return the sign that each sighting has another area or level than the subject."""
    tolerance = np.where(sightings[:, CONTACT] >= CLUTTERED, CONFIDENCE.area_in_clutter, CONFIDENCE.area)
    areas = np.abs(np.log(sightings[:, AREA] / usual[AREA])) / tolerance
    levels = level_differences(sightings[:, :FIELDS].astype(float), usual[None])[:, 0] / CONFIDENCE.level
    lasting: Pixels = ndimage.median_filter(np.nan_to_num(np.maximum(areas, levels)), CONFIDENCE.lasting_frames)
    return lasting
