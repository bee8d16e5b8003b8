"""How well footage meets the paper's hypotheses: k and s over position and over time, and s against lag."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.errors import FootageError
from slowsight.fitting.certify import pair_distances
from slowsight.fitting.footage import Clip, Starts, Stretch, random, starts_in
from slowsight.fitting.samples import Reading, both_kinds, fetch
from slowsight.hierarchy import Array
from slowsight.model.fitted import Model
from slowsight.settings.fitting import LayerPlan

_PAIRS = 300
_LAGS = (1, 2, 4, 8, 16, 32, 64)
_THIRDS = (("top", "middle", "bottom"), ("left", "centre", "right"))


def diagnose(model: Model, clips: Sequence[Clip], engine: Engine) -> pd.DataFrame:
    """One row for each layer, ``check`` and ``group``, with k, s and their standard errors."""
    footage = [clip.whole() for clip in clips if not clip.survey.static]
    rows = []
    for plan in model.plans:
        reading = Reading(shared(model.hierarchy.up_to(plan.number)), plan.field)
        groups, tasks = [], []
        for check, group, starts, places in _groups(footage, plan):
            if starts:
                pairs = both_kinds(starts, _PAIRS, len(places), random("diagnose", plan.number, check, group))
                groups.append({"layer": plan.number, "check": check, "group": group})
                tasks.append(Task(pair_distances, fetch(replace(pairs, position=places[pairs.position]), reading)))
        figures = engine.compute(Task(_figures, *tasks), f"Checking layer {plan.number}")
        rows += [group | measured for group, measured in zip(groups, figures, strict=True)]
    if not rows:
        raise FootageError("There is no moving footage to check. Give clips of two frames or more.")
    return pd.DataFrame(rows)


def _groups(footage: Sequence[Stretch], plan: LayerPlan[Any]) -> Iterator[tuple[str, str, list[Starts], Array]]:
    """Each check's groups, with the footage and the positions to draw from."""
    everywhere = np.arange(plan.positions)
    if plan.positions > 1:  # Hypothesis 4.1
        third = [
            (3 * (2 * index + 1)) // (2 * size)
            for index, size in zip(np.divmod(everywhere, plan.grid[1]), plan.grid, strict=True)
        ]
        for row, column in np.ndindex(3, 3):
            if len(places := everywhere[(third[0] == row) & (third[1] == column)]):
                yield ("position", f"{_THIRDS[0][row]} {_THIRDS[1][column]}", starts_in(footage, plan.settings), places)
    for quarter in range(4):  # Stationarity
        parts = [Stretch(s.clip, s.stop * quarter // 4, s.stop * (quarter + 1) // 4) for s in footage]
        yield "time", f"quarter {quarter + 1}", starts_in(parts, plan.settings), everywhere
    for lag in _LAGS:
        yield "lag", str(lag), starts_in(footage, plan.settings.model_copy(update={"lag": lag})), everywhere


def _figures(*distances: Array) -> list[dict[str, float]]:
    def of(far: Array, near: Array) -> dict[str, float]:
        root = np.sqrt(len(far))
        return {
            "k": 1 - far.mean() / 2,
            "k_error": far.std() / 2 / root,
            "s": near.mean(),
            "s_error": near.std() / root,
        }

    return [of(*np.split(both, 2)) for both in distances]
