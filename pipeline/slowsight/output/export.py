"""Embeddings as Parquet or .npy, streamed."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.atomic import replacing
from slowsight.core.table_writing import write_csv
from slowsight.core.text import printable
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.output.outputs import index_beside
from slowsight.store.arrays import rows_in

_BLOCK_BYTES = 1 << 23
_FLOAT32 = np.dtype("<f4")


class _ExportBlock(NamedTuple):
    """Some frames, of several clips if those are short. The time is NaN in a clip without times."""

    ranges: list[FrameRange]
    table: pd.DataFrame  # Each frame's clip, frame and time.
    codes: Array


def embeddings(corpus: Corpus, ranges: Sequence[FrameRange], layer: int, path: Path) -> list[Path]:
    """Write the embedding of each frame in the ranges with its clip, frame and time, and return the files written."""
    depth = corpus.model.depth(layer)
    shape = corpus.model.code_shape(layer)
    blocks = _blocks(corpus, ranges, depth, shape)
    if path.suffix.lower() == ".parquet":
        _write_parquet(path, blocks, corpus, depth, shape)
        return [path]
    frames = sum(map(len, ranges))
    _write_npy(path, blocks, (frames, *shape))
    return [path, index_beside(path)]


def _blocks(corpus: Corpus, ranges: Sequence[FrameRange], layer: int, shape: Sequence[int]) -> Iterator[_ExportBlock]:
    block_frames = rows_in(_BLOCK_BYTES, _FLOAT32.itemsize * math.prod(shape))
    parts = (part for frames in ranges for part in frames.blocks(block_frames))
    for batch in batches(enumerate(parts), block_frames):
        yield _block(corpus, [part for _, part in batch], layer)


def _block(corpus: Corpus, ranges: list[FrameRange], layer: int) -> _ExportBlock:
    def read(frames: FrameRange) -> tuple[Array, Array]:
        times = corpus.times(frames) if frames.clip.is_timed else np.full(len(frames), np.nan)
        return times, corpus.embedding(frames, layer=layer)

    times, codes = zip(*corpus.storage.files.each(read, ranges), strict=True)
    columns = {
        "clip": _for_each_frame([frames.clip.name for frames in ranges], ranges),
        "frame": np.concatenate([np.arange(frames.start, frames.stop) for frames in ranges]),
        "time": np.concatenate(times),
    }
    return _ExportBlock(ranges, pd.DataFrame(columns), np.concatenate(codes))


def _for_each_frame(texts: list[str], ranges: list[FrameRange]) -> Array:
    """Repeat each range's text for each of its frames."""
    return np.array(texts, object).repeat([len(frames) for frames in ranges])


def _write_npy(path: Path, blocks: Iterator[_ExportBlock], shape: tuple[int, ...]) -> None:
    """Write the codes as one array, and its index beside it as CSV."""
    with (
        replacing(path) as codes_draft,
        replacing(index_beside(path)) as index_draft,
        codes_draft.open("wb") as codes_file,
        index_draft.open("w", encoding="utf-8", newline="") as index_file,
    ):
        header = {"descr": _FLOAT32.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(codes_file, header)
        for number, block in enumerate(blocks):
            codes_file.write(block.codes.astype(_FLOAT32).tobytes())
            write_csv(block.table, index_file, header=number == 0)


def _write_parquet(
    path: Path, blocks: Iterator[_ExportBlock], corpus: Corpus, layer: int, shape: Sequence[int]
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    width = math.prod(shape)
    types = {
        "clip": pa.string(),
        "frame": pa.int64(),
        "time": pa.float64(),
        "embedding": pa.list_(pa.float32(), width),
        "source": pa.string(),
    }
    metadata = {"model": corpus.model.id, "layer": str(layer), "shape": str(list(shape))}
    schema = pa.schema(types, metadata)
    with (
        replacing(path) as draft,
        draft.open("wb") as file,  # Arrow opens only paths that are UTF-8.
        pq.ParquetWriter(file, schema, use_dictionary=["clip", "source"]) as writer,
    ):
        for block in blocks:
            addresses = [printable(corpus.source_of(frames.clip).address) for frames in block.ranges]
            table = block.table.assign(source=_for_each_frame(addresses, block.ranges))
            columns = {name: pa.array(table[name].to_numpy(), from_pandas=True) for name in table}
            columns["embedding"] = pa.FixedSizeListArray.from_arrays(block.codes.ravel(), width)
            writer.write_table(pa.table(columns, schema))
