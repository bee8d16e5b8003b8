"""A map of the footage: a sample of its frames, laid out so that those with like embeddings lie together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.hierarchy import Array

POINTS = 1500
_TASK_RANGES, _NEIGHBOURS, _STEPS = 64, 30, 400


def embedding_map(corpus: Corpus, ranges: Sequence[FrameRange], engine: Engine) -> pd.DataFrame:
    """Return the ``clip``, ``frame`` and ``time`` of evenly spaced frames, with an ``x`` and ``y`` from 0 to 1."""
    ends = np.cumsum([len(frames) for frames in ranges])
    counts = np.diff(np.rint(ends * min(POINTS / ends[-1], 1)), prepend=0).astype(int).tolist()
    shares = [(frames, count) for frames, count in zip(ranges, counts, strict=True) if count]
    samples = (
        Task(_sample, corpus=corpus, shares=shares[first : first + _TASK_RANGES])
        for first in range(0, len(shares), _TASK_RANGES)
    )
    return engine.compute(Task(_laid_out, *samples), "Drawing the map")


def _sample(corpus: Corpus, shares: list[tuple[FrameRange, int]]) -> list[tuple[str, int, float, Array]]:
    rows: list[tuple[str, int, float, Array]] = []
    for frames, count in shares:
        at = frames.found_spread(count)
        columns = at.tolist(), corpus.times(frames, at).tolist(), corpus.embedding(frames, at)
        rows += [(frames.clip.name, *row) for row in zip(*columns, strict=True)]
    return rows


def _laid_out(*samples: list[tuple[str, int, float, Array]]) -> pd.DataFrame:
    table = pd.DataFrame([row for rows in samples for row in rows], columns=["clip", "frame", "time", "code"])
    codes, places = np.array(table.pop("code").tolist()), np.zeros((len(table), 2))
    if len(codes) > 3 and codes.shape[1] > 1 and np.ptp(codes, axis=0).any():
        layout = TSNE(perplexity=min(_NEIGHBOURS, (len(codes) - 1) / 3), max_iter=_STEPS, random_state=0, n_jobs=1)
        places = layout.fit_transform(codes).astype(float)
        places = (places - (places.min(axis=0) + places.max(axis=0)) / 2) / np.maximum(np.ptp(places, axis=0), 1e-9)
    return table.assign(x=places[:, 0] + 0.5, y=places[:, 1] + 0.5)
