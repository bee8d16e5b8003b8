"""From what the user gave to sources, each with the options to read it by."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from slowsight.core.errors import FootageError, SettingsError
from slowsight.core.text import count, printable, short_list
from slowsight.corpus.vanished import IN_MEMORY
from slowsight.readers.probes import PROBES
from slowsight.settings.ingest import IngestSettings, ReadSettings, SourceSettings, check_used
from slowsight.sources import discovery, formats
from slowsight.sources.hashing import sampled_hash
from slowsight.sources.sources import Source
from slowsight.sources.walk import SourceSearch
from slowsight.stages.ingest.options import for_kind
from slowsight.stages.run_record import PassedOver
from slowsight.store.records import SourceRecord

_TALLIED_EXTENSIONS = 12


class FoundSources(NamedTuple):
    """What is at the places that the user gave."""

    sources: dict[str, Source]  # By address.
    empty_places: list[str]  # The places that hold no source now.
    unknown_places: list[str]  # The empty places that have never held a source of this store.
    passed_over: list[PassedOver]
    entry_numbers: dict[str, int]  # The number of the entry that decides on each source, by its address.


def find(
    given: Any, settings: IngestSettings, shape: tuple[int, int, int], records: Sequence[SourceRecord]
) -> FoundSources:
    """Look for sources. Where entries overlap, the first decides. Raise for a place that looks mistyped."""
    found: dict[str, Source] = {}
    empty_places = []
    all_settings = []
    other_files: dict[str, str] = {}
    entry_numbers = {}
    for number, entry in enumerate(entries_in(given)):
        entry_settings = settings.overridden_by(ReadSettings() if isinstance(entry, Source) else entry)
        all_settings.append(entry_settings)
        options = entry_settings.options(shape)
        if isinstance(entry, Source):
            sources = [entry]
        else:
            search = SourceSearch(settings.exclude + entry.exclude, entry_settings.grouping, options, other_files)
            sources = _discover(entry, search)
            if not sources:
                empty_places.append(entry.path)
        for source in sources:
            if source.address not in found:
                named = replace(source, name=printable(source.name), camera_facts=entry_settings.camera_facts)
                found[source.address] = named.with_options(for_kind(options, source))
                entry_numbers[source.address] = number
    check_used(all_settings)

    passed_over = _counted({address: advice for address, advice in other_files.items() if address not in found})
    unknown_places = _never_used(empty_places, records)
    if unknown_places and not found and not records:
        raise FootageError(_nothing_found(unknown_places, passed_over))
    return FoundSources(found, empty_places, unknown_places, passed_over, entry_numbers)


def tally(passed_over: Sequence[PassedOver]) -> str:
    """Return the numbers of files that were not read, as in "12 .txt, 1 without an extension"."""
    numbers = [f"{kind['files']:,} {kind['extension'] or 'without an extension'}" for kind in passed_over]
    return short_list(numbers, _TALLIED_EXTENSIONS)


def advice_on(passed_over: Sequence[PassedOver]) -> list[str]:
    """Return a sentence for each known format that was not read."""
    return [
        f"Passed over {count(kind['files'], kind['extension'] + ' file')}: {kind['advice']}."
        for kind in passed_over
        if kind["advice"]
    ]


def _never_used(empty_places: Sequence[str], records: Sequence[SourceRecord]) -> list[str]:
    """Return the places that have never held a source, and raise if one of them does not exist.

    A place that once held sources may have been emptied or unmounted. Its sources are reported as vanished.
    """
    addresses = [record.address for record in records]
    unknown = [path for path in empty_places if not discovery.covers(path, addresses)]
    mistyped = [path for path in unknown if not discovery.is_there(path)]
    if mistyped:
        raise SettingsError(f"There is no such file or folder: {short_list(mistyped)}. Check the path.")
    return unknown


def _nothing_found(places: Sequence[str], passed_over: Sequence[PassedOver]) -> str:
    details = advice_on(passed_over)
    if passed_over and not details:
        details = [f"Files not read: {tally(passed_over)}."]
    complaint = f"There are no frames: no video, image or array was found in {short_list(places)}. Check the path."
    return " ".join([complaint, *details])


def _counted(advice_by_address: Mapping[str, str]) -> list[PassedOver]:
    """Count the files that have each extension and advice. The commonest kind comes first."""
    counts = Counter(
        (printable(formats.extension_of(address)), advice) for address, advice in advice_by_address.items()
    )
    kinds = [
        PassedOver(extension=f".{extension}" if extension else "", files=files, advice=advice)
        for (extension, advice), files in sorted(counts.items())
    ]
    return sorted(kinds, key=lambda kind: -kind["files"])


def _discover(entry: SourceSettings, search: SourceSearch) -> list[Source]:
    path = entry.path
    if path.lower().endswith((".yaml", ".yml")):
        raise SettingsError(f"{path} is not footage. If it holds settings, give it as --config.")
    try:
        if entry.root:
            return discovery.discover_below(entry.root, path, PROBES, search)
        return discovery.discover(path, PROBES, search)
    except SettingsError:
        raise
    except Exception as error:  # Each remote file system raises different errors.
        raise FootageError(f"{path} cannot be listed: {error}. Check the address and the credentials.") from error


def entries_in(given: Any) -> Iterator[SourceSettings | Source]:
    """Yield each array as a source, and each place as its settings, however the user has nested them."""
    if hasattr(given, "ndim") and given.dtype.kind not in "OUT":  # An array of objects or text is a list of places.
        yield _in_memory(given, None)
    elif isinstance(given, Mapping) and given and all(hasattr(value, "ndim") for value in given.values()):
        for name, array in given.items():
            yield _in_memory(array, str(name))
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | SourceSettings):
        for entry in given:
            yield from entries_in(entry)
    else:
        yield SourceSettings.parse(given, "sources")


def _in_memory(array: Any, name: str | None) -> Source:
    """Return an array as a source, whose address is its name. An array without a name is named by its content."""
    source = Source("", "", "array", array.nbytes, 0.0, array=array)
    name = name or f"array-{sampled_hash(source)[:8]}"
    return replace(source, address=IN_MEMORY + name, name=name)
