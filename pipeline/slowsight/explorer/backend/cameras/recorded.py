"""Footage on the clock. A table of *pieces* says when, and by which camera, each unbroken part was recorded."""

from collections.abc import Iterable
from datetime import tzinfo

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.clock_intervals import ClockInterval
from slowsight.core.intervals import Intervals
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.corpus.ranges import FrameRange, has_steady_rate
from slowsight.corpus.wall_clock import starts_of


@once_per_listing
def recorded_pieces(corpus: Corpus) -> pd.DataFrame:
    """Return the pieces of all clips."""
    return pieces_of(corpus, map(FrameRange.whole, corpus.clips))


def pieces_of(corpus: Corpus, ranges: Iterable[FrameRange]) -> pd.DataFrame:
    """Return the ``clip``, ``start`` and ``end`` of each piece of some ranges, and the columns of `on_clock`."""
    rows = [(frames.clip.name, start, end) for frames in ranges for start, end in _time_in(corpus, frames)]
    return on_clock(corpus, pd.DataFrame(rows, columns=["clip", "start", "end"]).astype({"start": float, "end": float}))


def _time_in(corpus: Corpus, frames: FrameRange) -> Iterable[tuple[float, float]]:
    """Return the time that a range covers. A camera may have thousands of files, so times are read only if need be."""
    clip = frames.clip
    if len(frames) == clip.frames and (has_steady_rate(clip) or not clip.is_timed or not corpus.has_frames(clip)):
        return [(0.0, clip.duration)]
    return corpus.clock(clip).time_in(Intervals([(frames.start, frames.stop)]))


def on_clock(corpus: Corpus, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of bouts with each row's ``camera`` and ``time_zone``, and when it ``begins`` and ``ends``.

    Those are seconds since 1970, or NaN in a clip that has no clock.
    """
    names = table["clip"].tolist()
    known = starts_of(corpus)
    starts = [known.get(name) for name in names]
    moments = np.array([start.moment if start else np.nan for start in starts])
    cameras = _camera_names(corpus)
    return pd.DataFrame(table).assign(
        camera=pd.Series([cameras.get(name, name) for name in names], table.index, object),
        time_zone=pd.Series([start.zone if start else None for start in starts], table.index, object),
        begins=moments + table["start"],
        ends=moments + table["end"],
    )


@once_per_listing
def _camera_names(corpus: Corpus) -> dict[str, str]:
    return {clip.name: camera_of(corpus, clip).name for clip in corpus.clips}


def moments_of(pieces: pd.DataFrame) -> Intervals:
    """Return the time on the clock that some pieces cover."""
    dated = pieces.dropna(subset="begins")
    return Intervals.between(dated["begins"], dated["ends"])


def seconds_between(times: Intervals, begins: Array, ends: Array) -> Array:
    """Return how much of some intervals lies between each begin and its end."""
    seconds: Array = times.total_before(ends) - times.total_before(begins)
    return seconds


def seconds_during(pieces: pd.DataFrame, span: ClockInterval | None) -> Array:
    """Return the seconds of each piece that lie in a span, which is read on the piece's own clock."""
    if span is None:
        return np.asarray(pieces["end"] - pieces["start"], float)
    begins = pieces["begins"].to_numpy(float)
    ends = pieces["ends"].to_numpy(float)
    zones: list[tzinfo | None] = pieces["time_zone"].tolist()
    seconds = np.zeros(len(pieces))
    for zone in set(zones):
        rows = np.array([own == zone for own in zones]) & ~np.isnan(begins)
        if rows.any():
            first = begins[rows].min()
            last = ends[rows].max()
            during = span.moments(zone, first, last) & Intervals([(first, last)])
            seconds[rows] = seconds_between(during, begins[rows], ends[rows])
    return seconds
