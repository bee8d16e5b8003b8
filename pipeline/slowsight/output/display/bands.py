"""The one picture of a table of bouts: a band for each clip or camera, coloured by label along its time."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL.ImageColor import getrgb

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.core.text import clock, escaped, printable
from slowsight.corpus.corpus import Corpus
from slowsight.output.display.chart_layout import LETTER_WIDTH, Box, LegendEntry, legend_height, round_step
from slowsight.output.display.clock_rows import DAY, clock_rows
from slowsight.store.records import ClipRecord

COLOURS = ("#1b6ca8", "#d9822b", "#3a9d5d", "#c8434f", "#8561b5", "#e2bf2d", "#4bb5c9", "#8a5a44", "#dd84bd", "#28334a")
_GREY = "#b4bcc8"  # For "other", and for labels beyond the colours.
_OBSERVED_COLOUR = "#eef1f5"  # For time that was looked at and has no bout.

_LABEL_COLUMNS = ("label", "state", "group", "query", "other", "kind")
_MOST_CLIPS = 40
_MOST_LANES = 8
_MOST_LETTERS = 32

_BAND_PIXELS = 1200
_FEW_BOUTS = 100  # With fewer bouts of a label in a clip, each is widened until it can be seen.
_LEAST_BOUT_PIXELS = 1.5
_FAINTEST = 0.35  # The opacity of a pixel that a bout barely touches.
_NO_SHARE = 1e-6  # A smaller share of a pixel comes from rounding.
BAND_SHARE = 0.8  # Of the height of its row.

# In the chart's pixels.
_WIDTH = 900
_ROW_HEIGHT = 26
_LANE_HEIGHT = 8
_LEFT_MARGIN = 25
_BOTTOM_MARGIN = 55
_RIGHT_MARGIN = 40

_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_MOST_TICKS = 10


class TimeAxis(NamedTuple):
    title: str
    limits: tuple[float, float]
    ticks: Array
    labels: list[str]


class Bands(NamedTuple):
    """All that the picture shows. A page draws it through charts.py, and a file through band_figure.py."""

    titles: list[str]
    pixels: Array  # ``(band, lane, x, RGB)`` in uint8.
    time: TimeAxis
    legend: list[LegendEntry]

    @property
    def row_height(self) -> int:
        lanes: int = self.pixels.shape[1]
        return _ROW_HEIGHT + _LANE_HEIGHT * lanes

    @property
    def box(self) -> Box:
        left = _LEFT_MARGIN + round(LETTER_WIDTH * max(map(len, self.titles), default=0))
        top = legend_height(self.legend, _WIDTH)
        bottom = top + max(len(self.titles), 1) * self.row_height
        return Box(_WIDTH, bottom + _BOTTOM_MARGIN, left, top, _WIDTH - _RIGHT_MARGIN, bottom)


def timeline(bouts: pd.DataFrame, clips: Mapping[str, ClipRecord], observed: Callable[[str], Intervals]) -> Bands:
    """Lay out the clips that have bouts, and any others that there is room for.

    ``observed`` gives the time that was looked at in a clip. The rest of its band is left blank.
    """
    with_bouts = set(bouts["clip"].unique())
    all_names = sorted(with_bouts) + sorted(clips.keys() - with_bouts)
    names = sorted(all_names[:_MOST_CLIPS])
    observed_times = {name: observed(name) for name in names}
    drawn = pd.DataFrame(bouts[bouts["clip"].isin(names)])
    longest = _latest_time(drawn, observed_times.values())
    is_timed = any(clips[name].is_timed for name in names)
    titles = [_row_title(clips[name], is_timed) for name in names]

    ticks = _ticks(0, longest) if is_timed else np.arange(0, longest + 1, round_step(math.ceil(longest)))
    labels = [clock(tick).removesuffix(".00") if is_timed else f"{tick:,.0f}" for tick in ticks]
    axis_title = "time" if is_timed else "frame"
    if len(all_names) > len(names):
        axis_title += f" ({len(all_names) - len(names):,} more clips are not drawn)"
    time = TimeAxis(axis_title, (0, longest), ticks, labels)
    return _bands(drawn, observed_times, titles, time, has_lanes=_any_overlap(drawn))


def timeline_by_clock(corpus: Corpus, bouts: pd.DataFrame, observed: Mapping[str, Intervals]) -> Bands:
    """Lay out a band for each camera along the clock. Footage of more than a day gets a band for each day."""
    rows = clock_rows(corpus, pd.DataFrame(bouts), observed)
    first = 0.0
    last = float(DAY)
    if rows.midnight:
        first = min(times.starts[0] for times in rows.observed.values())
        last = _latest_time(rows.bouts, rows.observed.values())
    titles = [_short(title) for title in rows.observed]

    ticks = _ticks(first, last)
    labels = [f"{int(tick // 3600 % 24):02}:{clock(tick % 3600).zfill(8).removesuffix('.00')}" for tick in ticks]
    are_whole_minutes = not np.any(ticks % 60)
    labels = [label[: len("HH:MM")] if are_whole_minutes else label for label in labels]
    axis_title = f"clock, from {rows.midnight:%a %Y-%m-%d}" if rows.midnight else "clock"
    if rows.left_out:
        axis_title += f" ({rows.left_out:,} more bands are not drawn)"
    time = TimeAxis(axis_title, (first, last), ticks, labels)
    return _bands(rows.bouts, rows.observed, titles, time, has_lanes=_any_overlap(bouts))


def _bands(
    bouts: pd.DataFrame, observed: Mapping[str, Intervals], titles: list[str], time: TimeAxis, has_lanes: bool
) -> Bands:
    """Return a band for each key of ``observed``, with the bouts whose ``clip`` it is. Lanes keep the labels apart."""
    label_column = next((name for name in _LABEL_COLUMNS if name in bouts), None)
    table = _labelled(bouts).assign(kind=lambda labelled: _kinds(labelled, label_column))
    colours = _colours(table.kind)
    lanes = min(len(colours), _MOST_LANES) if has_lanes and colours else 1

    first, last = time.limits
    spans = table[["start", "end"]].to_numpy(float) - first
    rows_of = table.groupby(["clip", "kind"]).indices
    pixels = np.empty((len(observed), lanes, _BAND_PIXELS, 3), np.uint8)
    for band, (name, times) in enumerate(observed.items()):
        by_kind = [(spans[rows_of.get((name, kind), [])], colour) for kind, colour in colours.items()]
        observed_spans = np.column_stack([times.starts, times.stops]) - first
        pixels[band] = _band(by_kind, observed_spans, lanes, last - first)
    return Bands(titles, pixels, time, _legend(label_column, colours))


# What is drawn


def _labelled(bouts: pd.DataFrame) -> pd.DataFrame:
    """Return the bouts that have a label, but for those that only say that a behaviour was absent."""
    table = pd.DataFrame(bouts)
    if "behaviour" in table and "label" in table:
        table = table[table["label"] != "not " + table["behaviour"].astype(str)]
    label_column = next((name for name in _LABEL_COLUMNS if name in table), None)
    return table if label_column is None else table[~table[label_column].isin([-1, ""])]


def _kinds(table: pd.DataFrame, label_column: str | None) -> "pd.Series | str":
    """Return each bout's label, with its subject if it has one."""
    if label_column is None:
        return "bout"
    if "subject" not in table:
        return table[label_column]
    labels = table[label_column].astype(str)
    return labels.where(table.subject == "", table.subject + ": " + labels)


def _any_overlap(bouts: pd.DataFrame) -> bool:
    """Return whether a bout starts before an earlier one in its clip has stopped."""
    table = _labelled(bouts).sort_values(["clip", "start_frame"])
    latest_stop = table.groupby("clip").stop_frame.cummax()
    latest_earlier_stop = latest_stop.groupby(table["clip"]).shift()
    return bool((latest_earlier_stop > table.start_frame).any())


def _latest_time(table: pd.DataFrame, observed_times: Iterable[Intervals]) -> float:
    """Return where the time axis ends, which is never at 0."""
    ends = [table.end.max() if len(table) else 0]
    ends += [times.stops.max(initial=0) for times in observed_times]
    return max(ends) or 1


def _colours(kinds: pd.Series) -> dict[Any, str]:
    """Return each kind's colour. A state has the colour of its number, and the label "other" is grey and last."""
    if pd.api.types.is_integer_dtype(kinds):
        return {kind: _colour(kind) for kind in sorted(kinds.unique())}
    labels = sorted(kinds.unique(), key=lambda label: (label == "other", str(label)))
    return {label: _GREY if label == "other" else _colour(number) for number, label in enumerate(labels)}


def _colour(number: int) -> str:
    return COLOURS[number] if number < len(COLOURS) else _GREY


# The axes and their text


def _legend(label_column: str | None, colours: Mapping[Any, str]) -> list[LegendEntry]:
    if label_column is None:
        return []
    prefix = f"{label_column} " if label_column in ("state", "group") else ""
    entries = [LegendEntry(_short(f"{prefix}{kind}"), colour) for kind, colour in colours.items()]
    if len(entries) > len(COLOURS) + 1:
        return [*entries[: len(COLOURS)], LegendEntry("the rest", _GREY)]
    return entries


def _ticks(first: float, last: float) -> Array:
    """Return round times between two others."""
    length = last - first
    whole_days = DAY * (length // (_MOST_TICKS * DAY) + 1)
    spacing = next((seconds for seconds in _TICK_SECONDS if length < _MOST_TICKS * seconds), whole_days)
    # A tick at the very end is included.
    return spacing * np.arange(math.ceil(first / spacing), math.floor((last + length / 1000) / spacing) + 1)


def _row_title(clip: ClipRecord, axis_is_timed: bool) -> str:
    if axis_is_timed and not clip.is_timed:
        return f"{_short(clip.name)} (frames)"
    return _short(clip.name)


def _short(name: str) -> str:
    """Return a name as plain text. A long name loses its middle."""
    if len(name) > _MOST_LETTERS:
        name = f"{name[:14]}…{name[-17:]}"
    return escaped(printable(name))


# The pixels of a band


def _band(by_kind: list[tuple[Array, str]], observed: Array, lanes: int, longest: float) -> Array:
    """Return one band as ``(lanes, pixels, RGB)``, from each kind's spans and colour, and the spans that were observed.

    Bouts that share a pixel mix their colours.
    """
    inks = np.zeros((lanes, _BAND_PIXELS, 3))
    covered = np.zeros((lanes, _BAND_PIXELS, 1))
    for number, (spans, colour) in enumerate(by_kind):
        if len(spans):
            lane = min(number, lanes - 1)
            shares = _covered_shares(spans, longest)[:, None]
            inks[lane] += shares * getrgb(colour)
            covered[lane] += shares
    inks /= np.maximum(covered, _NO_SHARE)
    opacity = np.where(covered > _NO_SHARE, _FAINTEST + (1 - _FAINTEST) * covered.clip(0, 1), 0)
    is_observed = _covered_shares(observed, longest)[:, None] > _NO_SHARE
    ground = np.where(is_observed, getrgb(_OBSERVED_COLOUR), getrgb("white"))
    band: Array = np.rint(opacity * inks + (1 - opacity) * ground)
    return band


def _covered_shares(spans: Array, longest: float) -> Array:
    """Return the share of each pixel's time that lies in some spans, ``(n, 2)``."""
    starts, ends = spans.T
    least_length = _LEAST_BOUT_PIXELS * longest / _BAND_PIXELS if len(spans) < _FEW_BOUTS else 0.0
    ends = np.maximum(ends, starts + least_length)
    pixel_edges = np.linspace(0, longest, _BAND_PIXELS + 1)
    covered_before = _time_since(starts, pixel_edges) - _time_since(ends, pixel_edges)
    shares: Array = np.diff(covered_before) * _BAND_PIXELS / longest
    return shares.clip(0, 1)


def _time_since(times: Array, edges: Array) -> Array:
    """Return for each edge the sum of the time that has passed since each of the times before it."""
    ordered = np.sort(times)
    counts = np.searchsorted(ordered, edges)
    totals = np.concatenate([[0], np.cumsum(ordered)])
    sums: Array = counts * edges - totals[counts]
    return sums
