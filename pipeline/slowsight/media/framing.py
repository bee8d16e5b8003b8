"""From an upright picture to the stored size: cropping, resizing, transparency and colour."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from slowsight.media.recording import Options, Pixels, UnreadableError

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # BT.601
RESCALED = "changes in size, and its crop was scaled with the picture"


class Layout(NamedTuple):
    """The region of the source to use, as (top, left, height, width), and the size to draw it at."""

    region: tuple[int, int, int, int]
    size: tuple[int, int]


@lru_cache(maxsize=64)
def layout(source: tuple[int, int], options: Options, pixel_aspect: float = 1.0) -> Layout:
    """Where a source of this height and width goes. Its pixels are ``pixel_aspect`` times as wide as high."""
    top, left, height, width = options.crop or (0, 0, *source)
    if top + height > source[0] or left + width > source[1]:
        raise UnreadableError(
            f"the crop (top, left, height, width) = {options.crop} leaves its {source[0]}×{source[1]} frames"
        )
    rows, columns = options.size
    wider = width * pixel_aspect / height / (columns / rows)
    if options.resize == "pad":
        rows, columns = _scaled(rows, 1 / wider), _scaled(columns, wider)
    elif options.resize == "crop":
        kept = _scaled(height, wider), _scaled(width, 1 / wider)
        top, left, (height, width) = top + (height - kept[0]) // 2, left + (width - kept[1]) // 2, kept
    return Layout((top, left, height, width), (rows, columns))


def rescaled(options: Options, first: tuple[int, int], now: tuple[int, int]) -> Options:
    """Return the options with their crop, which is in pixels of a clip's first frame, for a frame of another size."""
    if not options.crop or first == now:
        return options
    corner, sides = [], []
    for start, length, before, after in zip(options.crop[:2], options.crop[2:], first, now, strict=True):
        corner.append(min(round(start * after / before), after - 1))
        sides.append(max(round((start + length) * after / before) - corner[-1], 1))
    return replace(options, crop=(corner[0], corner[1], sides[0], sides[1]))


def _scaled(length: int, factor: float) -> int:
    return max(1, round(length * min(factor, 1)))


def render(pixels: Pixels, options: Options, pixel_aspect: float = 1.0) -> Pixels:
    """Draw ``(y, x, channel)`` pixels that are grey, grey and alpha, RGB or RGBA. Transparency shows black.

    The result is uint8 if the pixels are, and otherwise float32.
    """
    (top, left, height, width), (rows, columns) = layout((pixels.shape[0], pixels.shape[1]), options, pixel_aspect)
    values: Pixels = pixels[top : top + height, left : left + width]
    if values.dtype == np.uint8 and values.shape == (rows, columns, 1):
        return values.copy()
    values = values.astype(np.float32)
    if pixels.dtype.kind == "f" and not np.isfinite(values).all():
        raise UnreadableError("it holds NaN or infinite values; replace them")
    if values.shape[2] in (2, 4):
        opaque = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
        values = values[..., :-1] * (values[..., -1:] / opaque)
    if values.shape[2] == 3 and not options.colour:
        values = values @ LUMA[:, None]
    # Area averaging does not alias when shrinking, but would enlarge into blocks.
    method = Image.Resampling.BOX if rows * columns <= height * width else Image.Resampling.BILINEAR
    planes = [Image.fromarray(values[..., c]).resize((columns, rows), method) for c in range(values.shape[2])]
    drawn = np.stack([np.asarray(plane) for plane in planes], axis=2)
    return np.rint(drawn).astype(np.uint8) if pixels.dtype == np.uint8 else drawn


def image_of(pixels: Pixels) -> Image.Image:
    """Return uint8 ``(y, x, channel)`` pixels as an image."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def finish(drawn: Pixels, window: tuple[float, float], options: Options) -> Pixels:
    """Map an intensity window to 0–255, and fill out the size with black and the channels with grey."""
    if drawn.dtype != np.uint8 or window != (0, 255):
        scaled = (drawn.astype(np.float64) - window[0]) * (255 / (window[1] - window[0]))
        drawn = np.rint(np.clip(scaled, 0, 255)).astype(np.uint8)
    if drawn.shape == options.shape:
        return drawn
    frame = np.zeros(options.shape, np.uint8)
    top, left = (options.size[0] - drawn.shape[0]) // 2, (options.size[1] - drawn.shape[1]) // 2
    frame[top : top + drawn.shape[0], left : left + drawn.shape[1]] = drawn
    return frame
