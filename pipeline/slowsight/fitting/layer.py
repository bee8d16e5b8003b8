"""The task graph that learns one layer on top of those below."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from slowsight.engines import allocation, blas
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared, tree_sum
from slowsight.fitting.footage import Split, Starts, random, starts_in
from slowsight.fitting.moments import sweep
from slowsight.fitting.samples import Pairs, Reading, both_kinds, dissimilar_pairs, fetch
from slowsight.fitting.scores import Trial
from slowsight.fitting.sizes import CAREFUL_PROBE_PAIRS, budget, dimensions
from slowsight.fitting.tune import DEFAULT_RIDGE, RIDGES, Judge, choose_ridge
from slowsight.hierarchy import Array, operators
from slowsight.hierarchy.bases import Basis, LandmarkBasis, PairsBasis, cluster_centres
from slowsight.hierarchy.layers import (
    BinaryEncoding,
    ContrastEncoding,
    Layer,
    PixelLayer,
    ProjectionLayer,
    TemplateLayer,
)
from slowsight.hierarchy.moments import GramBlock
from slowsight.hierarchy.network import Hierarchy
from slowsight.hierarchy.solve import Probe, project, require_spread, sharpen
from slowsight.hierarchy.templates import oriented_bars
from slowsight.model.choice import Choice
from slowsight.placement import device_here
from slowsight.settings.fitting import FitSettings, LayerPlan
from slowsight.settings.layers import FirstLayerSettings, LearnedLayerSettings

_CENTRE_PAIRS = 512
_PROBE_PAIRS = 512
_TILE = 1024
_LARGE_SOLVE = 2048


@dataclass(frozen=True)
class LayerFit:
    """One layer to learn. ``r`` is (τⱼ/τⱼ₊₁)², from the lags of the layer below and of this one."""

    plan: LayerPlan[Any]
    lower: Hierarchy
    split: Split
    settings: FitSettings
    channels: int
    r: float
    engine: Engine

    def graph(self) -> Task[Layer]:
        layers = shared(self.lower)
        if self.plan.number == 1:
            return Task(_pixel_layer, self._probe(layers), plan=self.plan)
        if self.plan.settings.basis == "templates":
            return Task(_template_layer, self._templates(layers), self._probe(layers), plan=self.plan, r=self.r)
        basis: Task[Basis]
        sums: Task[GramBlock | Array]
        if self.plan.settings.basis == "pairs":
            basis = Task(_pairs_basis, fetch(self.basis_pairs(), self._reading(layers, "basis")), plan=self.plan)
            sums = self._pair_products(basis)
        else:
            basis, (sums,) = self._sweep(layers)
        return Task(_solve, basis, sums, self._probe(layers), **self._solving).needing("solver")

    def graph_choosing_ridge(self, judge: Judge, trial: Trial) -> Task[tuple[Layer, Choice]]:
        """One sweep serves every ridge. They are tried without the scoring clips, and the best is solved with all."""
        layers = shared(self.lower)
        basis, sums = self._sweep(layers, {part.clip.survey.digest for part in judge.scoring})
        scores = Task(_score_ridges, basis, sums[0], trial.codes(layers), plan=self.plan, scoring=trial.scoring)
        choice = Task(choose_ridge, scores.needing("solver"), layer=self.plan.number, **judge.grounds)
        return Task(_solve_chosen, basis, tree_sum(sums), self._probe(layers), choice, **self._solving).needing(
            "solver"
        )

    @property
    def _solving(self) -> dict[str, Any]:
        # The thread count changes the last bits, so a small solve, which gains little, keeps to one.
        alone = self.engine.needs.solver or dimensions(self.plan) > _LARGE_SOLVE
        return {"plan": self.plan, "r": self.r, "cores": self.engine.cores if alone else 1}

    def _sweep(
        self, layers: Task[Hierarchy], apart: Collection[str] = ()
    ) -> tuple[Task[LandmarkBasis], list[Task[GramBlock]]]:
        basis = Task(LandmarkBasis, self._centres(layers, self.plan.settings.landmarks))
        reading, device = self._reading(layers, "sweep"), self.engine.needs.device
        return basis, sweep(self._fitted, basis, reading, self.plan, budget(self.plan), device, apart)

    def basis_pairs(self) -> Pairs:
        """The 2n pairs of Proposition 5.2."""
        return self._both_kinds(self._fitted, budget(self.plan) or 0, "basis")

    @property
    def _fitted(self) -> list[Starts]:
        return starts_in(self.split.fitted, self.plan.settings)

    def _key(self, purpose: str) -> str:
        return f"{self.settings.seed}:{self.plan.number}:{purpose}"

    def _reading(self, layers: Task[Hierarchy], purpose: str) -> Reading:
        return Reading(layers, self.plan.field, self.settings.applied_jitter, self._key(purpose))

    def _both_kinds(self, footage: Sequence[Starts], n: int, purpose: str) -> Pairs:
        return both_kinds(footage, n, self.plan.positions, random(self._key(purpose)))

    def _probe(self, layers: Task[Hierarchy]) -> Task[Probe]:
        """Other pairs than Π was fitted on. What rests on b, which is the most biased, uses other footage."""
        layer = self.plan.settings
        searching = self.plan.number > 1 and layer.operator == "projector" and layer.alpha is None
        needs_b = searching or layer.sharpness == "paper"
        footage = starts_in(self.split.calibration, layer) if needs_b else []
        n = CAREFUL_PROBE_PAIRS if needs_b else _PROBE_PAIRS
        pairs = self._both_kinds(footage or self._fitted, n, "probe")
        return Task(as_probe, fetch(pairs, self._reading(layers, "probe")))

    def _centres(self, layers: Task[Hierarchy], count: int) -> Task[Array]:
        rng = random(self._key("centres"))
        pairs = dissimilar_pairs(self._fitted, max(_CENTRE_PAIRS, 2 * count), self.plan.positions, rng)
        codes = fetch(pairs, self._reading(layers, "centres"))
        return Task(_cluster, codes, count=count, seed=int(rng.integers(2**32)))

    def _templates(self, layers: Task[Hierarchy]) -> Task[Array]:
        layer = self.plan.settings
        if layer.templates == "corpus":
            return self._centres(layers, layer.features)
        bars = layer.templates == "bars"
        images = oriented_bars(layer.features, self.lower.field().size, self.channels) if bars else layer.templates
        return Task(_template_codes, layers, images=np.asarray(images))

    def _pair_products(self, basis: Task[Any]) -> Task[Array]:
        """G: each tile on or above the diagonal is a sum of one task for each child."""
        size = dimensions(self.plan)
        cuts = [slice(low, min(low + _TILE, size)) for low in range(0, size, _TILE)]
        places = list(combinations_with_replacement(cuts, 2))
        children = range(len(self.plan.window.offsets))
        tiles = [
            tree_sum(
                [
                    Task(_tile, basis, child=child, place=place, device=self.engine.needs.device).needing("gpu")
                    for child in children
                ]
            )
            for place in places
        ]
        return Task(_assemble, *tiles, places=places, size=size).needing("solver")


def as_probe(codes: Array) -> Probe:
    """The probe whose first half of pairs is dissimilar, and whose second is similar."""
    return Probe(*np.split(codes, 2, axis=1))


def _pixel_layer(probe: Probe, plan: LayerPlan[FirstLayerSettings]) -> Layer:
    layer = plan.settings
    encoding: BinaryEncoding | ContrastEncoding = ContrastEncoding(layer.mean_removal, layer.contrast_floor)
    if layer.encoding == "binary":
        level = probe.dissimilar.mean(dtype=np.float64) if layer.binary_level is None else layer.binary_level
        encoding = BinaryEncoding(float(level))
    return sharpen(PixelLayer(plan.window, encoding), layer.sharpness, probe, r=1)


def _template_layer(templates: Array, probe: Probe, plan: LayerPlan[LearnedLayerSettings], r: float) -> Layer:
    return sharpen(TemplateLayer(plan.window, templates, plan.settings.pooling), plan.settings.sharpness, probe, r)


def _template_codes(layers: Hierarchy, images: Array) -> Array:
    return layers(images)[:, 0, 0]


def _cluster(codes: Array, count: int, seed: int) -> Array:
    return cluster_centres(codes.reshape(-1, codes.shape[-1]), count, seed)


def _pairs_basis(codes: Array, plan: LayerPlan[Any]) -> PairsBasis:
    return PairsBasis.of(codes[0], codes[1], plan.window)


def _tile(basis: PairsBasis, child: int, place: tuple[slice, slice], device: str) -> Array:
    return basis.tile(child, *place, device_here(device))


def _assemble(*tiles: Array, places: list[tuple[slice, slice]], size: int) -> Array:
    gram = np.empty((size, size))
    for tile, (rows, columns) in zip(tiles, places, strict=True):
        gram[rows, columns], gram[columns, rows] = tile, tile.T
    return gram


def _score_ridges(
    basis: LandmarkBasis, sums: GramBlock, children: Array, plan: LayerPlan[Any], scoring: Callable[[Array], Array]
) -> dict[float, Array]:
    """Each ridge's scores. The scale of a code changes no score, so its sharpness is not needed."""
    space = basis.subspace(*sums.second_moments(), plan.settings.whitening_floor)
    require_spread(np.trace(space.dissimilar))
    solutions = operators.weighted_for_each(space.dissimilar, space.similar, plan.settings.features, RIDGES)
    weights = [space.weights(directions).astype(children.dtype) for directions in solutions]
    together = Hierarchy((ProjectionLayer(plan.window, basis, np.hstack(weights)),), children.dtype.name)
    codes = together(children.reshape(-1, *children.shape[2:]))
    codes = codes.reshape(2, children.shape[1], -1, codes.shape[-1])
    parts = np.split(codes, np.cumsum([each.shape[1] for each in weights])[:-1], axis=3)
    return dict(zip(RIDGES, map(scoring, parts), strict=True))


def _solve_chosen(
    basis: Basis, sums: GramBlock, probe: Probe, choice: Choice, plan: LayerPlan[Any], r: float, cores: int | None
) -> tuple[Layer, Choice]:
    chosen = replace(plan, settings=plan.settings.model_copy(update={"ridge": choice.value}))
    return _solve(basis, sums, probe, chosen, r, cores), choice


def _solve(
    basis: Basis, sums: Any, probe: Probe, plan: LayerPlan[LearnedLayerSettings], r: float, cores: int | None
) -> Layer:
    """The layer's eigendecomposition, on one node."""
    layer = plan.settings
    with nullcontext() if cores == 1 else blas.threads(cores or allocation.cores()):
        if isinstance(basis, LandmarkBasis):
            dissimilar, similar = sums.second_moments()
            space = basis.subspace(dissimilar, similar, layer.whitening_floor)
        else:
            space = basis.subspace(sums)
        blunt = project(
            plan.window,
            basis,
            space,
            probe,
            operator=layer.operator,
            rank=layer.features,
            ridge=DEFAULT_RIDGE if layer.ridge == "auto" else layer.ridge,
            alpha=layer.alpha,
            r=r,
        )
    return sharpen(blunt, layer.sharpness, probe, r)
