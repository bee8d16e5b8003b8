"""Recurring states, with no labels: k-means in the directions in which frames differ for longer than a moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in, frames_lasting
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.errors import FootageError
from slowsight.hierarchy import Array
from slowsight.logs import log
from slowsight.store.records import ClipRecord
from slowsight.timeline import covering, descriptions
from slowsight.timeline.descriptions import Linear, Part

MOST_STATES = 100
_USUAL_MOST, _NEARLY_BEST = 8, 0.06
_SHORTEST_SECONDS, _LAG_SECONDS = 0.5, 0.4
_SAMPLES, _SAMPLED_RANGES, _TASK_SAMPLES, _BASELINE_FRAMES = 2048, 256, 256, 128
_DIMENSIONS, _FAINT, _LASTING, _STAYING = 12, 0.03, 0.06, 0.2
_EXAMPLES = 4
_APPEARANCE: Part = "coarse"


class _Sample(NamedTuple):
    """Frames of one range, their parts, and those of the frames a moment later."""

    number: int
    frames: Array
    now: dict[Part, Array]
    later: dict[Part, Array]


@dataclass(frozen=True, eq=False)
class _Scores:
    """With ``centred``, appearance is taken from each clip's own usual one."""

    linear: Linear
    centred: bool

    def __call__(self, corpus: Corpus, frames: FrameRange) -> Array:
        scores = self.linear.scores(corpus, frames)
        return scores - _baseline(corpus, frames.clip) @ self.linear.weights[_APPEARANCE] if self.centred else scores


class _Fit(NamedTuple):
    """The scores of the states, and each sample's state and its distance from that state's centre."""

    scores: _Scores
    states: Array
    distances: Array


def states(
    corpus: Corpus, ranges: Sequence[FrameRange], n: int | None, by: str | None, shortest: float | None, engine: Engine
) -> pd.DataFrame:
    """Return bouts that cover the ranges. ``attrs`` has the ``states``, each with examples, and the ``transitions``."""
    parts: list[Part] = [*([_APPEARANCE] * (by != "motion")), *(["motion"] * (by != "appearance"))]  # type: ignore[list-item]
    if by != "appearance" and all(frames.clip.has_track for frames in ranges):
        parts.append("pace")
    samples = _samples(corpus, ranges, parts, engine)
    clips = [ranges[sample.number].clip for sample in samples]
    fit = engine.compute(Task(_fit, corpus=corpus, samples=samples, clips=clips, n=n))
    least = partial(frames_lasting, seconds=shortest) if shortest is not None else _usual_shortest
    table = covering.covered(corpus, ranges, covering.Rule(fit.scores, least, _steadiness), engine, "Finding states")

    numbers, lengths = table.pop("number").to_numpy(), (table.stop_frame - table.start_frame).to_numpy()
    totals = np.bincount(numbers + 1, lengths, len(fit.scores.linear.bias) + 1)[1:]
    renamed = np.r_[np.argsort(np.argsort(-totals, kind="stable")), -1]  # State 0 has the most frames.
    table.insert(len(table.columns) - 1, "state", renamed[numbers])
    if n and (found := np.count_nonzero(totals)) < n:
        log.warning("Of the %d states that were asked for, the footage has bouts of %d.", n, found)
    places = [(clip, int(frame)) for clip, sample in zip(clips, samples, strict=True) for frame in sample.frames]
    table.attrs["states"] = _described(corpus, table, places, renamed[fit.states], fit.distances)
    table.attrs["transitions"] = _transitions(table, int(np.count_nonzero(totals))).tolist()
    return table


def _usual_shortest(clip: ClipRecord) -> int:
    return frames_in(clip, _SHORTEST_SECONDS)


def _steadiness(clip: ClipRecord) -> float:
    return 2.0 * frames_in(clip, 0.12)


def _samples(corpus: Corpus, ranges: Sequence[FrameRange], parts: list[Part], engine: Engine) -> list[_Sample]:
    """Sample evenly over time, from a bounded number of ranges."""
    ends = np.cumsum([len(frames) for frames in ranges])
    draws = np.searchsorted(ends, (np.arange(_SAMPLED_RANGES) + 0.5) * ends[-1] / _SAMPLED_RANGES)
    tasks, found = [], list[_Sample]()
    for number, share in zip(*np.unique(draws, return_counts=True), strict=True):
        frames = (own := ranges[number]).found_spread(share * _SAMPLES // _SAMPLED_RANGES)
        for first in range(0, len(frames), _TASK_SAMPLES):
            some = frames[first : first + _TASK_SAMPLES]
            tasks.append(Task(_sample, corpus=corpus, number=number, frames=own, numbers=some, parts=parts))
    engine.each(tasks, found.append, len(tasks), "Sampling")
    if not found:
        raise FootageError("The subject was not found in this footage, so it has no states.")
    return sorted(found, key=lambda sample: (sample.number, sample.frames[0]))


def _sample(corpus: Corpus, number: int, frames: FrameRange, numbers: Array, parts: list[Part]) -> _Sample:
    later = np.minimum(numbers + frames_in(frames.clip, _LAG_SECONDS), frames.stop - 1)
    later = np.where(frames.found()[later - frames.start], later, numbers)
    needed, place = np.unique(np.stack([numbers, later]), return_inverse=True)
    read = descriptions.at(corpus, frames, needed, parts)
    now, then = ({part: read[part][rows] for part in parts} for rows in place.reshape(2, -1))
    return _Sample(number, numbers, now, then)


def _baseline(corpus: Corpus, clip: ClipRecord) -> Array:
    """Return a clip's usual appearance. That is a subject's usual pose, or half way between a scene's states."""
    frames = (whole := FrameRange.whole(clip)).found_spread(_BASELINE_FRAMES)
    codes = descriptions.at(corpus, whole, frames if len(frames) else np.array([0]), [_APPEARANCE])[_APPEARANCE]
    usual: Array = np.quantile(codes, [0.5] if clip.has_track else [0.05, 0.95], axis=0).mean(axis=0)
    return usual.astype(np.float32)


def _fit(corpus: Corpus, samples: list[_Sample], clips: list[ClipRecord], n: int | None) -> _Fit:
    """Where appearance would only tell the clips apart, each clip's own is taken away first."""
    names = np.repeat([clip.name for clip in clips], [len(sample.frames) for sample in samples])
    distinct = {clip.name: clip for clip in clips}
    if len(distinct) == 1 or _APPEARANCE not in samples[0].now:
        return _clustered(samples, n)
    if not all(clip.has_track for clip in clips):
        plain = _clustered(samples, n)
        if not _only_tells_clips(samples, names, plain.states):
            return plain
    usual = {name: _baseline(corpus, clip) for name, clip in distinct.items()}
    centred = [
        sample._replace(
            now=sample.now | {_APPEARANCE: sample.now[_APPEARANCE] - usual[clip.name]},
            later=sample.later | {_APPEARANCE: sample.later[_APPEARANCE] - usual[clip.name]},
        )
        for sample, clip in zip(samples, clips, strict=True)
    ]
    fit = _clustered(centred, n)
    return fit._replace(scores=replace(fit.scores, centred=True))


def _only_tells_clips(samples: list[_Sample], names: Array, found: Array) -> bool:
    """Return whether most states keep to one clip, although the clips change within themselves."""
    counts = pd.crosstab(found, names).to_numpy()
    now, later = (np.concatenate([sample[side][_APPEARANCE] for sample in samples]) for side in (2, 3))  # type: ignore[index]
    means = pd.DataFrame(now).groupby(names).transform("mean").to_numpy()
    lasting, total = np.sum((now - means) * (later - means)), np.sum((now - means) ** 2)
    return bool(counts.max(axis=1).sum() > 0.9 * counts.sum() and lasting > 0.3 * total)


def _clustered(samples: list[_Sample], n: int | None) -> _Fit:
    parts = list(samples[0].now)
    now, later = ([np.concatenate([s[side][part] for s in samples]) for part in parts] for side in (2, 3))  # type: ignore[index]
    # Each part counts alike, unless it hardly varies.
    scales = np.concatenate(
        [
            np.full(x.shape[1], 1 / np.sqrt(x.var(axis=0).sum() + descriptions.noise_floor(p)))
            for p, x in zip(parts, now, strict=True)
        ]
    )
    mean = np.hstack(now).mean(axis=0)
    first, second = ((np.hstack(side) - mean) * scales for side in (now, later))
    shared = first.T @ second / len(first)
    variances, axes = eigh(shared + shared.T, subset_by_index=(max(len(shared) - _DIMENSIONS, 0), len(shared) - 1))
    axes = axes[:, variances >= min(_FAINT * variances[-1], variances[-1])]
    points = first @ axes
    centres = _centres(points, second @ axes, n or (None if np.trace(shared) > _LASTING else 1))
    squared = np.square(points[:, None] - centres).sum(axis=2)
    spread = max(squared.min(axis=1).mean(), 0.02 * points.var(axis=0).sum(), 1e-9)
    # Minus half the squared distance to a centre is linear in the point, but for a term that all states share.
    weights = scales[:, None] * (axes @ centres.T) * (2 / spread)
    bias = -mean @ weights - np.square(centres).sum(axis=1) / spread
    by_part = np.split(weights.astype(np.float32), np.cumsum([x.shape[1] for x in now])[:-1])
    scores = _Scores(Linear(dict(zip(parts, by_part, strict=True)), bias), centred=False)
    return _Fit(scores, squared.argmin(axis=1), squared.min(axis=1))


def _k_means(points: Array, later: Array, count: int) -> KMeans:
    """A cluster that frames only pass through, as at a sudden change, is no state. Its frames are left out."""
    kept = np.ones(len(points), bool)
    for _ in range(3):
        fit = KMeans(count, n_init=4, random_state=0).fit(points[kept])
        now, then = fit.predict(points), fit.predict(later)
        fleeting = (np.bincount(now, now == then) < _STAYING * np.bincount(now))[now] & kept
        kept &= ~fleeting
        if not fleeting.any() or kept.mean() < 0.8 or len(np.unique(points[kept], axis=0)) <= count:
            break
    return fit


def _centres(points: Array, later: Array, n: int | None) -> Array:
    """Without a number, take the one with the best silhouette, and go on up while that stays nearly as good."""
    distinct = len(np.unique(points.round(6), axis=0))
    tried = [min(n, distinct)] if n else range(2, min(_USUAL_MOST, distinct, len(points) - 1) + 1)
    fits = [_k_means(points, later, count) for count in tried or [1]]
    scores = np.array([silhouette_score(points, fit.predict(points)) for fit in fits] if len(fits) > 1 else [1])
    chosen = int(scores.argmax())
    while chosen + 1 < len(fits) and scores[chosen + 1] >= scores.max() - _NEARLY_BEST * (1 - scores.max()):
        chosen += 1
    centres: Array = fits[chosen].cluster_centers_
    return centres


def _described(
    corpus: Corpus, table: pd.DataFrame, places: list[tuple[ClipRecord, int]], sampled: Array, distances: Array
) -> list[dict[str, Any]]:
    """Return each state's share of the frames, its bouts, and its most typical frames, each from another bout."""
    lengths, found, rows = table.stop_frame - table.start_frame, [], table.groupby("clip").indices
    starts, state_of = table.start_frame.to_numpy(), table.state.to_numpy()
    for state, own in lengths[table.state >= 0].groupby(table.state):
        examples: dict[int, dict[str, Any]] = {}
        for number in np.lexsort([distances, sampled != state]):
            clip, frame = places[number]
            row = rows[clip.name][np.searchsorted(starts[rows[clip.name]], frame, side="right") - 1]
            if state_of[row] == state and row not in examples and len(examples) < _EXAMPLES:
                time = float(corpus.times(FrameRange.single(clip, frame))[0])
                examples[row] = {"clip": clip.name, "frame": frame, "time": time}
        share = float(own.sum() / lengths[table.state >= 0].sum())
        found.append({"state": int(state), "share": share, "bouts": len(own), "examples": list(examples.values())})
    return found


def _transitions(table: pd.DataFrame, count: int) -> Array:
    """Return how often each state, by row, is directly followed by each other, by column."""
    clip, start, stop, state = (table[name].to_numpy() for name in ("clip", "start_frame", "stop_frame", "state"))
    follows = (clip[1:] == clip[:-1]) & (start[1:] == stop[:-1]) & (state[1:] >= 0) & (state[:-1] >= 0)
    return np.bincount((count * state[:-1] + state[1:])[follows], minlength=count**2).reshape(count, count)
