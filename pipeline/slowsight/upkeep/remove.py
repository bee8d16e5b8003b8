"""Take sources out of a store, with everything that was made from their clips."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from slowsight.annotations import apart
from slowsight.annotations.upgrade import upgrade_labels
from slowsight.core.logs import log
from slowsight.core.text import count, escaped, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.vanished import found_in
from slowsight.store import classifiers, corrections, index, kinds
from slowsight.store.kept_out import KeptOutSource
from slowsight.store.kinds import CLASSIFIER, FRAMES, INDEX, LABELS, Item, Rebuild
from slowsight.store.labels import LabelSet, footage_id
from slowsight.store.orphans import Orphans, find_orphans
from slowsight.store.records import SourceRecord, name_id
from slowsight.store.storage import Storage, source_path
from slowsight.upkeep import keeping_out
from slowsight.upkeep.encoders import items_of_encoder
from slowsight.upkeep.label_inventory import ClassifierUse, LabelInventory, delete_labels, sets_from
from slowsight.upkeep.removal_targets import RemovalTargets, find_targets


@dataclass(frozen=True)
class _Removal:
    """All that one call deletes, and what the user should know stays."""

    labels: list[LabelSet]
    items: list[Item]  # Derived data comes before what it is made from.
    sources: list[SourceRecord] = field(default_factory=list)
    classifiers_using: list[ClassifierUse] = field(default_factory=list)  # They keep their copies of the labels.
    spared: list[SourceRecord] = field(default_factory=list)
    kept_out: list[KeptOutSource] = field(default_factory=list)


def remove(
    storage: Storage,
    names: Sequence[str],
    vanished: bool,
    dry_run: bool,
    classifier: str | None = None,
    keep_out: bool = False,
    encoder: str | None = None,
) -> dict[str, Any]:
    """Remove the sources of these names, globs or clips with their labels, and return a listing as JSON values.

    Models stay, and so do classifiers, but for the one that is named. With ``vanished``, also remove the sources that
    were certainly deleted, and those that have vanished from any folder among the names. Without ``keep_out`` it
    depends on no write, so that it works on a full disk.
    """
    records = storage.source_records()
    orphans = find_orphans(storage, records.sound)
    inventory = LabelInventory.read(storage, records.sound)
    targets = find_targets(names, vanished, keep_out, records, orphans, inventory.kept_apart())
    if targets.spared:
        _warn_of_spared(targets.spared)
    for glob, matched in targets.matched.items():
        log.info("%s matches %s: %s.", escaped(glob), count(len(matched), "source"), short_list(matched) or "none")

    labels = _labels_to_remove(targets, orphans, inventory)
    items = _items_made_from(storage, targets, orphans)
    items += _corrections_to(storage, targets)
    if classifier:
        items += _items_of_classifier(storage, classifier)
    if encoder:
        items += [item for item in items_of_encoder(storage, encoder, classifier) if item not in items]
    if targets.sources or labels or classifier:
        fingerprints = inventory.fingerprints_of(targets.sources) + inventory.unused_fingerprints(labels, classifier)
        items += sorted(set(fingerprints))

    uses = [use for use in inventory.classifiers_using(targets.sources) if use.name != classifier]
    kept_out = _to_keep_out(targets) if keep_out else []
    removal = _Removal(labels, items, list(targets.sources.values()), uses, targets.spared, kept_out)
    listing = _listing(removal, inventory, dry_run)
    if not dry_run:
        _delete(storage, removal)
    return listing


def remove_apart(storage: Storage, names: Sequence[str], dry_run: bool) -> dict[str, Any]:
    """Remove the labels that are kept apart under these names, or all of them. No clip is touched."""
    if not dry_run:
        upgrade_labels(Corpus(storage))
    inventory = LabelInventory.read(storage, storage.sources())
    labels = inventory.kept_apart()
    if names:
        named = []
        for name in names:
            named += apart.require_named(labels, name)
        labels = _distinct(named)

    removal = _Removal(labels, inventory.unused_fingerprints(labels))
    listing = _listing(removal, inventory, dry_run)
    if not dry_run:
        _delete(storage, removal)
    return listing


def _warn_of_spared(sources: list[SourceRecord]) -> None:
    log.warning(
        "Kept %s whose folder is empty or missing, as it would be if a disk were not mounted: %s. If they are gone "
        "for good, name the folder: `slowsight remove --vanished FOLDER`. They were found in %s.",
        count(len(sources), "vanished source"),
        short_list([source.name for source in sources]),
        short_list(sorted({found_in(source) for source in sources})),
    )


def _to_keep_out(targets: RemovalTargets) -> list[KeptOutSource]:
    stored = [keeping_out.as_kept_out(record) for record in targets.sources.values()]
    return stored + [keeping_out.described(source, source.name) for source in targets.unstored]


def _labels_to_remove(targets: RemovalTargets, orphans: Orphans, inventory: LabelInventory) -> list[LabelSet]:
    """Return the labels that were named or made on the sources. Those of a lost source of the same name stay."""
    displaced = {footage_id(clip) for source in orphans.displaced for clip in source.clips}
    sets = targets.apart_labels + sets_from(inventory.sets, targets.sources)
    return _distinct(label_set for label_set in sets if label_set.footage.id not in displaced)


def _distinct(sets: Iterable[LabelSet]) -> list[LabelSet]:
    by_footage = {label_set.footage.id: label_set for label_set in sets}
    return list(by_footage.values())


def _items_made_from(storage: Storage, targets: RemovalTargets, orphans: Orphans) -> list[Item]:
    """Return all that was made from any version of the targets' clips. Derived data comes first."""
    if not targets.sources and not targets.resumed_clips:
        return []
    clip_ids = _clip_ids(targets, orphans)
    of_other_sources = _versions_of_other_sources(storage, targets, orphans)
    of_clips = [kind for kind in reversed(kinds.KINDS) if "clip" in kind.made_from and not kind.inside_clip]
    items = []
    for item in storage.find_all(of_clips):
        if _is_made_from(storage, item, clip_ids) and (item.clip, item.version) not in of_other_sources:
            items.append(item)
    return items


def _corrections_to(storage: Storage, targets: RemovalTargets) -> list[Item]:
    """Return the corrections to the tracks of the targets, which go with them as their labels do."""
    arenas = set(targets.sources)
    for source in targets.sources.values():
        arenas.update(clip.arena_name for clip in source.clips)
    return sorted(storage.find(kinds.CORRECTIONS).intersection(map(corrections.folder_of, arenas)))


def _clip_ids(targets: RemovalTargets, orphans: Orphans) -> set[str]:
    """Return the id of every clip that any version of the target sources has had."""
    clip_ids = set(targets.resumed_clips)
    for source in targets.sources.values():
        clip_ids.add(name_id(source.name))
        clip_ids.update(clip.id for clip in source.clips)
    for item, source_name in orphans.source_names.items():
        if source_name in targets.sources:
            clip_ids.add(item.fields["clip"])
    return clip_ids


def _versions_of_other_sources(storage: Storage, targets: RemovalTargets, orphans: Orphans) -> set[tuple[str, str]]:
    """Return the id and version of each clip that stays. Another source's only copy may lie under a target's name."""
    staying = [source for source in storage.source_records().sound if source.name not in targets.sources]
    staying += orphans.displaced
    versions = {(clip.id, clip.version) for source in staying for clip in source.clips}
    for item, source_name in orphans.source_names.items():
        if source_name not in targets.sources:
            versions.add((item.fields["clip"], item.fields["version"]))
    return versions


def _is_made_from(storage: Storage, item: Item, clip_ids: set[str]) -> bool:
    if item.kind == INDEX:
        return index.may_hold(storage, item, clip_ids)
    if item.clip:
        return item.clip in clip_ids
    return item.kind.rebuild is not Rebuild.NEVER  # It names no clip, so it is made from all of them.


def _items_of_classifier(storage: Storage, name: str) -> list[Item]:
    item = classifiers.item_of(name)
    if item not in storage.find(CLASSIFIER):
        classifiers.read(storage, name)  # This raises, with the names that there are.
    final_bouts = sorted(storage.find(kinds.FINAL_BOUTS, classifier=name_id(name)))
    return [*classifiers.predictions_of(storage, name), *final_bouts, item]


def _listing(removal: _Removal, inventory: LabelInventory, dry_run: bool) -> dict[str, Any]:
    label_folders = [LABELS.of(footage=label_set.footage.id) for label_set in removal.labels]
    return {
        "sources": [source.address for source in removal.sources],
        "clips": [clip.name for source in removal.sources for clip in source.clips],
        "labels": inventory.rows(removal.labels),
        "classifiers": [use._asdict() for use in removal.classifiers_using],
        "kept": [source.address for source in removal.spared],
        "kept_out": [source.address for source in removal.kept_out],
        "items": [{"kind": item.kind.name, "path": item.path} for item in label_folders + removal.items],
        "dry_run": dry_run,
    }


def _delete(storage: Storage, removal: _Removal) -> None:
    """Delete in an order that is safe to interrupt.

    Deleting a source's record is the commit. Before that its clips are still whole, and after it no repair finds them.
    """
    if removal.kept_out:
        keeping_out.keep_out(storage, removal.kept_out)
    if removal.sources or any(item.clip for item in removal.items):
        storage.delete_files(list(storage.drafts()))  # A half-written pack, record or report belongs to no item.
    if removal.sources:
        with suppress(OSError):  # The disk may be full.
            storage.write_groups()  # The store then remembers its frame size even if no clip is left.
    for item in removal.items:
        if item.clip is None and "clip" in item.kind.made_from:  # It is made from many clips, as the report is.
            storage.delete(item)
        elif item.kind == FRAMES:
            storage.withdraw(item)
    for source in removal.sources:
        storage.delete_source_record(source_path(source.name))
    delete_labels(storage, removal.labels, removal.sources)
    for item in removal.items:
        storage.delete(item)
