"""Folders of frames that no record names: leftovers, replaced versions, or the only copy of a lost source."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from slowsight.core.errors import DamagedStoreError
from slowsight.store.clip_folders import DescribedSource, described_source
from slowsight.store.kinds import EMBEDDING, FRAMES, Item
from slowsight.store.records import SourceRecord
from slowsight.store.storage import Storage, source_path


@dataclass
class Orphans:
    """The folders of frames that no record names, and the records that could be made from them."""

    # Each folder is in one of these three sets.
    unfinished: set[Item] = field(default_factory=set)  # Never finished, or withdrawn.
    replaced: set[Item] = field(default_factory=set)  # The source has a later version.
    kept: set[Item] = field(default_factory=set)  # These may be the only copy of their frames.

    source_names: dict[Item, str] = field(default_factory=dict)  # For each folder that names its source.

    lost: list[SourceRecord] = field(default_factory=list)  # Records to put back.
    uncommitted: list[SourceRecord] = field(default_factory=list)  # Records that a run stopped just short of writing.
    displaced: list[SourceRecord] = field(default_factory=list)  # Lost, and another source has since taken the name.


class _SourceVersion(NamedTuple):
    """One version of a source, with the clips whose folders are orphans."""

    source: SourceRecord
    is_complete: bool  # Whether these are all the clips that the version had.


class _Fate(Enum):
    """What is to be done with an orphaned version of a source."""

    REPLACED = auto()  # It may be deleted.
    KEPT = auto()  # It stays, but no record is made for it.
    LOST = auto()  # Its record is to be put back.
    DISPLACED = auto()  # Its record is to be put back under another name.


def find_orphans(storage: Storage, sources: Sequence[SourceRecord], *, quick: bool = False) -> Orphans:
    """Return the folders that these records do not name. ``quick`` passes over other versions of recorded clips."""
    clips = [clip for source in sources for clip in source.clips]
    stored = storage.clip_versions(FRAMES)
    orphaned = stored - {(clip.id, clip.version) for clip in clips}
    if quick and orphaned:
        recorded_ids = {clip.id for clip in clips}
        orphaned = {(clip_id, version) for clip_id, version in orphaned if clip_id not in recorded_ids}

    orphans = Orphans()
    folders = [FRAMES.of(clip=clip_id, version=version) for clip_id, version in sorted(orphaned)]
    versions_by_name = _read_folders(storage, folders, orphans)
    if not versions_by_name:
        return orphans

    records = {source.name: source for source in sources}
    digests = {clip.digest for clip in clips}
    for name, versions in versions_by_name.items():
        history = _SourceHistory(versions, records.get(name), stored, digests)
        for version in versions:
            _add(orphans, version.source, history.fate_of(version))

    # A run may have committed the record since the list of sources was read.
    orphans.lost = [source for source in orphans.lost if storage.source(source.name) == records.get(source.name)]
    if orphans.lost and storage.was_cut_short("ingest"):
        _separate_uncommitted(storage, orphans, records)
    return orphans


def _read_folders(storage: Storage, folders: list[Item], orphans: Orphans) -> dict[str, list[_SourceVersion]]:
    """Return the versions of each source that the folders describe. Other folders are added to ``orphans`` at once."""
    by_version = defaultdict[tuple[str, str], list[DescribedSource]](list)
    for folder in folders:
        try:
            described = described_source(storage, folder)
        except DamagedStoreError:
            if storage.is_committed(folder):
                orphans.kept.add(folder)
            else:
                orphans.unfinished.add(folder)
        else:
            orphans.source_names[folder] = described.source.name
            by_version[described.source.name, described.clip.version].append(described)

    by_name = defaultdict[str, list[_SourceVersion]](list)
    for (name, _), descriptions in by_version.items():
        by_name[name].append(_joined(descriptions))
    return by_name


def _joined(descriptions: list[DescribedSource]) -> _SourceVersion:
    """Return the version of a source that the folders of its clips describe together."""
    first = descriptions[0]
    clips = [described.clip for described in descriptions]
    clips.sort(key=lambda clip: (len(clip.name), clip.name))
    source = first.source.model_copy(update={"clips": clips})
    if first.clip_count:
        return _SourceVersion(source, len(clips) == first.clip_count)
    return _SourceVersion(source, _looks_complete(source))


def _looks_complete(source: SourceRecord) -> bool:
    """Judge by their names whether a source has all its clips, since release 0.1.0 did not count them.

    A lone clip has its source's name. Series come in twos or more, and numbered ones begin at 0.
    """
    suffix = source.clips[0].name.removeprefix(source.name)
    if not suffix:
        return True
    return len(source.clips) > 1 and not re.fullmatch(r":[1-9]\d*", suffix)


@dataclass(frozen=True)
class _SourceHistory:
    """The orphaned versions that share a source's name, and what else the store holds."""

    versions: list[_SourceVersion]
    record: SourceRecord | None  # The record of that name, if there is a sound one.
    stored: set[tuple[str, ...]]  # The clip id and version of every folder of frames.
    digests: set[str]  # The digest of every recorded clip.

    def fate_of(self, version: _SourceVersion) -> _Fate:
        """Decide what is to be done with one of the versions."""
        record = self.record
        source = version.source
        if record is None:
            if source.is_state_unknown and not version.is_complete:
                # When release 0.1.0 removed a source, it left the series that only an earlier version had.
                return _Fate.REPLACED
            return self._lost_if_latest(version)

        is_stored_anyway = all(clip.digest in self.digests for clip in source.clips)
        if not is_stored_anyway and not self._is_same_source(source, record):
            return _Fate.DISPLACED if version.is_complete else _Fate.KEPT

        record_has_folders = all((clip.id, clip.version) in self.stored for clip in record.clips)
        if record_has_folders:
            is_record_wrong = source.generation > record.generation  # It is out of date.
        else:
            is_record_wrong = source.generation >= record.generation
        if is_record_wrong and version.is_complete and source.address == record.address:
            return self._lost_if_latest(version)

        if record.clips and record_has_folders and not record.damaged:
            return _Fate.REPLACED
        return _Fate.KEPT

    def _lost_if_latest(self, version: _SourceVersion) -> _Fate:
        """Only the latest complete version gets its record back."""
        complete = [other for other in self.versions if other.is_complete]
        latest = max(complete, key=lambda other: other.source.generation, default=None)
        return _Fate.LOST if version is latest else _Fate.KEPT

    def _is_same_source(self, source: SourceRecord, record: SourceRecord) -> bool:
        """Return whether a version is of the recorded source, which may have moved since.

        A source that took the name of a lost one lies elsewhere, and counts its generations from 1 again.
        """
        if source.address == record.address:
            return True
        generations = [version.source.generation for version in self.versions]
        return source.generation < record.generation and generations.count(source.generation) == 1


def _add(orphans: Orphans, source: SourceRecord, fate: _Fate) -> None:
    folders = {FRAMES.of(clip) for clip in source.clips}
    if fate is _Fate.REPLACED:
        orphans.replaced |= folders
    else:
        orphans.kept |= folders
    if fate is _Fate.LOST:
        orphans.lost.append(source)
    if fate is _Fate.DISPLACED:
        orphans.displaced.append(source)


def _separate_uncommitted(storage: Storage, orphans: Orphans, records: dict[str, SourceRecord]) -> None:
    """Move from ``lost`` to ``uncommitted`` the records that a stopped run had not yet written.

    Such a run left no damaged record, and cannot have embedded the clips.
    """
    embedded = {(item.clip, item.version) for item in storage.find(EMBEDDING)}
    for source in list(orphans.lost):
        has_damaged_record = source.name not in records and storage.files.exists(source_path(source.name))
        first_clip = source.clips[0]
        if not has_damaged_record and (first_clip.id, first_clip.version) not in embedded:
            orphans.lost.remove(source)
            orphans.uncommitted.append(source)
