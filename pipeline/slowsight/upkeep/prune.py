"""Delete old models and leftovers. Only this and `remove` delete what a run completed."""

from collections.abc import Mapping
from typing import NamedTuple

from slowsight.core.errors import DamagedStoreError
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.features.registry import current_tags
from slowsight.store import kinds
from slowsight.store.kinds import FEATURES, FINGERPRINT, FRAMES, MODEL, SKETCH, SKETCH_VERSION, Item, Rebuild
from slowsight.store.orphans import find_orphans
from slowsight.store.storage import Storage
from slowsight.upkeep.encoders import spent_vectors
from slowsight.upkeep.label_inventory import LabelInventory
from slowsight.upkeep.records import is_whole_model, named_models

_INTERRUPTED = "left by an interrupted run"


class _Unwanted(NamedTuple):
    item: Item
    reason: str


class PrunedItem(NamedTuple):
    """One row of what `prune` deleted. The fields are named as in its JSON."""

    kind: str
    path: str
    reason: str
    files: int
    bytes: int

    @classmethod
    def of(cls, item: Item, reason: str, sizes: Mapping[str, int]) -> "PrunedItem":
        """Return the row for an item whose deleted files have these sizes."""
        return cls(item.kind.name, item.path, reason, len(sizes), sum(sizes.values()))


class Pruned(NamedTuple):
    """The old models that `prune` deleted, and everything that went."""

    models: list[str]
    items: list[PrunedItem]


def prune(storage: Storage, keep: int, dry_run: bool) -> Pruned:
    """Delete what a store no longer needs, and say what that was.

    It keeps the current model, a refit under way, the ``keep`` newest others, and every clip's present version. It also
    keeps each model that a kept classifier was learned with, and labelled footage that no run has looked for yet.
    Where a record is lost or damaged, all that it may have named is kept too. Nothing is written, so that this works
    on a full disk.
    """
    inventory = LabelInventory.read(storage, storage.source_records().sound)
    old_models = _unused_by_classifiers(_old_models(storage, keep), inventory)
    drafts = storage.drafts()
    loose_drafts = dict(drafts)  # Those that are not listed with an item.

    pruned = []
    for item, reason in _Needs(storage, old_models, inventory).unwanted():
        sizes = storage.own_files(item)
        if sizes:
            pruned.append(PrunedItem.of(item, reason, sizes))
        for name in sizes:
            loose_drafts.pop(name, None)
        if not dry_run:
            storage.delete(item)

    pruned += [PrunedItem("draft", name, _INTERRUPTED, 1, size) for name, size in sorted(loose_drafts.items())]
    if not dry_run:
        storage.delete_files(list(drafts))
    return Pruned(old_models, pruned)


def _old_models(storage: Storage, keep: int) -> list[str]:
    """Return the models that are not in use, but for the ``keep`` newest.

    No model is old unless the store certainly has a current one that can be used.
    """
    try:
        pointer = storage.pointer()
    except DamagedStoreError:
        return []
    recorded = storage.model_records().sound
    if pointer.current not in recorded or not is_whole_model(storage, MODEL.of(model=pointer.current)):
        return []
    unused = [model for model in recorded if model not in pointer.models]
    return unused[: max(len(unused) - keep, 0)]


def _unused_by_classifiers(models: list[str], inventory: LabelInventory) -> list[str]:
    used = set()
    for classifier in inventory.classifiers:
        if classifier.model in models:
            log.info(
                "Model %s stays, because the classifier %s uses it.", classifier.model, short_list([classifier.name])
            )
            used.add(classifier.model)
    return [model for model in models if model not in used]


class _Needs:
    """The clips, models and fingerprints that a store still needs, and so which items it does not."""

    def __init__(self, storage: Storage, old_models: list[str], inventory: LabelInventory) -> None:
        self._storage = storage
        self._old_models = old_models
        self._unused_fingerprints = set(inventory.unused_fingerprints())

        sources = storage.source_records().sound
        self._orphans = find_orphans(storage, sources)
        recorded_frames = {FRAMES.of(clip) for source in sources for clip in source.clips}
        self._frames = recorded_frames | self._orphans.kept | inventory.frames_still_needed()
        self._clip_ids = {item.clip for item in self._frames}
        self._clip_versions = {(item.clip, item.version) for item in self._frames}

        self._spent_vectors = spent_vectors(storage)
        self._models = named_models(storage)
        for item in storage.find(MODEL):
            if storage.is_committed(item) or is_whole_model(storage, item):
                self._models.add(item.fields["model"])

    def unwanted(self) -> list[_Unwanted]:
        """Return each unwanted item with the reason. Derived data comes before what it is made from."""
        storage = self._storage
        prunable = [kind for kind in reversed(kinds.KINDS) if not (kind.rebuild is Rebuild.NEVER or kind.inside_clip)]
        recorded = set[Item]().union(*storage.files.each(storage.recorded, (kind for kind in prunable if kind.record)))
        unwanted = []
        for item in storage.find_all(prunable):
            reason = self._reason_to_delete(item, is_recorded=item in recorded)
            if reason:
                unwanted.append(_Unwanted(item, reason))
        return unwanted

    def _reason_to_delete(self, item: Item, is_recorded: bool) -> str | None:
        kind = item.kind
        if kind.rebuild is Rebuild.NOT_NEEDED:
            return _INTERRUPTED
        if item.model in self._old_models:
            return f"of the old model {item.model}"
        if item.model and item.model not in self._models:
            return "of a model that is unfinished or was withdrawn"
        if kind == FEATURES and item.fields["sources"] not in current_tags():
            return "of another version of its sources"
        if kind == SKETCH and int(item.fields["rule"]) != SKETCH_VERSION:
            return "made by another rule"
        if item in self._spent_vectors:
            return self._spent_vectors[item]
        if item in self._unused_fingerprints:
            return "of footage whose labels were moved or removed"
        if kind == FINGERPRINT and not self._storage.is_committed(item):
            return _INTERRUPTED
        if item in self._orphans.replaced and item not in self._frames:
            return f"of an earlier version of {self._orphans.source_names[item]}"
        if item.clip and not self._needs_clip_of(item):
            return _INTERRUPTED if kind == FRAMES else "of a clip that was replaced or removed"
        lacks_record = bool(kind.record) and kind != MODEL and not is_recorded
        if lacks_record and not self._storage.has_all_shards(item):  # If it is whole, its record may have been lost.
            return _INTERRUPTED
        return None

    def _needs_clip_of(self, item: Item) -> bool:
        if item.version is None:
            return item.clip in self._clip_ids
        return (item.clip, item.version) in self._clip_versions
