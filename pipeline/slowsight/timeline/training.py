"""Learning labels from a few ranges: logistic regression, on the parts that do best when whole ranges are held out."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.corpus.within import by_clip
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.errors import SettingsError
from slowsight.hierarchy import Array
from slowsight.store.records import ClipRecord
from slowsight.text import count
from slowsight.timeline import descriptions
from slowsight.timeline.descriptions import Linear, Part

MOST_LABELS = 100
_EXAMPLES, _OF_ONE_LABEL, _OF_ONE_RANGE, _TASK_EXAMPLES = 1600, 48, 48, 256
_FEWEST_FRAMES, _REST_CLIPS, _REST_RANGES = 3, 32, 40
_FOLDS, _DIMENSIONS, _C = 5, 96, 30.0
_LEAST_GAIN, _ERRORS = 0.01, 1.25  # Other parts replace the first if they gain this, and so many standard errors.
_WEIGHTS: dict[Part, float] = {"fine": 0.8, "coarse": 0.8, "direction": 0.5, "pace": 0.6, "turning": 0.4}
_APPEARANCE: list[tuple[Part, ...]] = [("fine", "coarse"), ("fine",), ("coarse",), ("top",)]
_MOTION: list[tuple[Part, ...]] = [("motion",), ("motion", "direction")]
_WITH_TRACK: list[tuple[Part, ...]] = [("motion", "pace"), ("pace",), ("pace", "turning")]

Labelled = Sequence[tuple[FrameRange, str]]


class Trained(NamedTuple):
    """The labels in the order of the scores, and a row of ``accuracy`` for each.

    ``briefest`` is the usual length of the ranges of the label whose ranges are shortest, in seconds.
    """

    labels: list[str]
    linear: Linear
    accuracy: list[dict[str, Any]]
    briefest: float


class _Examples(NamedTuple):
    """Frames' parts, and the number of each one's label and range. Ranges are numbered in order of clip and time."""

    parts: dict[Part, Array]
    labels: Array
    ranges: Array


class _Trial(NamedTuple):
    """``recalls`` is the share of each label's held-out frames that got it, or NaN.

    ``merits`` says how well each held-out range was labelled, and ``shares`` how much each counts.
    """

    linear: Linear
    recalls: Array
    merits: Array
    shares: Array


def train(corpus: Corpus, labelled: Labelled, by: str | None, with_track: bool, engine: Engine) -> Trained:
    """Learn from disjoint ranges. A single label is learned against the rest of its clips, which is called "other"."""
    names = sorted({label for _, label in labelled})
    if len(names) > MOST_LABELS:
        raise SettingsError(f"classify learns at most {MOST_LABELS} labels, and the table has {len(names):,}.")
    if alone := len(names) == 1:
        names.append("rest" if names[0].casefold() == "other" else "other")
        labelled = [*labelled, *((frames, names[1]) for frames in _rest([frames for frames, _ in labelled], names[0]))]
    candidates = _candidates(by, with_track)
    parts = sorted({part for candidate in candidates for part in candidate})
    examples, trials = shared(_examples(corpus, labelled, names, parts, engine)), dict[int, _Trial]()
    tasks = [Task(_numbered, examples, number=n, parts=each, alone=alone) for n, each in enumerate(candidates)]
    engine.each(tasks, trials.update, None, "Learning the labels")

    ranges = Counter(label for _, label in labelled)
    best = max((trials[n] for n in sorted(trials)), key=lambda trial: _sure_gain(trial, trials[0]))
    accuracy = [
        {
            "label": name,
            "ranges": ranges[name],
            "accuracy": None if np.isnan(recall) else recall,
            "chance": 1 / len(names),
        }
        for name, recall in zip(names, best.recalls.tolist(), strict=True)
    ]
    lengths = [[len(each) / frames_in(each.clip, 1) for each, label in labelled if label == name] for name in names]
    return Trained(names, best.linear, accuracy, float(min(map(np.median, lengths))))


def _sure_gain(trial: _Trial, first: _Trial) -> float:
    """Return how much better a trial is than the first, less what luck in the choice of ranges could explain."""
    gains = trial.merits - first.merits
    if trial is first or not len(gains):
        return 0.0
    error = np.sqrt(np.sum((trial.shares * (gains - (gain := trial.shares @ gains))) ** 2) * (1 + 2 / len(gains)))
    return float(gain - _ERRORS * error - _LEAST_GAIN)


def _candidates(by: str | None, with_track: bool) -> list[tuple[Part, ...]]:
    """The first is used unless another is clearly better."""
    of_motion = [*_WITH_TRACK * with_track, *_MOTION]
    everything = (*_APPEARANCE[0], *of_motion[0])
    return {"appearance": _APPEARANCE, "motion": of_motion, None: [everything, *_APPEARANCE, *of_motion]}[by]


def _rest(ranges: list[FrameRange], label: str) -> list[FrameRange]:
    """Return pieces from all over the labelled clips that are clear of the label."""
    if (frames := sum(map(len, ranges))) < _FEWEST_FRAMES:
        raise SettingsError(
            f"There are too few labels: {count(frames, 'frame')} of {label!r}. Label more, or add another label."
        )
    rest, clips = [], by_clip(ranges)
    for own in clips[:: -(-len(clips) // _REST_CLIPS)]:
        free = (whole := FrameRange.whole(own[0].clip)).found()
        for near in (each.widened(frames_in(whole.clip, 0.2)) for each in own):
            free[near.start : near.stop] = False
        rest += whole.where(free)
    if not rest:
        raise SettingsError(
            f"There are too few labels: {label!r} covers the whole of its clips, which leaves nothing to tell it from. "
            "Add another label, or give it a start and an end."
        )
    return [piece for frames in rest for piece in frames.blocks(-(-sum(map(len, rest)) // _REST_RANGES))]


def _examples(corpus: Corpus, labelled: Labelled, names: list[str], parts: list[Part], engine: Engine) -> _Examples:
    """Take a bounded number of frames of each label, shared evenly among its ranges."""
    chosen: dict[str, list[tuple[int, int, int]]] = {}
    clips: dict[str, ClipRecord] = {frames.clip.name: frames.clip for frames, _ in labelled}
    most = max(_OF_ONE_LABEL, _EXAMPLES // len(names))
    for label, name in enumerate(names):
        own = [(number, frames) for number, (frames, each) in enumerate(labelled) if each == name]
        for number, frames in (own := own[:: -(-len(own) // most)]):
            # The ends of a range are where its label is least sure.
            edge = min(len(frames) // 8, frames_in(frames.clip, 0.12))
            inner = FrameRange(frames.clip, frames.start + edge, frames.stop - edge)
            some = inner.found_spread(min(most // len(own), max(_OF_ONE_RANGE, most // 8))).tolist()
            chosen.setdefault(frames.clip.name, []).extend((frame, label, number) for frame in some)
    groups = [
        (clips[name], np.array(sorted(rows)[first : first + _TASK_EXAMPLES]))
        for name, rows in chosen.items()
        for first in range(0, len(rows), _TASK_EXAMPLES)
    ]
    read: dict[int, dict[Part, Array]] = {}
    tasks = (
        Task(_read, corpus=corpus, number=n, clip=c, frames=r[:, 0], parts=parts) for n, (c, r) in enumerate(groups)
    )
    engine.each(tasks, read.update, len(groups), "Reading the labelled frames")
    _, labels, ranges = np.concatenate([rows for _, rows in groups]).T
    return _Examples({part: np.concatenate([read[n][part] for n in sorted(read)]) for part in parts}, labels, ranges)


def _read(corpus: Corpus, number: int, clip: ClipRecord, frames: Array, parts: list[Part]) -> dict[int, Any]:
    return {number: descriptions.at(corpus, FrameRange.whole(clip), frames, parts)}


def _numbered(examples: _Examples, number: int, parts: tuple[Part, ...], alone: bool) -> dict[int, _Trial]:
    return {number: _trial(examples._replace(parts={part: examples.parts[part] for part in parts}), alone)}


def _trial(examples: _Examples, alone: bool) -> _Trial:
    points, to_weights, mean = _reduced(examples.parts)
    labels, weights, folds = examples.labels, _balanced(examples), _folds(examples)
    held, classes = np.full((len(labels), labels.max() + 1), np.nan), np.arange(labels.max() + 1)
    for fold in np.unique(folds[folds >= 0]):
        slopes, bias = _fitted(points[folds != fold], labels[folds != fold], weights[folds != fold], alone)
        held[folds == fold] = points[folds == fold] @ slopes + bias
    recalls, merits, of_ranges, sharpness = np.full(len(classes), np.nan), np.empty(0), np.empty(0), 1.0
    if (tested := folds >= 0).any():
        scores, truth, shares = held[tested], labels[tested], weights[tested] / weights[tested].sum()
        right = scores.argmax(axis=1) == truth
        with np.errstate(invalid="ignore"):
            recalls = np.bincount(truth, shares * right, len(classes)) / np.bincount(truth, shares, len(classes))
        ranges = np.unique(examples.ranges[tested], return_inverse=True)[1]
        sharpness, of_ranges = (
            _sharpness(scores, truth, shares, ranges.max() + 1),
            np.bincount(ranges, shares).astype(float),
        )
        sure = softmax(sharpness * scores, axis=1)[np.arange(len(truth)), truth]
        merits = np.bincount(ranges, shares * (right + sure) / 2) / of_ranges
    slopes, bias = (sharpness * each for each in _fitted(points, labels, weights, alone))
    whole = to_weights @ slopes
    by_part = np.split(whole.astype(np.float32), np.cumsum([x.shape[1] for x in examples.parts.values()])[:-1])
    return _Trial(
        Linear(dict(zip(examples.parts, by_part, strict=True)), bias - mean @ whole), recalls, merits, of_ranges
    )


def _reduced(parts: dict[Part, Array]) -> tuple[Array, Array, Array]:
    """Return the examples' main components, the matrix that gives those, and the mean that is first taken away."""
    sizes = {part: np.sqrt(x.var(axis=0).sum() + descriptions.noise_floor(part)) for part, x in parts.items()}
    scales = np.concatenate([np.full(x.shape[1], _WEIGHTS.get(part, 1) / sizes[part]) for part, x in parts.items()])
    values = np.hstack(list(parts.values()))
    scaled = (values - (mean := values.mean(axis=0))) * scales
    axes = randomized_svd(scaled, min(_DIMENSIONS, *scaled.shape), n_iter=2, random_state=0)[2].T
    return scaled @ axes, scales[:, None] * axes, mean


def _balanced(examples: _Examples) -> Array:
    """Each label weighs alike, and so does each of its ranges. A range weighs 1 on average, however long it is."""
    _, first, place, frames = np.unique(examples.ranges, return_index=True, return_inverse=True, return_counts=True)
    ranges = np.bincount(examples.labels[first])
    weights: Array = min(len(first), 200) / len(ranges) / ranges[examples.labels] / frames[place]
    return weights


def _folds(examples: _Examples) -> Array:
    """Neighbouring ranges share a fold, since they are alike. The only range of a label is never held out: -1."""
    folds = np.full(len(examples.labels), -1)
    for label in np.unique(examples.labels):
        ranges, place = np.unique(examples.ranges[examples.labels == label], return_inverse=True)
        if len(ranges) > 1:
            folds[examples.labels == label] = place * _FOLDS // len(ranges)
    return folds


def _fitted(points: Array, labels: Array, weights: Array, alone: bool) -> tuple[Array, Array]:
    """Return the slopes and the bias of each label's score.

    The rest of the footage holds unlabelled times of a single label. So a stiff first fit finds those, and they are
    left out of the second.
    """
    weights = weights / np.bincount(labels, weights)[labels] * weights.sum() / (labels.max() + 1)
    if alone:
        slopes, _ = _regression(points, labels, weights, _C / 100)
        along = points @ (slopes[:, 0] - slopes[:, 1])
        own, rest = np.median(along[labels == 0]), np.quantile(along[labels == 1], 0.35)
        kept = (labels == 0) | (along <= max((own + rest) / 2, rest))
        return _fitted(points[kept], labels[kept], weights[kept], alone=False)
    return _regression(points, labels, weights, _C)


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
