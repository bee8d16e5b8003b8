"""How many independent features each layer really has on the footage that it was fitted on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.fitting.footage import Stretch, random, starts_in
from slowsight.fitting.samples import Reading, dissimilar_pairs, fetch
from slowsight.hierarchy import Array
from slowsight.hierarchy.network import Hierarchy
from slowsight.settings.fitting import LayerPlan

_LEAST_PAIRS = 128
_ROUNDING = 1e-4  # A direction whose spread is under this share of the largest is rounding error.


def measure(
    hierarchy: Hierarchy, plans: Sequence[LayerPlan[Any]], footage: Sequence[Stretch], engine: Engine
) -> list[dict[str, int]]:
    """Return each learned layer's number, its ``features``, and the ``rank`` of its codes on sampled patches."""
    tasks = []
    for plan in plans[1:]:
        count, rng = max(_LEAST_PAIRS, 2 * min(plan.settings.features, 1024)), random("rank", plan.number)
        pairs = dissimilar_pairs(starts_in(footage, plan.settings), count, plan.positions, rng)
        tasks.append(Task(_rank, fetch(pairs, Reading(shared(hierarchy.up_to(plan.number)), plan.field))))
    found = engine.compute(Task(_listed, *tasks))
    return [{"layer": plan.number} | figures for plan, figures in zip(plans[1:], found, strict=True)]


def warning(ranks: Sequence[dict[str, int]]) -> list[str]:
    """Return a note if over half of any layer's features are constant, or repeat the others."""
    if not (low := [each for each in ranks if 2 * each["rank"] < each["features"]]):
        return []
    listed = ", ".join(f"layer {each['layer']} has rank {each['rank']} of {each['features']}" for each in low)
    return [
        f"The footage shows too few different pictures for this model: {listed}. Its other features are constant "
        "here, or repeat these. Use more varied footage, or fewer features."
    ]


def _rank(codes: Array) -> dict[str, int]:
    vectors = codes.reshape(-1, codes.shape[-1]).astype(np.float64)
    spreads = np.linalg.svd(vectors - vectors.mean(axis=0), compute_uv=False)
    return {"features": vectors.shape[1], "rank": int((spreads > _ROUNDING * spreads[0]).sum())}


def _listed(*figures: dict[str, int]) -> list[dict[str, int]]:
    return list(figures)
