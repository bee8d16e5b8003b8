"""The distance between two patches, once a change of light is taken out.

It is the grey levels, as a root mean square, by which one patch differs from another that is lit to match it.
"""

from itertools import pairwise

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.model.patches import PATCH_PIXELS, directions, energies

# Plain numbers would turn the compiled arithmetic into float64.
_ZERO = np.float32(0)
_ONE = np.float32(1)
_PIXEL_SHARE = np.float32(1 / PATCH_PIXELS)


class Groups:
    """Patches, ``(place, n, pixel)``, in groups of consecutive ones that lie between some ``edges``."""

    def __init__(self, patches: Array, edges: Array) -> None:
        self._directions = np.ascontiguousarray(directions(patches).mT)
        self._edges = edges
        self._energies = _group_medians(energies(patches), edges)

    def squared_distances(self, queries: Array) -> Array:
        """Return how far each query is from the nearest patch of each group at its place: ``(group, place, n)``."""
        squares = np.zeros((len(self._edges) - 1, *queries.shape[:2]), np.float32)
        by_pixel = np.ascontiguousarray(queries.mT)
        _fill_squares(by_pixel, energies(queries), self._directions, self._edges, self._energies, squares)
        return squares


def pairwise_distances(patches: Array) -> Array:
    """Return the distance between every two patches of each place: ``(place, n, n)``."""
    one_way = Groups(patches, np.arange(patches.shape[1] + 1)).squared_distances(patches).swapaxes(0, 1)
    both_ways: Array = np.sqrt(np.maximum(one_way, one_way.mT, order="C"))
    return both_ways


def _group_medians(values: Array, edges: Array) -> Array:
    """Return the median of each group of columns: ``(place, group)``."""
    ordered = values.copy()
    for start, stop in pairwise(edges):
        ordered[:, start:stop].sort()
    twice_middles = edges[:-1] + edges[1:] - 1
    medians: Array = (ordered[:, twice_middles // 2] + ordered[:, (twice_middles + 1) // 2]) / 2
    return np.ascontiguousarray(medians)


@jit
def _fill_squares(
    queries: Array, energy: Array, unit_patches: Array, edges: Array, group_energy: Array, squares: Array
) -> None:
    """Fill in ``squares``, which begin as zeros. Patches are ``(place, pixel, n)``, so that the loops vectorise."""
    groups, places, count = squares.shape
    for place in range(places):
        for group in range(groups):
            row = squares[group, place]  # It first holds the greatest projection on any of the group's directions.
            for sample in range(edges[group], edges[group + 1]):
                for query in range(count):
                    projection = _ZERO
                    for pixel in range(PATCH_PIXELS):
                        projection += unit_patches[place, pixel, sample] * queries[place, pixel, query]
                    row[query] = projection if projection > row[query] else row[query]
            other = group_energy[place, group]
            for query in range(count):
                own = energy[place, query]
                residue = own - row[query] * row[query]
                # Brightening a darker patch also magnifies its noise, which is allowed for.
                share = (other + other) / (other + own) if other < own else _ONE
                row[query] = share * residue * _PIXEL_SHARE if residue > _ZERO else _ZERO
