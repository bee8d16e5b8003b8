"""The bands of a table of bouts as a figure, to be saved in any of Matplotlib's formats."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from slowsight.output.display.bands import BAND_SHARE, Bands
from slowsight.output.display.chart_layout import PIXELS_IN_INCH, legend_columns


def band_figure(bands: Bands) -> Figure:
    box = bands.box
    figure = Figure((box.width / PIXELS_IN_INCH, box.height / PIXELS_IN_INCH))
    figure.subplots_adjust(
        left=box.left / box.width,
        right=box.right / box.width,
        top=1 - box.top / box.height,
        bottom=1 - box.bottom / box.height,
    )
    axes = figure.add_subplot()
    time = bands.time
    for row, pixels in enumerate(bands.pixels):
        extent = (*time.limits, row + BAND_SHARE / 2, row - BAND_SHARE / 2)
        axes.imshow(pixels, extent=extent, aspect="auto", interpolation="nearest")
    axes.set_xticks(time.ticks, time.labels)
    axes.set_yticks(range(len(bands.titles)), bands.titles, fontsize="small", parse_math=False)
    axes.set(xlabel=time.title, xlim=time.limits, ylim=(max(len(bands.titles), 1) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    if bands.legend:
        _draw_legend(figure, bands)
    return figure


def _draw_legend(figure: Figure, bands: Bands) -> None:
    handles = [Patch(color=entry.colour) for entry in bands.legend]
    titles = [entry.title for entry in bands.legend]
    columns = legend_columns(bands.legend, bands.box.width)
    legend = figure.legend(
        handles, titles, loc="upper center", ncols=columns, frameon=False, fontsize="small", borderaxespad=0
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
