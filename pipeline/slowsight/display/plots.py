"""Figures. They are made without pyplot, so they need no screen and leave the user's own figures alone."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from slowsight.atomic import replacing
from slowsight.display.pages import data_url
from slowsight.hierarchy import Array
from slowsight.hierarchy.kernels import distance
from slowsight.maintenance.outputs import PICTURE_DPI
from slowsight.model.fitted import Model
from slowsight.search.queries import Query
from slowsight.text import escaped

_STEADY, _UNRELATED = "#1b6ca8", "#d9822b"


class Illustrated(dict[str, Any]):
    """A result that a notebook shows as its picture."""

    def __init__(self, values: Mapping[str, Any], figure: Figure | None) -> None:
        super().__init__(values)
        self._figure = figure

    def _repr_html_(self) -> str | None:
        return f'<img src="{inline(self._figure)}" alt="">' if self._figure else None


def inline(figure: Figure, kind: str = "png") -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(
        content := io.BytesIO(), format=kind, dpi=130, metadata={"Software": None} if kind == "png" else None
    )
    return data_url(content.getvalue(), kind)


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format that the path's extension names."""
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=PICTURE_DPI)


def spectrum(unrelated: Array, steady: Array) -> Figure:
    """Each unit's mean squared change between unrelated patches, and across one lag."""
    figure = Figure((4.2, 2.5))
    figure.subplots_adjust(left=0.17, right=0.98, bottom=0.19, top=0.96)
    axes, units = figure.add_subplot(), np.arange(1, len(steady) + 1)
    axes.semilogy(units, np.maximum(unrelated, 1e-9), color=_UNRELATED, label="unrelated patches")
    axes.semilogy(units, np.maximum(steady, 1e-9), color=_STEADY, label="one lag apart")
    axes.set(xlabel="unit", ylabel="mean squared change")
    axes.locator_params(axis="x", integer=True)
    axes.legend(frameon=False, fontsize="small")
    return figure


def histograms(dissimilar: Sequence[int], similar: Sequence[int], threshold: float | None) -> Figure:
    """Counts in equal bins of distance from 0 to 2, as shares."""
    figure = Figure((7, 2.6))
    figure.subplots_adjust(left=0.09, right=0.98, bottom=0.19, top=0.96)
    axes, edges = figure.add_subplot(), np.linspace(0, 2, len(similar) + 1)
    for counts, colour, label in ((similar, _STEADY, "one lag apart"), (dissimilar, _UNRELATED, "unrelated")):
        axes.stairs(np.divide(counts, sum(counts)), edges, fill=True, alpha=0.65, color=colour, label=label)
    if threshold is not None:
        axes.axvline(threshold, color="black", linestyle="--", label=f"threshold {threshold:.3g}")
    axes.set(xlabel="distance", ylabel="share of pairs", xlim=(0, 2), yscale="log", ylim=(2e-4, 1.2))
    axes.legend(frameon=False, ncols=3, loc="upper right")
    return figure


def difference(model: Model, first: Query, second: Query) -> Figure:
    """Both frames, and for each learned layer below the top, every pixel's mean distance over its patches."""
    plans = model.plans[1:-1] or model.plans[:1]
    height, width = model.shape[:2]
    figure = Figure((2.3 * (len(plans) + 2) + 0.8, 0.6 + 2.2 * np.clip(height / width, 0.4, 2)), layout="constrained")
    panels = figure.subplots(1, len(plans) + 2)
    for axes, frame in zip(panels, (first, second), strict=False):
        axes.imshow(frame.pixels, cmap="gray", vmin=0, vmax=255)
        axes.set_title(
            escaped(frame.label if len(frame.label) <= 28 else f"…{frame.label[-27:]}"),
            fontsize="small",
            parse_math=False,
        )
    for axes, plan in zip(panels[2:], plans, strict=True):
        distances = distance(*model.embed(np.stack([first.seen, second.seen]), plan.number))
        rows, columns = (
            (offset := np.arange(size)[:, None] - stride * np.arange(patches)).clip(0, reach - 1) == offset
            for size, stride, patches, reach in zip(
                (height, width), plan.field.stride, plan.grid, plan.field.size, strict=True
            )
        )
        heat = rows @ distances @ columns.T / np.outer(rows.sum(axis=1), columns.sum(axis=1))
        image = axes.imshow(heat, cmap="inferno", vmin=0, vmax=2)
        axes.set_title(f"layer {plan.number}: {plan.field.size[0]}×{plan.field.size[1]} patches", fontsize="small")
    for axes in panels:
        axes.set_axis_off()
    figure.colorbar(image, ax=panels[-1], label="distance", shrink=0.8)
    return figure
