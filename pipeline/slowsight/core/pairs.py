"""How two subjects stand to one another."""

from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array


class Relation(NamedTuple):
    """A subject and another, in each frame. Angles are radians from -π to π, and clockwise in the picture."""

    distance: Array  # Between their centres, in pixel widths.
    bearing: Array  # From the subject's heading to the other's centre. It is 0 when the subject faces the other.
    other_bearing: Array  # From the other's heading to the subject's centre.
    alignment: Array  # From the subject's heading to the other's.


def relation(poses: Array, other_poses: Array, aspect: float = 1.0) -> Relation:
    """Relate two tracks of x, y, length and heading, whose pixels are ``aspect`` times as wide as high.

    The results are NaN where either subject was not found.
    """
    right = other_poses[:, 0] - poses[:, 0]
    down = (other_poses[:, 1] - poses[:, 1]) / aspect
    direction = np.arctan2(down, right)
    heading = _as_shown(poses[:, 3], aspect)
    other_heading = _as_shown(other_poses[:, 3], aspect)
    return Relation(
        distance=np.sqrt(right**2 + down**2),
        bearing=_wrapped(direction - heading),
        other_bearing=_wrapped(direction + np.pi - other_heading),
        alignment=_wrapped(other_heading - heading),
    )


def _as_shown(heading: Array, aspect: float) -> Array:
    """Return headings as they are in a picture with square pixels."""
    if aspect == 1:
        return heading
    return np.asarray(np.arctan2(np.sin(heading) / aspect, np.cos(heading)))


def _wrapped(angle: Array) -> Array:
    return np.asarray(angle - 2 * np.pi * np.rint(angle / (2 * np.pi)))
