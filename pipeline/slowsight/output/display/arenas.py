"""The paths of a cohort and where it spent its time, as a panel for each animal or group."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator

from slowsight.core.arrays import Array
from slowsight.core.logs import log
from slowsight.core.text import escaped, shortened
from slowsight.engines.base import Engine
from slowsight.output.display.groups import drawn_groups, group_colours
from slowsight.output.display.plots import set_title
from slowsight.questions.measures.animal import Animal, Setting
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.occupancy import Occupancy, occupancy

_MOST_PANELS = 48
_LETTERS_PER_INCH = 19  # Of a panel's width, before the layout widens it.
_MOST_PATH_POINTS = 20_000
_PAGE_WIDTH = 7.2  # Inches: two columns of a journal.
_FONT = 7


class _Pool(NamedTuple):
    """The subjects that share a panel of occupancy."""

    title: str
    settings: list[Setting]
    maps: list[Occupancy]


def paths(cohort: Cohort, column: str | None) -> Figure:
    """Draw each subject's smoothed path in its group's colour, broken where it was not found."""
    groups = drawn_groups(cohort, column)
    colours = group_colours(groups)
    setting_of = {setting.clip.name: setting for setting in cohort.settings}
    settings = [setting_of[name] for name in _as_many_as_fit(groups)]
    figure, grid = _grid(settings, [groups[setting.clip.name] for setting in settings])
    for axes, setting in zip(grid, settings, strict=True):
        group = groups[setting.clip.name]
        points = _drawn_points(Animal(cohort.corpus, setting, cohort.thresholds))
        axes.plot(*points.T, color=colours[group], linewidth=0.5, solid_joinstyle="round")
        first = points[~np.isnan(points[:, 0])][:1]
        axes.plot(*first.T, "o", color="white", markeredgecolor="black", markersize=3.5, markeredgewidth=0.7)
        _draw_arena(axes, [setting], "black")
        _name(axes, setting.clip.name, group)
    _say_how_many(figure, len(settings), len(groups))
    return figure


def occupancies(cohort: Cohort, column: str | None, engine: Engine) -> Figure:
    """Draw the share of the time that was spent in each place. A group's subjects in one arena share a panel."""
    groups = drawn_groups(cohort, column)
    maps = cohort.each(engine, _occupancy)
    measured = {setting.clip.name: (setting, own) for setting, own in zip(cohort.settings, maps, strict=True)}
    pools: dict[object, _Pool] = {}
    for name, group in groups.items():
        setting, own = measured[name]
        reading = setting.clip.reading
        key = (group, reading.arena, reading.pixel_aspect) if column else name
        pool = pools.setdefault(key, _Pool(group, [], []))
        pool.settings.append(setting)
        pool.maps.append(own)
    pool_of = {pool.settings[0].clip.name: pool for pool in pools.values()}
    shown = [pool_of[name] for name in _as_many_as_fit({name: pool.title for name, pool in pool_of.items()})]

    percentages = [100 * _mean_share(pool.maps) for pool in shown]
    # One long rest would leave all else dark, so the scale is of square roots, and the top hundredth is cut off.
    visited = np.concatenate([cells[cells > 0] for cells in percentages])
    scale = PowerNorm(0.5, 0, np.percentile(visited, 99) if len(visited) else 1)
    figure, grid = _grid([pool.settings[0] for pool in shown], [pool.title for pool in shown], below=0.7)
    for axes, pool, cells in zip(grid, shown, percentages, strict=True):
        _, x_edges, y_edges = pool.maps[0]
        extent = x_edges[0], x_edges[-1], y_edges[-1], y_edges[0]
        image = axes.imshow(cells, cmap="magma", norm=scale, extent=extent, interpolation="none")
        _draw_arena(axes, pool.settings, "white")
        name = pool.settings[0].clip.name if len(pool.maps) == 1 else f"mean of {len(pool.maps)} clips"
        _name(axes, name, pool.title)
    bar = figure.colorbar(
        image, ax=grid, extend="max", location="bottom", shrink=0.5, aspect=30, fraction=0.05, pad=0.02
    )
    bar.set_label("Time in each cell (%)", fontsize=_FONT + 1)
    bar.ax.tick_params(labelsize=_FONT)
    _say_how_many(figure, len(shown), len(pools))
    return figure


def _occupancy(animal: Animal, _others: list[Animal]) -> Occupancy:
    return occupancy(animal)


def _mean_share(maps: Sequence[Occupancy]) -> Array:
    """Return each cell's share of the time. Each subject that was ever found counts the same."""
    shares = [own.seconds / own.seconds.sum() for own in maps if own.seconds.any()]
    return np.mean(shares, axis=0) if shares else maps[0].seconds


def _as_many_as_fit(groups: dict[str, str]) -> list[str]:
    """Return the clips to draw: all, or else the first few of each group."""
    if len(groups) <= _MOST_PANELS:
        return list(groups)
    members: dict[str, list[str]] = {}
    for name, group in groups.items():
        members.setdefault(group, []).append(name)
    each = max(_MOST_PANELS // len(members), 1)
    chosen = [name for names in members.values() for name in names[:each]][:_MOST_PANELS]
    log.warning("The figure shows %d of %d panels. Measure fewer clips to see the rest.", len(chosen), len(groups))
    return chosen


def _say_how_many(figure: Figure, shown: int, panels: int) -> None:
    """Write on a figure that it leaves panels out, since it may be passed on without the warning."""
    if shown < panels:
        figure.suptitle(f"{shown} of {panels:,} panels: the first of each group", fontsize=_FONT + 1)


def _drawn_points(animal: Animal) -> Array:
    """Return the path in the frames that were asked about, with a row of NaN at each break."""
    points = np.where(animal.is_asked[:, None], animal.path.xy, np.nan)
    points[animal.clock.after_gaps] = np.nan
    points = points[animal.is_found | ~animal.path.is_followed]
    is_break = np.isnan(points[:, 0])
    step = math.ceil((np.count_nonzero(~is_break) + 1) / _MOST_PATH_POINTS)
    is_kept = (np.arange(len(points)) % step == 0) & ~is_break
    return np.asarray(points[is_kept | (is_break & np.append(False, ~is_break[:-1]))])


def _grid(settings: Sequence[Setting], groups: Sequence[str], below: float = 0) -> tuple[Figure, list[Axes]]:
    """Return a panel for each arena, with ``below`` inches under them. A group of several panels begins a row."""
    sizes = list(Counter(groups).values())
    if min(sizes) == 1:
        sizes = [len(groups)]
    most_columns = 4 if len(groups) <= 24 else 6
    columns = math.ceil(max(sizes) / math.ceil(max(sizes) / most_columns))
    places: list[int] = []
    rows = 0
    for size in sizes:
        places += range(rows * columns, rows * columns + size)
        rows += math.ceil(size / columns)
    width = min(_PAGE_WIDTH / columns, 3.5)
    shape = float(np.clip(max(map(_shape, settings)), 0.3, 1.5))
    figure = Figure((width * columns, rows * (width * shape + 0.55) + below), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in places]


def _shape(setting: Setting) -> float:
    """Return an arena's height over its width, as it is shown."""
    assert setting.clip.reading.arena
    _, _, height, width = setting.clip.reading.arena
    return height / width / setting.clip.reading.pixel_aspect


def _name(axes: Axes, name: str, group: str) -> None:
    inches = axes.bbox.width / axes.figure.dpi
    set_title(axes, name, round(_LETTERS_PER_INCH * inches))
    axes.title.set(text=f"{group}\n{axes.get_title()}".strip(), fontsize=_FONT)


def _draw_arena(axes: Axes, settings: Sequence[Setting], colour: str) -> None:
    """Frame the arena, and draw the zones and the scale that all these subjects share."""
    first = settings[0]
    assert first.clip.reading.arena
    top, left, height, width = first.clip.reading.arena
    axes.set(xlim=(left - 0.5, left + width - 0.5), ylim=(top + height - 0.5, top - 0.5), xticks=[], yticks=[])
    axes.set_aspect(1 / first.clip.reading.pixel_aspect)
    axes.spines[:].set(color="0.6", linewidth=0.6)
    for name, zone in first.zones.items():
        if all(setting.zones.get(name) == zone for setting in settings):
            axes.add_patch(Polygon(zone.points, fill=False, color=colour, linewidth=0.6, linestyle="--", zorder=3))
            place = zone.polygon.centroid.x, max(zone.polygon.bounds[1], top)
            label = axes.annotate(shortened(escaped(name), 16), place, (0, -3), textcoords="offset points")
            label.set(color=colour, fontsize=_FONT - 1, ha="center", va="top", parse_math=False)
            label.set(in_layout=False, clip_on=True)
    is_one_scale = all(setting.px_per_cm == first.px_per_cm for setting in settings)
    _draw_scale_bar(axes, width, first.px_per_cm if is_one_scale else None)


def _draw_scale_bar(axes: Axes, width: float, px_per_cm: float | None) -> None:
    """Draw a bar of a round length below the arena's right corner."""
    arena_length = width / (px_per_cm or 1)
    length = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, arena_length)[1]
    begins = 1 - length / arena_length
    axes.hlines(-0.04, begins, 1, color="black", linewidth=1.5, transform=axes.transAxes, clip_on=False)
    text = f"{length:g} {'cm' if px_per_cm else 'px'}"
    axes.text(
        begins - 0.03, -0.04, text, transform=axes.transAxes, ha="right", va="center_baseline", fontsize=_FONT - 1
    )
