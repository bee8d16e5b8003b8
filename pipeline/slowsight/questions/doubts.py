"""Where may a track be wrong? The stretches to check, the worst first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.corpus.bouts import Bout, bout_table, bouts_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.tracking.doubt import CONFIDENCE, REASON, REASONS

_COLUMNS = {"reason": str, "confidence": float, "score": float}


@dataclass(frozen=True)
class DoubtJoinRule:
    """When two doubts are listed as one."""

    # Seconds. Doubts that are this close are checked in one look.
    gap: float = 0.1


DOUBT_JOIN = DoubtJoinRule()


def doubts(corpus: Corpus, ranges: Sequence[FrameRange], engine: Engine) -> pd.DataFrame:
    """Return a bout for each stretch of a track that is in doubt, in order of falling score."""
    bouts: list[Bout] = []
    tasks = (Task(_doubts_in, corpus=corpus, frames=frames) for frames in ranges)
    engine.each(tasks, bouts.extend, len(ranges), "Checking tracks")
    table = bout_table(bouts, list(_COLUMNS)).astype(_COLUMNS)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _doubts_in(corpus: Corpus, frames: FrameRange) -> list[Bout]:
    verdicts = corpus.verdicts(frames)
    clock = corpus.clock_over(frames)
    runs = Intervals.from_mask(verdicts[:, REASON] > 0).join(frames_in(frames.clip, DOUBT_JOIN.gap))
    lengths = clock.lengths
    rows = []
    for run in runs:
        for start, stop in clock.split_at_gaps(*run):
            if verdicts[start:stop, REASON].any():
                stretch = FrameRange(frames.clip, frames.start + start, frames.start + stop)
                rows.append((stretch, _described(verdicts[start:stop], lengths[start:stop])))
    return bouts_of(corpus, rows)


def _described(verdicts: Array, seconds: Array) -> dict[str, Any]:
    """Return a stretch's chief reason, its mean confidence, and its seconds weighted by their doubt."""
    reasons = verdicts[:, REASON].astype(int)
    confidence = verdicts[:, CONFIDENCE].astype(float)
    doubt = np.where(reasons > 0, (1 - confidence) * seconds, 0)
    chief_reason = REASONS[np.bincount(reasons, doubt).argmax()]
    return {"reason": chief_reason, "confidence": confidence[reasons > 0].mean(), "score": doubt.sum()}
