"""One subject's measures in each bin, in forms that can be added up over the clips that share a bin."""

from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.core.intervals import Intervals
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.measures.animal import Animal
from slowsight.questions.measures.social import company_of
from slowsight.questions.measures.visits import behaviours_of
from slowsight.questions.measures.zones import stays_in
from slowsight.tracking.doubt import REASON


class Sums(NamedTuple):
    """Values by name, for each bin. What cannot be told in a clip is left out. Lengths are in the clip's unit."""

    totals: dict[str, Array]
    firsts: dict[str, Array]  # Seconds from the bin's start until the subject is first in each zone, or NaN.
    begins: Array  # Seconds from the bin's start until its first frame that was asked about, or NaN.


def sums_of(animal: Animal, others: list[Animal], edges: Array | None = None) -> Sums:
    """Return a subject's sums between the ``edges`` of bins, in its clip's seconds. By default, in one bin."""
    bins = _Tally(animal, np.array([0, animal.clock.end]) if edges is None else edges)
    scale = animal.setting.px_per_cm or 1
    company = company_of(animal, others) if others else None
    is_doubtful = animal.corpus.verdicts(FrameRange.whole(animal.clip))[:, REASON] > 0
    masks = behaviours_of(animal, company) | {"doubtful": is_doubtful & animal.is_found}
    totals = {f"{name}_seconds": bins.seconds(mask) for name, mask in masks.items()}

    totals["seconds"] = bins.seconds(animal.is_asked)
    totals["distance"] = bins.sum(animal.path.steps) / scale
    totals["time on the path"] = bins.seconds(animal.path.is_followed)
    totals["length by time"] = totals["seconds"] * animal.body_length / scale
    if company:
        totals["time with another"] = bins.seconds(~np.isnan(company.distance))
        totals["distance by time"] = bins.sum(np.nan_to_num(company.distance) * animal.clock.lengths) / scale

    firsts = {}
    for name, zone in animal.setting.zones.items():
        stays = stays_in(animal, zone)
        totals[f"{name}_seconds"] = bins.seconds(stays.is_inside)
        totals[f"{name}_entries"] = bins.count(stays.entries)
        firsts[name] = bins.first(stays.is_inside)
    return Sums(totals, firsts, bins.first(animal.is_asked))


class _Tally:
    """Sums over the frames that were asked about, in each bin."""

    def __init__(self, animal: Animal, edges: Array) -> None:
        self._animal = animal
        self._clock = animal.clock
        self._edges = edges

    def seconds(self, is_chosen: Array) -> Array:
        """Return how long the chosen frames last in each bin."""
        begins, ends = self._times_of(is_chosen)
        if len(self._edges) == 2:  # The only bin holds all that was asked about.
            return np.asarray((ends - begins).sum(keepdims=True))
        return np.diff(Intervals.between(begins, ends).total_before(self._edges))

    def first(self, is_chosen: Array) -> Array:
        """Return the seconds from each bin's start to its first chosen moment, or NaN if it has none."""
        run_begins, run_ends = self._times_of(is_chosen)
        starts, ends = self._edges[:-1], self._edges[1:]
        upcoming = run_ends.searchsorted(starts + SAME_TIME)
        firsts = np.maximum(np.append(run_begins, np.inf)[upcoming], starts)
        return np.where(firsts < ends - SAME_TIME, firsts - starts, np.nan)

    def count(self, frames: Array) -> Array:
        """Count the frames that begin in each bin."""
        return np.diff(self._clock.starts[frames].searchsorted(self._edges - SAME_TIME))

    def sum(self, values: Array) -> Array:
        """Add up a value of each frame. A frame that lies in two bins is shared between them."""
        starts, ends = self._clock.starts, self._clock.ends
        values = values * self._animal.is_asked
        if len(self._edges) == 2:
            return np.asarray(values.sum(keepdims=True, dtype=float))
        frames = np.maximum(starts.searchsorted(self._edges, side="right") - 1, 0)
        shares_left = np.clip((ends[frames] - self._edges) / (ends[frames] - starts[frames]), 0, 1)
        before_edges: Array = np.cumsum(values, dtype=float)[frames] - shares_left * values[frames]
        return np.diff(before_edges)

    def _times_of(self, is_chosen: Array) -> tuple[Array, Array]:
        """Return when each run of chosen frames begins and ends."""
        runs = self._animal.runs(is_chosen & self._animal.is_asked)
        return self._clock.starts[runs.starts], self._clock.ends[runs.stops - 1]
