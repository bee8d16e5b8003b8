"""Reading a remote source, so that no fault of the network is taken for a fault of the footage."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slowsight.media.recording import UnreachableError
from slowsight.remote import cause_of

_BLOCKS = {"cache_type": "blockcache", "block_size": 5 << 20, "cache_options": {"maxblocks": 6}}


@contextmanager
def reaching() -> Iterator[None]:
    """For calls that only fetch bytes. Each remote file system has errors of its own."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise UnreachableError(f"it cannot be read: {cause_of(error)}") from error


class RemoteFile(io.BufferedIOBase):
    """A file whose ``with`` block fails if any read did.

    Decoders hide failed reads, or take them for damage or for the end of the file.
    """

    def __init__(self, fs: Any, address: str) -> None:
        self._failure: UnreachableError | None = None
        self.name = address
        with reaching():
            self._file = fs.open(address, "rb", **(_BLOCKS if fs.async_impl else {}))  # Others refuse these options.

    def read(self, size: int | None = -1) -> bytes:
        if self._failure:
            raise self._failure
        try:
            with reaching():
                if size and size > 0 and (whole := getattr(self._file, "size", None)):
                    size = min(size, max(whole - self.tell(), 0))  # Older block caches fail past the end.
                return bytes(self._file.read(-1 if size is None else size))
        except UnreachableError as error:
            self._failure = error
            raise

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def tell(self) -> int:
        return int(self._file.tell())

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self._file.seekable())

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._file.close()
        self.close()
        if self._failure and (kind is None or issubclass(kind, Exception)):
            raise self._failure
