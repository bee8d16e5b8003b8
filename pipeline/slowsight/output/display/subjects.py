"""Pictures of regions, subjects and their paths, over the source's frames and in its pixels."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from matplotlib.patheffects import withStroke

from slowsight.core.arrays import Array
from slowsight.core.text import escaped
from slowsight.output.display.plots import set_title
from slowsight.readers.recording import Box
from slowsight.settings.reading import Subjects
from slowsight.tracking.scene import FRAMES, Scene

_REGION_COLOUR = "#36c5f0"
_SUBJECT_COLOUR = "#ff9f1c"
_MOST_PATH_POINTS = 20_000
_MOST_NAMED_REGIONS = 96  # More regions are drawn without their names.
_TITLE_LETTERS = 44


def previews(scenes: Sequence[tuple[str, Scene]], remark: str = "", settings: Sequence[Subjects | None] = ()) -> Figure:
    """Draw a row for each named scene: its frames with what was found in them, and then its crops.

    Where a scene's ``settings`` are given, its frames also show the user's points and zone, and axes in pixels.
    """
    aspects = [_aspect(scene) for _, scene in scenes]
    columns = max(_panel_count(scene) for _, scene in scenes)
    panel_width = 3.2 if columns > 2 else 5
    height = sum(panel_width * aspect + 0.4 for aspect in aspects)
    figure = Figure((panel_width * columns, height), layout="constrained")
    rows = figure.subplots(len(scenes), columns, squeeze=False, height_ratios=aspects)
    for panels, (name, scene) in zip(rows, scenes, strict=True):
        _draw_scene(panels, name, scene, remark)
    for panels, (_, scene), subjects in zip(rows, scenes, settings, strict=False):
        if subjects and subjects.follow:
            for axes, number in zip(panels, scene.numbers, strict=False):
                _draw_guidance(axes, subjects, number)
    return figure


def path(name: str, scene: Scene | None, arena: Box, times: Array, track: Array, unit: str) -> Figure:
    """Draw a subject's path over the background, coloured by time, and broken where the subject was not found."""
    top, left, height, width = arena
    aspect = float(np.clip(height / width, 0.3, 1.4))
    figure = Figure((7, 0.9 + 5.6 * aspect), layout="constrained")
    axes = figure.add_subplot()
    if scene:
        _draw_picture(axes, scene.pictures[0], scene.factor)

    step = math.ceil(len(track) / _MOST_PATH_POINTS)
    points = track[::step, :2]
    segments = np.stack([points[:-1], points[1:]], axis=1)
    lines = LineCollection(list(segments), array=times[::step][:-1], cmap="plasma", lw=1.2)
    axes.add_collection(lines)

    sightings = points[~np.isnan(points[:, 0])]
    if len(sightings):
        axes.plot(*sightings[0], "o", color="white", markeredgecolor="black", label="first found")
        axes.plot(*sightings[-1], "s", color="white", markeredgecolor="black", label="last found")
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")

    axes.set(xlim=(left - 0.5, left + width - 0.5), ylim=(top + height - 0.5, top - 0.5), aspect="equal")
    axes.set(xlabel="x, source pixels", ylabel="y")
    set_title(axes, name, _TITLE_LETTERS)
    figure.colorbar(lines, ax=axes, label=unit, shrink=0.7)
    return figure


def _aspect(scene: Scene) -> float:
    height, width = scene.pictures.shape[1:3]
    return float(np.clip(height / width, 0.3, 1.5))


def _panel_count(scene: Scene) -> int:
    return len(scene.numbers) + 1 if scene.crops else len(scene.numbers)


def _draw_scene(panels: Sequence[Axes], name: str, scene: Scene, remark: str) -> None:
    for axes in panels:
        axes.set_axis_off()
    frames = scene.pictures[1:]  # The first picture is the background.
    for axes, picture, number, poses in zip(panels, frames, scene.numbers, scene.poses, strict=False):
        _draw_picture(axes, picture, scene.factor)
        _draw_regions(axes, scene)
        _draw_subjects(axes, scene.width, poses)
        title = f"{name}, frame {number:,}" if axes is panels[0] else f"frame {number:,}"
        set_title(axes, title, _TITLE_LETTERS)
    if scene.crops:
        panels[-1].imshow(_montage(scene.crops), cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        set_title(panels[-1], f"crops, {scene.width:.0f} source pixels wide{remark}", _TITLE_LETTERS)


def _draw_picture(axes: Axes, picture: Array, factor: int) -> None:
    """Draw a picture that was shrunk by ``factor``, on axes that count the source's pixels."""
    height, width = picture.shape
    extent = -0.5, width * factor - 0.5, height * factor - 0.5, -0.5
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=extent)
    axes.set_autoscale_on(False)


def _draw_regions(axes: Axes, scene: Scene) -> None:
    for name, (top, left, height, width) in scene.regions.items():
        axes.add_patch(Rectangle((left - 0.5, top - 0.5), width, height, fill=False, color=_REGION_COLOUR, lw=1))
        if len(scene.regions) <= _MOST_NAMED_REGIONS:
            _draw_name(axes, name, left, top)


def _draw_guidance(axes: Axes, subjects: Subjects, frame: int) -> None:
    axes.set_axis_on()
    axes.tick_params(labelsize=6, length=2, pad=1)
    if subjects.search_zone:
        axes.add_patch(Polygon(subjects.search_zone, fill=False, color=_REGION_COLOUR, lw=1, linestyle="--"))
    if frame == subjects.point_frame:
        for name, (x, y) in subjects.point_at.items():
            axes.plot(x, y, "+", color=_REGION_COLOUR, markersize=9)
            _draw_name(axes, name, x, y)


def _draw_name(axes: Axes, name: str, x: float, y: float) -> None:
    label = axes.annotate(escaped(name), (x, y), (2, -2), textcoords="offset points", va="top")
    label.set(color=_REGION_COLOUR, fontsize=7, parse_math=False)
    label.set_path_effects([withStroke(linewidth=1.5, foreground="black")])


def _draw_subjects(axes: Axes, crop_width: float, poses: Array) -> None:
    """Draw the crop, the body's axis and the centre of each subject that was found."""
    is_found = ~np.isnan(poses[:, 0])
    for x, y, length, angle in np.nan_to_num(poses[is_found]):
        corner = x - crop_width / 2, y - crop_width / 2
        crop = Rectangle(corner, crop_width, crop_width, angle=math.degrees(angle), rotation_point="center")
        axes.add_patch(crop)
        crop.set(fill=False, color=_SUBJECT_COLOUR, linewidth=0.8)
        ends = np.array([-0.5, 0.5]) * length
        axes.plot(x + ends * math.cos(angle), y + ends * math.sin(angle), color=_SUBJECT_COLOUR, lw=1)
        axes.plot(x, y, ".", color=_SUBJECT_COLOUR, markersize=4)


def _montage(crops: Sequence[Array]) -> Array:
    """Return the crops in a grid, with white lines between them."""
    height, width, channels = crops[0].shape
    columns = min(len(crops), FRAMES)
    rows = math.ceil(len(crops) / columns)
    sheet = np.full((rows * (height + 1) - 1, columns * (width + 1) - 1, channels), 255, np.uint8)
    for number, crop in enumerate(crops):
        row, column = divmod(number, columns)
        top = row * (height + 1)
        left = column * (width + 1)
        sheet[top : top + height, left : left + width] = crop
    return sheet
