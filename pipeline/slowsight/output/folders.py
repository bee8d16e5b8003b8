"""Where saved files go, and what they are called. No name leads out of the folder, or to a file that is there."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from slowsight.core.errors import SettingsError
from slowsight.core.urls import local_path
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import in_this_process
from slowsight.output.outputs import is_among_sources, local_sources
from slowsight.sources import own_outputs
from slowsight.sources.formats import kind_of
from slowsight.store import root
from slowsight.store.files import Files
from slowsight.store.records import SourceRecord

T = TypeVar("T")

_MOST_BYTES = 72  # For each piece of a name. File systems allow 255 for the whole.


def checked_folder(name: str | os.PathLike[str], sources: Sequence[SourceRecord]) -> Path:
    """Return the folder to save in. Raise if new files there would change a store or a source."""
    if not isinstance(name, str | os.PathLike) or not str(name).strip() or "://" in str(name):
        raise SettingsError(f"The folder to save in should be a path on this machine, not {name!r:.80}.")
    folder = local_path(name)
    real = Path(os.path.realpath(folder))
    for place in (real, *real.parents):
        if place.exists() and not place.is_dir():
            raise SettingsError(f"{folder} cannot be a folder, because {place} is a file. Give another name.")
        if _is_store(place):
            raise SettingsError(f"{folder} is part of the store {place}. Save in a folder outside it.")
    for source in local_sources(sources):
        if _holds_frames_of(real, source):
            raise SettingsError(f"{folder} holds the frames of {source.name}. Save in another folder.")
    return folder


def _is_store(folder: Path) -> bool:
    has_metadata = os.path.isfile(folder / "zarr.json")  # noqa: PTH113  Unlike Path.is_file, it never raises.
    return has_metadata and bool(root.stated_format(Files(folder)))


def _holds_frames_of(folder: Path, source: SourceRecord) -> bool:
    """Return whether a folder lies in a source that is itself a folder, or holds a source's numbered images."""
    if folder.is_relative_to(source.address):
        return True
    parent, _, name = source.address.rpartition("/")
    is_sequence = "#" in name and kind_of(name) in ("image", "tiff")
    return is_sequence and folder == Path(os.path.realpath(parent))


def names_digest(name: str | os.PathLike[str]) -> bool:
    """Return whether the place to save in is one video, and not a folder."""
    text = os.fspath(name)
    return text.lower().endswith(".mp4") and "://" not in text and not local_path(name).is_dir()


@contextmanager
def write_in_folder(
    folder: Path, write: Callable[..., T], jobs: Sequence[Mapping[str, Any]], engine: Engine
) -> Iterator[tuple[Path, list[T]]]:
    """Call ``write`` with each job's arguments, as tasks. Give a hidden scratch folder, and the results in order.

    The scratch folder lies in ``folder``, and lasts as long as the block. ``write`` gets it as ``scratch``.
    Workers that do not see it write nothing, and leave their jobs to this process.
    """
    results: dict[int, T] = {}
    with TemporaryDirectory(dir=folder.absolute(), prefix=".", suffix=".partial") as name:
        scratch = Path(name)
        for runner in (engine, in_this_process(engine)):
            tasks = [
                Task(_write_if_seen, write=write, number=number, job=job, scratch=scratch)
                for number, job in enumerate(jobs)
                if number not in results
            ]
            if tasks:
                runner.each(tasks, results.update, len(tasks), "Saving")
        yield scratch, [results[number] for number in range(len(jobs))]


def _write_if_seen(write: Callable[..., T], number: int, job: Mapping[str, Any], scratch: Path) -> dict[int, T]:
    return {number: write(**job, scratch=scratch)} if scratch.exists() else {}


def safe_name(text: str) -> str:
    """Return text as part of a file's name that is safe on any system and in a shell. Long text loses its middle."""
    words = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text))
    encoded = words.strip("_-").encode()
    if len(encoded) > _MOST_BYTES:
        half = _MOST_BYTES // 2
        encoded = encoded[:half] + b"_" + encoded[-half:]
    return encoded.decode(errors="ignore")


class FreeNames:
    """Hands out paths that are free in a folder, even where letter case is ignored.

    If the folder lies among the ``sources``, each path is listed as an output, so that no run ingests it.
    """

    def __init__(self, folder: Path, sources: Sequence[SourceRecord]) -> None:
        self._folder = folder
        self._taken = {path.name.casefold() for path in folder.iterdir()}
        self._is_among_sources = is_among_sources(folder, sources)

    def new(self, stem: str, suffix: str) -> Path:
        """Return the path for a new file. A name that is taken gets ``~2``, ``~3`` and so on."""
        name = stem + suffix
        number = 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}~{number}{suffix}"
        self._taken.add(name.casefold())
        path = self._folder / name
        if self._is_among_sources:
            own_outputs.add_to_list(path)
        return path
