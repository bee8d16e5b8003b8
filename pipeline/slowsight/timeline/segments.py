"""Stretches of persistent state, and the groups in which they recur."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import ruptures
from sklearn.cluster import AgglomerativeClustering, Birch

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array
from slowsight.hierarchy.kernels import squared_norm
from slowsight.model.fitted import Model
from slowsight.store.records import ClipRecord
from slowsight.store.shards import Reader
from slowsight.store.storage import Storage

_BLOCK_FRAMES = 2048
_MOST_LINKED = 8000  # Linking needs a distance for every pair of clusters.
_SAMPLED_CLIPS, _SAMPLED_FRAMES = 64, 128
_LEAST_APART = 1e-6


class _Stretch(NamedTuple):
    start: int
    stop: int
    mean: Array

    def joined(self, other: "_Stretch") -> "_Stretch":
        weights = [self.stop - self.start, other.stop - other.start]
        return _Stretch(self.start, other.stop, np.average([self.mean, other.mean], axis=0, weights=weights))


def halfway(store: Storage, model: Model, clips: Sequence[ClipRecord]) -> float:
    """Half the mean ‖z − z′‖² of unrelated frames. States further apart are more unrelated than the same."""
    codes = [store.embedding(model.id, clip, model.depth(-1)) for clip in clips[:: -(-len(clips) // _SAMPLED_CLIPS)]]
    sample = np.concatenate([rows[np.linspace(0, len(rows) - 1, _SAMPLED_FRAMES).astype(np.int64)] for rows in codes])
    return max(float(sample.var(axis=0).sum()), _LEAST_APART)


def segments(store: Storage, model: Model, clips: Sequence[ClipRecord], apart: float, engine: Engine) -> pd.DataFrame:
    """One row for each stretch. States differ when their mean codes are more than ``apart`` in ‖z − z′‖²."""
    rows: list[dict[str, Any]] = []
    top = model.plans[-1]
    tasks = (
        Task(
            _divide,
            codes=store.embedding(model.id, clip, top.number),
            times=store.times(clip),
            clip=clip,
            apart=apart,
            shortest=max(2, top.settings.lag_in_frames(clip.rate)),
        )
        for clip in clips
    )
    engine.each(tasks, rows.extend, len(clips), "Segmenting")
    table = pd.DataFrame(rows).sort_values(["clip", "start_frame"], ignore_index=True)
    means, lengths = np.stack(table.pop("mean")), (table.stop_frame - table.start_frame).to_numpy()

    labels = _clusters(means, apart)
    totals = np.bincount(labels, lengths)
    table["group"] = np.argsort(np.argsort(-totals, kind="stable"))[labels]  # Group 0 has the most frames.
    centres = np.zeros((len(totals), means.shape[1]))
    np.add.at(centres, labels, means * (lengths / totals[labels])[:, None])
    table["represents_group"] = table.index.isin(
        pd.Series(squared_norm(means - centres[labels])).groupby(labels).idxmin()
    )
    return table


def _divide(codes: Reader, times: Reader, clip: ClipRecord, apart: float, shortest: int) -> list[dict[str, Any]]:
    seconds, rows = times.rows(), []
    for start, stop in pairwise([0, *clip.cuts, clip.frames]):
        for stretch in _merged(_pieces(codes, start, stop, apart, shortest), apart):
            some = np.unique(np.linspace(stretch.start, stretch.stop - 1, 64).astype(np.int64))
            frame = int(some[squared_norm(codes[some] - stretch.mean).argmin()])
            place = {
                "clip": clip.name,
                "start": seconds[stretch.start],
                "end": seconds[stretch.stop - 1],
                "start_frame": stretch.start,
                "stop_frame": stretch.stop,
            }
            rows.append(
                place
                | {
                    "after_cut": stretch.start in clip.cuts,
                    "frame": frame,
                    "time": seconds[frame],
                    "mean": stretch.mean,
                }
            )
    return rows


def _pieces(codes: Reader, start: int, stop: int, apart: float, shortest: int) -> Iterator[_Stretch]:
    """Penalised least-squares change points (PELT), a block at a time."""
    while start < stop:
        stop_if_cancelled()
        block = codes.rows(start, min(start + max(_BLOCK_FRAMES, 8 * shortest), stop)).astype(np.float64)
        ends = [len(block)]
        if len(block) >= 2 * shortest:
            # A change is worth its penalty when it parts two of the shortest stretches by more than `apart`.
            ends = ruptures.KernelCPD("linear", min_size=shortest).fit(block).predict(pen=apart * shortest / 2)
        if start + len(block) < stop and len(ends) > 1:
            ends.pop()  # The block's end is no change, so its last piece opens the next block.
        yield from (_Stretch(start + int(a), start + int(b), block[a:b].mean(axis=0)) for a, b in pairwise([0, *ends]))
        start += int(ends[-1])


def _merged(pieces: Iterator[_Stretch], apart: float) -> list[_Stretch]:
    """Any change, however slight, pays its penalty if it lasts. Join neighbours that are not far enough apart."""
    kept: list[_Stretch] = []
    for piece in pieces:
        while kept and squared_norm(kept[-1].mean - piece.mean) <= apart:
            piece = kept.pop().joined(piece)
        kept.append(piece)
    return kept


def _clusters(means: Array, apart: float) -> Array:
    """BIRCH gathers what is nearly identical in one pass, and average linkage joins what is well within reach."""
    birch = Birch(threshold=np.sqrt(apart) / 4, n_clusters=None).fit(means)
    labels: Array = birch.labels_
    if 1 < len(birch.subcluster_centers_) <= _MOST_LINKED:
        linkage = AgglomerativeClustering(None, linkage="average", distance_threshold=np.sqrt(apart / 2))
        labels = linkage.fit_predict(birch.subcluster_centers_)[labels]
    return np.unique(labels, return_inverse=True)[1]
