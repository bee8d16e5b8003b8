"""Computing the embedding of stored frames."""

import math

import numpy as np

from slowsight.corpus import models as catalogue
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array
from slowsight.hierarchy.device import HOST
from slowsight.placement import device_here
from slowsight.store.arrays import rows_in
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage

_TASK_BYTES, _READ_BYTES = 1 << 24, 1 << 22  # of frames


def dimensions(rank: int) -> tuple[str, ...]:
    return ("time", "feature") if rank == 2 else ("time", "y", "x", "feature")


def codes(
    store: Storage, model_id: str, clip: ClipRecord, layer: int, start: int, stop: int, device: str = "cpu"
) -> Array:
    """Compute the embedding of some of a stored clip's frames."""
    model, here = catalogue.load(store, model_id), device_here(device)
    frames, blocks = catalogue.as_clip(store, clip, model.resolved).frames, []
    step = rows_in(_READ_BYTES if here is HOST else _TASK_BYTES, math.prod(model.shape))
    for low in range(start, stop, step):
        stop_if_cancelled()
        blocks.append(model.embed(frames[np.arange(low, min(low + step, stop))], layer, here))
    return np.concatenate(blocks)
