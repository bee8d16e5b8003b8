"""What users see of a store's encoders: a row on each, and a clip's vectors as a lazy, labelled array."""

from typing import TYPE_CHECKING, Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.features.encoded import StoredVectors, encoded_parts, encoder_records, record_named
from slowsight.store.encoders import EncoderRecord
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    import xarray as xr


def encoder_rows(corpus: Corpus) -> list[dict[str, Any]]:
    """Return what `status` says of each encoder."""
    return [_row(corpus, record) for record in encoder_records(corpus).values()]


def _row(corpus: Corpus, record: EncoderRecord) -> dict[str, Any]:
    vectors = StoredVectors(record)
    totals = corpus.storage.files.each(lambda clip: int(vectors.coverage(corpus, clip).total), corpus.clips)
    frames = [total for total in totals if total]
    return record.model_dump(exclude={"id"}) | {"clips": len(frames), "frames": sum(frames)}


def vectors_view(corpus: Corpus, clip: ClipRecord, name: str) -> "xr.DataArray":
    """Return the vectors of those frames of a clip that are encoded."""
    import dask.array as da  # `status` need not wait for these.
    import xarray as xr

    from slowsight.corpus import views

    record = record_named(corpus, name)
    vectors = StoredVectors(record)
    whole = FrameRange.whole(clip)
    parts = encoded_parts(corpus, record, corpus.having_frames([whole]), whole=False)
    numbers = np.concatenate([np.arange(frames.start, frames.stop) for frames in parts])

    def read(frames: FrameRange) -> Array:
        return vectors.at(corpus, clip, np.arange(frames.start, frames.stop))

    return xr.DataArray(
        da.concatenate([views.lazy_array(read, frames, (record.width,), "float32") for frames in parts]),
        coords={
            "time": views.time_coordinate(corpus, whole)[numbers],
            "frame": ("time", numbers),
            "seen": ("time", vectors.were_seen(corpus, clip, numbers)),
        },
        dims=("time", "feature"),
        name=name,
        attrs={"clip": clip.name, "encoder": record.address, "revision": record.revision},
    )
