"""The output of `measure`, whose table is too wide for a terminal."""

from typing import TYPE_CHECKING

from slowsight.cli import printing
from slowsight.cli.answers.presenter import Presenter
from slowsight.core.text import paragraphs

if TYPE_CHECKING:
    import pandas as pd

_MOVEMENT = ["seconds", "frames", "found", "unit", "distance", "mean_speed", "immobile_seconds", "freezing_seconds"]
_SOCIAL = ["neighbour_distance", "near_seconds", "facing_seconds", "following_seconds"]
_MOST_METADATA = 2  # Columns of it are printed.
_ZONES_ACROSS = 2


class MeasurePresenter(Presenter):
    def text(self, answer: "pd.DataFrame") -> str:
        columns = list(answer)
        leading = columns[: columns.index("seconds")]
        metadata = [name for name in leading if name not in ("clip", "start", "end", "clock", "px_per_cm")]
        keys = [name for name in ("clip", "start") if name in columns]
        movement = [name for name in _MOVEMENT if name in columns]
        tables = [printing.first_rows("Measures", answer, [*keys, *metadata[:_MOST_METADATA], *movement])]

        zones = [name.removesuffix("_entries") for name in columns[len(leading) :] if name.endswith("_entries")]
        for first in range(0, len(zones), _ZONES_ACROSS):
            some = zones[first : first + _ZONES_ACROSS]
            names = [f"{zone}_{kind}" for zone in some for kind in ("seconds", "frames", "entries", "latency")]
            tables.append(printing.first_rows("Zones", answer, keys + [name for name in names if name in columns]))
        if "neighbour_distance" in columns:
            tables.append(printing.first_rows("With others", answer, keys + _SOCIAL))
        return paragraphs(*tables, "--csv gives every column as one table.")
