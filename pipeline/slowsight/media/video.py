"""Video containers, through PyAV."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from functools import partial
from operator import le
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from slowsight.media import framing
from slowsight.media.recording import Options, Picture, Pixels, Recording, UnreadableError, check_frame_size
from slowsight.media.sources import Source

# Only formats that hold their own frames: a playlist or concat script would open other files or URLs.
_FORMATS = (
    "asf,av1,avi,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,nut,obu,ogg,rm,yuv4mpegpipe"
)
_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop the alpha plane.
_EXACT_COLOUR = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_PLAIN_LUMA = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (411, 420, 422, 440, 444)}
_MOST_BAD_PACKETS = 0.1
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
            yield Picture(time, partial(renderer.render, frame))
        check_whole(source, container, stream, end - first, first, longest)


def main_stream(container: InputContainer, recording: Recording) -> av.VideoStream:
    """The first of the largest video streams, cover art aside."""
    streams = [s for s in container.streams.video if s.codec_context and not s.disposition & Disposition.attached_pic]
    if not streams:
        raise UnreadableError("it has no video stream that can be decoded")
    chosen = max(streams, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
    recording.facts["stream"] = chosen.index
    if len(streams) > 1:
        recording.note(f"has {len(streams)} video streams; the largest, number {chosen.index}, was read")
    return chosen


def decoded(container: InputContainer, stream: av.VideoStream, recording: Recording) -> Iterator[av.VideoFrame]:
    """The frames from the container's position on, in the decoder's order."""
    decoder = stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r"))
    decoder.thread_count = 1  # Tasks fill the cores, and threaded decoding hides errors.
    packets = bad = 0
    for packet in container.demux(stream):
        if not packet.size and packet.dts is not None:  # "Repeat the last frame", which would flush the decoder.
            continue
        packets += 1
        try:
            yield from decoder.decode(packet)
        except av.InvalidDataError:
            bad += 1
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


def holds_counts(form: av.VideoFormat) -> bool:
    """Deep YUV fills its range by design. Deep grey or RGB is a sensor's counts, and needs an intensity window."""
    return form.components[0].bits > 8 and (form.is_rgb or len(form.components) < 3)


class Renderer:
    """Draws one stream's frames. FFmpeg applies neither rotation, mirroring nor the pixels' aspect."""

    def __init__(self, first: av.VideoFrame, stream: av.VideoStream, recording: Recording) -> None:
        self._scalers: dict[tuple[int, int], VideoReformatter] = {}
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        # The matrix shows the stored (x, y) at (a·x + c·y, b·x + d·y).
        self._transposed = abs(b) > abs(a)
        self._flips = (b < 0, c < 0) if self._transposed else (d < 0, a < 0)
        aspect = float(stream.sample_aspect_ratio or 1)
        self._aspect = 1 / aspect if self._transposed else aspect

        form = first.format
        self._bits = max(component.bits for component in form.components)
        self._alpha = form.has_palette or any(component.is_alpha for component in form.components)
        self._counts = holds_counts(form)
        recording.facts |= {
            "source_size": self._upright((first.height, first.width)),
            "bits": self._bits,
            "rotation": first.rotation,
            "mirrored": a * d - b * c < 0,
            "pixel_aspect": self._aspect,
        }
        if first.color_trc in _HDR_TRANSFERS:
            recording.note("is HDR, and was scaled without tone mapping")
        if first.interlaced_frame:
            recording.note("is interlaced; each pair of fields was read as one frame")

    def _upright(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self._transposed else size

    def render(self, frame: av.VideoFrame, options: Options) -> Pixels:
        whole = self._upright((frame.height, frame.width))
        place = framing.layout(whole, options, self._aspect)
        if frame.format.name in _PLAIN_LUMA and not options.colour and all(map(le, place.size, place.region[2:])):
            return self._turned(self._from_luma(frame, whole, place))

        deep = self._counts or (self._bits > 8 and options.intensity is not None)
        # FFmpeg's scaler converts and shrinks in one pass, but it can neither crop nor composite.
        direct = place.region[2:] == whole and not self._alpha
        height, width = self._upright(place.size if direct else whole)
        forms = (
            ("rgba", "rgba64le") if self._alpha else ("rgb24", "rgb48le") if options.colour else ("gray", "gray16le")
        )
        # Without these flags, colour comes out up to three levels dark.
        method = Interpolation.AREA | (_EXACT_COLOUR if options.colour or self._alpha else 0)
        scaler = self._scalers.setdefault(options.size, VideoReformatter())
        scaled = scaler.reformat(
            frame, width, height, forms[deep], interpolation=method, dst_color_range=ColorRange.JPEG, threads=1
        )
        pixels = self._turned(scaled.to_ndarray().reshape(height, width, -1))
        pixels = pixels if direct else framing.render(pixels, options, self._aspect)
        return pixels * np.float32((2**self._bits - 1) / 65535) if deep else pixels

    def _turned(self, pixels: Pixels) -> Pixels:
        pixels = pixels.swapaxes(0, 1) if self._transposed else pixels
        return pixels[:: -1 if self._flips[0] else 1, :: -1 if self._flips[1] else 1]

    def _from_luma(self, frame: av.VideoFrame, whole: tuple[int, int], place: framing.Layout) -> Pixels:
        from slowsight.media.luma import shrink  # Numba takes a while to import.

        top, left, height, width = place.region
        corner = (
            whole[0] - top - height if self._flips[0] else top,
            whole[1] - left - width if self._flips[1] else left,
        )
        region = (*self._upright(corner), *self._upright((height, width)))
        plane = frame.planes[0]
        values = np.frombuffer(cast(memoryview, plane), np.uint8).reshape(-1, plane.line_size)
        full = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        black, white = (0, 255) if full else (16, 235)
        return shrink(values, region, self._upright(place.size), black, white)
