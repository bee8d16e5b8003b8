"""Where a subject spent its time: the seconds in each cell of a grid over its arena."""

from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.questions.measures.animal import Animal

_CELLS = 40  # Along the longer side of the arena.


class Occupancy(NamedTuple):
    """The seconds in each cell, by y and x, and the cells' edges in the source's pixels."""

    seconds: Array
    x_edges: Array
    y_edges: Array


def occupancy(animal: Animal) -> Occupancy:
    """Return the time that the smoothed path spends in each cell. The cells are about square as they are shown."""
    assert animal.clip.reading.arena
    top, left, height, width = animal.clip.reading.arena
    shown_height = height / animal.clip.reading.pixel_aspect
    side = max(width, shown_height) / _CELLS
    x_edges = np.linspace(left - 0.5, left + width - 0.5, max(round(width / side), 1) + 1)
    y_edges = np.linspace(top - 0.5, top + height - 0.5, max(round(shown_height / side), 1) + 1)
    is_counted = animal.is_asked & animal.is_found
    x, y = animal.path.xy[is_counted].T
    places = np.clip(y, y_edges[0], y_edges[-1]), np.clip(x, x_edges[0], x_edges[-1])
    seconds, _, _ = np.histogram2d(*places, bins=(y_edges, x_edges), weights=animal.clock.lengths[is_counted])
    return Occupancy(seconds, x_edges, y_edges)
