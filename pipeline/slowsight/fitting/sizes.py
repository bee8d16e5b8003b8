"""How many pairs a layer learns from, and how much memory its solve takes."""

from collections.abc import Sequence
from typing import Any

from slowsight.engines.base import Engine
from slowsight.errors import SettingsError
from slowsight.settings.fitting import LayerPlan
from slowsight.settings.layers import LearnedLayerSettings

CAREFUL_PROBE_PAIRS = 2000


def budget(plan: LayerPlan[LearnedLayerSettings]) -> int | None:
    """The number of similar pairs of patches that a layer learns from. None is all of them."""
    if plan.settings.pairs == "all":
        return None
    if plan.settings.pairs != "auto":
        return plan.settings.pairs
    if plan.settings.basis == "pairs":
        return 500
    return min(40_000, round(8_000 * plan.positions**0.4))  # Larger patches cost more, and are fewer.


def dimensions(plan: LayerPlan[LearnedLayerSettings]) -> int:
    """The size of the layer's eigenproblem."""
    if plan.settings.basis == "pairs":
        return 2 * (budget(plan) or 0)
    return plan.settings.landmarks * len(plan.window.offsets)


def solving_memory(plan: LayerPlan[Any]) -> int:
    """An estimate of the bytes that the layer's eigendecomposition needs: ten float64 matrices and the probe."""
    if plan.number == 1 or plan.settings.basis == "templates":
        return 0
    size = dimensions(plan)
    return int(8 * size * (10 * size + 4 * CAREFUL_PROBE_PAIRS))


def check_memory(plans: Sequence[LayerPlan[Any]], engine: Engine) -> None:
    """Refuse, before any work, a layer whose eigendecomposition cannot fit on any node."""
    largest = max(plans, key=solving_memory)
    if (needed := solving_memory(largest)) > (available := engine.memory):
        setting = "pairs" if largest.settings.basis == "pairs" else "landmarks"
        raise SettingsError(
            f"Solving layer {largest.number} needs about {needed / 1e9:,.1f} GB on one node, and "
            f"{available / 1e9:,.1f} GB is available. Lower {setting}: memory grows with its square."
        )
