"""Each measure by group, with a dot for each animal. Where the table has bins, with a line for each animal."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.tables import text_of
from slowsight.core.text import escaped, shortened
from slowsight.corpus.metadata import metadata_of, value_called
from slowsight.output.display.bands import COLOURS
from slowsight.questions.measures.cohort import Cohort
from slowsight.store.records import unused_name

_ANIMAL = "animal"  # The column of the metadata that tells which clips show the same animal.
_NO_GROUP = "no group"
_MOST_GROUPS = 24
_MOST_LETTERS = 24  # Of a group's name.
_DOT_HEIGHT = 0.04  # As a share of a panel's height.
_PAGE_WIDTH = 7.2  # Inches: two columns of a journal.
_PANEL_HEIGHT = 1.9
_FONT = 8
_WHOLE_BIN = 0.95  # A bin with less than this share of the longest one's time is not drawn.
_TIME_UNITS = {"h": 3600, "min": 60, "s": 1}


class _Plotted(NamedTuple):
    """One panel: what its axis is called, and the value in each row of the table."""

    title: str
    values: pd.Series


def groups_of(cohort: Cohort, column: str | None) -> dict[str, str]:
    """Return each clip's group as text, in order of group. Without a column, all are in a group with no name."""
    values = {
        setting.clip.name: metadata_of(cohort.corpus, setting.clip).get(column) if column else ""
        for setting in cohort.settings
    }
    # Numbers, such as doses, go in their own order, and not in that of their digits.
    ordered = sorted(values, key=lambda clip: (values[clip] is None, isinstance(values[clip], str), values[clip] or 0))
    taken = {_NO_GROUP}
    names: dict[object, str] = {None: _NO_GROUP}
    for clip in ordered:
        if values[clip] not in names:
            names[values[clip]] = unused_name(_short_name(values[clip]), taken)
    return {clip: names[values[clip]] for clip in ordered}


def _short_name(group: object) -> str:
    """Return a group's name. A long one loses its middle, since groups often differ only in their last words."""
    name = escaped(text_of(group))
    if len(name) <= _MOST_LETTERS:
        return name
    return f"{name[: _MOST_LETTERS // 2]}…{name[-_MOST_LETTERS // 2 :]}"


def group_colours(groups: dict[str, str]) -> dict[str, str]:
    names = dict.fromkeys(groups.values())
    return {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(names)}


def by_group(cohort: Cohort, table: pd.DataFrame, column: str | None) -> Figure:
    """Draw a panel for each measure, with each group's mean and its standard error.

    The clips of one ``animal`` in one group are averaged, so that no animal counts twice.
    """
    groups = groups_of(cohort, column)
    colours = group_colours(groups)
    if len(colours) > _MOST_GROUPS:
        raise SettingsError(f"{column} has {len(colours)} values, and at most {_MOST_GROUPS} groups can be drawn.")
    keys = [table["clip"].map(groups), _animals(cohort, table)]
    has_bins = "start" in table and _elapsed(table, keys[1]).nunique() > 1
    panels = _panels(table, has_bins)
    if has_bins:
        keys.append(_elapsed(table, keys[1]))
    panel_width = 2.4 if has_bins else max(1.8, 0.7 + 0.45 * len(colours))
    figure, grid = _grid(len(panels), panel_width)
    for axes, panel in zip(grid, panels, strict=True):
        if has_bins:
            _draw_courses(axes, panel.values.groupby(keys).mean(), colours)
        else:
            _draw_dots(axes, panel.values.groupby(keys).mean(), colours)
        axes.set_ylabel(panel.title, fontsize=_FONT, parse_math=False)
        _begin_at_zero(axes, panel.values)
    figure.align_ylabels()
    if has_bins and column:
        _add_legend(figure, colours)
    return figure


def _animals(cohort: Cohort, table: pd.DataFrame) -> pd.Series:
    """Return whom each row is about: the metadata's animal, or else the camera whose bin it is, or else the clip."""
    animals = {setting.clip.name: value_called(cohort.corpus, setting.clip, _ANIMAL) for setting in cohort.settings}
    named = table["clip"].map({clip: text_of(animal) for clip, animal in animals.items() if animal is not None})
    cameras = table["camera"] if "camera" in table else table["clip"]
    return named.where(named.notna(), cameras.where(cameras.notna(), table["clip"]))


def _elapsed(table: pd.DataFrame, animals: pd.Series) -> pd.Series:
    """Return when each bin starts: in its clip, or where bins follow the clock, after the animal's first bin."""
    if "camera" not in table:
        return table["start"]
    moments = pd.to_datetime(table["clock"], utc=True)
    since_first = (moments - moments.groupby(animals).transform("min")).dt.total_seconds()
    return since_first.where(table["camera"].notna(), table["start"])


def _panels(table: pd.DataFrame, has_bins: bool) -> list[_Plotted]:
    """Return the measures that have any value. Centimetres and pixels get separate panels."""
    titles = {"seconds": " (s)", "frames": " (frames)", "entries": ", entries"}
    if has_bins:  # The totals of a bin that was cut short would look like a decline.
        table = table.where(table["seconds"] >= _WHOLE_BIN * table["seconds"].max())
    else:
        titles["latency"] = ", latency (s)"
    missing = table["missing_seconds"]
    table = table.where(table["found"] > 0).assign(missing_seconds=missing)  # Its zeros would look like rest.
    panels = []
    for name, per in (("distance", ""), ("mean_speed", "/s"), ("neighbour_distance", "")):
        for unit in table["unit"].dropna().unique() if name in table else ():
            title = f"{name.replace('_', ' ').capitalize()} ({unit}{per})"
            panels.append(_Plotted(title, table[name].where(table["unit"] == unit)))
    measures = list(table.columns[table.columns.get_loc("mean_speed") + 1 :])
    for name in measures:
        subject, _, kind = name.rpartition("_")
        subject = shortened(escaped(subject), 18)
        is_left_out = subject == "doubtful" or (subject == "missing" and not table[name].any())
        if subject and kind in titles and not is_left_out:
            panels.append(_Plotted(subject[0].upper() + subject[1:] + titles[kind], table[name]))
    return [panel for panel in panels if panel.values.notna().any()]


def _grid(panels: int, panel_width: float) -> tuple[Figure, list[Axes]]:
    columns = min(panels, max(1, int(_PAGE_WIDTH / panel_width + 1e-9)))
    rows = math.ceil(panels / columns)
    figure = Figure((panel_width * columns, _PANEL_HEIGHT * rows + 0.2), layout="constrained")
    grid = [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=_FONT - 1, length=2.5)
    return figure, grid


def _draw_dots(axes: Axes, values: pd.Series, colours: dict[str, str]) -> None:
    """Draw values that are indexed by group and animal. Under each group stands how many have a value."""
    labels = []
    height = max(float(values.max()), 1e-9)
    for place, (group, colour) in enumerate(colours.items()):
        own = values[group].dropna()
        labels.append(f"{group}\nn = {len(own)}".strip())
        if own.empty:
            continue
        sideways = _side_by_side(own.to_numpy() / height)
        axes.plot(place + sideways, own, "o", color=colour, markersize=3.5, mew=0, alpha=0.8, clip_on=False, zorder=3)
        axes.hlines(own.mean(), place - 0.3, place + 0.3, color="black", linewidth=1)
        if len(own) > 1:
            axes.errorbar(place, own.mean(), own.sem(), color="black", linewidth=0.8, capsize=2.5, capthick=0.8)
    axes.set_xlim(-0.6, len(colours) - 0.4)
    places = range(len(colours))
    if len(colours) > 1 and max(map(len, colours)) > 8:
        labels = [label.replace("\n", ", ") for label in labels]
        axes.set_xticks(places, labels, parse_math=False, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(places, labels, parse_math=False)


def _side_by_side(heights: Array) -> Array:
    """Return how far to move each dot sideways, so that dots at about one height do not hide one another."""
    places = np.zeros(len(heights), int)
    order = np.argsort(heights)
    lowest_beside = heights[order].searchsorted(heights[order] - _DOT_HEIGHT)
    for rank, dot in enumerate(order):
        taken = set(places[order[lowest_beside[rank] : rank]].tolist())
        places[dot] = next(place for step in count() for place in (step, -step) if place not in taken)
    return places * min(0.12, 0.35 / max(np.abs(places).max(), 1))


def _draw_courses(axes: Axes, values: pd.Series, colours: dict[str, str]) -> None:
    """Draw values that are indexed by group, animal and the start of the bin."""
    by_bin = values.unstack()
    unit = next((unit for unit, seconds in _TIME_UNITS.items() if by_bin.columns.max() >= 3 * seconds), "s")
    times = by_bin.columns.to_numpy() / _TIME_UNITS[unit]
    for group, colour in colours.items():
        own = by_bin[by_bin.index.get_level_values(0) == group]
        mean, error = own.mean().to_numpy(), own.sem().to_numpy()
        axes.plot(times, own.to_numpy().T, ".-", color=colour, linewidth=0.5, markersize=2, alpha=0.35)
        axes.fill_between(times, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0)
        axes.plot(times, mean, color=colour, linewidth=1.5)
    axes.set_xlabel(f"Start of the bin ({unit})", fontsize=_FONT)


def _begin_at_zero(axes: Axes, values: pd.Series) -> None:
    highest = max(axes.dataLim.y1, 0)
    top = 1.08 * highest if highest > 0 else 1
    axes.set_ylim(-0.03 * top, top)
    axes.locator_params(axis="y", nbins=5, integer=bool((values.dropna() % 1 == 0).all()))


def _add_legend(figure: Figure, colours: dict[str, str]) -> None:
    lines = [Line2D([], [], color=colour) for colour in colours.values()]
    legend = figure.legend(lines, list(colours), loc="outside upper center", ncols=6, frameon=False, fontsize=_FONT)
    for text in legend.get_texts():
        text.set_parse_math(False)
