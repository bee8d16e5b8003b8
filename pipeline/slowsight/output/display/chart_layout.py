"""Where the parts of a chart lie, in pixels from its top left. Text is not measured, but taken by its letters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

PIXELS_IN_INCH = 100
LETTER_WIDTH = 7.2
_LINE_HEIGHT = 20
_LEGEND_TOP = 6
_MOST_STEPS = 6  # From one tick to the next, along an axis.
_KEY_WIDTH = 70  # Of the patch of colour before an entry of a legend, with the spaces around it.


class Box(NamedTuple):
    """A chart's size, and the edges of the part within its axes."""

    width: int
    height: int
    left: int
    top: int
    right: int
    bottom: int


class LegendEntry(NamedTuple):
    title: str
    colour: str


def legend_height(legend: Sequence[LegendEntry], width: int) -> int:
    """Return the room that a legend takes at the top of a chart of this width."""
    return 2 * _LEGEND_TOP + _LINE_HEIGHT * math.ceil(len(legend) / legend_columns(legend, width))


def legend_columns(legend: Sequence[LegendEntry], width: int) -> int:
    return max(min(width // _column_width(legend), len(legend)), 1)


def legend_places(legend: Sequence[LegendEntry], width: int) -> list[tuple[int, int, LegendEntry]]:
    """Return each entry with its left and top. The legend is centred."""
    columns = legend_columns(legend, width)
    column_width = _column_width(legend)
    left = (width - columns * column_width + _KEY_WIDTH // 2) // 2
    places = []
    for number, entry in enumerate(legend):
        line, column = divmod(number, columns)
        places.append((left + column * column_width, _LEGEND_TOP + line * _LINE_HEIGHT, entry))
    return places


def round_step(length: int) -> int:
    """Return the step between ticks on an axis of this length: 1, 2, 5, 10, 20 and so on."""
    steps = (digit * 10**power for power in range(len(str(length)) + 1) for digit in (1, 2, 5))
    least: int = next(step for step in steps if length <= _MOST_STEPS * step)
    return least


def _column_width(legend: Sequence[LegendEntry]) -> int:
    return _KEY_WIDTH + round(LETTER_WIDTH * max((len(entry.title) for entry in legend), default=0))
