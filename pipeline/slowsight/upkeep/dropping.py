"""Drop the frames and features of old clips, and keep the rest of what is known of them.

Each clip's mark is written first, and is the commit. So a kill leaves a clip either whole, or dropped with leftovers
that nothing reads. `UNFINISHED_DROP` stands while there may be such leftovers.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from slowsight.corpus.corpus import Corpus
from slowsight.store import classifiers, index, kinds, labels
from slowsight.store.kinds import DROPPED, FRAMES, INDEX, LABELS, UNFINISHED_DROP, Item
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage
from slowsight.upkeep.label_inventory import LabelInventory
from slowsight.upkeep.prune import PrunedItem


class ClipsToDrop(NamedTuple):
    """The clips whose frames can go, and why each of the others must stay, by its name."""

    free: list[ClipRecord]
    needed: dict[str, str]


def ingested_before(corpus: Corpus, seconds_ago: float) -> list[ClipRecord]:
    """Return the clips that still have their frames, and were ingested longer ago than this.

    A clip was ingested when its times were written. A copy of the store may have later dates, which only keep frames
    longer. An archive may give its files a date such as 1980, so no clip counts as older than the store's first run.
    """
    storage = corpus.storage
    limit = time.time() - seconds_ago
    if storage.first_run_began() > limit:
        return []
    clips = corpus.clips_with_frames()
    written = storage.files.each(storage.ingested_at, clips)
    return [clip for clip, moment in zip(clips, written, strict=True) if moment <= limit]


def sort_by_need(storage: Storage, clips: Sequence[ClipRecord]) -> ClipsToDrop:
    """Set apart the clips whose frames the store's labels need, or a kept classifier's."""
    if classifiers.read_all(storage).damaged:
        return ClipsToDrop([], {clip.name: "a damaged classifier may have learned from it" for clip in clips})
    inventory = LabelInventory.read(storage, storage.source_records().sound)
    reasons = {
        footage: "its labels are damaged" for footage in labels.labelled_ids(storage) if _has_damage(storage, footage)
    }
    for classifier in inventory.classifiers:
        for label_set in classifier.sets:
            reasons[label_set.footage.id] = f"the classifier {classifier.name!r} learned from it"
    for label_set in inventory.sets:
        reasons[label_set.footage.id] = "it has labels"

    sorted_clips = ClipsToDrop([], {})
    for clip in clips:
        reason = reasons.get(labels.footage_id(clip))
        if reason:
            sorted_clips.needed[clip.name] = reason
        else:
            sorted_clips.free.append(clip)
    return sorted_clips


def _has_damage(storage: Storage, footage: str) -> bool:
    folder = LABELS.of(footage=footage)
    files = [name for name in storage.files.names(folder.path) if kinds.is_ours(f"{folder.path}/{name}")]
    return len(labels.read_changes(storage, folder, labels.Change)) < len(files)


def drop(storage: Storage, clips: Sequence[ClipRecord], dry_run: bool) -> list[PrunedItem]:
    """Drop these clips' frames and features, and what an interrupted call left. Return what goes."""
    flag = UNFINISHED_DROP.of().path
    was_interrupted = storage.files.exists(flag)
    if not (clips or was_interrupted):
        return []
    if not dry_run:
        storage.commit_mark(flag)
        for clip in clips:
            storage.commit_mark(DROPPED.of(clip).path)

    marked = storage.clip_versions(DROPPED) | {(clip.id, clip.version) for clip in clips}
    if was_interrupted:
        stored = [clip for source in storage.source_records().sound for clip in source.clips]
        clips = [clip for clip in stored if (clip.id, clip.version) in marked]

    # Labels need no lock, so some may have been added since the clips were chosen.
    needed = sort_by_need(storage, clips).needed
    spared = [clip for clip in clips if clip.name in needed and storage.has_all_shards(FRAMES.of(clip))]
    marked -= {(clip.id, clip.version) for clip in spared}
    if not dry_run:
        storage.delete_files([DROPPED.of(clip).path for clip in spared])
    rows = _delete(storage, [clip for clip in clips if (clip.id, clip.version) in marked], marked, dry_run)
    if not dry_run:
        storage.delete_files([flag])
    return rows


def _delete(
    storage: Storage, clips: Sequence[ClipRecord], marked: set[tuple[str, ...]], dry_run: bool
) -> list[PrunedItem]:
    rows = []

    def delete(item: Item, reason: str) -> None:
        sizes = storage.own_files(item)
        rows.append(PrunedItem.of(item, reason, sizes))
        if not dry_run:
            storage.delete(item)

    for item in _spent_index_parts(storage, marked):
        delete(item, "of old clips")
    derived = _ageing_items(storage)
    for clip in clips:
        reason = f"of the old clip {clip.name}"
        inner = [item for kind in _inner_kinds() for item in storage.find(kind, clip=clip.id, version=clip.version)]
        for item in derived[clip.id, clip.version] + inner:
            delete(item, reason)
        frames = FRAMES.of(clip)
        sizes = {
            name: size for name, size in storage.own_files(frames).items() if name.startswith(f"{frames.path}/frames/")
        }
        rows.append(PrunedItem.of(frames, reason, sizes))
        if not dry_run:
            storage.delete_files(list(sizes))
            storage.files.remove_empty_folders(f"{frames.path}/frames")
    return [row for row in rows if row.files]


def _inner_kinds() -> list[kinds.Kind]:
    return [kind for kind in kinds.KINDS if kind.ages and kind.inside_clip]


def _ageing_items(storage: Storage) -> defaultdict[tuple[str | None, str | None], list[Item]]:
    """Return what ages outside the clips' folders, by the id and version of its clip."""
    by_version = defaultdict[tuple[str | None, str | None], list[Item]](list)
    for item in storage.find_all(kind for kind in kinds.KINDS if kind.ages and not kind.inside_clip):
        by_version[item.clip, item.version].append(item)
    return by_version


def _spent_index_parts(storage: Storage, marked: set[tuple[str, ...]]) -> list[Item]:
    """Return the parts of the index that hold only dropped clips. Indexing replaces half-dropped ones."""
    spent = []
    for item in sorted(storage.recorded(INDEX)):
        part = index.read_part(storage, item)
        if part and all((entry.clip, entry.version) in marked for entry in part.entries):
            spent.append(item)
    return spent
