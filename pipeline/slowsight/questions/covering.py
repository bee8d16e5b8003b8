"""Give every frame one of some classes, in bouts that are no shorter than asked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.clock import ASSUMED_RATE, SAME_TIME, Clock
from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.questions.decoding import best_classes, latest_starts
from slowsight.store.records import ClipRecord

NOT_FOUND = -1  # The class of frames that lack their subject.
NO_FIT = -2  # The class of frames that fit no other well enough.

# A run of frames of one class. ``number`` is the class, and ``sure`` is the sum of the frames' confidence in it.
# ``behaviour`` is the number of the set of classes that it is from. The runs of each set cover every frame.
RUN = np.dtype(
    [
        ("start_frame", "i8"),
        ("stop_frame", "i8"),
        ("start", "f8"),
        ("end", "f8"),
        ("number", "i4"),
        ("sure", "f8"),
        ("behaviour", "i4"),
    ]
)
_TASK_FRAMES = 1 << 16

RunsOfRanges = list[tuple[FrameRange, Array]]


@dataclass(frozen=True)
class DecodingRule:
    """How much one frame counts, and how long ranges are decided in blocks."""

    # The floor of a frame's log-probability for a class, so that one odd frame cannot outvote its neighbours.
    least_log: float = -4.0
    # Below the floor, a log-probability is divided by this. It then only keeps the classes in their order.
    flattening: float = 1000
    # Shortest bouts. A block holds at least this many.
    block_bouts: int = 8
    # Shortest bouts. A block is decided with this margin on each side, so that it nearly agrees with its neighbours.
    margin_bouts: int = 4
    # Frames. The margin is at least this long.
    margin_frames: int = 256


DECODING = DecodingRule()


@dataclass(frozen=True)
class Shortest:
    """The least length of a bout. In a clip without times, it is ``untimed`` frames."""

    seconds: float
    untimed: float
    fewest_frames: int = 1

    @classmethod
    def given(cls, time: float) -> "Shortest":
        """Take a time that the user gave. In a clip without times it counts frames, as all of that clip's times do."""
        return cls(time, time)

    @classmethod
    def default(cls, seconds: float, fewest_frames: int) -> "Shortest":
        """Take a method's default. A clip without times is taken to run at the assumed rate."""
        return cls(seconds, round(seconds * ASSUMED_RATE), fewest_frames)

    def on_clock_of(self, clip: ClipRecord) -> float:
        """Return the least length in the unit of a clip's times."""
        return self.seconds if clip.is_timed else self.untimed

    def usual_frames(self, clip: ClipRecord) -> int:
        """Return about how many frames a shortest bout has. It sizes the work, and decides no bout."""
        frames = min(self.on_clock_of(clip) * (clip.rate or 1), clip.frames)
        return max(round(frames), self.fewest_frames)


class Belief(NamedTuple):
    """Each frame's log-probability for each class of one set, and how far to trust it, from 0 to 1.

    A frame's confidence in a class is the product of the probability and the trust.
    """

    logs: Array
    trust: Array

    @classmethod
    def trusted(cls, logs: Array) -> "Belief":
        return cls(logs, np.ones(len(logs), np.float32))

    @classmethod
    def joined(cls, blocks: Sequence["Belief"]) -> "Belief":
        return cls(np.concatenate([block.logs for block in blocks]), np.concatenate([block.trust for block in blocks]))


@dataclass(frozen=True, eq=False)
class Rule:
    """How frames get their classes.

    ``beliefs`` gives a belief for each set of classes. Each frame counts by its weight in seconds, so a change of rate
    does not change the result. ``change_costs`` takes those weights, and gives what a change of class costs at each
    frame, in the same units. Bouts with less confidence than ``min_confidence`` get the class `NO_FIT`.
    """

    beliefs: Callable[[Corpus, FrameRange], Sequence[Belief]]
    shortest: Shortest
    change_costs: Callable[[Array], Array]
    min_confidence: float | None = None


def cover(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    rule: Rule,
    engine: Engine,
    done: Callable[[FrameRange, Array], object],
    label: str,
) -> None:
    """Hand over each range with its runs, as an array of `RUN`."""

    def hand_over(results: list[tuple[int, Array]]) -> None:
        for number, runs in results:
            done(ranges[number], runs)

    engine.each(_tasks(corpus, ranges, rule), hand_over, None, label)


def covered(corpus: Corpus, ranges: Sequence[FrameRange], rule: Rule, engine: Engine, label: str) -> pd.DataFrame:
    """Return the table of bouts that cover the ranges."""
    results: RunsOfRanges = []
    cover(corpus, ranges, rule, engine, lambda frames, runs: results.append((frames, runs)), label)
    return table_of(results)


def table_of(results: RunsOfRanges) -> pd.DataFrame:
    """Return runs as bouts: the class's ``number``, its mean ``confidence``, and its ``behaviour``."""
    in_order = sorted(results, key=lambda pair: (pair[0].clip.name, pair[0].start))
    names = np.array([frames.clip.name for frames, _ in in_order], object)
    arrays = [runs[runs["start_frame"].argsort(kind="stable")] for _, runs in in_order]
    runs = np.concatenate([np.empty(0, RUN), *arrays])
    mean_probability = runs["sure"] / (runs["stop_frame"] - runs["start_frame"])

    columns: dict[str, Any] = {"clip": np.repeat(names, np.array(list(map(len, arrays)), int))}
    for name in ("start", "end", "start_frame", "stop_frame", "number"):
        columns[name] = runs[name]
    columns["confidence"] = np.where(runs["number"] == NOT_FOUND, np.nan, mean_probability.clip(0, 1))
    columns["behaviour"] = runs["behaviour"]
    return pd.DataFrame(columns).astype({"clip": str})


def _tasks(corpus: Corpus, ranges: Sequence[FrameRange], rule: Rule) -> Iterator[Task[list[tuple[int, Array]]]]:
    """Yield one task for many short ranges, and many for a long one."""
    short = []
    for number, frames in enumerate(ranges):
        blocks = frames.blocks(max(_TASK_FRAMES, DECODING.block_bouts * rule.shortest.usual_frames(frames.clip)))
        if len(blocks) > 1:
            parts = [Task(_runs, corpus=corpus, rule=rule, frames=frames, block=block) for block in blocks]
            yield Task(_joined, *parts, number=number, shortest=rule.shortest.on_clock_of(frames.clip))
        else:
            short.append((number, frames))
    for batch in batches(short, _TASK_FRAMES // 4):
        yield Task(_runs_of_short, corpus=corpus, rule=rule, ranges=dict(batch))


def _runs_of_short(corpus: Corpus, rule: Rule, ranges: dict[int, FrameRange]) -> list[tuple[int, Array]]:
    return [(number, _runs(corpus, rule, frames, frames)) for number, frames in ranges.items()]


def _runs(corpus: Corpus, rule: Rule, frames: FrameRange, block: FrameRange) -> Array:
    """Return the runs in one block of a range."""
    margin = max(DECODING.margin_frames, DECODING.margin_bouts * rule.shortest.usual_frames(frames.clip))
    wide = block.widened(margin) & frames
    clock = corpus.clock_over(wide)
    inner = block.rows_in(wide)
    of_behaviours = []
    for number, belief in enumerate(rule.beliefs(corpus, wide)):
        classes = _classes(rule, wide, clock, belief)
        # A frame that fits no class keeps its confidence in the likeliest one.
        likeliest = np.where(classes < 0, belief.logs.argmax(axis=1), classes)
        confidence = np.exp(belief.logs[np.arange(len(wide)), likeliest], dtype=np.float64) * belief.trust
        runs = _as_runs(block, clock.part(inner.start, inner.stop), classes[inner], confidence[inner])
        runs["behaviour"] = number
        of_behaviours.append(_without_unsure(runs, rule.min_confidence))
    return np.concatenate(of_behaviours)


def _without_unsure(runs: Array, min_confidence: float | None) -> Array:
    """Give `NO_FIT` to the unsure runs that were too brief to get it when the changes were weighed."""
    if min_confidence is None:
        return runs
    is_unsure = runs["sure"] < min_confidence * (runs["stop_frame"] - runs["start_frame"])
    runs["number"][is_unsure & (runs["number"] != NOT_FOUND)] = NO_FIT
    return _merged(runs)


def _as_runs(frames: FrameRange, clock: Clock, classes: Array, confidence: Array) -> Array:
    """Cut frames into runs wherever their class changes, and at each gap."""
    changes = np.flatnonzero(np.diff(classes)) + 1
    starts = np.union1d(np.append(0, changes), clock.after_gaps)
    stops = np.append(starts[1:], len(frames))
    runs = np.empty(len(starts), RUN)
    runs["start_frame"] = frames.start + starts
    runs["stop_frame"] = frames.start + stops
    runs["start"] = clock.starts[starts]
    runs["end"] = clock.ends[stops - 1]
    runs["number"] = classes[starts]
    runs["sure"] = np.add.reduceat(confidence, starts)
    return runs


def _classes(rule: Rule, frames: FrameRange, clock: Clock, belief: Belief) -> Array:
    """Return each frame's class. Each sighting of the subject, between gaps in the recording, is decided alone."""
    logs = belief.logs
    if rule.min_confidence is not None:
        # One more class stands for no fit. It wins where every other class has less confidence than is asked for.
        no_fit = np.log(rule.min_confidence / np.maximum(belief.trust, np.finfo(np.float32).tiny))
        logs = np.column_stack([logs, no_fit])
        logs = logs - np.maximum(no_fit, 0)[:, None]
    weights = clock.weights
    evidence = np.maximum(logs, DECODING.least_log + logs / DECODING.flattening) * weights[:, None]
    costs = rule.change_costs(weights)
    shortest = rule.shortest.on_clock_of(frames.clip)
    classes = np.full(len(frames), NOT_FOUND, np.int32)
    for sighting in Intervals.from_mask(frames.found()):
        for start, stop in clock.split_at_gaps(*sighting):
            latest = latest_starts(clock.part(start, stop), shortest, rule.shortest.fewest_frames)
            classes[start:stop] = best_classes(evidence[start:stop], latest, costs[start:stop])
    classes[classes == belief.logs.shape[1]] = NO_FIT
    return classes


def _joined(*blocks: Array, number: int, shortest: float) -> list[tuple[int, Array]]:
    """Join the blocks of a range."""
    runs = np.concatenate(blocks)
    of_behaviours = [_mended(runs[runs["behaviour"] == each], shortest) for each in np.unique(runs["behaviour"])]
    return [(number, np.concatenate(of_behaviours))]


def _mended(runs: Array, shortest: float) -> Array:
    """Join one behaviour's runs. A run that a border has cut too short takes the class of a neighbour."""
    runs = _merged(runs)
    while True:
        is_found = runs["number"] != NOT_FOUND
        is_short = runs["end"] - runs["start"] < shortest - SAME_TIME
        touches_next = _touches_next(runs) & is_found[:-1] & is_found[1:]
        joins_previous = np.flatnonzero(touches_next & is_short[1:]) + 1
        joins_next = np.flatnonzero(touches_next & is_short[:-1])
        if len(joins_previous):
            runs["number"][joins_previous[0]] = runs["number"][joins_previous[0] - 1]
        elif len(joins_next):
            runs["number"][joins_next[0]] = runs["number"][joins_next[0] + 1]
        else:
            return runs
        runs = _merged(runs)


def _touches_next(runs: Array) -> Array:
    """Return, for each run but the last, whether the next one follows with no gap."""
    touches: Array = runs["start"][1:] <= runs["end"][:-1]
    return touches


def _merged(runs: Array) -> Array:
    """Make one run of neighbours that have one class."""
    continues = _touches_next(runs) & (np.diff(runs["number"]) == 0)
    firsts = np.flatnonzero(np.append(True, ~continues))
    lasts = np.append(firsts[1:], len(runs)) - 1
    merged: Array = runs[firsts]
    merged[["stop_frame", "end"]] = runs[lasts][["stop_frame", "end"]]
    merged["sure"] = np.add.reduceat(runs["sure"], firsts)
    return merged
