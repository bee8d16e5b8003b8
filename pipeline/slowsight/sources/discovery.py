"""What a location names: the sources at a path, a folder, a glob or a URL."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fsspec.utils import glob_translate

from slowsight.core.errors import SettingsError
from slowsight.sources.listing import address_of, locate
from slowsight.sources.lookup import named_file
from slowsight.sources.sources import Source
from slowsight.sources.walk import Probes, SourceSearch, Walk

_WILDCARD = re.compile(r"[*?[]")


def discover(location: str, probes: Probes, search: SourceSearch | None = None) -> list[Source]:
    """Return the sources at a location, in natural order. A path that exists is never taken for a glob."""
    search = search or SourceSearch()
    file = named_file(location)
    if file:
        return [] if search.excludes([file.name]) else [file]
    fs, _ = locate(location)
    root = root_of(location)
    if not fs.isdir(root):
        return []
    glob = address_of(location).removeprefix(root).lstrip("/")
    return Walk(fs, root, glob, probes, search).sources()


def discover_below(root: str, location: str, probes: Probes, search: SourceSearch) -> list[Source]:
    """Return the sources at a location, named and passed over as if they had been found in a folder above it."""
    folder = address_of(root).rstrip("/") + "/"
    start = root_of(location).rstrip("/") + "/"
    if not start.startswith(folder):
        raise SettingsError(f"{location} is not inside its root, {root}. Give a folder above it, or leave root out.")
    above = start.removeprefix(folder)
    parts = above.split("/")[:-1]
    if any(search.excludes_path("/".join(parts[:depth])) for depth in range(1, len(parts) + 1)):
        return []
    sources = discover(location, probes, replace(search, above=above))
    if not above:
        return sources
    names = [named_below(source.address, source.name).removeprefix(folder) + source.name for source in sources]
    return [replace(source, name=name) for source, name in zip(sources, names, strict=True)]


def named_below(address: str, name: str) -> str:
    """Return the folder, with its slash, below which a source has its name. It is empty if the name is not a path."""
    if address.endswith(f"/{name}"):
        return address.removesuffix(name)
    folder = address.rpartition("/")[0]  # A sequence of images is named by its folder.
    return folder.removesuffix(name) if folder.endswith(f"/{name}") else ""


def root_of(location: str) -> str:
    """Return the address of a file or folder, or of the folder in which a glob begins."""
    fs, _ = locate(location)
    address = address_of(location)
    parts = address.split("/")
    for depth in range(1, len(parts)):
        begins_glob = _WILDCARD.search(parts[depth]) and not fs.exists("/".join(parts[: depth + 1]))
        if not begins_glob:
            continue
        if any("**" in part and part != "**" for part in parts[depth:]):
            raise SettingsError(f"In {location}, ** must stand alone between slashes, as in videos/**/*.mp4.")
        return "/".join(parts[:depth]) or "/"
    return address


def is_there(location: str) -> bool:
    """Return whether the file or folder exists, or the folder in which a glob begins."""
    fs, path = locate(root_of(location))
    return bool(fs.exists(path))


def covers(location: str, addresses: Sequence[str]) -> bool:
    """Return whether a location would find a source at any of these addresses, if the source were still there."""
    location_address = address_of(location).rstrip("/")
    if any(f"{address}/".startswith(f"{location_address}/") for address in addresses):
        return True
    root = root_of(location).rstrip("/")
    glob = location_address.removeprefix(root).lstrip("/")
    if not glob:
        return False
    matching_file = glob_translate(glob)
    in_matching_folder = glob_translate(f"{glob}/**")
    pattern = re.compile(f"{re.escape(root)}/({matching_file}|{in_matching_folder})", re.IGNORECASE)
    return any(map(pattern.match, addresses))
