"""Recurring states, with no labels: found in a sample of frames, and then given to every frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from slowsight.core.arrays import Array
from slowsight.core.clock import ASSUMED_RATE
from slowsight.core.logs import log
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.descriptions import describe, linear_scores
from slowsight.features.linear import Linear, concatenate
from slowsight.features.parts import COARSE, MOTION, Part, TrackParts
from slowsight.questions import covering
from slowsight.questions.covering import NOT_FOUND, Belief, Shortest
from slowsight.questions.states.clusters import Clusters, clusters
from slowsight.questions.states.samples import USUAL_SHORTEST, StateSample, sample_frames
from slowsight.store.records import ClipRecord

MOST_STATES = 100
_EXAMPLES_OF_STATE = 4


@dataclass(frozen=True)
class StateRule:
    """How states are made to last, and to be shared by clips."""

    # Seconds. A change of state must be worth the evidence of twice this much footage, or of two frames.
    change: float = 0.12
    # Frames from which a clip's usual appearance is taken.
    baseline_frames: int = 128
    # A scene's usual appearance is half way between these quantiles, however much time each of its states takes.
    scene_quantiles: tuple[float, float] = (0.05, 0.95)
    # States only tell clips apart if more than this share of the frames lie in their state's main clip,
    in_main_clip: float = 0.9
    # although more than this share of the variance within clips lasts for a moment.
    lasting: float = 0.3


STATES = StateRule()


@dataclass(frozen=True, eq=False)
class _StateScores:
    """Gives frames their scores. ``centred`` is the part from which each clip's usual value is taken away, if any."""

    linear: Linear
    centred: Part | None

    def __call__(self, corpus: Corpus, frames: FrameRange) -> list[Belief]:
        scores = linear_scores(self.linear, corpus, frames)
        if self.centred is not None:
            scores -= _baseline(corpus, frames.clip, self.centred) @ self.linear.weights[self.centred]
        return [Belief.trusted(log_softmax(scores, axis=1))]


class _SampledFrame(NamedTuple):
    clip: ClipRecord
    frame: int


def states(
    corpus: Corpus, ranges: Sequence[FrameRange], n: int | None, by: str | None, shortest: float | None, engine: Engine
) -> pd.DataFrame:
    """Return bouts that cover the ranges. ``attrs`` has the ``states``, each with examples, and the ``transitions``.

    ``by`` is "appearance", "motion", the name of a source of features, or None for both appearance and motion.
    """
    appearance, parts = _parts(by, [frames.clip for frames in ranges])
    least = USUAL_SHORTEST if shortest is None else Shortest.given(shortest)
    samples = sample_frames(corpus, ranges, parts, least, engine)
    clips = [ranges[sample.range_number].clip for sample in samples]
    fit, centred = engine.compute(Task(_fit, corpus=corpus, samples=samples, clips=clips, n=n, appearance=appearance))
    rule = covering.Rule(_StateScores(fit.linear, centred), least, _change_costs)
    table = covering.covered(corpus, ranges, rule, engine, "Finding states").drop(columns="behaviour")

    numbers = table.pop("number").to_numpy()
    lengths = _lengths(table, ranges)
    is_found = numbers != NOT_FOUND
    totals = np.bincount(numbers[is_found], lengths[is_found], len(fit.linear.bias))
    state_of_cluster = np.argsort(np.argsort(-totals, kind="stable"))  # State 0 takes the most time.
    table.insert(len(table.columns) - 1, "state", np.where(is_found, state_of_cluster[numbers], NOT_FOUND))
    state_count = int(np.count_nonzero(totals))
    if n is not None and state_count < n:
        log.warning("Of the %d states that were asked for, the footage has bouts of %d.", n, state_count)

    sampled = []
    for clip, sample in zip(clips, samples, strict=True):
        sampled += [_SampledFrame(clip, frame) for frame in sample.frames.tolist()]
    table.attrs["states"] = _overview(corpus, table, lengths, sampled, state_of_cluster[fit.numbers], fit.distances)
    table.attrs["transitions"] = _transitions(table, state_count).tolist()
    return table


def _parts(by: str | None, clips: list[ClipRecord]) -> tuple[Part | None, list[Part]]:
    """Return the part that describes appearance, if any, and all the parts to go by."""
    of_track = TrackParts.of(clips)
    of_motion = [MOTION, *of_track.of_movement]
    if by is None:
        return COARSE, [COARSE, *of_track.posture, *of_motion]
    if by == "motion":
        return None, of_motion
    if by == "appearance":
        return COARSE, [COARSE, *of_track.posture]
    return by, [by]


def _change_costs(weights: Array) -> Array:
    costs: Array = 2 * np.maximum(weights, STATES.change)
    return costs


def _lengths(table: pd.DataFrame, ranges: Sequence[FrameRange]) -> pd.Series:
    """Return how long each bout lasts, in a unit in which clips with times and without them can be added."""
    untimed = {frames.clip.name for frames in ranges if not frames.clip.is_timed}
    return (table.end - table.start) / np.where(table["clip"].isin(untimed), ASSUMED_RATE, 1)


def _fit(
    corpus: Corpus, samples: list[StateSample], clips: list[ClipRecord], n: int | None, appearance: Part | None
) -> tuple[Clusters, Part | None]:
    """Cluster the samples. Return the clusters, and the part that was centred first, if any.

    Where appearance would only tell the clips apart, each clip's usual appearance is taken away. That is always done
    for tracked subjects.
    """
    now = concatenate([sample.now for sample in samples])
    later = concatenate([sample.later for sample in samples])
    clips_by_name = {clip.name: clip for clip in clips}
    if appearance is None or len(clips_by_name) == 1:
        return clusters(now, later, n), None
    names = np.repeat([clip.name for clip in clips], [len(sample.frames) for sample in samples])
    if not all(clip.has_track for clip in clips):
        plain = clusters(now, later, n)
        if not _only_tells_clips(plain.numbers, names, now[appearance], later[appearance]):
            return plain, None
    baseline_of = {name: _baseline(corpus, clip, appearance) for name, clip in clips_by_name.items()}
    baselines = np.stack([baseline_of[name] for name in names])
    now[appearance] -= baselines
    later[appearance] -= baselines
    return clusters(now, later, n), appearance


def _baseline(corpus: Corpus, clip: ClipRecord, part: Part) -> Array:
    """Return a clip's usual appearance. That is a subject's usual pose, or half way between a scene's states."""
    whole = FrameRange.whole(clip)
    numbers = whole.found_spread(STATES.baseline_frames)
    if not len(numbers):
        numbers = np.array([0])
    vectors = describe(corpus, whole, numbers, [part])[part]
    quantiles = (0.5,) if clip.has_track else STATES.scene_quantiles
    usual: Array = np.quantile(vectors, quantiles, axis=0).mean(axis=0)
    return usual.astype(np.float32)


def _only_tells_clips(numbers: Array, names: Array, now: Array, later: Array) -> bool:
    """Return whether most states keep to one clip, although the clips change within themselves."""
    counts = pd.crosstab(numbers, names).to_numpy()
    keep_to_one_clip = counts.max(axis=1).sum() > STATES.in_main_clip * counts.sum()
    clip_means = pd.DataFrame(now).groupby(names).transform("mean").to_numpy()
    lasting_variance = np.sum((now - clip_means) * (later - clip_means))
    variance = np.sum((now - clip_means) ** 2)
    return bool(keep_to_one_clip and lasting_variance > STATES.lasting * variance)


def _overview(
    corpus: Corpus,
    table: pd.DataFrame,
    lengths: pd.Series,
    sampled: list[_SampledFrame],
    sampled_states: Array,
    distances: Array,
) -> list[dict[str, Any]]:
    """Return each state's share of the time, its number of bouts, and its most typical frames."""
    bout_of_sample = _bouts_holding(table, sampled)
    state_of_bout = table.state.to_numpy()
    found_lengths = lengths[table.state != NOT_FOUND]
    overview = []
    for state, state_lengths in found_lengths.groupby(table.state):
        # Samples that were clustered into this state come first, and of those the nearest to its centre.
        order = np.lexsort([distances, sampled_states != state])
        order = order[state_of_bout[bout_of_sample[order]] == state]
        _, first_of_bout = np.unique(bout_of_sample[order], return_index=True)
        typical = order[np.sort(first_of_bout)[:_EXAMPLES_OF_STATE]]
        overview.append(
            {
                "state": int(state),
                "share": float(state_lengths.sum() / found_lengths.sum()),
                "bouts": len(state_lengths),
                "examples": list(corpus.storage.files.each(partial(_example, corpus), (sampled[n] for n in typical))),
            }
        )
    return overview


def _bouts_holding(table: pd.DataFrame, sampled: list[_SampledFrame]) -> Array:
    """Return the row of the bout that holds each sampled frame."""
    rows_of = table.groupby("clip").indices
    starts = table.start_frame.to_numpy()
    starts_of = {name: starts[rows] for name, rows in rows_of.items()}
    bouts = []
    for clip, frame in sampled:
        place = starts_of[clip.name].searchsorted(frame, side="right") - 1
        bouts.append(rows_of[clip.name][place])
    return np.array(bouts)


def _example(corpus: Corpus, sampled: _SampledFrame) -> dict[str, Any]:
    time = float(corpus.times(FrameRange.single(sampled.clip, sampled.frame))[0])
    return {"clip": sampled.clip.name, "frame": sampled.frame, "time": time}


def _transitions(table: pd.DataFrame, count: int) -> Array:
    """Return how often each state, by row, is directly followed by each other, by column."""
    clip = table["clip"].to_numpy()
    state = table.state.to_numpy()
    touches_next = (clip[:-1] == clip[1:]) & (table.end.to_numpy()[:-1] == table.start.to_numpy()[1:])
    is_found = state != NOT_FOUND
    is_followed = touches_next & is_found[:-1] & is_found[1:]
    transitions = np.zeros((count, count), np.int64)
    np.add.at(transitions, (state[:-1][is_followed], state[1:][is_followed]), 1)
    return transitions
