"""Compare the sources that are there now with those on record, and say what has to be read."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from slowsight.corpus.vanished import IN_MEMORY, vanished_among
from slowsight.errors import FootageError, SettingsError
from slowsight.media import discovery
from slowsight.media.recording import Options
from slowsight.media.sources import Source
from slowsight.settings.ingest import IngestSettings, ReadSettings, SourceSettings
from slowsight.store.records import SourceRecord
from slowsight.text import printable, some

_DEFAULT_SIZE = (64, 64)


@dataclass(frozen=True)
class Job:
    """A source to read, under the name that it has or will have in the store."""

    source: Source
    options: Options
    previous: SourceRecord | None = None


@dataclass
class Changes:
    """Every source, by what a run does about it."""

    shape: tuple[int, int, int]
    jobs: list[Job] = field(default_factory=list)
    relocated: list[SourceRecord] = field(default_factory=list)  # The same content at a new address or time.
    unchanged: int = 0
    failed_before: int = 0
    settling: list[str] = field(default_factory=list)
    vanished: list[str] = field(default_factory=list)
    barren: list[str] = field(default_factory=list)  # Places that were given, and have never held a source.


def frame_shape(records: Sequence[SourceRecord], settings: IngestSettings) -> tuple[int, int, int]:
    """The ``(y, x, channel)`` of the store's frames, which its first clip fixes."""
    stored = next((clip.shape for record in records for clip in record.clips), None)
    if stored is None:
        return (*(settings.size or _DEFAULT_SIZE), 3 if settings.colour else 1)
    conflict = None
    if settings.size not in (None, stored[:2]):
        conflict = f"size is {stored[0]}x{stored[1]}"
    elif settings.colour not in (None, stored[2] == 3):
        conflict = f"colour is {str(stored[2] == 3).lower()}"
    if conflict:
        raise SettingsError(f"This store's {conflict}, for all its clips. Leave that setting out, or use a new store.")
    return stored


def compare(given: Any, settings: IngestSettings, records: Sequence[SourceRecord], retry: bool = False) -> Changes:
    """Look at the sources given, and change nothing. With ``retry``, read again those that were set aside."""
    changes = Changes(shape := frame_shape(records, settings))
    found, changes.barren = _found(given, settings, shape, records)
    at = {record.address: record for record in records}
    elsewhere = _Elsewhere([record for record in records if record.address not in found])
    taken = {name for record in records for name in (record.name, *(clip.name for clip in record.clips))}

    for source, options in found.values():
        if settings.settle and time.time() - source.modified < settings.settle:
            changes.settling.append(source.address)
            continue
        previous = at.get(source.address)
        same = previous is not None and _same(source, previous)
        if previous is None:
            previous = elsewhere.claim(source)
            same = previous is not None
        if previous is None:
            changes.jobs.append(Job(replace(source, name=_unused(source.name, taken)), options))
        elif not same or _due(previous, options, retry):
            changes.jobs.append(Job(replace(source, name=previous.name), options, previous))
        else:
            changes.unchanged += not previous.failure
            changes.failed_before += bool(previous.failure)
            if (previous.address, previous.modified) != (source.address, source.modified):
                changes.relocated.append(
                    previous.model_copy(update={"address": source.address, "modified": source.modified})
                )
    changes.vanished = [record.address for record in elsewhere.vanished.values() if record.clips]
    return changes


def _due(record: SourceRecord, options: Options, retry: bool) -> bool:
    """Whether a source that is as it was has to be read again."""
    if recorded(Options(options.size)) | record.options != recorded(options):  # Later releases may add options.
        return True
    return (retry or record.unreachable) if record.failure else record.damaged


def recorded(options: Options) -> dict[str, Any]:
    """The options as they read back from JSON."""
    return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(options).items()}


def _same(source: Source, record: SourceRecord) -> bool:
    if source.size != record.size:
        return False
    if source.modified == record.modified and source.modified > 0:
        return True
    # An edit to a few uncompressed frames keeps the size, and a sample would miss it.
    conclusive = source.kind == "video" or source.hashed_whole or not source.modified
    return conclusive and _hash(source) == record.hash


def _hash(source: Source) -> str | None:
    with suppress(OSError):  # Reading it will fail too, and give the reason.
        return source.sampled_hash()
    return None


class _Elsewhere:
    """The records of sources that this run did not find at their address."""

    def __init__(self, records: Sequence[SourceRecord]) -> None:
        self._by_name = {record.name: record for record in records}
        self._sizes = {record.size for record in records}
        self.vanished = {record.name: record for record in vanished_among(records)}
        self._by_hash: dict[str | None, list[SourceRecord]] = defaultdict(list)
        for record in self.vanished.values():
            self._by_hash[record.hash].append(record)

    def claim(self, source: Source) -> SourceRecord | None:
        """Take the record that the source is a move of, or a copy of under its name."""
        if source.size not in self._sizes:
            return None
        match = self._by_name.get(source.name)
        moved = match and match.name in self.vanished and (match.size, match.modified) == (source.size, source.modified)
        if not moved and (content := _hash(source)) != (match and match.hash):
            match = next((record for record in self._by_hash[content] if record.name in self.vanished), None)
        if match:
            del self._by_name[match.name]
            self.vanished.pop(match.name, None)
        return match


def _unused(name: str, taken: set[str]) -> str:
    chosen, number = name, 1
    while chosen in taken:
        chosen = f"{name}~{(number := number + 1)}"
    taken.add(chosen)
    return chosen


def _found(
    given: Any, settings: IngestSettings, shape: tuple[int, int, int], records: Sequence[SourceRecord]
) -> tuple[dict[str, tuple[Source, Options]], list[str]]:
    """Each source by its address, and the barren places. Where entries overlap, the first decides."""
    found: dict[str, tuple[Source, Options]] = {}
    barren = []
    for entry in _entries(given):
        if isinstance(entry, SourceSettings) and entry.path.lower().endswith((".yaml", ".yml")):
            raise SettingsError(f"{entry.path} is no footage. If it holds settings, give it as --config.")
        own: ReadSettings = ReadSettings() if isinstance(entry, Source) else entry
        sources = [entry] if isinstance(entry, Source) else _discovered(entry.path, settings.exclude + own.exclude)
        chosen = {
            key: getattr(own if key in own.model_fields_set else settings, key)
            for key in ("fps", "crop", "intensity", "resize")
        }
        options = Options(shape[:2], shape[2] == 3, **chosen)
        for source in sources:
            found.setdefault(source.address, (replace(source, name=printable(source.name)), options))
        if not sources and not isinstance(entry, Source):
            barren.append(entry.path)
    # A place that once held sources may since have been emptied or unmounted. Those are reported as vanished.
    strange = [path for path in barren if not any(r.address.startswith(discovery.root_of(path)) for r in records)]
    mistyped = [path for path in strange if not discovery.exists(discovery.root_of(path))]
    if mistyped:
        raise SettingsError(f"There is no such file or folder: {some(mistyped)}. Check the path.")
    if strange and not found and not records:
        raise FootageError(
            f"There are no frames: no video, image or array was found in {some(strange)}. Check the path."
        )
    return found, strange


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
