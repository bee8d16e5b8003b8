"""What a classifier learned, as the fields of its record and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.features.linear import Description, Linear
from slowsight.features.parts import Part, versions_behind
from slowsight.questions.classify.centring import Centring
from slowsight.questions.classify.classifier import Classifier, Trained
from slowsight.questions.classify.familiarity import Familiarity
from slowsight.store.classifiers import BehaviourRecord, CentringRecord, ClassifierRecord, FamiliarityRecord


def learned_fields(corpus: Corpus, trained: Trained) -> dict[str, object]:
    """Return the fields of a record that change when its classifier is learned again."""
    behaviours = [_record_of(classifier) for classifier in trained.classifiers]
    return {
        "model": corpus.model_id,
        "versions": versions_behind(corpus, (part for behaviour in behaviours for part in behaviour.parts)),
        "behaviours": behaviours,
        "briefest": trained.briefest,
    }


def trained_in(record: ClassifierRecord) -> Trained:
    return Trained([_classifier_in(behaviour) for behaviour in record.behaviours], record.briefest)


def _record_of(classifier: Classifier) -> BehaviourRecord:
    record = BehaviourRecord(
        name=classifier.behaviour,
        weights=_as_lists(classifier.linear.weights),
        bias=classifier.linear.bias.tolist(),
        usual=_as_lists(classifier.linear.usual),
        accuracy=classifier.accuracy,
    )
    centring = classifier.centring
    if centring:
        record.centring = CentringRecord(
            scales=_as_lists(centring.scales),
            centres=_as_list(centring.centres),
            known=_as_list(centring.known),
            shares=centring.shares.tolist(),
            scatter=centring.scatter,
            drift=centring.drift,
        )
    familiarity = classifier.familiarity
    if familiarity:
        scales = _as_lists(familiarity.scales)
        record.familiarity = FamiliarityRecord(
            scales=scales, frames=_as_lists(familiarity.frames), usual=familiarity.usual
        )
    return record


def _classifier_in(record: BehaviourRecord) -> Classifier:
    linear = Linear(_as_arrays(record.weights), np.array(record.bias), _as_arrays(record.usual))
    centring = None
    if record.centring:
        centring = Centring(
            scales=_as_arrays(record.centring.scales),
            centres=np.array(record.centring.centres),
            known=np.array(record.centring.known),
            shares=np.array(record.centring.shares),
            scatter=record.centring.scatter,
            drift=record.centring.drift,
        )
    familiarity = None
    if record.familiarity:
        scales = _as_arrays(record.familiarity.scales)
        familiarity = Familiarity(scales, _as_arrays(record.familiarity.frames), record.familiarity.usual)
    return Classifier(record.name, linear, centring, familiarity, record.accuracy)


def _as_list(values: Array) -> Any:
    """Return nested lists of numbers that have no more digits than float32 needs, which halves the record."""
    return values.astype(np.float32).astype(str).astype(float).tolist()


def _as_lists(parts: Mapping[Part, Array]) -> dict[str, Any]:
    return {part: _as_list(values) for part, values in parts.items()}


def _as_arrays(parts: Mapping[str, Any]) -> Description:
    return {part: np.array(values, np.float32) for part, values in parts.items()}
