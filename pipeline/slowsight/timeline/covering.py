"""Give every frame one of some classes, in bouts that are no shorter than asked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.hierarchy import Array
from slowsight.jit import jit
from slowsight.store.records import ClipRecord

# ``number`` is the class, or -1 where the subject is missing. ``sure`` is the sum of its probability over the frames.
RUN = np.dtype(
    [("start_frame", "i8"), ("stop_frame", "i8"), ("start", "f8"), ("end", "f8"), ("number", "i4"), ("sure", "f8")]
)
_TASK_FRAMES, _MARGIN = 1 << 16, 256
_LEAST_LOG = -4.0  # No one frame speaks much more strongly against a class.


@dataclass(frozen=True, eq=False)
class Rule:
    """How frames get their classes.

    ``scores`` gives ``(frames, classes)``, as log-probabilities up to a constant. ``shortest`` and ``steadiness`` give
    a clip's least length of a bout in frames, and what a change of class costs in the units of the scores.
    """

    scores: Callable[[Corpus, FrameRange], Array]
    shortest: Callable[[ClipRecord], int]
    steadiness: Callable[[ClipRecord], float]


def cover(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    rule: Rule,
    engine: Engine,
    done: Callable[[FrameRange, Array], object],
    label: str,
) -> None:
    """Hand over each range with its runs, as an array of `RUN`."""
    engine.each(_tasks(corpus, ranges, rule), lambda found: [done(ranges[n], runs) for n, runs in found], None, label)


def covered(corpus: Corpus, ranges: Sequence[FrameRange], rule: Rule, engine: Engine, label: str) -> pd.DataFrame:
    found: list[tuple[FrameRange, Array]] = []
    cover(corpus, ranges, rule, engine, lambda *pair: found.append(pair), label)
    return table_of(found)


def table_of(found: Sequence[tuple[FrameRange, Array]]) -> pd.DataFrame:
    """Return the runs as bouts, with the class's ``number`` and its mean probability as ``confidence``."""
    found = sorted(found, key=lambda pair: (pair[0].clip.name, pair[0].start))
    runs = np.concatenate([own for _, own in found])
    clips = np.repeat(np.array([frames.clip.name for frames, _ in found], object), [len(own) for _, own in found])
    columns: dict[str, Any] = {name: runs[name] for name in ("start", "end", "start_frame", "stop_frame", "number")}
    confidence = np.where(runs["number"] < 0, np.nan, runs["sure"] / (runs["stop_frame"] - runs["start_frame"]))
    return pd.DataFrame({"clip": clips, **columns, "confidence": confidence.clip(0, 1)}).astype({"clip": str})


def _tasks(corpus: Corpus, ranges: Sequence[FrameRange], rule: Rule) -> Iterator[Task[list[tuple[int, Array]]]]:
    """Yield one task for many short ranges, and many for a long one."""
    short = []
    for number, frames in enumerate(ranges):
        shortest = rule.shortest(frames.clip)
        if len(blocks := frames.blocks(max(_TASK_FRAMES, 8 * shortest))) > 1:
            parts = (Task(_runs, corpus=corpus, rule=rule, frames=frames, block=block) for block in blocks)
            yield Task(_joined, *parts, number=number, shortest=shortest)
        else:
            short.append((number, frames))
    for batch in batches(short, _TASK_FRAMES // 4):
        yield Task(_short, corpus=corpus, rule=rule, ranges=dict(batch))


def _short(corpus: Corpus, rule: Rule, ranges: dict[int, FrameRange]) -> list[tuple[int, Array]]:
    return [(number, _runs(corpus, rule, frames, frames)) for number, frames in ranges.items()]


def _runs(corpus: Corpus, rule: Rule, frames: FrameRange, block: FrameRange) -> Array:
    """Return the runs in one block of a range. It is decided with a margin, so that its neighbours nearly agree."""
    shortest = rule.shortest(frames.clip)
    wide = block.widened(max(_MARGIN, 4 * shortest)) & frames
    logs, classes = log_softmax(rule.scores(corpus, wide), axis=1), np.full(len(wide), -1, np.int32)
    for present in wide.where(wide.found()):
        own = slice(present.start - wide.start, present.stop - wide.start)
        classes[own] = best_classes(
            np.maximum(logs[own], _LEAST_LOG + logs[own] / 1000), shortest, rule.steadiness(frames.clip)
        )
    own = slice(block.start - wide.start, block.stop - wide.start)
    classes, logs, times = classes[own], logs[own], corpus.times(block)
    starts = np.flatnonzero(np.diff(classes, prepend=-2))
    stops, runs = np.r_[starts[1:], len(block)], np.empty(len(starts), RUN)
    runs["start_frame"], runs["stop_frame"] = block.start + starts, block.start + stops
    runs["start"], runs["end"], runs["number"] = times[starts], times[stops - 1], classes[starts]
    runs["sure"] = np.add.reduceat(np.exp(logs[np.arange(len(block)), classes], dtype=np.float64), starts)
    return runs


def _joined(*blocks: Array, number: int, shortest: int) -> list[tuple[int, Array]]:
    """Join the blocks of a range. A run that a border has cut too short takes the class of a neighbour."""
    runs = _merged(np.concatenate(blocks))
    classes, short = runs["number"], runs["stop_frame"] - runs["start_frame"] < shortest
    for at in np.flatnonzero(short & (classes >= 0)):
        beside = [classes[other] for other in (at - 1, at + 1) if 0 <= other < len(runs) and classes[other] >= 0]
        classes[at] = beside[0] if beside else classes[at]
    return [(number, _merged(runs))]


def _merged(runs: Array) -> Array:
    firsts = np.flatnonzero(np.diff(runs["number"], prepend=-2))
    merged: Array = runs[firsts]
    merged[["stop_frame", "end"]] = runs[np.r_[firsts[1:], len(runs)] - 1][["stop_frame", "end"]]
    merged["sure"] = np.add.reduceat(runs["sure"], firsts)
    return merged


@jit
def best_classes(logs: Array, shortest: int, cost: float) -> Array:
    """Return the classes with the largest sum of ``logs``, less a cost for each change, in runs that are long enough.

    ``best`` holds the sum of the best path that ends here in each class, with a last run of at least ``shortest``.
    """
    frames, classes = logs.shape
    shortest = min(shortest, frames)
    best, recent = np.full(classes, -np.inf), np.zeros(classes)
    totals, winners = np.full(frames + 1, -np.inf), np.zeros(frames + 1, np.int32)
    began, totals[0] = np.zeros((frames + 1, classes), np.bool_), cost
    for stop in range(1, frames + 1):
        for each in range(classes):
            best[each] += logs[stop - 1, each]
            recent[each] += logs[stop - 1, each]
            if stop >= shortest:
                fresh = totals[stop - shortest] - cost + recent[each]
                began[stop, each] = fresh > best[each]
                best[each] = max(best[each], fresh)
                recent[each] -= logs[stop - shortest, each]
        winners[stop] = best.argmax()
        totals[stop] = best[winners[stop]]
    path, stop, current = np.empty(frames, np.int32), frames, winners[frames]
    while stop > 0:
        is_new = began[stop, current]
        start = stop - (shortest if is_new else 1)
        path[start:stop] = current
        stop, current = start, winners[start] if is_new else current
    return path
