"""The table of bouts. Every answer that covers time is one, so printing and saving are written once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange

_COLUMNS = {"clip": str, "start": float, "end": float, "start_frame": np.int64, "stop_frame": np.int64}


class Bout(NamedTuple):
    """One row. It covers ``start`` ≤ time < ``end``. ``more`` holds the columns that a question adds."""

    clip: str
    start: float
    end: float
    start_frame: int
    stop_frame: int
    more: Mapping[str, Any]


def bouts_of(corpus: Corpus, ranges: Iterable[tuple[FrameRange, Mapping[str, Any]]]) -> list[Bout]:
    """Return a bout for each range and its further columns. Neighbours from one clip share a read of its times.

    A range that crosses a gap in the recording gives a bout on each side. Where the further columns have a ``frame``,
    its ``time`` is added, and each bout takes the nearest frame that lies in it.
    """
    by_clip = (list(same_clip) for _, same_clip in groupby(ranges, lambda pair: pair[0].clip))
    return [bout for bouts in corpus.storage.files.each(partial(_in_one_clip, corpus), by_clip) for bout in bouts]


def _in_one_clip(corpus: Corpus, ranges: Sequence[tuple[FrameRange, Mapping[str, Any]]]) -> list[Bout]:
    clip = ranges[0][0].clip
    first = min(frames.start for frames, _ in ranges)
    last_stop = max(frames.stop for frames, _ in ranges)
    clock = corpus.clock_over(FrameRange(clip, first, last_stop))
    bouts = []
    for frames, more in ranges:
        for start, stop in clock.split_at_gaps(frames.start - first, frames.stop - first):
            cells = dict(more)
            if "frame" in more:
                shown = min(max(more["frame"] - first, start), stop - 1)
                cells |= {"frame": first + shown, "time": float(clock.starts[shown])}
            begins, ends = clock.seconds(start, stop)
            bouts.append(Bout(clip.name, begins, ends, first + start, first + stop, cells))
    return bouts


def bout_table(bouts: Iterable[Bout], more: Sequence[str] = ()) -> pd.DataFrame:
    """Return the bouts in order of clip and time, with the further columns named. An empty table has them too."""
    ordered = sorted(bouts, key=lambda bout: (bout.clip, bout.start_frame))
    columns = {
        name: pd.Series([getattr(bout, name) for bout in ordered], dtype=kind) for name, kind in _COLUMNS.items()
    }
    further_columns = {name: pd.Series([bout.more[name] for bout in ordered]) for name in more}
    return pd.DataFrame(columns | further_columns)
