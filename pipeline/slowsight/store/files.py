"""Small files under a directory or an fsspec URL, each replaced atomically."""

import json
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from fsspec.implementations.local import LocalFileSystem

from slowsight.atomic import replacing
from slowsight.errors import DamagedStoreError
from slowsight.urls import file_system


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
        """The name as the file system knows it."""
        return f"{self.root}/{name}".rstrip("/")

    def open(self, name: str) -> IO[bytes]:
        """For reading. Nothing is read ahead, since readers know which bytes they want."""
        if self.local:
            return open(f"{self.root}/{name}", "rb", buffering=0)  # noqa: PTH123  Path() costs as much again.
        file: IO[bytes] = self.fs.open(self.path(name), "rb", cache_type="none")
        return file

    def exists(self, name: str) -> bool:
        return bool(self.fs.exists(self.path(name)))

    def read(self, name: str) -> Any:
        """A JSON file's value, or None if there is no such file."""
        try:
            with self.open(name) as file:
                return self._parsed(name, file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def read_all(self, folder: str) -> dict[str, Any]:
        """The values of a folder's JSON files, by name without the extension. Remote ones are fetched at once."""
        names, values = self.records(folder), {}
        if self.local:
            return {name: value for name in names if (value := self.read(f"{folder}/{name}.json")) is not None}
        paths, ends = [self.path(f"{folder}/{name}.json") for name in names], [None] * len(names)
        for name, content in zip(names, self.fs.cat_ranges(paths, ends, ends) if names else [], strict=True):
            if isinstance(content, bytes):
                values[name] = self._parsed(f"{folder}/{name}.json", content)
            elif not isinstance(content, FileNotFoundError):
                raise content
        return values

    def _parsed(self, name: str, content: bytes) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise self.damaged(name) from None

    def damaged(self, name: str) -> DamagedStoreError:
        return DamagedStoreError(f"{self.url(name)} is damaged. Run `slowsight verify --repair`, then run again.")

    def write(self, name: str, value: Any) -> None:
        self.put(name, json.dumps(value, indent=1).encode())

    def put(self, name: str, content: bytes) -> None:
        """Write a file whole or not at all, and durably."""
        if not self.local:
            self.fs.pipe_file(self.path(name), content)
            return
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(content)

    def create(self, name: str, value: Any) -> bool:
        """Write a JSON file unless there is one. Of any number of contenders, one alone gets True."""
        draft = f"{name.rpartition('/')[0]}/.{uuid.uuid4().hex}.partial"
        try:
            if self.local:
                self.write(draft, value)
                try:
                    os.link(self.path(draft), self.path(name))  # Unlike open("x"), it is never seen empty.
                except OSError:  # Taken, or a file system without links. The next call tells which.
                    with Path(self.path(name)).open("x") as file:
                        json.dump(value, file)
            else:
                self.fs.pipe_file(self.path(name), json.dumps(value).encode(), mode="create")
        except FileExistsError:
            return False
        except OSError:
            if self.local or not self.exists(name):
                raise
            return False  # Some object stores report a failed condition as an invalid request.
        finally:
            if self.local:
                self.remove(draft)
        return True

    def names(self, folder: str) -> list[str]:
        """What a folder holds now."""
        try:
            if self.local:
                return sorted(os.listdir(self.path(folder)))  # noqa: PTH208
            return sorted(path.rstrip("/").rpartition("/")[2] for path in self.fs.ls(self.path(folder), detail=False))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def records(self, folder: str) -> list[str]:
        """The names of a folder's JSON files, without the extension. macOS leaves hidden ones on shared disks."""
        return [name[:-5] for name in self.names(folder) if name.endswith(".json") and name[0] != "."]

    def sizes(self, folder: str) -> dict[str, int]:
        """The bytes of every file at or under a name."""
        found = self.fs.find(self.path(folder), detail=True)
        return {path.removeprefix(f"{self.root}/"): entry["size"] for path, entry in found.items()}

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            if self.local:  # fsspec's own would take brackets in the store's address for a pattern.
                path = Path(self.path(name))
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            else:
                self.fs.rm(self.path(name), recursive=True)
