"""A stored subject's smoothed path, its size, and the subjects that share its arena."""

from collections.abc import Iterable

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.kinematics import SmoothPath, smooth_path
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord
from slowsight.tracking.subjects.planning import PLANNING

_LENGTH_SAMPLES = 500  # A body's usual length is the median of about this many frames.


def path_of(corpus: Corpus, clip: ClipRecord, *, poses: Array | None = None, smoothing: float = 1.0) -> SmoothPath:
    """Return the smoothed path of a clip's subject. ``poses`` is its whole track, if that has been read."""
    if poses is None:
        poses = corpus.track(FrameRange.whole(clip))
    return smooth_path(
        poses[:, :2],
        corpus.clock(clip),
        aspect=clip.reading.pixel_aspect,
        body_length=body_length(clip, poses),
        smoothing=smoothing,
    )


def body_length(clip: ClipRecord, poses: Array) -> float:
    """Return a subject's median length in pixel widths. If its track has none, the width of its crops tells it."""
    known = np.flatnonzero(poses[:, 2] > 0)
    if not len(known):
        return (clip.reading.subject_width or clip.shape[1]) / PLANNING.crop_width
    _, _, lengths, headings = poses[known[:: len(known) // _LENGTH_SAMPLES + 1]].T
    headings = np.nan_to_num(headings)
    shown_lengths = lengths * np.hypot(np.cos(headings), np.sin(headings) / clip.reading.pixel_aspect)
    return float(np.median(shown_lengths))


def companions(corpus: Corpus, clip: ClipRecord) -> list[ClipRecord]:
    """Return the other subjects that were followed in the same recording and region."""
    return [other for other in subjects_by_arena(corpus.clips).get(arena_name(clip), []) if other.name != clip.name]


def subjects_by_arena(clips: Iterable[ClipRecord]) -> dict[str, list[ClipRecord]]:
    """Group the clips that have a track by their `arena_name`."""
    arenas: dict[str, list[ClipRecord]] = {}
    for clip in clips:
        if clip.has_track:
            arenas.setdefault(arena_name(clip), []).append(clip)
    return arenas


def arena_name(clip: ClipRecord) -> str:
    """Return the name of the recording and region that a subject was followed in."""
    return clip.name.rpartition(":")[0] if clip.has_track else clip.name
