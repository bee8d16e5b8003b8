"""Reading a recording from a given time on, without decoding all that comes before it."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeVar

import av
import numpy as np

from slowsight.readers import reading, timing
from slowsight.readers.recording import Picture, Pixels, Recording
from slowsight.readers.video import packets
from slowsight.readers.video.decoding import VideoReader, open_video, seconds
from slowsight.sources.sources import Source

T = TypeVar("T")
Timed = Generator[tuple[float, Picture], None, None]

SAME_TIME = 1e-7  # Times that differ by less than this many seconds belong to one frame.
_SEEK_MARGINS = (0, 1, 4, 16, 64)  # A seek that lands too late is tried again this many seconds earlier.


class _OpenVideo(NamedTuple):
    """A video that is ready for seeks."""

    reader: VideoReader
    opening_time: float  # The container's seconds for the first frame.


class Seeker(ExitStack):
    """Finds a recording's pictures by the times of a clip that was read from it with this ``fps`` and ``offset``.

    The clock is not ``steady`` if it was repaired, so that the container's stamps no longer say where a frame is.
    It is ``ordered`` if ingest saw every frame come with a later stamp than the one before. Otherwise a frame's time is
    known only once the stamps after it have been sorted, so a seek decodes further.
    ``pulse`` is called for every frame or packet that is read. With ``threaded``, large frames are decoded on threads.

    A video stays open from one seek to the next, until the block ends. So read only the latest `since`.
    """

    def __init__(
        self,
        source: Source,
        recording: Recording,
        fps: float | None,
        offset: float,
        pulse: Callable[[], None],
        steady: bool = True,
        ordered: bool = False,
        threaded: bool = True,
    ) -> None:
        super().__init__()
        self._source = source
        self._recording = recording
        self._fps = fps
        self._offset = offset
        self._pulse = pulse
        self._steady = steady
        self._ordered = ordered
        self._threaded = threaded
        self._reached: float | None = None  # The container's seconds for the open video's latest frame.

    def since(self, time: float, seek: bool) -> Timed:
        """Yield pictures with their times, beginning at this time or before it.

        Only with ``seek`` are a video's earlier frames skipped. That can give the wrong frames, so check them.
        """
        if self._recording.resume:
            first = int(np.searchsorted(self._listed_times, time - SAME_TIME))
            times = map(float, self._listed_times[first:])
            yield from zip(times, self._recording.resume(first), strict=False)
            return
        held = timing.REORDERING
        if seek and self._source.kind == "video" and time > 0:
            if self._video is None:
                return
            pictures = self._pictures_after_seek(self._video, time)
            held = 0 if self._ordered else held
        else:
            pictures = reading.pulsing(self._recording, self._pulse)
        with closing(pictures):
            yield from self._on_clip_clock(((picture.time, picture) for picture in pictures), held)

    def numbers(self, times: Pixels) -> Pixels | None:
        """Return the recording's number for the frame at each time, or None if it has no such frames."""
        numbers = _places(self._listed_times, times)
        if numbers is None and not self._recording.resume:
            return _places(self._decoded_times, times)
        return numbers

    @cached_property
    def _decoded_times(self) -> Pixels:
        """The time of every frame, from decoding them all."""
        return np.fromiter((time for time, _ in self.since(0, seek=False)), float)

    @cached_property
    def _listed_times(self) -> Pixels:
        """The time of every frame, where that can be had without decoding."""
        stamps = self._video_stamps() if self._source.kind == "video" else self._recording.stamps()
        timed = self._on_clip_clock((stamp, None) for stamp in stamps)
        return np.fromiter((time for time, _ in timed), float)

    def _video_stamps(self) -> Iterable[float | None]:
        rate = self._source.options.rate
        if rate:
            return (number / rate for number in range(len(self._packet_times)))
        if not self._steady:
            return ()
        # Packets before the first keyframe give no frames.
        return map(float, self._packet_times[self._packet_times > self._offset - SAME_TIME])

    @cached_property
    def _packet_times(self) -> Pixels:
        """The container's seconds for each frame. It is empty unless the packets say plainly which frames there are."""
        with open_video(self._source, self._recording) as reader:
            stamps, _ = packets.read_stamps(reader.container, reader.stream, self._pulse)
        distinct = np.unique(stamps)
        if len(distinct) != len(stamps) or not reader.time_base:
            return np.empty(0)
        return np.fromiter((seconds(int(stamp), reader.time_base) for stamp in distinct), float)

    def _on_clip_clock(
        self, stamped: Iterator[tuple[float | None, T]], held: int = timing.REORDERING
    ) -> Iterator[tuple[float, T]]:
        """Yield the items with the times that ingest gave them."""
        first = next(stamped, None)
        if first is None:
            return
        step = reading.nominal_step(self._recording, first[0], self._fps)
        for time, item in timing.repaired(chain([first], stamped), step, held):
            yield time - self._offset, item

    @cached_property
    def _video(self) -> _OpenVideo | None:
        """The open video, or None if it has no frame or no clock to seek by."""
        reader = self.enter_context(open_video(self._source, self._recording))
        self._recording.step = reader.nominal_step()
        if self._threaded:
            reader.use_threads()
        # Only the first frame tells a decoder which old encoder's faults to allow for.
        opening = next(reader.frames(), None)
        if not opening or not reader.time_base:
            return None
        reader.picture(None, opening)  # As at ingest, the first frame sets the orientation and size.
        return _OpenVideo(reader, seconds(opening.pts, reader.time_base) or 0)

    def _pictures_after_seek(self, video: _OpenVideo, time: float) -> Generator[Picture, None, None]:
        """Yield a video's pictures from a keyframe before this time, or none if no seek lands early enough."""
        reader = video.reader
        rate = self._counting_rate()
        packet_times = np.empty(0)
        target = time + self._offset  # On the container's clock.
        lead = time  # The container's seconds before the target.
        if rate:
            packet_times = self._packet_times[self._packet_times >= video.opening_time]
            number = round(time * rate)
            lead = 0
            if number < len(packet_times):
                target = packet_times[number]
                lead = target - packet_times[0]

        reached = self._reached if self._ordered else None
        frames = _read_on(reader, reached, target) or _seek(reader, target, lead)
        self._reached = None
        if frames is not None:
            for frame in frames:
                self._pulse()
                frame_time = seconds(frame.pts, reader.time_base)
                self._reached = frame_time
                if rate and frame_time is not None:
                    frame_time = int(np.searchsorted(packet_times, frame_time - SAME_TIME)) / rate
                yield reader.picture(frame_time, frame)
            return

        is_near_beginning = (lead or time) <= _SEEK_MARGINS[-1]
        if is_near_beginning:
            yield from reading.pulsing(self._recording, self._pulse)

    def _counting_rate(self) -> float | None:
        """Return the frame rate if a frame's time comes from its number, or None if it comes from its stamp."""
        if self._source.options.rate:
            return self._source.options.rate
        if self._recording.step:
            return None
        return self._fps or 1


def _read_on(reader: VideoReader, reached: float | None, target: float) -> Iterator[av.VideoFrame] | None:
    """Return the frames from the second ``target`` or before it, if a seek would only go back behind ``reached``."""
    if reached is None or reached >= target:
        return None
    assert reader.time_base
    index = reader.stream.index_entries
    stamp = round(target / reader.time_base)
    is_indexed = index.search_timestamp(stamp, backward=False, any_frame=True) >= 0
    if not is_indexed or index.search_timestamp(stamp) != index.search_timestamp(round(reached / reader.time_base)):
        return None
    return _frames_in_time(reader, target)


def _seek(reader: VideoReader, target: float, lead: float) -> Iterator[av.VideoFrame] | None:
    """Return the frames from the second ``target`` or before it, if a seek within ``lead`` seconds lands there."""
    assert reader.time_base
    for margin in _SEEK_MARGINS:
        if margin >= lead:
            break
        reader.seek(round((target - margin) / reader.time_base))
        frames = _frames_in_time(reader, target)
        if frames is not None:
            return frames
    return None


def _frames_in_time(reader: VideoReader, target: float) -> Iterator[av.VideoFrame] | None:
    """Return the frames from the reader's position on, unless they begin after the second ``target``."""
    frames = reader.frames(needed_from=target - SAME_TIME)
    first = next(frames, None)
    if first is None:
        return None
    landed = seconds(first.pts, reader.time_base)
    return chain([first], frames) if landed is not None and landed <= target + SAME_TIME else None


def _places(frame_times: Pixels, times: Pixels) -> Pixels | None:
    """Return the place of each time among the frames' times, or None if any is not there."""
    places = np.searchsorted(frame_times, times - SAME_TIME)
    if (places >= len(frame_times)).any():
        return None
    return places if (np.abs(frame_times[places] - times) < SAME_TIME).all() else None
