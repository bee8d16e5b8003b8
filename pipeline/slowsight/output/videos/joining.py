"""Ranges of frames that run on from one of a camera's files into the next."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord


class Neighbours:
    """Which clip follows which, with no gap. The cameras are read only when a range reaches the end of a clip."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    def padded(self, ranges: Sequence[FrameRange], seconds: float) -> list[list[FrameRange]]:
        """Return each range with time added before and after it, as consecutive ranges. No gap is crossed."""
        padded = [[frames] for frames in ranges]
        if not seconds:
            return padded
        # In order of clip, each clip's times are read once.
        for number in sorted(range(len(ranges)), key=lambda number: ranges[number].clip.name):
            padded[number] = self._padded(ranges[number], seconds)
        return padded

    def runs_on(self, first: FrameRange, second: FrameRange) -> bool:
        """Return whether the second range begins with the frame that follows the first range."""
        if first.clip.name == second.clip.name:
            return first.stop == second.start
        if first.stop < first.clip.frames or second.start > 0:
            return False
        following = self._following.get(first.clip.name)
        return following is not None and following.name == second.clip.name

    def place(self, frames: FrameRange) -> tuple[int, int]:
        """Return a key that sorts ranges by camera, and by time within a camera."""
        return self._position[frames.clip.name], frames.start

    def _padded(self, frames: FrameRange, seconds: float) -> list[FrameRange]:
        clock = self._corpus.clock(frames.clip)
        begins, ends = clock.seconds(frames.start, frames.stop)
        wide = FrameRange(frames.clip, *clock.widen(frames.start, frames.stop, seconds))
        before = self._before(wide, seconds - (begins - float(clock.starts[0])))
        after = self._after(wide, seconds - (clock.end - ends))
        return [*before, wide, *after]

    def _before(self, frames: FrameRange, seconds: float) -> list[FrameRange]:
        """Return up to this many seconds from the clips before a range that begins its clip."""
        ranges: list[FrameRange] = []
        while seconds > 0 and frames.start == 0 and frames.clip.name in self._preceding:
            clip = self._preceding[frames.clip.name]
            clock = self._corpus.clock(clip)
            begins = max(clock.end - seconds, clock.recording_around(clip.frames - 1)[0])
            frames = FrameRange(clip, int(clock.starts.searchsorted(begins - clock.rounding)), clip.frames)
            if frames:
                ranges.insert(0, frames)
            seconds -= clock.end - float(clock.starts[0])
        return ranges

    def _after(self, frames: FrameRange, seconds: float) -> list[FrameRange]:
        """Return up to this many seconds from the clips after a range that ends its clip."""
        ranges = []
        while seconds > 0 and frames.stop == frames.clip.frames and frames.clip.name in self._following:
            clip = self._following[frames.clip.name]
            clock = self._corpus.clock(clip)
            ends = min(float(clock.starts[0]) + seconds, clock.recording_around(0)[1])
            frames = FrameRange(clip, 0, int(clock.starts.searchsorted(ends - clock.rounding)))
            if frames:
                ranges.append(frames)
            seconds -= clock.end - float(clock.starts[0])
        return ranges

    @cached_property
    def _recordings(self) -> list[list[ClipRecord]]:
        return [recording for camera in cameras_of(self._corpus) for recording in camera.recordings]

    @cached_property
    def _following(self) -> dict[str, ClipRecord]:
        return {first.name: second for clips in self._recordings for first, second in pairwise(clips)}

    @cached_property
    def _preceding(self) -> dict[str, ClipRecord]:
        return {second.name: first for clips in self._recordings for first, second in pairwise(clips)}

    @cached_property
    def _position(self) -> dict[str, int]:
        clips = [clip for recording in self._recordings for clip in recording]
        return {clip.name: number for number, clip in enumerate(clips)}
