"""Frames as files that other programs open: H.264 in MP4, and PNG."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from slowsight.media.framing import image_of
from slowsight.media.recording import Pixels

_TICKS = 90_000  # In a second.
_PLAYABLE_RATES, _OTHER_RATE = (0.5, 1000), 10
_JUDGED_BY = 4  # The rate is that of so many frames.
_BT709 = 1
_QUALITY = {"crf": "16", "preset": "veryfast", "bf": "0"}  # Without B-frames, every player starts on the first frame.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INP


def write_image(path: Path, pixels: Pixels) -> None:
    """Write uint8 ``(y, x, channel)`` without loss."""
    image_of(pixels).save(path, "png", compress_level=3)


def write_clip(path: Path, frames: Iterable[tuple[float, Pixels]], timed: bool, pixel_aspect: float = 1.0) -> None:
    """Write frames at their times. Those that are not ``timed``, or too slow or fast to watch, get ten a second."""
    first = list(islice(frames := iter(frames), _JUDGED_BY))
    start, (height, width), frames = first[0][0], _even(first[0][1]).shape[:2], chain(first, frames)
    steps = np.diff([time for time, _ in first])
    rate = 1 / float(steps[steps < 2.5 * steps.min()].mean()) if timed and len(steps) else 0  # Pauses are left out.
    if not _PLAYABLE_RATES[0] <= round(rate, 3) <= _PLAYABLE_RATES[1]:
        rate, frames = _OTHER_RATE, ((start + n / _OTHER_RATE, pixels) for n, (_, pixels) in enumerate(frames))
    with av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "+faststart"}) as output:
        stream = output.add_stream("libx264", Fraction(rate).limit_denominator(1001), _QUALITY)
        encoder, scaler = stream.codec_context, VideoReformatter()
        encoder.height, encoder.width, encoder.pix_fmt, encoder.thread_count = height, width, "yuv420p", 1
        encoder.time_base = stream.time_base = Fraction(1, _TICKS)
        encoder.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        encoder.color_range = ColorRange.MPEG
        tick, step = -1, round(_TICKS / rate)

        def mux(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = step  # Only the last frame's is used.
                output.mux(packet)

        for time, pixels in frames:
            rgb = np.ascontiguousarray(np.broadcast_to(even := _even(pixels), (*even.shape[:2], 3)))
            frame = scaler.reformat(
                av.VideoFrame.from_ndarray(rgb, "rgb24"),
                width,
                height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                interpolation=_EXACT,
                threads=1,
            )
            tick = max(round((time - start) * _TICKS), tick + 1)
            frame.pts, frame.time_base = tick, encoder.time_base
            mux(frame)
        mux(None)


def _even(pixels: Pixels) -> Pixels:
    """Players need an even height and width, so an odd one repeats its last row or column."""
    rows, columns = pixels.shape[0] % 2, pixels.shape[1] % 2
    return np.pad(pixels, ((0, rows), (0, columns), (0, 0)), "edge") if rows or columns else pixels
