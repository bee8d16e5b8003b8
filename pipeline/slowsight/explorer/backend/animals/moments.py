"""Where to look in a doubt: the frame at which the mistake would be, and the animals that have a part in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import body_length, companions
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.explorer.backend.held import HeldStore
from slowsight.store.records import ClipRecord
from slowsight.tracking.doubt import distances_to_others


@dataclass(frozen=True)
class ShowingRule:
    """How much of the footage is shown around a doubt."""

    # Seconds before and after, in which to see who is who.
    lead: float = 1.5
    # Seconds. Of a longer doubt, only this much to either side of the frame to look at is played.
    reach: float = 3.0
    # Body lengths of room around the animals.
    room: float = 1.5
    # Body lengths. Another animal that is this near is kept in the picture.
    company: float = 3.0
    # Seconds. The doubts of two animals whose ends differ by no more than this are seen in one play.
    slack: float = 0.5


SHOWING = ShowingRule()


class Moments:
    def __init__(self, store: HeldStore) -> None:
        self._store = store

    def moment(self, clip: str, start: int, stop: int, reason: str = "", other_end: bool = False) -> dict[str, Any]:
        """Return the ``frame`` to look at, the frames to ``play``, the ``box`` to show, and the ``nearest`` other."""
        corpus = self._store.corpus()
        frames = self._store.range(clip, start, stop)
        subjects = [frames.clip, *companions(corpus, frames.clip)]
        frame = _frame_to_see(corpus, subjects, frames, reason)
        if other_end:
            frame = start if frame - start > stop - 1 - frame else stop - 1
        reach = frames_in(frames.clip, SHOWING.reach)
        played = FrameRange(frames.clip, max(start, frame - reach), min(stop, frame + reach + 1))
        is_whole = len(played) == len(frames)
        played = played.widened(frames_in(frames.clip, SHOWING.lead))

        poses = poses_of(corpus, subjects, played)
        length = body_length(frames.clip, poses[:, 0])
        places = poses[frame - played.start, :, :2]
        distances = np.nan_to_num(np.linalg.norm(places - places[0], axis=1), nan=np.inf)
        is_shown = distances <= SHOWING.company * length
        is_shown[0] = True
        # An animal that is lost may be anywhere, and so may one whose track has settled on something else.
        may_be_anywhere = reason in ("not found", "never moves", "jump", "unlike itself") and not is_whole
        return {
            "frame": frame,
            "play": [played.start, played.stop],
            "isWhole": is_whole,
            "box": _box(frames.clip, poses[:0] if may_be_anywhere else poses[:, is_shown], SHOWING.room * length),
            "nearest": subjects[1 + distances[1:].argmin()].id if len(subjects) > 1 else None,
        }


def poses_of(corpus: Corpus, subjects: list[ClipRecord], frames: FrameRange) -> Array:
    """Return ``(frame, subject, field)``."""
    return np.stack([corpus.track(FrameRange(clip, frames.start, frames.stop)) for clip in subjects], axis=1)


def _frame_to_see(corpus: Corpus, subjects: list[ClipRecord], frames: FrameRange, reason: str) -> int:
    """Return a doubt's first frame, unless it is about who is who.

    A doubt of identity leads away from the frame in which the subjects were named, so the close call is at its nearer
    end. In a contact, subjects change places where they are closest.
    """
    if reason == "identity":
        pointed = pointed_frame(corpus, frames.clip)
        named = frames.clip.frames // 2 if pointed is None else pointed
        if not frames.start < named < frames.stop - 1:
            return min(max(named, frames.start), frames.stop - 1)
    if reason in ("identity", "contact"):
        return frames.start + int(distances_to_others(poses_of(corpus, subjects, frames), 0).argmin())
    return frames.start


def pointed_frame(corpus: Corpus, clip: ClipRecord) -> int | None:
    """Return the frame in which the user pointed at a subject, if they did."""
    options = corpus.source_of(clip).options
    point = dict(options.get("point_at") or {}).get(clip.subject_name)
    if point is None:
        return None
    source_frame = int(options.get("point_frame", 0))
    if not (clip.reading.fps and clip.reading.thinned):
        return source_frame
    # Frames were left out, so it is the stored frame in which the subject is at its point.
    places = corpus.tracks.as_tracked(clip)[0][: source_frame + 1, :2]
    return int(np.nan_to_num(np.linalg.norm(places - point, axis=1), nan=np.inf).argmin())


def _box(clip: ClipRecord, poses: Array, room: float) -> list[float]:
    """Return the top, left, height and width of what holds some poses, or of the whole arena if there are none."""
    assert clip.reading.arena
    top, left, height, width = clip.reading.arena
    places = poses[..., :2].reshape(-1, 2)
    places = places[np.isfinite(places[:, 0])]
    if not len(places):
        return [top, left, height, width]
    x, y = np.maximum(places.min(axis=0) - room, [left, top]).tolist()
    right, bottom = np.minimum(places.max(axis=0) + room, [left + width, top + height]).tolist()
    return [y, x, max(bottom - y, 1), max(right - x, 1)]
