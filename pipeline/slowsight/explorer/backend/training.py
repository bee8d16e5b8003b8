"""Training a classifier on the stored labels, and saying what it learned."""

import re
from typing import Any

import pandas as pd

from slowsight.annotations.footage import as_bouts, sort_out
from slowsight.annotations.marks import mark_table
from slowsight.annotations.stored import marks_of_store
from slowsight.annotations.upgrade import labels_of
from slowsight.core.errors import SettingsError
from slowsight.explorer.backend.answers import ALL_CLIPS, Answers, Scope, Shown
from slowsight.explorer.backend.held import HeldStore, rows_of
from slowsight.explorer.backend.labels.held import HeldLabels
from slowsight.explorer.backend.learned import changed_labels, hashes_by_label, present_names
from slowsight.explorer.backend.wording import fields_called
from slowsight.questions.classify.table import label_times
from slowsight.store import classifiers

# What the page says in place of the library's words for some features.
_PLAIN_FEATURES = {
    r"appearance in layer \d+": "looks",
    "motion": "movement in the picture",
    "the direction of motion": "the direction of movement",
    "the track's speed and turning": "how the animal travels",
    "the side of its turns": "the side to which it turns",
    "the nearest other subject": "the nearest other animal",
    "the track's nodes": "tracked body parts",
}


class Training:
    """An answer of the kind "predictions" has the details ``learned``, and the option ``classifier`` if it is kept."""

    def __init__(self, store: HeldStore, answers: Answers, held: HeldLabels) -> None:
        self._store = store
        self._answers = answers
        self._held = held

    def train(
        self,
        by: str | None = None,
        shortest: str | None = None,
        keep: str | None = None,
        replace: bool = False,
        scope: Scope = ALL_CLIPS,
    ) -> dict[str, str]:
        """Learn from all the stored labels, and label the clips of the scope, or all clips if it is to be kept."""
        corpus = self._store.corpus()
        marks = marks_of_store(corpus, warn=False)
        if not marks:
            raise SettingsError("Nothing is labelled yet. Label a few ranges of each thing that you want to find.")
        if keep and not replace and classifiers.is_kept(corpus.storage, keep):
            raise SettingsError(f"A classifier is already kept as “{keep}”. Choose another name, or tick “Replace”.")
        # A kept classifier's `within` must match clips to come, so it is kept for all of them.
        scope = ALL_CLIPS if keep else scope
        names = self._store.within(scope.clips)

        def classify() -> pd.DataFrame:
            # The labels are handed over, so that one which is saved meanwhile cannot be learned unnoticed.
            table = self._store.methods.classify(
                mark_table(marks), by=by, shortest=shortest, keep_as=keep, replace=replace, within=names
            )
            table.attrs["learned"] = hashes_by_label(marks)
            return table

        options = {"by": by, "shortest": shortest, "classifier": keep}
        with fields_called(by="Tell apart by", shortest="Shortest stretch", keep_as="Keep as"):
            return self._answers.keep("predictions", classify, scope, options)

    def apply_kept(self, classifier: str, scope: Scope = ALL_CLIPS) -> dict[str, str]:
        """Label the clips of the scope with a kept classifier, which has its own copy of its labels."""
        corpus = self._store.corpus()
        record = classifiers.read(corpus.storage, classifier)
        marks, _ = sort_out(corpus, labels_of(corpus, record))

        def predict() -> pd.DataFrame:
            table = self._store.methods.predictions(classifier, within=self._store.within(scope.clips))
            table.attrs["learned"] = hashes_by_label(as_bouts(corpus, marks))
            return table

        options = {"by": record.by, "shortest": record.shortest, "classifier": classifier}
        return self._answers.keep("predictions", predict, scope, options)

    def report(self, shown: Shown, as_held: bool = False) -> dict[str, Any]:
        """Return what the page says of some predictions. Times and ranges to label are of the shown clips alone.

        ``as_held`` looks for no labels that another program has saved.
        """
        if not as_held:
            self._held.note_any_change()
        corpus = self._store.corpus()
        details = self._answers.get(shown.answer).details
        labels = [score["label"] for score in details["accuracy"]]
        names = present_names(corpus, labels)
        times = label_times(corpus, self._answers.table(shown), labels)
        scores = []
        for score in details["accuracy"]:
            label = score["label"]
            scores.append(score | times[label] | {"name": names[label], "isLearned": label in details["learned"]})
        clips = set(self._answers.clips_of(shown))
        to_label = [bout for bout in details["to_label"] if bout["clip"] in clips]
        return {
            "scores": scores,
            "features": list(dict.fromkeys(map(_in_plain_words, details["learned_from"]))),
            "toLabel": rows_of(pd.DataFrame(to_label)),
            "changed": changed_labels(corpus, self._held, details["learned"]),
        }


def _in_plain_words(features: str) -> str:
    for pattern, plain in _PLAIN_FEATURES.items():
        if re.fullmatch(pattern, features):
            return plain
    return f"the network {features}"
