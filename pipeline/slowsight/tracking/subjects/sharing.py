"""Each subject's body in its blob, which it may share with other subjects, or with things that are no subject."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects import blobs, looks, matching
from slowsight.tracking.subjects.blobs import (
    AREA,
    AXIS,
    CUT,
    FIELDS,
    LENGTH,
    POINT_FLOOR,
    POINT_LEVEL,
    WIDTH,
    Blobs,
    X,
    Y,
)
from slowsight.tracking.subjects.matching import NO_BLOB
from slowsight.tracking.subjects.states import (
    ALONE,
    AREA_SPREAD,
    CLUTTERED,
    FRAMES_SHARING,
    FRAMES_UNSEEN,
    LAST_AREA,
    OVERLAPS,
    PREDICTION_ERROR,
    TOUCHES,
    VELOCITY_X,
    VELOCITY_Y,
)


class SplitRule(NamedTuple):
    """How a blob is shared."""

    # A share of the subjects' total area. In a smaller blob they overlap, and in a larger one they only touch.
    overlap_area: float = 0.85
    # Spreads of a subject's area. A blob that is larger or longer than its subjects by this much holds clutter too.
    clutter_spreads: float = 1.8
    # A blob that fills this share of its ellipse may be one animal in another posture, and is allowed this many.
    solid: float = 0.97
    solid_clutter_spreads: float = 3.2
    # Mean log density. If the predicted positions fit worse than this, other arrangements are tried,
    poor_fit: float = -0.9
    # which must fit better by this much.
    prediction_advantage: float = 0.1
    # In clutter, other places are tried if the subjects cover less than this share of their area,
    poor_cover: float = 0.7
    # and must cover this many times as much.
    cover_advantage: float = 1.2
    # A subject that covers less than this share of its area is not found.
    least_cover: float = 0.06
    # If this share of a subject's area has just arrived, the rest counts for this much. A subject is what travels.
    least_arrival: float = 0.25
    stale_likeness: float = 0.5
    # Pixels that are over a body's length from a subject count for this much when another place is sought for it.
    far_likeness: float = 0.5


SPLIT = SplitRule()

# Ways to line subjects up in a blob: the angle of the line, and of the subjects, in right angles from the blob's axis.
_ARRANGEMENTS = ((0, 0), (0, 1), (1, 0), (0.5, 0), (-0.5, 0))


def bodies_of(
    subjects: Pixels, found: Blobs, chosen: Pixels, own_trims: Mapping[int, int], earlier_frame: Pixels
) -> tuple[Pixels, Pixels]:
    """Return each subject's body, or NaN, and how it shares its blob. Some subjects have a trim of their own."""
    wholes = found.bodies.copy() if own_trims else found.bodies
    points = {}
    for subject, trim in own_trims.items():
        blob = chosen[subject]
        if blob != NO_BLOB and np.count_nonzero(chosen == blob) == 1:
            wholes[blob], points[blob] = blobs.trimmed(found.points_of(blob), trim)
            wholes[blob, CUT] = found.bodies[blob, CUT]

    bodies, contacts, is_cluttered = _bodies_and_contacts(subjects, wholes, chosen)
    shared = {blob for blob, contact in zip(chosen.tolist(), contacts.tolist(), strict=True) if contact != ALONE}
    for blob in shared:
        is_in_blob = chosen == blob
        blob_points = points.get(blob, found.points_of(blob))
        if is_cluttered[blob]:
            bodies[is_in_blob] = _split_from_clutter(blob_points, subjects[is_in_blob], earlier_frame)
            covered = bodies[is_in_blob, AREA].sum() / subjects[is_in_blob, AREA].sum()
            if is_in_blob.sum() > 1 and covered < SPLIT.poor_cover:
                contacts[is_in_blob] = OVERLAPS
        else:
            bodies[is_in_blob] = _split(blob_points, wholes[blob], subjects[is_in_blob])
        bodies[is_in_blob, CUT] = wholes[blob, CUT]
    return bodies, contacts


@jit
def _bodies_and_contacts(subjects: Pixels, wholes: Pixels, chosen: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """Return each subject's whole blob or NaN, how the subject shares it, and whether each blob holds clutter."""
    bodies = np.full((len(chosen), FIELDS), np.nan)
    contacts = np.full(len(chosen), ALONE, np.int8)
    is_cluttered = np.zeros(len(wholes), np.bool_)
    for n, blob in enumerate(chosen):
        if blob == NO_BLOB:
            continue
        count = 0
        area = covered = length = 0.0
        for other in range(len(chosen)):
            if chosen[other] == blob:
                count += 1
                area += subjects[other, AREA]
                # Subjects that overlap leave room for clutter in a blob of their total area.
                covered += subjects[other, LAST_AREA if subjects[other, FRAMES_SHARING] else AREA]
                length += subjects[other, LENGTH]
        for field in range(FIELDS):
            bodies[n, field] = wholes[blob, field]
        expected_area = min(area, covered) if count > 1 else area
        excess = max(wholes[blob, AREA] / expected_area, wholes[blob, LENGTH] / length)
        is_solid = wholes[blob, AREA] > SPLIT.solid * np.pi / 4 * wholes[blob, LENGTH] * wholes[blob, WIDTH]
        spreads = SPLIT.solid_clutter_spreads if is_solid and count == 1 else SPLIT.clutter_spreads
        is_cluttered[blob] = np.log(excess) > spreads * subjects[n, AREA_SPREAD]
        if count > 1:
            contacts[n] = OVERLAPS if wholes[blob, AREA] < SPLIT.overlap_area * area else TOUCHES
        elif is_cluttered[blob]:
            contacts[n] = CLUTTERED
    return bodies, contacts, is_cluttered


def _predicted(subjects: Pixels) -> Pixels:
    predicted = subjects[:, :FIELDS].copy()
    predicted[:, [X, Y]] += subjects[:, [VELOCITY_X, VELOCITY_Y]]
    return predicted


def _split(points: Pixels, blob: Pixels, subjects: Pixels) -> Pixels:
    """Return the body of each subject in one blob. They start from their predicted positions, or else lined up."""
    predicted = _predicted(subjects)
    everything = np.ones((len(subjects), len(points)))
    bodies, fit = blobs.split(points, predicted, everything, False)

    was_lost = subjects[:, FRAMES_UNSEEN].any()
    is_erratic = (subjects[:, PREDICTION_ERROR] > subjects[:, WIDTH]).any()
    if fit < SPLIT.poor_fit or was_lost or is_erratic:
        fit_to_beat = -np.inf if was_lost else fit + SPLIT.prediction_advantage
        for guess in _lined_up(predicted, blob):
            other_bodies, other_fit = blobs.split(points, guess, everything, False)
            if other_fit > fit_to_beat:
                bodies = other_bodies
                fit_to_beat = other_fit
    return matching.assign_bodies(subjects, bodies)


def _split_from_clutter(points: Pixels, subjects: Pixels, earlier_frame: Pixels) -> Pixels:
    """Return the body of each subject in a blob that holds more: the pixels of its brightness that its outline takes.

    The subjects start from their predicted positions, or else from where such pixels lie thickest.
    """
    predicted = _predicted(subjects)
    likeness = looks.pixel_likeness(points, predicted)
    change = np.abs(points[:, POINT_LEVEL] - earlier_frame[blobs.pixels_of(points)])
    has_arrived = change > np.abs(points[:, POINT_LEVEL] - points[:, POINT_FLOOR]) / 2
    if np.count_nonzero(has_arrived) > SPLIT.least_arrival * subjects[:, AREA].min():
        likeness[:, ~has_arrived] *= SPLIT.stale_likeness
    bodies, _ = blobs.split(points, predicted, likeness, True)
    if subjects[:, FRAMES_UNSEEN].any() or (bodies[:, AREA] < SPLIT.poor_cover * subjects[:, AREA]).any():
        other_bodies, _ = blobs.split(points, _where_thickest(points, predicted, likeness), likeness, True)
        if other_bodies[:, AREA].sum() > SPLIT.cover_advantage * bodies[:, AREA].sum():
            bodies = matching.assign_bodies(subjects, other_bodies) if other_bodies[:, AREA].all() else other_bodies
    bodies[:, [LENGTH, WIDTH]] = subjects[:, [LENGTH, WIDTH]]
    bodies[bodies[:, AREA] < SPLIT.least_cover * subjects[:, AREA]] = np.nan
    return bodies


def _where_thickest(points: Pixels, bodies: Pixels, likeness: Pixels) -> Pixels:
    """Return the bodies, each moved in turn to where the most pixels like it are left."""
    rows, columns = blobs.pixels_of(points)
    pixels = (rows - rows.min(), columns - columns.min())
    picture = np.zeros((pixels[0].max() + 1, pixels[1].max() + 1))
    is_left = np.ones(len(points), bool)
    moved = bodies.copy()
    for body, like_body in zip(moved, likeness, strict=True):
        is_far = np.hypot(columns - body[X], rows - body[Y]) > body[LENGTH]
        picture[pixels] = like_body * is_left * np.where(is_far, SPLIT.far_likeness, 1)
        thickest = ndimage.uniform_filter(picture, max(round(body[WIDTH]), 1), mode="constant")[pixels].argmax()
        body[[X, Y]] = columns[thickest], rows[thickest]
        is_left &= np.hypot(columns - body[X], rows - body[Y]) > body[LENGTH] / 2
    return moved


def _lined_up(bodies: Pixels, blob: Pixels) -> Iterator[Pixels]:
    """Yield the bodies spaced evenly through a blob, in each arrangement."""
    shares = (np.arange(len(bodies)) + 0.5) / len(bodies) - 0.5
    for line_turns, body_turns in _ARRANGEMENTS:
        is_across = line_turns == 1
        offsets = shares * (blob[WIDTH] if is_across else blob[LENGTH])
        line_angle = blob[AXIS] + line_turns * np.pi / 2
        guess = bodies.copy()
        guess[:, X] = blob[X] + offsets * np.cos(line_angle)
        guess[:, Y] = blob[Y] + offsets * np.sin(line_angle)
        guess[:, AXIS] = blob[AXIS] + body_turns * np.pi / 2
        yield guess
