"""How far each frame of a followed subject's track can be trusted, and the reason where it cannot."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.core.clock import Clock
from slowsight.readers.recording import Pixels
from slowsight.tracking import doubt
from slowsight.tracking.subjects.blobs import AREA, FIELDS, FLOOR, LENGTH, LEVEL, X, Y
from slowsight.tracking.subjects.looks import level_differences
from slowsight.tracking.subjects.states import CLEARANCE, CLUTTERED, CONTACT, POINT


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
    # The margin, as a log likelihood, by which a subject was told from another.
    identity_margin: float = 11.0
    # A share of the frames in which a subject is found. If more are in doubt, its absences are too.
    mostly: float = 0.5


CONFIDENCE = ConfidenceRule()


def assess(sightings: Pixels, times: Pixels, margins: Pixels) -> tuple[Pixels, Pixels]:
    """Return the confidence in each of one subject's sightings, from 0 to 1, and the number of its reason.

    ``margins`` are those by which the subject was told from the others in each frame.
    """
    is_found = ~np.isnan(sightings[:, X])
    seen = sightings[is_found]
    if not len(seen):
        return doubt.judged({"not found": np.full(len(sightings), np.inf)})
    usual = np.median(seen[:, :FIELDS], axis=0).astype(float)
    # The level and the floor are one clear sighting's, since the medians of the two may come from different floors.
    by_contrast = np.argsort(np.abs(seen[:, LEVEL] - seen[:, FLOOR]))
    usual[[LEVEL, FLOOR]] = seen[by_contrast[len(seen) * 3 // 4], [LEVEL, FLOOR]]

    clock = Clock.from_times(times)
    unit = CONFIDENCE.path_unit * usual[LENGTH]
    signs = doubt.path_signs(sightings, clock, unit)
    signs["jump"] = np.maximum(signs["jump"], doubt.CLEAR_SIGN * _rests_beside_leaps(sightings, clock, unit))
    signs["never moves"] = np.minimum(signs["never moves"], CONFIDENCE.never_moves)
    signs["unlike itself"] = _unlikeness(sightings, usual)
    signs["contact"] = _shortfall(sightings[:, CLEARANCE], CONFIDENCE.clearance)
    signs["identity"] = _shortfall(margins, CONFIDENCE.identity_margin) * is_found
    pointed_frame = np.argmax(sightings[:, POINT] > 0)
    if signs["jump"][pointed_frame] > 1:  # The user's point took the track off something else.
        signs["identity"][:pointed_frame] = doubt.CLEAR_SIGN * is_found[:pointed_frame]
    confidence, reasons = doubt.judged(signs)
    if np.mean(reasons[is_found] > 0) > CONFIDENCE.mostly:
        reasons[~is_found] = doubt.REASONS.index("not found")
    return confidence, reasons


def _shortfall(values: Pixels, enough: float) -> Pixels:
    """Return the sign that values fall short of what is enough."""
    signs: Pixels = enough / np.maximum(values, enough / doubt.CLEAR_SIGN)
    return signs


def _rests_beside_leaps(sightings: Pixels, clock: Clock, unit: float) -> Pixels:
    """Return the frames of each rest that ends or begins with a jump which is not soon undone.

    The track was then on something else, before the jump or after it, and what rests is the likelier to be a thing.
    """
    places = sightings[:, X] + 1j * sightings[:, Y]
    is_at_rest = np.zeros(len(places), bool)
    jumps = np.flatnonzero(doubt.jump_signs(sightings, clock, unit) > 1)
    edges = [0, *jumps, len(places)]
    is_lasting = np.diff([-np.inf, *clock.weights.cumsum()[jumps], np.inf]) > doubt.DOUBT.excursion
    for number in np.flatnonzero(is_lasting[:-1] & is_lasting[1:]):
        start, jump, stop = edges[number : number + 3]
        for frames in (np.arange(jump, stop), np.arange(start, jump)[::-1]):
            is_near = np.abs(places[frames] - places[frames[0]]) < doubt.DOUBT.still * unit
            is_at_rest[frames] |= np.logical_and.accumulate(is_near)
    return is_at_rest


def _unlikeness(sightings: Pixels, usual: Pixels) -> Pixels:
    """Return the sign that each sighting has another area or level than the subject."""
    tolerance = np.where(sightings[:, CONTACT] >= CLUTTERED, CONFIDENCE.area_in_clutter, CONFIDENCE.area)
    areas = np.abs(np.log(sightings[:, AREA] / usual[AREA])) / tolerance
    levels = level_differences(sightings[:, :FIELDS].astype(float), usual[None])[:, 0] / CONFIDENCE.level
    lasting: Pixels = ndimage.median_filter(np.nan_to_num(np.maximum(areas, levels)), CONFIDENCE.lasting_frames)
    return lasting
