"""Packs: several named arrays in one checksummed file, from which a range of rows can be read alone.

A pack is put in place whole or not at all, so it needs no record. The file holds, in turn:

- the four bytes of `_MAGIC`, and the length and the CRC32C of the header as little-endian 32-bit numbers
- the header, which is JSON: the attributes, and the fields of each array's `_Layout` as a list
- the chunks of each array. A chunk holds whole rows. If it is compressed, its bytes are first sorted by their place
  in a value, which puts the bytes that change slowly side by side.
"""

import json
import math
import struct
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from numcodecs import zstd
from numpy.typing import NDArray

from slowsight.core.errors import StoreError
from slowsight.store.files import Files
from slowsight.store.shards import READING_ERRORS, ZSTD_LEVEL, damage_error

_MAGIC = b"SSP1"
_PREFIX = struct.Struct("<4sII")
_CHUNK_BYTES = 1 << 16
_LOCAL_HEAD_BYTES = 1 << 14  # The first read takes this much, which nearly always holds the header.
_REMOTE_HEAD_BYTES = 1 << 18  # A request costs more than these bytes do, and a small pack then takes only one.


class _Layout(NamedTuple):
    """What the header says of one array."""

    dtype: str
    shape: list[int]
    chunk_rows: int
    compressed: bool
    edges: list[int]  # Where each chunk begins and the last one ends, counted from the end of the header.
    checksums: list[int]


def encode(arrays: Mapping[str, NDArray[Any]], attributes: Mapping[str, Any], compressed: bool) -> bytes:
    """Return the bytes of a pack. Each array has at least one axis."""
    layouts = {}
    body = []
    edges = [0]
    for name, values in arrays.items():
        row_bytes = math.prod(values.shape[1:]) * values.itemsize
        chunk_rows = max(_CHUNK_BYTES // max(row_bytes, 1), 1)
        starts = range(0, len(values), chunk_rows) if row_bytes else ()
        chunks = [_encode_chunk(values[start : start + chunk_rows], compressed) for start in starts]
        edges = list(accumulate(map(len, chunks), initial=edges[-1]))
        checksums = [google_crc32c.value(chunk) for chunk in chunks]
        layouts[name] = _Layout(values.dtype.str, list(values.shape), chunk_rows, compressed, edges, checksums)
        body += chunks
    header = json.dumps({"attributes": attributes, "arrays": layouts}, separators=(",", ":")).encode()
    return b"".join([_PREFIX.pack(_MAGIC, len(header), google_crc32c.value(header)), header, *body])


def _encode_chunk(rows: NDArray[Any], compressed: bool) -> bytes:
    if not compressed:
        return rows.tobytes()
    bytes_by_value = np.frombuffer(rows.tobytes(), np.uint8).reshape(-1, rows.itemsize)
    return bytes(zstd.compress(bytes_by_value.T.tobytes(), ZSTD_LEVEL))


def _decode_chunk(stored: bytes, layout: _Layout) -> NDArray[Any]:
    dtype = np.dtype(layout.dtype)
    if not layout.compressed:
        return np.frombuffer(stored, dtype).reshape(-1, *layout.shape[1:])
    bytes_by_place = np.frombuffer(zstd.decompress(stored), np.uint8).reshape(dtype.itemsize, -1)
    return np.stack(list(bytes_by_place), axis=1).view(dtype).reshape(-1, *layout.shape[1:])


class Pack:
    """A stored pack. Opening it takes one read, and each range of rows at most one more.

    Opening raises a FileNotFoundError if there is no such file. ``owner`` and ``dropped_mark`` are as in a `Reader`.
    """

    def __init__(self, files: Files, name: str, owner: str, dropped_mark: str) -> None:
        self._files = files
        self._name = name
        self._owner = owner
        self._dropped_mark = dropped_mark
        try:
            self._head = files.read_range(name, 0, _LOCAL_HEAD_BYTES if files.local else _REMOTE_HEAD_BYTES)
            header, self._body_start = self._read_header()
        except FileNotFoundError:
            raise
        except READING_ERRORS as error:
            raise self._explain(error) from error
        self.attributes: dict[str, Any] = header["attributes"]
        self._layouts: dict[str, list[Any]] = header["arrays"]

    @property
    def names(self) -> list[str]:
        """The names of the arrays."""
        return list(self._layouts)

    def rows(self, array: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Return an array's rows from ``start`` up to ``stop``. Only their chunks are read."""
        layout = self._layout(array)
        length = layout.shape[0]
        if stop is None:
            stop = length
        if not 0 <= start <= stop <= length:
            raise IndexError(f"{self._name} has {length} rows of {array}, so rows {start} to {stop} cannot be read.")
        rows = np.empty((stop - start, *layout.shape[1:]), layout.dtype)
        if not rows.size:
            return rows
        numbers = range(start // layout.chunk_rows, (stop - 1) // layout.chunk_rows + 1)
        try:
            for number, chunk in zip(numbers, self._chunks(layout, numbers), strict=True):
                chunk_start = number * layout.chunk_rows
                wanted = chunk[max(start - chunk_start, 0) : stop - chunk_start]
                place = max(chunk_start - start, 0)
                rows[place : place + len(wanted)] = wanted
        except READING_ERRORS as error:
            raise self._explain(error) from error
        return rows

    def arrays(self, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        """Return the arrays of these names whole, or all of them."""
        if names is None:
            names = self.names
        return dict(zip(names, self._files.each(self.rows, names), strict=True))

    def _explain(self, error: Exception) -> StoreError:
        return damage_error(error, self._files, self._name, self._owner, self._dropped_mark)

    def _layout(self, array: str) -> _Layout:
        if array not in self._layouts:
            raise self._explain(LookupError(f"it has no array {array}"))
        return _Layout(*self._layouts[array])

    def _read_header(self) -> tuple[dict[str, Any], int]:
        """Return the header, and where the first chunk begins."""
        if len(self._head) < _PREFIX.size or not self._head.startswith(_MAGIC):
            raise ValueError("it is not a pack")
        _, size, checksum = _PREFIX.unpack_from(self._head)
        end = _PREFIX.size + size
        header = _checked(self._read(_PREFIX.size, end), checksum)
        return json.loads(header.decode()), end

    def _chunks(self, layout: _Layout, numbers: range) -> Iterator[NDArray[Any]]:
        """Yield the rows of each of these chunks, which are read together."""
        edges = layout.edges
        first = edges[numbers.start]
        content = self._read(self._body_start + first, self._body_start + edges[numbers.stop])
        for number in numbers:
            stored = content[edges[number] - first : edges[number + 1] - first]
            yield _decode_chunk(_checked(stored, layout.checksums[number]), layout)

    def _read(self, start: int, stop: int) -> bytes:
        """Return these bytes of the file, or fewer if it is cut short."""
        if stop <= len(self._head):
            return self._head[start:stop]
        return self._files.read_range(self._name, start, stop)


def _checked(stored: bytes, checksum: int) -> bytes:
    if not stored or google_crc32c.value(stored) != checksum:
        raise ValueError("a checksum fails")
    return stored
