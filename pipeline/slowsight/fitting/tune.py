"""Choosing the settings that were left as ``auto``: whether to jitter, and each layer's ridge. Ours.

Without labels, the candidates are scored on clips that they were not fitted on. Among a few recordings that score
rewards a model for learning the time of day, so the defaults then stand.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import special

from slowsight.errors import SettingsError
from slowsight.fitting.footage import Labelled, Split, Stretch
from slowsight.fitting.scores import Trial, label_free_trial, labelled_trial
from slowsight.hierarchy import Array
from slowsight.model.choice import Candidate, Choice
from slowsight.settings.fitting import LayerPlan
from slowsight.text import count

RIDGES, DEFAULT_RIDGE = (0.03, 0.1, 0.3, 1.0, 3.0), 0.1
LEAST_CLIPS = 20
_MOST_SCORING_CLIPS = 64

# All in the score's own unit. The score sees only new clips, but users also ask about the clips that were fitted on,
# where a smaller ridge does better. So a ridge above 0.3 must win by more.
_RIDGE_HANDICAPS = dict(zip(RIDGES, (0.02, 0.0, 0.02, 0.14, 0.26), strict=True))
# Jitter teaches changes of framing and light that the footage does not show, and which the score therefore cannot see.
_JITTER_MARGIN, _JITTER_CONFIDENCE = 0.2, 0.95


@dataclass(frozen=True)
class Judge:
    """What scores the candidates: ``labels`` if there are any, or else the ``scoring`` clips, or else nothing."""

    key: str
    usable: Sequence[Stretch]  # The fitted clips that give pairs to every layer, in an order that the seed shuffles.
    labels: Sequence[Labelled] = ()
    share: float = 0.25  # Of those, this share is set apart for scoring.

    @classmethod
    def of(cls, split: Split, plans: Sequence[LayerPlan[Any]], labels: Sequence[Labelled], seed: int) -> "Judge":
        """Only the fitted footage is used, so that the certificate's stays unseen."""
        key = f"{seed}:tune"
        usable = [part for part in split.fitted if all(len(part.starts(plan.settings)) for plan in plans)]
        if labels:
            inside = _within(labels, split.fitted)
            if not (inside and labelled_trial(inside, plans[-1], key)):
                held_out = " Labels on footage that is held out for the certificate do not count." if split.test else ""
                raise SettingsError(
                    "These labels cannot be cross-validated. That needs two labels, and one of them on two clips or "
                    f"on two ranges apart in time.{held_out}"
                )
            return cls(key, usable, inside)
        return cls(key, usable)

    @property
    def scoring(self) -> Sequence[Stretch]:
        if self.labels or len(self.usable) < LEAST_CLIPS:
            return ()
        return self.usable[: min(int(self.share * len(self.usable)), _MOST_SCORING_CLIPS)]

    def trial(self, plan: LayerPlan[Any], top: LayerPlan[Any]) -> Trial | None:
        """Return the trial for one layer, or None if the footage cannot decide."""
        if self.labels:
            return labelled_trial(self.labels, top, self.key)
        return label_free_trial(self.scoring, plan, f"{self.key}:{plan.number}") if self.scoring else None

    def default_jitter(self, reason: str = "") -> Choice:
        return Choice(setting="jitter", layer=None, value=True, by="default", reason=reason or self._too_few())

    def default_ridge(self, layer: int, reason: str = "") -> Choice:
        return Choice(setting="ridge", layer=layer, value=DEFAULT_RIDGE, by="default", reason=reason or self._too_few())

    @property
    def grounds(self) -> dict[str, Any]:
        """What a choice rests on, as arguments for `choose_jitter` and `choose_ridge`."""
        if self.labels:
            return {"by": "labels", "where": f"in cross-validation over {count(len(self.labels), 'labelled range')}"}
        return {"by": "score", "where": f"on {count(len(self.scoring), 'clip')} set apart for the choice"}

    def _too_few(self) -> str:
        return (
            f"the default, because choosing without labels takes {LEAST_CLIPS} clips and the fit has {len(self.usable)}"
        )


def choose_jitter(with_jitter: Array, without: Array, by: Literal["score", "labels"], where: str) -> Choice:
    """Choose from the scores of each clip or range. Without labels, jitter stays unless it is clearly worse."""
    gain = least_gain = with_jitter - without
    if by == "score":
        error = special.stdtrit(len(gain) - 1, _JITTER_CONFIDENCE) * gain.std(ddof=1) / np.sqrt(len(gain))
        least_gain = gain - error - _JITTER_MARGIN
    keep = not least_gain.mean() > 0
    reason = f"a small model without jitter was {'not ' * keep}{'clearly ' * (by == 'score')}better {where}"
    candidates = _candidates({True: with_jitter, False: without})
    return Choice(setting="jitter", layer=None, value=keep, by=by, reason=reason, candidates=candidates)


def choose_ridge(scores: Mapping[float, Array], layer: int, by: Literal["score", "labels"], where: str) -> Choice:
    weight = 0.1 if by == "labels" else 1  # Labels say what the user wants, so the handicaps only break ties.
    ridge = min(scores, key=lambda ridge: scores[ridge].mean() + weight * _RIDGE_HANDICAPS[ridge])
    reason = f"the best score {where}, with near ties going to the ridge nearest {DEFAULT_RIDGE}"
    return Choice(setting="ridge", layer=layer, value=ridge, by=by, reason=reason, candidates=_candidates(scores))


def _candidates(scores: Mapping[Any, Array]) -> list[Candidate]:
    return [Candidate(value=value, score=round(float(each.mean()), 3)) for value, each in scores.items()]


def _within(labels: Sequence[Labelled], footage: Sequence[Stretch]) -> list[Labelled]:
    """Return the parts of the labelled ranges that lie in this footage, in an order that names do not change."""
    allowed, inside = {part.clip.survey.digest: part for part in footage}, []
    for stretch, label in labels:
        if part := allowed.get(stretch.clip.survey.digest):
            start, stop = max(stretch.start, part.start), min(stretch.stop, part.stop)
            if start < stop:
                inside.append(Labelled(Stretch(part.clip, start, stop), label))
    return sorted(inside, key=lambda each: (each.stretch.clip.survey.digest, each.stretch.start))
