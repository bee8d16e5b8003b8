"""Folders of frames that no record names: leftovers, replaced versions, or the only copy of a lost source."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from slowsight.errors import DamagedStoreError
from slowsight.store.kinds import EMBEDDING, FRAMES, Item
from slowsight.store.records import ClipRecord, SourceRecord
from slowsight.store.storage import Storage, source_path

_BEING_REMOVED = "its removal was interrupted"  # The failure that release 0.1.0 records while it removes a source.
_ORIGIN, _STATE = ("name", "address", "generation"), ("size", "modified", "hash", "stamp", "options")
_UNKNOWN_STATE = {"size": -1, "modified": 0, "hash": "", "options": {}}


def clip_attributes(clip: ClipRecord, source: SourceRecord, series: int) -> dict[str, Any]:
    """Return what a clip's folder says of itself and of its source, which has ``series`` clips in all.

    That is enough to make the source's record again. Release 0.1.0 refuses further keys under ``source``.
    """
    return clip.model_dump(mode="json") | {
        "source": source.model_dump(mode="json", include={*_ORIGIN}),
        "source_state": source.model_dump(mode="json", include={*_STATE}),
        "series": series,
    }


def described_source(storage: Storage, item: Item) -> tuple[SourceRecord, int]:
    """Return the source that a folder of frames describes, with that one clip, and how many clips it should have."""
    attributes = storage.attributes(item)
    try:
        clip = ClipRecord.model_validate(attributes)
        source = SourceRecord(**attributes["source"], **attributes.get("source_state", _UNKNOWN_STATE), clips=[clip])
        series = int(attributes.get("series", 1))
    except (KeyError, TypeError, ValueError):
        raise storage.files.damaged(item.group) from None
    if FRAMES.of(clip) != item:
        raise storage.files.damaged(item.group)
    return source, series


@dataclass
class Unnamed:
    """The unnamed folders, sorted by what may be done with them."""

    unfinished: set[Item] = field(default_factory=set)  # Never finished, or withdrawn.
    replaced: set[Item] = field(default_factory=set)  # The source has a later version.
    kept: set[Item] = field(default_factory=set)  # These may be the only copy of their frames.
    source_names: dict[Item, str] = field(default_factory=dict)
    lost: list[SourceRecord] = field(default_factory=list)  # Records to put back.
    displaced: list[SourceRecord] = field(default_factory=list)  # Lost, and another source has since taken the name.


def sort_unnamed(storage: Storage, sources: Sequence[SourceRecord], *, quick: bool = False) -> Unnamed:
    """Sort the folders that these records do not name. ``quick`` passes over other versions of recorded clips."""
    clips = [clip for source in sources for clip in source.clips]
    present, ids = storage.find(FRAMES), {clip.id for clip in clips}
    found, versions = Unnamed(), defaultdict[tuple[str, str], list[tuple[SourceRecord, int]]](list)
    candidates = {item for item in present if item.clip not in ids} if quick else present - set(map(FRAMES.of, clips))
    for item in sorted(candidates, key=lambda item: item.path):
        try:
            source, series = described_source(storage, item)
        except DamagedStoreError:
            (found.kept if storage.is_committed(item) else found.unfinished).add(item)
        else:
            found.source_names[item] = source.name
            versions[source.name, source.clips[0].version].append((source, series))

    by_name = defaultdict[str, list[SourceRecord]](list)
    for (name, _), parts in versions.items():
        by_name[name].append(_joined(parts))
    records, digests = {source.name: source for source in sources}, {clip.digest for clip in clips}
    for name, others in by_name.items():
        record = records.get(name)
        whole = record is not None and all(FRAMES.of(clip) in present for clip in record.clips)
        _sort_versions(found, others, record, whole, digests)
    # A run may have committed the record since the list of sources was read.
    found.lost = [source for source in found.lost if storage.source(source.name) == records.get(source.name)]
    if found.lost and not storage.last_run_ended():
        # A run that stopped just before it wrote a record has lost nothing. It cannot have embedded such a clip.
        embedded = {(item.clip, item.version) for item in storage.find(EMBEDDING)}
        found.lost = [
            source
            for source in found.lost
            if (source.clips[0].id, source.clips[0].version) in embedded
            or storage.files.exists(source_path(source.name))
        ]
    return found


def is_being_removed(source: SourceRecord) -> bool:
    return source.failure == _BEING_REMOVED


def _joined(parts: list[tuple[SourceRecord, int]]) -> SourceRecord:
    """Return one record for the clips of one reading of a source. If some are missing, it is to be read again."""
    (first, series), clips = parts[0], [source.clips[0] for source, _ in parts]
    clips.sort(key=lambda clip: (len(clip.name), clip.name))
    return first.model_copy(update={"clips": clips} | (_UNKNOWN_STATE if len(clips) < series else {}))


def _sort_versions(
    found: Unnamed, versions: list[SourceRecord], record: SourceRecord | None, whole: bool, digests: set[str]
) -> None:
    """Sort the unnamed versions of one source. ``whole`` says that all the folders which its record names exist."""
    latest = max(versions, key=lambda version: (version.size >= 0, version.generation))
    generations = [version.generation for version in versions]
    for version in versions:
        if record is None:
            replaced, restore = False, found.lost if version is latest else None
        elif is_being_removed(record):
            replaced, restore = True, None
        elif not (whole and record.clips):  # The record may be what is wrong.
            stands_in = version is latest and (not record.clips or version.generation == record.generation)
            replaced, restore = False, found.lost if stands_in else None
            if stands_in and not record.clips and version.address != record.address:
                restore = found.displaced
        elif _same_source(version, record, generations) or all(clip.digest in digests for clip in version.clips):
            replaced, restore = not record.damaged, None
        else:
            replaced, restore = False, found.displaced
        (found.replaced if replaced else found.kept).update(map(FRAMES.of, version.clips))
        if restore is not None:
            restore.append(version)


def _same_source(version: SourceRecord, record: SourceRecord, generations: list[int]) -> bool:
    """A source that took the name of a lost one lies elsewhere, and counts its generations from 1 again."""
    in_line = version.generation < record.generation and generations.count(version.generation) == 1
    return version.address == record.address or in_line
