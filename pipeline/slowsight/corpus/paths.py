"""A stored subject's smoothed path, its size, and the subjects that share its arena."""

from collections.abc import Iterable

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.kinematics import SmoothPath, smooth_path
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord
from slowsight.tracking.doubt import usual_length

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
    sample = poses[known[:: len(known) // _LENGTH_SAMPLES + 1]].astype(float)
    headings = np.nan_to_num(sample[:, 3])
    sample[:, 2] *= np.hypot(np.cos(headings), np.sin(headings) / clip.reading.pixel_aspect)
    return usual_length(sample, clip.reading.subject_width or clip.shape[1])


def companions(corpus: Corpus, clip: ClipRecord) -> list[ClipRecord]:
    """Return the other subjects that were followed in the same recording and region."""
    if not clip.has_track:
        return []
    return [other for other in corpus.tracks.subjects_with(clip) if other.name != clip.name]


def subjects_by_arena(clips: Iterable[ClipRecord]) -> dict[str, list[ClipRecord]]:
    """Group the clips that have a track by their `arena_name`."""
    arenas: dict[str, list[ClipRecord]] = {}
    for clip in clips:
        if clip.has_track:
            arenas.setdefault(clip.arena_name, []).append(clip)
    return arenas
