"""From what the user gave to sources, each with the options to read it by."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from slowsight.corpus.vanished import IN_MEMORY
from slowsight.errors import FootageError, SettingsError
from slowsight.media import discovery
from slowsight.media.recording import Options, Subjects
from slowsight.media.sources import Source
from slowsight.settings.ingest import IngestSettings, ReadSettings, SourceSettings, check_used
from slowsight.store.records import SourceRecord
from slowsight.text import printable, some


class Found(NamedTuple):
    sources: dict[str, tuple[Source, Options]]  # By address.
    empty_places: list[str]  # The places given that hold no source now,
    unknown_places: list[str]  # and those of them that have never held one.


def find(given: Any, settings: IngestSettings, shape: tuple[int, int, int], records: Sequence[SourceRecord]) -> Found:
    """Look for sources. Where entries overlap, the first decides. Raise for a place that looks mistyped."""
    found: dict[str, tuple[Source, Options]] = {}
    empty, applied = [], []
    for entry in _entries(given):
        if isinstance(entry, SourceSettings) and entry.path.lower().endswith((".yaml", ".yml")):
            raise SettingsError(f"{entry.path} is not footage. If it holds settings, give it as --config.")
        own: ReadSettings = ReadSettings() if isinstance(entry, Source) else entry
        sources = [entry] if isinstance(entry, Source) else _discovered(entry.path, settings.exclude + own.exclude)
        applied.append(settings.under(own))
        options = _options(applied[-1], shape)
        for source in sources:
            found.setdefault(source.address, (replace(source, name=printable(source.name)), options))
        if not sources and not isinstance(entry, Source):
            empty.append(entry.path)
    check_used(applied)
    # A place that once held sources may since have been emptied or unmounted. Those are reported as vanished.
    unknown = [path for path in empty if not discovery.covers(path, [record.address for record in records])]
    if mistyped := [path for path in unknown if not discovery.is_there(path)]:
        raise SettingsError(f"There is no such file or folder: {some(mistyped)}. Check the path.")
    if unknown and not found and not records:
        raise FootageError(
            f"There are no frames: no video, image or array was found in {some(unknown)}. Check the path."
        )
    return Found(found, empty, unknown)


def _options(chosen: ReadSettings, shape: tuple[int, int, int]) -> Options:
    subjects = None
    if chosen.follow or chosen.tracks:
        nodes = (chosen.centre_nodes, chosen.heading_nodes) if chosen.tracks else ((), ())
        how = chosen.subject_width, chosen.turn_subjects
        subjects = Subjects(chosen.follow or None, chosen.tracks, "", "", *nodes, *how)
    plain = chosen.fps, chosen.crop, chosen.intensity, chosen.resize
    return Options(shape[:2], shape[2] == 3, *plain, tuple(chosen.regions.items()), subjects)


def _discovered(path: str, exclude: Sequence[str]) -> list[Source]:
    try:
        return discovery.discover(path, exclude)
    except SettingsError:
        raise
    except Exception as error:  # Each remote file system has errors of its own.
        raise FootageError(f"{path} cannot be listed: {error}. Check the address and the credentials.") from error


def _entries(given: Any) -> Iterable[SourceSettings | Source]:
    if hasattr(given, "ndim") and given.dtype.kind not in "OUT":
        yield _in_memory(given, None)
    elif isinstance(given, Mapping) and given and all(hasattr(value, "ndim") for value in given.values()):
        yield from (_in_memory(array, str(name)) for name, array in given.items())
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | SourceSettings):
        for entry in given:
            yield from _entries(entry)
    else:
        yield SourceSettings.parse(given, "sources")


def _in_memory(array: Any, name: str | None) -> Source:
    """An array's name is its address. One without a name is known by its content."""
    source = Source("", "", "array", array.nbytes, 0.0, array=array)
    name = name or f"array-{source.sampled_hash()[:8]}"
    return replace(source, address=IN_MEMORY + name, name=name)
