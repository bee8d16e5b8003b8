"""The poses from a track file, and whether they fit a video."""

from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from slowsight.media.recording import UnreadableError
from slowsight.media.track_files.points import Claims
from slowsight.text import count

_MARGIN = 0.1  # A position is well outside the picture by this share of its side,
_OUTLIERS = 0.02  # and this share of positions may be.
_MISCOUNT = 2  # Other tools take the number of frames from a header, which may be out by this many.
_COVERED, _COVERED_IF_TRIMMED = 0.98, 0.5


@dataclass(frozen=True, eq=False)
class Tracks:
    """``poses`` is ``(frame, subject, 4)``: x, y, length and heading, or NaN where a subject is not there.

    The centre of the top-left pixel is (0, 0), and y points down. It ends at the last frame that the file speaks of,
    which may be before the video does. ``notes`` read on from a clip's name.
    """

    poses: NDArray[np.float32]
    subjects: tuple[str, ...]
    notes: tuple[str, ...] = ()
    file: str = ""
    claims: Claims = field(default_factory=Claims)

    def check(self, frames: int | None, size: tuple[int, int]) -> None:
        """Refuse a file of another video. ``size`` is (height, width), and ``frames`` is None until it is known."""
        self._check_size(*size)
        if frames is not None:
            self._check_length(frames)

    def _check_size(self, height: int, width: int) -> None:
        if (stated := self.claims.size) and stated != (height, width):
            self._refuse(f"is of {stated[0]}×{stated[1]} frames, but the video's are {height}×{width}")
        xy = self.poses[np.isfinite(self.poses[..., 0]), :2]
        if np.abs(xy).max() <= 1:
            self._refuse("has no position above 1", "give positions in pixels, and not as shares of the picture")
        outside = (np.abs((xy + 0.5) / (width, height) - 0.5) > 0.5 + _MARGIN).any(axis=1)
        if outside.mean() > _OUTLIERS:
            x, y = xy[outside][0]
            self._refuse(
                f"has {outside.mean():.0%} of its positions well outside the {height}×{width} picture, "
                f"such as x={x:.0f}, y={y:.0f}",
                "give the file that was made from this video, with positions in its pixels",
            )

    def _check_length(self, frames: int) -> None:
        stated, rows, has = self.claims.frames, self.claims.rows, f"but the video has {count(frames, 'frame')}"
        if stated and abs(stated - frames) > _MISCOUNT:
            self._refuse(f"is of {count(stated, 'frame')}, {has}")
        last = len(self.poses) - 1
        if last >= frames + _MISCOUNT or np.isfinite(self.poses[frames:]).any():
            remedy = "give the file that was made from this video, with frames counted from 0"
            self._refuse(f"goes on to frame {last:,}, {has}", remedy)
        if rows and rows + _MISCOUNT < frames * (_COVERED_IF_TRIMMED if self.claims.trimmed else _COVERED):
            self._refuse(
                f"ends after {count(rows, 'frame')}, {has}", "track the whole of this video, and give that file"
            )

    def _refuse(self, cause: str, remedy: str = "give the file that was made from this video") -> NoReturn:
        origin = f", made from {self.claims.video}," if self.claims.video else ""
        raise UnreadableError(f"its track file {self.file}{origin} {cause}; {remedy}")
