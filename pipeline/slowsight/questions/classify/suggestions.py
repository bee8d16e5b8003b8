"""The moments that are most worth labelling next: those that stand for much doubtful footage unlike the labelled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.features.linear import rows_of, side_by_side
from slowsight.questions.classify.classifier import Classifier
from slowsight.questions.classify.examples import Described


@dataclass(frozen=True)
class SuggestionRule:
    """Which moments are suggested for labelling."""

    # The most suggestions.
    most: int = 10
    # The most of them that come from the survey. The others are the least sure bouts, which a survey may miss.
    from_survey: int = 9
    # At least this many come first, wherever they teach most. Then each surveyed clip that has no labels gets one.
    free: int = 2
    # The most bouts, and the most surveyed frames, that are considered, which bounds the work.
    considered: int = 2000
    # A frame's doubt is the probability that its label is wrong, plus this much if it is unlike all labelled frames.
    # With more, the suggestions go to oddities that the classifier already gets right.
    unfamiliar: float = 0.1
    # Each suggestion multiplies by this the doubts of the frames that have its clip and its likeliest label.
    repeat: float = 0.5
    # Seconds that a suggestion lasts.
    length: float = 1.0
    # Seconds around a suggestion in which no other is made, since it would teach the same.
    spacing: float = 3.0


SUGGESTIONS = SuggestionRule()


class _Moment(NamedTuple):
    """A frame, and the row of the table that holds it."""

    row: int
    frame: int


class _Guesses(NamedTuple):
    """Surveyed frames as a classifier sees them, the likeliest label of each, and how doubtful that is."""

    vectors: Array
    labels: Array
    doubts: Array


def suggestions(
    corpus: Corpus,
    table: pd.DataFrame,
    classifiers: Sequence[Classifier],
    labelled: Sequence[FrameRange],
    survey: Described | None,
) -> list[dict[str, Any]]:
    """Return short ranges to label, away from each other and from what is labelled already.

    The table's ``behaviour`` has the classifiers' numbers. Without a survey, only the table's confidence is known.
    """
    labelled_clips = {frames.clip.name for frames in labelled}
    taken = defaultdict[str, list[FrameRange]](list)
    for frames in labelled:
        taken[frames.clip.name].append(frames)

    chosen: list[dict[str, Any]] = []
    if survey is not None:
        of_behaviours = []
        for number, classifier in enumerate(classifiers):
            bouts = table[table.behaviour == number]
            of_behaviours.append(_covering(bouts, classifier, survey, labelled_clips))
        in_turn = filter(None, chain.from_iterable(zip_longest(*of_behaviours)))
        chosen += islice(_spaced(corpus, table, in_turn, taken), SUGGESTIONS.from_survey)
    covered = labelled_clips | {suggestion["clip"] for suggestion in chosen}
    chosen += islice(_spaced(corpus, table, _least_sure(table, covered), taken), SUGGESTIONS.most - len(chosen))
    return chosen


def _spaced(
    corpus: Corpus, table: pd.DataFrame, moments: Iterator[_Moment], taken: defaultdict[str, list[FrameRange]]
) -> Iterator[dict[str, Any]]:
    """Yield a suggestion for each moment that is clear of the ``taken`` ranges, and add its surroundings to them."""
    for row, frame in moments:
        bout = table.loc[row]
        clip = corpus.names.one(bout["clip"])
        whole_bout = FrameRange(clip, int(bout.start_frame), int(bout.stop_frame))
        frames = corpus.around(clip, frame, SUGGESTIONS.length) & whole_bout
        if any(other & frames for other in taken[clip.name]):
            continue
        taken[clip.name].append(corpus.around(clip, frame, SUGGESTIONS.spacing))
        start, end = corpus.clock(clip).seconds(frames.start, frames.stop)
        yield {
            "clip": clip.name,
            "start": start,
            "end": end,
            "start_frame": frames.start,
            "stop_frame": frames.stop,
            "label": bout.label,
            "confidence": float(bout.confidence),
        }


def _covering(bouts: pd.DataFrame, classifier: Classifier, survey: Described, labelled: set[str]) -> Iterator[_Moment]:
    """Yield surveyed frames. Each is the one that brings the most doubtful footage nearer to a frame with a label.

    The labels weigh alike, or a rare one would hardly be asked about.
    """
    assert classifier.familiarity  # Only a classifier that has just been learned has a survey.
    rows = _rows_holding(bouts, survey)
    candidates = np.flatnonzero(rows >= 0)
    candidates = candidates[:: len(candidates) // SUGGESTIONS.considered + 1]
    if not len(candidates):
        return
    vectors, labels, doubts = (column[candidates] for column in _guesses(classifier, survey))
    weights = doubts / np.bincount(labels)[labels]
    clips = survey.clips[candidates]
    remembered = side_by_side(classifier.familiarity.frames, classifier.familiarity.scales)
    distances = euclidean_distances(vectors)
    to_label = euclidean_distances(vectors, remembered).min(axis=1)

    is_new_clip = ~np.isin(clips, list(labelled))
    free_turns = max(SUGGESTIONS.free, SUGGESTIONS.from_survey - len(set(clips[is_new_clip])))
    is_left = np.ones(len(candidates), bool)
    for turn in range(min(len(candidates), 4 * SUGGESTIONS.most)):
        gains = np.maximum(to_label - distances, 0) @ weights
        is_allowed = is_new_clip if turn >= free_turns and is_new_clip.any() else is_left
        best = np.where(is_allowed, gains, -1).argmax()
        yield _Moment(int(rows[candidates[best]]), int(survey.frames[candidates[best]]))
        to_label = np.minimum(to_label, distances[best])
        weights[(clips == clips[best]) & (labels == labels[best])] *= SUGGESTIONS.repeat
        is_new_clip &= clips != clips[best]
        is_left[best] = False


def _rows_holding(bouts: pd.DataFrame, survey: Described) -> Array:
    """Return the row of the bout that holds each surveyed frame, or -1 if it was not asked about."""
    rows = np.full(len(survey.frames), -1)
    surveyed = bouts[bouts["clip"].isin(set(survey.clips))]
    for name, of_clip in surveyed.groupby("clip"):
        is_own = survey.clips == name
        places = of_clip.start_frame.to_numpy().searchsorted(survey.frames[is_own], side="right") - 1
        is_held = (places >= 0) & (survey.frames[is_own] < of_clip.stop_frame.to_numpy()[places])
        rows[is_own] = np.where(is_held, of_clip.index[places], -1)
    return rows


def _guesses(classifier: Classifier, survey: Described) -> _Guesses:
    assert classifier.familiarity
    scales = classifier.familiarity.scales
    vectors = np.empty((len(survey.frames), sum(map(len, scales.values()))), np.float32)
    labels = np.empty(len(survey.frames), int)
    doubts = np.empty(len(survey.frames), np.float32)
    for name in np.unique(survey.clips):
        is_own = survey.clips == name
        description = rows_of(survey.parts, is_own)
        offset = classifier.offset(description)
        vectors[is_own] = side_by_side(classifier.centred(description, offset), scales)
        logs, trust = classifier.belief(description, offset)
        labels[is_own] = logs.argmax(axis=1)
        doubts[is_own] = 1 - np.exp(logs.max(axis=1)) + SUGGESTIONS.unfamiliar * (1 - trust)
    return _Guesses(vectors, labels, doubts)


def _least_sure(table: pd.DataFrame, covered: set[str]) -> Iterator[_Moment]:
    """Yield the middles of bouts: the least sure of each clip that is not ``covered``, then of each label in turn."""
    by_confidence = table.dropna(subset="confidence").sort_values("confidence", kind="stable")
    of_new_clips = by_confidence[~by_confidence["clip"].isin(covered)].drop_duplicates("clip")
    doubtful = by_confidence.groupby("label").head(SUGGESTIONS.considered)
    turns = doubtful.groupby("label").cumcount().to_numpy()
    in_turn = doubtful.iloc[np.argsort(turns, kind="stable")[: SUGGESTIONS.considered]]
    for bouts in (of_new_clips, in_turn):
        for bout in bouts.itertuples():
            yield _Moment(bout.Index, (bout.start_frame + bout.stop_frame) // 2)
