"""From a path, a folder, a glob or a URL to sources, each with its name."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import fsspec
import tifffile
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from slowsight.media.sequences import natural, sequences
from slowsight.media.sources import Source, kind_of
from slowsight.urls import file_system

log = logging.getLogger(__name__)

_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
_REQUESTS_AT_ONCE = 32
_ZARR_MARKS = {"zarr.json", ".zarray", ".zgroup"}


class _Entry(NamedTuple):
    folder: bool
    size: int = 0
    modified: float = 0.0


def address_of(location: str) -> str:
    """A location as sources record it: an absolute path, or a URL."""
    fs, path = _file_system(location)
    return path if isinstance(fs, LocalFileSystem) else location.rstrip("/")


def exists(address: str) -> bool:
    fs, path = _file_system(address)
    return bool(fs.exists(path))


def missing(addresses: Sequence[str]) -> set[str]:
    """Those of the addresses at which a source no longer is. One that cannot be looked for is not missing."""

    @cache
    def patterns_in(folder: str) -> set[str]:
        fs, path = _file_system(folder)
        return set(sequences(_list(fs, path))) if fs.isdir(path) else set()

    def is_missing(address: str) -> bool:
        folder, _, name = address.rpartition("/")
        try:
            return not exists(address) and not ("#" in name and name in patterns_in(folder))
        except Exception:  # Each remote file system has errors of its own.
            return False

    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        remote = any("://" in address for address in addresses)
        return set(compress(addresses, pool.map(is_missing, addresses) if remote else map(is_missing, addresses)))


def discover(location: str, exclude: Sequence[str] = ()) -> list[Source]:
    """The sources at a location, in natural order. A path that exists is never taken for a glob."""
    fs, address = _file_system(location)[0], address_of(location)
    if fs.isfile(address):
        name, entry = address.rpartition("/")[2], _entry(fs.info(address))
        if any(fnmatchcase(name, pattern) for pattern in exclude):
            return []
        return [Source(address, name, kind_of(name) or "video", entry.size, entry.modified)]
    root = root_of(location)
    pattern = address.removeprefix(root).lstrip("/")
    return list(_Walk(fs, root, pattern, exclude).sources("", matched=not pattern)) if fs.isdir(root) else []


def root_of(location: str) -> str:
    """The address of a file or folder, or of the folder in which a glob begins."""
    fs, root = _file_system(location)[0], address_of(location)
    parts = root.split("/")
    for depth in range(1, len(parts)):
        if re.search(r"[*?[]", parts[depth]) and not fs.exists("/".join(parts[: depth + 1])):
            return "/".join(parts[:depth]) or "/"
    return root


def _file_system(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    if "://" not in location:
        return LocalFileSystem(), os.path.abspath(Path(location).expanduser()).replace(os.sep, "/")  # noqa: PTH100
    return file_system(location)


def _entry(info: dict[str, Any]) -> _Entry:
    stamp = next((info[key] for key in ("mtime", "LastModified", "updated", "created") if info.get(key)), 0.0)
    stamp = datetime.fromisoformat(stamp) if isinstance(stamp, str) else stamp
    seconds = stamp.timestamp() if isinstance(stamp, datetime) else float(stamp)
    return _Entry(info["type"] == "directory", info.get("size") or 0, seconds)


def _list(fs: fsspec.AbstractFileSystem, folder: str) -> dict[str, _Entry]:
    if not isinstance(fs, LocalFileSystem):
        return {info["name"].rstrip("/").rpartition("/")[2]: _entry(info) for info in fs.ls(folder, detail=True)}
    entries = {}
    with os.scandir(folder) as listing:
        for item in listing:
            with suppress(FileNotFoundError):  # Removed this instant.
                if item.is_dir():
                    # A link to a folder above would never end.
                    if not (item.is_symlink() and Path(folder).resolve().is_relative_to(Path(item).resolve())):
                        entries[item.name] = _Entry(True)
                elif item.is_file():
                    entries[item.name] = _Entry(False, item.stat().st_size, item.stat().st_mtime)
    return entries


@dataclass(frozen=True)
class _Walk:
    fs: fsspec.AbstractFileSystem
    root: str
    pattern: str
    exclude: Sequence[str]

    def sources(self, relative: str, matched: bool) -> Iterator[Source]:
        """The sources in a folder below the root. ``matched``: it, or a folder above it, fits the pattern."""
        folder = f"{self.root.rstrip('/')}/{relative}".rstrip("/") or "/"
        label = relative.rstrip("/") or folder.rpartition("/")[2]
        try:
            entries = _list(self.fs, folder)
        except PermissionError:
            log.warning("The folder %s may not be read, and was passed over.", folder)
            return
        if _ZARR_MARKS & entries.keys():
            if matched and not ("zarr.json" in entries and b'"slowsight"' in self.fs.cat_file(f"{folder}/zarr.json")):
                yield self._zarr(folder, label)
            return

        files = {}
        for name in sorted(entries, key=natural):
            path = relative + name
            if name.startswith(".") or name in _LITTER or self._excluded(path, name):
                continue
            fits = matched or bool(re.match(glob_translate(self.pattern), path, re.IGNORECASE))
            if entries[name].folder:
                if fits or "**" in self.pattern or path.count("/") < self.pattern.count("/"):
                    yield from self.sources(f"{path}/", fits)
            elif fits and (kind := kind_of(name)):
                files[name] = Source(f"{folder}/{name}", path, kind, entries[name].size, entries[name].modified)

        stills = [
            name for name, file in files.items() if file.kind in ("image", "tiff") and name[-4:].lower() != ".gif"
        ]
        found = {key: names for key, names in sequences(stills).items() if not _is_stack(files[names[0]])}
        alone = all(file.kind != "video" for file in files.values())
        for key, names in found.items():
            parts = [files.pop(name) for name in names]
            size, modified = sum(part.size for part in parts), max(part.modified for part in parts)
            name = label if len(found) == 1 and alone else relative + key
            yield Source(f"{folder}/{key}", name, "image", size, modified, tuple(names))
        yield from files.values()

    def _excluded(self, path: str, name: str) -> bool:
        patterns = [pattern.rstrip("/") for pattern in self.exclude]
        return any(
            fnmatchcase(name, pattern) or fnmatchcase(path, pattern) or fnmatchcase(f"/{path}", pattern)
            for pattern in patterns
        )

    def _zarr(self, folder: str, name: str) -> Source:
        prefix = f"{self.fs._strip_protocol(folder)}/"
        files = {path.removeprefix(prefix): _entry(info) for path, info in self.fs.find(folder, detail=True).items()}
        size, modified = (sum(file.size for file in files.values()), max(file.modified for file in files.values()))
        return Source(folder, name, "zarr", size, modified, tuple(sorted(files)))


def _is_stack(file: Source) -> bool:
    """Numbered TIFFs may be the frames of one clip, or each a clip."""
    if file.kind != "tiff":
        return False
    try:
        with file.open() as handle, tifffile.TiffFile(handle, name="", _multifile=False) as tiff:
            return tiff.pages.is_multipage or (tiff.imagej_metadata or {}).get("images", 1) > 1
    except Exception:  # Each is then read alone, and a damaged one is set aside with its reason.
        return True
