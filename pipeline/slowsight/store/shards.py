"""The bytes of the store's Zarr shards.

Zarr's own code fills missing chunks with zeros, and spends milliseconds on each call, which would be most of
the time of a search or of a short clip. So the one layout that the store uses is handled here: chunks of whole
rows, each perhaps compressed and then checksummed, and a checksummed index at the end. Tests read everything
back with Zarr.

See the specification of the codec ``sharding_indexed`` in Zarr version 3.
"""

import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from numcodecs import zstd
from numpy.typing import NDArray

from slowsight.core.errors import DamagedStoreError, FramesDroppedError, StoreError
from slowsight.core.remote import map_ahead
from slowsight.store.files import Files

ZSTD_LEVEL = 2
WERE_DROPPED = (
    "This needs frames, which `prune` has dropped for their age. "
    "`slowsight run SOURCES --restore CLIP` reads them again."
)
READING_ERRORS = (FileNotFoundError, NotADirectoryError, ValueError, RuntimeError, TypeError, LookupError)
_CHUNKS_PER_BLOCK = 16
_MOST_CHUNKS_FETCHED_WHOLE = 8  # A remote shard this small takes one request, and not three in turn.
_METADATA_BYTES = 1 << 14

_CHECKSUM_BYTES = 4
_CRC_RESIDUE = 0x48674BC7  # The CRC32C of any bytes that end in the CRC32C of those before.
_INDEX_ENTRY_BYTES = 16  # A chunk's offset and length.
_ABSENT_CHUNK = 2**64 - 1  # Both numbers of an entry whose chunk was not written.


class ShardLayout(NamedTuple):
    """How an array is divided. Only its first axis is split, into shards and then into chunks."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    shard_rows: int
    chunk_rows: int
    compressed: bool

    @property
    def chunks_per_shard(self) -> int:
        return self.shard_rows // self.chunk_rows


@lru_cache(maxsize=1024)
def _parse_layout(zarr_json: bytes) -> ShardLayout:
    metadata = json.loads(zarr_json)
    sharding = metadata["codecs"][0]["configuration"]
    layout = ShardLayout(
        shape=tuple(metadata["shape"]),
        dtype=np.dtype(metadata["data_type"]),
        shard_rows=metadata["chunk_grid"]["configuration"]["chunk_shape"][0],
        chunk_rows=sharding["chunk_shape"][0],
        compressed=any(codec["name"] == "zstd" for codec in sharding["codecs"]),
    )
    if not 0 < layout.chunk_rows <= layout.shard_rows:
        raise ValueError("its chunks have an impossible size")
    return layout


def shard_path(array: str, shard: int, layout: ShardLayout) -> str:
    """Return the path of a shard's file, which has a number for each of the array's axes."""
    other_axes = "/0" * (len(layout.shape) - 1)
    return f"{array}/c/{shard}{other_axes}"


def encode(rows: NDArray[Any], layout: ShardLayout) -> bytes:
    """Return the bytes of one shard. Black chunks are written too, or a lost chunk could not be told from one."""
    chunk_bytes = layout.chunk_rows * rows[0].size * layout.dtype.itemsize
    index = np.full((layout.chunks_per_shard, 2), _ABSENT_CHUNK, "<u8")
    parts = []
    offset = 0
    for position, start in enumerate(range(0, len(rows), layout.chunk_rows)):
        content = rows[start : start + layout.chunk_rows].astype(layout.dtype, copy=False).tobytes()
        content = content.ljust(chunk_bytes, b"\0")
        if layout.compressed:
            content = zstd.compress(content, ZSTD_LEVEL)
        parts += [content, _checksum(content)]
        size = len(content) + _CHECKSUM_BYTES
        index[position] = offset, size
        offset += size
    return b"".join([*parts, index.tobytes(), _checksum(index.tobytes())])


@dataclass(frozen=True)
class Reader:
    """A stored array, as an address that is cheap to send.

    ``owner`` names the array in errors. ``length`` is the number of rows that it must have, where that is known.
    With ``assumed_format``, its metadata is not read.
    If the file ``dropped_mark`` exists, the array is missing on purpose.
    """

    files: Files
    name: str
    owner: str
    length: int | None = None
    assumed_format: ShardLayout | None = None
    dropped_mark: str = ""

    @property
    def format(self) -> ShardLayout:
        """The array's layout, which is read once."""
        # Before Python 3.12, a cached_property would let only one of all readers wait for its file at a time.
        known: ShardLayout | None = vars(self).get("_format", self.assumed_format)
        if known:
            return known
        with self._reporting_damage():
            layout = _parse_layout(self.files.read_start(f"{self.name}/zarr.json", _METADATA_BYTES))
            if self.length is not None and layout.shape[0] != self.length:
                raise ValueError(f"it has {layout.shape[0]} rows, not {self.length}")
        vars(self)["_format"] = layout
        return layout

    def __len__(self) -> int:
        return self.format.shape[0]

    def rows(self, start: int = 0, stop: int | None = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return the rows from ``start`` up to ``stop``, in ``out`` if that is given."""
        layout = self.format
        if stop is None:
            stop = len(self)
        self._check_bounds(start, stop)
        if out is None:
            out = np.empty((stop - start, *layout.shape[1:]), layout.dtype)
        if start == stop:
            return out
        first_chunk = start // layout.chunk_rows
        last_chunk = (stop - 1) // layout.chunk_rows
        for number, chunk in self._chunks(range(first_chunk, last_chunk + 1)):
            chunk_start = number * layout.chunk_rows
            low = max(start, chunk_start)
            high = min(stop, chunk_start + layout.chunk_rows)
            out[low - start : high - start] = chunk[low - chunk_start : high - chunk_start]
        return out

    def blocks(self, at_once: int = 1) -> Iterator[NDArray[Any]]:
        """Yield all rows, a few chunks at a time. ``at_once`` blocks are read together."""
        block_rows = _CHUNKS_PER_BLOCK * self.format.chunk_rows

        def read_block(start: int) -> NDArray[Any]:
            return self.rows(start, min(start + block_rows, len(self)))

        return map_ahead(read_block, range(0, len(self), block_rows), at_once)

    def __getitem__(self, indices: NDArray[Any], /) -> NDArray[Any]:
        """Return the rows at increasing indices. Only their chunks are read, and one at a time is held."""
        if len(indices) == 0:
            return self.rows(0, 0)
        start = int(indices[0])
        stop = int(indices[-1]) + 1
        if (np.diff(indices) == 1).all():
            return self.rows(start, stop)
        self._check_bounds(start, stop)
        chunk_numbers, rows_in_chunk = np.divmod(indices, self.format.chunk_rows)
        needed_chunks, firsts = np.unique(chunk_numbers, return_index=True)
        rows_by_chunk = np.split(rows_in_chunk, firsts[1:])
        chunks = self._chunks(needed_chunks.tolist())
        return np.concatenate([chunk[rows] for (_, chunk), rows in zip(chunks, rows_by_chunk, strict=True)])

    def shard_names(self) -> list[str]:
        """Return the paths of the files that the array must have."""
        shard_count = math.ceil(len(self) / self.format.shard_rows)
        return [shard_path(self.name, shard, self.format) for shard in range(shard_count)]

    def _check_bounds(self, start: int, stop: int) -> None:
        if not 0 <= start <= stop <= len(self):
            raise IndexError(f"{self.owner} has {len(self)} rows, so rows {start} to {stop} cannot be read.")

    def _chunks(self, numbers: Iterable[int]) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yield the number and the rows of each of these chunks. The last chunk of the array is padded."""
        layout = self.format
        per_shard = layout.chunks_per_shard
        chunk_shape = (layout.chunk_rows, *layout.shape[1:])
        with self._reporting_damage():
            for shard, numbers_in_shard in groupby(numbers, lambda number: number // per_shard):
                positions = [number % per_shard for number in numbers_in_shard]
                for position, stored in zip(positions, self._stored_chunks(shard, positions), strict=True):
                    content = _without_checksum(stored)
                    if layout.compressed:
                        content = zstd.decompress(content)
                    yield shard * per_shard + position, np.frombuffer(content, layout.dtype).reshape(chunk_shape)

    def _stored_chunks(self, shard: int, positions: list[int]) -> Iterator[bytes]:
        """Yield some chunks of a shard as they are stored. A remote shard is fetched whole if much of it is wanted."""
        layout = self.format
        per_shard = layout.chunks_per_shard
        path = shard_path(self.name, shard, layout)
        full_chunks = min(per_shard, layout.shape[0] // layout.chunk_rows - shard * per_shard)
        if self.files.local or full_chunks <= max(2 * len(positions), _MOST_CHUNKS_FETCHED_WHOLE):
            return _read_from_file(self.files, path, per_shard, positions)
        return _read_by_ranges(self.files, path, per_shard, positions)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except READING_ERRORS as error:
            raise damage_error(error, self.files, self.name, self.owner, self.dropped_mark) from error


def damage_error(error: Exception, files: Files, name: str, owner: str, dropped_mark: str) -> StoreError:
    """Return the error for one of the `READING_ERRORS`, which says whether the data was dropped or is damaged."""
    if dropped_mark and files.exists(dropped_mark):
        return FramesDroppedError(f"{owner} cannot be read. {WERE_DROPPED}")
    cause = "part of it is missing" if isinstance(error, FileNotFoundError) else str(error)[:100]
    return DamagedStoreError(
        f"{owner} is damaged in the store ({name}: {cause}). "
        "Run `slowsight verify --repair`, then run again to rebuild it."
    )


def read_single_chunk(files: Files, array: str, sizes: Sequence[int]) -> memoryview | None:
    """Return the bytes of an uncompressed matrix that has one chunk of one of these sizes, or else None.

    It takes one read, and no metadata. A store of many short clips has little else to spend a search on.
    """
    overhead = _CHECKSUM_BYTES + _index_size(1)
    try:
        stored = files.read_start(f"{array}/c/0/0", max(sizes) + overhead + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    size = len(stored) - overhead
    if size not in sizes:
        return None
    chunk = np.frombuffer(stored, np.uint8, size + _CHECKSUM_BYTES)  # Unlike a slice of bytes, this is no copy.
    return memoryview(stored)[:size] if google_crc32c.value(chunk) == _CRC_RESIDUE else None


def _read_from_file(files: Files, path: str, per_shard: int, positions: list[int]) -> Iterator[bytes]:
    index_size = _index_size(per_shard)
    with files.open(path) as file:
        file_size = file.seek(0, os.SEEK_END)
        file.seek(max(file_size - index_size, 0))
        for offset, length in _extents(file.read(index_size), per_shard, positions):
            file.seek(offset)
            yield file.read(length)


def _read_by_ranges(files: Files, path: str, per_shard: int, positions: list[int]) -> Iterator[bytes]:
    """Fetch the index of a remote shard, and then a few of its chunks, all at once."""
    file_size = files.size(path)
    index_start = file_size - _index_size(per_shard)
    stored_index = files.read_range(path, index_start, file_size) if index_start > 0 else b""
    extents = _extents(stored_index, per_shard, positions)
    if any(offset + length > index_start for offset, length in extents):
        raise ValueError("it is cut short")

    def fetch(extent: list[int]) -> bytes:
        offset, length = extent
        return files.read_range(path, offset, offset + length)

    return files.each(fetch, extents)


def _index_size(per_shard: int) -> int:
    return _INDEX_ENTRY_BYTES * per_shard + _CHECKSUM_BYTES


def _extents(stored_index: bytes, per_shard: int, positions: list[int]) -> list[list[int]]:
    """Return the offset and length of the chunks at these positions in a shard."""
    index = np.frombuffer(_without_checksum(stored_index), "<u8").reshape(per_shard, 2).tolist()
    extents = [index[position] for position in positions]
    if any(offset == _ABSENT_CHUNK for offset, _ in extents):
        raise FileNotFoundError
    return extents


def _checksum(content: bytes) -> bytes:
    checksum: int = google_crc32c.value(content)
    return checksum.to_bytes(_CHECKSUM_BYTES, "little")


def _without_checksum(stored: bytes) -> memoryview:
    """Return the bytes before the checksum. Raise if they do not match it."""
    if len(stored) <= _CHECKSUM_BYTES or google_crc32c.value(stored) != _CRC_RESIDUE:
        raise ValueError("a checksum fails")
    return memoryview(stored)[:-_CHECKSUM_BYTES]
