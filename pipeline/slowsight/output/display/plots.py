"""Saving figures, and the figure of where two frames differ.

They are made without pyplot, so they need no screen and leave the user's own figures alone.
"""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slowsight.core.arrays import Array
from slowsight.core.atomic import replacing
from slowsight.core.text import escaped
from slowsight.hierarchy.kernels import distance
from slowsight.model.fitted import Model
from slowsight.output.display.pages import data_url
from slowsight.output.outputs import PICTURE_DPI, PRINT_DPI
from slowsight.questions.search.queries import Query
from slowsight.settings.fitting import LayerPlan

_FRAME_TITLE_LETTERS = 28


class Illustrated(dict[str, Any]):
    """A result that a notebook shows as its picture."""

    def __init__(self, values: Mapping[str, Any], figure: Figure | None) -> None:
        super().__init__(values)
        self._figure = figure

    def _repr_html_(self) -> str | None:
        if self._figure is None:
            return None
        return f'<img src="{inline(self._figure)}" alt="">'


def inline(figure: Figure, image_format: str = "png") -> str:
    """Return a figure as a URL that holds it, for a page."""
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    metadata = {"Software": None} if image_format == "png" else None
    file = io.BytesIO()
    figure.savefig(file, format=image_format, dpi=PICTURE_DPI, metadata=metadata)
    return data_url(file.getvalue(), image_format)


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format that the path's extension names."""
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=PICTURE_DPI)


def save_for_print(figure: Figure, path: Path) -> None:
    """Write a figure as journals ask: sharp, and in SVG and PDF with text that can be edited."""
    with replacing(path) as draft, rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}):
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=PRINT_DPI)


def set_title(axes: Axes, text: str, most_letters: int) -> None:
    """Put a user's text above a panel, as plain text. Long text loses its beginning."""
    if len(text) > most_letters:
        text = "…" + text[-(most_letters - 1) :]
    axes.set_title(escaped(text), fontsize="small", parse_math=False)


def difference(model: Model, first: Query, second: Query) -> Figure:
    """Draw two frames, and where they differ in each learned layer below the top."""
    plans = model.plans[1:-1] or model.plans[:1]
    height, width = model.shape[:2]
    columns = 2 + len(plans)
    aspect = np.clip(height / width, 0.4, 2)
    figure = Figure((2.3 * columns + 0.8, 0.6 + 2.2 * aspect), layout="constrained")
    panels = figure.subplots(1, columns)

    for axes, frame in zip(panels[:2], (first, second), strict=True):
        axes.imshow(frame.pixels, cmap="gray", vmin=0, vmax=255)
        set_title(axes, frame.label, _FRAME_TITLE_LETTERS)
    both_frames = np.stack([first.seen, second.seen])
    for axes, plan in zip(panels[2:], plans, strict=True):
        image = axes.imshow(_distance_by_pixel(model, plan, both_frames), cmap="inferno", vmin=0, vmax=2)
        patch_height, patch_width = plan.field.size
        axes.set_title(f"layer {plan.number}: {patch_height}×{patch_width} patches", fontsize="small")
    for axes in panels:
        axes.set_axis_off()
    figure.colorbar(image, ax=panels[-1], label="distance", shrink=0.8)
    return figure


def _distance_by_pixel(model: Model, plan: LayerPlan[Any], both_frames: Array) -> Array:
    """Return for each pixel the mean distance between two frames, over the layer's patches that hold the pixel."""
    first_codes, second_codes = model.embed(both_frames, plan.number)
    by_patch = distance(first_codes, second_codes)
    rows = _patches_holding(model.shape[0], plan, axis=0)
    columns = _patches_holding(model.shape[1], plan, axis=1)
    patch_counts = np.outer(rows.sum(axis=1), columns.sum(axis=1))
    means: Array = rows @ by_patch @ columns.T / patch_counts
    return means


def _patches_holding(pixels: int, plan: LayerPlan[Any], axis: int) -> Array:
    """Return ``(pixels, patches)``: whether each pixel along an axis lies in each patch."""
    patch_starts = plan.field.stride[axis] * np.arange(plan.grid[axis])
    offsets = np.arange(pixels)[:, None] - patch_starts
    is_inside: Array = (offsets >= 0) & (offsets < plan.field.size[axis])
    return is_inside
