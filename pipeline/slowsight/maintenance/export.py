"""Embeddings as Parquet or .npy, streamed, and tables as CSV that is safe to open in a spreadsheet."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from slowsight.atomic import replacing
from slowsight.corpus import views
from slowsight.hierarchy import Array
from slowsight.model.fitted import Model
from slowsight.store.arrays import rows_in
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage

_BLOCK_BYTES = 1 << 23
# What a spreadsheet would run as a formula, or turn into a number or a date.
_NOT_TEXT = re.compile(r"\s*[=+\-@]|[\t\r]|[\d\s.,:/eE%-]*\d[\d\s.,:/eE%-]*$")


def write_csv(table: pd.DataFrame, file: IO[str], header: bool = True) -> None:
    """An apostrophe goes before any text that a spreadsheet would not keep as text."""
    texts = table.select_dtypes(["object", "string"])
    guarded = texts.map(lambda cell: f"'{cell}" if isinstance(cell, str) and _NOT_TEXT.match(cell) else cell)
    table.assign(**guarded).to_csv(file, index=False, header=header, lineterminator="\n")


def embeddings(store: Storage, model: Model, clips: Sequence[ClipRecord], layer: int, path: Path) -> list[Path]:
    """Write every frame's embedding with its clip, frame and time, and return the files written."""
    shape = model.code_shape(layer)

    def blocks() -> Iterator[tuple[pd.DataFrame, Array]]:
        step = rows_in(_BLOCK_BYTES, 4 * math.prod(shape))
        for clip in clips:
            rows, times = views.embedding_rows(store, clip, model, layer), store.times(clip)
            for start in range(0, clip.frames, step):
                stop = min(start + step, clip.frames)
                index = {"clip": clip.name, "frame": np.arange(start, stop), "time": times.rows(start, stop)}
                yield pd.DataFrame(index), rows(start, stop)

    if path.suffix.lower() == ".parquet":
        _parquet(blocks(), {"model": model.id, "layer": str(layer), "shape": str(list(shape))}, math.prod(shape), path)
        return [path]
    index_path = path.with_suffix(".index.csv")
    with (
        replacing(path) as codes_draft,
        replacing(index_path) as index_draft,
        codes_draft.open("wb") as codes_file,
        index_draft.open("w", encoding="utf-8", newline="") as index_file,
    ):
        header = {"descr": "<f4", "fortran_order": False, "shape": (sum(clip.frames for clip in clips), *shape)}
        np.lib.format.write_array_header_1_0(codes_file, header)
        for number, (index, codes) in enumerate(blocks()):
            codes_file.write(codes.astype("<f4").tobytes())
            write_csv(index, index_file, header=not number)
    return [path, index_path]


def _parquet(blocks: Iterator[tuple[pd.DataFrame, Array]], metadata: dict[str, str], width: int, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {
        "clip": pa.string(),
        "frame": pa.int64(),
        "time": pa.float64(),
        "embedding": pa.list_(pa.float32(), width),
    }
    schema = pa.schema(columns, metadata)
    with replacing(path) as draft, pq.ParquetWriter(draft, schema, use_dictionary=["clip"]) as writer:
        for index, codes in blocks:
            vectors = pa.FixedSizeListArray.from_arrays(codes.ravel(), width)
            writer.write_table(
                pa.table({name: index[name].to_numpy() for name in index} | {"embedding": vectors}, schema)
            )
