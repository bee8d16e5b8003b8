"""Watching a store's clips."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.core.errors import SettingsError
from slowsight.core.time_zones import reading_at
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.starts import Start
from slowsight.corpus.wall_clock import starts_of
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.places import typed_range
from slowsight.explorer.backend.playback import Part, Playback
from slowsight.explorer.backend.zones import clip_zones
from slowsight.store.records import ClipRecord

Side = Annotated[int, Field(ge=16, le=4096)]

MOST_FRAMES = 256  # In one piece.
_KNOTS = 2048  # The number of frames by whose times a timeline's ticks are placed.
_MOST_TRACKS = 32
_ROUNDING = 0.0011  # Seconds. Containers round times to a millisecond.
_SMOOTH_RATE = 1.0  # From this rate up, a clip that `fps` thinned plays with the frames that were left out.


class FootageView:
    """What the page needs to play the clips."""

    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self.playback = Playback()

    def details(self, clip: str) -> dict[str, Any]:
        """Return the times of some frames, the source's size, its regions, subjects and zones, and the next clip."""
        corpus = self._store.corpus()
        record = self._store.clip(clip)
        whole = FrameRange.whole(record)
        knots = np.unique(whole.spread(_KNOTS))
        size = list(record.reading.source_size or record.shape[:2])
        return {
            "frames": knots.tolist(),
            "times": corpus.times(whole, knots).tolist(),
            "size": size,
            "pixelAspect": record.reading.pixel_aspect,
            "regions": self._regions(record, size),
            "subjects": [{"clip": subject.id, "name": subject.reading.view} for subject in self._subjects(record)],
            "missing": record.missing,
            "isSteady": _is_steady(corpus.clock(record)),
            "zones": clip_zones(corpus, record),
            "next": self._next_id(record),
        }

    def moment(self, clip: str, place: str) -> dict[str, int | str]:
        """Return the clip and the frames of a typed time, frame, time of day or range."""
        frames = typed_range(self._store.corpus(), self._store.clip(clip), place)
        return {"clip": frames.clip.id, "start": frames.start, "stop": frames.stop}

    def piece(
        self,
        clip: str,
        start: int,
        stop: int,
        part: Part = "whole",
        step: Annotated[int, Field(ge=1)] = 1,
        side: Side | None = None,
    ) -> Iterator[tuple[dict[str, Any], bytes]]:
        """Return pictures, each converted as it is taken, with its frame, its time and the poses of the subjects."""
        corpus = self._store.corpus()
        record = self._store.range(clip, start, stop).clip
        chosen = range(start, stop, step)
        if len(chosen) > MOST_FRAMES:
            raise SettingsError(f"A piece has at most {MOST_FRAMES} frames, not {len(chosen):,}.")
        tracks = [corpus.track(FrameRange.whole(subject), np.array(chosen)) for subject in self._subjects(record)]
        with_skipped_frames = step == 1 and record.rate >= _SMOOTH_RATE
        began = starts_of(corpus).get(record.name)

        def pictures() -> Iterator[tuple[dict[str, Any], bytes]]:
            for row, frame in enumerate(chosen):
                poses = [_pose_as_json(track[row]) for track in tracks]
                for time, content, note in self.playback.frame(corpus, record, frame, part, side, with_skipped_frames):
                    clock = _clock_text(began, time) if began else ""
                    yield {"frame": frame, "time": time, "clock": clock, "poses": poses, "note": note}, content

        return pictures()

    def picture(self, clip: str, frame: int, part: Part = "own", side: Side = 256) -> bytes:
        """Return one frame as an image."""
        record = self._store.range(clip, frame, frame + 1).clip
        return self.playback.frame(self._store.corpus(), record, frame, part, side)[0].content

    def loop(self, clip: str, start: int, stop: int, frame: int, side: Annotated[Side, Field(le=640)] = 256) -> bytes:
        """Return a bout as a short animation."""
        return self.playback.loop(self._store.corpus(), self._store.range(clip, start, stop), frame, side)

    def _next_id(self, clip: ClipRecord) -> str | None:
        """Return the clip that goes on with the same recording, with no gap."""
        for recording in camera_of(self._store.corpus(), clip).recordings:
            for earlier, later in pairwise(recording):
                if earlier.name == clip.name:
                    return later.id
        return None

    def _siblings(self, clip: ClipRecord) -> list[ClipRecord]:
        """Return the clips that were cut from the same frames, this one first."""
        corpus = self._store.corpus()
        source_name = corpus.source_of(clip).name
        source = next(source for source in corpus.sources if source.name == source_name)
        siblings = [other for other in source.clips if (other.recording, other.frames) == (clip.recording, clip.frames)]
        return sorted(siblings, key=lambda sibling: sibling.name != clip.name)

    def _subjects(self, clip: ClipRecord) -> list[ClipRecord]:
        """Return the clips of the subjects that were followed together with this clip's subject."""
        if not clip.has_track:
            return []
        subjects = [sibling for sibling in self._siblings(clip) if sibling.has_track]
        return subjects[:_MOST_TRACKS]

    def _regions(self, clip: ClipRecord, source_size: list[int]) -> list[dict[str, Any]]:
        """Return the rectangles of the source that the clip and its siblings show, apart from the whole picture."""
        regions = []
        for sibling in self._siblings(clip):
            box = sibling.reading.arena or sibling.reading.crop
            if box and list(box[2:]) != source_size:
                name = "" if sibling.has_track else sibling.reading.view
                regions.append({"clip": sibling.id, "name": name or "", "box": box})
        return regions


def _clock_text(start: Start, time: float) -> str:
    """Return what the camera's clock showed at a time of a clip."""
    return f"{reading_at(start.moment + time + _ROUNDING, start.zone):%Y-%m-%d %H:%M:%S}"


def _pose_as_json(pose: Array) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 2) for value in pose.tolist()]


def _is_steady(clock: Clock) -> bool:
    """Return whether a number of frames always stands for the same time, but for the rounding of times."""
    return clock.timed and bool(np.ptp(clock.lengths) <= _ROUNDING)
