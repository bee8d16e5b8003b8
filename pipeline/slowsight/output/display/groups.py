"""Each measure by group, with a dot for each animal. Where the table has bins, with a line for each animal."""

import math
from itertools import count

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.text import escaped, shortened
from slowsight.output.display.bands import COLOURS
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.groups import Compared, compared, groups_of
from slowsight.store.records import unused_name

_MOST_GROUPS = 24
_MOST_LETTERS = 24  # Of a group's name.
_DOT_HEIGHT = 0.04  # As a share of a panel's height.
_PAGE_WIDTH = 7.2  # Inches: two columns of a journal.
_PANEL_HEIGHT = 1.9
_FONT = 8
_TIME_UNITS = {"h": 3600, "min": 60, "s": 1}
_TITLE_ENDS = {"seconds": " (s)", "frames": " (frames)", "entries": ", entries", "latency": ", latency (s)"}


def drawn_groups(cohort: Cohort, column: str | None) -> dict[str, str]:
    """Return each clip's group as `groups_of` does, with names that fit in a figure and still differ."""
    groups = groups_of(cohort, column)
    taken: set[str] = set()
    names = {group: unused_name(_short_name(group), taken) for group in dict.fromkeys(groups.values())}
    return {clip: names[group] for clip, group in groups.items()}


def _short_name(group: str) -> str:
    """Return a group's name. A long one loses its middle, since groups often differ only in their last words."""
    name = escaped(group)
    if len(name) <= _MOST_LETTERS:
        return name
    return f"{name[: _MOST_LETTERS // 2]}…{name[-_MOST_LETTERS // 2 :]}"


def group_colours(groups: dict[str, str]) -> dict[str, str]:
    names = dict.fromkeys(groups.values())
    return {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(names)}


def by_group(cohort: Cohort, table: pd.DataFrame, column: str | None) -> Figure:
    """Draw a panel for each measure, with each group's mean and its standard error."""
    groups = drawn_groups(cohort, column)
    colours = group_colours(groups)
    if len(colours) > _MOST_GROUPS:
        raise SettingsError(f"{column} has {len(colours)} values, and at most {_MOST_GROUPS} groups can be drawn.")
    measures = compared(cohort, table, groups)
    if not measures:
        raise SettingsError("No subject was found in this footage, so there is nothing to compare.")
    has_bins = measures[0].has_bins
    panel_width = 2.4 if has_bins else max(1.8, 0.7 + 0.45 * len(colours))
    figure, grid = _grid(len(measures), panel_width)
    for axes, measure in zip(grid, measures, strict=True):
        if has_bins:
            _draw_courses(axes, measure, colours)
        else:
            _draw_dots(axes, measure, colours)
        axes.set_ylabel(_title(measure), fontsize=_FONT, parse_math=False)
        _begin_at_zero(axes, measure.values)
    figure.align_ylabels()
    if has_bins and column:
        _add_legend(figure, colours)
    return figure


def _title(measure: Compared) -> str:
    if measure.unit:
        per = "/s" if measure.column == "mean_speed" else ""
        return f"{measure.column.replace('_', ' ').capitalize()} ({measure.unit}{per})"
    subject, _, kind = measure.column.rpartition("_")
    subject = shortened(escaped(subject), 18)
    return subject[0].upper() + subject[1:] + _TITLE_ENDS[kind]


def _grid(panels: int, panel_width: float) -> tuple[Figure, list[Axes]]:
    columns = min(panels, max(1, int(_PAGE_WIDTH / panel_width + 1e-9)))
    rows = math.ceil(panels / columns)
    figure = Figure((panel_width * columns, _PANEL_HEIGHT * rows + 0.2), layout="constrained")
    grid = [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=_FONT - 1, length=2.5)
    return figure, grid


def _draw_dots(axes: Axes, measure: Compared, colours: dict[str, str]) -> None:
    """Draw a measure that has no bins. Under each group stands how many animals have a value."""
    values = measure.values
    summary = measure.summary()
    labels = []
    height = max(float(values.max()), 1e-9)
    for place, (group, colour) in enumerate(colours.items()):
        own = values[group].dropna()
        labels.append(f"{group}\nn = {len(own)}".strip())
        if own.empty:
            continue
        sideways = _side_by_side(own.to_numpy() / height)
        axes.plot(place + sideways, own, "o", color=colour, markersize=3.5, mew=0, alpha=0.8, clip_on=False, zorder=3)
        mean, error = summary.loc[group, ["mean", "sem"]]
        axes.hlines(mean, place - 0.3, place + 0.3, color="black", linewidth=1)
        if len(own) > 1:
            axes.errorbar(place, mean, error, color="black", linewidth=0.8, capsize=2.5, capthick=0.8)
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


def _draw_courses(axes: Axes, measure: Compared, colours: dict[str, str]) -> None:
    """Draw a measure that has bins."""
    by_bin = measure.values.unstack()
    summary = measure.summary()
    unit = next((unit for unit, seconds in _TIME_UNITS.items() if by_bin.columns.max() >= 3 * seconds), "s")
    times = by_bin.columns.to_numpy() / _TIME_UNITS[unit]
    for group, colour in colours.items():
        own = by_bin[by_bin.index.get_level_values(0) == group]
        of_group = summary[summary.index.get_level_values("group") == group].droplevel("group")
        mean, error = of_group.reindex(by_bin.columns)[["mean", "sem"]].to_numpy().T
        axes.plot(times, own.to_numpy().T, ".-", color=colour, linewidth=0.5, markersize=2, alpha=0.35)
        axes.fill_between(times, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0)
        axes.plot(times, mean, color=colour, linewidth=1.5)
    axes.set_xlabel(f"Start of the period ({unit})", fontsize=_FONT)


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
