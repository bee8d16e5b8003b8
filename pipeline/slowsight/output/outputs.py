"""The files that users ask for. None may take the place of footage, or of a file of a store."""

import os
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from slowsight.core.errors import SettingsError
from slowsight.core.urls import local_path
from slowsight.corpus.vanished import found_in
from slowsight.output.tracks.recognising import is_track_export
from slowsight.output.writing import is_digest
from slowsight.sources import own_outputs
from slowsight.sources.formats import kind_of
from slowsight.sources.sequences import belongs_to
from slowsight.sources.sources import Source
from slowsight.store import kinds, root
from slowsight.store.files import Files
from slowsight.store.records import SourceRecord

# The resolution of the pictures that slowsight draws. It tells an earlier picture from a photograph.
PICTURE_DPI = 130
PRINT_DPI = 390  # The resolution of figures that are meant for a paper.


def output_path(
    name: str | os.PathLike[str],
    suffixes: Sequence[str],
    sources: Sequence[SourceRecord],
    inputs: Iterable[object] = (),
    new_sources: Sequence[Source] = (),
) -> Path:
    """Return the path of a file to write. Raise if it would replace footage, or one of the other ``inputs``.

    If it lies among the sources, or among ``new_sources`` that the store has yet to read, it is listed as an output.
    """
    path = local_path(name)
    if path.suffix.lower() not in suffixes:
        raise SettingsError(f"{path} is the file to write, and should end in {' or '.join(suffixes)}.")
    _refuse_store_file(path)
    _refuse_input(path, inputs)
    _refuse_footage(path, sources)
    could_be_ingested = kind_of(path.name) is not None
    if could_be_ingested and path.parent.is_dir() and is_among_sources(path.parent, [*sources, *new_sources]):
        own_outputs.add_to_list(path)
    return path


def model_path(name: str | os.PathLike[str]) -> Path:
    """Return the path of a model file to write, whatever its extension. Raise if it would replace footage."""
    path = local_path(name)
    if path.is_dir():
        raise SettingsError(f"{path} is a folder. Give the model a file's name, such as model.npz.")
    _refuse_store_file(path)
    if _looks_like_footage(path) and not zipfile.is_zipfile(path):
        raise SettingsError(f"{path} exists, and may be footage. Give the model another name, such as model.npz.")
    return path


def index_beside(path: Path) -> Path:
    """Return the path of the index that goes with exported embeddings."""
    return path.with_suffix(".index.csv")


def local_sources(sources: Sequence[SourceRecord]) -> list[SourceRecord]:
    """Return the sources that are neither at a URL nor in memory."""
    return [source for source in sources if Path(source.address).is_absolute()]


def is_among_sources(folder: Path, sources: Sequence[SourceRecord | Source]) -> bool:
    """Return whether a folder lies in one in which sources were found."""
    real = Path(os.path.realpath(folder))
    as_given = Path(os.path.normpath(folder.absolute()))  # A run follows links, so it may come this way too.
    for place in {found_in(source) for source in sources}:
        if not Path(place).is_absolute():  # A URL, or an array in memory.
            continue
        if real.is_relative_to(os.path.realpath(place)) or as_given.is_relative_to(place):
            return True
    return False


def _refuse_store_file(path: Path) -> None:
    for full_path in (path.absolute(), Path(os.path.realpath(path))):
        for folder in full_path.parents:
            key = full_path.relative_to(folder).as_posix()
            if kinds.is_ours(key) and root.is_store(Files(folder)):
                raise SettingsError(f"{path} is a file of the store {folder}. Give the output another name.")


def _refuse_input(path: Path, inputs: Iterable[object]) -> None:
    for name in inputs:
        if not isinstance(name, str | os.PathLike):
            continue
        if _is_same_file(path, os.path.expanduser(name)):  # noqa: PTH111  Unlike Path.expanduser, it never raises.
            raise SettingsError(f"{path} would replace a frame that it is made from. Give it another name.")


def _refuse_footage(path: Path, sources: Sequence[SourceRecord]) -> None:
    for source in local_sources(sources):
        if _is_part_of(path, source.address):
            raise SettingsError(f"{path} is footage: the source of {source.name}. Give the output another name.")
    if _looks_like_footage(path):
        raise SettingsError(f"{path} exists, and looks like footage. Give the output another name, or delete it first.")


def _is_same_file(path: Path, other: str) -> bool:
    try:
        return path.samefile(other)
    except (OSError, ValueError):
        return False


def _is_part_of(path: Path, address: str) -> bool:
    """Return whether a path is a source's file, or one of its sequence. A source that has vanished may come back."""
    folder, _, name = address.rpartition("/")
    has_its_name = path.name == name or ("#" in name and belongs_to(path.name, name))
    if has_its_name and _is_same_file(path.parent, folder or "/"):
        return True
    return path.exists() and _is_same_file(path, address)


def _looks_like_footage(path: Path) -> bool:
    """Return whether a file holds video, a picture or an array of frames, and is not an earlier output."""
    if not path.is_file() or path.stat().st_size == 0:
        return False
    kind = kind_of(path.name)
    if kind == "npy":
        return _is_array_of_frames(path)
    if kind == "image":
        return not _is_our_picture(path)
    if kind == "hdf5":
        return not is_track_export(path)
    return kind is not None and not is_digest(path)


def _is_array_of_frames(path: Path) -> bool:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError):
        return False
    is_our_export = array.dtype == np.float32 and index_beside(path).exists()
    return array.ndim > 2 and not is_our_export


def _is_our_picture(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            if image.format == "PNG" and "Matplotlib" not in image.info.get("Software", ""):
                return False
            dpi = image.info.get("dpi", [0])[0]
            return not image.getexif() and round(dpi) in (PICTURE_DPI, PRINT_DPI)
    except (OSError, ValueError):
        return False
