"""The charts on pages, as SVG. Matplotlib would take a second to load and draw them, and longer after an install."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slowsight.core.arrays import Array
from slowsight.output.display.bands import BAND_SHARE, COLOURS, Bands
from slowsight.output.display.chart_layout import Box, LegendEntry, legend_places, round_step
from slowsight.output.display.pages import data_url, png_url, render

_SIMILAR_COLOUR, _UNRELATED_COLOUR = COLOURS[:2]
_LEAST_CHANGE = 1e-9
_LEAST_SHARE = 2e-4
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

_SPECTRUM_BOX = Box(width=420, height=250, left=66, top=24, right=408, bottom=204)
_HISTOGRAMS_BOX = Box(width=700, height=260, left=66, top=24, right=682, bottom=214)


class _Axis(NamedTuple):
    title: str
    ticks: list[tuple[float, str]]  # Each has its place in the chart's pixels, and its label.


class _Mark(NamedTuple):
    """A line or an area."""

    points: str
    colour: str
    is_filled: bool = False
    is_dashed: bool = False


class _Strip(NamedTuple):
    """An image that is stretched over the chart's width."""

    title: str
    image: str
    top: float
    height: float


class _Scale(NamedTuple):
    """The values at the two ends of an axis, and the places of those ends in the chart's pixels."""

    limits: tuple[float, float]
    ends: tuple[float, float]

    def places(self, values: ArrayLike) -> Array:
        """Return the places of values. One beyond the limits lies on the nearer end."""
        places: Array = np.interp(np.asarray(values, float), self.limits, self.ends)
        return places.round(1)

    def axis(self, title: str, values: ArrayLike, labels: Sequence[str]) -> _Axis:
        return _Axis(title, list(zip(self.places(values).tolist(), labels, strict=True)))


def spectrum(unrelated: Array, similar: Array) -> str:
    """Draw each unit's mean squared change between unrelated patches, and between patches one lag apart."""
    box = _SPECTRUM_BOX
    units = np.arange(1, len(similar) + 1)
    powers = np.log10(np.maximum([unrelated, similar], _LEAST_CHANGE))
    x = _Scale((0, len(units) + 1), (box.left, box.right))
    lowest = math.floor(powers.min())
    y = _Scale((lowest, max(powers.max() + 0.1, lowest + 1)), (box.bottom, box.top))

    legend = [LegendEntry("unrelated patches", _UNRELATED_COLOUR), LegendEntry("one lag apart", _SIMILAR_COLOUR)]
    marks = []
    for entry, own_powers in zip(legend, powers, strict=True):
        marks.append(_Mark(_points(x.places(units), y.places(own_powers)), entry.colour))
    ticks = range(0, len(units) + 1, round_step(len(units)))
    x_axis = x.axis("unit", ticks, [str(tick) for tick in ticks])
    return _chart(box, legend, x_axis, _log_axis("mean squared change", y), marks)


def histograms(unrelated: Sequence[int], similar: Sequence[int], threshold: float | None) -> str:
    """Draw the distances of unrelated and of similar pairs, from their counts in equal bins from 0 to 2."""
    box = _HISTOGRAMS_BOX
    x = _Scale((0, 2), (box.left, box.right))
    y = _Scale((math.log10(_LEAST_SHARE), 0), (box.bottom, box.top))
    edges = x.places(np.linspace(0, 2, len(similar) + 1))

    legend = [LegendEntry("one lag apart", _SIMILAR_COLOUR), LegendEntry("unrelated", _UNRELATED_COLOUR)]
    marks = []
    for entry, counts in zip(legend, (similar, unrelated), strict=True):
        tops = y.places(np.log10(np.maximum(np.divide(counts, sum(counts)), _LEAST_SHARE)))
        outline = _points(edges.repeat(2), [box.bottom, *tops.repeat(2), box.bottom])
        marks.append(_Mark(outline, entry.colour, is_filled=True))
    if threshold is not None:
        legend.append(LegendEntry(f"threshold {threshold:.3g}", "black"))
        marks.append(_Mark(_points(x.places([threshold, threshold]), y.ends), "black", is_dashed=True))
    ticks = np.linspace(0, 2, 9)
    x_axis = x.axis("distance", ticks, [f"{tick:.2f}" for tick in ticks])
    return _chart(box, legend, x_axis, _log_axis("share of pairs", y), marks)


def timeline(bands: Bands) -> str:
    """Draw the bands of a table of bouts."""
    box = bands.box
    height = BAND_SHARE * bands.row_height
    strips = []
    for row, (title, pixels) in enumerate(zip(bands.titles, bands.pixels, strict=True)):
        middle = box.top + (row + 0.5) * bands.row_height
        strips.append(_Strip(title, png_url(pixels), round(middle - height / 2, 1), round(height, 1)))
    time = bands.time
    x_axis = _Scale(time.limits, (box.left, box.right)).axis(time.title, time.ticks, time.labels)
    return _chart(box, bands.legend, x_axis, None, strips=strips)


def _chart(
    box: Box,
    legend: Sequence[LegendEntry],
    x: _Axis,
    y: _Axis | None,
    marks: Sequence[_Mark] = (),
    strips: Sequence[_Strip] = (),
) -> str:
    """Return a chart as a URL that holds it."""
    svg = render("chart", box=box, legend=legend_places(legend, box.width), x=x, y=y, marks=marks, strips=strips)
    return data_url(svg.encode(), "svg+xml")


def _log_axis(title: str, powers: _Scale) -> _Axis:
    """Return an axis with ticks at powers of ten."""
    lowest = math.ceil(powers.limits[0])
    highest = math.floor(powers.limits[1])
    ticks = range(lowest, highest + 1, round_step(highest - lowest))
    return powers.axis(title, ticks, ["10" + str(tick).translate(_SUPERSCRIPTS) for tick in ticks])


def _points(x: Sequence[float] | Array, y: Sequence[float] | Array) -> str:
    return " ".join(f"{across:g},{down:g}" for across, down in zip(x, y, strict=True))
