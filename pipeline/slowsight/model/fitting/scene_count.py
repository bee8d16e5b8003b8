"""How many different scenes some clips show. Clips from one fixed camera are not independent evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.hierarchy import background
from slowsight.model.fitting.footage import Stretch


@dataclass(frozen=True)
class SameSceneRule:
    """When two clips show the same scene."""

    # Only this many clips are compared.
    clips: int = 64
    # A clip's scene is the median of this many frames.
    frames: int = 9
    # Pixels. Larger frames are thinned to at most this side.
    side: int = 64
    # Two scenes whose edges correlate by more than this are the same.
    correlation: float = 0.9


SAME_SCENE = SameSceneRule()


def scene_sizes(footage: Sequence[Stretch], engine: Engine, correlation: float = SAME_SCENE.correlation) -> list[int]:
    """Return how many of the first few clips have each median frame. A flat frame counts as unlike any other."""
    edges = [Task(_edges, stretch=stretch) for stretch in footage[: SAME_SCENE.clips]]
    return engine.compute(Task(_sizes, *edges, correlation=correlation))


def _edges(stretch: Stretch) -> Array:
    """Return the steps between neighbouring pixels of a stretch's median frame, as one vector."""
    indices = np.linspace(stretch.start, stretch.stop - 1, SAME_SCENE.frames).astype(np.int64)
    frames = stretch.clip.frames[np.unique(indices)]
    step = math.ceil(max(frames.shape[1:3]) / SAME_SCENE.side)
    scene = background.median(frames[:, ::step, ::step]).mean(axis=2)
    return np.concatenate([np.diff(scene, axis=0).ravel(), np.diff(scene, axis=1).ravel()])


def _sizes(*edges: Array, correlation: float) -> list[int]:
    # Adding 1 keeps a flat scene's vector near zero, so that it correlates with nothing.
    unit_edges = np.stack(edges) / (np.linalg.norm(edges, axis=1, keepdims=True) + 1)
    same_scene = unit_edges @ unit_edges.T > correlation
    np.fill_diagonal(same_scene, True)
    connected = np.linalg.matrix_power(same_scene, len(edges))
    _, sizes = np.unique(connected.argmax(axis=1), return_counts=True)
    return [int(size) for size in sizes]
