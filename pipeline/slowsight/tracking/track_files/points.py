"""What every reader of a track file provides, and the limits on it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Places = NDArray[np.complex64]  # x + iy, or NaN for a point that was not seen.

MOST_SUBJECTS = 256
_MOST_FRAMES = 30_000_000
_MOST_POSES = 2**26


class TrackFileError(Exception):
    """A fault in a track file. The message reads on from the file's name."""


@dataclass(frozen=True)
class VideoClaims:
    """What a track file says of the video that it was made from."""

    name: str = ""
    frames: int | None = None
    # Height and width.
    size: tuple[int, int] | None = None
    # How many rows there are, in a format that has a row for every frame.
    rows: int | None = None
    # The rows may stop where the last subject leaves.
    may_end_early: bool = False
    # The rows may begin where the first subject enters.
    may_start_late: bool = False


@dataclass
class Points:
    """The contents of a track file, with a row for each sighting of a subject in a frame."""

    frame: Integers
    # Each row's position in `subjects`.
    subject: Integers
    # The shape is (row, node).
    places: Places
    subjects: list[str]
    nodes: list[str]
    # This has the shape of `places`, and is NaN where the file gives no likelihood.
    likelihood: NDArray[np.float32] | None = None
    # Seconds, for a file without frame numbers.
    times: Floats | None = None
    # Radians and pixels, for a file that states them.
    heading: Floats | None = None
    length: Floats | None = None
    # From 0 to 1, for a file that `slowsight track` wrote. Unlike a likelihood, it drops no point.
    confidence: Floats | None = None
    # The rows which state that their subject was not found.
    is_absent: NDArray[np.bool_] | None = None
    is_from_sleap: bool = False
    claims: VideoClaims = field(default_factory=VideoClaims)
    # Warnings for the user, which read on from a clip's name.
    notes: list[str] = field(default_factory=list)


def places_of(x: Floats, y: Floats) -> Places:
    """Return x + iy. A place is NaN if either coordinate is missing, infinite or too large."""
    with np.errstate(over="ignore", invalid="ignore"):
        places = (x + 1j * y).astype(np.complex64)
    places[~np.isfinite(places)] = complex(np.nan, np.nan)
    return places


def as_float32(values: Floats | float) -> NDArray[np.float32]:
    """Return the values in float32, with NaN for any that are infinite or too large for it."""
    with np.errstate(over="ignore"):
        narrow = np.asarray(values, np.float32)
    return np.where(np.isinf(narrow), np.float32(np.nan), narrow)


def frame_numbers(values: Floats) -> Integers:
    """Return the values as frame numbers, and refuse any that cannot be one."""
    is_wrong = (values < 0) | (values != np.round(values))
    if is_wrong.any():
        raise TrackFileError(
            f"has {values[is_wrong][0]:g} as a frame number; give every row its frame as a whole number, counted from 0"
        )
    if values.max(initial=0) >= _MOST_FRAMES:
        raise TrackFileError(
            f"has the frame number {values.max():,.0f}, above the limit of {_MOST_FRAMES:,}; "
            "count the video's frames from 0, and do not give times"
        )
    return values.astype(np.int64)


def check_extent(frames: int, subjects: int) -> None:
    """Refuse too many subjects or poses, before any memory is taken for them."""
    if subjects > MOST_SUBJECTS:
        raise TrackFileError(
            f"has {subjects:,} subjects, above the limit of {MOST_SUBJECTS}; join the tracks that follow one subject"
        )
    if frames * subjects > _MOST_POSES:
        raise TrackFileError(
            f"has {subjects:,} subjects over {frames:,} frames, which is too much to hold; "
            "check its frame numbers, join the tracks that follow one subject, or split the video"
        )
