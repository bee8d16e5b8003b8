"""The one fitting procedure: check the footage, learn the layers in turn, and certify them."""

import time
from collections.abc import Sequence
from typing import Any, Protocol

from slowsight.engines.base import Engine
from slowsight.errors import FootageError, SettingsError
from slowsight.fitting import drift, stillness
from slowsight.fitting.certify import certify, typical_lags
from slowsight.fitting.footage import Clip, split
from slowsight.fitting.layer import LayerFit, solving_memory
from slowsight.hierarchy.layers import Layer
from slowsight.hierarchy.network import Hierarchy
from slowsight.logs import log
from slowsight.model.certificate import Certificate
from slowsight.model.fitted import Model
from slowsight.settings.fitting import FitSettings, LayerPlan
from slowsight.text import count, some


class Checkpoints(Protocol):
    """Where the finished layers of one fit wait out an interruption."""

    def get(self, number: int) -> Layer | None: ...

    def keep(self, number: int, layer: Layer) -> None: ...


def check_memory(plans: Sequence[LayerPlan[Any]], engine: Engine) -> None:
    """Refuse, before any work, a layer whose eigendecomposition cannot fit on any node."""
    largest = max(plans, key=solving_memory)
    if (needed := solving_memory(largest)) > (available := engine.memory):
        setting = "pairs" if largest.settings.basis == "pairs" else "landmarks"
        raise SettingsError(
            f"Solving layer {largest.number} needs about {needed / 1e9:,.1f} GB on one node, and "
            f"{available / 1e9:,.1f} GB is available. Lower {setting}: memory grows with its square."
        )


def fit(
    clips: Sequence[Clip],
    shape: tuple[int, ...],
    settings: FitSettings,
    engine: Engine,
    finished: Checkpoints | None = None,
) -> Model:
    """Learn a model from clips whose frames have this shape. Layers found in ``finished`` are not redone."""
    plans = settings.plan(shape)
    check_memory(plans, engine)
    usable, notes = _screen(clips, plans)
    parts = split(usable, [plan.settings for plan in plans], settings.holdout, settings.seed)
    if settings.holdout and not parts.test:
        if settings.false_match_rate:
            raise FootageError("The clips are too short to hold any out for false_match_rate. Add longer ones.")
        notes.append("The clips are too short to hold any footage out, so this model has no certificate.")

    hierarchy = Hierarchy((), settings.precision)
    lags = typical_lags(parts.fitted, plans)
    for plan, below, lag in zip(plans, [lags[0], *lags], lags, strict=False):
        label, began = f"Layer {plan.number} of {len(plans)}", time.perf_counter()
        layer = finished.get(plan.number) if finished else None
        if layer is None:
            layer_fit = LayerFit(plan, hierarchy, parts, settings, shape[2], (below / lag) ** 2, engine)
            layer = engine.compute(layer_fit.graph(), label)
            if finished:
                finished.keep(plan.number, layer)
            log.info("%s: %d×%d patches, %.1f s", label, *plan.grid, time.perf_counter() - began)
        else:
            log.info("%s: kept from an interrupted run", label)
        hierarchy = hierarchy.under(layer)

    if not settings.applied_background:
        notes += stillness.advice(hierarchy, parts.fitted, engine)
    certificate = certify(hierarchy, plans, parts, settings, engine) if parts.test else None
    notes += _shortfall(certificate, settings.false_match_rate) if certificate else []
    fitted = {part.clip.name: [part.start, part.stop] for part in parts.fitted}
    origin = [{"name": c.name, "digest": c.survey.digest, "fitted": fitted.get(c.name)} for c in clips]
    usual = drift.baseline(hierarchy, plans[-1].settings, parts, engine) if parts.test else None
    return Model(hierarchy, shape, settings, settings.resolved(shape), origin, certificate, usual, notes)


def _shortfall(certificate: Certificate, wanted: float | None) -> list[str]:
    """A note, if the verdict is of little use."""
    false_matches, misses = certificate.false_matches, certificate.misses
    if wanted and (false_matches.low > 2 * wanted or misses.rate > 0.5):
        return [
            f"A false-match rate of {wanted:.2%} is out of reach on this footage: its threshold gives "
            f"{false_matches.rate:.2%}, and misses {misses.rate:.0%} of similar pairs. Unrelated moments may look "
            "alike, as empty scenes do. Ask for a higher rate, or leave it out."
        ]
    if (errors := false_matches.rate + misses.rate) > 0.5:
        return [
            f"This model hardly tells neighbouring frames from unrelated ones: its two error rates add up to "
            f"{errors:.0%}. Try more clips, a crop or a larger size, the preset fixed-camera, or a shorter top lag."
        ]
    return []


def _screen(clips: Sequence[Clip], plans: Sequence[LayerPlan[Any]]) -> tuple[list[Clip], list[str]]:
    """The clips in which something moves, and notes on those that give no pairs."""
    if not clips:
        raise FootageError("There are no frames to fit on. Ingest some video first.")
    untimed = [clip.name for clip in clips if not clip.rate and clip.survey.frames > 1]
    if untimed and any(isinstance(plan.settings.lag, str) for plan in plans):
        raise SettingsError(
            f"A lag in seconds needs timestamps, and there are none for {some(untimed)}. "
            "Give the lag in frames, or ingest those with their fps."
        )
    static = [clip.name for clip in clips if clip.survey.static and clip.survey.frames > 1]
    moving = [clip for clip in clips if not (clip.survey.static and clip.survey.frames > 1)]
    if not moving:
        raise FootageError(
            "The footage is static: within each clip every frame is the same, so time has nothing to teach. "
            "Use clips in which something moves, or crop or enlarge the frames if what moves is tiny."
        )
    notes = [f"{count(len(static), 'clip')} gave no pairs, being static: {some(static)}."] if static else []

    lacking: dict[str, list[int]] = {}
    for plan in plans:
        short = [clip.name for clip in moving if not len(clip.whole().starts(plan.settings))]
        if len(short) == len(moving):
            lag = plan.settings.lag
            raise FootageError(
                f"The clips are too short for layer {plan.number}, whose lag is "
                f"{count(lag, 'frame') if isinstance(lag, int) else lag}: the longest that moves has "
                f"{count(max(clip.survey.frames for clip in moving), 'frame')}, and pairs never span a cut. "
                f"Use longer clips, or shorter lags, as in layers: {{all: {{lag: 1}}}}."
            )
        for name in short:
            lacking.setdefault(name, []).append(plan.number)
    for layers in sorted({tuple(numbers) for numbers in lacking.values()}):
        names = [name for name, numbers in lacking.items() if tuple(numbers) == layers]
        where = f"layer{'s' * (len(layers) > 1)} {', '.join(map(str, layers))}"
        notes.append(
            f"{count(len(names), 'clip')} gave no pairs to {where}, being shorter than the lag: {some(names)}."
        )
    return moving, notes
