"""Stored frames and embeddings as lazy, labelled arrays."""

import uuid
from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np
import xarray as xr

from slowsight.corpus.codes import codes, dimensions
from slowsight.errors import StoreError
from slowsight.hierarchy import Array
from slowsight.model.fitted import Model
from slowsight.store.arrays import rows_in
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage, unit

_CHUNK_BYTES = 1 << 22


def frames(store: Storage, clip: ClipRecord) -> xr.DataArray:
    data = _lazy(store.frames(clip).rows, clip.frames, clip.shape, "uint8")
    attributes = {"clip": clip.name, "cuts": list(clip.cuts), **clip.reading}
    return xr.DataArray(data, {"time": store.times(clip).rows()}, ("time", "y", "x", "channel"), "frames", attributes)


def embeddings(store: Storage, clip: ClipRecord, model: Model, layer: int) -> xr.DataArray:
    data = _lazy(embedding_rows(store, clip, model, layer), clip.frames, model.code_shape(layer), "float32")
    attributes = {"clip": clip.name, "model": model.id, "layer": layer}
    return xr.DataArray(data, {"time": store.times(clip).rows()}, dimensions(data.ndim), "embedding", attributes)


def embedding_rows(store: Storage, clip: ClipRecord, model: Model, layer: int) -> Callable[[int, int], Array]:
    """Reads frames start to stop of the stored embedding. A lower layer that is not stored is computed."""

    def is_stored(layer: int) -> bool:
        return store.files.exists(f"records/embeddings/{model.id}/{unit(clip, layer)}.json")

    if is_stored(layer):
        return store.embedding(model.id, clip, layer).rows
    if not is_stored(model.depth(-1)):
        raise StoreError(
            f"{clip.name} is not yet embedded by model {model.id}. Run `slowsight embed --model {model.id}`."
        )
    return partial(codes, store, model.id, clip, layer)


def _lazy(rows: Callable[[int, int], Array], length: int, row_shape: tuple[int, ...], dtype: str) -> da.Array:
    step = rows_in(_CHUNK_BYTES, int(np.prod(row_shape)) * np.dtype(dtype).itemsize)
    chunks = da.core.normalize_chunks((step, *row_shape), (length, *row_shape))
    name = f"slowsight-{uuid.uuid4().hex}"
    graph = {
        (name, index, *(0,) * len(row_shape)): (partial(rows, start, min(start + step, length)),)
        for index, start in enumerate(range(0, length, step))
    }
    return da.Array(graph, name, chunks, dtype)
