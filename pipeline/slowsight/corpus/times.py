"""Times as people type them."""

import math
import re
from collections.abc import Iterable

from slowsight.errors import SettingsError

_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?|[.,]\d+)")
_THOUSANDS = re.compile(r"([1-9]\d{0,2}([.,'’\s])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # The mark may be a decimal one, or set off thousands.


def seconds(text: str) -> float | None:
    """Return the seconds in ``12.5``, ``12,5``, ``12.5 s``, ``MM:SS`` or ``HH:MM:SS``, or None for anything else.

    Raise for a time such as ``1,200``, which has two readings.
    """
    return seconds_with(None, text)


def seconds_with(decimal: str | None, text: str) -> float | None:
    """Return `seconds` of a text from a place whose decimal mark may be known."""
    text = _bare(text)
    if either := _EITHER.fullmatch(text):
        fraction, whole = text.replace(",", "."), text.replace(either[1], "")
        if decimal is None and either[1] == ",":
            raise SettingsError(f"{text!r} could be {float(fraction):g} or {whole}. Write the one that is meant.")
        text = fraction if decimal in (None, either[1]) else whole
    elif grouped := _THOUSANDS.fullmatch(text):
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, rest = (float(part.replace(",", ".")) for part in match.groups("0"))
    total = 3600 * hours + 60 * minutes + rest
    return total if math.isfinite(total) else None


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """Return the marks that these times and numbers plainly use as decimal ones."""
    plain = (text for text in map(_bare, texts) if not _EITHER.fullmatch(text))
    return {
        match[1] for text in plain if (match := re.fullmatch(r"[^.,]*(?:,[\d,]*(?=\.)|\.[\d.]*(?=,))?([.,])\d+", text))
    }


def _bare(text: str) -> str:
    return text.strip().lower().removesuffix("s").rstrip()
