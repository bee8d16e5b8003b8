"""The files that users ask for. None may take the place of footage, or of a store's own file."""

import os
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from slowsight.corpus.vanished import found_in
from slowsight.errors import SettingsError
from slowsight.media.sequences import belongs_to
from slowsight.media.sources import kind_of
from slowsight.store import kinds, root
from slowsight.store.files import Files
from slowsight.store.records import SourceRecord
from slowsight.urls import local_path

PICTURE_MARK = "Matplotlib"  # Pictures that slowsight drew say this in their metadata.


def output_path(
    given: str | os.PathLike[str],
    suffixes: Sequence[str],
    sources: Sequence[SourceRecord],
    inputs: Iterable[object] = (),
) -> Path:
    """Return the path of a file to write, once it is known to replace none of the sources or other ``inputs``."""
    path = local_path(given)
    if path.suffix.lower() not in suffixes:
        raise SettingsError(f"{path} is the file to write, and should end in {' or '.join(suffixes)}.")
    _refuse_store_file(path)
    if any(isinstance(name, str | os.PathLike) and _same_file(path, os.path.expanduser(name)) for name in inputs):  # noqa: PTH111
        raise SettingsError(f"{path} would replace a frame that it is made from. Give it another name.")
    local = [source for source in sources if os.path.isabs(source.address)]  # noqa: PTH117
    if source := next((source for source in local if _is_part_of(path, source.address)), None):
        raise SettingsError(f"{path} is footage: the source of {source.name}. Give the output another name.")
    if _looks_like_footage(path):
        folder = Path(os.path.realpath(path.parent))
        if any(folder.is_relative_to(os.path.realpath(place)) for place in set(map(found_in, local))):
            raise SettingsError(f"{path} lies among this store's sources, and may be footage. Give another name.")
    return path


def model_path(given: str | os.PathLike[str]) -> Path:
    """Return the path of a model file to write, whatever its extension, once it is known to replace no footage."""
    path = local_path(given)
    _refuse_store_file(path)
    if _looks_like_footage(path) and not zipfile.is_zipfile(path):
        raise SettingsError(f"{path} exists, and may be footage. Give the model another name, such as model.npz.")
    return path


def index_beside(path: Path) -> Path:
    """Return the path of the index that goes with exported embeddings."""
    return path.with_suffix(".index.csv")


def _refuse_store_file(path: Path) -> None:
    for full in (path.absolute(), Path(os.path.realpath(path))):
        for folder in full.parents:
            if kinds.is_ours(full.relative_to(folder).as_posix()) and root.is_store(Files(folder)):
                raise SettingsError(f"{path} is a file of the store {folder}. Give the output another name.")


def _same_file(path: Path, other: str) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(other)
    return False


def _is_part_of(path: Path, address: str) -> bool:
    """Return whether a path is a source's file, or one of its sequence. A source that has vanished may come back."""
    folder, _, name = address.rpartition("/")
    named_so = path.name == name or ("#" in name and belongs_to(path.name, name))
    return (named_so and _same_file(path.parent, folder or "/")) or (path.exists() and _same_file(path, address))


def _looks_like_footage(path: Path) -> bool:
    """Return whether a file exists, is of a kind that can be ingested, and is not an earlier output."""
    if not (kind_of(path.name) and path.is_file() and path.stat().st_size):
        return False
    if kind_of(path.name) == "npy":
        return not index_beside(path).exists()
    with path.open("rb") as file:
        return PICTURE_MARK.encode() not in file.read(1024)
