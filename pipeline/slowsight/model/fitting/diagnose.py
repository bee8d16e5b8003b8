"""How well footage meets the paper's hypotheses: k and s over position and over time, and s against lag."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.model.fitted import Model
from slowsight.model.fitting.certify import pair_distances
from slowsight.model.fitting.footage import Clip, Starts, Stretch, random, starts_in
from slowsight.model.fitting.samples import Reading, both_kinds, fetch
from slowsight.settings.fitting import LayerPlan

# Pairs of each kind, for each row of the table.
_PAIRS = 300
# Every row is measured on the same clips, and on at most this many.
_MOST_CLIPS = 128
_LAGS = (1, 2, 4, 8, 16, 32, 64)
_ROW_THIRDS = ("top", "middle", "bottom")
_COLUMN_THIRDS = ("left", "centre", "right")


class _Subset(NamedTuple):
    """The footage and the positions that one row of the table is measured on."""

    check: str
    group: str
    starts: list[Starts]
    positions: Array


def diagnose(model: Model, clips: Sequence[Clip], engine: Engine) -> pd.DataFrame:
    """Return one row for each layer, ``check`` and ``group``, with k, s and their standard errors."""
    footage = [clip.whole() for clip in _sample_of(clips)]
    rows = []
    for plan in model.plans:
        reading = Reading(shared(model.hierarchy.up_to(plan.number)), plan.field)
        subsets = [*_by_position(footage, plan), *_by_time(footage, plan), *_by_lag(footage, plan)]
        subsets = [subset for subset in subsets if subset.starts]
        distances = [_distances(subset, plan.number, reading) for subset in subsets]
        measured = engine.compute(Task(_all_figures, *distances), f"Checking layer {plan.number}")
        for subset, figures in zip(subsets, measured, strict=True):
            rows.append({"layer": plan.number, "check": subset.check, "group": subset.group, **figures})
    if not rows:
        raise FootageError("There is no moving footage to check. Give clips of two frames or more.")
    return pd.DataFrame(rows)


def _sample_of(clips: Sequence[Clip]) -> list[Clip]:
    """Return the clips that move, or a sample of them if they are many."""
    moving = [clip for clip in clips if not clip.survey.static]
    if len(moving) <= _MOST_CLIPS:
        return moving
    chosen = random("diagnose", "clips").choice(len(moving), _MOST_CLIPS, replace=False)
    return [moving[index] for index in sorted(chosen)]


def _by_position(footage: Sequence[Stretch], plan: LayerPlan[Any]) -> Iterator[_Subset]:
    """Yield each ninth of the frame, to check Hypothesis 4.1: that every position has the same statistics."""
    if plan.positions == 1:
        return
    grid_rows, grid_columns = plan.grid
    rows, columns = np.divmod(np.arange(plan.positions), grid_columns)
    row_thirds = _third(rows, grid_rows)
    column_thirds = _third(columns, grid_columns)
    starts = starts_in(footage, plan.settings)
    for row, column in np.ndindex(3, 3):
        positions = np.flatnonzero((row_thirds == row) & (column_thirds == column))
        if len(positions):
            yield _Subset("position", f"{_ROW_THIRDS[row]} {_COLUMN_THIRDS[column]}", starts, positions)


def _third(index: Array, size: int) -> Array:
    """Return which third of an axis, 0, 1 or 2, holds the centre of each cell."""
    thirds: Array = (3 * (2 * index + 1)) // (2 * size)
    return thirds


def _by_time(footage: Sequence[Stretch], plan: LayerPlan[Any]) -> Iterator[_Subset]:
    """Yield each quarter of the clips, to check that the footage is stationary."""
    for quarter in range(4):
        parts = []
        for whole in footage:
            parts.append(Stretch(whole.clip, whole.stop * quarter // 4, whole.stop * (quarter + 1) // 4))
        yield _Subset("time", f"quarter {quarter + 1}", starts_in(parts, plan.settings), np.arange(plan.positions))


def _by_lag(footage: Sequence[Stretch], plan: LayerPlan[Any]) -> Iterator[_Subset]:
    for lag in _LAGS:
        settings = plan.settings.model_copy(update={"lag": lag})
        yield _Subset("lag", str(lag), starts_in(footage, settings), np.arange(plan.positions))


def _distances(subset: _Subset, layer: int, reading: Reading) -> Task[Array]:
    """Return the task that gives the distances of dissimilar pairs, followed by as many similar pairs."""
    rng = random("diagnose", layer, subset.check, subset.group)
    pairs = both_kinds(subset.starts, _PAIRS, len(subset.positions), rng)
    pairs = replace(pairs, position=subset.positions[pairs.position])
    return Task(pair_distances, fetch(pairs, reading))


def _all_figures(*subset_distances: Array) -> list[dict[str, float]]:
    return [_figures(distances) for distances in subset_distances]


def _figures(distances: Array) -> dict[str, float]:
    dissimilar, similar = np.split(distances, 2)
    root_pairs = np.sqrt(len(dissimilar))
    return {
        "k": 1 - dissimilar.mean() / 2,
        "k_error": dissimilar.std() / 2 / root_pairs,
        "s": similar.mean(),
        "s_error": similar.std() / root_pairs,
    }
