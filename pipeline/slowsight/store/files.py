"""Small files under a directory or an fsspec URL, each replaced atomically."""

import io
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, TypeVar

from fsspec.implementations.local import LocalFileSystem

from slowsight.core.atomic import draft_of, flush_folder, replacing
from slowsight.core.errors import DamagedStoreError, StoreOutageError
from slowsight.core.remote import REQUESTS_AT_ONCE, background_calls, cause_of, map_ahead
from slowsight.core.urls import file_system
from slowsight.store.remembered import Remembered

T = TypeVar("T")
R = TypeVar("R")

_ABSENT = (FileNotFoundError, NotADirectoryError)
_RETRY_PAUSES = (0.05, 0.2, 0.8)  # Seconds between attempts to create a file that another request is creating.
_SHORTEST_TIMEOUT = 1e-3  # Seconds. To fsspec, a timeout of zero is none at all.
_SMALL_FILE_BYTES = 1 << 14
_KEYS_IN_PAGE = 1000  # The most that S3 lists for one request.


class _LateError(StoreOutageError, TimeoutError):
    """A request was given up, because its time had run out."""


class Files:
    """A folder, local or remote. It is known by its address alone, so no credentials travel with it.

    A ``name`` is a path below the folder. Every failure of a remote folder is a `StoreOutageError`, whichever library
    serves it.
    """

    def __init__(self, address: str | os.PathLike[str]) -> None:
        self.fs, self.root = file_system(os.fspath(address))
        self.local = isinstance(self.fs, LocalFileSystem)
        self.address: str = self.root if self.local else os.fspath(address).rstrip("/")
        self.at_once = 1 if self.local else REQUESTS_AT_ONCE
        self._remembered = Remembered()

    def __reduce__(self) -> tuple[Any, ...]:
        return Files, (self.address,)

    def url(self, name: str) -> str:
        """Return a file's address as a user would write it."""
        return f"{self.address}/{name}"

    def path(self, name: str) -> str:
        """Return a file's address as the file system knows it."""
        return f"{self.root}/{name}".rstrip("/")

    def damaged(self, name: str) -> DamagedStoreError:
        """Return the error to raise for a file that is missing or damaged."""
        return DamagedStoreError(f"{self.url(name)} is missing or damaged. Run `slowsight verify --repair`.")

    # Requests

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Map a function that reads or writes here, in order. If that takes requests, many are made at once."""
        return map_ahead(function, items, self.at_once)

    def together(self, *calls: Callable[[], object]) -> None:
        """Make calls whose order does not matter."""
        with background_calls(self.at_once) as start:
            for call in calls:
                start(call)

    @contextmanager
    def remembering(self, files: Sequence[str], folders: Sequence[str]) -> Iterator[None]:
        """Read these remote files and list these remote folders all at once, and not again unless they change.

        During the block, nothing but this object may change them.
        """
        if self.local:
            yield
            return
        self._remembered = Remembered([*files, *folders])
        try:
            reads = [partial(self.read_bytes, name) for name in files]
            self.together(*reads, *(partial(self.names, folder) for folder in folders))
            yield
        finally:
            self._remembered = Remembered()

    @contextmanager
    def _changing(self, name: str) -> Iterator[None]:
        """Surround a request that writes or deletes a file. Even one that fails may have done so."""
        try:
            with self._reporting_outages():
                yield
        finally:
            self._remembered.forget(name)

    @contextmanager
    def _reporting_outages(self) -> Iterator[None]:
        try:
            yield
        except (*_ABSENT, FileExistsError, MemoryError):
            raise
        except Exception as error:
            if self.local:
                raise
            remedy = "the credentials" if isinstance(error, PermissionError) else "the network and the address"
            error_type = _LateError if isinstance(error, TimeoutError) else StoreOutageError
            raise error_type(
                f"{self.address} cannot be reached: {cause_of(error)}. Check {remedy}, and run again. "
                "Finished work is kept."
            ) from error

    def _timeout_option(self, seconds: float | None) -> dict[str, float]:
        """Return the argument that limits a request's time. Only asynchronous file systems take one."""
        if seconds is None or not self.fs.async_impl:
            return {}
        return {"timeout": max(seconds, _SHORTEST_TIMEOUT)}

    # Reading

    def open(self, name: str) -> IO[bytes]:
        """Open a file for reading. A remote one is fetched whole by one request, so no write can come in between."""
        if self.local:
            return open(f"{self.root}/{name}", "rb", buffering=0)  # noqa: PTH123  Path() would double the cost.
        with self._reporting_outages():
            return io.BytesIO(self.fs.cat_file(self.path(name)))

    def read_start(self, name: str, size: int) -> bytes:
        """Return up to ``size`` of a file's first bytes."""
        if not self.local:
            return self.open(name).read(size)
        # Python's file objects would take twice the system calls.
        descriptor = os.open(f"{self.root}/{name}", os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)

    def read_range(self, name: str, start: int, stop: int) -> bytes:
        """Return a file's bytes from ``start`` up to ``stop``, or as many of them as it has."""
        if self.local and start == 0 and stop <= _SMALL_FILE_BYTES:
            return self.read_start(name, stop)
        if self.local:
            with self.open(name) as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(start)
                return file.read(max(min(stop, size) - start, 0))
        try:
            with self._reporting_outages():
                return bytes(self.fs.cat_file(self.path(name), start=start, end=stop))
        except StoreOutageError:
            if self.size(name) <= start:  # An object store refuses a range that begins beyond the end.
                return b""
            raise

    def read_bytes(self, name: str) -> bytes | None:
        """Return a file's content, or None if there is no such file."""
        return self._remembered.answer(name, self._read_bytes)

    def _read_bytes(self, name: str) -> bytes | None:
        try:
            if self.local:
                content = self.read_start(name, _SMALL_FILE_BYTES)
                if len(content) < _SMALL_FILE_BYTES:
                    return content
            with self.open(name) as file:
                return file.read()
        except _ABSENT:
            return None

    def read_object(self, name: str) -> dict[str, Any] | None:
        """Return the JSON object in a file. It is empty if the file holds anything else, and None if there is none."""
        content = self.read_bytes(name)
        return None if content is None else json_object(content)

    def read_folder(self, folder: str, wanted: Callable[[str], bool]) -> dict[str, bytes]:
        """Return the content of a folder's wanted files, by their paths. Remote ones are fetched at once."""
        paths = [f"{folder}/{name}" for name in self.names(folder)]
        paths = [path for path in paths if wanted(path)]
        contents = self.each(self.read_bytes, paths)
        return {path: content for path, content in zip(paths, contents, strict=True) if content is not None}

    # Looking

    def exists(self, name: str) -> bool:
        """Return whether there is such a file or folder. Raise if a remote one cannot be asked for."""
        if self.local:
            return os.path.exists(self.path(name))  # noqa: PTH110  Path() would double the cost.
        try:
            with self._reporting_outages():
                return bool(self.fs.info(self.path(name)))  # fsspec's `exists` may take an outage for absence.
        except _ABSENT:
            return False

    def size(self, name: str) -> int:
        """Return a file's size in bytes."""
        with self._reporting_outages():
            return int(self.fs.info(self.path(name))["size"])

    def modified(self, name: str) -> float:
        """Return when a file was last written, in seconds since 1970."""
        with self._reporting_outages():
            return float(self.fs.modified(self.path(name)).timestamp())

    def names(self, folder: str) -> list[str]:
        """Return the names in a folder, sorted."""
        return list(self._remembered.answer(folder.rstrip("/"), self._names))

    def _names(self, folder: str) -> list[str]:
        try:
            if self.local:
                return sorted(os.listdir(self.path(folder)))  # noqa: PTH208
            with self._reporting_outages():
                listed = _list_remotely(self.fs, self.path(folder))
        except _ABSENT:
            return []
        paths = {path.rstrip("/") for path in listed}
        paths.discard(self.path(folder))  # An object may mark the folder itself.
        return sorted(path.rpartition("/")[2] for path in paths)

    def paths(self, folder: str) -> list[str]:
        """Return the path of every file under a folder, sorted."""
        if not self.local:
            return sorted(path for path, _ in self.walk(folder))
        return sorted(self._local_paths(folder))

    def _local_paths(self, folder: str) -> list[str]:
        """Return the path of every file under a folder. Links to folders below it are not followed."""
        paths = []
        folders = [folder]
        while folders:
            parent = folders.pop()
            with suppress(OSError), os.scandir(self.path(parent)) as entries:
                prefix = f"{parent}/" if parent else ""
                for entry in entries:
                    if not entry.is_dir():
                        paths.append(prefix + entry.name)
                    elif not entry.is_symlink():
                        folders.append(prefix + entry.name)
        return paths

    def walk(self, name: str) -> Iterator[tuple[str, int]]:
        """Yield every file at or under a name, with its size. Links to folders below it are not followed."""
        if self.local:
            for path in [name] if Path(self.path(name)).is_file() else self._local_paths(name):
                with suppress(FileNotFoundError):
                    yield path, os.lstat(self.path(path)).st_size
            return
        with self._reporting_outages():
            entries = self.fs.find(self.path(name), detail=True)
        for key, entry in entries.items():
            yield key.removeprefix(f"{self.root}/"), entry["size"]

    # Writing. A remote write raises a TimeoutError unless it is done ``within`` that many seconds.

    def write(self, name: str, value: Any, within: float | None = None) -> None:
        """Write a JSON file whole or not at all, and durably."""
        self.put(name, json.dumps(value, indent=1).encode(), within)

    def put(self, name: str, content: bytes, within: float | None = None) -> None:
        """Write a file whole or not at all, and durably."""
        if not self.local:
            self._send(name, content, within)
            return
        path = Path(self.path(name))
        new_folders = list(takewhile(lambda folder: not folder.is_dir(), path.parents))
        if new_folders:
            path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
        for folder in new_folders:
            flush_folder(folder.parent)

    def put_unflushed(self, name: str, content: bytes) -> None:
        """Write a file whole or not at all, without waiting for the disk. A power cut may leave it damaged."""
        if not self.local:
            self._send(name, content)
            return
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_of(path)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def touch(self, name: str, within: float) -> None:
        """Make an empty file."""
        if self.local:
            self.fs.touch(self.path(name))
        else:
            self._send(name, b"", within)

    def create(self, name: str, value: Any) -> bool:
        """Write a JSON file unless there is one. Of any number of contenders, one alone gets True."""
        content = json.dumps(value).encode()
        try:
            if self.local:
                _create_locally(Path(self.path(name)), content)
            else:
                self._create_remotely(name, content)
        except FileExistsError:
            return False
        return True

    def _create_remotely(self, name: str, content: bytes) -> None:
        """Write a file, or raise a FileExistsError if there is one.

        Object stores may report a failed condition as an invalid request, and two requests at once as a conflict.
        """
        pauses = list(_RETRY_PAUSES)
        while True:
            try:
                self._send(name, content, mode="create")
            except StoreOutageError:
                if self.exists(name):
                    raise FileExistsError(name) from None
                if not pauses:
                    raise
                time.sleep(pauses.pop(0))
            else:
                return

    def _send(self, name: str, content: bytes, within: float | None = None, **options: Any) -> None:
        with self._changing(name):
            self.fs.pipe_file(self.path(name), content, **options, **self._timeout_option(within))

    # Deleting

    def remove(self, names: Sequence[str], within: Callable[[], float] | None = None) -> None:
        """Delete files. No folder is ever deleted with what it holds, and no name is taken for a pattern.

        ``within`` is called before each remote deletion, and returns the seconds after which to give that up.
        """

        def remove_one(name: str) -> None:
            seconds = within() if within and not self.local else None
            with suppress(*_ABSENT), self._changing(name):
                self.fs.rm_file(self.path(name), **self._timeout_option(seconds))

        list(self.each(remove_one, names))

    def flush_folders_of(self, names: Sequence[str]) -> None:
        """Make the deletion of these files durable."""
        if not self.local:
            return
        for folder in {Path(self.path(name)).parent for name in names}:
            with suppress(*_ABSENT):
                flush_folder(folder)

    def remove_empty_folders(self, name: str) -> None:
        """Remove the empty folders at, under and above a name. The root and the folders directly in it stay."""
        if not self.local:
            return
        below = [folder for folder, _, _ in os.walk(self.path(name), topdown=False)]
        above = [self.path(str(parent)) for parent in Path(name).parents[:-2]]
        for folder in below + above:
            with suppress(OSError):
                Path(folder).rmdir()


def json_object(content: bytes) -> dict[str, Any]:
    """Return the JSON object in these bytes, or an empty one if they hold anything else."""
    try:
        value = json.loads(content)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _list_remotely(fs: Any, folder: str) -> list[str]:
    """Return the paths in a remote folder.

    If it is empty, as many of a store's are, s3fs would go on to list its parent. So S3 is asked directly.
    """
    if "s3" not in fs.protocol:
        return list(fs.ls(folder, detail=False))
    bucket, _, key = folder.partition("/")
    query = {"Bucket": bucket, "Prefix": f"{key}/" if key else "", "Delimiter": "/", "MaxKeys": _KEYS_IN_PAGE}
    keys = []
    while True:
        page = fs.call_s3("list_objects_v2", **query, **fs.req_kw)
        keys += [entry["Prefix"] for entry in page.get("CommonPrefixes", ())]
        keys += [entry["Key"] for entry in page.get("Contents", ())]
        if not page.get("IsTruncated"):
            return [f"{bucket}/{key}" for key in keys]
        query["ContinuationToken"] = page["NextContinuationToken"]


def _create_locally(path: Path, content: bytes) -> None:
    """Write a file, or raise a FileExistsError if there is one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    try:
        draft.write_bytes(content)
        try:
            os.link(draft, path)  # Unlike with open("x"), the file is never seen empty.
        except OSError:  # The name is taken, or this file system has no links. The next call tells which.
            with path.open("xb") as file:
                file.write(content)
    finally:
        draft.unlink(missing_ok=True)
