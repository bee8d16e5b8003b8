"""Zarr arrays that are written a whole shard at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec, ZstdCodec

from slowsight.store import shards
from slowsight.store.files import Files

_CHUNK_BYTES = 1 << 18
_SHARD_BYTES = 1 << 24


def rows_in(budget: int, row_bytes: int) -> int:
    """The greatest power of two of rows that fits in a number of bytes, and at least one."""
    return 1 << max(0, (budget // row_bytes).bit_length() - 1)


def group(attributes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return the content of a Zarr group's ``zarr.json``."""
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes or {}}


@dataclass(frozen=True)
class Writer:
    """Writes an array along its first axis. It has no metadata until `finish`.

    Nothing is resized or deleted, so a task that runs twice only puts the same bytes in place again.
    """

    files: Files
    name: str
    dimensions: tuple[str, ...]
    row_shape: tuple[int, ...]
    dtype: str
    shard_rows: int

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
        """A writer whose shards hold about 16 MB, or are just long enough for ``most_rows`` if that is less."""
        shard_rows = min(
            1 << (most_rows - 1).bit_length(), rows_in(_SHARD_BYTES, math.prod(row_shape) * np.dtype(dtype).itemsize)
        )
        return cls(files, name, tuple(dimensions), tuple(row_shape), dtype, shard_rows)

    def write(self, start: int, rows: NDArray[Any]) -> None:
        """Write from the beginning of a shard, to the end of one or of the array."""
        assert start % self.shard_rows == 0
        for low in range(0, len(rows), self.shard_rows):
            content = shards.encode(rows[low : low + self.shard_rows], self._format)
            self.files.put(shards.key(self.name, (start + low) // self.shard_rows, self._format), content)

    def finish(self, length: int) -> None:
        metadata = _metadata(self.dimensions, self._format)
        self.files.write(f"{self.name}/zarr.json", metadata | {"shape": (length, *self.row_shape)})

    def write_all(self, rows: NDArray[Any]) -> None:
        """Write an array that counts only by a file which is written later."""
        self.files.together(lambda: self.write(0, rows), lambda: self.finish(len(rows)))

    def reader(self, length: int, owner: str) -> shards.Reader:
        """Return a reader of what this writer wrote, which needs no metadata."""
        return shards.Reader(
            self.files, self.name, owner, length, self._format._replace(shape=(length, *self.row_shape))
        )

    @property
    def _format(self) -> shards.Format:
        dtype = np.dtype(self.dtype)
        chunk_rows = min(self.shard_rows, rows_in(_CHUNK_BYTES, math.prod(self.row_shape) * dtype.itemsize))
        # Codes are all but incompressible, and are what a search has to read.
        return shards.Format(
            (0, *self.row_shape), dtype, self.shard_rows, chunk_rows, compressed=dtype not in (np.float16, np.float32)
        )


@lru_cache(maxsize=64)
def _metadata(dimensions: tuple[str, ...], form: shards.Format) -> dict[str, Any]:
    array = zarr.create_array(
        {},
        shape=form.shape,
        dtype=form.dtype,
        chunks=(form.chunk_rows, *form.shape[1:]),
        shards=(form.shard_rows, *form.shape[1:]),
        compressors=[*[ZstdCodec(level=shards.LEVEL)] * form.compressed, Crc32cCodec()],
        dimension_names=dimensions,
    )
    return dict(array.metadata.to_dict())


def read_short(files: Files, name: str, rows: int, row_bytes: int) -> memoryview | None:
    """Return the bytes of an uncompressed matrix, if it is short enough to be one chunk, and is whole."""
    padded = row_bytes << (rows - 1).bit_length()
    return shards.one_chunk(files, name, padded) if padded <= _CHUNK_BYTES else None


def write_array(files: Files, name: str, dimensions: Sequence[str], values: NDArray[Any]) -> None:
    """Write a small array whole."""
    Writer.of(files, name, dimensions, values.shape[1:], values.dtype.name, len(values)).write_all(values)
