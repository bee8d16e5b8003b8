"""`TrackReader`: how a `Corpus` reads its subjects' tracks."""

from typing import TYPE_CHECKING

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.ranges import FrameRange
from slowsight.store.kinds import TRACK
from slowsight.store.records import ClipRecord
from slowsight.tracking import doubt

if TYPE_CHECKING:
    from slowsight.corpus.corpus import Corpus


class TrackReader:
    """Reads the arrays of tracks, and makes up for those that an earlier release did not store."""

    def __init__(self, corpus: "Corpus") -> None:
        self._corpus = corpus

    def stored(self, clip: ClipRecord, name: str) -> Array:
        """Return the whole of one of the arrays in a track's folder."""
        return self._corpus.array(clip, TRACK.of(clip), name).rows()

    def subjects_with(self, clip: ClipRecord) -> list[ClipRecord]:
        """Return the subjects that were followed together with a clip's subject, and the clip itself."""
        source = self._corpus.storage.source(clip.recording)  # The usual case needs one record, and not all of them.
        clips = source.clips if source else self._corpus.clips
        together = [other for other in clips if other.arena_name == clip.arena_name and other.version == clip.version]
        return together or [clip]

    def verdicts(self, frames: FrameRange) -> Array:
        """Return each frame's confidence and the number of its reason for doubt."""
        clip = frames.clip
        if clip.reading.doubted_frames is not None:
            return self._corpus.array(clip, TRACK.of(clip), "confidence").rows(frames.start, frames.stop)
        subjects = self.subjects_with(clip)
        poses = np.stack([self.stored(subject, "track") for subject in subjects], axis=1)
        return self._judged_by_path(clip, poses, subjects.index(clip))[frames.start : frames.stop]

    def _judged_by_path(self, clip: ClipRecord, poses: Array, subject: int) -> Array:
        """Return the verdicts on a track that was stored without any."""
        clock = self._corpus.clock(clip)
        length = doubt.usual_length(poses[:, subject], clip.reading.subject_width or clip.shape[1])
        signs = doubt.path_signs(poses[:, subject], clock, length)
        signs["contact"] = doubt.contact_signs(poses, subject, length)
        return doubt.verdicts(poses[:, subject], clock, length, *doubt.judged(signs))
