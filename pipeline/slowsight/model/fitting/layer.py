"""The task graph that learns one layer on top of those below."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines import allocation, blas
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared, tree_sum
from slowsight.hierarchy import operators
from slowsight.hierarchy.bases import Basis, LandmarkBasis, PairsBasis
from slowsight.hierarchy.clusters import cluster_centres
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
from slowsight.model.fitting.footage import Split, Starts, random, starts_in
from slowsight.model.fitting.moments import sweep
from slowsight.model.fitting.samples import Pairs, Reading, both_kinds, dissimilar_pairs, fetch
from slowsight.model.fitting.scores import ScoringTrial
from slowsight.model.fitting.sizes import CAREFUL_PROBE_PAIRS, budget, dimensions
from slowsight.model.fitting.tune import DEFAULT_RIDGE, RIDGES, Validator, choose_ridge
from slowsight.settings.fitting import FitSettings, LayerPlan
from slowsight.settings.layers import FirstLayerSettings, LearnedLayerSettings
from slowsight.settings.placement import device_here

# Landmarks and templates are clustered from at least this many pairs of patches.
_CENTRE_PAIRS = 512
# Pairs of each kind on which a layer's sharpness is set.
_PROBE_PAIRS = 512
# The rows and columns of G that one task computes.
_TILE = 1024
# An eigenproblem with more dimensions than this is solved on every core.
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
        """Return the task whose result is the learned layer."""
        lower = shared(self.lower)
        probe = self._probe(lower)
        if self.plan.number == 1:
            return Task(_pixel_layer, probe, plan=self.plan)
        if self.plan.settings.basis == "templates":
            return Task(_template_layer, self._templates(lower), probe, plan=self.plan, r=self.r)
        basis: Task[Basis]
        sums: Task[GramBlock | Array]
        if self.plan.settings.basis == "pairs":
            codes = fetch(self.basis_pairs(), self._reading(lower, "basis"))
            basis = Task(_pairs_basis, codes, plan=self.plan)
            sums = self._pair_products(basis)
        else:
            basis, (sums,) = self._sweep(lower)
        solve = Task(_solve, basis, sums, probe, plan=self.plan, r=self.r, cores=self._solver_cores)
        return solve.needing("solver")

    def graph_choosing_ridge(self, judge: Validator, trial: ScoringTrial) -> Task[tuple[Layer, Choice]]:
        """Return the task that chooses the layer's ridge and learns the layer, from one sweep over the footage.

        Each ridge is tried without the scoring clips, and the best ridge is then solved with all clips.
        """
        lower = shared(self.lower)
        scoring_digests = {stretch.clip.survey.digest for stretch in judge.scoring}
        basis, sums = self._sweep(lower, scoring_digests)
        sums_without_scoring = sums[0]
        scores = Task(
            _score_ridges, basis, sums_without_scoring, trial.codes(lower), plan=self.plan, scoring=trial.scoring
        )
        choice = Task(choose_ridge, scores.needing("solver"), layer=self.plan.number, by=judge.by, where=judge.where)
        probe = self._probe(lower)
        solve = Task(
            _solve_chosen, basis, tree_sum(sums), probe, choice, plan=self.plan, r=self.r, cores=self._solver_cores
        )
        return solve.needing("solver")

    def basis_pairs(self) -> Pairs:
        """Draw the 2n pairs of Proposition 5.2."""
        n = dimensions(self.plan) // 2
        return self._both_kinds(self._fitted_starts, n, "basis")

    @property
    def _solver_cores(self) -> int | None:
        """The thread count changes a solve's last bits, so a small solve, which gains little, keeps to one core."""
        if self.engine.needs.solver or dimensions(self.plan) > _LARGE_SOLVE:
            return self.engine.cores
        return 1

    @property
    def _fitted_starts(self) -> list[Starts]:
        return starts_in(self.split.fitted, self.plan.settings)

    def _key(self, purpose: str) -> str:
        """Return the key of this layer's random draws for one purpose."""
        return f"{self.settings.seed}:{self.plan.number}:{purpose}"

    def _reading(self, lower: Task[Hierarchy], purpose: str) -> Reading:
        return Reading(lower, self.plan.field, self.settings.applied_jitter, self._key(purpose))

    def _both_kinds(self, footage: Sequence[Starts], n: int, purpose: str) -> Pairs:
        return both_kinds(footage, n, self.plan.positions, random(self._key(purpose)))

    def _sweep(
        self, lower: Task[Hierarchy], apart: Collection[str] = ()
    ) -> tuple[Task[LandmarkBasis], list[Task[GramBlock]]]:
        """Return the tasks that choose the landmarks, and that sum the pairs' Gram blocks as `sweep` does."""
        basis = Task(LandmarkBasis, self._centres(lower, self.plan.settings.landmarks))
        reading = self._reading(lower, "sweep")
        device = self.engine.needs.device
        return basis, sweep(self._fitted_starts, basis, reading, self.plan, budget(self.plan), device, apart)

    def _probe(self, lower: Task[Hierarchy]) -> Task[Probe]:
        """Return the task that fetches other pairs than Π is fitted on.

        The estimate of b is the most biased, so a layer that depends on b gets more pairs, from held-out footage.
        """
        layer = self.plan.settings
        searches_alpha = self.plan.number > 1 and layer.operator == "projector" and layer.alpha is None
        footage = []
        n = _PROBE_PAIRS
        if searches_alpha or layer.sharpness == "paper":
            footage = starts_in(self.split.calibration, layer)
            n = CAREFUL_PROBE_PAIRS
        if not footage:
            footage = self._fitted_starts
        pairs = self._both_kinds(footage, n, "probe")
        return Task(as_probe, fetch(pairs, self._reading(lower, "probe")))

    def _centres(self, lower: Task[Hierarchy], count: int) -> Task[Array]:
        """Return the task that clusters sampled child codes into at most ``count`` centres."""
        rng = random(self._key("centres"))
        pairs = dissimilar_pairs(self._fitted_starts, max(_CENTRE_PAIRS, 2 * count), self.plan.positions, rng)
        codes = fetch(pairs, self._reading(lower, "centres"))
        return Task(_cluster, codes, count=count, seed=int(rng.integers(2**32)))

    def _templates(self, lower: Task[Hierarchy]) -> Task[Array]:
        """Return the task that gives the templates' codes: from the footage, from bars, or from the user's images."""
        layer = self.plan.settings
        if layer.templates == "corpus":
            return self._centres(lower, layer.features)
        if layer.templates == "bars":
            images = oriented_bars(layer.features, self.lower.field().size, self.channels)
        else:
            images = np.asarray(layer.templates)
        return Task(_template_codes, lower, images=images)

    def _pair_products(self, basis: Task[Any]) -> Task[Array]:
        """Return the task that gives G. Each tile on or above the diagonal is a sum of one task for each child."""
        size = dimensions(self.plan)
        bands = [slice(start, min(start + _TILE, size)) for start in range(0, size, _TILE)]
        places = list(combinations_with_replacement(bands, 2))
        children = range(len(self.plan.window.offsets))
        device = self.engine.needs.device
        tiles = []
        for place in places:
            shares = [Task(_tile, basis, child=child, place=place, device=device).needing("gpu") for child in children]
            tiles.append(tree_sum(shares))
        return Task(_assemble, *tiles, places=places, size=size).needing("solver")


def as_probe(codes: Array) -> Probe:
    """Return the probe of fetched pairs whose first half is dissimilar and whose second half is similar."""
    dissimilar, similar = np.split(codes, 2, axis=1)
    return Probe(dissimilar, similar)


def _pixel_layer(probe: Probe, plan: LayerPlan[FirstLayerSettings]) -> Layer:
    layer = plan.settings
    encoding: BinaryEncoding | ContrastEncoding
    if layer.encoding == "binary":
        level = probe.dissimilar.mean(dtype=np.float64) if layer.binary_level is None else layer.binary_level
        encoding = BinaryEncoding(float(level))
    else:
        encoding = ContrastEncoding(layer.mean_removal, layer.contrast_floor)
    return sharpen(PixelLayer(plan.window, encoding), layer.sharpness, probe, r=1)


def _template_layer(templates: Array, probe: Probe, plan: LayerPlan[LearnedLayerSettings], r: float) -> Layer:
    layer = TemplateLayer(plan.window, templates, plan.settings.pooling)
    return sharpen(layer, plan.settings.sharpness, probe, r)


def _template_codes(layers: Hierarchy, images: Array) -> Array:
    return layers(images)[:, 0, 0]


def _cluster(codes: Array, count: int, seed: int) -> Array:
    return cluster_centres(codes.reshape(-1, codes.shape[-1]), count, seed)


def _pairs_basis(codes: Array, plan: LayerPlan[Any]) -> PairsBasis:
    return PairsBasis.of(codes[0], codes[1], plan.window)


def _tile(basis: PairsBasis, child: int, place: tuple[slice, slice], device: str) -> Array:
    rows, columns = place
    return basis.tile(child, rows, columns, device_here(device))


def _assemble(*tiles: Array, places: list[tuple[slice, slice]], size: int) -> Array:
    gram = np.empty((size, size))
    for tile, (rows, columns) in zip(tiles, places, strict=True):
        gram[rows, columns] = tile
        gram[columns, rows] = tile.T
    return gram


def _score_ridges(
    basis: LandmarkBasis, sums: GramBlock, children: Array, plan: LayerPlan[Any], scoring: Callable[[Array], Array]
) -> dict[float, Array]:
    """Return each ridge's scores. The scale of a code changes no score, so its sharpness is not needed."""
    dissimilar, similar = sums.second_moments()
    space = basis.subspace(dissimilar, similar, plan.settings.whitening_floor)
    require_spread(np.trace(space.dissimilar))
    solutions = operators.weighted_for_each(space.dissimilar, space.similar, plan.settings.features, RIDGES)
    weights = [space.weights(directions).astype(children.dtype) for directions in solutions]

    # One layer with all ridges' weights side by side computes the basis's features only once.
    side_by_side = ProjectionLayer(plan.window, basis, np.hstack(weights))
    hierarchy = Hierarchy((side_by_side,), children.dtype.name)
    codes = hierarchy(children.reshape(-1, *children.shape[2:]))
    codes = codes.reshape(2, children.shape[1], -1, codes.shape[-1])

    scores = {}
    start = 0
    for ridge, ridge_weights in zip(RIDGES, weights, strict=True):
        stop = start + ridge_weights.shape[1]
        scores[ridge] = scoring(codes[..., start:stop])
        start = stop
    return scores


def _solve_chosen(
    basis: Basis, sums: GramBlock, probe: Probe, choice: Choice, plan: LayerPlan[Any], r: float, cores: int | None
) -> tuple[Layer, Choice]:
    chosen = replace(plan, settings=plan.settings.model_copy(update={"ridge": choice.value}))
    return _solve(basis, sums, probe, chosen, r, cores), choice


def _solve(
    basis: Basis, sums: Any, probe: Probe, plan: LayerPlan[LearnedLayerSettings], r: float, cores: int | None
) -> Layer:
    """Solve the layer's eigenproblem on one node, and set the layer's sharpness."""
    layer = plan.settings
    with _blas_threads(cores):
        if isinstance(basis, LandmarkBasis):
            dissimilar, similar = sums.second_moments()
            space = basis.subspace(dissimilar, similar, layer.whitening_floor)
        else:
            space = basis.subspace(sums)
        unsharpened = project(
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
    return sharpen(unsharpened, layer.sharpness, probe, r)


def _blas_threads(cores: int | None) -> AbstractContextManager[object]:
    """Let BLAS use this many cores, or all of this node's cores for None. A task has one core to begin with."""
    if cores == 1:
        return nullcontext()
    return blas.threads(cores or allocation.cores())
