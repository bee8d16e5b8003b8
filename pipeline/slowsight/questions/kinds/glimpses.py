"""The few boxes that show an event's thing. At its peak it may be half in view, so other moments are added."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.questions.events.places import CellEdges
from slowsight.questions.events.things import THINGS


@dataclass(frozen=True)
class GlimpseRule:
    """Which boxes are cut for an event."""

    # The moments that are tried, evenly spread over the bout.
    tried: int = 8
    # Of these, the ones where the thing is largest are shown beside the peak.
    added: int = 2
    # A box is widened until its longer side is at most this many times its shorter, since the network squeezes it.
    most_aspect: float = 2


GLIMPSES = GlimpseRule()


class Glimpse(NamedTuple):
    """A box in a frame, in the upright source's pixels."""

    frame: int
    left: int
    top: int
    width: int
    height: int

    def cut_from(self, picture: Array, scale: Array, origin: Array) -> Array:
        """Return the box from a picture in which the source's ``(y, x)`` lies at ``origin + scale × (y, x)``."""
        size = np.array([self.height, self.width], float)
        middle = origin + scale * (np.array([self.top, self.left]) + size / 2)
        bounds = np.array(picture.shape[:2])
        size = np.ceil(scale * np.maximum(size, size.max() / GLIMPSES.most_aspect)).clip(1, bounds).astype(int)
        top, left = (middle - size / 2).round().clip(0, bounds - size).astype(int)
        return picture[top : top + size[0], left : left + size[1]]


def glimpses_of(bout: Any, novelty: xr.DataArray, edges: CellEdges) -> list[Glimpse]:
    """Return the glimpses of a row of `events`, in order of time."""
    peak = Glimpse(*(int(getattr(bout, name)) for name in Glimpse._fields))
    is_in_rows = (edges.y[1:] > peak.top) & (edges.y[:-1] < peak.top + peak.height)
    is_in_columns = (edges.x[1:] > peak.left) & (edges.x[:-1] < peak.left + peak.width)
    is_in_peak = np.outer(is_in_rows, is_in_columns)

    length = bout.stop_frame - bout.start_frame
    tried = bout.start_frame + ((np.arange(GLIMPSES.tried) + 0.5) * length / GLIMPSES.tried).astype(int)
    frames = np.setdiff1d(tried, [peak.frame])
    found = []
    for frame, scores in zip(frames.tolist(), novelty[frames].values, strict=True):
        is_thing = _thing_at(np.nan_to_num(scores), is_in_peak)
        for cells in ndimage.find_objects(is_thing.astype(np.uint8)):
            found.append(Glimpse(frame, **edges.box(*cells)))
    # A plain thing may be unusual only along its outline, so its box tells its size better than its cells do.
    found.sort(key=lambda glimpse: glimpse.width * glimpse.height, reverse=True)
    return sorted([peak, *found[: GLIMPSES.added]])


def _thing_at(scores: Array, is_in_peak: Array) -> Array:
    """Return the unusual cells that are joined to the strongest one in the peak's box. Others may be another thing."""
    own_scores = scores * is_in_peak
    if own_scores.max() < THINGS.reached:
        return np.zeros(scores.shape, bool)
    labels, _ = ndimage.label(scores > THINGS.unusual, np.ones((3, 3)))
    is_thing: Array = labels == labels.flat[own_scores.argmax()]
    return is_thing
