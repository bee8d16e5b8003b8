"""Stored frames and embeddings as lazy, labelled arrays."""

import math
import uuid
from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np
import xarray as xr

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.arrays import rows_in
from slowsight.store.records import ClipRecord

_CHUNK_BYTES = 1 << 22


def frames(corpus: Corpus, clip: ClipRecord) -> xr.DataArray:
    """Return a clip's frames. The attributes say how it was read."""
    whole = FrameRange.whole(clip)
    return xr.DataArray(
        lazy_array(corpus.frames, whole, clip.shape, "uint8"),
        coords={"time": time_coordinate(corpus, whole)},
        dims=("time", "y", "x", "channel"),
        name="frames",
        attrs={"clip": clip.name, "cuts": list(clip.cuts), **clip.reading.as_dict()},
    )


def embeddings(corpus: Corpus, clip: ClipRecord, layer: int) -> xr.DataArray:
    """Return a clip's embeddings in one layer. Raise if they have not been stored."""
    corpus.require_embedded(clip, layer)
    whole = FrameRange.whole(clip)
    model = corpus.model
    read = partial(corpus.embedding, layer=layer)
    return xr.DataArray(
        lazy_array(read, whole, model.code_shape(layer), "float32"),
        coords={"time": time_coordinate(corpus, whole)},
        dims=model.dimensions(layer),
        name="embedding",
        attrs={"clip": clip.name, "model": corpus.model_id, "layer": model.depth(layer)},
    )


def time_coordinate(corpus: Corpus, whole: FrameRange) -> xr.Variable:
    """Return the times of a clip's frames, with their unit."""
    units = "s" if whole.clip.is_timed else "frames"
    return xr.Variable("time", corpus.times(whole), {"units": units})


def lazy_array(
    read: Callable[[FrameRange], Array], whole: FrameRange, row_shape: tuple[int, ...], dtype: str
) -> da.Array:
    """Return a Dask array with a row for each frame. It is split only in time, and ``read`` gives each block."""
    row_bytes = math.prod(row_shape) * np.dtype(dtype).itemsize
    blocks = whole.blocks(rows_in(_CHUNK_BYTES, row_bytes))
    name = f"slowsight-{uuid.uuid4().hex}"
    other_axes = [0] * len(row_shape)
    graph = {(name, number, *other_axes): (partial(read, block),) for number, block in enumerate(blocks)}
    time_chunks = tuple(len(block) for block in blocks)
    row_chunks = [(size,) for size in row_shape]
    return da.Array(graph, name, (time_chunks, *row_chunks), dtype)
