"""The rows of a timeline that is drawn by the clock: one for each camera, or for each camera and day."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import pandas as pd

from slowsight.core.intervals import Intervals
from slowsight.core.time_zones import moment_of, reading_at
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.wall_clock import starts_of

DAY = 86400
_MOST_ROWS = 62  # Two months of one camera. Of more, the latest days are drawn.
_LEAST_LENGTH = 1e-3  # Seconds. A bout at one instant still gets a place.


class ClockRows(NamedTuple):
    """Bouts and observed time on an axis of seconds, by the title of their rows."""

    bouts: pd.DataFrame  # Its ``clip`` is the row's title.
    observed: dict[str, Intervals]
    midnight: datetime | None  # The date of the axis's 0, if all rows share it.
    left_out: int  # Rows that there was no room for.


def clock_rows(corpus: Corpus, bouts: pd.DataFrame, observed: Mapping[str, Intervals]) -> ClockRows:
    """Lay clips out by what their cameras' clocks read. Footage of up to a day shares one axis, even over midnight."""
    readings = {}
    cameras = {}
    for name in observed:
        start = starts_of(corpus)[name]
        readings[name] = moment_of(reading_at(start.moment, start.zone), None)
        cameras[name] = camera_of(corpus, corpus.names.one(name)).name
    first = min(readings[name] + times.starts[0] for name, times in observed.items())
    last = max(readings[name] + times.stops[-1] for name, times in observed.items())
    first_day = int(first // DAY)
    is_one_axis = last - first <= DAY

    def pieces(name: str, start: float, end: float) -> Iterable[tuple[tuple[str, int], float, float]]:
        start += readings[name]
        end = max(end + readings[name], start + _LEAST_LENGTH)
        if is_one_axis:
            yield (cameras[name], first_day), start - first_day * DAY, end - first_day * DAY
            return
        for day in range(int(start // DAY), int((end - _LEAST_LENGTH / 2) // DAY) + 1):
            yield (cameras[name], day), max(start - day * DAY, 0), min(end - day * DAY, DAY)

    spans = defaultdict[tuple[str, int], list[tuple[float, float]]](list)
    for name, times in observed.items():
        for start, end in times:
            for row, begins, ends in pieces(name, start, end):
                spans[row].append((begins, ends))
    drawn = sorted(sorted(spans, key=lambda row: -row[1])[:_MOST_ROWS])
    titles = {row: row[0] if is_one_axis else f"{row[0]}  {_date(row[1]):%a %Y-%m-%d}" for row in drawn}

    placed = []
    for number, (name, start, end) in enumerate(zip(bouts["clip"], bouts["start"], bouts["end"], strict=True)):
        placed += [(number, titles[row], *times) for row, *times in pieces(name, start, end) if row in titles]
    places = pd.DataFrame(placed, columns=["bout", "clip", "start", "end"])
    moved = bouts.iloc[places.pop("bout").astype(int)].reset_index(drop=True).assign(**places)
    observed_by_title = {title: Intervals(spans[row]) for row, title in titles.items()}
    return ClockRows(moved, observed_by_title, _date(first_day) if is_one_axis else None, len(spans) - len(drawn))


def _date(day: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(days=day)
