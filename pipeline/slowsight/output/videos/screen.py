"""The frames of a video that is being written: a picture fitted to their size, and ink on top of it.

They are kept in the encoder's own format, 4:2:0 YUV by BT.709, because a trip through RGB costs more than encoding.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from slowsight.core.arrays import Array

Colour = tuple[int, int, int]  # Red, green and blue, from 0 to 255.

_EXACT = (
    Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INP | Interpolation.FULL_CHR_H_INT
)
_UNSTATED_COLOURS = 2
_TALLEST_SD = 576  # Players take a taller video that does not state its colours to be BT.709.
_BLACK = np.array([16, 128, 128], np.uint8)
_RGB_TO_YUV = np.array([[0.1826, 0.6142, 0.0620], [-0.1006, -0.3386, 0.4392], [0.4392, -0.3989, -0.0403]])


@dataclass(frozen=True)
class ScreenSizeRule:
    """The size of a video that has text on it."""

    # Pixels. A picture is enlarged by a whole factor until its longer side has this many, so that text covers little.
    least_long_side: int = 480
    # Pixels. A narrow picture gets black borders, so that the clock and a label fit.
    least_height: int = 120
    least_width: int = 320
    # Pixels. A digest is for watching, so a larger picture is reduced to these sides.
    most_long_side: int = 1920
    most_short_side: int = 1200


_SIZES = ScreenSizeRule()


class Area(NamedTuple):
    """A rectangle on the screen. All four numbers are even."""

    top: int
    left: int
    height: int
    width: int


class Ink(NamedTuple):
    """A mark, as the places in a frame's buffer that it changes. Each value there becomes value × kept + added."""

    places: Array
    kept: Array
    added: Array


def size_for_text(height: float, width: float, reduce: bool) -> tuple[int, int]:
    """Return the height and width of a video on which a picture of this size, and text, can be read."""
    long_side = max(height, width)
    scale: float = math.ceil(_SIZES.least_long_side / long_side)
    if reduce:
        scale = min(scale, _SIZES.most_long_side / long_side, _SIZES.most_short_side / min(height, width))
    return even(max(height * scale, _SIZES.least_height)), even(max(width * scale, _SIZES.least_width))


def even(length: float) -> int:
    """Return the even length that players need."""
    pixels = max(round(length), 1)
    return pixels + pixels % 2


def as_picture(pixels: Array) -> av.VideoFrame:
    """Return uint8 ``(y, x, channel)`` as a frame. An odd last row or column is repeated, to avoid scaling."""
    rows = pixels.shape[0] % 2
    columns = pixels.shape[1] % 2
    if rows or columns:
        pixels = np.pad(pixels, ((0, rows), (0, columns), (0, 0)), "edge")
    rgb = np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
    return av.VideoFrame.from_ndarray(rgb, "rgb24")


class Screen:
    """Makes frames of one even height and width."""

    def __init__(self, height: int, width: int) -> None:
        self.height = height
        self.width = width
        self.whole = Area(0, 0, height, width)
        self._scaler = VideoReformatter()
        self._black = np.repeat(_BLACK, [height * width, height * width // 4, height * width // 4])

    def fitted(self, height: float, width: float) -> Area:
        """Return the largest area of this shape, in the middle of the screen."""
        scale = min(self.height / height, self.width / width)
        rows = min(even(height * scale), self.height)
        columns = min(even(width * scale), self.width)
        return Area((self.height - rows) // 4 * 2, (self.width - columns) // 4 * 2, rows, columns)

    def frame(self, picture: av.VideoFrame | None, area: Area, inks: Iterable[Ink] = ()) -> av.VideoFrame:
        """Return a black frame with a picture stretched over an area, and then the inks."""
        values = self._black.copy()
        if picture is not None:
            self._paste(values, self._scaled(picture, area), area)
        for ink in inks:
            values[ink.places] = values[ink.places] * ink.kept + ink.added
        frame = av.VideoFrame.from_numpy_buffer(values.reshape(-1, self.width), "yuv420p")
        frame.colorspace = Colorspace.ITU709
        frame.color_range = ColorRange.MPEG
        return frame

    def ink(self, cover: Array, top: int, left: int, colour: Colour, opacity: float = 1) -> Ink:
        """Return the ink that covers each pixel of a rectangle by 0 to 255. What leaves the screen is dropped."""
        rows, columns = np.nonzero(cover)
        shares = cover[rows, columns] * np.float32(opacity / 255)
        rows += top
        columns += left
        is_inside = (rows >= 0) & (rows < self.height) & (columns >= 0) & (columns < self.width)
        has_colour = is_inside & (rows % 2 == 0) & (columns % 2 == 0)
        pixels = self.height * self.width
        luma_places = rows[is_inside] * self.width + columns[is_inside]
        blue_places = pixels + rows[has_colour] // 2 * (self.width // 2) + columns[has_colour] // 2
        places = np.concatenate([luma_places, blue_places, blue_places + pixels // 4])
        shares = np.concatenate([shares[is_inside], shares[has_colour], shares[has_colour]])
        yuv = (_BLACK + _RGB_TO_YUV @ colour).astype(np.float32)
        values = np.repeat(yuv, [len(luma_places), len(blue_places), len(blue_places)])
        return Ink(places, 1 - shares, values * shares + 0.5)

    def _scaled(self, picture: av.VideoFrame, area: Area) -> av.VideoFrame:
        is_unstated_hd = picture.colorspace == _UNSTATED_COLOURS and picture.height > _TALLEST_SD
        return self._scaler.reformat(
            picture,
            area.width,
            area.height,
            "yuv420p",
            src_colorspace=Colorspace.ITU709 if is_unstated_hd else None,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=_EXACT,
            threads=1,
        )

    def _paste(self, values: Array, picture: av.VideoFrame, area: Area) -> None:
        pixels = self.height * self.width
        targets = np.split(values, [pixels, pixels + pixels // 4])
        for target, plane, step in zip(targets, picture.planes, (1, 2, 2), strict=True):
            top, left, height, width = (length // step for length in area)
            lines = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
            target.reshape(-1, self.width // step)[top : top + height, left : left + width] = lines[:height, :width]
