"""Each camera's days and hours: what was recorded, what was examined, and how many events began."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

import numpy as np
import pandas as pd

from slowsight.core.clock_intervals import ClockInterval
from slowsight.core.intervals import Intervals
from slowsight.core.time_zones import jump_over, moment_of, reading_at
from slowsight.corpus.bins import bins_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.explorer.backend.cameras.choice import TOUCHING, Chosen
from slowsight.explorer.backend.cameras.recorded import moments_of, recorded_pieces, seconds_between

HOUR = 3600
# Seconds. A span ends between two frames, so a sliver beside it is examined or left, which changes no hour's state.
_SLIVER = 0.5
_NIGHT_BEGINS = time(18)
_NIGHT_ENDS = time(8)
_SUMS = ["recorded", "examined", "events", "active"]


def camera_days(chosen: Chosen) -> list[dict[str, Any]]:
    """Return the days on which each camera with a clock recorded any of the listed clips."""
    hours_by_camera = _hours(chosen.corpus)
    examined = dict(iter(chosen.examined.groupby("camera")))
    parts = dict(iter(chosen.of_kind(chosen.listed_parts).groupby("camera")))
    nothing = chosen.listed_parts.iloc[:0]
    cameras = []
    for name, recorded in chosen.recorded.dropna(subset="begins").groupby("camera"):
        hours = hours_by_camera[str(name)]
        hours = _with_sums(hours, recorded, examined.get(name, nothing), parts.get(name, nothing))
        span = chosen.span if chosen.choice.camera in (None, name) else None
        zones = sorted({str(zone) for zone in hours["time_zone"] if zone})
        cameras.append({"name": name, "timeZone": ", ".join(zones), "days": _days(hours, span)})
    return cameras


def examined_state(recorded: float, examined: float) -> str:
    """Say how much of some recorded seconds was examined: "none", "some" or "all"."""
    sliver = min(_SLIVER, recorded / 4)
    if examined <= sliver:
        return "none"
    return "all" if examined >= recorded - sliver else "some"


def latest_night(recorded: pd.DataFrame) -> str | None:
    """Return the span of the latest night in which any of these pieces was recorded."""
    dated = recorded.dropna(subset="begins").sort_values("ends", ascending=False)
    for begins, ends, zone in zip(dated["begins"], dated["ends"], dated["time_zone"], strict=True):
        last = reading_at(ends - TOUCHING, zone)
        day = last.date() if last.time() >= _NIGHT_BEGINS else last.date() - timedelta(days=1)
        morning = datetime.combine(day + timedelta(days=1), _NIGHT_ENDS)
        if reading_at(begins, zone) < morning:
            return f"{day} {_NIGHT_BEGINS:%H:%M} to {_NIGHT_ENDS:%H:%M}"
    return None


@once_per_listing
def _hours(corpus: Corpus) -> dict[str, pd.DataFrame]:
    """Return the hours in which each camera recorded, as pieces. They are the bins of a summary."""
    pieces = recorded_pieces(corpus).dropna(subset="begins")
    times = defaultdict[str, list[tuple[float, float]]](list)
    for name, start, end in zip(pieces["clip"], pieces["start"], pieces["end"], strict=True):
        times[name].append((start, end))
    zones = defaultdict[str, dict[float, tzinfo | None]](dict)
    for bins in bins_of(corpus, {name: Intervals(own) for name, own in times.items()}, HOUR, by_clock=True):
        assert bins.camera is not None
        assert bins.zero is not None
        zones[bins.camera] |= dict.fromkeys((bins.zero.moment + bins.starts).tolist(), bins.zero.zone)
    return {camera: _hour_table(own) for camera, own in zones.items()}


def _hour_table(zones: dict[float, tzinfo | None]) -> pd.DataFrame:
    """Return a row for each hour, from the time zones of the hours by their first moments."""
    begins = np.array(list(zones))
    readings = [reading_at(moment, zone) for moment, zone in zones.items()]
    return pd.DataFrame(
        {
            "begins": begins,
            "ends": begins + HOUR,
            "time_zone": pd.Series(list(zones.values()), dtype=object),
            "day": [reading.date() for reading in readings],
            "hour": [reading.hour for reading in readings],
        }
    )


def _with_sums(
    hours: pd.DataFrame, recorded: pd.DataFrame, examined: pd.DataFrame, parts: pd.DataFrame
) -> pd.DataFrame:
    """Return the hours with the seconds that were recorded, examined and ``active``, and the events that began."""
    begins = hours["begins"].to_numpy()
    ends = hours["ends"].to_numpy()
    event_starts = np.sort(parts.drop_duplicates("event")["begins"].dropna().to_numpy(float)) + TOUCHING
    return hours.assign(
        recorded=seconds_between(moments_of(recorded), begins, ends),
        examined=seconds_between(moments_of(examined), begins, ends),
        active=seconds_between(moments_of(parts), begins, ends),
        events=event_starts.searchsorted(ends) - event_starts.searchsorted(begins),
    )


def _days(hours: pd.DataFrame, span: ClockInterval | None) -> list[dict[str, Any]]:
    """Return each day with its recorded hours. The hour that autumn repeats is summed with its first time."""
    hours = hours[(hours["recorded"] > TOUCHING) | (hours["events"] > 0)]
    zones = dict(zip(hours["day"], hours["time_zone"], strict=True))
    cells = defaultdict[date, dict[int, dict[str, Any]]](dict)
    for (day, hour), sums in hours.groupby(["day", "hour"])[_SUMS].sum().to_dict("index").items():
        cells[day][hour] = {
            "recorded": round(sums["recorded"], 3),
            "examined": round(sums["examined"], 3),
            "state": examined_state(sums["recorded"], sums["examined"]),
            "events": int(sums["events"]),
            "isActive": bool(sums["active"] > TOUCHING),
        }
    return [
        {"date": str(day), "hours": own, "chosen": _hours_in(span, day), "jump": _jump(day, zones[day])}
        for day, own in cells.items()
    ]


def _hours_in(span: ClockInterval | None, day: date) -> list[int]:
    """Return the hours of a day that a span touches. Both are readings of one clock, so its zone does not matter."""
    if span is None:
        return []
    edges = moment_of(datetime.combine(day, time()), None) + HOUR * np.arange(25)
    during = span.moments(None, edges[0], edges[-1]) & Intervals([(edges[0], edges[-1])])
    hours: list[int] = np.flatnonzero(seconds_between(during, edges[:-1], edges[1:]) > TOUCHING).tolist()
    return hours


def _jump(day: date, zone: tzinfo | None) -> dict[str, Any] | None:
    """Return the hour that the clock skipped or repeated on a day, if there is one."""
    first = datetime.combine(day, time(), zone)
    last = datetime.combine(day, time.max.replace(fold=1), zone)
    before, after = first.utcoffset(), last.utcoffset()
    if before is None or after is None or before == after:
        return None
    hours = (hour for hour in range(24) if jump_over(datetime.combine(day, time(hour, 15)), zone) is not None)
    return {"hour": next(hours, None), "isRepeated": after < before}
