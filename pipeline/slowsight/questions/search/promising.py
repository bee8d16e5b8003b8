"""Which frames an encoder should see next, to improve a query's hits.

The process that filled in the vectors also gives each frame's cosine with the query, and how sure that is. The most
promising frame is the one with the greatest expected improvement, as in Bayesian optimisation.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from slowsight.core.arrays import Array
from slowsight.corpus.ranges import FrameRange
from slowsight.features.encoders.filling import Estimate, Process
from slowsight.features.encoders.looking import Place
from slowsight.questions.search.hits import Hit

# A stretch with few seen frames says little of how much its cosines vary. All the stretches count as this many more.
_BORROWED_FRAMES = 2
_LEAST_SCALE = 1e-12  # Where all the seen frames are equally far, the least sure frame is then the most promising.


class Measured(NamedTuple):
    """A range's cosines with the query, and whether the encoder has seen each frame. Both change as it sees more."""

    frames: FrameRange
    cosines: Array
    was_seen: Array

    def rows_of(self, block: FrameRange) -> Array:
        """Return the rows of those frames of a block that show the subject."""
        return block.start - self.frames.start + np.flatnonzero(block.found())

    def has_unseen(self, block: FrameRange) -> bool:
        return not self.was_seen[self.rows_of(block)].all()


class Stretch:
    """A block of a numbered range, whose cosines are estimated from those that were seen."""

    def __init__(self, number: int, measured: Measured, block: FrameRange, codes: Array) -> None:
        self.number = number
        self.clip = block.clip
        self._measured = measured
        self._rows = measured.rows_of(block)
        self.frames = measured.frames.start + self._rows
        self._process = Process(codes, int(self.was_seen.sum()))

    @property
    def was_seen(self) -> Array:
        was_seen: Array = self._measured.was_seen[self._rows]
        return was_seen

    def estimate(self, was_seen: Array) -> Estimate:
        """Return the cosines and their doubts. A frame that is yet to be seen counts with its present estimate."""
        return self._process.estimate(self._measured.cosines[self._rows], was_seen)

    def fill_in(self) -> None:
        self._measured.cosines[self._rows] = self.estimate(self.was_seen).values


def most_promising(stretches: Sequence[Stretch], shown: Mapping[Hit, float], count: int) -> list[Place]:
    """Return up to ``count`` unseen frames, given the hits that would be shown and each one's greatest cosine.

    Each frame is chosen as if those before it had turned out as expected.
    """
    if not stretches or not shown:
        return []
    was_seen = [stretch.was_seen for stretch in stretches]
    estimates = [stretch.estimate(seen) for stretch, seen in zip(stretches, was_seen, strict=True)]
    scales = _scales(estimates, was_seen)
    shortfalls = [
        (_to_beat(stretch, shown) - estimate.values).clip(0)
        for stretch, estimate in zip(stretches, estimates, strict=True)
    ]

    def improvements(number: int, doubts: Array) -> Array:
        return _expected_improvement(shortfalls[number], scales[number] * doubts)

    gains = [improvements(number, estimate.doubts) for number, estimate in enumerate(estimates)]
    places = []
    for _ in range(count):
        number = int(np.argmax([gain.max() for gain in gains]))
        row = int(gains[number].argmax())
        if gains[number][row] <= 0:
            break
        stretch = stretches[number]
        places.append((stretch.clip, int(stretch.frames[row])))
        was_seen[number][row] = True
        gains[number] = improvements(number, stretch.estimate(was_seen[number]).doubts)
    return places


def _scales(estimates: Sequence[Estimate], was_seen: Sequence[Array]) -> Array:
    """Return the factor by which each stretch's doubts become variances."""
    misfits = np.array([estimate.misfit for estimate in estimates])
    counts = np.array([max(seen.sum() - 1, 0) for seen in was_seen])  # One frame goes to finding the mean.
    overall = max(misfits.sum() / max(counts.sum(), 1), _LEAST_SCALE)
    scales: Array = (misfits + _BORROWED_FRAMES * overall) / (counts + _BORROWED_FRAMES)
    return scales


def _to_beat(stretch: Stretch, shown: Mapping[Hit, float]) -> Array:
    """Return the cosine above which each frame would change the answer: its own hit's, or else the worst hit's."""
    cosines = np.full(len(stretch.frames), min(shown.values()))
    for hit, cosine in shown.items():
        if hit.range_number == stretch.number:
            cosines[(hit.start <= stretch.frames) & (stretch.frames < hit.stop)] = cosine
    return cosines


def _expected_improvement(shortfalls: Array, variances: Array) -> Array:
    """Return the mean of what normal errors leave over, once they have made up for the shortfalls."""
    deviations = np.sqrt(variances.clip(0))
    z = -shortfalls / np.where(deviations > 0, deviations, 1)
    gains: Array = deviations * (z * ndtr(z) + np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi))
    return gains
