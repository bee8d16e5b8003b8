"""Learning the layers in turn, and choosing on the way what was left as ``auto``."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from slowsight.engines.base import Engine
from slowsight.fitting.certify import typical_lags
from slowsight.fitting.footage import Split, Stretch
from slowsight.fitting.layer import LayerFit
from slowsight.fitting.scenes import count_scenes
from slowsight.fitting.sizes import budget
from slowsight.fitting.tune import LEAST_CLIPS, Judge, choose_jitter
from slowsight.hierarchy import Array
from slowsight.hierarchy.layers import Layer
from slowsight.hierarchy.network import Hierarchy
from slowsight.logs import log
from slowsight.model.choice import Choice
from slowsight.settings.fitting import FitSettings, LayerPlan
from slowsight.text import count

_PILOT_PAIRS, _PILOT_LANDMARKS = 4, 2  # A pilot model has these many times fewer,
_MOST_PILOT_PAIRS = 10_000  # and never more pairs than this.
_PILOT_RIDGE = 0.3  # The middle of the candidates.


class Learned(NamedTuple):
    """A layer, and what was chosen for it. The choice of jitter goes with layer 1."""

    layer: Layer
    choice: Choice | None


class Checkpoints(Protocol):
    """Where the finished layers of one fit wait out an interruption."""

    def get(self, number: int) -> Learned | None: ...

    def keep(self, number: int, learned: Learned) -> None: ...


@dataclass(frozen=True)
class Stack:
    """The layers of one model, and the footage that they are learned from."""

    settings: FitSettings
    plans: Sequence[LayerPlan[Any]]
    split: Split
    channels: int
    judge: Judge
    engine: Engine

    def learn(self, finished: Checkpoints | None = None) -> tuple[Hierarchy, list[Choice]]:
        """Learn every layer that is not found in ``finished``."""
        stack, hierarchy, choices = self, Hierarchy((), self.settings.precision), []
        for plan in self.plans:
            label, began = f"Layer {plan.number} of {len(self.plans)}", time.perf_counter()
            if learned := finished and finished.get(plan.number):
                log.info("%s: kept from an interrupted run", label)
            else:
                learned = stack._first(hierarchy, label) if plan.number == 1 else stack._next(hierarchy, label)
                if finished:
                    finished.keep(plan.number, learned)
                log.info("%s: %d×%d patches, %.1f s", label, *plan.grid, time.perf_counter() - began)
            if learned.choice:
                choices.append(learned.choice)
                stack = stack._with_jitter(learned.choice.value) if plan.number == 1 else stack
            hierarchy = hierarchy.under(learned.layer)
        return hierarchy, choices

    def _first(self, empty: Hierarchy, label: str) -> Learned:
        choice = self._choose_jitter() if self.settings.jitter_is_auto else None
        stack = self._with_jitter(choice.value) if choice else self
        return Learned(self.engine.compute(stack._layer_fit(empty).graph(), label), choice)

    def _next(self, lower: Hierarchy, label: str) -> Learned:
        layer_fit = self._layer_fit(lower)
        plan, layer = layer_fit.plan, layer_fit.plan.settings
        choice = None
        if layer.ridge == "auto" and layer.operator == "weighted" and layer.basis != "templates":
            if layer.basis == "pairs":
                choice = self.judge.default_ridge(plan.number, "the default, because only landmarks allow a choice")
            elif trial := self.judge.trial(plan, self.plans[-1]):
                return Learned(*self.engine.compute(layer_fit.graph_choosing_ridge(self.judge, trial), label))
            else:
                choice = self.judge.default_ridge(plan.number)
        return Learned(self.engine.compute(layer_fit.graph(), label), choice)

    def _choose_jitter(self) -> Choice:
        judge = replace(self.judge, share=0.5)  # Small models need few clips, and a clear verdict needs many.
        if not (trial := judge.trial(self.plans[-1], self.plans[-1])):
            return self.judge.default_jitter()
        if not judge.labels and (scenes := count_scenes(judge.usable, self.engine)) < LEAST_CLIPS:
            return judge.default_jitter(
                f"the default, because the clips show only {count(scenes, 'scene')}, as from fixed cameras, and "
                f"choosing without labels takes {LEAST_CLIPS}"
            )

        def scores(jitter: bool) -> Array:
            pilot, hierarchy = self._pilot(judge.scoring)._with_jitter(jitter), Hierarchy((), self.settings.precision)
            label = f"Trying a small model with{'' if jitter else 'out'} jitter"
            for _ in self.plans:
                hierarchy = hierarchy.under(self.engine.compute(pilot._layer_fit(hierarchy).graph(), label))
            return self.engine.compute(trial.of(hierarchy), label)

        return choose_jitter(scores(True), scores(False), **judge.grounds)

    def _pilot(self, scoring: Sequence[Stretch]) -> "Stack":
        """Return a cheaper version of this model, which leaves out the clips that will score it."""

        def smaller(plan: LayerPlan[Any]) -> LayerPlan[Any]:
            pairs = min(max((budget(plan) or _MOST_PILOT_PAIRS * _PILOT_PAIRS) // _PILOT_PAIRS, 100), _MOST_PILOT_PAIRS)
            landmarks = max(plan.settings.landmarks // _PILOT_LANDMARKS, min(plan.settings.landmarks, 16))
            ridge = _PILOT_RIDGE if plan.settings.ridge == "auto" else plan.settings.ridge
            changes = {"pairs": pairs, "landmarks": landmarks, "ridge": ridge}
            return replace(plan, settings=plan.settings.model_copy(update=changes))

        fitted = [part for part in self.split.fitted if part not in scoring]
        return replace(self, plans=[self.plans[0], *map(smaller, self.plans[1:])], split=Split(fitted, [], []))

    def _with_jitter(self, jitter: float) -> "Stack":
        return replace(self, settings=FitSettings.parse(self.settings.model_dump() | {"jitter": bool(jitter)}))

    def _layer_fit(self, lower: Hierarchy) -> LayerFit:
        plan = self.plans[len(lower.layers)]
        below, lag = typical_lags(self.split.fitted, [self.plans[max(plan.number - 2, 0)], plan])
        return LayerFit(plan, lower, self.split, self.settings, self.channels, (below / lag) ** 2, self.engine)
