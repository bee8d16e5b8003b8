"""`Classifier`: what was learned of one behaviour, and the rule by which some of them label every frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from scipy.special import log_softmax

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.features.descriptions import describe, describe_all
from slowsight.features.linear import Description, Linear, filled
from slowsight.features.parts import Part
from slowsight.questions.classify.centring import OFFSETS, Centring, Offset
from slowsight.questions.classify.familiarity import Familiarity
from slowsight.questions.covering import Belief, Rule, Shortest

NO_OFFSET = Offset({}, {})


@dataclass(frozen=True)
class LabelChangeRule:
    """What a change of label costs, in seconds of evidence. Labels that were given in brief ranges cost less."""

    # A share of the weight of the frame at which the label changes.
    of_frame: float = 0.5
    # Added to that, a share of the length of the briefest label's ranges.
    of_briefest: float = 0.2
    # Seconds. Longer ranges do not add to the cost.
    longest: float = 1.5


LABEL_CHANGES = LabelChangeRule()


@dataclass(frozen=True, eq=False)
class Classifier:
    """One behaviour's classifier. ``accuracy`` has a row for each label, in the order of the scores.

    It has no ``centring`` if it takes clips as they are. Those that release 0.2.0 kept have no ``familiarity``.
    """

    behaviour: str
    linear: Linear
    centring: Centring | None
    familiarity: Familiarity | None
    accuracy: list[dict[str, Any]]

    @property
    def labels(self) -> list[str]:
        return [row["label"] for row in self.accuracy]

    def offset(self, frames: Mapping[Part, Array]) -> Offset:
        """Return the offset of the clip that these frames are spread over."""
        return self.centring.offset(frames) if self.centring else NO_OFFSET

    def centred(self, description: Mapping[Part, Array], offset: Offset) -> Description:
        """Return the parts that it uses, less a clip's offset, and with usual values for those that were not seen."""
        parts = {}
        for part in self.linear.weights:
            parts[part] = filled(description[part], self.linear.usual.get(part)) - offset.parts.get(part, 0)
        return parts

    def belief(self, description: Mapping[Part, Array], offset: Offset) -> Belief:
        parts = self.centred(description, offset)
        logs = log_softmax(self.linear.scores(parts), axis=1)
        if self.familiarity is None:
            return Belief.trusted(logs)
        return Belief(logs, self.familiarity.of(parts, offset.novelty))


class Trained(NamedTuple):
    """A classifier for each behaviour.

    ``briefest`` is the median length, in seconds, of the ranges of the label whose ranges are shortest.
    """

    classifiers: list[Classifier]
    briefest: float


def rule_of(trained: Trained, shortest: float | None, min_confidence: float | None) -> Rule:
    """Return the rule by which the classifiers label every frame."""
    least = Shortest.given(0 if shortest is None else shortest)
    beliefs = partial(_beliefs, trained.classifiers)
    return Rule(beliefs, least, partial(_change_costs, trained.briefest), min_confidence)


def _change_costs(briefest: float, weights: Array) -> Array:
    costs: Array = LABEL_CHANGES.of_frame * weights + LABEL_CHANGES.of_briefest * min(briefest, LABEL_CHANGES.longest)
    return costs


def _beliefs(classifiers: Sequence[Classifier], corpus: Corpus, frames: FrameRange) -> list[Belief]:
    """Return what each classifier makes of some frames. It reads their clip and its companions, and no other."""
    offsets = _offsets(classifiers, corpus, frames)
    parts = sorted({part for classifier in classifiers for part in classifier.linear.weights})
    blocks = []
    for description in describe_all(corpus, frames, parts):
        blocks.append([each.belief(description, offset) for each, offset in zip(classifiers, offsets, strict=True)])
    return [Belief.joined(of_classifier) for of_classifier in zip(*blocks, strict=True)]


def _offsets(classifiers: Sequence[Classifier], corpus: Corpus, frames: FrameRange) -> list[Offset]:
    """Return each classifier's offset for a clip. It comes from the whole clip, whichever frames are asked about."""
    whole = FrameRange.whole(frames.clip)
    numbers = whole.found_spread(OFFSETS.frames)
    parts = sorted({part for classifier in classifiers if classifier.centring for part in classifier.centring.scales})
    if not parts or not len(numbers):
        return [NO_OFFSET] * len(classifiers)
    description = describe(corpus, whole, numbers, parts)
    return [classifier.offset(description) for classifier in classifiers]
