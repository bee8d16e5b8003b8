"""Logistic regression on some parts of the examples and of the unlabelled survey, scored on what is held out."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from slowsight.core.arrays import Array
from slowsight.features.linear import Description, Linear, Space, concatenate
from slowsight.features.parts import (
    COARSE,
    DIRECTION,
    FINE,
    GESTURE,
    PACE,
    POSTURE,
    PURSUIT,
    SKETCHED,
    TRAVEL,
    TURNING,
    Part,
)
from slowsight.questions.classify.examples import Described
from slowsight.questions.classify.folds import NEVER_HELD_OUT, by_range
from slowsight.questions.classify.lesson import Lesson


@dataclass(frozen=True)
class RegressionRule:
    """How a classifier is fitted and scored."""

    # Principal components. The regression sees only these, which bounds its work.
    dimensions: int = 96
    # The components are found in about this many rows.
    component_rows: int = 1024
    # scikit-learn's C: the inverse of the penalty on the slopes.
    strength: float = 30.0
    # How much each part or family varies in the vector that is learned from. One that is not listed has 1, and an
    # exact part has the weight of its sketch.
    weights: Mapping[Part, float] = field(
        default_factory=lambda: {
            FINE: 0.8,
            COARSE: 0.8,
            DIRECTION: 0.5,
            PACE: 0.6,
            TURNING: 0.4,
            TRAVEL: 0.5,
            PURSUIT: 1.2,
            POSTURE: 0.7,
            GESTURE: 0.5,
        }
    )
    # The least and the greatest factor on the scores, and how many are tried, to make probabilities honest.
    sharpness: tuple[float, float, int] = (0.25, 2, 13)

    @property
    def all_weights(self) -> dict[Part, float]:
        of_exact = {SKETCHED[part]: weight for part, weight in self.weights.items() if part in SKETCHED}
        return {**self.weights, **of_exact}


@dataclass(frozen=True)
class SelfTrainingRule:
    """How a classifier learns from its own guesses on the survey, which shows each label on other animals."""

    # Rounds of guessing and fitting again.
    rounds: int = 5
    # The guesses of one label weigh as much as this many labelled ranges, so they fade as labels are added.
    ranges: float = 3.0
    # Frames. A clip with fewer guesses of a label weighs less, or a few odd frames would count as ranges.
    fewest_frames: int = 16


@dataclass(frozen=True)
class SpyRule:
    """How more of a single label is found in the rest of the footage, by hiding spies there (Liu and others, 2002)."""

    # The label's ranges are spies in this many turns.
    turns: int = 3
    # A spy's weight is divided by this, so that it hardly moves the fit.
    lighter: float = 10
    # The regression's strength is divided by this, so that it cannot learn the spies by heart.
    weaker: float = 100
    # The quantile of the rest's scores that stands for footage without the label.
    rest_quantile: float = 0.15


REGRESSION = RegressionRule()
SELF_TRAINING = SelfTrainingRule()
SPIES = SpyRule()


class PartChoice(NamedTuple):
    """The parts to learn from, and whether to use mirror images, to take out offsets, and to learn from guesses."""

    parts: tuple[Part, ...]
    mirror: bool = False
    centred: bool = True
    self_trained: bool = False


class Trial(NamedTuple):
    """A candidate's classifier, and how it did on what was held out.

    ``recalls`` is the share of each label's held-out frames that got it, or NaN. ``merits`` says how well each
    held-out range was labelled, and ``shares`` how much each of those ranges counts. ``certainty`` is the greatest
    probability that it gives each frame of the survey.
    """

    candidate: PartChoice
    linear: Linear
    scales: Description
    certainty: Array
    recalls: Array
    merits: Array
    shares: Array

    @property
    def merit(self) -> float:
        return float(self.shares @ self.merits)


class _Fit(NamedTuple):
    """Each label's score is ``points @ slopes + bias``."""

    slopes: Array
    bias: Array

    def scores(self, points: Array) -> Array:
        scores: Array = points @ self.slopes + self.bias
        return scores


class _Rows(NamedTuple):
    """What a regression learns from, with a row for each example and each mirror image."""

    points: Array
    labels: Array
    weights: Array
    ranges: Array
    is_unsure: Array

    def where(self, chosen: Array) -> "_Rows":
        return _Rows(*(column[chosen] for column in self))


class _HeldOut(NamedTuple):
    """The examples that were held out: their scores, their true labels, their shares of the weight, their ranges."""

    scores: Array
    labels: Array
    shares: Array
    ranges: Array


class _Projection:
    """A candidate's principal components, and the examples and the survey in them, as ``(sides, frames, components)``.

    The second side, if there is one, has the mirror images.
    """

    def __init__(self, lesson: Lesson, candidate: PartChoice) -> None:
        self._candidate = candidate
        self._offsets = lesson.offsets if candidate.centred else {}
        clip_names = np.unique(lesson.survey.clips)
        described = [lesson.examples.described, lesson.survey]
        self._clips = [clip_names.searchsorted(each.clips) for each in described]
        sides = [sides_of(lesson, candidate, each) for each in described]
        description = concatenate([*sides[0], *sides[1]])
        self.space = Space(description, REGRESSION.all_weights)
        vectors = self.space.vectors(description)
        some = vectors[:: len(vectors) // REGRESSION.component_rows + 1]
        dimensions = min(REGRESSION.dimensions, *some.shape)
        self.axes = randomized_svd(some, dimensions, n_iter=2, random_state=0)[2].T
        points = np.split(vectors @ self.axes, [len(sides[0]) * len(described[0].clips)])
        self._points = [each.reshape(len(sides[0]), -1, dimensions) for each in points]

    @property
    def survey_clips(self) -> Array:
        """The number of each surveyed frame's clip."""
        return self._clips[1]

    def points(self, offsets: Description) -> list[Array]:
        """Return the examples and the survey, as they are with these offsets in place of the lesson's."""
        if not self._offsets or offsets is self._offsets:
            return self._points
        shifts = []
        for part, scale in self.space.scales.items():
            change = np.zeros((self.survey_clips.max() + 1, len(scale)), np.float32)
            if part in self._offsets:
                change += self._offsets[part] - offsets.get(part, 0)
            shifts.append(change * scale)
        shift = np.hstack(shifts) @ self.axes
        return [points + shift[clips] for points, clips in zip(self._points, self._clips, strict=True)]


def sides_of(lesson: Lesson, candidate: PartChoice, described: Described) -> list[Description]:
    """Return the candidate's parts of some frames, and then of their mirror images if it learns from those."""
    clips = np.unique(lesson.survey.clips).searchsorted(described.clips)
    plain = {}
    mirrored = {}
    for part in candidate.parts:
        plain[part] = described.parts[part]
        mirrored[part] = described.mirrored.get(part, plain[part])
        if candidate.centred and part in lesson.offsets:
            offsets = lesson.offsets[part]
            plain[part] = plain[part] - offsets[clips]
            mirrored[part] = mirrored[part] - (offsets + lesson.mirror_offsets.get(part, 0))[clips]
    return [plain, mirrored] if candidate.mirror else [plain]


def trial(lesson: Lesson, candidate: PartChoice) -> Trial:
    """Fit and score a candidate."""
    projection = _Projection(lesson, candidate)
    held_out = _cross_validate(lesson, candidate, projection)
    sharpness = _sharpness(held_out)
    examples, survey = projection.points(lesson.offsets)
    fit = _fit(_rows(lesson, examples), survey, projection.survey_clips, candidate)
    linear = projection.space.linear(sharpness * projection.axes @ fit.slopes, sharpness * fit.bias)
    certainty = softmax(sharpness * fit.scores(survey[0]), axis=1).max(axis=1)
    return Trial(candidate, linear, projection.space.scales, certainty, *_scored(held_out, sharpness))


def _rows(lesson: Lesson, points: Array) -> _Rows:
    sides = len(points)
    columns = [lesson.examples.labels, lesson.weights / sides, lesson.examples.ranges, lesson.is_unsure]
    return _Rows(np.concatenate(points), *(np.tile(column, sides) for column in columns))


def _cross_validate(lesson: Lesson, candidate: PartChoice, projection: _Projection) -> _HeldOut:
    """Score each fold's examples by a fit that has none of their labels. Mirror images are not scored."""
    folds = lesson.folds.numbers
    labels = lesson.examples.labels
    scores = np.zeros((len(folds), labels.max() + 1))
    for fold, offsets in lesson.fold_offsets.items():
        examples, survey = projection.points(offsets)
        rows = _rows(lesson, examples).where(np.tile(folds != fold, len(examples)))
        fit = _fit(rows, survey, projection.survey_clips, candidate)
        scores[folds == fold] = fit.scores(examples[0][folds == fold])
    is_tested = folds != NEVER_HELD_OUT
    shares = lesson.weights[is_tested] / lesson.weights[is_tested].sum()
    _, ranges = np.unique(lesson.examples.ranges[is_tested], return_inverse=True)
    return _HeldOut(scores[is_tested], labels[is_tested], shares, ranges)


def _sharpness(held_out: _HeldOut) -> float:
    """Return the factor on the scores that best fits the held-out labels, if one more range might have been wrong."""
    if not len(held_out.labels):
        return 1.0
    classes = held_out.scores.shape[1]
    doubt = 1 / (len(np.unique(held_out.ranges)) + 1)
    targets = np.eye(classes)[held_out.labels] * (1 - doubt) + doubt / classes

    def log_likelihood(factor: float) -> float:
        logs = log_softmax(factor * held_out.scores, axis=1)
        return float(held_out.shares @ (targets * logs).sum(axis=1))

    return float(max(np.geomspace(*REGRESSION.sharpness), key=log_likelihood))


def _scored(held_out: _HeldOut, sharpness: float) -> tuple[Array, Array, Array]:
    """Return the recalls, merits and shares. A merit is the mean of a range's accuracy and its label's probability."""
    scores, labels, shares, ranges = held_out
    classes = scores.shape[1]
    accuracy = (scores.argmax(axis=1) == labels).astype(float)
    probability = softmax(sharpness * scores, axis=1)[np.arange(len(labels)), labels]
    with np.errstate(invalid="ignore"):
        recalls = np.bincount(labels, shares * accuracy, classes) / np.bincount(labels, shares, classes)
    range_shares = np.bincount(ranges, shares)
    merits = np.bincount(ranges, shares * (accuracy + probability) / 2) / range_shares
    return recalls, merits, range_shares


def _fit(rows: _Rows, survey: Array, survey_clips: Array, candidate: PartChoice) -> _Fit:
    """Fit the rows, with labels that weigh alike."""
    if rows.is_unsure.any():
        rows = rows.where(~_suspects(rows))
    classes = rows.labels.max() + 1
    weights = _shares_of_label(rows.labels, rows.weights) * rows.weights.sum() / classes
    fit = _regression(rows.points, rows.labels, weights, REGRESSION.strength)
    if not candidate.self_trained:
        return fit
    sides = len(survey)
    points = np.concatenate([rows.points, *survey])
    for _ in range(SELF_TRAINING.rounds):
        probabilities = softmax(fit.scores(survey).mean(axis=0), axis=1)
        guesses = probabilities.argmax(axis=1)
        guess_weights = _guess_weights(probabilities, survey_clips) / sides
        labels = np.concatenate([rows.labels, np.tile(guesses, sides)])
        fit = _regression(points, labels, np.concatenate([weights, np.tile(guess_weights, sides)]), REGRESSION.strength)
    return fit


def _guess_weights(probabilities: Array, clips: Array) -> Array:
    """Return the weight of each frame's likeliest label. It grows with that label's lead over the next.

    Clips weigh alike, or the labelled clip's many guesses would drown the few that show the label on another animal.
    """
    guesses = probabilities.argmax(axis=1)
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    cells = clips * probabilities.shape[1] + guesses
    weights = (first - second) / np.maximum(np.bincount(cells), SELF_TRAINING.fewest_frames)[cells]
    scaled: Array = SELF_TRAINING.ranges * weights / np.maximum(np.bincount(guesses, weights), 1)[guesses]
    return scaled


def _shares_of_label(labels: Array, weights: Array) -> Array:
    shares: Array = weights / np.bincount(labels, weights)[labels]
    return shares


def _suspects(rows: _Rows) -> Array:
    """Return which rows of the unlabelled rest of the footage seem to be more of label 0. Some rest is always left.

    Some ranges of label 0 are hidden in the rest in turn. What scores nearly as they do is taken to be more of it.
    """
    is_rest = rows.labels == 1
    turn_of_row = by_range(rows.ranges, rows.labels) % SPIES.turns
    turns = np.unique(turn_of_row[~is_rest])
    votes = np.zeros(len(rows.labels))
    for turn in turns:
        is_spy = ~is_rest & (turn_of_row == turn)
        # With one turn, hiding the spies would leave nothing of the label to learn from.
        is_hidden = is_spy if len(turns) > 1 else np.zeros_like(is_spy)
        likeness = _likeness_to_label(rows, is_hidden)
        spy_level = np.median(likeness[is_spy])
        rest_level = np.quantile(likeness[is_rest], SPIES.rest_quantile)
        if spy_level > rest_level:
            votes[likeness > (spy_level + rest_level) / 2] += 1
    most_votes = max(len(turns) / 2, votes[is_rest].min())
    suspects: Array = rows.is_unsure & (votes > most_votes)
    return suspects


def _likeness_to_label(rows: _Rows, is_hidden: Array) -> Array:
    """Return how much each row is like label 0, by a fit in which the hidden rows count as the rest."""
    labels = np.where(is_hidden, 1, rows.labels)
    weights = np.where(is_hidden, rows.weights / SPIES.lighter, rows.weights)
    balanced = _shares_of_label(labels, weights) * rows.weights.sum() / 2
    fit = _regression(rows.points, labels, balanced, REGRESSION.strength / SPIES.weaker)
    likeness: Array = rows.points @ (fit.slopes[:, 0] - fit.slopes[:, 1])
    return likeness


def _regression(points: Array, labels: Array, weights: Array, strength: float) -> _Fit:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=strength, max_iter=200, tol=1e-3).fit(points, labels, weights)
    if len(model.classes_) > 2:
        return _Fit(model.coef_.T, model.intercept_)
    # For two labels, scikit-learn gives only the difference of their scores.
    halves = np.array([-0.5, 0.5])
    return _Fit(model.coef_.T * halves, model.intercept_ * halves)
