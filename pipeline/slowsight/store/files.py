"""Small files under a directory or an fsspec URL, each replaced atomically."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

from fsspec.implementations.local import LocalFileSystem

from slowsight.atomic import draft_of, flush_folder, replacing
from slowsight.errors import DamagedStoreError
from slowsight.urls import file_system

_ABSENT = (FileNotFoundError, NotADirectoryError)
_REQUESTS_AT_ONCE = 32
_SMALL_BYTES = 1 << 14


class Files:
    """A folder, local or remote. It is known by its address alone, so no credentials travel with it."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        self.fs, self.root = file_system(os.fspath(address))
        self.local = isinstance(self.fs, LocalFileSystem)
        self.address: str = self.root if self.local else os.fspath(address).rstrip("/")

    def __reduce__(self) -> tuple[Any, ...]:
        return Files, (self.address,)

    def url(self, name: str) -> str:
        return f"{self.address}/{name}"

    def path(self, name: str) -> str:
        """Return the name as the file system knows it."""
        return f"{self.root}/{name}".rstrip("/")

    def open(self, name: str) -> IO[bytes]:
        """Open a file for reading. Nothing is read ahead, since readers know which bytes they want."""
        if self.local:
            return open(f"{self.root}/{name}", "rb", buffering=0)  # noqa: PTH123  Path() costs as much again.
        file: IO[bytes] = self.fs.open(self.path(name), "rb", cache_type="none")
        return file

    def exists(self, name: str) -> bool:
        return bool(self.fs.exists(self.path(name)))

    def modified(self, name: str) -> float:
        return float(self.fs.modified(self.path(name)).timestamp())

    def read_bytes(self, name: str) -> bytes | None:
        try:
            with self.open(name) as file:
                return read_small(file)
        except _ABSENT:
            return None

    def read_object(self, name: str) -> dict[str, Any] | None:
        """Return the JSON object in a file. It is empty if the file holds anything else, and None if there is none."""
        return None if (content := self.read_bytes(name)) is None else json_object(content)

    def read_folder(self, folder: str, wanted: Callable[[str], bool]) -> dict[str, bytes]:
        """Return the content of a folder's wanted files, by their paths. Remote ones are fetched at once."""
        names, contents = list(filter(wanted, (f"{folder}/{name}" for name in self.names(folder)))), {}
        if self.local or not names:
            return {name: content for name in names if (content := self.read_bytes(name)) is not None}
        ends = [None] * len(names)
        for name, result in zip(names, self.fs.cat_ranges(list(map(self.path, names)), ends, ends), strict=True):
            if isinstance(result, bytes):
                contents[name] = result
            elif not isinstance(result, FileNotFoundError):
                raise result
        return contents

    def damaged(self, name: str) -> DamagedStoreError:
        return DamagedStoreError(f"{self.url(name)} is missing or damaged. Run `slowsight verify --repair`.")

    def write(self, name: str, value: Any) -> None:
        self.put(name, json.dumps(value, indent=1).encode())

    def put(self, name: str, content: bytes) -> None:
        """Write a file whole or not at all, and durably."""
        if not self.local:
            self.fs.pipe_file(self.path(name), content)
            return
        path = Path(self.path(name))
        if new_folders := list(takewhile(lambda folder: not folder.is_dir(), path.parents)):
            path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
        for folder in new_folders:
            flush_folder(folder.parent)

    def create(self, name: str, value: Any) -> bool:
        """Write a JSON file unless there is one. Of any number of contenders, one alone gets True."""
        content = json.dumps(value).encode()
        try:
            if self.local:
                _create(Path(self.path(name)), content)
            else:
                self.fs.pipe_file(self.path(name), content, mode="create")
        except FileExistsError:
            return False
        except OSError:
            if self.local or not self.exists(name):
                raise
            return False  # Some object stores report a failed condition as an invalid request.
        return True

    def names(self, folder: str) -> list[str]:
        """Return the names in a folder, sorted."""
        try:
            if self.local:
                return sorted(os.listdir(self.path(folder)))  # noqa: PTH208
            return sorted(path.rstrip("/").rpartition("/")[2] for path in self.fs.ls(self.path(folder), detail=False))
        except _ABSENT:
            return []

    def walk(self, name: str) -> Iterator[tuple[str, int]]:
        """Yield every file at or under a name, with its size. Links to folders below it are not followed."""
        if not self.local:
            for path, entry in self.fs.find(self.path(name), detail=True).items():
                yield path.removeprefix(f"{self.root}/"), entry["size"]
            return
        top = Path(self.path(name))
        below = (Path(folder, file) for folder, _, files in os.walk(top) for file in files)
        for path in [top] if top.is_file() else below:
            with suppress(FileNotFoundError):
                yield path.relative_to(self.root).as_posix(), path.lstat().st_size

    def remove(self, names: Sequence[str]) -> None:
        """Delete files. No folder is ever deleted with what it holds, and no name is taken for a pattern."""

        def remove_one(name: str) -> None:
            with suppress(*_ABSENT):
                self.fs.rm_file(self.path(name))

        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(map(remove_one, names) if self.local else pool.map(remove_one, names))

    def flush_folders_of(self, names: Sequence[str]) -> None:
        for folder in {Path(self.path(name)).parent for name in names if self.local}:
            with suppress(*_ABSENT):
                flush_folder(folder)

    def remove_empty_folders(self, name: str) -> None:
        """Remove the empty folders at, under and above a name, but for those at the top."""
        if self.local:
            below = [folder for folder, _, _ in os.walk(self.path(name), topdown=False)]
            for folder in (*below, *(self.path(str(above)) for above in Path(name).parents[:-2])):
                with suppress(OSError):
                    Path(folder).rmdir()


def read_small(file: IO[bytes]) -> bytes:
    """Read a whole file. If it is small that takes one system call, where a plain ``read()`` takes four."""
    content = file.read(_SMALL_BYTES)
    return content if len(content) < _SMALL_BYTES else content + file.read()


def json_object(content: bytes) -> dict[str, Any]:
    """Return the JSON object in these bytes, or an empty one if they hold anything else."""
    try:
        value = json.loads(content)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _create(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    try:
        draft.write_bytes(content)
        try:
            os.link(draft, path)  # Unlike open("x"), the file is never seen empty.
        except OSError:  # It is taken, or this file system has no links. The next call tells which.
            with path.open("xb") as file:
                file.write(content)
    finally:
        draft.unlink(missing_ok=True)
