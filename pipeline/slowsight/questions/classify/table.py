"""The table that `classify` gives: its labels by name, and in its ``attrs`` how far they can be trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slowsight.annotations.marks import Mark
from slowsight.core.text import count
from slowsight.corpus.corpus import Corpus
from slowsight.features.parts import in_words
from slowsight.questions.classify.classifier import Classifier
from slowsight.questions.classify.examples import Described
from slowsight.questions.classify.suggestions import suggestions

_HELD_OUT = {
    "animals": "Accuracy is on whole animals that were held out in turn.",
    "clips": "Accuracy is on whole clips that were held out in turn. A clip counts as an animal, unless the metadata "
    "has a column animal.",
    "ranges": "Accuracy is on labelled ranges that were held out in turn, so it says nothing of other clips.",
}


def labelled_table(
    corpus: Corpus,
    table: pd.DataFrame,
    classifiers: Sequence[Classifier],
    marks: Sequence[Mark],
    survey: Described | None = None,
) -> pd.DataFrame:
    """Name the classes of a table that covers frames. It keeps the column ``behaviour`` if there are several."""
    numbers = table.pop("number").to_numpy()
    names = np.full(len(table), "", object)
    for number, classifier in enumerate(classifiers):
        has_label = (table.behaviour == number).to_numpy() & (numbers >= 0)
        names[has_label] = np.array(classifier.labels, object)[numbers[has_label]]
    text = table["clip"].dtype
    table.insert(table.columns.get_loc("confidence"), "label", pd.array(names, dtype=text))
    to_label = suggestions(corpus, table, classifiers, [mark.frames for mark in marks], survey)

    behaviours = np.array([classifier.behaviour for classifier in classifiers], object)[table.pop("behaviour")]
    if len(classifiers) > 1:
        table["behaviour"] = pd.array(behaviours, dtype=text)
    accuracy, untested = _accuracy(corpus, table, classifiers, marks)
    learned_from = [in_words(corpus, part) for classifier in classifiers for part in classifier.linear.weights]
    table.attrs = {
        "learned_from": list(dict.fromkeys(learned_from)),
        "accuracy": accuracy,
        "untested": len(untested),
        "tested": _how_tested(accuracy, untested),
        "to_label": to_label,
    }
    return table


def _accuracy(
    corpus: Corpus, table: pd.DataFrame, classifiers: Sequence[Classifier], marks: Sequence[Mark]
) -> tuple[list[dict[str, Any]], set[str]]:
    """Return a row for each label with its predicted time, and the table's clips for which no accuracy was measured.

    A figure from held-out ranges holds only for the labelled clips, so it is withheld if the table has others.
    """
    clips = set(table["clip"].unique())
    times = label_times(corpus, table, [label for classifier in classifiers for label in classifier.labels])
    rows = []
    untested: set[str] = set()
    for classifier in classifiers:
        labels = {label.casefold() for label in classifier.labels}
        others = clips - {mark.frames.clip.name for mark in marks if mark.label.casefold() in labels}
        for row in classifier.accuracy:
            tested = {"held_out": row.get("held_out", "ranges")}
            if tested["held_out"] == "ranges" and others:
                tested = {"held_out": None, "accuracy": None}
                untested |= others
            rows.append(row | tested | times[row["label"]])
    return rows, untested


def label_times(corpus: Corpus, table: pd.DataFrame, labels: Sequence[str]) -> dict[str, dict[str, float | None]]:
    """Return the ``seconds`` and ``frames`` of each label's bouts. The seconds are None if a clip has no times."""
    is_timed = all(corpus.names.one(name).is_timed for name in table["clip"].unique())
    seconds = (table.end - table.start).groupby(table.label).sum()
    frames = (table.stop_frame - table.start_frame).groupby(table.label).sum()
    times = {}
    for label in labels:
        times[label] = {
            "seconds": float(seconds.get(label, 0)) if is_timed else None,
            "frames": int(frames.get(label, 0)),
        }
    return times


def _how_tested(accuracy: list[dict[str, Any]], untested: set[str]) -> str:
    """Return some sentences on what the accuracy holds for."""
    kinds = dict.fromkeys(row["held_out"] for row in accuracy if row["accuracy"] is not None)
    sentences = [_HELD_OUT[kind] for kind in kinds]
    if untested:
        verb = "is" if len(untested) == 1 else "are"
        sentences.append(
            f"{count(len(untested), 'clip')} without labels {verb} untested, and may be far off. To measure accuracy "
            "on other animals, give each label on at least two animals, or check the bouts with `audit`."
        )
    return " ".join(sentences) or "One range of a label is too few to measure accuracy."
