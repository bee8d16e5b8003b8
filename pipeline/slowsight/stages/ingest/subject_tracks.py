"""A subject's finished track: its poses, the verdict on each, and what its clip's record says of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.core.intervals import Intervals
from slowsight.stages.ingest.drafts import Draft
from slowsight.tracking import doubt
from slowsight.tracking.track_files import given


@dataclass(frozen=True)
class SubjectTrack:
    """All that is stored of a subject, besides its crops."""

    poses: Array
    verdicts: Array
    nodes: Array | None = None

    @classmethod
    def followed(cls, poses: Array, assessed: tuple[Array, Array], times: Array, crop_width: float) -> "SubjectTrack":
        """Return the track of a followed subject, from the tracker's confidence and reasons."""
        length = doubt.usual_length(poses, crop_width)
        return cls(poses, doubt.verdicts(poses, Clock.from_times(times), length, *assessed))

    @classmethod
    def from_file(cls, rows: Array, times: Array, crop_width: float) -> "SubjectTrack":
        """Return a subject's track from its `given.rows_of` a track file, in the frames that are stored."""
        clock = Clock.from_times(times)
        poses = rows[:, : given.FILLED].copy()
        is_filled = rows[:, given.FILLED] == 1
        poses[_filled_across_gaps(is_filled, clock)] = np.nan
        length = doubt.usual_length(poses, crop_width)
        signs = {"filled gap": doubt.CLEAR_SIGN * is_filled, "low likelihood": rows[:, given.UNLIKELY]}
        if not (rows[:, given.STATED] == 1).any():
            signs |= {"contact": rows[:, given.CONTACT], **doubt.path_signs(poses, clock, length)}
        nodes = rows[:, given.NODES :].reshape(len(rows), -1, 3) if rows.shape[1] > given.NODES else None
        return cls(poses, doubt.verdicts(poses, clock, length, *doubt.judged(signs)), nodes)

    def write(self, draft: Draft) -> dict[str, Any]:
        """Store the track, and return the facts for its clip's record."""
        arrays = {"track": self.poses, "confidence": self.verdicts}
        if self.nodes is not None:
            arrays["nodes"] = self.nodes
        draft.write_track(**arrays)
        return {"doubted_frames": doubt.count_doubted(self.verdicts)}


def _filled_across_gaps(is_filled: Array, clock: Clock) -> Array:
    """Return the frames whose pose was made from poses on both sides of a gap in the recording."""
    resumptions = clock.after_gaps
    is_across = np.zeros(len(is_filled), bool)
    if len(resumptions):
        for start, stop in Intervals.from_mask(is_filled):
            is_across[start:stop] = ((start <= resumptions) & (resumptions <= stop)).any()
    return is_across
