"""How many different scenes some clips show. Clips from one fixed camera are not independent evidence."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.fitting.footage import Stretch
from slowsight.hierarchy import Array, background

_CLIPS, _FRAMES, _SIDE = 64, 9, 64
_SAME_SCENE = 0.9  # The correlation of two backgrounds' edges.


def count_scenes(footage: Sequence[Stretch], engine: Engine) -> int:
    """Return how many of the first few clips differ in their median frames. A flat one is like no other."""
    return engine.compute(Task(_count, *(Task(_edges, stretch=stretch) for stretch in footage[:_CLIPS])))


def _edges(stretch: Stretch) -> Array:
    frames = stretch.clip.frames[np.unique(np.linspace(stretch.start, stretch.stop - 1, _FRAMES).astype(np.int64))]
    step = -(-max(frames.shape[1:3]) // _SIDE)
    median = background.median(frames[:, ::step, ::step]).mean(axis=2)
    return np.concatenate([np.diff(median, axis=axis).ravel() for axis in (0, 1)])


def _count(*edges: Array) -> int:
    unit = np.stack(edges) / (np.linalg.norm(edges, axis=1, keepdims=True) + 1)
    return int(connected_components(unit @ unit.T > _SAME_SCENE, directed=False)[0])
