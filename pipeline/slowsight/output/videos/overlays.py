"""What is to be drawn on a video, as plain values that can be sent to a task."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from slowsight.core.errors import SettingsError
from slowsight.core.polygons import Zone
from slowsight.core.tables import text_of
from slowsight.core.text import suggestion
from slowsight.output.rows import FootageRow
from slowsight.store.records import ClipRecord

CAPTIONS = frozenset({"clock", "label", "box"})  # A digest always shows these.
SCENERY = frozenset({"track", "name", "zones"})  # These need the source's picture, and not a subject's crop.

_WORDED_COLUMNS = ("kind", "label", "zone", "reason")
_BOX_COLUMNS = ("left", "top", "width", "height")


class Cue(NamedTuple):
    """What one row says about the stored frames ``start`` to ``stop``."""

    start: int
    stop: int
    text: str
    box: tuple[float, ...] | None  # Left, top, width and height, in the source's pixels.
    peak: int | None  # The one frame for which the box holds. With None, it holds for them all.


@dataclass(frozen=True)
class Overlay:
    """The ``shown`` things, for some frames of one clip."""

    shown: frozenset[str]
    title: str
    started: pd.Timestamp | None
    cues: list[Cue]
    subjects: list[tuple[str, ClipRecord]]  # With their names.
    zones: list[Zone]


def shown_in(show: str | Iterable[str] | None) -> frozenset[str]:
    """Return the things that the user asked to have drawn, as a list or with commas between them."""
    if show is None:
        return frozenset()
    is_list = isinstance(show, Iterable) and not isinstance(show, str)
    texts = list(show) if is_list else [show]
    words = {word.strip().lower() for text in texts for word in str(text).split(",")}
    known = sorted(CAPTIONS | SCENERY)
    for word in sorted(words):
        if word not in known:
            raise SettingsError(f"show takes {', '.join(known)}, and not {word!r:.40}.{suggestion(word, known)}")
    return frozenset(words)


def cue_of(row: FootageRow, subject: str = "") -> Cue:
    """Return a row's cue. ``subject`` is the name of its clip's subject, if the picture may show others too."""
    frames = row.bout or row.frame
    cells = row.cells
    words = [f"{column} {_text(cells, column)}" for column in ("event", "state") if _text(cells, column)]
    words += [_text(cells, column) for column in _WORDED_COLUMNS if _text(cells, column)]
    text = " · ".join(words)
    subject = _text(cells, "subject") or subject
    if subject and text:
        text = f"{subject}: {text}"
    peak = row.frame.start if _text(cells, "frame") else None
    return Cue(frames.start, frames.stop, text, _box(cells), peak)


def _text(cells: Mapping[str, Any], column: str) -> str:
    cell = cells.get(column)
    return "" if pd.isna(cell) else text_of(cell)


def _box(cells: Mapping[str, Any]) -> tuple[float, ...] | None:
    sides = [cells.get(column) for column in _BOX_COLUMNS]
    numbers = [float(side) for side in sides if isinstance(side, Real) and math.isfinite(side)]
    return tuple(numbers) if len(numbers) == len(sides) else None
