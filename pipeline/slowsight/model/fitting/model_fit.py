"""Learning the layers in turn, and choosing on the way what was left as ``auto``."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from slowsight.core.arrays import Array
from slowsight.core.logs import log
from slowsight.core.text import count
from slowsight.engines.base import Engine
from slowsight.engines.graph import listed
from slowsight.hierarchy.layers import Layer
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.choice import Choice
from slowsight.model.fitting.certify import typical_lags
from slowsight.model.fitting.checkpoints import Checkpoints, Learned
from slowsight.model.fitting.footage import Split, Stretch
from slowsight.model.fitting.layer import LayerFit
from slowsight.model.fitting.scene_count import scene_sizes
from slowsight.model.fitting.scores import ScoringTrial
from slowsight.model.fitting.sizes import budget
from slowsight.model.fitting.tune import CHOOSING, Validator, choose_jitter, default_jitter, default_ridge
from slowsight.settings.fitting import FitSettings, LayerPlan


@dataclass(frozen=True)
class PilotRule:
    """The two small models, one with jitter and one without, that are fitted to choose whether to jitter."""

    # The share of the clips that is set apart to score them. Small models need few clips, and a clear verdict many.
    scoring_share: float = 0.5
    # A pilot's layer learns from this many times fewer pairs than the model's layer, within the two limits.
    pairs_divisor: int = 4
    least_pairs: int = 100
    most_pairs: int = 10_000
    # It has this many times fewer landmarks, but they are not cut below the least number.
    landmarks_divisor: int = 2
    least_landmarks: int = 16
    # It uses this ridge in place of "auto". It is the middle one of the candidates.
    ridge: float = 0.3


PILOT = PilotRule()


@dataclass(frozen=True)
class ModelFit:
    """The layers of one model, and the footage that they are learned from."""

    settings: FitSettings
    plans: Sequence[LayerPlan[Any]]
    split: Split
    channels: int
    judge: Validator
    engine: Engine

    def learn(self, finished: Checkpoints | None = None) -> tuple[Hierarchy, list[Choice]]:
        """Learn every layer that is not found in ``finished``."""
        model_fit = self
        hierarchy = Hierarchy((), self.settings.precision)
        choices = []
        for plan in self.plans:
            layer, choice = model_fit._learn_or_resume(hierarchy, plan, finished)
            hierarchy = hierarchy.with_layer(layer)
            if choice is not None:
                choices.append(choice)
                if choice.setting == "jitter":
                    model_fit = model_fit._with_jitter(bool(choice.value))
        return hierarchy, choices

    def _learn_or_resume(self, lower: Hierarchy, plan: LayerPlan[Any], finished: Checkpoints | None) -> Learned:
        label = f"Layer {plan.number} of {len(self.plans)}"
        began = time.perf_counter()
        kept = None if finished is None else finished.get(plan.number)
        if kept is not None:
            log.info("%s: kept from an interrupted run", label)
            return kept
        learned = self._learn_first(lower, label) if plan.number == 1 else self._learn_next(lower, label)
        if finished is not None:
            finished.keep(plan.number, learned)
        rows, columns = plan.grid
        log.info("%s: %d×%d patches, %.1f s", label, rows, columns, time.perf_counter() - began)
        return learned

    def _learn_first(self, empty: Hierarchy, label: str) -> Learned:
        """Choose whether to jitter, if that is ``auto``, and learn layer 1."""
        if not self.settings.jitter_is_auto:
            return Learned(self._learn_layer(empty, label), None)
        choice = self._choose_jitter()
        return Learned(self._with_jitter(bool(choice.value))._learn_layer(empty, label), choice)

    def _learn_next(self, lower: Hierarchy, label: str) -> Learned:
        """Learn a layer above layer 1, and choose its ridge if that is ``auto``."""
        plan = self.plans[len(lower.layers)]
        has_ridge = plan.settings.operator == "weighted" and plan.settings.basis != "templates"
        if not has_ridge or plan.settings.ridge != "auto":
            return Learned(self._learn_layer(lower, label), None)
        if plan.settings.basis == "pairs":
            choice = default_ridge(plan.number, "the default, because only landmarks allow a choice")
            return Learned(self._learn_layer(lower, label), choice)
        trial = self.judge.trial(plan, self.plans[-1])
        if trial is None:
            return Learned(self._learn_layer(lower, label), default_ridge(plan.number, self.judge.too_few_clips))
        graph = self._layer_fit(lower).graph_choosing_ridge(self.judge, trial)
        layer, choice = self.engine.compute(graph, label)
        return Learned(layer, choice)

    def _learn_layer(self, lower: Hierarchy, label: str) -> Layer:
        return self.engine.compute(self._layer_fit(lower).graph(), label)

    def _choose_jitter(self) -> Choice:
        judge = replace(self.judge, share=PILOT.scoring_share)
        trial = judge.trial(self.plans[-1], self.plans[-1])
        if trial is None:
            return default_jitter(judge.too_few_clips)
        if not judge.labels:
            scenes = len(scene_sizes(judge.usable, self.engine))
            if scenes < CHOOSING.least_clips:
                return default_jitter(
                    f"the default, because the clips show only {count(scenes, 'scene')}, as from fixed cameras, and "
                    f"choosing without labels takes {CHOOSING.least_clips}"
                )
        pilot = self._pilot(judge.scoring)
        with_jitter, without_jitter = self._scores([pilot._with_jitter(True), pilot._with_jitter(False)], trial)
        return choose_jitter(with_jitter, without_jitter, judge.by, judge.where)

    def _scores(self, pilots: Sequence["ModelFit"], trial: ScoringTrial) -> list[Array]:
        """Learn some pilots side by side, so that one has work while another is solved, and return their scores."""
        label = "Trying small models with and without jitter"
        hierarchies = [Hierarchy((), self.settings.precision) for _ in pilots]
        for _ in self.plans:
            graphs = [pilot._layer_fit(lower).graph() for pilot, lower in zip(pilots, hierarchies, strict=True)]
            layers = self.engine.compute(listed(*graphs), label)
            hierarchies = [lower.with_layer(layer) for lower, layer in zip(hierarchies, layers, strict=True)]
        return self.engine.compute(listed(*map(trial.scores, hierarchies)), label)

    def _pilot(self, scoring: Sequence[Stretch]) -> "ModelFit":
        """Return a cheaper version of this fit, which leaves out the clips that will score it."""
        smaller_plans = [_pilot_plan(plan) for plan in self.plans[1:]]
        fitted = [stretch for stretch in self.split.fitted if stretch not in scoring]
        return replace(self, plans=[self.plans[0], *smaller_plans], split=Split(fitted, [], []))

    def _with_jitter(self, jitter: bool) -> "ModelFit":
        return replace(self, settings=FitSettings.parse(self.settings.model_dump() | {"jitter": jitter}))

    def _layer_fit(self, lower: Hierarchy) -> LayerFit:
        """Return the fit of the layer that goes on top of ``lower``."""
        plan = self.plans[len(lower.layers)]
        r = 1.0
        if lower.layers:
            plan_below = self.plans[len(lower.layers) - 1]
            lag_below, lag = typical_lags(self.split.fitted, [plan_below, plan])
            r = (lag_below / lag) ** 2
        return LayerFit(plan, lower, self.split, self.settings, self.channels, r, self.engine)


def _pilot_plan(plan: LayerPlan[Any]) -> LayerPlan[Any]:
    """Return a learned layer's plan with fewer pairs and landmarks, and with a fixed ridge."""
    full_pairs = budget(plan)
    pairs = PILOT.most_pairs
    if full_pairs is not None:
        pairs = min(max(full_pairs // PILOT.pairs_divisor, PILOT.least_pairs), PILOT.most_pairs)
    full_landmarks = plan.settings.landmarks
    landmarks = min(max(full_landmarks // PILOT.landmarks_divisor, PILOT.least_landmarks), full_landmarks)
    ridge = PILOT.ridge if plan.settings.ridge == "auto" else plan.settings.ridge
    settings = plan.settings.model_copy(update={"pairs": pairs, "landmarks": landmarks, "ridge": ridge})
    return replace(plan, settings=settings)
