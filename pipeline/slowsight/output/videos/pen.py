"""Lines and text that can be read on any picture, in a size that suits the screen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from slowsight.core.arrays import Array
from slowsight.output.videos.lettering import lettering
from slowsight.output.videos.screen import Colour, Ink, Screen

WHITE: Colour = (255, 255, 255)
_BLACK: Colour = (0, 0, 0)
_KEPT_TAGS = 32
_FINER = 2  # Lines are drawn this many times too large and then reduced, which smooths them.


@dataclass(frozen=True)
class PenStyle:
    # Letters of this size would fit so many times along the side of a square screen of the same area.
    letters_per_side: int = 34
    # Pixels. Smaller letters do not survive compression.
    least_letters: int = 15
    # The size of the names on the picture, as a share of the captions' size.
    small: float = 0.8
    # The width of a line, as a share of the letters' size.
    line: float = 0.11
    # The opacity of the black behind text and around lines.
    shade: float = 0.62


_STYLE = PenStyle()


class Pen:
    """Makes inks for one screen. Points are x and y in its pixels."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        side = math.sqrt(screen.height * screen.width)
        self.letters = max(round(side / _STYLE.letters_per_side), _STYLE.least_letters)
        self._row_height = _tag_height(self.letters)
        self._line_width = max(round(self.letters * _STYLE.line), 2)
        self._tag_cover = lru_cache(_KEPT_TAGS)(self._new_tag_cover)
        self._tag = lru_cache(_KEPT_TAGS)(self._new_tag)

    def caption(self, row: int, text: str, colour: Colour = WHITE) -> list[Ink]:
        """Return a line of text at the left, in a row that is counted from the top. Players cover the bottom."""
        return self._tag(text, self.letters, 0, (row + 1) * self._row_height, colour)

    def name(self, text: str, point: Array | Sequence[float], colour: Colour) -> list[Ink]:
        """Return small text whose bottom left corner is at a point, or as near to it as keeps the text in sight."""
        return self._tag(text, round(self.letters * _STYLE.small), round(point[0]), round(point[1]), colour)

    def lines(self, paths: Sequence[Array], colour: Colour, opacity: float = 1) -> list[Ink]:
        """Return lines through the points of each path, with a dark edge."""
        if not paths:
            return []
        margin = 2 * self._line_width
        points = np.concatenate(paths)
        screen_size = self._screen.width, self._screen.height
        corner = np.clip(points.min(axis=0) - margin, 0, screen_size).astype(int)
        far_corner = np.clip(points.max(axis=0) + margin, 0, screen_size).astype(int)
        left, top = corner.tolist()
        width, height = (far_corner - corner).tolist()
        if not width or not height:
            return []

        def cover(line_width: int) -> Array:
            image = Image.new("L", (width * _FINER, height * _FINER))
            draw = ImageDraw.Draw(image)
            for path in paths:
                draw.line(((path - corner) * _FINER).ravel().tolist(), 255, line_width * _FINER)
            return np.asarray(image.reduce(_FINER))

        edge = self._screen.ink(cover(self._line_width + 2), top, left, _BLACK, opacity * _STYLE.shade)
        return [edge, self._screen.ink(cover(self._line_width), top, left, colour, opacity)]

    def _new_tag(self, text: str, size: int, left: int, bottom: int, colour: Colour) -> list[Ink]:
        cover = self._tag_cover(text, size)
        height, width = cover.shape
        left = max(min(left, self._screen.width - width), 0)
        top = max(min(bottom, self._screen.height) - height, 0)
        backing = self._screen.ink(np.full_like(cover, 255), top, left, _BLACK, _STYLE.shade)
        return [backing, self._screen.ink(cover, top, left, colour)]

    def _new_tag_cover(self, text: str, size: int) -> Array:
        """Return text with a margin. Its baseline is in the same place whatever its letters are."""
        margin = size // 3
        line = lettering(text, size, self._screen.width - 2 * margin)
        image = Image.new("L", (line.ink.shape[1] + 2 * margin, _tag_height(size)))
        baseline = image.height - margin
        image.paste(Image.fromarray(line.ink), (margin, baseline - line.ascent))
        return np.asarray(image)


def _tag_height(size: int) -> int:
    return size + size // 2
