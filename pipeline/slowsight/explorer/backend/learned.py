"""Which labels a classifier learned from, what they are called now, and whether they have changed since."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from slowsight.annotations.label_list import LabelList
from slowsight.annotations.marks import Mark
from slowsight.corpus.corpus import Corpus
from slowsight.explorer.backend.answers import Answer
from slowsight.explorer.backend.labels.held import HeldLabels
from slowsight.store.records import short_hash


def hashes_by_label(marks: Iterable[Mark]) -> dict[str, str]:
    """Return a hash of the frames that have each label. It comes back when a change is undone."""
    spellings: dict[str, str] = {}
    ranges = defaultdict[str, list[tuple[str, int, int]]](list)
    for mark in marks:
        label = spellings.setdefault(mark.label.casefold(), mark.label)
        ranges[label].append((mark.frames.clip.name, mark.frames.start, mark.frames.stop))
    return {label: short_hash(sorted(of_label)) for label, of_label in ranges.items()}


def present_names(corpus: Corpus, labels: Sequence[str]) -> dict[str, str]:
    """Return what each of a classifier's labels is called now. If any two have been joined, all keep their names."""
    label_list = LabelList.read(corpus.storage)
    names = {label: label_list.present_name(label) for label in labels}
    are_distinct = len({name.casefold() for name in names.values()}) == len(names)
    return names if are_distinct else {label: label for label in labels}


def under_present_names(corpus: Corpus, answer: Answer, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table that was made from an answer. If that is of predictions, its labels get their present names."""
    if answer.kind != "predictions":
        return table
    names = present_names(corpus, [score["label"] for score in answer.details["accuracy"]])
    return table.assign(label=table["label"].replace(names))


def changed_labels(corpus: Corpus, held: HeldLabels, learned: Mapping[str, str]) -> list[str]:
    """Return the labels whose frames in the store are not those that were learned. A new name is no change."""
    names = present_names(corpus, list(learned))
    before = {names[label]: frames_hash for label, frames_hash in learned.items()}
    with held.lock:
        now = hashes_by_label(held.marks())
    spellings = {label.casefold(): label for label in [*before, *now]}
    differences = _folded(before) ^ _folded(now)
    return sorted({spellings[label] for label, _ in differences})


def _folded(hashes: Mapping[str, str]) -> set[tuple[str, str]]:
    return {(label.casefold(), frames_hash) for label, frames_hash in hashes.items()}
