"""A shortlist of near points, without comparing each with every other.

The points are sorted into cells by k-means, and each probe visits only the nearest few cells: an inverted file.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.spool import places_by_label
from slowsight.engines.threads import stop_if_cancelled

_BLOCK_DISTANCES = 1 << 17


@dataclass(frozen=True)
class InvertedFileRule:
    """How n points are sorted into about √n cells."""

    # Up to this many points share one cell, so every pair is compared.
    one_cell: int = 1024
    # Rounds of k-means.
    rounds: int = 2
    # Cells that each probe of `near_blocks` visits.
    visited: int = 6


INVERTED_FILE = InvertedFileRule()


class NearBlock(NamedTuple):
    """Some probes' numbers, the increasing numbers of points that may be near them, and the squared distances."""

    probes: Array
    points: Array
    distances: Array


class InvertedFile:
    """Points that are sorted into cells."""

    def __init__(self, points: Array) -> None:
        count = 1 if len(points) <= INVERTED_FILE.one_cell else math.isqrt(len(points))
        self._points = points
        self._centres = k_means(points, count, INVERTED_FILE.rounds)
        self._cells = _cells(points, self._centres)

    def near_blocks(self, probes: Array, visited: int) -> Iterator[NearBlock]:
        """Yield the distances from the points of each cell to the probes that visit it. Each visits so many cells."""
        visits = nearest_centres(probes, self._centres, visited)
        for cell, visit_numbers in places_by_label(visits.ravel()).items():
            members = self._cells.get(cell)
            if members is None:
                continue
            stop_if_cancelled()
            visitors = visit_numbers // visits.shape[1]
            points = self._points[members]
            in_a_block = max(_BLOCK_DISTANCES // len(members), 1)
            for first in range(0, len(visitors), in_a_block):
                block = visitors[first : first + in_a_block]
                yield NearBlock(block, members, squared_distances(probes[block], points))


def near_blocks(points: Array, probes: Array) -> Iterator[NearBlock]:
    """Yield the distances from some probes to the points that may be near them."""
    if len(points) and len(probes):
        yield from InvertedFile(points).near_blocks(probes, INVERTED_FILE.visited)


def k_means(points: Array, count: int, rounds: int) -> Array:
    """Return up to ``count`` centres, which start at evenly spaced points."""
    centres = points[np.unique(np.arange(count) * len(points) // count)]
    for _ in range(rounds):
        centres = np.stack([points[members].mean(axis=0) for members in _cells(points, centres).values()])
    return centres


def _cells(points: Array, centres: Array) -> dict[int, Array]:
    """Return the numbers of the points that are nearest to each centre, if it has any."""
    return places_by_label(nearest_centres(points, centres, 1)[:, 0])


def nearest_centres(points: Array, centres: Array, count: int) -> Array:
    """Return the numbers of each point's ``count`` nearest centres, or of all if there are no more."""
    nearest = np.empty((len(points), min(count, len(centres))), np.int64)
    half_squares = np.square(centres).sum(axis=1) / 2
    in_a_block = max(_BLOCK_DISTANCES // len(centres), 1)
    for first in range(0, len(points), in_a_block):
        nearness = points[first : first + in_a_block] @ centres.T
        nearness -= half_squares
        rows = np.arange(len(nearness))
        for place in range(nearest.shape[1]):  # For a few, this is quicker than a partition.
            best = nearness.argmax(axis=1)
            nearest[first + rows, place] = best
            nearness[rows, best] = -np.inf
    return nearest


def squared_distances(first: Array, second: Array) -> Array:
    """Return the squared distance from each row of one array to each row of another."""
    distances: Array = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return distances


def projected(vectors: Array, length: int) -> Array:
    """Return shorter vectors that are about as far apart, by a matrix of random signs (Achlioptas, 2003)."""
    signs = _random_signs(vectors.shape[1], length)
    short: Array = vectors.astype(np.float32, copy=False) @ signs / np.float32(length**0.5)
    return short


@lru_cache(maxsize=8)
def _random_signs(rows: int, columns: int) -> Array:
    signs: Array = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (rows, columns))
    return signs
