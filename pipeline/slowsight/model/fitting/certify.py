"""Measure a hierarchy on footage that it was not fitted on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any, NamedTuple

from slowsight.core.arrays import Array
from slowsight.engines.graph import Task, shared
from slowsight.hierarchy import bounds
from slowsight.hierarchy.kernels import distance
from slowsight.hierarchy.layers import Layer, TemplateLayer
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.certificate import Certificate, LayerFigures, Rate, histogram
from slowsight.model.fitting.footage import Split, Stretch, random, starts_in
from slowsight.model.fitting.layer import as_probe
from slowsight.model.fitting.samples import Pairs, Reading, dissimilar_pairs, fetch, similar_pairs
from slowsight.settings.fitting import FitSettings, LayerPlan

# Pairs of each kind on which a layer's figures are measured.
_LAYER_PAIRS = 1000
# Pairs of each kind on which the threshold is chosen, and on which its rates are measured.
_VERDICT_PAIRS = 2000
# A low false-match rate is set and measured on enough pairs to expect this many false matches.
_EXPECTED_FALSE_MATCHES = 20


class _Measured(NamedTuple):
    """One layer's figures on the test footage, under the paper's symbols. `LayerFigures` explains them."""

    a: float
    b: float
    k: float
    s: float


class _Distances(NamedTuple):
    """The top layer's distances for each kind of pair."""

    dissimilar: Array
    similar: Array


def typical_lags(footage: Sequence[Stretch], plans: Sequence[LayerPlan[Any]]) -> list[int]:
    """Return each layer's lag in frames. A lag in seconds differs between clips, so this is the median over clips."""
    lags = []
    for plan in plans:
        clip_lags = [plan.settings.lag_in_frames(stretch.clip.rate) for stretch in footage]
        lags.append(median_low(clip_lags))
    return lags


def certify(
    hierarchy: Hierarchy, plans: Sequence[LayerPlan[Any]], split: Split, settings: FitSettings
) -> Task[Certificate]:
    """Return the task that chooses the threshold on the calibration footage, and measures the rest on the test's."""
    held_out = _HeldOutPairs(hierarchy, settings, split.whole_clips)
    return Task(
        _certificate,
        held_out.distances(split.calibration, plans[-1], "threshold"),
        held_out.distances(split.test, plans[-1], "rates"),
        _figures(held_out, plans, split),
        settings=settings,
        clips=len(split.test),
        whole_clips=split.whole_clips,
    )


def _figures(held_out: "_HeldOutPairs", plans: Sequence[LayerPlan[Any]], split: Split) -> Task[list[LayerFigures]]:
    measured = [held_out.measure(split.test, plan) for plan in plans]
    return Task(_chained, *measured, layers=held_out.hierarchy.layers, lags=typical_lags(split.fitted, plans))


def _chained(*measured: _Measured, layers: Sequence[Layer], lags: Sequence[int]) -> list[LayerFigures]:
    chain: list[LayerFigures] = []
    for layer, figures, lag in zip(layers, measured, lags, strict=True):
        below = chain[-1] if chain else None
        chain.append(_layer_figures(layer, figures, lag, below))
    return chain


def _certificate(
    calibration: _Distances,
    test: _Distances,
    layers: list[LayerFigures],
    settings: FitSettings,
    clips: int,
    whole_clips: bool,
) -> Certificate:
    if settings.false_match_rate:
        threshold = bounds.threshold_for(calibration.dissimilar, settings.false_match_rate)
    else:
        threshold = bounds.balanced_threshold(calibration.dissimilar, calibration.similar)
    false_matches, misses = rates(
        test.dissimilar < threshold, test.similar >= threshold, clips if whole_clips else None, settings.confidence
    )
    return Certificate(
        threshold=threshold,
        false_matches=false_matches,
        misses=misses,
        confidence=settings.confidence,
        held_out="clips" if whole_clips else "stretches",
        clips=clips,
        dissimilar_histogram=histogram(test.dissimilar),
        similar_histogram=histogram(test.similar),
        layers=layers,
    )


@dataclass(frozen=True)
class _HeldOutPairs:
    """Draws pairs from held-out footage, and gives the tasks that measure the hierarchy on them."""

    hierarchy: Hierarchy
    settings: FitSettings
    whole_clips: bool

    def distances(self, footage: Sequence[Stretch], top: LayerPlan[Any], purpose: str) -> Task[_Distances]:
        dissimilar = _VERDICT_PAIRS
        if self.settings.false_match_rate:
            dissimilar = max(dissimilar, math.ceil(_EXPECTED_FALSE_MATCHES / self.settings.false_match_rate))
        pairs = self._draw(footage, top, dissimilar, _VERDICT_PAIRS, purpose)
        codes = fetch(pairs, Reading(shared(self.hierarchy), top.field))
        return Task(_distances, codes, dissimilar=dissimilar)

    def measure(self, footage: Sequence[Stretch], plan: LayerPlan[Any]) -> Task[_Measured]:
        pairs = self._draw(footage, plan, _LAYER_PAIRS, _LAYER_PAIRS, "figures")
        lower = shared(self.hierarchy.up_to(plan.number - 1))
        children = fetch(pairs, Reading(lower, plan.field))
        return Task(_measure, children, layer=self.hierarchy.layers[plan.number - 1])

    def _draw(
        self, footage: Sequence[Stretch], plan: LayerPlan[Any], dissimilar: int, similar: int, purpose: str
    ) -> Pairs:
        """Draw a number of dissimilar pairs, followed by a number of similar pairs."""
        starts = starts_in(footage, plan.settings)
        rng = random(self.settings.seed, plan.number, purpose)
        pairs = dissimilar_pairs(starts, dissimilar, plan.positions, rng, two_clips=self.whole_clips)
        return pairs + similar_pairs(starts, similar, plan.positions, rng)


def _distances(codes: Array, dissimilar: int) -> _Distances:
    distances = pair_distances(codes)
    return _Distances(distances[:dissimilar], distances[dissimilar:])


def pair_distances(codes: Array) -> Array:
    """Return Δ for each pair of fetched patches."""
    first, second = codes[:, :, 0, 0]
    return distance(first, second)


def rates(false_matches: Array, misses: Array, clips: int | None, confidence: float) -> tuple[Rate, Rate]:
    """Return both rates with their limits, from the outcomes of independently drawn pairs.

    A rate on new clips is one step further from the outcomes, which only sample the test clips. So half of
    the allowed chance of failure goes to that sampling, and half to the sampling of clips.
    """
    if not clips:
        return _rate(false_matches, confidence, None), _rate(misses, confidence, None)
    step_confidence = (1 + confidence) / 2
    _, most_false_matches = _limits(false_matches, step_confidence)
    _, most_misses = _limits(misses, step_confidence)
    new_false_matches, new_misses = bounds.new_clip_limits(most_false_matches, most_misses, clips, step_confidence)
    return _rate(false_matches, confidence, new_false_matches), _rate(misses, confidence, new_misses)


def _limits(errors: Array, confidence: float) -> tuple[float, float]:
    return bounds.clopper_pearson(int(errors.sum()), len(errors), confidence)


def _rate(errors: Array, confidence: float, on_new_clips: float | None) -> Rate:
    low, high = _limits(errors, confidence)
    return Rate(rate=errors.mean(), low=low, high=high, pairs=len(errors), on_new_clips=on_new_clips)


def _measure(children: Array, layer: Layer) -> _Measured:
    def mean_distance(pairs: Array) -> float:
        first, second = pairs
        return float(distance(layer(first), layer(second)).mean())

    probe = as_probe(children)
    a, b = probe.a_and_b(layer)
    return _Measured(a, b, k=1 - mean_distance(probe.dissimilar) / 2, s=mean_distance(probe.similar))


def _layer_figures(layer: Layer, measured: _Measured, lag: int, below: LayerFigures | None) -> LayerFigures:
    """Apply Proposition 4.1 to a layer, and carry Proposition 4.2 up from the layer below."""
    threshold = bounds.paper_threshold(measured.k, measured.s)
    bound = bounds.error_bound(measured.k, measured.s, threshold)
    pools_max = isinstance(layer, TemplateLayer) and layer.pooling == "max"
    delta = None if pools_max else bounds.degradation(measured.a, layer.sharpness)

    r = 1.0
    chain: float | None = bound
    unmet = []
    if below is not None:
        r = (below.lag / lag) ** 2
        chain = None if delta is None or below.chain is None else bounds.chain_step(below.chain, delta)
        if pools_max:
            unmet.append("max pooling is not eq. 4")
        if lag % below.lag != 0:
            unmet.append("the lag is no multiple of the one below")
        if not pools_max and layer.sharpness > bounds.sharpness_limit(measured.b, r):
            unmet.append("λ exceeds eq. 9")
    hold_below = below is None or below.conditions_hold

    return LayerFigures(
        layer=1 if below is None else below.layer + 1,
        lag=lag,
        a=measured.a,
        b=measured.b,
        sharpness=layer.sharpness,
        delta=delta,
        identity_delta=bounds.least_degradation(1, 1, r),
        k=measured.k,
        s=measured.s,
        threshold=threshold,
        bound=bound,
        chain=chain,
        conditions_hold=hold_below and not unmet,
        unmet=unmet,
    )
