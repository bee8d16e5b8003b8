"""From second moments to a finished layer: the choice of operator, and then of sharpness."""

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from slowsight.errors import FootageError
from slowsight.hierarchy import Array, bounds, operators
from slowsight.hierarchy.bases import Basis, Subspace
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.kernels import child_distance, squared_norm
from slowsight.hierarchy.layers import PixelLayer, ProjectionLayer, TemplateLayer

L = TypeVar("L", PixelLayer, ProjectionLayer, TemplateLayer)
Sharpness = Literal["variance", "paper"] | float

_NO_SPREAD = 1e-12


@dataclass(frozen=True, eq=False)
class Probe:
    """Pairs on which to measure an operator: windows of the grid below, each ``(2, n, y, x, features)``."""

    dissimilar: Array
    similar: Array

    def norms(self, window: Window) -> tuple[float, float]:
        """E‖d‖² for each kind of pair: the denominators of eq. 7, from the children's true kernel."""
        far, near = (child_distance(f, g, window.offsets).mean() for f, g in (self.dissimilar, self.similar))
        return float(far), float(near)

    def spreads(self, layer: PixelLayer | ProjectionLayer | TemplateLayer) -> tuple[float, float]:
        """E‖Πd‖² for each kind of pair: the numerators of eq. 7."""
        far, near = (
            squared_norm(layer(first) - layer(second)).mean(dtype=np.float64) / layer.sharpness
            for first, second in (self.dissimilar, self.similar)
        )
        return float(far), float(near)

    def a_and_b(self, layer: PixelLayer | ProjectionLayer | TemplateLayer) -> tuple[float, float]:
        """Eq. 7. Layer 1 has Π = I, and keeps everything."""
        if isinstance(layer, PixelLayer):
            return 1.0, 1.0
        return _ratios(self.spreads(layer), self.norms(layer.window))


def _ratios(kept: tuple[float, float], norms: tuple[float, float]) -> tuple[float, float]:
    return kept[0] / max(norms[0], _NO_SPREAD), kept[1] / max(norms[1], _NO_SPREAD)


def require_spread(spread: float) -> None:
    if not spread > _NO_SPREAD:
        raise FootageError(
            "The sampled patches are all alike, so there is nothing to learn. If little of the frame moves, "
            "crop to the part that does, or raise the size or the number of pairs."
        )


def project(
    window: Window,
    basis: Basis,
    space: Subspace,
    probe: Probe,
    *,
    operator: Literal["weighted", "projector", "variance"],
    rank: int,
    ridge: float,
    alpha: float | None,
    r: float,
) -> ProjectionLayer:
    """The layer with this operator and λ = 1. A projector without ``alpha`` solves Definition 5.1."""
    require_spread(np.trace(space.dissimilar))
    if operator == "weighted":
        directions = operators.weighted(space.dissimilar, space.similar, rank, ridge)
    elif operator == "variance":
        directions = operators.projector(space.dissimilar, space.similar, rank, 0)
    elif alpha is not None:
        directions = operators.projector(space.dissimilar, space.similar, rank, alpha)
    else:
        directions = _definition_5_1(window, basis, space, probe, rank, r)
    if not directions.size:
        raise FootageError(f"With alpha = {alpha}, eq. 14 keeps no direction of this footage. Lower alpha.")
    return ProjectionLayer(window, basis, np.ascontiguousarray(space.weights(directions), probe.similar.dtype))


def _definition_5_1(window: Window, basis: Basis, space: Subspace, probe: Probe, rank: int, r: float) -> Array:
    norms = probe.norms(window)
    far, near = (
        (basis.features(first, window) - basis.features(second, window))[:, 0, 0]
        for first, second in (probe.dissimilar, probe.similar)
    )

    def measure(directions: Array) -> tuple[float, float]:
        weights = space.weights(directions) if directions.size else np.zeros((far.shape[1], 1))
        return _ratios((squared_norm(far @ weights).mean(), squared_norm(near @ weights).mean()), norms)

    require_spread(norms[0])
    dissimilar, similar = space.dissimilar / norms[0], space.similar / max(norms[1], _NO_SPREAD)
    return operators.least_degrading(dissimilar, similar, rank, r, measure).directions


def sharpen(layer: L, rule: Sharpness, probe: Probe, r: float) -> L:
    """Set λ: to 1 / E‖Πd(F₀, F₀′)‖² (``variance``, ours), by eq. 12 (``paper``), or to a number."""
    if not isinstance(rule, str):
        return replace(layer, sharpness=rule)
    spread = probe.spreads(layer)[0]
    require_spread(spread)
    if rule == "variance":
        return replace(layer, sharpness=1 / spread)
    return replace(layer, sharpness=bounds.paper_sharpness(probe.a_and_b(layer)[1], r, spread))
