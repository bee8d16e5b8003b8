"""From the points of a track file to each subject's centre, length and heading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slowsight.core.text import count, short_list
from slowsight.tracking.track_files import anatomy, filling, landmarks, unseen
from slowsight.tracking.track_files.anatomy import Anatomy
from slowsight.tracking.track_files.points import Floats, Integers, Places, Points, TrackFileError, check_extent

_POSE_FIELDS = 4  # x, y, length and heading.
_MOST_NODE_PLACES = 2**26  # Nodes are kept if there are no more than this many in all frames and subjects.
_ONE_POINT = "has one tracked point and no heading, so subjects face the way they travel"
_NO_HEADING = "has a subject whose heading is never seen, so it faces the way it travels"


@dataclass(frozen=True)
class StrayRule:
    """When a track is a few false detections, and no subject."""

    # Frames. A stray track has at most this many,
    most_frames: int = 10
    # and the longest track has at least this many times as many, so that a very short video keeps its subjects.
    longest_ratio: int = 10


STRAYS = StrayRule()


class Poses(NamedTuple):
    """`Tracks` explains these fields. ``values`` are its poses."""

    values: NDArray[np.float32]
    is_filled: NDArray[np.bool_]
    unlikeliness: NDArray[np.float32]
    nodes: NDArray[np.float32]
    node_names: list[str]
    subjects: list[str]
    notes: list[str]


class _Measurements(NamedTuple):
    """One subject in each frame in which it has a centre."""

    frame: Integers
    centre: Places
    length: Floats
    heading: Floats
    unlikeliness: Floats


def measure(points: Points, centre_names: Sequence[str], heading_names: Sequence[str]) -> Poses:
    """Return every subject's pose in every frame. The names are of the nodes that the user chose, if any."""
    notes: list[str] = []
    rows = _distinct_sightings(points)
    landmark_nodes = landmarks.find(points.nodes, points.subject[rows], points.places[rows])
    if landmark_nodes:
        names = short_list([points.nodes[node] for node in landmark_nodes])
        notes.append(f"has tracked points that stay in place ({names}), which are taken for landmarks")
        is_seen = np.delete(np.isfinite(points.places[rows]), landmark_nodes, axis=1)
        rows = rows[is_seen.any(axis=1)]

    rows_by_subject = _rows_by_subject(points, rows, notes)
    frames = max(int(points.frame.max()) + 1, points.claims.rows or 0)
    check_extent(frames, len(rows_by_subject))
    roles = anatomy.choose(points.nodes, points.places[rows], landmark_nodes, centre_names, heading_names)

    values = np.full((frames, len(rows_by_subject), _POSE_FIELDS), np.nan, np.float32)
    is_filled = np.zeros(values.shape[:2], bool)
    unlikeliness = np.zeros(values.shape[:2], np.float32)
    kept_nodes = _nodes_to_keep(points, landmark_nodes, is_filled.size, notes)
    nodes = np.full((*is_filled.shape, len(kept_nodes), 3), np.nan, np.float32)
    for column, (subject, subject_rows) in enumerate(rows_by_subject.items()):
        nodes[points.frame[subject_rows], column] = _node_values(points, subject_rows, kept_nodes)
        measured = _measurements(points, subject_rows, roles)
        if not len(measured.frame):
            continue
        if not np.isfinite(measured.heading).any():
            notes.append(_NO_HEADING if roles.front else _ONE_POINT)
        covered = filling.with_short_gaps(measured.frame, _absences(points, subject))
        values[covered, column] = _interpolated(measured, covered)
        is_filled[covered, column] = True
        is_filled[measured.frame, column] = False
        unlikeliness[measured.frame, column] = measured.unlikeliness

    subjects = [points.subjects[subject] for subject in rows_by_subject]
    centre_nodes = [points.nodes[node] for node in roles.centre]
    node_names = [points.nodes[node] for node in kept_nodes]
    poses = Poses(values, is_filled, unlikeliness, nodes, node_names, subjects, notes)
    poses = _without_unseen_subjects(poses, centre_nodes)
    if roles.note:
        poses.notes.append(roles.note)
    return poses


def _nodes_to_keep(points: Points, landmark_nodes: list[int], poses: int, notes: list[str]) -> list[int]:
    """Return the nodes to store with the track. A lone node says no more than the centre does."""
    kept = [node for node in range(len(points.nodes)) if node not in landmark_nodes]
    if len(kept) < 2:
        return []
    if poses * len(kept) > _MOST_NODE_PLACES:
        notes.append("has too many tracked points to store, so only its poses are kept; join tracks or split the video")
        return []
    return kept


def _node_values(points: Points, rows: Integers, nodes: list[int]) -> Floats:
    """Return the x, y and likelihood of some nodes, in some rows."""
    places = points.places[rows][:, nodes]
    likelihoods = np.full(places.shape, np.nan) if points.likelihood is None else points.likelihood[rows][:, nodes]
    values = np.stack([places.real, places.imag, likelihoods], axis=-1)
    values[np.isnan(places), :2] = np.nan
    return values


def _distinct_sightings(points: Points) -> Integers:
    """Return the rows that have any place, in order of subject and frame, without repeats."""
    rows = np.flatnonzero(np.isfinite(points.places).any(axis=1))
    if not len(rows):
        raise TrackFileError("has no positions; track the video, and export the result again")
    rows = rows[np.lexsort((points.frame[rows], points.subject[rows]))]
    is_same_frame = np.diff(points.frame[rows]) == 0
    is_same_subject = np.diff(points.subject[rows]) == 0
    repeats = np.flatnonzero(is_same_frame & is_same_subject) + 1
    differs = np.nan_to_num(points.places[rows[repeats]]) != np.nan_to_num(points.places[rows[repeats - 1]])
    clashes = rows[repeats[differs.any(axis=1)]]
    if len(clashes):
        raise TrackFileError(
            f"has several positions for one subject in frame {points.frame[clashes[0]]:,}; "
            "keep one, or tell them apart in a column named subject"
        )
    return np.delete(rows, repeats)


def _rows_by_subject(points: Points, rows: Integers, notes: list[str]) -> dict[int, Integers]:
    """Split rows that are in order of subject. Stray tracks are left out, with a note."""
    lengths = np.bincount(points.subject[rows])
    is_short = (lengths <= STRAYS.most_frames) & (lengths * STRAYS.longest_ratio <= lengths.max())
    strays = np.flatnonzero((lengths > 0) & is_short)
    if len(strays):
        names = short_list([points.subjects[subject] for subject in strays])
        notes.append(
            f"has {count(len(strays), 'stray track')} of {STRAYS.most_frames} frames or fewer ({names}), left out"
        )
    stops = np.cumsum(lengths)
    starts = stops - lengths
    kept = np.flatnonzero((lengths > 0) & ~is_short).tolist()
    return {subject: rows[starts[subject] : stops[subject]] for subject in kept}


def _measurements(points: Points, rows: Integers, roles: Anatomy) -> _Measurements:
    """Return the centre, length and heading in the rows of one subject."""
    used_nodes = sorted({*roles.centre, *roles.body, *roles.back, *roles.front})
    places = points.places[rows][:, used_nodes]

    # One point of many is more often a false detection than a subject, unless it is the centre.
    is_seen = np.isfinite(places)
    fewest_points = 2 if len(used_nodes) > 2 else 1
    has_centre = is_seen[:, np.isin(used_nodes, roles.centre)].all(axis=1)
    is_subject = (is_seen.sum(axis=1) >= fewest_points) | has_centre
    rows = rows[is_subject]
    places = places[is_subject]
    frame = points.frame[rows]

    needed_nodes = {*roles.centre, *roles.back, *roles.front}
    filled = {node: filling.filled_node(frame, places, used_nodes.index(node)) for node in needed_nodes}

    def mean_place(nodes: list[int]) -> Places:
        known = [filled[node] for node in nodes if np.isfinite(filled[node]).any()]
        return np.mean(known, axis=0) if known else np.full(len(rows), np.nan, np.complex64)

    centre = mean_place(roles.centre)
    length = _lengths(points, rows, roles.ends)
    if points.heading is None:
        forward = mean_place(roles.front) - mean_place(roles.back)
        heading = np.where(forward == 0, np.nan, np.angle(forward))
    else:
        heading = points.heading[rows]
    is_placed = np.isfinite(centre)
    unlikeliness = unseen.likelihood_signs(points, rows[is_placed], roles.centre)
    return _Measurements(frame[is_placed], centre[is_placed], length[is_placed], heading[is_placed], unlikeliness)


def _lengths(points: Points, rows: Integers, ends: list[int]) -> Floats:
    """Return the distance between one subject's ends. Where either end is unseen, the subject has its usual length."""
    if points.length is not None:
        return points.length[rows]
    if not ends:
        return np.full(len(rows), np.nan)
    lengths = np.abs(points.places[rows, ends[0]] - points.places[rows, ends[1]]).astype(np.float64)
    is_measured = np.isfinite(lengths)
    if is_measured.any():
        lengths[~is_measured] = np.median(lengths[is_measured])
    return np.asarray(lengths)


def _absences(points: Points, subject: int) -> Integers:
    """Return the frames in which the file states that a subject was not found."""
    if points.is_absent is None:
        return np.empty(0, np.int64)
    return np.asarray(points.frame[points.is_absent & (points.subject == subject)])


def _interpolated(measured: _Measurements, wanted: Integers) -> Floats:
    """Return a subject's pose in each of the wanted frames. With no heading, it faces the way it travels."""
    x = filling.interpolated(wanted, measured.frame, measured.centre.real)
    y = filling.interpolated(wanted, measured.frame, measured.centre.imag)
    length = filling.interpolated(wanted, measured.frame, measured.length)
    if np.isfinite(measured.heading).any():
        heading = filling.interpolated_angles(wanted, measured.frame, measured.heading)
    else:
        heading = filling.direction_of_travel(wanted, x, y)
    return np.stack([x, y, length, heading], axis=1)


def _without_unseen_subjects(poses: Poses, centre_nodes: list[str]) -> Poses:
    """Leave out the subjects whose centre is never seen, with a note."""
    is_seen = np.isfinite(poses.values[..., 0]).any(axis=0)
    if not is_seen.any():
        raise TrackFileError(f"has no position for {short_list(centre_nodes)}; name other nodes for the centre")
    if is_seen.all():
        return poses
    subjects = [poses.subjects[column] for column in np.flatnonzero(is_seen)]
    note = f"has {count(len(poses.subjects) - len(subjects), 'track')} whose centre is never seen, left out"
    return poses._replace(
        values=poses.values[:, is_seen],
        is_filled=poses.is_filled[:, is_seen],
        unlikeliness=poses.unlikeliness[:, is_seen],
        nodes=poses.nodes[:, is_seen],
        subjects=subjects,
        notes=[*poses.notes, note],
    )
