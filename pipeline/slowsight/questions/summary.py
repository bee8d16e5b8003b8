"""Time budgets: the seconds, bouts and mean length of each label, for each clip or camera and each bin of time."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from slowsight.annotations.marks import Mark, MarkTable, are_numbers, join_marks
from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.core.intervals import Intervals
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.core.times import duration
from slowsight.corpus.bins import MOST_ROWS, Bins, bins_of, bins_table, identity_of, too_many_rows
from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import with_metadata
from slowsight.corpus.ranges import ranges_by_name
from slowsight.engines.base import OnProgress, Progress

_IN_SECONDS = ["start", "end", "seconds", "observed", "mean_length"]

_Kind = tuple[str, str]  # A subject and a label.


@dataclass
class _Piece:
    """The part of a bout that lies in one clip."""

    mark: Mark
    whole_length: float  # With the parts in the files after it.
    is_first: bool = True


def bin_seconds(every: str | float | timedelta | None) -> float:
    """Return the length of a bin, which is infinite for one bin a clip."""
    if every is None or (isinstance(every, str) and every.strip().lower() == "clip"):
        return math.inf
    return duration("every", every)


def summarise(
    corpus: Corpus,
    table: MarkTable,
    every: float,
    absent: Sequence[str] = (),
    by_clock: bool | None = None,
    on_progress: OnProgress | None = None,
) -> pd.DataFrame:
    """Return a row for each bin, subject and label. Bins in which nothing was looked at are left out.

    A bout counts once, in the bin in which it starts. The ``absent`` labels get rows of zeros.
    """
    marks = join_marks(corpus, table.marks)
    names = {mark.label for mark in marks} | set(absent)
    is_numbered = are_numbers(names, table.column)
    labels = sorted(names, key=int) if is_numbered else sorted(names)
    pieces = _pieces(corpus, marks)
    observed = _observed(corpus, table, marks, on_progress) if labels else {}

    all_bins = []
    parts = []
    rows = 0
    for bins in bins_of(corpus, observed, every, by_clock):
        subjects = {subject for clip in bins.clips for subject, _ in pieces.get(clip.name, ())}
        kinds = list(product(sorted(subjects) or [""], labels))
        rows += len(bins) * len(kinds)
        if rows > MOST_ROWS:
            raise too_many_rows(every)
        all_bins.append(bins)
        parts.append(_sums(bins, kinds, pieces))

    summary = _as_table(all_bins, parts).astype({"label": int if is_numbered else str})
    return with_metadata(corpus, summary.rename(columns={"label": table.column}))


def _observed(
    corpus: Corpus, table: MarkTable, marks: list[Mark], on_progress: OnProgress | None
) -> dict[str, Intervals]:
    """Return the time that was looked at in each clip."""
    marked = defaultdict[str, list[tuple[float, float]]](list)
    for mark in marks:
        marked[mark.frames.clip.name].append((mark.start, mark.end))
    observed: dict[str, Intervals] = {}
    by_clip = ranges_by_name([*(mark.frames for mark in marks), *table.looked_at])
    for name, ranges in by_clip.items():
        if on_progress:
            on_progress(Progress("Adding up the clips", len(observed), len(by_clip)))
        of_frames = corpus.clock(ranges[0].clip).time_in(Intervals((frames.start, frames.stop) for frames in ranges))
        # A label's times may begin before its first frame, and whoever gave them looked at that time too.
        observed[name] = of_frames | Intervals(marked[name])
    return observed


def _pieces(corpus: Corpus, marks: list[Mark]) -> dict[str, dict[_Kind, list[_Piece]]]:
    """Return each clip's bouts by their kinds, in order. One that runs on into a camera's next file is one bout."""
    pieces: dict[str, dict[_Kind, list[_Piece]]] = {}
    for mark in marks:
        of_clip = pieces.setdefault(mark.frames.clip.name, {})
        of_clip.setdefault((mark.subject, mark.label), []).append(_Piece(mark, mark.end - mark.start))
    if len(pieces) < 2:
        return pieces

    for camera in cameras_of(corpus):
        for recording in camera.recordings:
            for later, earlier in pairwise(reversed(recording)):
                shared_kinds = pieces.get(earlier.name, {}).keys() & pieces.get(later.name, {}).keys()
                if shared_kinds and identity_of(corpus, earlier) == identity_of(corpus, later):
                    for kind in shared_kinds:
                        _join_if_touching(pieces[earlier.name][kind][-1], pieces[later.name][kind][0])
    return pieces


def _join_if_touching(earlier: _Piece, later: _Piece) -> None:
    frames = earlier.mark.frames
    if frames.stop == frames.clip.frames and later.mark.frames.start == 0:
        earlier.whole_length += later.whole_length
        later.is_first = False


def _sums(bins: Bins, kinds: list[_Kind], pieces: Mapping[str, dict[_Kind, list[_Piece]]]) -> dict[str, Array]:
    """Return the columns of a row for each bin and kind. In a clip without times, the seconds count frames."""
    seconds = np.zeros((len(bins), len(kinds)))
    counts = np.zeros_like(seconds)
    lengths = np.zeros_like(seconds)
    observed = np.zeros(len(bins))
    for clip in bins.clips:
        rows, starts, ends = bins.of_clip(clip)
        looked_at = bins.observed[clip.name]
        observed[rows] += looked_at.total_before(ends) - looked_at.total_before(starts)
        for kind, of_kind in pieces.get(clip.name, {}).items():
            column = kinds.index(kind)
            times = Intervals((piece.mark.start, piece.mark.end) for piece in of_kind)
            seconds[rows, column] += times.total_before(ends) - times.total_before(starts)

            firsts = [piece for piece in of_kind if piece.is_first]
            first_bins = np.maximum(starts.searchsorted([piece.mark.start + SAME_TIME for piece in firsts]) - 1, 0)
            counts[rows, column] += np.bincount(first_bins, minlength=len(starts))
            lengths[rows, column] += np.bincount(first_bins, [piece.whole_length for piece in firsts], len(starts))

    return {
        "bin": np.repeat(np.arange(len(bins)), len(kinds)),
        "subject": np.tile(np.array([subject for subject, _ in kinds], object), len(bins)),
        "label": np.tile(np.array([label for _, label in kinds], object), len(bins)),
        "seconds": seconds.ravel(),
        "observed": np.repeat(observed, len(kinds)),
        "bouts": counts.ravel(),
        "mean_length": (lengths / np.where(counts > 0, counts, np.nan)).ravel(),
        "timed": np.full(seconds.size, bins.clips[0].is_timed),
    }


def _as_table(all_bins: list[Bins], parts: list[dict[str, Array]]) -> pd.DataFrame:
    """Join the sums to their bins, and leave out the columns that no clip has a use for."""
    types = {"bin": np.int64, "subject": str, "label": str, "seconds": float, "observed": float}
    types |= {"bouts": np.int64, "mean_length": float, "timed": bool}
    bins_before = 0
    for bins, part in zip(all_bins, parts, strict=True):
        part["bin"] += bins_before
        bins_before += len(bins)
    columns: dict[str, ArrayLike] = {
        name: np.concatenate([part[name] for part in parts]) if parts else [] for name in types
    }
    sums = pd.DataFrame(columns).astype(types)

    of_bins = bins_table(all_bins).iloc[sums.pop("bin")].reset_index(drop=True)
    table = pd.concat([of_bins.iloc[:, :3], sums, of_bins.iloc[:, 3:]], axis="columns")
    table = table.round(dict.fromkeys(_IN_SECONDS, 9))
    is_untimed = ~table.pop("timed")
    if is_untimed.any():
        _count_frames(table, is_untimed)
    if (table["subject"] == "").all():
        del table["subject"]
    return table


def _count_frames(table: pd.DataFrame, is_untimed: pd.Series) -> None:
    """Move what was summed for clips without times from the columns of seconds to columns of frames."""
    table["frames"] = table["seconds"].where(is_untimed)
    table["observed_frames"] = table["observed"].where(is_untimed)
    table.loc[is_untimed, _IN_SECONDS] = np.nan
    log.warning(
        "These clips have no times, so each is one bin, counted in frames: %s. For seconds, ingest them with --rate.",
        short_list(table["clip"][is_untimed].unique().tolist()),
    )
