"""Knowing a subject by where it was, whichever tracker follows it and however that numbers it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.store.corrections import Waypoint
from slowsight.tracking.doubt import distances_to_others


@dataclass(frozen=True)
class WaypointRule:
    """Where waypoints are taken, and when a track passes through one."""

    # Body lengths. Waypoints are taken where the subject is this far from all others, if it ever is.
    apart: float = 1.0
    # Each waypoint is taken this many times as many frames on as the one before, so a few cover a long clip.
    spacing: int = 4
    # Body lengths. Two trackers put a subject's centre this near each other,
    reach: float = 1.0
    # and every other subject must be more than this many times as far away.
    margin: float = 2.0


WAYPOINTS = WaypointRule()


@dataclass(frozen=True, eq=False)
class Whereabouts:
    """Where an arena's subjects are. ``poses`` is ``(frame, subject, 4)``, and the clock is the source's."""

    poses: Array
    clock: Clock
    length: float  # The usual length of a body.

    def waypoints(self, subject: int, frames: Array) -> list[Waypoint]:
        """Return a few of a subject's places in some frames, which are given in order of preference."""
        frames = frames[np.isfinite(self.poses[frames, subject, 0])]
        if not len(frames):
            return []
        distances = distances_to_others(self.poses[frames], subject)
        frames = frames[distances >= min(WAYPOINTS.apart * self.length, distances.max())]
        waypoints = []
        rank = 1
        while rank <= len(frames):
            frame = frames[rank - 1]
            waypoints.append(Waypoint(float(self.clock.starts[frame]), *self.poses[frame, subject, :2].tolist()))
            rank *= WAYPOINTS.spacing
        return waypoints

    def subject_through(self, waypoints: Sequence[Waypoint]) -> int | None:
        """Return the subject at the first waypoint at which there is clearly one."""
        for waypoint in waypoints:
            subject = self.subject_at(waypoint)
            if subject is not None:
                return subject
        return None

    def subject_at(self, waypoint: Waypoint) -> int | None:
        """Return the subject that is at a waypoint, or None if none is or several may be."""
        offsets = self._places_at(waypoint.time) - (waypoint.x, waypoint.y)
        distances = np.nan_to_num(np.linalg.norm(offsets, axis=1), nan=np.inf)
        subject = int(distances.argmin())
        has_rival = (np.delete(distances, subject) <= WAYPOINTS.margin * distances[subject]).any()
        if has_rival or distances[subject] > WAYPOINTS.reach * self.length:
            return None
        return subject

    def _places_at(self, time: float) -> Array:
        """Return each subject's x and y at a time, which may lie between two frames."""
        frame = self.clock.frame_at(time)
        if frame is None:
            return np.full((self.poses.shape[1], 2), np.nan)
        places = self.poses[frame, :, :2].astype(float)
        next_places = self.poses[min(frame + 1, len(self.poses) - 1), :, :2]
        start, end = self.clock.seconds(frame, frame + 1)
        return np.asarray(places + (time - start) / (end - start) * np.nan_to_num(next_places - places))
