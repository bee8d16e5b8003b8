"""Video, through PyAV."""

import math
from array import array
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from slowsight.media import clock, containers, packets, shortcuts, stamps, truncation
from slowsight.media.containers import opened as opened
from slowsight.media.recording import Picture, Recording, UnreadableError, check_frame_size
from slowsight.media.renderer import Renderer
from slowsight.media.sources import Source
from slowsight.media.timing import evenly
from slowsight.text import count

_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop the alpha plane.
_FIXED_SIZE_CODECS = ("bmp", "dnxhd", "dvvideo", "r10k", "r210", "rawvideo", "v210", "v308", "v408", "v410")
_MOST_BAD_PACKETS = 0.1
_RUN_FRAMES, _RUN_PIXELS = 16, 1 << 23
_THREADS, _THREADED_PIXELS = 4, 1 << 18
_COUNTED_PACKETS = 2000


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """The file's one clip, or one for each stream if all were asked for."""
    numbers: list[int | None] = [blank(source).stream]
    if source.hints.stream == "all":
        with opened(source) as container:
            numbers = [stream.index for stream in containers.video_streams(container)]
    return [_recording(source, number) for number in numbers]


def blank(source: Source) -> Recording:
    """Return a recording without pictures, to find the source's stream with."""
    return Recording(lambda: iter(()), stream=None if source.hints.stream == "all" else source.hints.stream)


def _recording(source: Source, number: int | None) -> Recording:
    recording = Recording(lambda: _pictures(source, recording), part=str(number), stream=number)
    recording.estimate, recording.some = partial(_estimate, source, recording), partial(_keyframes, source, recording)
    return recording


def _estimate(source: Source, recording: Recording) -> tuple[int, float | None]:
    with opened(source) as container:
        stream = main_stream(container, recording)
        check_frame_size(stream.codec_context.height, stream.codec_context.width)
        recording.facts["source_size"] = stream.codec_context.height, stream.codec_context.width
        step, length = step_of(source, container, stream, recording), truncation.stated_seconds(container, stream)
        if length and not is_set_back(container, stream):
            return stream.frames or round(length * float(stream.guessed_rate or 25)), step and length
        sizes = [packet.size for packet in islice(container.demux(stream), _COUNTED_PACKETS) if packet.size]
        frames = len(sizes) if len(sizes) < _COUNTED_PACKETS - 1 else round(source.size * len(sizes) / sum(sizes))
        return frames, step and frames * step


def is_set_back(container: InputContainer, stream: av.VideoStream) -> bool:
    """Return whether the first and last stamps suggest that an MPEG clock was set back between them."""
    first, length = (seconds(ticks, stream.time_base) or 0 for ticks in (stream.start_time, stream.duration))
    return containers.has_mpeg_clock(container) and stamps.is_false_wrap(first, first + length)


def step_of(source: Source, container: InputContainer, stream: av.VideoStream, recording: Recording) -> float | None:
    """Return the nominal seconds between frames, or None if nothing says."""
    is_untimed = containers.states_no_rate(container, stream) and not source.hints.earlier
    if source.hints.rate:
        recording.facts["pace"] = (1 if is_untimed else _stated_rate(stream)) / source.hints.rate
        return 1 / source.hints.rate
    if is_untimed:
        if not source.hints.fps:
            recording.note("states no frame rate, so its frames are one second apart; `rate` gives the true one")
        return None
    recording.clock = "the container"
    return 1 / _stated_rate(stream)


def _stated_rate(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or 25)


def is_compressed(source: Source) -> bool:
    """Return whether a source is video whose frames vary in size, so that an edit to one moves all that follow."""
    if source.kind != "video":
        return False
    with opened(source) as container:
        return main_stream(container, blank(source)).codec_context.name not in _FIXED_SIZE_CODECS


def seconds(ticks: int | None, base: Fraction | None) -> float | None:
    return None if ticks is None or not base else ticks * base.numerator / base.denominator


def _pictures(source: Source, recording: Recording) -> Iterator[Picture]:
    def repaired() -> None:
        recording.facts["clock_repaired"] = True
        recording.note("has a clock that jumps or starts again, which was made to run on")

    def stamped() -> Iterator[tuple[float | None, av.VideoFrame]]:
        nominal, base = 1 / _stated_rate(stream), stream.time_base
        first, end, longest, before = math.inf, -math.inf, nominal, math.inf
        for frame in decoded(container, stream, recording):
            if (time := seconds(frame.pts, base)) is not None:
                first, end = min(first, time), max(end, time + max(seconds(frame.duration, base) or 0, nominal))
                longest, before = max(longest, time - before), time
            yield time, frame
        truncation.check_whole(source, container, stream, end - first, first, longest)
        if (
            step
            and stamps.is_long_gap(longest, step)
            and not (source.hints.rate or "clock_repaired" in recording.facts)
        ):
            recording.note("has a gap of over ten minutes, which was kept; if its clock only jumped, give its `rate`")

    with opened(source) as container:
        stream = main_stream(container, recording)
        check_frame_size(stream.codec_context.height, stream.codec_context.width)
        recording.step = step = step_of(source, container, stream, recording)
        frames, renderer, size = stamped(), None, hurry(source, stream)
        if skipping := _skipping(source, recording):
            frames = _skipped(source, container, stream, recording, skipping)
        elif step and not (source.hints.earlier or source.hints.rate):
            frames = stamps.steadied(frames, step, containers.has_mpeg_clock(container), repaired)
        for time, frame in frames:
            renderer = renderer or Renderer(frame, stream, recording, source.hints.earlier, size)
            yield renderer.picture(time if step else None, frame)


def _skipping(source: Source, recording: Recording) -> shortcuts.Skipping | None:
    if not (recording.step and shortcuts.may_skip(source)):
        return None
    with opened(source) as container:
        listing = packets.listed(source, container, stream := main_stream(container, recording), recording.step)
        return listing and shortcuts.Skipping.of(source, stream, listing)


def _skipped(
    source: Source, container: InputContainer, stream: av.VideoStream, recording: Recording, way: shortcuts.Skipping
) -> Iterator[tuple[float | None, av.VideoFrame]]:
    """If skipping loses a frame, the rest come from decoding everything."""
    last, base = -math.inf, stream.time_base
    with suppress(shortcuts.MissedFrameError):
        for frame in kept_frames(container, stream, way):
            last = seconds(frame.pts, base) or 0
            yield last, frame
        return
    with opened(source) as again:
        hurry(source, stream := main_stream(again, recording))
        for frame in decoded(again, stream, recording):
            if (time := seconds(frame.pts, base)) is None or time > last:
                last = -math.inf
                yield time, frame


def kept_frames(
    container: InputContainer, stream: av.VideoStream, way: shortcuts.Skipping, first: float = -math.inf
) -> Iterator[av.VideoFrame]:
    assert stream.time_base
    return way.frames(container.demux(stream), _decoder(stream), stream.time_base, first)


def hurry(source: Source, stream: av.VideoStream) -> tuple[int, int] | None:
    """Take the decoder's short cuts, if they were asked for. Return the frames' true size if they now come smaller."""
    if not source.hints.fast:
        return None
    decoder = stream.codec_context
    decoder.options = options = shortcuts.decoder_options(decoder, source.hints.fast)
    return (decoder.height, decoder.width) if int(options["lowres"]) else None


def _keyframes(source: Source, recording: Recording, most: int) -> Iterator[tuple[int, Picture]]:
    """Seeking can land on the wrong frame, so every packet is read, and only the chosen ones are decoded."""
    with opened(source) as container:
        stream, ticks = main_stream(container, recording), array("q")
        check_frame_size(stream.codec_context.height, stream.codec_context.width)

        def keys() -> Iterator[tuple[int, "av.Packet[av.VideoStream]"]]:
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    ticks.append(len(ticks) if packet.pts is None else packet.pts)
                    if packet.is_keyframe:
                        yield ticks[-1], packet

        chosen, decoder, renderer = evenly(keys(), most), _decoder(stream), None
        for stamp, packet in chosen:
            frames = []
            with suppress(av.FFmpegError):  # Reading the whole video will count the damage.
                frames = decoder.decode(packet) + decoder.decode(None)
            decoder.flush_buffers()
            for frame in frames[:1]:
                renderer = renderer or Renderer(frame, stream, recording, source.hints.earlier)
                yield int(np.count_nonzero(np.asarray(ticks) < stamp)), renderer.picture(None, frame)


def main_stream(container: InputContainer, recording: Recording) -> av.VideoStream:
    """The recording's stream: the one that was asked for, or else the first of the largest."""
    chosen, streams = containers.chosen_stream(container, recording.stream), containers.video_streams(container)
    recording.facts |= {"stream": chosen.index} | clock.of_tags(chosen.metadata | container.metadata)
    if container.format.name == "dhav" and (start := seconds(chosen.start_time, chosen.time_base)):
        # A Dahua recorder stamps its frames with its local date and time.
        recording.facts |= clock.of_text((datetime(1970, 1, 1) + timedelta(seconds=start)).isoformat())
    if len(streams) > 1 and recording.stream is None:
        recording.note(
            f"has {len(streams)} video streams; the largest, number {chosen.index}, was read, and `stream` chooses "
            f"among {', '.join(str(stream.index) for stream in streams)} or all"
        )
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
    decoder, read, bad = _decoder(stream), 0, 0
    run, wanted = list[av.VideoFrame](), 1
    for packet in container.demux(stream):
        if not packet.size and packet.dts is not None:  # "Repeat the last frame", which would flush the decoder.
            continue
        read += 1
        if needed_from is not None and (time := seconds(packet.pts, stream.time_base)) is not None:
            decoder.skip_frame = "NONREF" if time < needed_from else "DEFAULT"
        try:
            run += decoder.decode(packet)
        except av.FFmpegError:
            bad += 1
        if len(run) >= wanted:
            yield from run
            run, wanted = [], min(_RUN_FRAMES, _RUN_PIXELS // (run[-1].height * run[-1].width)) or 1
    yield from run
    if bad > max(1, _MOST_BAD_PACKETS * read):
        raise UnreadableError(f"it is damaged: {bad:,} of its {read:,} packets cannot be decoded")
    if bad:
        recording.note(f"lacks the frames of {count(bad, 'damaged packet')}")
