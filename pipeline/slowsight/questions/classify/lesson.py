"""`Lesson`: all that is known of one behaviour before any classifier is tried."""

from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.features.linear import Description
from slowsight.questions.classify.centring import Centring, learn_centring
from slowsight.questions.classify.examples import Described, Examples
from slowsight.questions.classify.folds import NEVER_HELD_OUT, Folds, by_range

_MOST_RANGES = 200  # Beyond this many, the examples weigh no more against a regression's penalty.
_FULL_RANGE = 8  # Examples. A range with fewer weighs less, since a stray frame at a border is often mislabelled.
_FEWEST_FOLDS = 3  # With fewer folds of animals, each fit lacks so many labels that it is no guide to the whole.


class Lesson(NamedTuple):
    """The examples with their weights and folds, the survey, and the offsets of its clips.

    Offsets have a row for each surveyed clip, in order of name. ``fold_offsets`` are found without a fold's labels.
    ``mirror_offsets`` are what mirror images need besides. ``is_unsure`` marks examples from the unlabelled rest.
    """

    examples: Examples
    weights: Array
    is_unsure: Array
    folds: Folds
    survey: Described
    centring: Centring | None
    offsets: Description
    fold_offsets: dict[int, Description]
    mirror_offsets: Description


def lesson_of(examples: Examples, is_unsure: Array, folds: Folds, survey: Described) -> Lesson:
    weights = _balanced_weights(examples)
    centring, offsets = learn_centring(examples, weights, survey)
    fold_offsets = {}
    for fold in np.unique(folds.numbers[folds.numbers != NEVER_HELD_OUT]).tolist():
        fold_offsets[fold] = offsets
        if centring and folds.held_out != "ranges":
            _, fold_offsets[fold] = learn_centring(examples, weights * (folds.numbers != fold), survey)
    mirror_offsets = _mirror_offsets(survey, offsets)
    return Lesson(examples, weights, is_unsure, folds, survey, centring, offsets, fold_offsets, mirror_offsets)


def for_choosing(lesson: Lesson) -> Lesson:
    """Return a lesson with the folds by which candidates are compared. They need not give an honest accuracy.

    Unless several animals can be held out, ranges are, and a label's only range is cut in two for that.
    """
    if lesson.folds.held_out != "ranges" and len(lesson.fold_offsets) >= _FEWEST_FOLDS:
        return lesson
    examples = lesson.examples
    pieces = 2 * examples.ranges
    for label in np.unique(examples.labels):
        rows = np.flatnonzero(examples.labels == label)
        if np.ptp(examples.ranges[rows]) == 0:
            pieces[rows[len(rows) // 2 :]] += 1
    numbers = by_range(pieces, examples.labels)
    return lesson._replace(
        examples=examples._replace(ranges=pieces),
        folds=Folds(numbers, "ranges"),
        fold_offsets=dict.fromkeys(set(numbers.tolist()) - {NEVER_HELD_OUT}, lesson.offsets),
    )


def _balanced_weights(examples: Examples) -> Array:
    """Return each example's weight. Labels weigh alike, and so do a label's ranges, but for the very brief."""
    _, firsts, range_of, frames = np.unique(examples.ranges, return_index=True, return_inverse=True, return_counts=True)
    sizes = np.minimum(frames, _FULL_RANGE)
    label_sizes = np.bincount(examples.labels[firsts], sizes)
    label_weight = min(len(firsts), _MOST_RANGES) / len(label_sizes)
    weights: Array = label_weight / label_sizes[examples.labels] * (sizes / frames)[range_of]
    return weights


def _mirror_offsets(survey: Described, offsets: Description) -> Description:
    """Return how each clip's usual look changes in a mirror."""
    changes = {}
    for part in offsets.keys() & survey.mirrored.keys():
        rows = []
        for name in np.unique(survey.clips):
            is_own = survey.clips == name
            mirrored = np.median(survey.mirrored[part][is_own], axis=0)
            rows.append(mirrored - np.median(survey.parts[part][is_own], axis=0))
        changes[part] = np.stack(rows)
    return changes
