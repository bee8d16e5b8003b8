"""`VideoReader`: an open video stream, through which every way of reading video gets its frames."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cached_property
from typing import cast

import av
from av.container import InputContainer

from slowsight.core.text import count
from slowsight.readers import start_date
from slowsight.readers.recording import Picture, Recording, Workload, check_frame_size
from slowsight.readers.video import containers, packets, shortcuts
from slowsight.readers.video.renderer import Renderer
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source

FFMPEG_DEFAULT_RATE = 25

_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop the alpha plane.
_MOST_BAD_PACKETS = 0.1  # As a share of all packets.
_THREADS = 4
_LEAST_THREADED_PIXELS = 1 << 18


def seconds(ticks: int | None, time_base: Fraction | None) -> float | None:
    """Return a stamp or a duration in seconds, if it is known."""
    if ticks is None or not time_base:
        return None
    return ticks * time_base.numerator / time_base.denominator


def main_stream(container: InputContainer, recording: Recording) -> av.VideoStream:
    """Return the recording's stream, and add its number and its date to the recording's facts."""
    stream = containers.chosen_stream(container, recording.stream)
    recording.facts["stream"] = stream.index
    recording.facts |= start_date.of_tags(stream.metadata | container.metadata)

    start = seconds(stream.start_time, stream.time_base)
    if container.format.name == "dhav" and start:
        # A Dahua recorder stamps its frames with its local date and time.
        started = datetime(1970, 1, 1) + timedelta(seconds=start)
        recording.facts |= start_date.of_text(started.isoformat())

    numbers = [str(other.index) for other in containers.video_streams(container)]
    if len(numbers) > 1 and recording.stream is None:
        recording.note(
            f"has {len(numbers)} video streams; the largest, number {stream.index}, was read, and `stream` chooses "
            f"among {', '.join(numbers)} or all"
        )
    return stream


@contextmanager
def open_video(source: Source, recording: Recording) -> Iterator["VideoReader"]:
    """Open a recording's stream at its beginning."""
    with containers.opened(source) as container:
        yield VideoReader(source, container, recording)


class VideoReader:
    """Decodes one stream, and adds what it learns to the recording's facts and notes."""

    def __init__(self, source: Source, container: InputContainer, recording: Recording) -> None:
        self.container = container
        self.stream = main_stream(container, recording)
        self.time_base = self.stream.time_base
        self._source = source
        self._recording = recording
        self._renderer: Renderer | None = None
        self._true_size: tuple[int, int] | None = None  # Set if the decoder gives frames smaller than the source's.

    @property
    def size(self) -> tuple[int, int]:
        """The height and width that the header states."""
        return self.stream.codec_context.height, self.stream.codec_context.width

    @property
    def stated_rate(self) -> float:
        """The frames a second that the header states."""
        return float(self.stream.guessed_rate or self.stream.average_rate or FFMPEG_DEFAULT_RATE)

    def workload(self) -> Workload:
        """Return what the header promises."""
        options = self._source.options
        duration = (self.container.duration or 0) / av.time_base
        source_frames = duration * float(self.stream.guessed_rate or 0)
        stored_frames = source_frames
        if options.fps and not options.rate:
            stored_frames = min(duration * options.fps, source_frames or math.inf)
        return Workload(source_frames, stored_frames, math.prod(self.size))

    def check_size(self) -> None:
        """Refuse frames that are too large, before memory is asked for."""
        check_frame_size(*self.size)

    def nominal_step(self) -> float | None:
        """Return the nominal seconds between frames, or None if nothing says. Record where they come from."""
        options = self._source.options
        is_untimed = containers.states_no_rate(self.container, self.stream)
        if options.rate:
            stated_rate = 1 if is_untimed else self.stated_rate
            self._recording.facts["pace"] = stated_rate / options.rate
            return 1 / options.rate
        if is_untimed:
            if not options.fps:
                self._recording.note(
                    "states no frame rate, so its frames are one second apart; `rate` gives the true one"
                )
            return None
        self._recording.clock = "the container"
        return 1 / self.stated_rate

    def read_index(self, step: float) -> packets.PacketIndex | None:
        """Read every packet, and return their index if they plainly tell the frames and their times."""
        return packets.read_index(self._source, self.container, self.stream, step)

    def take_shortcuts(self) -> None:
        """Set the decoder up for ``decode: fast``, if that was asked for."""
        if self._source.options.decode != "fast":
            return
        options = shortcuts.decoder_options(self.stream.codec_context, self._source.options)
        self.stream.codec_context.options = options
        if int(options["lowres"]):
            self._true_size = self.size

    def use_threads(self) -> None:
        """Share out large frames among threads. That hides errors, so it is only for frames that will be checked."""
        decoder = _decoder(self.stream)
        if decoder.height * decoder.width >= _LEAST_THREADED_PIXELS:
            decoder.thread_count = _THREADS
            decoder.thread_type = "AUTO"
            decoder.open()

    def seek(self, stamp: int) -> None:
        """Go to a keyframe near this stamp. In a container without an index, it may be a later one."""
        self.container.seek(stamp, stream=self.stream)

    def frames(self, needed_from: float | None = None) -> Iterator[av.VideoFrame]:
        """Yield the frames from the present position on, in the decoder's order. Raise if many packets are damaged.

        Before the second ``needed_from``, frames on which no other frame depends are left out.

        Each frame should be let go before the next is asked for. Frames that are held make the decoder take more
        buffers, which fall out of the processor's cache: eight large frames slow it by a tenth.
        """
        decoder = _decoder(self.stream)
        packet_count = 0
        bad_count = 0
        for packet in self.container.demux(self.stream):
            if not packet.size and packet.dts is not None:  # "Repeat the last frame", which would flush the decoder.
                continue
            packet_count += 1
            if needed_from is not None:
                time = seconds(packet.pts, self.time_base)
                if time is not None:
                    decoder.skip_frame = "NONREF" if time < needed_from else "DEFAULT"
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                bad_count += 1
                continue
            while frames:
                yield frames.pop(0)

        if bad_count > max(1, _MOST_BAD_PACKETS * packet_count):
            raise UnreadableError(f"it is damaged: {bad_count:,} of its {packet_count:,} packets cannot be decoded")
        if bad_count:
            self._recording.note(f"lacks the frames of {count(bad_count, 'damaged packet')}")

    def kept_frames(self, skipping: shortcuts.Skipping, first: float = -math.inf) -> Iterator[av.VideoFrame]:
        """Yield only the frames that ``skipping`` keeps, from the stamp ``first`` on."""
        assert self.time_base
        return skipping.frames(self.container.demux(self.stream), _decoder(self.stream), self.time_base, first)

    def keyframe(self, packet: "av.Packet[av.VideoStream]") -> av.VideoFrame | None:
        """Decode a keyframe's packet alone. Return None if it is damaged, which reading the whole video will count."""
        decoder = self._keyframe_decoder
        frames = []
        with suppress(av.FFmpegError):
            frames = decoder.decode(packet) + decoder.decode(None)
        decoder.flush_buffers()
        return frames[0] if frames else None

    @cached_property
    def _keyframe_decoder(self) -> av.VideoCodecContext:
        return _decoder(self.stream)

    def picture(self, time: float | None, frame: av.VideoFrame) -> Picture:
        """Return a frame as a picture. The first frame that is given sets the orientation and size for the rest."""
        if self._renderer is None:
            self._renderer = Renderer(frame, self.stream, self._recording, self._true_size)
        return self._renderer.picture(time, frame)


def _decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    decoder = stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r"))
    if not decoder.is_open:
        decoder.thread_count = 1  # Tasks fill the cores, and threaded decoding hides errors.
    return decoder
