"""How many independent features each layer really has on the footage that it was fitted on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines.graph import Task, listed, shared
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitting.footage import Stretch, random, starts_in
from slowsight.model.fitting.samples import Reading, dissimilar_pairs, fetch
from slowsight.settings.fitting import LayerPlan

# A layer is measured on two pairs of patches for each of its features, within these limits.
_LEAST_PAIRS = 128
_MOST_PAIRS = 2048
# A direction whose spread is under this share of the largest is rounding error.
_ROUNDING = 1e-4


def measure(
    hierarchy: Hierarchy, plans: Sequence[LayerPlan[Any]], footage: Sequence[Stretch]
) -> Task[list[dict[str, int]]]:
    """Return the task that gives each learned layer's number, its ``features``, and the ``rank`` of sampled codes."""
    tasks = []
    for plan in plans[1:]:
        count = max(_LEAST_PAIRS, min(2 * plan.settings.features, _MOST_PAIRS))
        rng = random("rank", plan.number)
        pairs = dissimilar_pairs(starts_in(footage, plan.settings), count, plan.positions, rng)
        reading = Reading(shared(hierarchy.up_to(plan.number)), plan.field)
        tasks.append(Task(_rank, fetch(pairs, reading), layer=plan.number))
    return listed(*tasks)


def warning(ranks: Sequence[dict[str, int]]) -> list[str]:
    """Return a note if over half of any layer's features are constant, or repeat the others."""
    deficient = [row for row in ranks if 2 * row["rank"] < row["features"]]
    if not deficient:
        return []
    listed = ", ".join(f"layer {row['layer']} has rank {row['rank']} of {row['features']}" for row in deficient)
    return [
        f"The footage shows too few different pictures for this model: {listed}. Its other features are constant "
        "here, or repeat these. Use more varied footage, or fewer features."
    ]


def _rank(codes: Array, layer: int) -> dict[str, int]:
    vectors = codes.reshape(-1, codes.shape[-1]).astype(np.float64)
    spreads = np.linalg.svd(vectors - vectors.mean(axis=0), compute_uv=False)
    rank = int((spreads > _ROUNDING * spreads[0]).sum())
    return {"layer": layer, "features": vectors.shape[1], "rank": rank}
