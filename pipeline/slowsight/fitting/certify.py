"""Measure a hierarchy on footage that it was not fitted on."""

import math
from collections.abc import Sequence
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.fitting.footage import Split, Stretch, random, starts_in
from slowsight.fitting.layer import as_probe
from slowsight.fitting.samples import Pairs, Reading, dissimilar_pairs, fetch, similar_pairs
from slowsight.hierarchy import Array, bounds
from slowsight.hierarchy.kernels import distance
from slowsight.hierarchy.layers import Layer, TemplateLayer
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.certificate import Certificate, LayerFigures, Rate, histogram
from slowsight.settings.fitting import FitSettings, LayerPlan

_LAYER_PAIRS = 1000
_VERDICT_PAIRS = 2000
_EVENTS = 20  # A rare rate is set and measured on enough pairs to expect this many false matches.


class _Measured(NamedTuple):
    a: float
    b: float
    k: float
    s: float


def typical_lags(footage: Sequence[Stretch], plans: Sequence[LayerPlan[Any]]) -> list[int]:
    """Each layer's lag in frames. One given in seconds differs between clips, and this is the median."""
    return [median_low(plan.settings.lag_in_frames(part.clip.rate) for part in footage) for plan in plans]


def certify(
    hierarchy: Hierarchy, plans: Sequence[LayerPlan[Any]], split: Split, settings: FitSettings, engine: Engine
) -> Certificate:
    """Choose the threshold on the calibration footage, and measure everything else on the test footage."""

    def draw(footage: Sequence[Stretch], plan: LayerPlan[Any], far: int, near: int, purpose: str) -> Pairs:
        starts, rng = starts_in(footage, plan.settings), random(settings.seed, plan.number, purpose)
        dissimilar = dissimilar_pairs(starts, far, plan.positions, rng, two_clips=split.whole_clips)
        return dissimilar + similar_pairs(starts, near, plan.positions, rng)

    def verdict_distances(footage: Sequence[Stretch], purpose: str) -> list[Array]:
        far = max(_VERDICT_PAIRS, math.ceil(_EVENTS / (settings.false_match_rate or 1)))
        codes = fetch(
            draw(footage, plans[-1], far, _VERDICT_PAIRS, purpose), Reading(shared(hierarchy), plans[-1].field)
        )
        return np.split(engine.compute(Task(pair_distances, codes), f"Certifying: {purpose}"), [far])

    def measure(plan: LayerPlan[Any]) -> _Measured:
        pairs = draw(split.test, plan, _LAYER_PAIRS, _LAYER_PAIRS, "figures")
        children = fetch(pairs, Reading(shared(hierarchy.up_to(plan.number - 1)), plan.field))
        task = Task(_measure, children, layer=hierarchy.layers[plan.number - 1])
        return engine.compute(task, f"Certifying: layer {plan.number}")

    dissimilar, similar = verdict_distances(split.calibration, "threshold")
    if settings.false_match_rate:
        threshold = bounds.threshold_for(dissimilar, settings.false_match_rate)
    else:
        threshold = bounds.balanced_threshold(dissimilar, similar)
    dissimilar, similar = verdict_distances(split.test, "rates")
    clips = len(split.test) if split.whole_clips else None
    false_matches, misses = rates(dissimilar < threshold, similar >= threshold, clips, settings.confidence)
    return Certificate(
        threshold=threshold,
        false_matches=false_matches,
        misses=misses,
        confidence=settings.confidence,
        held_out="clips" if split.whole_clips else "stretches",
        clips=len(split.test),
        dissimilar_histogram=histogram(dissimilar),
        similar_histogram=histogram(similar),
        layers=_chain(hierarchy.layers, [measure(plan) for plan in plans], typical_lags(split.fitted, plans)),
    )


def pair_distances(codes: Array) -> Array:
    """Δ for each pair of fetched patches."""
    return distance(codes[0, :, 0, 0], codes[1, :, 0, 0])


def rates(false_matches: Array, misses: Array, clips: int | None, confidence: float) -> tuple[Rate, Rate]:
    """Both rates with their limits, from the outcomes of independently drawn pairs.

    A rate on new clips is one step further from the outcomes, which only sample the test clips. So half of
    the allowed chance of failure goes to that sampling, and half to the sampling of clips.
    """
    outcomes = false_matches, misses
    beyond: Sequence[float | None] = (None, None)
    if clips:
        halved = (1 + confidence) / 2
        p, q = (bounds.clopper_pearson(int(x.sum()), len(x), halved)[1] for x in outcomes)
        beyond = bounds.new_clip_limits(p, q, clips, halved)

    def rate(outcome: Array, on_new_clips: float | None) -> Rate:
        low, high = bounds.clopper_pearson(int(outcome.sum()), len(outcome), confidence)
        return Rate(rate=outcome.mean(), low=low, high=high, pairs=len(outcome), on_new_clips=on_new_clips)

    return rate(false_matches, beyond[0]), rate(misses, beyond[1])


def _measure(children: Array, layer: Layer) -> _Measured:
    probe = as_probe(children)
    far, near = (distance(layer(f), layer(g)).mean() for f, g in (probe.dissimilar, probe.similar))
    return _Measured(*probe.a_and_b(layer), k=1 - far / 2, s=near)


def _chain(layers: Sequence[Layer], measured: Sequence[_Measured], lags: Sequence[int]) -> list[LayerFigures]:
    """Proposition 4.1 at every layer, and Proposition 4.2 from layer 1 upwards."""
    rows: list[LayerFigures] = []
    for layer, (a, b, k, s), lag in zip(layers, measured, lags, strict=True):
        threshold = bounds.paper_threshold(k, s)
        bound = bounds.error_bound(k, s, threshold)
        pools_max = isinstance(layer, TemplateLayer) and layer.pooling == "max"
        delta = None if pools_max else bounds.degradation(a, layer.sharpness)
        chain: float | None = bound
        r, unmet = (rows[-1].lag / lag) ** 2 if rows else 1, []
        if rows:
            below = rows[-1]
            chain = None if delta is None or below.chain is None else bounds.chain_step(below.chain, delta)
            conditions = {
                "max pooling is not eq. 4": not pools_max,
                "the lag is no multiple of the one below": lag % below.lag == 0,
                "λ exceeds eq. 9": pools_max or layer.sharpness <= bounds.sharpness_limit(b, r),
            }
            unmet = [name for name, holds in conditions.items() if not holds]
        rows.append(
            LayerFigures(
                layer=len(rows) + 1,
                lag=lag,
                a=a,
                b=b,
                sharpness=layer.sharpness,
                delta=delta,
                identity_delta=bounds.least_degradation(1, 1, r),
                k=k,
                s=s,
                threshold=threshold,
                bound=bound,
                chain=chain,
                conditions_hold=not unmet and all(row.conditions_hold for row in rows),
                unmet=unmet,
            )
        )
    return rows
