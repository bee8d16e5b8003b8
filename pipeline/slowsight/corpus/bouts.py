"""The table of bouts. Every answer that covers time is one, so printing and saving are written once."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange

_COLUMNS = {"clip": str, "start": float, "end": float, "start_frame": np.int64, "stop_frame": np.int64}


class Bout(NamedTuple):
    """One row. ``end`` is the time of its last frame. ``more`` holds the columns that a question adds."""

    clip: str
    start: float
    end: float
    start_frame: int
    stop_frame: int
    more: Mapping[str, Any]


def bouts_of(corpus: Corpus, ranges: Iterable[tuple[FrameRange, Mapping[str, Any]]]) -> list[Bout]:
    """Return a bout for each range and its further columns. Neighbours from one clip share a read of its times.

    Where the further columns have a ``frame``, its ``time`` is added.
    """
    bouts = []
    for clip, same_clip in groupby(ranges, lambda pair: pair[0].clip):
        pairs = list(same_clip)
        ends = [(frames.start, frames.stop - 1, more.get("frame", frames.start)) for frames, more in pairs]
        times = corpus.times(FrameRange.whole(clip), at=np.ravel(ends)).reshape(-1, 3).tolist()
        for (frames, more), (start, end, time) in zip(pairs, times, strict=True):
            more = {**more, "time": time} if "frame" in more else more
            bouts.append(Bout(clip.name, start, end, frames.start, frames.stop, more))
    return bouts


def bout_table(bouts: Iterable[Bout], more: Sequence[str] = ()) -> pd.DataFrame:
    """Return the bouts in order of clip and time, with the further columns named. An empty table has them too."""
    ordered = sorted(bouts, key=lambda bout: (bout.clip, bout.start_frame))
    rows = [(*bout[: len(_COLUMNS)], *(bout.more[name] for name in more)) for bout in ordered]
    return pd.DataFrame(rows, columns=[*_COLUMNS, *more]).astype(_COLUMNS)
