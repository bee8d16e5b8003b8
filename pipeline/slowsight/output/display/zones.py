"""A picture of zones on the footage, with axes that count the source's pixels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke

from slowsight.core.arrays import Array
from slowsight.core.errors import DamagedStoreError, SettingsError
from slowsight.core.logs import log
from slowsight.core.polygons import Zone
from slowsight.core.text import escaped
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError, Original
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.stored_scenes import scene_of
from slowsight.corpus.zones import zones_of
from slowsight.output.display.plots import set_title
from slowsight.readers.recording import Box
from slowsight.store.records import ClipRecord

_MOST_PANELS = 24
_MOST_COLUMNS = 4
_LONGEST_SIDE = 1600  # Pixels of each picture that is held for drawing.
_TITLE_LETTERS = 52
_COLOURS = colormaps["Set1"]


def zone_figure(corpus: Corpus, clips: Sequence[ClipRecord]) -> Figure:
    """Draw a panel for each camera, and for each further set of zones among a camera's clips."""
    if not clips:
        raise SettingsError("This store has no clips to draw zones on. Ingest some video first.")
    panels = _panels(corpus, clips)
    if len(panels) > _MOST_PANELS:
        log.warning("The picture shows %d of %d views. Choose others with within.", _MOST_PANELS, len(panels))
        panels = panels[:_MOST_PANELS]
    names = list(dict.fromkeys(zone.name for zones, _ in panels for zone in zones))
    columns = min(math.ceil(math.sqrt(len(panels))), _MOST_COLUMNS)
    rows = math.ceil(len(panels) / columns)
    aspects = [
        height / width / clip.reading.pixel_aspect for _, (clip, *_) in panels for height, width in [_size(clip)]
    ]
    panel_width = 9 if columns == 1 else 5
    figure = Figure((panel_width * columns, rows * (panel_width * min(max(aspects), 1.5) + 0.5)), layout="constrained")
    for number, (zones, same_view) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        _draw_footage(axes, corpus, same_view)
        for zone in zones:
            _draw_zone(axes, zone, _COLOURS(names.index(zone.name) % _COLOURS.N))
    return figure


def _panels(corpus: Corpus, clips: Sequence[ClipRecord]) -> list[tuple[tuple[Zone, ...], list[ClipRecord]]]:
    """Return the zones and the clips of each panel. A recording's regions and subjects share one."""
    by_recording = defaultdict[str, list[ClipRecord]](list)
    for clip in clips:
        by_recording[clip.recording].append(clip)
    panels = defaultdict[tuple[tuple[Zone, ...], str, tuple[int, int]], list[ClipRecord]](list)
    for views in by_recording.values():
        zones = tuple(dict.fromkeys(zone for view in views for zone in zones_of(corpus, view).values()))
        first = views[0]
        # An arena may be nudged between animals, so each recording of subjects is shown.
        camera = first.recording if first.has_track else camera_of(corpus, first).name
        panels[zones, camera, _size(first)].append(first)
    return [(zones, same_view) for (zones, _, _), same_view in panels.items()]


def _size(clip: ClipRecord) -> tuple[int, int]:
    """Return the height and width of the source's picture. Release 0.1.0 did not record them."""
    return clip.reading.source_size or clip.shape[:2]


def _draw_footage(axes: Axes, corpus: Corpus, clips: Sequence[ClipRecord]) -> None:
    clip = clips[-1]  # The latest is the likeliest to still have its source.
    height, width = _size(clip)
    found = _picture(corpus, clip)
    if found:
        pixels, (top, left, box_height, box_width) = found
        height = max(height, top + box_height)
        width = max(width, left + box_width)
        step = math.ceil(max(pixels.shape[:2]) / _LONGEST_SIDE)
        extent = left - 0.5, left + box_width - 0.5, top + box_height - 0.5, top - 0.5
        axes.imshow(np.squeeze(pixels[::step, ::step].copy()), cmap="gray", vmin=0, vmax=255, extent=extent)
    axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect=1 / clip.reading.pixel_aspect)
    axes.set(xlabel="x, source pixels", ylabel="y")
    axes.minorticks_on()
    axes.grid(color="white", alpha=0.25, linewidth=0.5)
    title = f"{camera_of(corpus, clip).name}, {len(clips):,} clips" if len(clips) > 1 else clip.recording
    set_title(axes, title, _TITLE_LETTERS)


def _picture(corpus: Corpus, clip: ClipRecord) -> tuple[Array, Box] | None:
    """Return a picture and the part of the source that it shows: from the source, or else from what is stored."""
    with suppress(NoOriginalError, DamagedStoreError), Original(corpus, clip, corpus.source_of(clip)) as original:
        pixels = original.image(0, whole=True)
        height, width = pixels.shape[:2]
        return pixels, (0, 0, height, width)
    scene = scene_of(corpus, clip)
    if scene:
        height, width = scene.pictures.shape[1:3]
        return scene.pictures[0], (0, 0, height * scene.factor, width * scene.factor)
    is_place_known = clip.reading.source_size and clip.reading.resize == "stretch" and not clip.has_track
    if not (is_place_known and corpus.has_frames(clip)):
        return None
    return corpus.frames(FrameRange.single(clip, 0))[0], clip.reading.crop or (0, 0, *_size(clip))


def _draw_zone(axes: Axes, zone: Zone, colour: tuple[float, float, float, float]) -> None:
    axes.add_patch(Polygon(zone.points, facecolor=(*colour[:3], 0.15), edgecolor=colour, linewidth=1.5))
    # A name at the top edge is not hidden by that of a zone inside this one.
    top = min(y for _, y in zone.points)
    x = np.mean([x for x, y in zone.points if y == top])
    label = axes.annotate(escaped(zone.name), (x, max(top, 0)), (0, -3), textcoords="offset points")
    label.set(ha="center", va="top", color="white", fontsize=9, parse_math=False)
    label.set_path_effects([withStroke(linewidth=2.5, foreground="black")])
