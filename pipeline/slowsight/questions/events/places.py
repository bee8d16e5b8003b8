"""Where a clip's cells lie in its source's picture, and which of them a question watches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from slowsight.core.arrays import Array
from slowsight.core.polygons import Zone
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.source_views import stored_layout
from slowsight.model.patches import grid_of
from slowsight.store.records import ClipRecord


class CellEdges(NamedTuple):
    """The edges of a clip's rows and columns of cells, in the upright source's pixels."""

    y: Array
    x: Array

    @classmethod
    def of(cls, corpus: Corpus, clip: ClipRecord) -> "CellEdges":
        region, inner = stored_layout(clip, corpus.source_of(clip))
        top, left, height, width = region or (0, 0, *clip.shape[:2])
        rows, columns = grid_of(clip.shape)
        return cls(
            _edges(rows, clip.shape[0], inner[0], top, height), _edges(columns, clip.shape[1], inner[1], left, width)
        )

    def box(self, rows: slice, columns: slice) -> dict[str, int]:
        """Return the box of some cells."""
        left, right = np.rint(self.x[[columns.start, columns.stop]]).astype(int).tolist()
        top, bottom = np.rint(self.y[[rows.start, rows.stop]]).astype(int).tolist()
        return {"left": left, "top": top, "width": right - left, "height": bottom - top}

    def watched(self, inside: Sequence[Zone] | None, outside: Sequence[Zone]) -> Array:
        """Return which cells lie in one of the zones ``inside``, unless that is None, and touch none ``outside``."""
        is_watched = np.full((len(self.y) - 1, len(self.x) - 1), inside is None)
        for zone in inside or ():
            shares = self._shares_in(zone)
            is_watched |= shares > shares.max() / 2  # So a zone that is smaller than a cell still has one.
        for zone in outside:
            is_watched &= self._shares_in(zone) == 0
        return is_watched

    def _shares_in(self, zone: Zone) -> Array:
        """Return the share of each cell that lies in a zone."""
        cells = shapely.box(self.x[:-1], self.y[:-1, None], self.x[1:], self.y[1:, None])
        shares: Array = shapely.area(shapely.intersection(cells, zone.polygon)) / np.maximum(shapely.area(cells), 1e-9)
        return shares


def _edges(cells: int, stored_side: int, inner: slice, source_start: int, source_length: int) -> Array:
    """Return the edges of cells along one side. Those in the black bars beside a padded picture lie on its edge."""
    first, stop, _ = inner.indices(stored_side)
    stored = np.linspace(0, stored_side, cells + 1)
    edges: Array = np.interp(stored, [first, stop], [source_start, source_start + source_length])
    return edges
