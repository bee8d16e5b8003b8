"""Frames as files that other programs open: H.264 in MP4, and PNG."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange

from slowsight.readers.framing import image_of
from slowsight.readers.recording import Pixels
from slowsight.readers.video.containers import ANY_TAGS

_TICKS_PER_SECOND = 90_000
_TIME_BASE = Fraction(1, _TICKS_PER_SECOND)
_BT709 = 1
_DIGEST_TAG = "A digest by slowsight"  # It tells an earlier digest, which may be replaced, from footage.

# Without B-frames, every player starts on the first frame, and videos can be joined as they are.
_CLIP_QUALITY = {"crf": "16", "preset": "veryfast", "bf": "0"}
_DIGEST_QUALITY = {"crf": "23", "preset": "superfast", "bf": "0"}


@dataclass(frozen=True)
class StatedRateRule:
    """The frame rate that a written clip states. Each frame has its own time too."""

    # Frames. The rate is measured on this many at the beginning.
    measured_frames: int = 3
    # Shortest frames. A frame this long is a pause, and is left out of the rate.
    pause: float = 2.5


_RATES = StatedRateRule()


def write_image(path: Path, pixels: Pixels) -> None:
    """Write uint8 ``(y, x, channel)`` without loss."""
    image_of(pixels).save(path, "png", compress_level=3)


def write_clip(path: Path, frames: Iterable[tuple[float, av.VideoFrame]], pixel_aspect: float = 1.0) -> None:
    """Write frames of one size with little loss. Each comes with the seconds for which it is shown."""
    frames = iter(frames)
    opening = list(islice(frames, _RATES.measured_frames))
    lengths = np.array([length for length, _ in opening])
    rate = 1 / float(lengths[lengths < _RATES.pause * lengths.min()].mean())
    with _new_video(path) as output:
        _encode(output, chain(opening, frames), rate, pixel_aspect, _CLIP_QUALITY)


def write_digest_part(path: Path, frames: Iterable[tuple[float, av.VideoFrame]], rate: float) -> None:
    """Write frames as `write_clip` does, but for watching. Parts of one size and ``rate`` can be joined."""
    with av.open(f"file:{path}", "w", "mp4") as output:
        _encode(output, frames, rate, 1, _DIGEST_QUALITY)


def join_digest_parts(path: Path, parts: Sequence[Path]) -> None:
    """Copy the parts into one video without encoding them again. Each is deleted once it is copied."""
    with _new_video(path) as output:
        output.metadata["comment"] = _DIGEST_TAG
        stream = None
        tick = 0
        for part in parts:
            with av.open(f"file:{part}", "r", "mp4") as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if not packet.duration:  # An empty packet ends the stream.
                        continue
                    packet.stream = stream
                    packet.pts = packet.dts = tick
                    tick += packet.duration
                    output.mux(packet)
            part.unlink()


def is_digest(path: Path) -> bool:
    with suppress(av.FFmpegError), av.open(f"file:{path}", "r", "mp4", **ANY_TAGS) as video:
        return bool(video.metadata.get("comment") == _DIGEST_TAG)
    return False


def _new_video(path: Path) -> OutputContainer:
    """Return an MP4 file whose index comes first, so that a browser can play it while it loads."""
    return av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "+faststart"})


def _encode(
    output: OutputContainer,
    frames: Iterable[tuple[float, av.VideoFrame]],
    rate: float,
    pixel_aspect: float,
    quality: Mapping[str, str],
) -> None:
    durations = deque[int]()  # For the frames that the encoder has not yet given back.

    def mux(packets: Iterable["av.Packet[av.VideoStream]"]) -> None:
        for packet in packets:
            packet.duration = durations.popleft()
            output.mux(packet)

    stream = None
    seconds = 0.0
    tick = 0
    for length, frame in frames:
        stream = stream or _add_stream(output, frame, rate, pixel_aspect, quality)
        seconds += length
        frame.pts = tick
        frame.time_base = _TIME_BASE
        durations.append(max(round(seconds * _TICKS_PER_SECOND) - tick, 1))
        tick += durations[-1]
        mux(stream.encode(frame))
    assert stream is not None
    mux(stream.encode(None))


def _add_stream(
    output: OutputContainer, first: av.VideoFrame, rate: float, pixel_aspect: float, quality: Mapping[str, str]
) -> av.VideoStream:
    stream = output.add_stream("libx264", Fraction(rate).limit_denominator(1001), dict(quality))
    stream.time_base = _TIME_BASE
    encoder = stream.codec_context
    encoder.time_base = _TIME_BASE
    encoder.height = first.height
    encoder.width = first.width
    encoder.pix_fmt = "yuv420p"
    encoder.thread_count = 1
    encoder.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
    encoder.colorspace = _BT709
    encoder.color_primaries = _BT709
    encoder.color_trc = _BT709
    encoder.color_range = ColorRange.MPEG
    return stream
