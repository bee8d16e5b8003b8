"""An outside video, read as a stream of blocks."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.core.errors import FootageError, SettingsError
from slowsight.core.intervals import Intervals
from slowsight.questions.excerpts.blocks import BLOCK_FRAMES, OVERLAP_FRAMES, QueryBlock, usual_step
from slowsight.questions.excerpts.spans import FrameTimes
from slowsight.questions.excerpts.timebase import Timebase, timebases_for
from slowsight.readers import reading
from slowsight.readers.probes import PROBES
from slowsight.readers.recording import Picture, Recording
from slowsight.settings.reading import Options
from slowsight.sources import discovery
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source

_SIDE = 96  # Frames are read at this many pixels a side.
_SHORTEST_STEP = 1 / 40  # Seconds. A faster video is thinned.


def source_of(video: Any) -> Source:
    """Return the one source that a user's path or array stands for."""
    if hasattr(video, "ndim"):
        return Source("the array", "the array", "array", video.nbytes, 0.0, array=video)
    if not isinstance(video, str | os.PathLike):
        raise SettingsError(f"The query is a video's path or an array of frames, not a {type(video).__name__}.")
    name = os.fspath(video)
    sources = discovery.discover(name, PROBES)
    if not sources:
        raise SettingsError(f"The query {name} is not there, or holds no video. Check the path.")
    if len(sources) > 1:
        raise SettingsError(f"The query {name} holds {len(sources):,} videos. Name one.")
    return replace(sources[0], name=name)


class _DecodedBlock(NamedTuple):
    """Some frames, their real times, and the number of the first. Times that are not ``timed`` count frames."""

    frames: Array
    times: Array
    first: int
    timed: bool
    aspect: float


class QueryVideo:
    """A video that is read in blocks which overlap a little. ``fps`` is the rate of a video that has no times."""

    def __init__(self, source: Source, colour: bool, fps: float | None) -> None:
        self.name = source.name
        self._source = source
        self._colour = colour
        self._fps = fps
        self._all_times: list[float] = []  # The real time of each frame, before the video is thinned.
        self._kept: list[int] = []  # The numbers of the frames that thinning keeps.
        self._seconds: list[float] = []
        self._timed = False
        self._only_block: _DecodedBlock | None = None  # A video that fits in one block is decoded once.

    def timebases(self) -> list[Timebase]:
        """Return the timebases on which to seek the video, judging by its first block."""
        with closing(self._decode()) as blocks:
            block = next(blocks, None)
        if block is not None and len(block.frames) < BLOCK_FRAMES:
            self._only_block = block
        if block is None or not block.timed or len(block.times) < 2:
            return timebases_for(None)
        return timebases_for(usual_step(block.times))

    def blocks(self, timebase: Timebase) -> Iterator[QueryBlock]:
        """Yield the blocks, with seconds that run on from each to the next."""
        self._seconds = []
        for block in [self._only_block] if self._only_block else self._decode():
            seconds = timebase.seconds(Clock.from_times(block.times, block.timed))
            if block.first:
                seconds = seconds + (self._seconds[block.first] - seconds[0])
            self._seconds[block.first :] = seconds.tolist()
            self._timed = block.timed
            yield QueryBlock(block.frames, seconds, timebase, block.aspect)

    def times(self) -> FrameTimes:
        """Return the times of all the frames that `blocks` last gave. Each covers the thinned-out frames after it."""
        unthinned = Clock.from_times(self._all_times)
        stops = np.append(self._kept[1:], len(unthinned)).astype(np.int64)
        clock = Clock(unthinned.starts[self._kept], unthinned.ends[stops - 1], self._timed)
        return FrameTimes(clock, np.array(self._seconds), Intervals([(0, len(clock))]))

    def _decode(self) -> Generator[_DecodedBlock, None, None]:
        try:
            with reading.opened(self._source) as (recording, *_):
                yield from self._decode_recording(recording)
        except UnreadableError as error:
            raise FootageError(f"The query {self.name} cannot be used: {error}.") from None

    def _decode_recording(self, recording: Recording) -> Iterator[_DecodedBlock]:
        self._all_times = []
        self._kept = []
        frames: list[Array] = []
        times: list[float] = []
        first = 0
        has_new_frames = False
        has_times = False

        def pictures() -> Iterator[Picture]:
            """Pass the pictures on, and note whether the first has a time."""
            nonlocal has_times
            for number, picture in enumerate(recording.pictures()):
                if number == 0:
                    has_times = picture.time is not None or recording.step is not None
                yield picture

        def block() -> _DecodedBlock:
            height, width = recording.facts["source_size"]
            aspect = width * recording.facts.get("pixel_aspect", 1) / height
            timed = has_times or self._fps is not None
            return _DecodedBlock(np.stack(frames), np.array(times), first, timed, aspect)

        options = Options((_SIDE, _SIDE), self._colour)
        with closing(reading.frames(replace(recording, pictures=pictures), options)) as stream:
            for number, (time, (frame,)) in enumerate(stream):
                if self._fps and not has_times:
                    time = time / self._fps
                if not np.isfinite(time):
                    raise SettingsError(f"fps is too small to give the query's frames times: {self._fps}.")
                self._all_times.append(time)
                if times and time - times[-1] < _SHORTEST_STEP:
                    continue
                self._kept.append(number)
                frames.append(frame)
                times.append(time)
                has_new_frames = True
                if len(frames) == BLOCK_FRAMES:
                    yield block()
                    first += BLOCK_FRAMES - OVERLAP_FRAMES
                    del frames[:-OVERLAP_FRAMES]
                    del times[:-OVERLAP_FRAMES]
                    has_new_frames = False
        if has_new_frames:
            yield block()
