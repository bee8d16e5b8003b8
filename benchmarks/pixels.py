"""The same questions with pixels in the place of the model's codes, to show what the model adds."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

import slowsight
from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitted import Model


def _patches(_: Hierarchy, pixels: Array, device: object = None) -> Array:
    """A grid of 4 × 4 patches. Given that grid, as the layers above are, it returns it."""
    if pixels.shape[3] == 16:
        return pixels
    count, height, width = pixels.shape[:3]
    grid = pixels.mean(axis=3, dtype=np.float32).reshape(count, height // 4, 4, width // 4, 4).swapaxes(2, 3)
    return grid.reshape(count, height // 4, width // 4, 16) / 255


def _embed(model: Model, pixels: Array, layer: int = -1) -> Array:
    return _patches(model.hierarchy, pixels).reshape(len(pixels), -1)


def _stored(corpus: Corpus, frames: FrameRange, at: Array | None = None) -> Array:
    return _embed(corpus.model, corpus.seen(frames, at))


@contextmanager
def on_pixels(store: Path) -> Iterator[slowsight.Store]:
    """A copy of a store, without its features. Its questions must run on threads."""
    copy = shutil.copytree(store, store.with_suffix(".pixels"), ignore=shutil.ignore_patterns("features", "sketches"))
    with (
        patch.object(Hierarchy, "__call__", _patches),
        patch.object(Model, "embed", _embed),
        patch.object(Corpus, "embedding", _stored),
    ):
        yield slowsight.open(copy, progress=False)
    shutil.rmtree(copy)


def both(store: Path) -> Iterator[tuple[str, slowsight.Store]]:
    yield "slowsight", slowsight.open(store, progress=False)
    with on_pixels(store) as copy:
        yield "The same on pixels", copy
