"""A track file as rows of numbers, which take the place of the tracker's sightings while crops are cut."""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.tracking import doubt
from slowsight.tracking.track_files.tracks import Tracks

# A row is a pose, then 1 if it bridges a gap, 1 if the file states its confidence, two signs of an error, and the
# x, y and likelihood of each node.
FILLED, STATED, UNLIKELY, CONTACT, NODES = range(4, 9)


def row_length(nodes: int) -> int:
    return NODES + 3 * nodes


def rows_of(tracks: Tracks, crop_width: float) -> Array:
    """Return a row for each frame and subject."""
    frames, subjects = tracks.is_filled.shape
    rows = np.empty((frames, subjects, row_length(len(tracks.node_names))), np.float32)
    rows[..., :FILLED] = tracks.poses
    rows[..., FILLED] = tracks.is_filled
    rows[..., STATED] = tracks.states_confidence
    rows[..., UNLIKELY] = tracks.unlikeliness
    rows[..., NODES:] = tracks.nodes.reshape(frames, subjects, 3 * len(tracks.node_names))
    length = doubt.usual_length(tracks.poses, crop_width)
    for subject in range(subjects):
        rows[:, subject, CONTACT] = doubt.contact_signs(tracks.poses, subject, length)
    return rows
