"""Picking a few points so that every point is near one of them.

This is weighted k-medoids: a greedy start, and then the swaps of FasterPAM (Schubert and Rousseeuw, 2021).
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array

AreCopies = Callable[[int, int], bool]


@dataclass(frozen=True)
class PickingRule:
    """Which points are rare, and how hard the picks are improved."""

    # In mean distances from a point to its nearest pick. A point that lies farther than this from every pick is rare.
    rare_distance: float = 2.25
    # In the same unit. This much is added, times the share of the picks that rare points have taken already.
    rare_distance_growth: float = 10.0
    # Passes over the points in search of a swap. It bounds the time.
    swap_rounds: int = 8
    # The share of a swap's gain that must be left after its loss, so that rounding alone causes no swap.
    least_net_gain: float = 1e-4
    # The nearest picks whose pixels are compared with a new point's, since comparing reads frames.
    compared_neighbours: int = 4


_RULE = PickingRule()


def pick(distances: Array, weights: Array, merits: Array, count: int, are_copies: AreCopies) -> list[int]:
    """Return up to ``count`` rows of a table of distances, of which no two are copies.

    Each column is a point with a weight, and with a merit of up to 1, which it needs to count as rare. The last rows
    are the same points. Any rows before them are picked already.
    """
    fixed = len(distances) - len(weights)
    picker = _Picker(distances, weights, are_copies)
    earlier = list(range(fixed))
    picks = picker.medoids(earlier, count)
    rare = picker.rare_points(picks, count, merits)
    if rare:
        # Each rare point takes the place of a usual one, so the rest are placed anew.
        picks = picker.medoids(earlier + rare, count - len(rare))

    # A swap may have brought in a copy. Those are dropped, and their places filled.
    distinct = earlier.copy()
    for row in picks[fixed:]:
        if picker.is_new(row, distinct):
            distinct.append(row)
    lacking = fixed + count - len(distinct)
    return picker.add_greedily(distinct, lacking)[fixed:]


class _Picker:
    """Lowers the weighted sum of the distances from each point to its nearest pick."""

    def __init__(self, distances: Array, weights: Array, are_copies: AreCopies) -> None:
        self._distances = distances
        self._weights = weights.astype(np.float32)
        self._are_copies = are_copies
        self._weighted_rows = np.arange(len(distances) - len(weights), len(distances))

    def is_new(self, row: int, picks: Sequence[int]) -> bool:
        """Return whether a point is neither picked nor a copy of a pick."""
        if row in picks:
            return False
        column = row - self._weighted_rows[0]
        nearest = np.argsort(self._distances[picks, column])[: _RULE.compared_neighbours]
        return not any(self._are_copies(row, picks[place]) for place in nearest)

    def medoids(self, fixed: list[int], count: int) -> list[int]:
        """Return the fixed picks, and up to ``count`` more."""
        return self._swap(self.add_greedily(fixed, count), len(fixed))

    def add_greedily(self, picks: list[int], count: int) -> list[int]:
        """Add the points that lower the sum most, one by one.

        A point's gain only falls as picks are added. So only the point with the best earlier gain is weighed again.
        """
        picks = picks.copy()
        wanted = len(picks) + count
        to_nearest = self._to_nearest(picks)
        queue = [(-np.inf, int(row)) for row in self._weighted_rows]  # A heap gives the least, so gains are negated.
        while queue and len(picks) < wanted:
            _, row = heapq.heappop(queue)
            gain = float(np.maximum(to_nearest - self._distances[row], 0) @ self._weights)
            entry = -gain, row
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
            elif self.is_new(row, picks):
                picks.append(row)
                to_nearest = np.minimum(to_nearest, self._distances[row])
        return picks

    def rare_points(self, picks: list[int], count: int, merits: Array) -> list[int]:
        """Return up to half of ``count`` points that lie far from all picks, however little they weigh."""
        to_nearest = self._to_nearest(picks)
        mean_distance = np.average(to_nearest, weights=self._weights)
        rare: list[int] = []
        while len(rare) < count // 2:
            threshold = mean_distance * (_RULE.rare_distance + _RULE.rare_distance_growth * len(rare) / count)
            rarities = to_nearest * merits
            farthest = rarities.argmax()
            if rarities[farthest] <= threshold:
                break
            row = int(self._weighted_rows[farthest])
            if self.is_new(row, picks + rare):
                rare.append(row)
                to_nearest = np.minimum(to_nearest, self._distances[row])
            to_nearest[farthest] = 0
        return rare

    def _swap(self, picks: list[int], fixed: int) -> list[int]:
        """Swap picks after the fixed ones for other points, for as long as a swap lowers the sum."""
        picks = picks.copy()
        if len(picks) == fixed:
            return picks
        weights = self._weights
        owners, to_nearest, to_second = self._nearest_two(picks, np.arange(len(weights)))
        tries_since_swap = 0
        for row in np.tile(self._weighted_rows, _RULE.swap_rounds).tolist():
            tries_since_swap += 1
            if tries_since_swap > len(self._weighted_rows):
                break
            to_row = self._distances[row]
            with_row = np.minimum(to_row, to_nearest)
            gain = (to_nearest - with_row) @ weights
            # The points of the pick that leaves go to the new one, or to their second nearest.
            without_owner = np.minimum(to_row, to_second)
            losses = np.bincount(owners, (without_owner - with_row) * weights, len(picks))
            leaving = fixed + int(losses[fixed:].argmin())
            if losses[leaving] < (1 - _RULE.least_net_gain) * gain:
                affected = np.flatnonzero(np.minimum(to_row, self._distances[picks[leaving]]) <= to_second)
                picks[leaving] = row
                owners[affected], to_nearest[affected], to_second[affected] = self._nearest_two(picks, affected)
                tries_since_swap = 0
        return picks

    def _to_nearest(self, picks: Sequence[int]) -> Array:
        """Return each weighted point's distance to its nearest pick. With no picks, it is the largest distance."""
        distances: Array = self._distances[picks].min(axis=0, initial=self._distances.max())
        return distances

    def _nearest_two(self, picks: list[int], columns: Array) -> tuple[Array, Array, Array]:
        """Return the nearest pick of some points, the distance to it, and the distance to the second nearest."""
        distances = self._distances[np.ix_(np.array(picks), columns)]
        owners = distances.argmin(axis=0)
        to_nearest = distances.min(axis=0)
        distances[owners, np.arange(len(columns))] = np.inf
        return owners, to_nearest, distances.min(axis=0)
