"""Users' text as pixels. Matplotlib shapes it, and takes from the installed fonts any letter that its own lacks."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.logs import log
from slowsight.core.text import escaped, one_line, printable, short_list

_POINTS_PER_INCH = 72  # At this resolution, a font's size is in pixels.
_SUBPIXELS = 64  # FreeType measures in this many parts of a pixel.
_MOST_LETTERS = 200


class Lettering(NamedTuple):
    """How much ink each pixel of a line has, from 0 to 255, and how many of its rows lie above the baseline."""

    ink: Array
    ascent: int


def lettering(text: str, size: int, widest: int) -> Lettering:
    """Return text as one line of letters ``size`` pixels high. If it is wider than ``widest``, it loses its middle."""
    letters = _clean(text)
    kept = min(len(letters), _MOST_LETTERS)
    while True:
        line = _drawn(_shortened(letters, kept), size)
        width = line.ink.shape[1]
        if width <= widest or kept <= 1:
            return line
        kept = min(kept - 1, kept * widest // width)


def warn_of_missing_fonts(texts: Iterable[str]) -> None:
    letters = {letter for text in texts for letter in _clean(text)}
    missing = sorted(letter for letter in letters if _font_with(letter) is None)
    if missing:
        log.warning(
            "No installed font has the letters %s, so the picture shows their codes, such as %s. "
            "Install a font that has them, such as Noto Sans, and save again.",
            short_list(missing),
            _code(missing[0]),
        )


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", escaped(one_line(printable(text))))


def _shortened(letters: str, kept: int) -> str:
    if kept >= len(letters):
        return letters
    at_end = kept // 2
    return f"{letters[: kept - at_end]}…{letters[len(letters) - at_end :]}"


def _drawn(letters: str, size: int) -> Lettering:
    from matplotlib.font_manager import get_font

    fonts = dict.fromkeys([_own_font(), *filter(None, map(_font_with, letters))])
    font = get_font(list(fonts))
    font.set_size(size, _POINTS_PER_INCH)
    font.set_text("".join(letter if _font_with(letter) else _code(letter) for letter in letters))
    font.draw_glyphs_to_bitmap()
    ink = np.array(font.get_image())
    return Lettering(ink, len(ink) - round(font.get_descent() / _SUBPIXELS))


def _code(letter: str) -> str:
    """Return a letter's code. Unlike an empty box, it lets two labels be told apart."""
    return f"[U+{ord(letter):04X}]"


@lru_cache(maxsize=1 << 16)
def _font_with(letter: str) -> str | None:
    """Return the file of the first font that has a letter."""
    if ord(letter) in _letters_of(_own_font()):
        return _own_font()
    return next((font for font in _installed_fonts() if ord(letter) in _letters_of(font)), None)


@cache
def _own_font() -> str:
    import matplotlib

    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


@cache
def _installed_fonts() -> list[str]:
    """Return the files of the system's fonts, the plainest first. A last resort has only boxes for letters."""
    from matplotlib.font_manager import findSystemFonts

    names = {path: Path(path).stem.lower() for path in findSystemFonts()}
    usable = [path for path, name in names.items() if "lastresort" not in name]
    return sorted(usable, key=lambda path: ("sans" not in names[path], "regular" not in names[path], len(path), path))


@cache
def _letters_of(font_file: str) -> Array:
    """Return the codes of a font's letters. A font that is broken, or has only bitmaps, has none."""
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError):
        font = FT2Font(font_file)
        if font.scalable:
            return np.array(list(font.get_charmap()), np.uint32)
    return np.empty(0, np.uint32)
