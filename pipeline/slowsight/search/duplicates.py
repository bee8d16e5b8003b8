"""Clips that are near copies of each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.hierarchy import Array
from slowsight.hierarchy.kernels import squared_norm
from slowsight.store.records import ClipRecord

_SIGNATURE_FRAMES = 32
_SAME_COURSE = 0.9


def duplicates(corpus: Corpus, clips: Sequence[ClipRecord], squared_threshold: float, engine: Engine) -> pd.DataFrame:
    """Pairs of clips that show the same things in the same order, from start to end."""
    signatures: dict[int, Array] = {}
    tasks = (Task(_signature, corpus=corpus, clip=clip, number=n) for n, clip in enumerate(clips))
    engine.each(tasks, signatures.update, len(clips), "Comparing clips")
    courses = np.stack([signatures[number] for number in range(len(clips))])
    # One fixed camera's recordings all lie close together, so their small movements must agree as well.
    movements = (courses - courses.mean(axis=1, keepdims=True)).reshape(len(clips), -1)
    graph = NearestNeighbors(radius=1 - _SAME_COURSE, metric="cosine").fit(movements).radius_neighbors_graph()
    pairs = {
        (a, b) for a, b in zip(*graph.nonzero(), strict=True) if a < b and not (clips[a].static or clips[b].static)
    }
    firsts: dict[str, int] = {}
    shown = ((n, clip) for n, clip in enumerate(clips) if clip.missing != ((0, clip.frames),))
    pairs |= {(first, n) for n, clip in shown if (first := firsts.setdefault(clip.digest, n)) != n}
    rows = [
        (clips[a].name, clips[b].name, float(np.exp(-squared)), clips[a].digest == clips[b].digest)
        for a, b in sorted(pairs)
        if (squared := squared_norm(courses[a] - courses[b]).mean()) <= squared_threshold
    ]
    return pd.DataFrame(rows, columns=["clip", "other", "similarity", "identical"])


def _signature(corpus: Corpus, clip: ClipRecord, number: int) -> dict[int, Array]:
    """The mean code of each of a fixed number of parts, which a change of frame rate hardly moves."""
    frames = ((np.arange(8 * _SIGNATURE_FRAMES) + 0.5) * clip.frames / (8 * _SIGNATURE_FRAMES)).astype(np.int64)
    return {number: corpus.embedding(FrameRange.whole(clip), frames).reshape(_SIGNATURE_FRAMES, 8, -1).mean(axis=1)}
