"""How a scene looks from one while to the next, which shows what lasts: a new view, or a visitor who stays.

A look is the median of a few consecutive samples, so it shows only what keeps still.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slowsight.core.arrays import Array
from slowsight.model import patches
from slowsight.questions.events.distances import pairwise_distances


@dataclass(frozen=True)
class LookRule:
    """When looks show a new view, and when they show a stay. Distances are in each place's own unit."""

    # Consecutive samples that make one look.
    samples: int = 5
    # Two looks of a place differ beyond this distance, and a place with this much contrast has something to see.
    differ: float = 4.0
    # Two looks show different views if more than this share of the places with something to see are this far apart.
    moved_share: float = 0.6
    moved: float = 2.0
    # Seconds. A view lasts at least this long. What fills the picture for less is a thing in front of the camera.
    shortest_view: float = 5.0
    # Seconds. What keeps still for longer has become part of the scene.
    longest_stay: float = 1200.0
    # A look that comes on more occasions than this is usual, as a traffic light's are.
    most_occasions: int = 6
    # A look at either end holds a thing if it differs from another in this many places, and is this much rougher.
    fewest_places: int = 12
    rougher: float = 2.0


LOOKS = LookRule()


class Looks:
    """The looks of a `Memory`'s samples. Those from ``other_times``, if there are any, make one more look."""

    def __init__(
        self, pictures: Array, seconds: Array, units: Array, other_times: Sequence[Array], gaps: Sequence[float]
    ) -> None:
        count = len(pictures) // LOOKS.samples
        # The samples that are left over are skipped in the middle, since the two ends tell most.
        self._first_samples = np.linspace(0, len(pictures) - LOOKS.samples, count).astype(np.int64)
        members = self._first_samples[:, None] + np.arange(LOOKS.samples)
        middle = LOOKS.samples // 2
        self._seconds = seconds[members[:, middle]]
        looks = np.sort(pictures[members], axis=1)[:, middle]
        if other_times:
            looks = np.concatenate([looks, np.median(np.concatenate(other_times), axis=0, keepdims=True)])
        self._of_other_times = range(count, len(looks))
        self._patches = patches.patches_of(looks)
        self._distances = pairwise_distances(self._patches) / units[:, None, None]
        self._is_same_view = self._compare_views(units)
        self._view_edges = self._find_view_edges(np.searchsorted(self._seconds, gaps))

    @property
    def view_starts(self) -> Array:
        """The sample with which each view begins. A knock, or a switch to infrared, gives a camera a new view."""
        return self._first_samples[self._view_edges[:-1]]

    def without_stays(self, samples: Array) -> Array:
        """Return patches, ``(place, n, pixel)``, with each that shows a stay replaced by the place's empty look.

        Of a stay that is too long, every second patch is replaced. So the place is usual both with it and without it.
        """
        looks = np.arange(len(self._seconds))
        emptied = self._emptied(LOOKS.longest_stay)
        always_emptied = self._emptied(np.inf) if np.ptp(self._seconds) > LOOKS.longest_stay else emptied
        places = np.flatnonzero(((emptied != looks) | (always_emptied != looks)).any(axis=1))

        nearest = (samples[places] @ patches.directions(self._patches[places, : len(looks)]).mT).argmax(axis=2)
        replacements = emptied[places[:, None], nearest]
        is_spare = (replacements == nearest) & (np.arange(nearest.shape[1]) % 2 == 1)
        replacements = np.where(is_spare, always_emptied[places[:, None], nearest], replacements)
        rows, stays = np.nonzero(replacements != nearest)
        cleared = samples.copy(order="K")
        cleared[places[rows], stays] = self._patches[places[rows], replacements[rows, stays]]
        return cleared

    def _compare_views(self, units: Array) -> Array:
        """Return whether each two looks show the same view."""
        has_contrast = self._patches.std(axis=2) > LOOKS.differ * units[:, None]
        can_tell = has_contrast[:, :, None] | has_contrast[:, None]
        has_moved = can_tell & (self._distances > LOOKS.moved)
        is_same_view: Array = has_moved.sum(axis=0) <= LOOKS.moved_share * can_tell.sum(axis=0)
        return is_same_view

    def _find_view_edges(self, after_gaps: Array) -> list[int]:
        """Return the looks at which the view changes for good or in a gap, between 0 and the number of looks."""
        seconds = self._seconds
        edges = [0]
        for look in range(1, len(seconds)):
            shorter_side = min(seconds[look] - seconds[edges[-1]], seconds[-1] - seconds[look])
            goes_on = self._is_same_view[edges[-1] : look, look : len(seconds)]
            if look in after_gaps:
                goes_on = goes_on[:, 0]
            if shorter_side >= LOOKS.shortest_view and not goes_on.any():
                edges.append(look)
        return [*edges, len(seconds)]

    def _emptied(self, longest: float) -> Array:
        """Return the looks of each place, with the empty look for each stay of at most ``longest`` seconds."""
        by_view = [self._empty_looks(start, stop, longest) for start, stop in pairwise(self._view_edges)]
        return np.concatenate(by_view, axis=1)

    def _empty_looks(self, start: int, stop: int, longest: float) -> Array:
        """Return, for each place and each look of one view, the look that shows the place empty. It may be itself.

        A look is a stay if the place has one other look both before it first comes and after it last comes.
        """
        # A stay at either end may go on beyond it, so its length is known only in a short sitting.
        order = self._closed(start, stop) if np.ptp(self._seconds) <= longest else np.arange(start, stop)
        matches = self._distances[:, order][:, :, order] <= LOOKS.differ
        first = matches.argmax(axis=2)
        last = len(order) - 1 - matches[:, :, ::-1].argmax(axis=2)
        occasions = matches[:, :, 0] + (matches[:, :, 1:] & ~matches[:, :, :-1]).sum(axis=2)
        seconds = self._seconds[np.minimum(order, stop - 1)]
        could_stay = (occasions <= LOOKS.most_occasions) & (seconds[last] - seconds[first] <= longest)

        surrounds = (first[:, None] < first[:, :, None]) & (last[:, None] > last[:, :, None])
        surrounds &= ~matches & could_stay[:, :, None]
        # Of the looks that surround a stay, the empty one reaches furthest, and of those it is the commonest.
        reach = (last - first) * len(order) + matches.sum(axis=2)
        widest = np.where(surrounds, reach[:, None], 0).argmax(axis=2)
        empty = np.where(surrounds.any(axis=2), order[widest], order)
        _, own = np.unique(order, return_index=True)
        return empty[:, own[: stop - start]]

    def _closed(self, start: int, stop: int) -> Array:
        """Return a view's looks in order. If a thing is there at an end, a look without it is put beyond that end.

        So a visitor who is there from the start, or stays to the end, is surrounded too.
        """
        last = stop - 1
        elsewhen = [other for other in self._of_other_times if self._is_same_view[other, [start, last]].all()]
        before = [other for other in (*elsewhen, last) if self._holds_thing(start, other)]
        after = [other for other in (*elsewhen, start) if self._holds_thing(last, other)]
        return np.array([*before[:1], *range(start, stop), *after[:1]])

    def _holds_thing(self, look: int, other: int) -> bool:
        """Return whether a look shows a thing that another lacks. A thing brings edges, and bare ground has few."""
        differs = self._distances[:, look, other] > LOOKS.differ
        own_edges, other_edges = patches.roughness(self._patches[:, [look, other]])[differs].sum(axis=0)
        return bool(differs.sum() >= LOOKS.fewest_places and own_edges > LOOKS.rougher * other_edges)
