"""The one fitting procedure: check the footage, learn the layers in turn, and certify them."""

from collections.abc import Sequence
from typing import Any

from slowsight.engines.base import Engine
from slowsight.errors import FootageError, SettingsError
from slowsight.fitting import drift, ranks, stillness
from slowsight.fitting.certify import certify
from slowsight.fitting.footage import Clip, Labelled, split
from slowsight.fitting.sizes import check_memory
from slowsight.fitting.stack import Checkpoints, Stack
from slowsight.fitting.tune import Judge
from slowsight.model.certificate import Certificate
from slowsight.model.fitted import Model
from slowsight.settings.fitting import FitSettings, LayerPlan
from slowsight.text import count, some


def fit(
    clips: Sequence[Clip],
    shape: tuple[int, ...],
    settings: FitSettings,
    engine: Engine,
    finished: Checkpoints | None = None,
    labels: Sequence[Labelled] = (),
) -> Model:
    """Learn a model from clips whose frames have this shape.

    Layers found in ``finished`` are not redone. ``labels`` only choose the settings that are ``auto``.
    """
    plans = settings.plan(shape)
    check_memory(plans, engine)
    usable, notes = _screen(clips, plans)
    parts = split(usable, [plan.settings for plan in plans], settings.holdout, settings.seed)
    if settings.holdout and not parts.test:
        if settings.false_match_rate:
            raise FootageError("The clips are too short to hold any out for false_match_rate. Add longer ones.")
        notes.append("The clips are too short to hold any footage out, so this model has no certificate.")

    judge = Judge.of(parts, plans, labels, settings.seed)
    hierarchy, choices = Stack(settings, plans, parts, shape[2], judge, engine).learn(finished)
    if labels and not any(choice.by == "labels" for choice in choices):
        notes.append("The labels were not used, because neither jitter nor any ridge is auto.")

    layer_ranks = ranks.measure(hierarchy, plans, parts.fitted, engine)
    notes += ranks.warning(layer_ranks)
    if not settings.applied_background:
        notes += stillness.advice(hierarchy, parts.fitted, engine)
    certificate = certify(hierarchy, plans, parts, settings, engine) if parts.test else None
    notes += _shortfall(certificate, settings.false_match_rate) if certificate else []
    fitted = {part.clip.name: [part.start, part.stop] for part in parts.fitted}
    origin = [{"name": c.name, "digest": c.survey.digest, "fitted": fitted.get(c.name)} for c in clips]
    usual = drift.baseline(hierarchy, plans[-1].settings, parts, engine) if parts.test else None
    resolved = settings.resolved(shape).with_choices({choice.layer: choice.value for choice in choices})
    return Model(hierarchy, shape, settings, resolved, origin, certificate, usual, notes, choices, layer_ranks)


def _shortfall(certificate: Certificate, wanted: float | None) -> list[str]:
    """A note, if the verdict is of little use."""
    false_matches, misses = certificate.false_matches, certificate.misses
    if wanted and (false_matches.low > 2 * wanted or misses.rate > 0.5):
        return [
            f"A false-match rate of {wanted:.2%} is out of reach on this footage: its threshold gives "
            f"{false_matches.rate:.2%}, and misses {misses.rate:.0%} of similar pairs. Unrelated frames may look "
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
