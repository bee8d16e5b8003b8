"""The files on offer, each with its record in the store and the reading that it has unless the user changes that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from slowsight.api.base import PathLike
from slowsight.core.errors import SettingsError
from slowsight.core.urls import local_path
from slowsight.corpus.sameness import sampled_hash
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.setup import left_out, readings
from slowsight.explorer.backend.setup.offered import Offered
from slowsight.explorer.backend.setup.readings import Reading
from slowsight.settings.config import Config
from slowsight.settings.ingest import SourceSettings
from slowsight.sources.sources import Source
from slowsight.stages.fit import settings_for
from slowsight.stages.ingest.absent import AbsentRecords
from slowsight.stages.ingest.changes import frame_shape
from slowsight.stages.ingest.finding import entries_in, find
from slowsight.stages.run_record import PassedOver
from slowsight.store.records import SourceRecord, name_id


@dataclass(frozen=True)
class OfferedFile:
    """One source. The page names it by its id."""

    source: Source
    place: int  # The number of the entry of ``sources`` that holds it.
    record: SourceRecord | None
    earlier: Reading | None  # How it was last read.
    usual: Reading  # What the settings file says of it, or else how it or the files beside it were last read.
    is_excluded: bool  # By the patterns of the latest run.
    was_left_out: bool  # By the user's latest choice, or else by those patterns.

    @property
    def id(self) -> str:
        return name_id(self.source.address)

    @property
    def name(self) -> str:
        return self.record.name if self.record else self.source.name

    @property
    def is_stored(self) -> bool:
        return bool(self.record and self.record.clips)


@dataclass(frozen=True)
class Listing:
    """What was at the offered places at one moment."""

    config: Config
    shape: tuple[int, int, int]  # Of the store's frames.
    places: list[SourceSettings]
    files: dict[str, OfferedFile]  # By id.
    passed_over: list[PassedOver]
    earlier_exclude: list[str]  # The patterns by which the latest run left files out.

    def file(self, file_id: str) -> OfferedFile:
        file = self.files.get(file_id)
        if file is None:
            raise SettingsError("This file is no longer in the folder. Reload the page.")
        return file


def checked_offer(store: HeldStore, sources: Any, config: PathLike | None) -> Offered:
    """Return what the page may read. Raise if a given place is mistyped, or if there is no store and no footage."""
    places = None if sources is None else _places(sources)
    offered = Offered(places, local_path(config).absolute() if config else None)
    stated_places = store.config(offered.config, sources=places).sources
    if not stated_places:
        store.existing_storage()  # This raises if there is no store.
    elif places or not store.storage().exists():
        list_files(store, offered)
    return offered


def list_files(store: HeldStore, offered: Offered) -> Listing:
    """Look for the offered footage. Raise for a mistyped place, and for settings that the store would refuse."""
    storage = store.storage()
    config, model = store.with_model(store.config(offered.config, sources=offered.sources))
    if not model:
        settings_for(storage, config.fit, refit=False)
    shape = frame_shape(storage.frame_shape(), config.ingest)
    places = _places(config.sources)
    if not places:
        return Listing(config, shape, [], {}, [], [])

    records = storage.sources()
    found = find(places, config.ingest, shape, records)
    sources = list(found.sources.values())
    record_of = _records_by_address(sources, records)
    stated = [readings.reading_of(config.ingest.overridden_by(place)) for place in places]
    neighbours = _Neighbours(records)

    exclude = [] if config.ingest.exclude else left_out.earlier_exclude(storage)
    chosen = left_out.earlier_choices(storage, sources)
    included = found.sources
    if exclude:
        included = find(places, config.ingest.model_copy(update={"exclude": exclude}), shape, records).sources

    files = []
    for source in sources:
        place = found.entry_numbers[source.address]
        record = record_of[source.address]
        earlier = readings.recorded(record) if record and record.options else None
        if any(stated):
            usual = readings.camera_part(earlier or {}) | stated[place]
        else:
            usual = neighbours.reading_for(source) if earlier is None else earlier
        is_excluded = source.address not in included
        was_left_out = chosen.get(source.address, is_excluded)
        files.append(OfferedFile(source, place, record, earlier, usual, is_excluded, was_left_out))
    return Listing(config, shape, places, {file.id: file for file in files}, found.passed_over, exclude)


def _places(sources: Any) -> list[SourceSettings]:
    places = []
    for entry in entries_in([] if sources is None else sources):
        if not isinstance(entry, SourceSettings):
            raise SettingsError("The explorer sets up files and folders. Give an array to `ingest` first.")
        places.append(entry)
    return places


def _records_by_address(sources: Sequence[Source], records: Sequence[SourceRecord]) -> dict[str, SourceRecord | None]:
    """Return each source's record as a run would find it, also if the source has been moved or renamed."""
    by_address = {record.address: record for record in records}
    addresses = {source.address for source in sources}
    absent = AbsentRecords([record for record in records if record.address not in addresses])
    return {
        source.address: by_address.get(source.address) or absent.claim(source, cache(partial(sampled_hash, source)))
        for source in sources
    }


class _Neighbours:
    """Gives a new file the reading of most stored files in its folder, or else in the nearest folder above."""

    def __init__(self, records: Sequence[SourceRecord]) -> None:
        self._below = defaultdict[str, list[Reading]](list)
        self._chosen: dict[str, Reading] = {}
        for record in sorted(records, key=lambda record: record.modified):
            if record.clips and record.options:
                reading = readings.for_other_files(readings.recorded(record))
                for folder in folders_above(record.address):
                    self._below[folder].append(reading)

    def reading_for(self, source: Source) -> Reading:
        folder = next((folder for folder in folders_above(source.address) if folder in self._below), "")
        if folder not in self._chosen:
            self._chosen[folder] = self._commonest_in(folder)
        return self._chosen[folder]

    def _commonest_in(self, folder: str) -> Reading:
        """Return the commonest reading. Where there are several cameras, a new file's scene decides among them."""
        below = self._below.get(folder, [])
        cameras = {reading.get("camera") for reading in below}
        return readings.changed(readings.commonest(below), {"camera": None} if len(cameras) > 1 else {})


def folders_above(address: str) -> list[str]:
    """Return the folders that hold an address, the nearest first. The last is "", which holds everything."""
    folders = []
    while address:
        address = address.rpartition("/")[0]
        folders.append(address)
    return folders
