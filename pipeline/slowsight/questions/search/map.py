"""A map of the footage: a sample of its frames, laid out so that frames with like embeddings lie together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.questions.search.tsne import tsne

_TASK_RANGES = 64


@dataclass(frozen=True)
class MapRule:
    """How the map is drawn, by t-SNE."""

    # The most frames on it.
    points: int = 1500
    # About how many neighbours each point keeps near. With few points it is a third of the others.
    perplexity: float = 30


MAP = MapRule()


class _MapPoint(NamedTuple):
    clip: str
    frame: int
    time: float
    code: Array


def embedding_map(corpus: Corpus, ranges: Sequence[FrameRange], engine: Engine) -> pd.DataFrame:
    """Return the ``clip``, ``frame`` and ``time`` of evenly spaced frames, with an ``x`` and ``y`` from 0 to 1."""
    ends = np.cumsum([len(frames) for frames in ranges])
    sampled_share = min(MAP.points / ends[-1], 1)
    counts = np.diff(np.rint(ends * sampled_share), prepend=0).astype(int).tolist()
    wanted = [(frames, count) for frames, count in zip(ranges, counts, strict=True) if count]
    samples = [
        Task(_sample, corpus=corpus, wanted=wanted[first : first + _TASK_RANGES])
        for first in range(0, len(wanted), _TASK_RANGES)
    ]
    return engine.compute(Task(_map_table, *samples), "Drawing the map")


def _sample(corpus: Corpus, wanted: list[tuple[FrameRange, int]]) -> list[_MapPoint]:
    points = []
    for frames, count in wanted:
        numbers = frames.found_spread(count)
        times = corpus.times(frames, numbers)
        codes = corpus.embedding(frames, numbers)
        for frame, time, code in zip(numbers.tolist(), times.tolist(), codes, strict=True):
            points.append(_MapPoint(frames.clip.name, frame, time, code))
    return points


def _map_table(*samples: list[_MapPoint]) -> pd.DataFrame:
    table = pd.DataFrame(list(chain.from_iterable(samples)), columns=_MapPoint._fields)
    codes = np.array(table.pop("code").tolist())
    places = _lay_out(codes)
    return table.assign(x=places[:, 0], y=places[:, 1])


def _lay_out(codes: Array) -> Array:
    """Return a place in the unit square for each code. Codes that are too few or all alike lie in the middle."""
    if len(codes) < 4 or codes.shape[1] < 2 or not np.ptp(codes, axis=0).any():
        return np.full((len(codes), 2), 0.5)
    perplexity = min(MAP.perplexity, (len(codes) - 1) / 3)
    places = tsne(codes, perplexity).astype(float)
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    scaled: Array = (places - middle) / np.maximum(np.ptp(places, axis=0), 1e-9) + 0.5
    return scaled
