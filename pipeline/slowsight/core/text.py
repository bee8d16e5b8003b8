"""Small pieces of English and of layout, for messages and reports."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

# Control characters, and those that change the direction of text or break its lines.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SIZE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB")


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Return rows under a header, in aligned columns."""
    texts = []
    for row in (header, *rows):
        texts.append([escaped(str(cell)) for cell in row])
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    lines = []
    for cells in texts:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known words nearest to a mistyped one, or "" if none is near."""
    nearest = get_close_matches(word, list(known), n=3, cutoff=0.7)
    if not nearest:
        return ""
    choices = " or ".join(repr(choice) for choice in nearest)
    return f" Did you mean {choices}?"


def short_list(names: Sequence[str], limit: int = 8) -> str:
    """Return the names as a list that is short enough for a message: 'a, b and 3 more'."""
    listed = escaped(", ".join(names[:limit]))
    if len(names) <= limit:
        return listed
    return f"{listed} and {len(names) - limit:,} more"


def count(number: int, noun: str) -> str:
    """Return a number with its noun: '1 clip', '2,330 frames'."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def clock(seconds: float) -> str:
    """Return a time as it may be typed back: '0:03.52', '1:12:04.00'."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    seconds_text = f"{hundredths / 100:05.2f}"
    if minutes < 60:
        return f"{minutes}:{seconds_text}"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds_text}"


def similarity(value: float) -> str:
    """Return a similarity to three decimals, or to two digits if it is as small as a phrase's often is."""
    return f"{value:.3f}" if value >= 0.01 or not value else f"{value:.2g}"


def file_size(size: float) -> str:
    """Return a number of bytes to three digits: '512 B', '1 MB', '23.4 GB'."""
    rounded = float(f"{size:.3g}")
    digits = len(str(int(rounded)))
    power = min((digits - 1) // 3, len(_SIZE_UNITS) - 1)
    return f"{rounded / 1000**power:g} {_SIZE_UNITS[power]}"


def shortened(text: str, limit: int = 40) -> str:
    """Return the text, cut off with an ellipsis if it has more than ``limit`` characters."""
    return text if len(text) <= limit else f"{text[:limit]}…"


def one_line(text: str) -> str:
    """Return the text with each run of spaces and line breaks as one space."""
    return " ".join(text.split())


def escaped(text: str) -> str:
    """Return the text with its control characters written as Python would write them, such as ``\\n``."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def paragraphs(*parts: str) -> str:
    """Return the parts that are not empty, with blank lines between."""
    return "\n\n".join(part for part in parts if part)


def printable(text: str) -> str:
    """Return the text with escapes for the bytes of any file name in it that is not UTF-8."""
    try:
        encoded = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # Half of a surrogate pair, which came from no file's name.
        encoded = text.encode(errors="backslashreplace")
    return encoded.decode(errors="backslashreplace")


def installing(extra: str) -> str:
    """Return how to install an extra. The package's name is not offered, since an index may give it to anyone."""
    return f'run pip install ".[{extra}]" in the folder of slowsight, or with the path of its wheel for the dot'
