"""Pictures of regions, subjects and their paths, over the source's frames and in its pixels."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from slowsight.hierarchy import Array
from slowsight.media.recording import Box
from slowsight.media.scene import FRAMES, Scene
from slowsight.text import escaped

_REGION, _SUBJECT = "#36c5f0", "#ff9f1c"
_PATH_POINTS, _NAMED_REGIONS = 20_000, 96


def previews(scenes: Sequence[tuple[str, Scene]], remark: str = "") -> Figure:
    """A row for each named scene: its frames with what was found in them, and the crops that come of it."""
    aspects = [float(np.clip(each.pictures.shape[1] / each.pictures.shape[2], 0.3, 1.5)) for _, each in scenes]
    columns = max(len(each.numbers) + bool(each.crops) for _, each in scenes)
    side = 3.2 if columns > 2 else 5
    figure = Figure((side * columns, sum(side * aspect + 0.4 for aspect in aspects)), layout="constrained")
    rows = figure.subplots(len(scenes), columns, squeeze=False, height_ratios=aspects)
    for panels, (name, scene) in zip(rows, scenes, strict=True):
        for axes in panels:
            axes.set_axis_off()
        for axes, picture, number, poses in zip(panels, scene.pictures[1:], scene.numbers, scene.poses, strict=False):
            _backdrop(axes, picture, scene.factor)
            _mark(axes, scene, poses)
            _title(axes, f"{name}, frame {number:,}" if axes is panels[0] else f"frame {number:,}")
        if scene.crops:
            panels[-1].imshow(_montage(scene.crops), cmap="gray", vmin=0, vmax=255, interpolation="nearest")
            _title(panels[-1], f"crops, {scene.width:.0f} source pixels wide{remark}")
    return figure


def path(name: str, scene: Scene | None, arena: Box, times: Array, track: Array, unit: str) -> Figure:
    """A subject's path over the background, coloured by time, and broken where it was not found."""
    top, left, height, width = arena
    figure = Figure((7, 0.9 + 5.6 * float(np.clip(height / width, 0.3, 1.4))), layout="constrained")
    axes, step = figure.add_subplot(), -(-len(track) // _PATH_POINTS)
    if scene:
        _backdrop(axes, scene.pictures[0], scene.factor)
    points, when = track[::step, :2], times[::step]
    lines = LineCollection(list(np.stack([points[:-1], points[1:]], axis=1)), array=when[:-1], cmap="plasma", lw=1.2)
    axes.add_collection(lines)
    if len(found := points[~np.isnan(points[:, 0])]):
        for point, marker, label in ((found[0], "o", "first found"), (found[-1], "s", "last found")):
            axes.plot(*point, marker, color="white", markeredgecolor="black", label=label)
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    axes.set(xlim=(left - 0.5, left + width - 0.5), ylim=(top + height - 0.5, top - 0.5), aspect="equal")
    axes.set(xlabel="x, source pixels", ylabel="y")
    _title(axes, name)
    figure.colorbar(lines, ax=axes, label=unit, shrink=0.7)
    return figure


def _backdrop(axes: Axes, picture: Array, factor: int) -> None:
    height, width = (side * factor - 0.5 for side in picture.shape)
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=(-0.5, width, height, -0.5))
    axes.set_autoscale_on(False)


def _mark(axes: Axes, scene: Scene, poses: Array) -> None:
    for name, (top, left, height, width) in scene.regions.items():
        axes.add_patch(Rectangle((left - 0.5, top - 0.5), width, height, fill=False, color=_REGION, lw=1))
        if len(scene.regions) <= _NAMED_REGIONS:
            label = axes.annotate(escaped(name), (left, top), (2, -2), textcoords="offset points", va="top")
            label.set(color=_REGION, fontsize=7, parse_math=False)
            label.set_path_effects([withStroke(linewidth=1.5, foreground="black")])
    for x, y, length, axis in np.nan_to_num(poses[~np.isnan(poses[:, 0])]):
        corner, angle = (x - scene.width / 2, y - scene.width / 2), math.degrees(axis)
        crop = Rectangle(corner, scene.width, scene.width, angle=angle, rotation_point="center")
        axes.add_patch(crop).set(fill=False, color=_SUBJECT, linewidth=0.8)
        reach = np.array([-0.5, 0.5]) * length
        axes.plot(x + reach * math.cos(axis), y + reach * math.sin(axis), color=_SUBJECT, lw=1)
        axes.plot(x, y, ".", color=_SUBJECT, markersize=4)


def _montage(crops: Sequence[Array]) -> Array:
    height, width, channels = crops[0].shape
    columns = min(len(crops), FRAMES)
    sheet = np.full((-(-len(crops) // columns) * (height + 1) - 1, columns * (width + 1) - 1, channels), 255, np.uint8)
    for number, crop in enumerate(crops):
        top, left = number // columns * (height + 1), number % columns * (width + 1)
        sheet[top : top + height, left : left + width] = crop
    return sheet


def _title(axes: Axes, text: str) -> None:
    axes.set_title(escaped(text if len(text) <= 44 else f"…{text[-43:]}"), fontsize="small", parse_math=False)
