"""One call of `classify` or `predictions`, from the user's labels to the table of bouts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import pandas as pd

from slowsight.annotations.editing import checked_name
from slowsight.annotations.marks import Mark
from slowsight.annotations.upgrade import upgrade
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import by_clip
from slowsight.engines.base import Engine
from slowsight.questions import covering
from slowsight.questions.classify import kept
from slowsight.questions.classify.behaviours import behaviours_in
from slowsight.questions.classify.classifier import rule_of
from slowsight.questions.classify.table import labelled_table
from slowsight.questions.classify.training import Training, train
from slowsight.store import classifiers
from slowsight.store.classifiers import ClassifierRecord


@dataclass(frozen=True)
class ClassifierRequest:
    """The arguments of `classify` that a kept classifier remembers."""

    by: str | None
    shortest: float | None  # Seconds.
    within: list[str] | None
    min_confidence: float | None


class ClassifierJob:
    """Learns from ``marks``, and labels the ``ranges``."""

    def __init__(
        self, corpus: Corpus, ranges: Sequence[FrameRange], marks: Sequence[Mark], request: ClassifierRequest
    ) -> None:
        self._corpus = corpus
        self._ranges = ranges
        self._marks = marks
        self._request = request
        self._behaviours = behaviours_in(corpus, marks)
        self._clips = [of_clip[0].clip for of_clip in by_clip(ranges)]
        self._with_track = all(clip.has_track for clip in [*self._clips, *(mark.frames.clip for mark in marks)])

    def train(self, engine: Engine) -> Training:
        return train(self._corpus, self._behaviours, self._clips, self._request.by, self._with_track, engine)

    def classify(self, training: Training, engine: Engine) -> pd.DataFrame:
        """Return the bouts of the ranges, and store nothing."""
        rule = rule_of(training.trained, self._request.shortest, self._request.min_confidence)
        return self._named(training, covering.covered(self._corpus, self._ranges, rule, engine, "Classifying"))

    def _named(self, training: Training, table: pd.DataFrame) -> pd.DataFrame:
        named = labelled_table(self._corpus, table, training.trained.classifiers, self._marks, training.survey)
        _warn_if_untested(named)
        return named

    @contextmanager
    def keeping(self, training: Training, name: str, engine: Engine) -> Iterator[pd.DataFrame]:
        """Give the bouts of the ranges to a ``with`` block, and keep the classifier if the block does not raise.

        So only a classifier that has worked is stored. The caller must hold the store's lock.
        """
        corpus = self._corpus
        asked = asdict(self._request) | {"name": name, "with_track": self._with_track}
        record = kept.record_of(corpus, training.trained, self._marks, **asked)
        whole_clips = [FrameRange.whole(clip) for clip in self._clips]
        results: covering.RunsOfRanges = []
        kept.apply(corpus, record, whole_clips, engine, lambda frames, runs: results.append((frames, runs)))
        yield self._named(training, kept.bouts(corpus, record, self._ranges, results, engine))

        upgrade(Corpus(corpus.storage))
        classifiers.write(corpus.storage, record)
        for whole_clip, runs in results:
            kept.write_runs(corpus, record, whole_clip, runs)


def require_free_name(corpus: Corpus, name: str, replace: bool) -> None:
    """Raise unless a classifier can be kept under this name."""
    if not (isinstance(name, str) and name.strip()):
        raise SettingsError(f"keep_as is the name under which to keep the classifier, not {name!r:.40}.")
    checked_name(name, "classifier's name")
    if not replace and classifiers.is_kept(corpus.storage, name):
        raise SettingsError(
            f"This store already keeps a classifier {name!r}. Choose another name, or give --replace (replace=True) "
            "to replace it and its labels."
        )


def kept_predictions(
    corpus: Corpus, record: ClassifierRecord, model_id: str, ranges: Sequence[FrameRange], engine: Engine
) -> pd.DataFrame:
    """Return a kept classifier's bouts under a model. Bouts that a run has stored are not computed again."""
    learned = kept.for_model(corpus, record, model_id, [frames.clip for frames in ranges], engine)
    stored = kept.stored_runs(corpus, record, ranges) if learned is record else []
    table = kept.named(corpus, learned, kept.bouts(corpus, learned, ranges, stored, engine))
    _warn_if_untested(table)
    return table


def _warn_if_untested(table: pd.DataFrame) -> None:
    """Warn of clips and of labels whose accuracy could not be measured."""
    also_in_result = {"in_result": True}  # A front that shows the attrs need not repeat these.
    if table.attrs["untested"]:
        log.warning("%s", table.attrs["tested"], extra=also_in_result)
    unmeasured = [row["label"] for row in table.attrs["accuracy"] if row["ranges"] == 1]
    if unmeasured:
        advice = "One range is too few to measure accuracy. Label another of %s."
        log.warning(advice, short_list(unmeasured), extra=also_in_result)


def absent_labels(table: pd.DataFrame) -> list[str]:
    """Return the labels that the classifier knows, and that no bout has."""
    present = set(table["label"])
    return [row["label"] for row in table.attrs["accuracy"] if row["label"] not in present]
