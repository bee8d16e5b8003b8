"""The poses from a track file, and whether they fit a video."""

from dataclasses import dataclass, field, replace
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from slowsight.core.text import count
from slowsight.sources.errors import UnreadableError
from slowsight.tracking.track_files.points import VideoClaims


@dataclass(frozen=True)
class TrackFitRule:
    """When a track file does not fit a video."""

    # A share of the picture's side. A position that is farther beyond the edge is well outside the picture.
    margin: float = 0.1
    # A share of the positions. This many may be well outside, as false detections are.
    most_outside: float = 0.02
    # Frames. Other tools take the number of frames from a header, which may be out by this many.
    miscount: int = 2
    # A share of the video's frames. A file with a row for every frame must cover this much,
    least_covered: float = 0.98
    # or this much if its rows may stop where the last subject leaves.
    least_covered_if_ending_early: float = 0.5


TRACK_FIT = TrackFitRule()


@dataclass(frozen=True, eq=False)
class Tracks:
    """The poses from one track file.

    ``poses`` is ``(frame, subject, 4)``: x, y, length and heading, or NaN where a subject is not there. The centre of
    the top-left pixel is (0, 0), and y points down. The poses end at the last frame that the file speaks of, which
    may be before the video ends.

    ``is_filled`` marks the poses that bridge a gap in a track, and ``unlikeliness`` is the sign of an error that the
    likelihoods give. ``nodes`` is ``(frame, subject, node, 3)``: x, y and likelihood. ``offset`` is the top and left
    that were added to the file's positions, if the user gave any. ``notes`` read on from a clip's name.
    """

    poses: NDArray[np.float32]
    is_filled: NDArray[np.bool_]
    unlikeliness: NDArray[np.float32]
    nodes: NDArray[np.float32]
    node_names: tuple[str, ...]
    subjects: tuple[str, ...]
    notes: tuple[str, ...] = ()
    file: str = ""
    claims: VideoClaims = field(default_factory=VideoClaims)
    offset: tuple[float, float] | None = None
    states_confidence: bool = False  # `slowsight track` wrote the file, and ``unlikeliness`` is its confidence.

    def check(self, frames: int | None, size: tuple[int, int]) -> None:
        """Refuse a file of another video. ``size`` is (height, width), and ``frames`` is None until it is known."""
        height, width = size
        self._check_size(height, width)
        self._check_positions(height, width)
        if frames is not None:
            self._check_length(frames)

    def within(self, size: tuple[int, int]) -> "Tracks":
        """Return the tracks without the few positions that lie well outside the picture."""
        is_outside = self._is_outside(*size)
        if not is_outside.any():
            return self
        return replace(self, poses=np.where(is_outside[..., None], np.float32(np.nan), self.poses))

    def refuse(self, cause: str, remedy: str = "give the file that was made from this video") -> NoReturn:
        """Raise the error that sets the source aside. ``cause`` reads on from the track file's name."""
        origin = f", made from {self.claims.name}," if self.claims.name else ""
        raise UnreadableError(f"its track file {self.file}{origin} {cause}; {remedy}")

    def _is_outside(self, height: int, width: int) -> NDArray[np.bool_]:
        shares_of_side = (self.poses[..., :2] + 0.5) / np.array([width, height], np.float32)
        from_middle = np.abs(shares_of_side - 0.5)
        return np.asarray((from_middle > 0.5 + TRACK_FIT.margin).any(axis=-1))

    def _check_size(self, height: int, width: int) -> None:
        stated = self.claims.size
        if stated and stated != (height, width) and self.offset is None:
            self.refuse(
                f"is of {stated[0]}×{stated[1]} frames, but the video's are {height}×{width}",
                "give the file that was made from this video, or set tracks_offset if it was made from a crop",
            )

    def _check_positions(self, height: int, width: int) -> None:
        is_found = np.isfinite(self.poses[..., 0])
        top, left = self.offset or (0, 0)
        as_written = self.poses[is_found, :2] - (left, top)
        if np.abs(as_written).max() <= 1:
            self.refuse("has no position above 1", "give positions in pixels, and not as shares of the picture")
        is_outside = self._is_outside(height, width)
        share = is_outside.sum() / is_found.sum()
        if share > TRACK_FIT.most_outside:
            x, y = self.poses[is_outside][0, :2]
            self.refuse(
                f"has {share:.0%} of its positions well outside the {height}×{width} picture, "
                f"such as x={x:.0f}, y={y:.0f}",
                "give the file that was made from this video, with positions in its pixels, and check tracks_offset",
            )

    def _check_length(self, frames: int) -> None:
        stated = self.claims.frames
        rows = self.claims.rows
        but_video = f"but the video has {count(frames, 'frame')}"
        if stated and abs(stated - frames) > TRACK_FIT.miscount:
            self.refuse(f"is of {count(stated, 'frame')}, {but_video}")
        last = len(self.poses) - 1
        if last >= frames + TRACK_FIT.miscount or np.isfinite(self.poses[frames:]).any():
            self.refuse(
                f"goes on to frame {last:,}, {but_video}",
                "give the file that was made from this video, or set tracks_shift if it does not count from 0",
            )
        if not rows or rows == stated:
            return
        if self.claims.may_start_late and rows < frames:
            self.refuse(
                f"has rows for {rows:,} of {count(frames, 'frame')}, and does not say which",
                "give the .slp file, or set tracks_shift to the frame of its first row, which is 0 if it was "
                "exported with all frames",
            )
        covered = TRACK_FIT.least_covered_if_ending_early if self.claims.may_end_early else TRACK_FIT.least_covered
        if not stated and rows + TRACK_FIT.miscount < frames * covered:
            self.refuse(
                f"ends after {count(rows, 'frame')}, {but_video}", "track the whole of this video, and give that file"
            )
