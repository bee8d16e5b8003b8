"""Time budgets: the seconds, bouts and mean length of each label, for each clip and bin of time."""

import math
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.times import duration
from slowsight.errors import SettingsError
from slowsight.hierarchy import Array
from slowsight.store.records import ClipRecord

_MOST_ROWS = 5_000_000
_TYPES = {"seconds": float, "bouts": np.int64, "mean_length": float}


def bin_seconds(every: str | float | timedelta | None) -> float:
    """Return the length of a bin, which is infinite for one bin a clip."""
    if every is None or (isinstance(every, str) and every.strip().lower() == "clip"):
        return math.inf
    return duration("every", every)


def summarise(corpus: Corpus, bouts: pd.DataFrame, column: str, every: float) -> pd.DataFrame:
    """Return a row for each clip, bin and value of a column. A bout counts in the bin in which it starts.

    Where bouts are meant to cover the footage, bins that they do not reach are left out.
    """
    labels, tables = np.unique(bouts[column].to_numpy()), []
    clips = {name: corpus.names.one(name) for name in bouts["clip"].unique()}
    if (rows := len(labels) * sum(clip.seconds // every + 1 for clip in clips.values())) > _MOST_ROWS:
        raise SettingsError(f"Bins of {every:g} s would give {rows:,.0f} rows, and the limit is {_MOST_ROWS:,}.")
    for name, own in bouts.groupby("clip", sort=True):
        table = _of_clip(corpus, clips[name], own, column, labels, every)
        if bouts.attrs.get("covering"):
            table = table[table.groupby("start").seconds.transform("sum") > 0]
        tables.append(table)
    types = {"clip": str, "start": float, "end": float, column: bouts[column].dtype, **_TYPES}
    return (pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*types])).astype(types)


def _of_clip(
    corpus: Corpus, clip: ClipRecord, bouts: pd.DataFrame, column: str, labels: Array, every: float
) -> pd.DataFrame:
    times = corpus.times(FrameRange.whole(clip))
    times = np.r_[times, clip.duration]  # A frame lasts until the next.
    step = min(every, times[-1])
    edges = np.r_[step * np.arange(max(1, math.ceil(times[-1] / step - 1e-6))), times[-1]]
    seconds, counts, lengths = np.zeros((3, len(edges) - 1, len(labels)))
    for number, label in enumerate(labels):
        own = bouts[bouts[column] == label].sort_values("start_frame")
        if len(own):
            starts, stops = times[own.start_frame], times[own.stop_frame]
            so_far = np.cumsum(stops - starts)
            knots, sums = np.column_stack([starts, stops]), np.column_stack([so_far - (stops - starts), so_far])
            seconds[:, number] = np.diff(np.interp(edges, knots.ravel(), sums.ravel()))
            bins = np.searchsorted(edges[:-1], starts + 1e-6) - 1
            counts[:, number], lengths[:, number] = (np.bincount(bins, w, len(counts)) for w in (None, stops - starts))
    starts, ends = (np.repeat(each, len(labels)) for each in (edges[:-1], edges[1:]))
    table = pd.DataFrame({"clip": clip.name, "start": starts, "end": ends, column: np.tile(labels, len(counts))})
    table = table.assign(seconds=seconds.ravel(), bouts=counts.ravel())
    table["mean_length"] = lengths.ravel() / table.bouts.where(table.bouts > 0)
    with suppress(KeyError, TypeError, ValueError):
        began = datetime.fromisoformat(clip.reading["started"])
        table["clock"] = [(began + timedelta(seconds=start)).isoformat(timespec="seconds") for start in starts]
    return table.round({"start": 9, "end": 9, "seconds": 9, "mean_length": 9})
