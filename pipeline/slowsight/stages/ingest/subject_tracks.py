"""A subject's finished track: its poses, the verdict on each, and what its clip's record says of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.core.intervals import Intervals
from slowsight.stages.ingest.drafts import Draft
from slowsight.tracking import doubt
from slowsight.tracking.pixel_change import CropView, pixel_change
from slowsight.tracking.track_files import given

_NOTED_BELOW = 0.99  # A clip gets a note if its subject is found in less than this share of its frames.
_ADVISED_BELOW = 0.9  # Below this share, the note suggests that there are fewer subjects.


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

    def write(self, draft: Draft, change: Array) -> dict[str, Any]:
        """Store the track, and return the facts for its clip's record."""
        arrays = {"track": self.poses, "confidence": self.verdicts, "change": change}
        if self.nodes is not None:
            arrays["nodes"] = self.nodes
        draft.write_track(**arrays)
        return {"doubted_frames": doubt.count_doubted(self.verdicts)}


class ChangeMeter:
    """Measures how much a subject's picture changes, from its finished crops. ``facts`` are those of its clip."""

    def __init__(self, poses: Array, facts: Mapping[str, Any], times: Array, is_turned: bool) -> None:
        self._poses = poses
        self._view = CropView(facts["subject_width"], is_turned, facts.get("pixel_aspect", 1.0))
        self._rate = 1 / float(np.median(np.diff(times))) if facts["timed"] and len(times) > 1 else 0
        self.values = np.full(len(poses), np.nan, np.float32)

    def add(self, start: int, crops: Array) -> None:
        """Take the crops from a frame on."""
        frames = slice(start, start + len(crops))
        self.values[frames] = pixel_change(crops, self._poses[frames], self._view, self._rate)


def notes_on_absence(found: Array, is_followed: bool) -> list[str]:
    """Return a note for a clip whose subject is often not found."""
    share = found.mean()
    if share >= _NOTED_BELOW:
        return []
    note = f"has its subject in {np.floor(100 * share):.0f}% of its frames, and the rest are marked as not found"
    if is_followed and share < _ADVISED_BELOW:
        note += "; if there are fewer subjects, lower `follow`, and see what is found with `slowsight preview`"
    return [note]


def _filled_across_gaps(is_filled: Array, clock: Clock) -> Array:
    """Return the frames whose pose was made from poses on both sides of a gap in the recording."""
    resumptions = clock.after_gaps
    is_across = np.zeros(len(is_filled), bool)
    if len(resumptions):
        for start, stop in Intervals.from_mask(is_filled):
            is_across[start:stop] = ((start <= resumptions) & (resumptions <= stop)).any()
    return is_across
