"""`Zone`: a named polygon in a picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike

from slowsight.core.arrays import Array

Point = tuple[float, float]


@dataclass(frozen=True)
class Zone:
    """A polygon whose ``points`` are x and y in the upright source's pixels. It can be sent to a task.

    Examples
    --------
    >>> door = Zone("door", ((0, 0), (10, 0), (10, 20), (0, 20)))
    >>> door.contains([[2, 5], [13, 5]]).tolist(), door.signed_distance([[2, 5], [13, 5]]).tolist()
    ([True, False], [-2.0, 3.0])
    """

    name: str
    points: tuple[Point, ...]

    @cached_property
    def polygon(self) -> shapely.Polygon:
        return shapely.Polygon(self.points)

    def contains(self, xy: ArrayLike) -> Array:
        """Return whether each position, ``(..., 2)``, lies in the zone or on its edge. NaN does not."""
        positions = np.asarray(xy, np.float64)
        x = positions[..., 0]
        y = positions[..., 1]
        left, top, right, bottom = self.polygon.bounds
        is_inside = np.asarray((x >= left) & (x <= right) & (y >= top) & (y <= bottom))
        if self.polygon.equals(self.polygon.envelope):
            return is_inside
        # Threads may share a zone, but not a prepared polygon.
        prepared = shapely.polygons(self.polygon.exterior)
        shapely.prepare(prepared)
        is_inside[is_inside] = shapely.intersects_xy(prepared, x[is_inside], y[is_inside])
        return is_inside

    def signed_distance(self, xy: ArrayLike) -> Array:
        """Return the pixels from each position, ``(..., 2)``, to the zone's edge. They are negative inside the zone.

        A position that is NaN gives NaN. This takes far longer than `contains`.
        """
        positions = np.asarray(xy, np.float64)
        is_known = np.isfinite(positions).all(axis=-1)
        distances = np.full(is_known.shape, np.nan)
        distances[is_known] = shapely.distance(self.polygon.exterior, shapely.points(positions[is_known]))
        return np.where(self.contains(positions), -distances, distances)

    def share_in(self, left: float, top: float, width: float, height: float) -> float:
        """Return the share of the zone's area that lies in a box."""
        box = shapely.box(left, top, left + width, top + height)
        return float(self.polygon.intersection(box).area / self.polygon.area)
