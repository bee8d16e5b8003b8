"""Two scores by which to compare models: one from time alone, and one from labels. Both are ours.

Each asks how many wrong frames lie nearer to a frame than a right one does, and takes the mean of log₂(1 + that
count). So lower is better, and 0 is perfect.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.errors import FootageError
from slowsight.fitting.footage import Labelled, Stretch, random, starts_in
from slowsight.fitting.samples import Pairs, Reading, fetch, labelled_frames, similar_pairs
from slowsight.hierarchy import Array
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.network import Hierarchy
from slowsight.settings.fitting import LayerPlan

_PARTNER_LAG = 8  # frames, in the score that `SlowKernel.score` gives
_NEIGHBOURS = 32  # Frames this near in one clip are neither right nor wrong, and nor are those within four lags.
_PAIRS, _LABELLED_PIXELS = 600, 1 << 22
_TIE = 1e-9  # A wrong frame that is just as near counts, or a model that tells nothing apart would be perfect.


@dataclass(frozen=True, eq=False)
class Trial:
    """Patches to embed, and how to score their codes. ``scoring`` gives one score for each clip or range."""

    pairs: Pairs
    field: Window
    scoring: Callable[[Array], Array]

    def codes(self, layers: Task[Hierarchy]) -> Task[Array]:
        return fetch(self.pairs, Reading(layers, self.field))

    def of(self, hierarchy: Hierarchy) -> Task[Array]:
        return Task(_call, self.codes(shared(hierarchy)), function=self.scoring)


def _call(codes: Array, function: Callable[[Array], Array]) -> Array:
    return function(codes)


def label_free_trial(footage: Sequence[Stretch], plan: LayerPlan[Any], key: str) -> Trial:
    """A patch's right match is its partner one lag later or earlier. The other sampled patches are wrong ones."""
    pairs = similar_pairs(starts_in(footage, plan.settings), _PAIRS, plan.positions, random(key))
    lag = np.tile(pairs.frame[1] - pairs.frame[0], 2)
    places = _Places(pairs.clip.ravel(), pairs.frame.ravel(), np.tile(pairs.position, 2))
    return Trial(pairs, plan.field, partial(_partner_scores, places=places, lag=lag))


def label_free_score(hierarchy: Hierarchy, footage: Sequence[Stretch], top: LayerPlan[Any], engine: Engine) -> float:
    """Return the score of whole frames. Its lag is fixed, so that models with different lags can be compared."""
    plan = replace(top, settings=top.settings.model_copy(update={"lag": _PARTNER_LAG}))
    starts = starts_in(footage, plan.settings)
    if not starts or (len(starts) == 1 and starts[0].clip.survey.frames <= 2 * _NEIGHBOURS):
        raise FootageError(
            f"The score needs two moving clips of over {_PARTNER_LAG} frames, or one of over {2 * _NEIGHBOURS}."
        )
    return float(engine.compute(label_free_trial(footage, plan, "score").of(hierarchy)).mean())


def labelled_trial(ranges: Sequence[Labelled], top: LayerPlan[Any], key: str) -> Trial | None:
    """Leave one range out: a frame's right match is the nearest of its label in any other range, apart in time.

    Return None if no frame has both a right match and a wrong one.
    """
    count = max(50, min(_PAIRS, _LABELLED_PIXELS // math.prod(top.field.size) // 2))
    drawn = labelled_frames(ranges, count, random(key))
    places = _Places(drawn.clip, drawn.pairs.frame.ravel(), np.zeros_like(drawn.clip))
    lags = np.array([top.settings.lag_in_frames(each.stretch.clip.rate) for each in ranges])[drawn.range]
    rivals = places.apart(lags) & (drawn.range[:, None] != drawn.range)
    same = drawn.label[:, None] == drawn.label
    right, wrong = rivals & same, rivals & ~same
    if not (right.any(axis=1) & wrong.any(axis=1)).any():
        return None
    return Trial(drawn.pairs, top.field, partial(_label_scores, right=right, wrong=wrong, unit=drawn.range))


class _Places(NamedTuple):
    clip: Array
    frame: Array
    position: Array

    def apart(self, frames: Array) -> Array:
        """Return, for each patch, the others that are from another clip or over so many frames away.

        Of a patch that was drawn several times, only the first counts.
        """
        first = np.zeros(len(self.clip), bool)
        first[np.unique(np.column_stack(self), axis=0, return_index=True)[1]] = True
        far: Array = (self.clip[:, None] != self.clip) | (np.abs(self.frame[:, None] - self.frame) > frames[:, None])
        return far & first


def _partner_scores(codes: Array, places: _Places, lag: Array) -> Array:
    squared, rows = _squared_distances(codes), np.arange(len(lag))
    to_partner = squared[rows, np.roll(rows, len(rows) // 2)]
    return _mean_by(places.clip, _surprise(squared, to_partner, places.apart(np.maximum(4 * lag, _NEIGHBOURS))))


def _label_scores(codes: Array, right: Array, wrong: Array, unit: Array) -> Array:
    squared, tested = _squared_distances(codes), right.any(axis=1) & wrong.any(axis=1)
    to_right = np.where(right, squared, np.inf).min(axis=1)
    return _mean_by(unit[tested], _surprise(squared, to_right, wrong)[tested])


def _squared_distances(codes: Array) -> Array:
    vectors = codes.reshape(2 * codes.shape[1], -1).astype(np.float64)
    squares = np.einsum("ij,ij->i", vectors, vectors)
    squared: Array = squares[:, None] + squares - 2 * vectors @ vectors.T
    return squared


def _surprise(squared: Array, to_right: Array, wrong: Array) -> Array:
    surprise: Array = np.log2(1 + ((squared <= to_right[:, None] + _TIE) & wrong).sum(axis=1))
    return surprise


def _mean_by(unit: Array, values: Array) -> Array:
    _, index = np.unique(unit, return_inverse=True)
    return np.bincount(index, values) / np.bincount(index)
