"""Decoded video frames as upright pixels of the stored size."""

from collections.abc import Callable
from functools import partial
from typing import cast

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from slowsight.readers import framing
from slowsight.readers.recording import Canvas, Picture, Pixels, Recording
from slowsight.settings.reading import Options

_Draw = Callable[[av.VideoFrame], Pixels]

_HDR_TRANSFERS = (16, 18)  # PQ and HLG
# Without these flags, colour comes out up to three levels dark.
_EXACT_COLOUR = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# Pixel formats whose first plane is 8-bit luma.
_PLAIN_LUMA = {
    "yuv411p", "yuv420p", "yuv422p", "yuv440p", "yuv444p",
    "yuvj411p", "yuvj420p", "yuvj422p", "yuvj440p", "yuvj444p",
}  # fmt: skip
_FULL_RANGE = (0, 255)
_VIDEO_RANGE = (16, 235)


def holds_counts(pixel_format: av.VideoFormat) -> bool:
    """Return whether pixels are a sensor's counts, which need an intensity window.

    Deep grey and deep RGB are counts. Deep YUV fills its range by design.
    """
    is_deep = pixel_format.components[0].bits > 8
    is_grey = len(pixel_format.components) < 3
    return is_deep and (pixel_format.is_rgb or is_grey)


class Renderer:
    """Draws one stream's frames. FFmpeg applies neither rotation, mirroring nor the pixels' aspect.

    It learns the stream's format from the ``first`` frame, and adds that to the recording's facts and notes.
    ``true_size`` is the size of the source's frames, if the decoder gives smaller ones.
    """

    def __init__(
        self,
        first: av.VideoFrame,
        stream: av.VideoStream,
        recording: Recording,
        true_size: tuple[int, int] | None = None,
    ) -> None:
        self._draw_functions: dict[tuple[object, ...], _Draw] = {}
        self._recording = recording
        self._lacks_palette = _lacks_palette(first)
        if self._lacks_palette:
            recording.note("has no palette, so its values were read as grey")
            first = _as_grey(first)

        a, b, c, d = _display_matrix(first)
        self._transposed = abs(b) > abs(a)
        self._flips_rows = b < 0 if self._transposed else d < 0
        self._flips_columns = c < 0 if self._transposed else a < 0
        self._is_turned = self._transposed or self._flips_rows or self._flips_columns
        aspect = float(stream.sample_aspect_ratio or 1)
        self._aspect = 1 / aspect if self._transposed else aspect

        components = first.format.components
        self._bits = max(component.bits for component in components)
        self._has_alpha = first.format.has_palette or any(component.is_alpha for component in components)
        self._holds_counts = holds_counts(first.format)
        self._first_size = self._upright((first.height, first.width))
        recording.facts |= {
            "source_size": self._upright(true_size) if true_size else self._first_size,
            "bits": self._bits,
            "rotation": first.rotation,
            "mirrored": a * d - b * c < 0,
            "pixel_aspect": self._aspect,
        }
        if first.color_trc in _HDR_TRANSFERS:
            recording.note("is HDR, and was scaled without tone mapping")
        if first.interlaced_frame:
            recording.note("is interlaced; each pair of fields was read as one frame")

    def picture(self, time: float | None, frame: av.VideoFrame) -> Picture:
        """Return a frame as a picture, which is drawn only when asked."""
        if self._lacks_palette:
            frame = _as_grey(frame)
        yuv = frame if frame.format.name in _PLAIN_LUMA and not self._is_turned else None
        return Picture(time, partial(self._render, frame), partial(self._luma, frame), yuv)

    def _render(self, frame: av.VideoFrame, options: Options) -> Pixels:
        # With small frames, Python's share of the work is what keeps threads waiting, so the choices are made once.
        key = (frame.height, frame.width, frame.format.name, frame.color_range, options)
        draw = self._draw_functions.get(key)
        if draw is None:
            draw = self._draw_function(frame, options)
            self._draw_functions[key] = draw
        return draw(frame)

    def _luma(self, frame: av.VideoFrame) -> Canvas | None:
        format_name = frame.format.name
        if format_name not in _PLAIN_LUMA:
            return None
        values = _luma_plane(frame)
        if self._is_turned:
            values = np.ascontiguousarray(self._turned(values[: frame.height, : frame.width]))
        height, width = self._upright((frame.height, frame.width))
        black, white = _luma_range(frame, format_name)
        return Canvas(values[:height], width, 1, float(black), float(white))

    def _draw_function(self, frame: av.VideoFrame, options: Options) -> _Draw:
        """Return the fastest function that draws frames like this one."""
        frame_size = self._upright((frame.height, frame.width))
        if frame_size != self._first_size and options.crop:
            options = framing.rescaled(options, self._first_size, frame_size)
            self._recording.note(framing.RESCALED)
        layout = framing.layout(frame_size, options, self._aspect)
        _, _, height, width = layout.region
        shrinks = layout.size[0] <= height and layout.size[1] <= width
        if frame.format.name in _PLAIN_LUMA and not options.colour and shrinks:
            return self._draw_from_luma(frame, frame_size, layout)
        return self._draw_with_scaler(options, frame_size, layout)

    def _draw_from_luma(self, sample: av.VideoFrame, frame_size: tuple[int, int], layout: framing.FrameLayout) -> _Draw:
        from slowsight.readers.video.luma import Shrinker  # Numba takes a while to import.

        # The region is shrunk as it is stored, and only the small result is turned upright.
        top, left, height, width = layout.region
        if self._flips_rows:
            top = frame_size[0] - top - height
        if self._flips_columns:
            left = frame_size[1] - left - width
        region = self._upright((top, left)) + self._upright((height, width))
        shrink = Shrinker([region], self._upright(layout.size), _luma_range(sample, sample.format.name))

        def draw(frame: av.VideoFrame) -> Pixels:
            return self._turned(shrink(_luma_plane(frame))[0])

        return draw

    def _draw_with_scaler(self, options: Options, frame_size: tuple[int, int], layout: framing.FrameLayout) -> _Draw:
        is_deep = self._holds_counts or (self._bits > 8 and options.intensity is not None)
        if self._has_alpha:
            target_format = "rgba64le" if is_deep else "rgba"
        elif options.colour:
            target_format = "rgb48le" if is_deep else "rgb24"
        else:
            target_format = "gray16le" if is_deep else "gray"
        method = Interpolation.AREA
        if options.colour or self._has_alpha:
            method |= _EXACT_COLOUR
        # FFmpeg's scaler converts and shrinks in one pass, but it can neither crop nor composite.
        is_one_pass = layout.region[2:] == frame_size and not self._has_alpha
        height, width = self._upright(layout.size if is_one_pass else frame_size)
        to_source_units = np.float32((2**self._bits - 1) / 65535)
        scaler = VideoReformatter()

        def draw(frame: av.VideoFrame) -> Pixels:
            scaled = scaler.reformat(
                frame, width, height, target_format, interpolation=method, dst_color_range=ColorRange.JPEG, threads=1
            )
            pixels = self._turned(scaled.to_ndarray().reshape(height, width, -1))
            if not is_one_pass:
                pixels = framing.render(pixels, options, self._aspect)
            return pixels * to_source_units if is_deep else pixels

        return draw

    def _upright(self, pair: tuple[int, int]) -> tuple[int, int]:
        """Convert a size or a position from stored to upright axes, or back."""
        return (pair[1], pair[0]) if self._transposed else pair

    def _turned(self, pixels: Pixels) -> Pixels:
        """Return stored pixels upright."""
        if self._transposed:
            pixels = pixels.swapaxes(0, 1)
        if self._flips_rows:
            pixels = pixels[::-1]
        if self._flips_columns:
            pixels = pixels[:, ::-1]
        return pixels


def _display_matrix(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    """Return a, b, c and d such that the stored point (x, y) is shown at (a·x + c·y, b·x + d·y)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if not matrix:
        return 1, 0, 0, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return a, b, c, d


def _lacks_palette(frame: av.VideoFrame) -> bool:
    """Return whether a frame's palette is empty, as in many industrial cameras' AVI. FFmpeg shows that as black."""
    if frame.format.name != "pal8":
        return False
    palette = np.frombuffer(bytes(frame.planes[1]), np.uint32)[:256]
    return not palette.any()


def _as_grey(frame: av.VideoFrame) -> av.VideoFrame:
    indices = np.ascontiguousarray(frame.to_ndarray()[0])
    grey = av.VideoFrame.from_ndarray(indices, "gray")
    grey.color_range = ColorRange.JPEG
    return grey


def _luma_plane(frame: av.VideoFrame) -> Pixels:
    """Return a frame's luma, with the padding of its lines, and without copying it."""
    plane = VideoPlane(frame, 0)
    return np.ndarray((plane.height, plane.line_size), np.uint8, cast(memoryview, plane))


def _luma_range(frame: av.VideoFrame, format_name: str) -> tuple[int, int]:
    """Return the levels of black and white."""
    is_full = frame.color_range == ColorRange.JPEG or format_name.startswith("yuvj")
    return _FULL_RANGE if is_full else _VIDEO_RANGE
