"""The one fitting procedure: check the footage, learn the layers in turn, and certify them."""

from collections.abc import Sequence
from typing import Any

from slowsight.core.errors import FootageError
from slowsight.core.text import count
from slowsight.engines.base import Engine
from slowsight.engines.graph import listed
from slowsight.model.certificate import USELESS_ERROR_RATE, Certificate
from slowsight.model.fitted import Model
from slowsight.model.fitting import drift, ranks, stillness
from slowsight.model.fitting.certify import certify
from slowsight.model.fitting.checkpoints import Checkpoints
from slowsight.model.fitting.footage import Clip, Labelled, Split, split
from slowsight.model.fitting.model_fit import ModelFit
from slowsight.model.fitting.recipe import Recipe
from slowsight.model.fitting.screening import screen
from slowsight.model.fitting.sizes import check_memory
from slowsight.model.fitting.tune import Validator
from slowsight.model.known_scenes import scenes_of
from slowsight.settings.fitting import FitSettings

# A false-match rate is out of reach if the measured rate is surely more than this many times as high.
_OUT_OF_REACH = 2


def fit(
    clips: Sequence[Clip],
    shape: tuple[int, ...],
    recipe: Recipe,
    engine: Engine,
    finished: Checkpoints | None = None,
    labels: Sequence[Labelled] = (),
) -> Model:
    """Learn a model from clips whose frames have this shape, and have lost their backgrounds if the recipe says so.

    Layers found in ``finished`` are not redone. ``labels`` only choose the settings that are ``auto``.
    """
    settings = recipe.applied
    plans = settings.plan(shape)
    check_memory(plans, engine)
    usable, notes = screen(clips, plans)
    parts = split(usable, [plan.settings for plan in plans], settings.holdout, settings.seed)
    if settings.holdout and not parts.test:
        if settings.false_match_rate:
            raise FootageError("The clips are too short to hold any out for false_match_rate. Add longer ones.")
        notes.append("The clips are too short to hold any footage out, so this model has no certificate.")

    judge = Validator.of(parts, plans, labels, settings.seed)
    hierarchy, choices = ModelFit(settings, plans, parts, shape[2], judge, engine).learn(finished)
    if labels and not any(choice.by == "labels" for choice in choices):
        notes.append("The labels were not used, because neither jitter nor any ridge is auto.")

    measuring_ranks = ranks.measure(hierarchy, plans, parts.fitted)
    certificate = None
    baseline = None
    if parts.test:
        certifying = certify(hierarchy, plans, parts, settings)
        measurements = listed(measuring_ranks, certifying, drift.baseline(hierarchy, plans[-1].settings, parts))
        layer_ranks, certificate, baseline = engine.compute(measurements, "Certifying")
    else:
        layer_ranks = engine.compute(measuring_ranks)

    notes += ranks.warning(layer_ranks)
    if not recipe.choices and not settings.applied_background and settings.background is None:
        notes += stillness.advice(hierarchy, parts.fitted, engine)
    if certificate:
        notes += _shortfall(certificate, settings)

    chosen_values = {choice.layer: choice.value for choice in choices}
    return Model(
        hierarchy=hierarchy,
        shape=shape,
        settings=recipe.asked,
        resolved=settings.resolved(shape).with_choices(chosen_values),
        clips=_provenance(clips, parts),
        certificate=certificate,
        baseline=baseline,
        notes=notes,
        choices=recipe.choices + choices,
        ranks=layer_ranks,
        scenes=scenes_of(parts.fitted) if recipe.choices else None,
    )


def _provenance(clips: Sequence[Clip], parts: Split) -> list[dict[str, Any]]:
    """Return each clip's name and digest, and the frames that were fitted on, as `Model.clips` holds them."""
    fitted = {stretch.clip.name: [stretch.start, stretch.stop] for stretch in parts.fitted}
    return [{"name": clip.name, "digest": clip.survey.digest, "fitted": fitted.get(clip.name)} for clip in clips]


def _shortfall(certificate: Certificate, settings: FitSettings) -> list[str]:
    """Return a note if the certificate's verdict is of little use and the user can mend that."""
    wanted_rate = settings.false_match_rate
    false_matches = certificate.false_matches
    misses = certificate.misses
    if wanted_rate and (false_matches.low > _OUT_OF_REACH * wanted_rate or misses.rate > USELESS_ERROR_RATE):
        return [
            f"A false-match rate of {wanted_rate:.2%} is out of reach on this footage: its threshold gives "
            f"{false_matches.rate:.2%}, and misses {misses.rate:.0%} of similar pairs. Unrelated frames may look "
            "alike, as empty scenes do. Ask for a higher rate, or leave it out."
        ]
    # Without backgrounds, the rates depend most on whether a subject happened to be in the held-out footage.
    if certificate.is_weak and certificate.is_unsteady and not settings.applied_background:
        lag = certificate.layers[-1].lag
        remedy = "Set a shorter lag, as in layers: {-1: {lag: 1}}" if lag > 1 else "Ingest more frames a second"
        return [
            f"This model hardly tells neighbouring frames from unrelated ones, because the footage changes too much "
            f"in {count(lag, 'frame')}. {remedy}, and check that the frames are in order of time."
        ]
    return []
