"""Walking a folder and those below it, to find their sources and to name them."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import IO, NamedTuple

import fsspec
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from slowsight.core.logs import log
from slowsight.core.remote import map_ahead
from slowsight.settings.reading import DEFAULT_OPTIONS, Options
from slowsight.sources import formats, listing, lookup, own_outputs
from slowsight.sources.errors import UnreachableError
from slowsight.sources.listing import Entry
from slowsight.sources.sequences import Grouping, groups, natural
from slowsight.sources.sources import Source

_PROBED_TIFFS = 3  # If the first of some numbered TIFFs cannot be reached, up to this many are tried.


class Probes(NamedTuple):
    """The two questions about a file that only a reader can answer. They are answered in readers/probes.py."""

    is_tiff_stack: Callable[[IO[bytes]], bool]
    why_hdf5_is_not_footage: Callable[[Source], str | None]  # None if it is footage, and otherwise any advice.


@dataclass(frozen=True)
class SourceSearch:
    """How to look for sources."""

    exclude: Sequence[str] = ()
    grouping: Grouping = "auto"
    options: Options = DEFAULT_OPTIONS  # Their `axes` decide which HDF5 files hold footage.
    passed_over: dict[str, str] = field(default_factory=dict)  # Filled with other files' addresses, and any advice.
    above: str = ""  # The folders, with a last slash, that patterns take to stand before each path.

    def excludes_path(self, path: str) -> bool:
        """Return whether a pattern of ``exclude`` fits a path below the searched folder, or its last part."""
        whole = self.above + path
        return self.excludes([path.rpartition("/")[2], whole, f"/{whole}"])

    def excludes(self, names: Sequence[str]) -> bool:
        """Return whether a pattern of ``exclude`` fits any of a file's names."""
        for pattern in self.exclude:
            composed_pattern = unicodedata.normalize("NFC", pattern.rstrip("/"))
            if any(fnmatchcase(unicodedata.normalize("NFC", name), composed_pattern) for name in names):
                return True
        return False


class _Place(NamedTuple):
    """A file or folder below the root."""

    path: str  # Relative to the root, and so empty for the root itself.
    fits: bool  # Whether it, or a folder above it, fits the glob.

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def path_of(self, name: str) -> str:
        return f"{self.path}/{name}" if self.path else name


class Walk:
    """Finds the sources below ``root`` that fit ``glob``, or all of them if the glob is empty."""

    def __init__(
        self, fs: fsspec.AbstractFileSystem, root: str, glob: str, probes: Probes, search: SourceSearch
    ) -> None:
        self._fs = fs
        self._root = root
        self._glob = glob
        self._probes = probes
        self._search = search
        self._is_local = isinstance(fs, LocalFileSystem)
        self._listed_ahead: dict[str, dict[str, Entry]] = {}

    def sources(self) -> list[Source]:
        """Return the sources. Each is named by its path below the root."""
        root = _Place("", fits=not self._glob)
        if not self._is_local:
            self._list_ahead(root)
        return list(self._sources_in(root, above=()))

    def _list_ahead(self, root: _Place) -> None:
        """List the folders that the walk will enter, with one round of requests for each depth."""
        folders = [root]
        while folders:
            deeper: list[_Place] = []
            for subfolders in map_ahead(self._list_for_later, folders):
                deeper += subfolders
            folders = deeper

    def _list_for_later(self, folder: _Place) -> list[_Place]:
        """Keep a folder's entries, and return the folders in it that the walk will enter."""
        try:
            entries = listing.entries(self._fs, self._address(folder))
        except PermissionError:  # The walk itself will warn of it.
            return []
        self._listed_ahead[folder.path] = entries
        if lookup.is_zarr(entries):
            return []
        return [place for place in self._wanted(folder, entries) if entries[place.name].folder]

    def _address(self, place: _Place) -> str:
        return f"{self._root.rstrip('/')}/{place.path}".rstrip("/") or "/"

    def _label(self, folder: _Place) -> str:
        """Return the name for a source that is the whole of a folder."""
        return folder.path or self._address(folder).rpartition("/")[2]

    def _wanted(self, folder: _Place, entries: Mapping[str, Entry]) -> Iterator[_Place]:
        """Yield a folder's files to read and folders to enter, in natural order."""
        for name in sorted(entries, key=natural):
            path = folder.path_of(name)
            if listing.is_litter(name) or self._search.excludes_path(path):
                continue
            fits = folder.fits or bool(re.match(glob_translate(self._glob), path, re.IGNORECASE))
            if fits or (entries[name].folder and self._glob_reaches_below(path)):
                yield _Place(path, fits)

    def _glob_reaches_below(self, path: str) -> bool:
        return "**" in self._glob or path.count("/") < self._glob.count("/")

    def _sources_in(self, folder: _Place, above: tuple[str, ...]) -> Iterator[Source]:
        """Yield the sources in a folder and below it. ``above`` are the real paths of the folders that led here."""
        address = self._address(folder)
        real_path = os.path.realpath(address) if self._is_local else address
        is_link_back = any(f"{passed}/".startswith(f"{real_path.rstrip('/')}/") for passed in above)
        if is_link_back:
            return
        entries = self._entries(folder)
        if lookup.is_zarr(entries):
            if folder.fits and not self._is_store(address, entries):
                yield lookup.zarr_source(self._fs, address, self._label(folder))
            return

        outputs = own_outputs.listed(self._fs, address, entries)
        if not folder.path and _is_only_footage(outputs, entries):  # The user asked for a folder of saved files.
            outputs = set()
        files = {}
        for place in self._wanted(folder, entries):
            name = place.name
            if entries[name].folder:
                yield from self._sources_in(place, (*above, real_path))
            elif name not in outputs:
                file = self._readable(f"{address}/{name}", place.path, entries[name])
                if file:
                    files[name] = file
        yield from self._with_sequences(folder, files, entries)

    def _entries(self, folder: _Place) -> dict[str, Entry]:
        if folder.path in self._listed_ahead:
            return self._listed_ahead.pop(folder.path)
        address = self._address(folder)
        try:
            return listing.entries(self._fs, address)
        except PermissionError:
            log.warning("The folder %s may not be read, and was passed over.", address)
            return {}

    def _is_store(self, address: str, entries: Mapping[str, Entry]) -> bool:
        """Return whether a Zarr folder is one of slowsight's stores, and so no footage."""
        return "zarr.json" in entries and b'"slowsight"' in self._fs.cat_file(f"{address}/zarr.json")

    def _readable(self, address: str, name: str, entry: Entry) -> Source | None:
        """Return a file as a source, or else note that it is passed over."""
        kind = formats.kind_of(name)
        advice = formats.lacking(name) or formats.unsupported(name)
        if kind is None or advice:
            self._search.passed_over[address] = advice
            return None
        file = lookup.file_source(address, name, kind, entry)
        if kind == "hdf5":
            reason = self._probes.why_hdf5_is_not_footage(file.with_options(self._search.options))
            if reason is not None:
                self._search.passed_over[address] = reason
                return None
        return file

    def _with_sequences(self, folder: _Place, files: dict[str, Source], entries: Mapping[str, Entry]) -> list[Source]:
        """Return a folder's sequences, and then the files that are in none of them."""
        stills = [name for name, file in files.items() if _may_be_still(file)]
        sequences = {}
        for pattern, group in groups(stills, self._search.grouping).items():
            if not self._are_stacks([files[member] for member in group.members[:_PROBED_TIFFS]]):
                sequences[pattern] = group

        is_whole_folder = len(sequences) == 1 and all(file.kind != "video" for file in files.values())
        sources = []
        in_sequences = set()
        for pattern, group in sequences.items():
            name = self._label(folder) if is_whole_folder else folder.path_of(pattern)
            sources.append(lookup.sequence_source(f"{self._address(folder)}/{pattern}", name, group, entries))
            in_sequences.update(group.members)
        return sources + [file for name, file in files.items() if name not in in_sequences]

    def _are_stacks(self, files: Sequence[Source]) -> bool:
        """Return whether numbered files are TIFF stacks, each a clip, and not the frames of one clip."""
        for file in files:
            if file.kind != "tiff":
                return False
            try:
                with file.open() as handle:
                    return self._probes.is_tiff_stack(handle)
            except UnreachableError:  # An outage must not turn frames into clips.
                continue
            except Exception:  # Each file is then read alone, and a damaged one is set aside with its reason.
                return True
        return False


def _may_be_still(file: Source) -> bool:
    return file.kind in ("image", "tiff") and formats.extension_of(file.address) != "gif"


def _is_only_footage(names: set[str], entries: Mapping[str, Entry]) -> bool:
    """Return whether a folder holds no footage but these files, and no folder that could hold more."""
    others = (name for name in entries if name not in names and not listing.is_litter(name))
    return not any(entries[name].folder or formats.kind_of(name) for name in others)
