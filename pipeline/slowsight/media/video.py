"""Video containers, through PyAV."""

import math
from array import array
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import partial
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from slowsight.media import clock
from slowsight.media.recording import Picture, Recording, UnreadableError, check_frame_size
from slowsight.media.renderer import Renderer
from slowsight.media.sources import Source
from slowsight.media.timing import evenly

# Only formats that hold their own frames: a playlist or concat script would open other files or URLs.
_FORMATS = (
    "asf,av1,avi,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,nut,obu,ogg,rm,yuv4mpegpipe"
)
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop the alpha plane.
_FIXED_SIZE_CODECS = ("bmp", "dnxhd", "dvvideo", "r10k", "r210", "rawvideo", "v210", "v308", "v408", "v410")
_MOST_BAD_PACKETS = 0.1
_RUN_FRAMES, _RUN_PIXELS = 16, 1 << 23
_THREADS, _THREADED_PIXELS = 4, 1 << 18
# Tags need not be UTF-8. PyAV 19 allows for that by itself, and refuses the argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """The file's one clip."""

    def estimate() -> tuple[int, float]:
        with opened(source) as container:
            stream = main_stream(container, recording)
            recording.facts["source_size"] = stream.codec_context.height, stream.codec_context.width
            seconds = (container.duration or 0) / av.time_base
            return stream.frames or round(seconds * float(stream.guessed_rate or 25)), seconds

    recording = Recording(lambda: _pictures(source, recording), estimate)
    recording.some = partial(_keyframes, source, recording)
    return [recording]


@contextmanager
def opened(source: Source) -> Iterator[InputContainer]:
    """The container, which may open nothing else."""
    with ExitStack() as stack:
        target: Any = f"file:{source.address}" if source.local else stack.enter_context(source.open())
        limits = {"format_whitelist": _FORMATS, "protocol_whitelist": "file" if source.local else "none"}
        try:
            container = av.open(target, "r", container_options=limits, **_ANY_TAGS)
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise UnreadableError(
                "it is not a video that can be opened: it may be truncated, audio only, a playlist, or not media"
            ) from None
        with container:
            yield container


def has_fixed_size_frames(source: Source) -> bool:
    """Return whether every frame takes the same bytes, so that an edit to one leaves the rest of the file as it was."""
    with opened(source) as container:
        return main_stream(container, Recording(lambda: iter(()))).codec_context.name in _FIXED_SIZE_CODECS


def seconds(ticks: int | None, base: Fraction | None) -> float | None:
    return None if ticks is None or not base else ticks * base.numerator / base.denominator


def _pictures(source: Source, recording: Recording) -> Iterator[Picture]:
    with opened(source) as container:
        stream = main_stream(container, recording)
        check_frame_size(stream.codec_context.height, stream.codec_context.width)
        step = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        recording.step = step
        renderer, base = None, stream.time_base
        first, end, longest, before = math.inf, -math.inf, step, math.inf
        for frame in decoded(container, stream, recording):
            renderer = renderer or Renderer(frame, stream, recording)
            if (time := seconds(frame.pts, base)) is not None:
                first, end = min(first, time), max(end, time + max(seconds(frame.duration, base) or 0, step))
                longest, before = max(longest, time - before), time
            yield renderer.picture(time, frame)
        check_whole(source, container, stream, end - first, first, longest)


def _keyframes(source: Source, recording: Recording, most: int) -> Iterator[tuple[int, Picture]]:
    """Seeking can land on the wrong frame, so every packet is read, and only the chosen ones are decoded."""
    with opened(source) as container:
        stream, stamps = main_stream(container, recording), array("q")
        check_frame_size(stream.codec_context.height, stream.codec_context.width)

        def keys() -> Iterator[tuple[int, "av.Packet[av.VideoStream]"]]:
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    stamps.append(len(stamps) if packet.pts is None else packet.pts)
                    if packet.is_keyframe:
                        yield stamps[-1], packet

        chosen, decoder, renderer = evenly(keys(), most), _decoder(stream), None
        for stamp, packet in chosen:
            frames = []
            with suppress(av.FFmpegError):  # Reading the whole video will count the damage.
                frames = decoder.decode(packet) + decoder.decode(None)
            decoder.flush_buffers()
            for frame in frames[:1]:
                renderer = renderer or Renderer(frame, stream, recording)
                yield int(np.count_nonzero(np.asarray(stamps) < stamp)), renderer.picture(None, frame)


def main_stream(container: InputContainer, recording: Recording) -> av.VideoStream:
    """The first of the largest video streams, cover art aside."""
    streams = [s for s in container.streams.video if s.codec_context and not s.disposition & Disposition.attached_pic]
    if not streams:
        raise UnreadableError("it has no video stream that can be decoded")
    chosen = max(streams, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
    recording.facts |= {"stream": chosen.index} | clock.of_tags(chosen.metadata | container.metadata)
    if len(streams) > 1:
        recording.note(f"has {len(streams)} video streams; the largest, number {chosen.index}, was read")
    return chosen


def decode_on_threads(stream: av.VideoStream) -> None:
    """Share out large frames among threads. That hides errors, so it is only for frames that will be checked."""
    if (decoder := _decoder(stream)).height * decoder.width >= _THREADED_PIXELS:
        decoder.thread_count, decoder.thread_type = _THREADS, "AUTO"
        decoder.open()


def _decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    decoder = stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r"))
    if not decoder.is_open:
        decoder.thread_count = 1  # Tasks fill the cores, and threaded decoding hides errors.
    return decoder


def decoded(
    container: InputContainer, stream: av.VideoStream, recording: Recording, needed_from: float | None = None
) -> Iterator[av.VideoFrame]:
    """The frames from the container's position on, in the decoder's order.

    Before the second ``needed_from``, those on which no other frame depends are left out.

    After the first, they are decoded in runs. The decoder and the caller each push the other's code out of the
    processor's caches, so both are faster when they take turns less often.
    """
    decoder, packets, bad = _decoder(stream), 0, 0
    run, wanted = list[av.VideoFrame](), 1
    for packet in container.demux(stream):
        if not packet.size and packet.dts is not None:  # "Repeat the last frame", which would flush the decoder.
            continue
        packets += 1
        if needed_from is not None and (time := seconds(packet.pts, stream.time_base)) is not None:
            decoder.skip_frame = "NONREF" if time < needed_from else "DEFAULT"
        try:
            run += decoder.decode(packet)
        except av.InvalidDataError:
            bad += 1
        if len(run) >= wanted:
            yield from run
            run, wanted = [], min(_RUN_FRAMES, _RUN_PIXELS // (run[-1].height * run[-1].width)) or 1
    yield from run
    if bad > _MOST_BAD_PACKETS * packets:
        raise UnreadableError(f"it is damaged: {bad:,} of its {packets:,} packets cannot be decoded")
    if bad:
        recording.note(f"lacks the frames of {bad:,} damaged packets")


def check_whole(
    source: Source, container: InputContainer, stream: av.VideoStream, lasted: float, first: float, longest: float
) -> None:
    """Most demuxers stop quietly where a file was cut, and frame counts in headers are not to be trusted."""
    if container.format.name == "mpegts" and all(source.size % packet for packet in (188, 192, 204)):
        raise UnreadableError("it is truncated: its last transport packet is incomplete")
    stated = None
    if container.format.name == "avi" and stream.frames and stream.time_base:
        stated = float(stream.frames * stream.time_base) - first  # FFmpeg shrinks `duration` to fit the file.
    elif tag := stream.metadata.get("DURATION"):
        stated = sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(":")))) - first
    elif stream.duration and stream.time_base:
        stated = float(stream.duration * stream.time_base)
    elif container.duration and len(container.streams) == 1:  # Otherwise it may be that of a longer sound track.
        stated = container.duration / av.time_base - first
    if stated and lasted > 0 and stated - lasted > max(min(1, stated / 5), 3 * longest):
        raise UnreadableError(f"it is truncated: it ends after {lasted:.1f} s of the {stated:.1f} s that it states")
