"""DPX and OpenEXR pictures, which Pillow does not read and FFmpeg does."""

from typing import cast

import av

from slowsight.media.recording import MOST_SOURCE_PIXELS, Pixels, UnreadableError

CODECS = ("dpx", "exr")


def pixels_of(data: bytes, codec: str) -> Pixels:
    """Return a picture as ``(y, x, channel)``, at its own depth and without its opacity."""
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    decoder.options, decoder.thread_count = {"max_pixels": str(MOST_SOURCE_PIXELS)}, 1
    try:
        (frame,) = decoder.decode(av.Packet(data))
    except (av.FFmpegError, ValueError):
        raise UnreadableError(
            f"it is truncated or damaged, or its sides exceed the limit of {MOST_SOURCE_PIXELS:,} pixels"
        ) from None
    form = "gbrpf32le" if codec == "exr" else "rgb48le" if frame.format.components[0].bits > 8 else "rgb24"
    return frame.to_ndarray(format=form)
