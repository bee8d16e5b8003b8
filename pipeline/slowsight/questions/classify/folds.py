"""Which examples are held out together: whole animals where the labels allow it, and otherwise whole ranges."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.tables import text_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import metadata_of
from slowsight.corpus.names import spelling
from slowsight.questions.classify.examples import Examples
from slowsight.store.records import ClipRecord

NEVER_HELD_OUT = -1
_FOLDS = 5
_ANIMAL = "animal"  # The column of the metadata.

HeldOut = Literal["animals", "clips", "ranges"]


class Folds(NamedTuple):
    """Each example's fold, and what is held out whole. A clip stands for an animal unless the metadata names one."""

    numbers: Array
    held_out: HeldOut


def folds_of(corpus: Corpus, examples: Examples, clips: Mapping[str, ClipRecord]) -> Folds:
    """Return the strictest folds in which every label can be learned without the fold that is held out.

    Subjects of one recording share a rig and often a behaviour, so they are held out together if that can be done.
    """
    names = np.unique(examples.described.clips).tolist()
    animals = {}
    for name in names:
        animal = metadata_of(corpus, clips[name]).get(_ANIMAL)
        if animal is not None:
            animals[name] = f"animal {spelling(text_of(animal))}"
    recordings = {name: f"clip {clips[name].recording}" for name in names}
    single_clips = {name: f"clip {name}" for name in names}
    for group_of in (recordings | animals, single_clips | animals):
        groups = np.array([group_of[name] for name in examples.described.clips])
        numbers = by_group(groups, examples.labels)
        if numbers is not None:
            return Folds(numbers, "animals" if animals else "clips")
    return Folds(by_range(examples.ranges, examples.labels), "ranges")


def by_group(groups: Array, labels: Array) -> Array | None:
    """Return folds of whole groups, or None if some label would lie in only one of them."""
    pairs = set(zip(groups.tolist(), labels.tolist(), strict=True))
    groups_of_label = Counter(label for _, label in pairs)
    # Groups are dealt out in order of their rarest label, so that those which have it go to different folds.
    in_order = sorted(pairs, key=lambda pair: (groups_of_label[pair[1]], pair[1], pair[0]))
    fold_of = {group: place % _FOLDS for place, group in enumerate(dict.fromkeys(group for group, _ in in_order))}
    numbers = np.array([fold_of[group] for group in groups.tolist()])
    if any(np.ptp(numbers[labels == label]) == 0 for label in groups_of_label):
        return None
    return numbers


def by_range(ranges: Array, labels: Array) -> Array:
    """Return each example's fold. Neighbouring ranges are alike, so they share one. A label's only range has none."""
    numbers = np.full(len(labels), NEVER_HELD_OUT)
    for label in np.unique(labels):
        has_label = labels == label
        distinct, range_of = np.unique(ranges[has_label], return_inverse=True)
        if len(distinct) > 1:
            numbers[has_label] = range_of * _FOLDS // len(distinct)
    return numbers
