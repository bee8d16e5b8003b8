"""How many pairs a layer learns from, and how much memory its solve takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from slowsight.core.errors import SettingsError
from slowsight.engines.base import Engine
from slowsight.settings.fitting import LayerPlan
from slowsight.settings.layers import LearnedLayerSettings

# Pairs of each kind in the probe of a layer that depends on b.
CAREFUL_PROBE_PAIRS = 2000
_FLOAT64_BYTES = 8
# A solve holds about this many square matrices of the eigenproblem's size.
_SOLVER_MATRICES = 10
# Bytes. A process needs this much to start, and asking an engine for its memory takes a slow import.
_SURELY_AVAILABLE = 200e6


@dataclass(frozen=True)
class AutoBudget:
    """How many similar pairs a layer learns from, when ``pairs`` is "auto"."""

    # Pairs for the basis of Proposition 5.2, whose eigenproblem grows with them.
    pairs_basis: int = 500
    # Pairs for a layer with one position. Its patches are the largest, and cost the most.
    one_position: int = 8_000
    # The budget grows with this power of the number of positions.
    growth: float = 0.4
    most_pairs: int = 40_000


AUTO_BUDGET = AutoBudget()


def budget(plan: LayerPlan[LearnedLayerSettings]) -> int | None:
    """Return the number of similar pairs of patches that a layer learns from, or None for all of them."""
    if plan.settings.pairs == "all":
        return None
    if plan.settings.pairs != "auto":
        return plan.settings.pairs
    if plan.settings.basis == "pairs":
        return AUTO_BUDGET.pairs_basis
    pairs = round(AUTO_BUDGET.one_position * plan.positions**AUTO_BUDGET.growth)
    return min(pairs, AUTO_BUDGET.most_pairs)


def dimensions(plan: LayerPlan[LearnedLayerSettings]) -> int:
    """Return the size of the layer's eigenproblem."""
    if plan.settings.basis == "pairs":
        return 2 * (budget(plan) or 0)
    return plan.settings.landmarks * len(plan.window.offsets)


def solving_memory(plan: LayerPlan[Any]) -> int:
    """Estimate the bytes that the layer's eigendecomposition needs, for its matrices and its probe."""
    if plan.number == 1 or plan.settings.basis == "templates":
        return 0
    size = dimensions(plan)
    probe_patches = 4 * CAREFUL_PROBE_PAIRS  # Two kinds of pair, each with two ends.
    values = _SOLVER_MATRICES * size**2 + probe_patches * size
    return int(_FLOAT64_BYTES * values)


def check_memory(plans: Sequence[LayerPlan[Any]], engine: Engine) -> None:
    """Refuse, before any work, a layer whose eigendecomposition cannot fit on any node."""
    largest = max(plans, key=solving_memory)
    needed = solving_memory(largest)
    if needed <= _SURELY_AVAILABLE:
        return
    available = engine.memory
    if needed > available:
        setting = "pairs" if largest.settings.basis == "pairs" else "landmarks"
        raise SettingsError(
            f"Solving layer {largest.number} needs about {needed / 1e9:,.1f} GB on one node, and "
            f"{available / 1e9:,.1f} GB is available. Lower {setting}: memory grows with its square."
        )
