"""Zarr arrays that are written a whole shard at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slowsight.store import shards
from slowsight.store.files import Files
from slowsight.store.shards import Reader, ShardLayout

_CHUNK_BYTES = 1 << 18
_SHARD_BYTES = 1 << 24
_UNCOMPRESSED_TYPES = (np.float16, np.float32)  # Embeddings hardly compress, and are what a search has to read.


def rows_in(budget: int, row_bytes: int) -> int:
    """Return the greatest power of two of rows that fits in ``budget`` bytes, and at least one."""
    rows = max(budget // row_bytes, 1)
    return 1 << (rows.bit_length() - 1)


def _next_power_of_two(number: int) -> int:
    """Return the least power of two that is not below a positive number."""
    return 1 << (number - 1).bit_length()


def group(attributes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return the content of a Zarr group's ``zarr.json``."""
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes or {}}


@dataclass(frozen=True)
class Writer:
    """Writes an array along its first axis. The array has no metadata until `finish`.

    Nothing is resized or deleted, so a task that runs twice only puts the same bytes in place again.
    """

    files: Files
    name: str
    dimensions: tuple[str, ...]
    row_shape: tuple[int, ...]
    dtype: str
    shard_rows: int
    is_flushed: bool = True  # Whether each shard is on the disk before `write` returns.

    @classmethod
    def of(
        cls,
        files: Files,
        name: str,
        dimensions: Sequence[str],
        row_shape: Sequence[int],
        dtype: str,
        most_rows: int,
    ) -> "Writer":
        """Return a writer whose shards hold about 16 MB, or are just long enough for ``most_rows`` if that is less."""
        row_bytes = _row_bytes(row_shape, dtype)
        shard_rows = min(rows_in(_SHARD_BYTES, row_bytes), _next_power_of_two(most_rows))
        if np.dtype(dtype) in _UNCOMPRESSED_TYPES and 0 < most_rows < shard_rows:  # Padding would take room.
            chunk_count = _chunk_count(most_rows, row_bytes)
            shard_rows = chunk_count * math.ceil(most_rows / chunk_count)
        return cls(files, name, tuple(dimensions), tuple(row_shape), dtype, shard_rows)

    @property
    def chunk_rows(self) -> int:
        """The rows in a chunk. A shard holds a whole number of chunks."""
        return self.shard_rows // _chunk_count(self.shard_rows, _row_bytes(self.row_shape, self.dtype))

    def write(self, start: int, rows: NDArray[Any]) -> None:
        """Write rows from the beginning of a shard, to the end of a shard or of the array."""
        assert start % self.shard_rows == 0
        layout = self._layout()
        put = self.files.put if self.is_flushed else self.files.put_unflushed
        for offset in range(0, len(rows), self.shard_rows):
            shard = (start + offset) // self.shard_rows
            content = shards.encode(rows[offset : offset + self.shard_rows], layout)
            put(shards.shard_path(self.name, shard, layout), content)

    def finish(self, length: int) -> None:
        """Write the metadata of an array that has ``length`` rows."""
        self.files.write(f"{self.name}/zarr.json", _metadata(self.dimensions, self._layout(length)))

    def write_all(self, rows: NDArray[Any]) -> None:
        """Write the rows and the metadata, in either order. Only a file that is written later may make them count."""
        self.files.together(lambda: self.write(0, rows), lambda: self.finish(len(rows)))

    def reader(self, length: int, owner: str) -> Reader:
        """Return a reader of what this writer wrote, which needs no metadata."""
        return Reader(self.files, self.name, owner, length, self._layout(length))

    def _layout(self, length: int = 0) -> ShardLayout:
        dtype = np.dtype(self.dtype)
        return ShardLayout(
            shape=(length, *self.row_shape),
            dtype=dtype,
            shard_rows=self.shard_rows,
            chunk_rows=self.chunk_rows,
            compressed=dtype not in _UNCOMPRESSED_TYPES,
        )


def _row_bytes(row_shape: Sequence[int], dtype: str) -> int:
    return math.prod(row_shape) * np.dtype(dtype).itemsize


def _chunk_count(rows: int, row_bytes: int) -> int:
    """Return the fewest chunks that hold these rows."""
    return math.ceil(rows / rows_in(_CHUNK_BYTES, row_bytes))


def _metadata(dimensions: tuple[str, ...], layout: ShardLayout) -> dict[str, Any]:
    """Return the ``zarr.json`` that Zarr would write for an array of this layout. Zarr itself is slow to import."""
    little_endian = {"name": "bytes", "configuration": {"endian": "little"}}
    checksum = {"name": "crc32c"}
    codecs = [little_endian if layout.dtype.itemsize > 1 else {"name": "bytes"}]
    if layout.compressed:
        codecs.append({"name": "zstd", "configuration": {"level": shards.ZSTD_LEVEL, "checksum": False}})
    row_shape = layout.shape[1:]
    sharding = {
        "chunk_shape": [layout.chunk_rows, *row_shape],
        "codecs": [*codecs, checksum],
        "index_codecs": [little_endian, checksum],
        "index_location": "end",
    }
    return {
        "shape": layout.shape,
        "data_type": layout.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [layout.shard_rows, *row_shape]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": layout.dtype.type(0).item(),
        "codecs": [{"name": "sharding_indexed", "configuration": sharding}],
        "attributes": {},
        "dimension_names": dimensions,
        "zarr_format": 3,
        "node_type": "array",
        "storage_transformers": [],
    }


def read_short(files: Files, name: str, rows: int, row_bytes: int) -> memoryview | None:
    """Return the bytes of an uncompressed matrix, if it is short enough to be one chunk, and is whole."""
    if rows * row_bytes > _CHUNK_BYTES:
        return None
    # Releases up to 0.2.0 padded the chunk to a power of two of rows.
    return shards.read_single_chunk(files, name, (rows * row_bytes, _next_power_of_two(rows) * row_bytes))


def write_array(files: Files, name: str, dimensions: Sequence[str], values: NDArray[Any]) -> None:
    """Write a small array whole."""
    writer = Writer.of(files, name, dimensions, values.shape[1:], values.dtype.name, len(values))
    writer.write_all(values)
