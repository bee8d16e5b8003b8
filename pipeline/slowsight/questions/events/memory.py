"""A camera's memory of what is usual. A patch is usual if one like it was seen at that place at several other times.

Giving each patch a kernel of its own is the idea of Caponnetto, Poggio and Smale (2008). The rest is ours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slowsight.core.arrays import Array
from slowsight.model import patches
from slowsight.questions.events.distances import Groups
from slowsight.questions.events.looks import Looks
from slowsight.questions.events.percentiles import median, percentile


@dataclass(frozen=True)
class MemoryRule:
    """How samples are grouped, and how a distance becomes a score."""

    # Samples. With fewer, nothing can be called unusual.
    fewest_samples: int = 8
    # The samples of a sitting fall into at least this many groups of consecutive ones, and those of a view too.
    groups: int = 8
    groups_in_view: int = 5
    # Seconds. No group lasts longer, so that several groups have nearly the same light.
    longest_group: float = 150.0
    # A patch is as unusual as its distance from the group that is this near, counting from 1, and leaving out its own.
    rank: int = 3
    # A place's unit is this percentile of its own distances, so water has a large unit and a wall a small one,
    percentile: float = 20.0
    # with these grey levels for rounding, and this share of its contrast for trembling and for shifts of tone.
    floor: float = 0.25
    contrast_share: float = 0.04
    # A change of this share in a place's contrast counts no more than its unit, and nor does a shift by these pixels.
    tone: float = 0.25
    sway: float = 0.25
    # A frame's scores are divided by this percentile of them, which is what noise or shaking adds to the whole picture,
    common: float = 50.0
    # but by no more than this, since a thing may fill the picture.
    most_common: float = 2.0
    # Seconds. A tick is smoothed with its two neighbours if they are at most this far apart, which drops torn frames.
    smoothing: float = 0.5


MEMORY = MemoryRule()

_TICKS_AT_ONCE = 128  # So few keep their distances from all groups in the processor's cache.


class Memory:
    """Samples of a sitting, taken at some ``seconds``, and groups of samples from ``other_times``.

    All are `halved` pictures. There must be `MemoryRule.fewest_samples` of the sitting's. ``gaps`` are the seconds at
    which its recordings begin.
    """

    def __init__(
        self, pictures: Array, seconds: Array, other_times: Sequence[Array] = (), gaps: Sequence[float] = ()
    ) -> None:
        self._seconds = seconds
        self._other_sizes = [len(group) for group in other_times]
        samples = patches.patches_of(np.concatenate([pictures, *other_times]))
        own_samples = samples[:, : len(pictures)]

        self._remember(samples, view_starts=np.array([0]))
        usual = percentile(self._distances(own_samples, seconds), MEMORY.percentile, axis=1)
        self._noise = usual[:, None] + MEMORY.floor
        self._brightness = median(own_samples.mean(axis=2), axis=1)[:, None]
        contrast = median(own_samples.std(axis=2), axis=1)[:, None]
        self._trembling = MEMORY.contrast_share * contrast

        units = (self._noise + self._trembling)[:, 0]
        looks = Looks(pictures, seconds, units, other_times, gaps)
        samples = looks.without_stays(samples)
        self._tolerance = _tolerance(median(samples[:, : len(pictures)], axis=1), units)
        self._remember(_weakened(samples, self._tolerance), looks.view_starts)

    def scores(self, grey: Array, seconds: Array) -> Array:
        """Return how unusual each cell of consecutive grey frames is, ``(n, row, column)``, in its place's unit."""
        scores = []
        for start in range(0, len(grey), _TICKS_AT_ONCE):
            ticks = slice(start, start + _TICKS_AT_ONCE)
            pictures = patches.halved(grey[ticks])
            queries = patches.patches_of(pictures)
            light = median(queries.mean(axis=2) / self._brightness, axis=0)
            distances = self._distances(_weakened(queries, self._tolerance), seconds[ticks])
            ratios = distances / (self._noise + light * self._trembling)
            common = percentile(ratios, MEMORY.common, axis=0)
            scores.append(ratios / np.clip(common, 1, MEMORY.most_common))
        return patches.cells_of(_smoothed(np.concatenate(scores, axis=1), seconds), pictures.shape[1:])

    def _remember(self, samples: Array, view_starts: Array) -> None:
        starts = _group_starts(self._seconds, view_starts)
        self._group_seconds = self._seconds[starts]
        edges = np.concatenate([starts, np.cumsum([len(self._seconds), *self._other_sizes])])
        self._groups = Groups(samples, edges)

    def _distances(self, queries: Array, seconds: Array) -> Array:
        """Return each patch's distance from the nearest sample of the group of `MemoryRule.rank`: ``(place, n)``."""
        own_groups = np.maximum(np.searchsorted(self._group_seconds, seconds, side="right") - 1, 0)
        by_group = self._groups.squared_distances(queries)
        by_group[own_groups, :, np.arange(len(seconds))] = np.inf
        nearest = np.full((MEMORY.rank, *by_group.shape[1:]), np.inf, np.float32)
        for squares in by_group:
            for ranked in nearest:  # Insertion into a sorted list is far faster than sorting along so short an axis.
                further = np.maximum(ranked, squares)
                np.minimum(ranked, squares, out=ranked)
                squares = further
        furthest: Array = np.sqrt(nearest[-1])
        return furthest


def _weakened(patch_rows: Array, tolerance: Array) -> Array:
    """Return patches times their places' `_tolerance`, which is symmetric. Time stays the last axis in memory."""
    products: Array = (tolerance @ patch_rows.mT).mT
    return products


def _tolerance(scene: Array, units: Array) -> Array:
    """Return a matrix for each place that weakens the changes which light and wind make in its usual patch.

    Those lie along the patch's own pattern and along its slopes. A plain place has neither, and loses nothing.
    """
    down, across = patches.slopes(scene)
    changes = np.stack([MEMORY.tone * scene, MEMORY.sway * down, MEMORY.sway * across], axis=1, dtype=np.float64)
    changes -= changes.mean(axis=2, keepdims=True)
    changes /= units[:, None, None]
    pixels = scene.shape[1]
    # This is the inverse square root of 1 + changes.mT @ changes / pixels, found in the span of the three changes.
    variances, axes = np.linalg.eigh(changes @ changes.mT / pixels)
    along_axes = axes.mT @ changes
    roots = np.sqrt(1 + variances)[:, None]
    whitening: Array = np.eye(pixels) - (along_axes.mT / (pixels * roots * (1 + roots))) @ along_axes
    return whitening.astype(np.float32)


def _group_starts(seconds: Array, view_starts: Array) -> Array:
    """Return the first sample of each group. Each view has groups of its own, and so is a new memory."""
    groups = max(MEMORY.groups, (seconds[-1] - seconds[0]) / MEMORY.longest_group)
    starts = []
    for start, stop in pairwise([*view_starts, len(seconds)]):
        count = max(MEMORY.groups_in_view, round(groups * (stop - start) / len(seconds)))
        starts.append(np.linspace(start, stop, count, endpoint=False).astype(np.int64))
    return np.unique(np.concatenate(starts))


def _smoothed(scores: Array, seconds: Array) -> Array:
    """Return the median of each tick's scores, ``(place, n)``, and those of its neighbours where they are close."""
    padded = np.pad(scores, ((0, 0), (1, 1)), mode="reflect")
    before = padded[:, :-2]
    after = padded[:, 2:]
    medians = np.maximum(np.minimum(before, after), np.minimum(np.maximum(before, after), scores))
    steps = np.abs(np.diff(np.pad(seconds, 1, mode="reflect")))
    return np.where(steps[:-1] + steps[1:] <= MEMORY.smoothing, medians, scores)
