"""Zarr arrays that are written a whole shard at a time, and that never read damage as zeros."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.abc.store import ByteRequest, Store
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, StorePath, WrapperStore

from slowsight.errors import DamagedStoreError
from slowsight.store.files import Files

_CHUNK_BYTES = 1 << 18
_SHARD_BYTES = 1 << 24
_CHUNKS_AT_ONCE = 16


def rows_in(budget: int, row_bytes: int) -> int:
    """The greatest power of two of rows that fits in a number of bytes, and at least one."""
    return 1 << max(0, (budget // row_bytes).bit_length() - 1)


def _zarr_store(files: Files, name: str, read_only: bool) -> Store:
    if files.local:
        return LocalStore(files.path(name), read_only=read_only)
    return FsspecStore.from_url(files.url(name), read_only=read_only)


def write_group(files: Files, name: str, attributes: Mapping[str, Any] | None = None) -> None:
    """Make a folder a Zarr group, in one atomic write."""
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes or {}}
    files.write(f"{name}/zarr.json".lstrip("/"), group)


@dataclass(frozen=True)
class Writer:
    """Writes an array along its first axis. It has no metadata, and so does not exist, until `finish`.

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
        most_rows: int = 1 << 30,
    ) -> "Writer":
        """A writer whose shards hold about 16 MB, or are just long enough for ``most_rows`` if that is less."""
        shard_rows = min(
            1 << (most_rows - 1).bit_length(), rows_in(_SHARD_BYTES, math.prod(row_shape) * np.dtype(dtype).itemsize)
        )
        return cls(files, name, tuple(dimensions), tuple(row_shape), dtype, shard_rows)

    def write(self, start: int, rows: NDArray[Any]) -> None:
        """Write from the beginning of a shard, to the end of one or of the array."""
        assert start % self.shard_rows == 0
        place = StorePath(_zarr_store(self.files, self.name, read_only=False))
        metadata = replace(
            _metadata(self.dimensions, self.row_shape, self.dtype, self.shard_rows),
            shape=(start + len(rows), *self.row_shape),
        )
        # Black frames must be written too, or a lost chunk could not be told from one.
        zarr.Array(zarr.AsyncArray(metadata, place, {"write_empty_chunks": True}))[start:] = rows

    def finish(self, length: int) -> None:
        metadata = _metadata(self.dimensions, self.row_shape, self.dtype, self.shard_rows)
        self.files.write(f"{self.name}/zarr.json", metadata.to_dict() | {"shape": (length, *self.row_shape)})


@lru_cache(maxsize=64)
def _metadata(dimensions: tuple[str, ...], row_shape: tuple[int, ...], dtype: str, shard_rows: int) -> Any:
    chunk_rows = min(shard_rows, rows_in(_CHUNK_BYTES, math.prod(row_shape) * np.dtype(dtype).itemsize))
    return zarr.create_array(
        {},
        shape=(0, *row_shape),
        dtype=dtype,
        chunks=(chunk_rows, *row_shape),
        shards=(shard_rows, *row_shape),
        compressors=[ZstdCodec(level=1), Crc32cCodec()],
        dimension_names=dimensions,
    ).metadata


def write_array(files: Files, name: str, dimensions: Sequence[str], values: NDArray[Any]) -> None:
    """Write a small array whole."""
    writer = Writer.of(files, name, dimensions, values.shape[1:], values.dtype.name, len(values))
    writer.write(0, values)
    writer.finish(len(values))


class _Strict(WrapperStore[Store]):
    """Zarr would fill in a shard that is missing, or empty, with zeros."""

    async def get(self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None) -> Buffer | None:
        content = await self._store.get(key, prototype, byte_range)
        if content is None or not len(content):
            raise FileNotFoundError(f"{key} is missing or empty")
        return content


@dataclass(frozen=True)
class Reader:
    """A stored array, as an address that is cheap to send. ``owner`` names it in errors."""

    files: Files
    name: str
    owner: str

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "array"}

    @cached_property
    def array(self) -> "zarr.Array[Any]":
        with self._reporting_damage():
            return _open(self.files, self.name)

    def rows(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        array = self.array
        with self._reporting_damage():
            return np.asarray(array[start:stop])

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[NDArray[Any]]:
        """Rows from the start of a chunk, a few chunks at a time."""
        array = self.array
        stop, step = array.shape[0] if stop is None else stop, _CHUNKS_AT_ONCE * array.chunks[0]
        return (self.rows(low, min(low + step, stop)) for low in range(start, stop, step))

    def __getitem__(self, indices: NDArray[Any], /) -> NDArray[Any]:
        """The rows at increasing indices. Neighbouring chunks are read in one call, and others not at all."""
        chunk = indices // self.array.chunks[0]
        breaks = np.flatnonzero((np.diff(chunk) > 1) | (np.diff(chunk // _CHUNKS_AT_ONCE) > 0)) + 1
        runs = np.split(indices, breaks)
        return np.concatenate([self.rows(int(run[0]), int(run[-1]) + 1)[run - run[0]] for run in runs])

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, ValueError, RuntimeError, TypeError, KeyError, IndexError) as error:
            cause = "a checksum fails" if "checksum" in str(error) else str(error)[:100]
            raise DamagedStoreError(
                f"{self.owner} is damaged in the store ({self.name}: {cause}). "
                "Run `slowsight verify --repair`, then run again to rebuild it."
            ) from error


def _open(files: Files, name: str) -> "zarr.Array[Any]":
    metadata = files.read(f"{name}/zarr.json")
    if metadata is None:
        raise FileNotFoundError("zarr.json is missing")
    return zarr.Array.from_dict(StorePath(_Strict(_zarr_store(files, name, read_only=True))), metadata)
