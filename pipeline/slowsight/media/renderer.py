"""Decoded video frames as upright pixels of the stored size."""

from collections.abc import Callable
from functools import partial
from operator import le
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from slowsight.media import framing
from slowsight.media.recording import Canvas, Options, Picture, Pixels, Recording

_Draw = Callable[[av.VideoFrame], Pixels]

_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_EXACT_COLOUR = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_PLAIN_LUMA = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (411, 420, 422, 440, 444)}


def holds_counts(form: av.VideoFormat) -> bool:
    """Deep YUV fills its range by design. Deep grey or RGB is a sensor's counts, and needs an intensity window."""
    return form.components[0].bits > 8 and (form.is_rgb or len(form.components) < 3)


class Renderer:
    """Draws one stream's frames. FFmpeg applies neither rotation, mirroring nor the pixels' aspect."""

    def __init__(
        self,
        first: av.VideoFrame,
        stream: av.VideoStream,
        recording: Recording,
        earlier: bool,
        true_size: tuple[int, int] | None = None,
    ) -> None:
        self._ways: dict[tuple[object, ...], _Draw] = {}
        self._recording, self._earlier = recording, earlier
        self._lacks_palette = not earlier and _lacks_palette(first)
        if self._lacks_palette:
            recording.note("has no palette, so its values were read as grey")
            first = _as_grey(first)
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

    def _upright(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self._transposed else size

    def picture(self, time: float | None, frame: av.VideoFrame) -> Picture:
        frame = _as_grey(frame) if self._lacks_palette else frame
        return Picture(time, partial(self.render, frame), partial(self._luma, frame))

    def _luma(self, frame: av.VideoFrame) -> Canvas | None:
        if (form := frame.format.name) not in _PLAIN_LUMA:
            return None
        values = _plane(frame)
        if self._transposed or any(self._flips):
            values = np.ascontiguousarray(self._turned(values[: frame.height, : frame.width]))
        height, width = self._upright((frame.height, frame.width))
        return Canvas(values[:height], width, 1, *map(float, _luma_range(frame, form)))

    def render(self, frame: av.VideoFrame, options: Options) -> Pixels:
        # With small frames, Python's share of the work is what keeps threads waiting, so it is done once.
        kind = frame.height, frame.width, frame.format.name, frame.color_range, options
        if (draw := self._ways.get(kind)) is None:
            whole = self._upright((frame.height, frame.width))
            if whole != self._first_size and options.crop and not self._earlier:
                options = framing.rescaled(options, self._first_size, whole)
                self._recording.note(framing.RESCALED)
            place = framing.layout(whole, options, self._aspect)
            if frame.format.name in _PLAIN_LUMA and not options.colour and all(map(le, place.size, place.region[2:])):
                draw = self._from_luma(frame, whole, place)
            else:
                draw = partial(self._scaled, scaler=VideoReformatter(), options=options, whole=whole, place=place)
            self._ways[kind] = draw
        return draw(frame)

    def _scaled(
        self,
        frame: av.VideoFrame,
        scaler: VideoReformatter,
        options: Options,
        whole: tuple[int, int],
        place: framing.Layout,
    ) -> Pixels:
        deep = self._counts or (self._bits > 8 and options.intensity is not None)
        # FFmpeg's scaler converts and shrinks in one pass, but it can neither crop nor composite.
        direct = place.region[2:] == whole and not self._alpha
        height, width = self._upright(place.size if direct else whole)
        forms = (
            ("rgba", "rgba64le") if self._alpha else ("rgb24", "rgb48le") if options.colour else ("gray", "gray16le")
        )
        # Without these flags, colour comes out up to three levels dark.
        method = Interpolation.AREA | (_EXACT_COLOUR if options.colour or self._alpha else 0)
        scaled = scaler.reformat(
            frame, width, height, forms[deep], interpolation=method, dst_color_range=ColorRange.JPEG, threads=1
        )
        pixels = self._turned(scaled.to_ndarray().reshape(height, width, -1))
        pixels = pixels if direct else framing.render(pixels, options, self._aspect)
        return pixels * np.float32((2**self._bits - 1) / 65535) if deep else pixels

    def _turned(self, pixels: Pixels) -> Pixels:
        pixels = pixels.swapaxes(0, 1) if self._transposed else pixels
        return pixels[:: -1 if self._flips[0] else 1, :: -1 if self._flips[1] else 1]

    def _from_luma(self, frame: av.VideoFrame, whole: tuple[int, int], place: framing.Layout) -> _Draw:
        """The way to draw frames like this one."""
        from slowsight.media.luma import shrink  # Numba takes a while to import.

        top, left, height, width = place.region
        corner = (
            whole[0] - top - height if self._flips[0] else top,
            whole[1] - left - width if self._flips[1] else left,
        )
        region = np.array([(*self._upright(corner), *self._upright((height, width)))])
        size, (black, white) = self._upright(place.size), _luma_range(frame, frame.format.name)
        return lambda frame: self._turned(shrink(_plane(frame), region, size, black, white)[0])


def _lacks_palette(frame: av.VideoFrame) -> bool:
    """Many industrial cameras write 8-bit AVI with no palette, which FFmpeg shows as black."""
    return frame.format.name == "pal8" and not np.frombuffer(bytes(frame.planes[1]), np.uint32)[:256].any()


def _as_grey(frame: av.VideoFrame) -> av.VideoFrame:
    grey = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame.to_ndarray()[0]), "gray")
    grey.color_range = ColorRange.JPEG
    return grey


def _plane(frame: av.VideoFrame) -> Pixels:
    plane = frame.planes[0]
    return np.frombuffer(cast(memoryview, plane), np.uint8).reshape(-1, plane.line_size)


def _luma_range(frame: av.VideoFrame, form: str) -> tuple[int, int]:
    return (0, 255) if frame.color_range == ColorRange.JPEG or form.startswith("yuvj") else (16, 235)
