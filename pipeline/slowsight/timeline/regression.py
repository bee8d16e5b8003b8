"""Logistic regression on some parts of the examples, scored with whole ranges held out."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from slowsight.hierarchy import Array
from slowsight.timeline.descriptions import Linear, Part, Space, joined
from slowsight.timeline.examples import Examples

_FOLDS, _DIMENSIONS, _C = 5, 96, 30.0
_WEIGHTS: dict[Part, float] = {"fine": 0.8, "coarse": 0.8, "direction": 0.5, "pace": 0.6, "turning": 0.4}


class Trial(NamedTuple):
    """``recalls`` is the share of each label's held-out frames that got it, or NaN.

    ``merits`` says how well each held-out range was labelled, and ``shares`` how much each counts.
    """

    linear: Linear
    recalls: Array
    merits: Array
    shares: Array


def trial(examples: Examples, parts: tuple[Part, ...], mirror: bool, alone: bool) -> Trial:
    """With ``mirror``, mirror images are learned from too. With ``alone``, label 1 is only the rest of the footage."""
    own = {part: examples.parts[part] for part in parts}
    sides = [own, {part: examples.mirrored.get(part, own[part]) for part in parts}] if mirror else [own]
    space = Space(values := joined(sides), _WEIGHTS)
    vectors = space.vectors(values)
    axes = randomized_svd(vectors, min(_DIMENSIONS, *vectors.shape), n_iter=2, random_state=0)[2].T
    points, count, classes = vectors @ axes, len(examples.labels), examples.labels.max() + 1
    labels, weights, folds = np.tile(examples.labels, len(sides)), _balanced(examples), _folds(examples)

    def fitted(taught: Array) -> tuple[Array, Array]:
        rows = np.flatnonzero(np.tile(taught, len(sides)))
        own_weights, own_folds = weights[rows % count] / len(sides), folds[rows % count]
        kept = _unlike_label(points[rows], labels[rows], own_weights, own_folds % 3) if alone else slice(None)
        return _fitted(points[rows][kept], labels[rows][kept], own_weights[kept])

    held, tested = np.zeros((count, classes)), folds >= 0
    for fold in np.unique(folds[tested]):
        slopes, bias = fitted(folds != fold)
        held[folds == fold] = points[:count][folds == fold] @ slopes + bias
    scores, truth, shares = held[tested], examples.labels[tested], weights[tested] / (weights[tested].sum() or 1)
    right, ranges = scores.argmax(axis=1) == truth, np.unique(examples.ranges[tested], return_inverse=True)[1]
    of_ranges = np.bincount(ranges, shares)
    sharpness = _sharpness(scores, truth, shares, len(of_ranges)) if tested.any() else 1.0
    sure = softmax(sharpness * scores, axis=1)[np.arange(len(truth)), truth]
    with np.errstate(invalid="ignore"):
        recalls = np.bincount(truth, shares * right, classes) / np.bincount(truth, shares, classes)
    slopes, bias = fitted(np.ones(count, bool))
    merits = np.bincount(ranges, shares * (right + sure) / 2) / of_ranges
    return Trial(space.linear(sharpness * axes @ slopes, sharpness * bias), recalls, merits, of_ranges)


def _balanced(examples: Examples) -> Array:
    """Each label weighs alike, and so does each of its ranges. A range weighs 1 on average, however long it is."""
    _, first, place, frames = np.unique(examples.ranges, return_index=True, return_inverse=True, return_counts=True)
    ranges = np.bincount(examples.labels[first])
    weights: Array = min(len(first), 200) / len(ranges) / ranges[examples.labels] / frames[place]
    return weights


def _folds(examples: Examples) -> Array:
    """Neighbouring ranges share a fold, since they are alike. The only range of a label is never held out: -1."""
    folds = np.full(len(examples.labels), -1)
    for label in np.unique(examples.labels):
        ranges, place = np.unique(examples.ranges[examples.labels == label], return_inverse=True)
        if len(ranges) > 1:
            folds[examples.labels == label] = place * _FOLDS // len(ranges)
    return folds


def _fitted(points: Array, labels: Array, weights: Array) -> tuple[Array, Array]:
    """Return the slopes and the bias of each label's score. The labels weigh alike."""
    return _regression(
        points, labels, weights / np.bincount(labels, weights)[labels] * weights.sum() / (labels.max() + 1), _C
    )


def _unlike_label(points: Array, labels: Array, weights: Array, folds: Array) -> Array:
    """Return which examples to keep, when label 1 is the rest of the footage and may hold more of label 0.

    Some ranges of label 0 are hidden in the rest in turn. What scores nearly as they do is taken to be more of it.
    """
    turns, suspicion = np.unique(folds[labels == 0]), np.zeros(len(labels))
    for turn in turns:
        spies = (labels == 0) & (folds == turn)
        hidden = spies & (len(turns) > 1)
        shown, light = np.where(hidden, 1, labels), np.where(hidden, weights / 10, weights)
        slopes, _ = _regression(points, shown, light / np.bincount(shown, light)[shown] * weights.sum() / 2, _C / 100)
        along = points @ (slopes[:, 0] - slopes[:, 1])
        own, rest = np.median(along[spies]), np.quantile(along[labels == 1], 0.15)
        suspicion += (along > (own + rest) / 2) & (own > rest)
    kept: Array = (labels == 0) | (suspicion <= max(len(turns) / 2, suspicion[labels == 1].min()))
    return kept


def _regression(points: Array, labels: Array, weights: Array, strength: float) -> tuple[Array, Array]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = LogisticRegression(C=strength, max_iter=200, tol=1e-3).fit(points, labels, weights)
    halves = np.array([-0.5, 0.5]) if len(fit.classes_) == 2 else 1
    return fit.coef_.T * halves, fit.intercept_ * halves


def _sharpness(scores: Array, truth: Array, shares: Array, ranges: int) -> float:
    """Return the factor that best fits held-out probabilities, allowing that one more range might have been wrong."""
    targets = np.eye(scores.shape[1])[truth] * (1 - (doubt := 1 / (ranges + 1))) + doubt / scores.shape[1]
    factors = np.geomspace(0.25, 2, 13)
    return float(max(factors, key=lambda factor: shares @ (targets * log_softmax(factor * scores, axis=1)).sum(axis=1)))
