"""A picture of where each camera is busy."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from slowsight.core.errors import FootageError
from slowsight.corpus.corpus import Corpus
from slowsight.output.display.plots import set_title
from slowsight.output.display.zones import zone_figure
from slowsight.questions.events.events import Busy
from slowsight.questions.events.places import CellEdges

_TITLE_LETTERS = 52
_LEAST_PERCENT = 1.0  # The scale reaches this far even where nothing happened.


def busy_figure(corpus: Corpus, cameras: Sequence[Busy]) -> Figure:
    """Draw each camera's scene and zones, under the share of the time for which a thing was in each cell."""
    if not cameras:
        raise FootageError("There is no picture of where things happen, since none of these clips has a fixed scene.")
    figure = zone_figure(corpus, [camera.clip for camera in cameras])
    # The regions of one recording share a panel.
    recordings = dict.fromkeys(camera.clip.recording for camera in cameras)
    panels = dict(zip(recordings, figure.axes, strict=False))
    for recording, axes in panels.items():
        own = [camera for camera in cameras if camera.clip.recording == recording]
        scale = Normalize(0, max(_LEAST_PERCENT, *(100 * camera.shares.max() for camera in own)))
        for camera in own:
            edges = CellEdges.of(corpus, camera.clip)
            percents = np.ma.masked_equal(100 * camera.shares, 0)
            mesh = axes.pcolormesh(edges.x - 0.5, edges.y - 0.5, percents, norm=scale, cmap="plasma", alpha=0.55)
        figure.colorbar(mesh, ax=axes, label="% of the time with a thing in it", shrink=0.8)
        set_title(axes, ", ".join(camera.name for camera in own), _TITLE_LETTERS)
    return figure
