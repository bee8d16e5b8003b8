"""From a path, a folder, a glob or a URL to sources, each with its name."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import fsspec
import tifffile
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.media import listing
from slowsight.media.listing import Entry, address_of, locate
from slowsight.media.sequences import natural, sequences
from slowsight.media.sources import Kind, Source, kind_of

_ZARR_MARKS = {"zarr.json", ".zarray", ".zgroup"}


def discover(location: str, exclude: Sequence[str] = ()) -> list[Source]:
    """Return the sources at a location, in natural order. A path that exists is never taken for a glob."""
    fs, address = locate(location)[0], address_of(location)
    if fs.isfile(address):
        name = address.rpartition("/")[2]
        if _excluded([name], exclude):
            return []
        return [_file(address, name, kind_of(name) or "video", listing.entry_at(*locate(location)))]
    root = root_of(location)
    pattern = address.removeprefix(root).lstrip("/")
    return list(_Walk(fs, root, pattern, exclude).sources("", matched=not pattern)) if fs.isdir(root) else []


def source_at(address: str) -> Source | None:
    """Return the source that has this address now, which for a sequence is a folder and a pattern."""
    folder, _, name = address.rpartition("/")
    if (fs := locate(address)[0]).exists(address):
        return next((source for source in discover(address) if source.address == address), None)
    if "#" not in name or not fs.isdir(folder or "/"):
        return None
    entries = listing.entries(fs, folder or "/")
    members = sequences(each for each in entries if not listing.is_litter(each)).get(name)
    return _several_files(address, name, "image", {each: entries[each] for each in members}) if members else None


def root_of(location: str) -> str:
    """Return the address of a file or folder, or of the folder in which a glob begins."""
    fs, root = locate(location)[0], address_of(location)
    parts = root.split("/")
    for depth in range(1, len(parts)):
        if re.search(r"[*?[]", parts[depth]) and not fs.exists("/".join(parts[: depth + 1])):
            if any("**" in part and part != "**" for part in parts[depth:]):
                raise SettingsError(f"In {location}, ** must stand alone between slashes, as in videos/**/*.mp4.")
            return "/".join(parts[:depth]) or "/"
    return root


def is_there(location: str) -> bool:
    """Return whether the file or folder exists, or the folder in which a glob begins."""
    fs, path = locate(root_of(location))
    return bool(fs.exists(path))


def covers(location: str, addresses: Sequence[str]) -> bool:
    """Return whether a location would find a source at any of these addresses, if it were still there."""
    given = address_of(location).rstrip("/")
    if any(f"{address}/".startswith(f"{given}/") for address in addresses):
        return True
    root = root_of(location).rstrip("/")
    if not (glob := given.removeprefix(root).lstrip("/")):
        return False
    pattern = re.compile(f"{re.escape(root)}/({glob_translate(glob)}|{glob_translate(f'{glob}/**')})", re.IGNORECASE)
    return any(map(pattern.match, addresses))


def _excluded(names: Sequence[str], exclude: Sequence[str]) -> bool:
    return any(
        fnmatchcase(unicodedata.normalize("NFC", name), unicodedata.normalize("NFC", pattern.rstrip("/")))
        for pattern in exclude
        for name in names
    )


def _file(address: str, name: str, kind: Kind, entry: Entry) -> Source:
    return Source(address, name, kind, entry.size, entry.modified, stamp=_stamp({"": entry}))


def _several_files(address: str, name: str, kind: Kind, files: Mapping[str, Entry]) -> Source:
    size, modified = sum(file.size for file in files.values()), max(file.modified for file in files.values())
    touched = max(file.revision if isinstance(file.revision, float) else 0.0 for file in files.values())
    return Source(address, name, kind, size, modified, tuple(files), stamp=_stamp(files), touched=touched)


def _stamp(files: Mapping[str, Entry]) -> str:
    if not all(file.modified or file.revision for file in files.values()):
        return ""
    return hashlib.sha256(ascii([(name, *file) for name, file in files.items()]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class _Walk:
    fs: fsspec.AbstractFileSystem
    root: str
    pattern: str
    exclude: Sequence[str]

    def sources(self, relative: str, matched: bool, above: tuple[str, ...] = ()) -> Iterator[Source]:
        """Yield the sources in a folder below the root.

        ``matched`` says that it, or a folder above it, fits the pattern. ``above`` are the real paths of the
        folders that led here.
        """
        folder = f"{self.root.rstrip('/')}/{relative}".rstrip("/") or "/"
        label = relative.rstrip("/") or folder.rpartition("/")[2]
        real = os.path.realpath(folder) if isinstance(self.fs, LocalFileSystem) else folder
        if any(f"{passed}/".startswith(f"{real.rstrip('/')}/") for passed in above):  # A link that leads back.
            return
        try:
            entries = listing.entries(self.fs, folder)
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
            if listing.is_litter(name) or _excluded([name, path, f"/{path}"], self.exclude):
                continue
            fits = matched or bool(re.match(glob_translate(self.pattern), path, re.IGNORECASE))
            if entries[name].folder:
                if fits or "**" in self.pattern or path.count("/") < self.pattern.count("/"):
                    yield from self.sources(f"{path}/", fits, (*above, real))
            elif fits and (kind := kind_of(name)):
                files[name] = _file(f"{folder}/{name}", path, kind, entries[name])

        stills = [
            name for name, file in files.items() if file.kind in ("image", "tiff") and name[-4:].lower() != ".gif"
        ]
        found = {key: names for key, names in sequences(stills).items() if not _is_stack(files[names[0]])}
        alone = all(file.kind != "video" for file in files.values())
        for key, names in found.items():
            name = label if len(found) == 1 and alone else relative + key
            yield _several_files(f"{folder}/{key}", name, "image", {member: entries[member] for member in names})
        in_sequences = {member for names in found.values() for member in names}
        yield from (file for name, file in files.items() if name not in in_sequences)

    def _zarr(self, folder: str, name: str) -> Source:
        prefix = f"{self.fs._strip_protocol(folder)}/"
        found = sorted(self.fs.find(folder, detail=True).items())
        return _several_files(folder, name, "zarr", {p.removeprefix(prefix): listing.entry_of(i) for p, i in found})


def _is_stack(file: Source) -> bool:
    """Numbered TIFFs may be the frames of one clip, or each a clip."""
    if file.kind != "tiff":
        return False
    try:
        with file.open() as handle, tifffile.TiffFile(handle, name="", _multifile=False) as tiff:
            return tiff.pages.is_multipage or (tiff.imagej_metadata or {}).get("images", 1) > 1
    except Exception:  # Each is then read alone, and a damaged one is set aside with its reason.
        return True
