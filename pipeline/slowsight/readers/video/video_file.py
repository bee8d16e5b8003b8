"""A video file as recordings: all of its pictures, an estimate of its length, and a sample of its keyframes."""

import math
from array import array
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice

import av
import numpy as np
from av.container import InputContainer

from slowsight.readers.recording import Picture, Recording, Workload
from slowsight.readers.timing import evenly
from slowsight.readers.video import containers, shortcuts, stamps, truncation
from slowsight.readers.video.decoding import FFMPEG_DEFAULT_RATE, VideoReader, open_video, seconds
from slowsight.sources.sources import Source

_TimedFrames = Iterator[tuple[float | None, av.VideoFrame]]

_FIXED_SIZE_CODECS = ("bmp", "dnxhd", "dvvideo", "r10k", "r210", "rawvideo", "v210", "v308", "v408", "v410")
_COUNTED_PACKETS = 2000  # A video that states no length is estimated from the sizes of this many packets.


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """Return the file's one recording, or one for each stream if all were asked for."""
    if source.options.stream != "all":
        return [_recording(source, source.options.stream, stack)]
    with containers.opened(source) as container:
        return [_recording(source, stream.index, stack) for stream in containers.video_streams(container)]


def blank(source: Source) -> Recording:
    """Return a recording without pictures, to find the source's stream with."""
    stream = None if source.options.stream == "all" else source.options.stream
    return Recording(lambda: iter(()), stream=stream)


def is_compressed(source: Source) -> bool:
    """Return whether a source is video whose frames vary in size, so that an edit to one moves all that follow."""
    if source.kind != "video":
        return False
    with open_video(source, blank(source)) as reader:
        return reader.stream.codec_context.name not in _FIXED_SIZE_CODECS


def _is_set_back(container: InputContainer, stream: av.VideoStream) -> bool:
    """Return whether the first and last stamps suggest that an MPEG clock was set back between them."""
    start = seconds(stream.start_time, stream.time_base) or 0
    duration = seconds(stream.duration, stream.time_base) or 0
    return containers.has_mpeg_clock(container) and stamps.is_false_wrap(start, start + duration)


class _Opener:
    """Opens a recording's stream at its beginning. The opening that showed the header serves the next reading too."""

    def __init__(self, source: Source, recording: Recording, stack: ExitStack) -> None:
        self._open = partial(open_video, source, recording)
        self._closing = stack.enter_context(ExitStack())
        self._unread: list[VideoReader] = []

    def workload(self) -> Workload:
        self._unread = [self._closing.enter_context(self._open())]
        return self._unread[0].workload()

    @contextmanager
    def opened(self) -> Iterator[VideoReader]:
        with self._closing.pop_all() as closing:
            yield self._unread.pop() if self._unread else closing.enter_context(self._open())


def _recording(source: Source, stream: int | None, stack: ExitStack) -> Recording:
    recording = Recording(lambda: _pictures(source, recording, opener), part=str(stream), stream=stream)
    opener = _Opener(source, recording, stack)
    recording.workload = opener.workload
    recording.estimate = partial(_estimate, source, recording)
    recording.sample = partial(_keyframes, source, recording)
    return recording


def _estimate(source: Source, recording: Recording) -> tuple[int, float | None]:
    """Return the frames and seconds that the header, or else the first packets, lead one to expect."""
    with open_video(source, recording) as reader:
        reader.check_size()
        recording.facts["source_size"] = reader.size
        step = reader.nominal_step()
        stream = reader.stream
        duration = truncation.stated_seconds(reader.container, stream)
        if duration and not _is_set_back(reader.container, stream):
            frames = stream.frames or round(duration * float(stream.guessed_rate or FFMPEG_DEFAULT_RATE))
            return frames, duration if step else None

        first_packets = islice(reader.container.demux(stream), _COUNTED_PACKETS)
        sizes = [packet.size for packet in first_packets if packet.size]
        is_whole_video = len(sizes) < _COUNTED_PACKETS - 1
        frames = len(sizes) if is_whole_video else round(source.size * len(sizes) / sum(sizes))
        return frames, frames * step if step else None


def _pictures(source: Source, recording: Recording, opener: _Opener) -> Iterator[Picture]:
    """Yield every picture, or with fast decoding only the pictures that ``fps`` keeps."""

    def note_repair() -> None:
        recording.facts["clock_repaired"] = True
        recording.note("has a clock that jumps or starts again, which was made to run on")

    with opener.opened() as reader:
        reader.check_size()
        step = reader.nominal_step()
        recording.step = step
        reader.take_shortcuts()
        skipping = _plan_skipping(source, recording)
        if skipping:
            frames = _kept_frames(source, recording, reader, skipping)
        else:
            frames = _all_frames(source, recording, reader)
            if step and not source.options.rate:
                frames = stamps.steadied(frames, step, containers.has_mpeg_clock(reader.container), note_repair)
        for time, frame in frames:
            yield reader.picture(time if step else None, frame)


def _all_frames(source: Source, recording: Recording, reader: VideoReader) -> _TimedFrames:
    """Yield every frame with its time. At the end, raise if the video is cut short, and note any long gap."""
    stated_step = 1 / reader.stated_rate
    time_base = reader.time_base
    start = math.inf
    end = -math.inf
    longest_step = stated_step
    previous = math.inf
    is_ordered = True
    for frame in reader.frames():
        time = seconds(frame.pts, time_base)
        is_ordered &= time is not None and (previous == math.inf or time > previous)
        if time is not None:
            duration = max(seconds(frame.duration, time_base) or 0, stated_step)
            start = min(start, time)
            end = max(end, time + duration)
            longest_step = max(longest_step, time - previous)
            previous = time
        yield time, frame

    truncation.check_whole(source, reader.container, reader.stream, end - start, start, longest_step)
    if is_ordered:
        recording.facts["ordered_stamps"] = True
    keeps_its_clock = not source.options.rate and "clock_repaired" not in recording.facts
    if keeps_its_clock and recording.step and stamps.is_long_gap(longest_step, recording.step):
        recording.note("has a gap of over ten minutes, which was kept; if its clock only jumped, give its `rate`")


def _plan_skipping(source: Source, recording: Recording) -> shortcuts.Skipping | None:
    if not recording.step or not shortcuts.may_skip(source):
        return None
    with open_video(source, recording) as reader:
        index = reader.read_index(recording.step)
        return shortcuts.Skipping.plan(source, reader.stream, index) if index else None


def _kept_frames(
    source: Source, recording: Recording, reader: VideoReader, skipping: shortcuts.Skipping
) -> _TimedFrames:
    """Yield the frames that skipping keeps. If it loses a frame, the rest come from decoding everything."""
    last_time = -math.inf
    with suppress(shortcuts.MissedFrameError):
        for frame in reader.kept_frames(skipping):
            last_time = seconds(frame.pts, reader.time_base) or 0
            yield last_time, frame
        return

    with open_video(source, recording) as second_reader:
        second_reader.take_shortcuts()
        has_caught_up = False
        for frame in second_reader.frames():
            time = seconds(frame.pts, reader.time_base)
            if has_caught_up or time is None or time > last_time:
                has_caught_up = True
                yield time, frame


def _keyframes(source: Source, recording: Recording, most: int) -> Iterator[tuple[int, Picture]]:
    """Yield up to ``most`` keyframes from all over the video, each with its frame number.

    Seeking can land on the wrong frame, so every packet is read, and only the chosen packets are decoded.
    """
    all_stamps = array("q")

    def keyframe_packets(reader: VideoReader) -> Iterator[tuple[int, "av.Packet[av.VideoStream]"]]:
        for packet in reader.container.demux(reader.stream):
            if not packet.size or packet.is_discard:
                continue
            stamp = len(all_stamps) if packet.pts is None else packet.pts
            all_stamps.append(stamp)
            if packet.is_keyframe:
                yield stamp, packet

    with open_video(source, recording) as reader:
        reader.check_size()
        for stamp, packet in evenly(keyframe_packets(reader), most):
            frame = reader.keyframe(packet)
            if frame is not None:
                number = int(np.count_nonzero(np.asarray(all_stamps) < stamp))
                yield number, reader.picture(None, frame)
