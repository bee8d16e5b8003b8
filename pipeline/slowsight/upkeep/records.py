"""Find the records that are lost or damaged, and make them again from what the data says of itself."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from slowsight.core.errors import DamagedStoreError, SettingsError, StoreError
from slowsight.core.logs import log
from slowsight.corpus import models
from slowsight.corpus.corpus import Corpus
from slowsight.settings.fitting import FitSettings
from slowsight.store import arrivals, kinds, root
from slowsight.store.clip_folders import clip_attributes
from slowsight.store.kinds import CHECKSUMS, EMBEDDING_GROUP, FRAMES, MODEL, SCENE, TRACK, Item
from slowsight.store.orphans import find_orphans
from slowsight.store.records import ClipRecord, ModelRecord, Pointer, SourceRecord, taken_names, unused_name, validated
from slowsight.store.storage import Storage, source_path
from slowsight.upkeep.damage import RECORD, Damage, Fix, apply_fixes


def restore_records(storage: Storage) -> list[str]:
    """Put back the records that a run depends on, and return what was wrong. It reads no frames."""
    damages = damaged_records(storage, quick=True)
    apply_fixes(storage, damages)
    if storage.was_cut_short("ingest"):
        for source in find_orphans(storage, storage.sources(), quick=True).uncommitted:
            storage.commit_source(source)
    storage.write_groups()
    return [damage.reason for damage in damages]


def damaged_records(storage: Storage, *, quick: bool = False) -> list[Damage]:
    """Return what is wrong with the records, in the order in which to fix it.

    ``quick`` does not look at other versions of the clips that have a record, nor into models that have one.
    """
    damages = [*_check_groups(storage), *_check_sources(storage, quick), *_check_models(storage)]
    if not quick:
        damages += _check_model_settings(storage)
    return [*damages, *_check_pointer(storage)]


def _lost_record(storage: Storage, path: str, subject: str, fix: Fix) -> Damage:
    """Return the damage of a record that is missing or unreadable. ``subject`` begins the sentence that says so."""
    name = path.removeprefix("records/").removesuffix(".json")
    state = "damaged" if storage.files.exists(path) else "missing"
    return Damage(RECORD, name, f"{subject} is {state} ({path})", fix)


# Zarr groups


def _check_groups(storage: Storage) -> Iterator[Damage]:
    files = storage.files
    if not root.stated_format(files) or not root.is_group(files, kinds.ROOT):
        yield _lost_record(storage, kinds.ROOT, "The store's root group", _restore_root)
    groups = [kinds.CLIPS_GROUP, kinds.MODELS_GROUP, kinds.EMBEDDINGS_GROUP]
    groups += sorted(EMBEDDING_GROUP.of(model=model).path for model in _stored_models(storage))
    for name, is_sound in zip(groups, files.each(partial(root.is_group, files), groups), strict=True):
        if not is_sound and root.has_members(files, name):
            yield _lost_record(storage, name, "A Zarr group", partial(_restore_group, name=name))


def _restore_root(storage: Storage) -> None:
    root.write_mark(storage.files)


def _restore_group(storage: Storage, name: str) -> None:
    root.update_group(storage.files, name, {})


# Sources


def _check_sources(storage: Storage, quick: bool) -> Iterator[Damage]:
    records = storage.source_records()
    orphans = find_orphans(storage, records.sound, quick=quick)
    for source in orphans.lost:
        put_back = partial(Storage.commit_source, source=source)
        yield _lost_record(storage, source_path(source.name), f"The record of {source.name}", put_back)

    restorable = {source_path(source.name) for source in orphans.lost}
    for path in sorted(set(records.damaged) - restorable):
        yield _lost_record(storage, path, "The record of a source", partial(Storage.delete_source_record, path=path))

    for source in orphans.displaced:
        reason = f"The record of {source.address} is missing, and another source has taken its name, {source.name}"
        yield Damage(RECORD, source.name, reason, partial(_restore_under_new_name, source=source))


def _restore_under_new_name(storage: Storage, source: SourceRecord) -> None:
    """Put back a source whose name is taken.

    A clip's folder is named after the clip, so the frames are copied. `prune` then deletes the old folders.
    """
    new_name = unused_name(source.name, taken_names(storage.sources()))
    new_clips = [_renamed(clip, new_name + clip.name.removeprefix(source.name)) for clip in source.clips]
    new_source = source.model_copy(update={"name": new_name, "clips": new_clips})
    for old_clip, new_clip in zip(source.clips, new_clips, strict=True):
        for kind in (SCENE, TRACK, CHECKSUMS):
            if storage.is_committed(kind.of(old_clip)):
                storage.copy_arrays(kind.of(old_clip), kind.of(new_clip))
                storage.write_attributes(kind.of(new_clip), storage.attributes(kind.of(old_clip)))
        storage.copy_arrays(FRAMES.of(old_clip), FRAMES.of(new_clip))
        storage.write_attributes(FRAMES.of(new_clip), clip_attributes(new_clip, new_source, len(new_clips)))

    arrivals.note(storage, {new_name: ""})
    storage.commit_source(new_source)
    for old_clip in source.clips:
        storage.withdraw(FRAMES.of(old_clip))
    log.warning("The frames of %s are stored again as %s.", source.address, new_name)


def _renamed(clip: ClipRecord, name: str) -> ClipRecord:
    # `model_copy` would keep the id that was cached for the old name.
    return ClipRecord.model_validate(clip.model_dump() | {"name": name})


# Models


def is_whole_model(storage: Storage, item: Item) -> bool:
    """Return whether a model can be read and matches its id, whether or not it has a record."""
    try:
        models.read(storage, item.fields["model"])
    except DamagedStoreError:
        return False
    return True


def named_models(storage: Storage) -> set[str]:
    """Return the current model and the next one, by the pointer or else by its copy."""
    try:
        return storage.pointer().models
    except DamagedStoreError:
        copy = storage.pointer_copy()
        return copy.models if copy else set()


def _stored_models(storage: Storage) -> set[str]:
    """Return the ids of the models that have data or a record."""
    return {item.fields["model"] for item in storage.find(MODEL)}


def _check_models(storage: Storage) -> Iterator[Damage]:
    records = storage.model_records()
    for model in sorted(_stored_models(storage) - records.sound.keys()):
        item = MODEL.of(model=model)
        subject = f"The record of model {model}"
        is_record_damaged = item in records.damaged
        if is_whole_model(storage, item):
            # A fit that was cut short may have written a whole model and not yet its record.
            if is_record_damaged or model in named_models(storage) or not storage.was_cut_short("fit"):
                yield _lost_record(storage, item.record, subject, partial(_restore_model, item=item))
        elif is_record_damaged:
            yield _lost_record(storage, item.record, subject, partial(Storage.delete_files, names=[item.record]))


def _check_model_settings(storage: Storage) -> Iterator[Damage]:
    """Check each record's settings against the model's own. A lost model is fitted again by those of its record."""
    for model, record in storage.model_records().sound.items():
        item = MODEL.of(model=model)
        settings = _described_settings(storage, item)
        if settings is not None and not _are_same_settings(record.settings, settings) and is_whole_model(storage, item):
            mended = record.model_copy(update={"settings": settings})
            fix = partial(_write_model_record, item=item, record=mended)
            yield _lost_record(storage, item.record, f"The record of model {model}", fix)


def _described_settings(storage: Storage, item: Item) -> dict[str, Any] | None:
    """Return the settings in a model's description, or None if they cannot be read."""
    match root.group_attributes(storage.files, item.group):
        case {"description": {"settings": dict(settings)}}:
            return settings
    return None


def _are_same_settings(recorded: dict[str, Any], described: dict[str, Any]) -> bool:
    try:
        return FitSettings.parse(recorded) == FitSettings.parse(described)
    except SettingsError:
        return False


def _write_model_record(storage: Storage, item: Item, record: ModelRecord) -> None:
    storage.commit(item, record.model_dump())


def _restore_model(storage: Storage, item: Item) -> None:
    attributes = storage.attributes(item)
    record = validated(ModelRecord, attributes.get("record"))
    if record is None:  # Release 0.1.0 kept no copy of the record.
        created = datetime.fromtimestamp(storage.files.modified(item.group), UTC).isoformat()
        record = ModelRecord(created=created, recipe="", settings=attributes["description"]["settings"])
    _write_model_record(storage, item, record)

    try:
        pointer = storage.pointer()
    except DamagedStoreError:
        return  # The pointer is restored next.
    if pointer.rebuild != record.settings:
        return
    # The model was withdrawn as damaged, and its files have been put back. It needs no refit.
    if pointer.current:
        storage.point(Pointer(current=pointer.current, next=item.model))
    else:
        storage.point(Pointer(current=item.model))


# The pointer to the current model


def _check_pointer(storage: Storage) -> Iterator[Damage]:
    if not _is_pointer_sound(storage):
        yield _lost_record(storage, kinds.POINTER, "The record of which model is current", _restore_pointer)


def _is_pointer_sound(storage: Storage) -> bool:
    try:
        pointer = storage.pointer()
    except DamagedStoreError:
        return False
    # A pointer to a model of which there is no trace is itself what is wrong, unless its copy agrees.
    if not _names_only(pointer, _stored_models(storage)) and pointer != storage.pointer_copy():
        return False
    return storage.files.exists(kinds.POINTER) or not storage.recorded(MODEL)


def _names_only(pointer: Pointer, model_ids: Iterable[str]) -> bool:
    return {pointer.current, pointer.next} <= {None, *model_ids}


def _restore_pointer(storage: Storage) -> None:
    """Put back the pointer's copy. Without one, make current the newest model that has embedded every clip."""
    model_ids = list(storage.models())
    copy = storage.pointer_copy()
    if copy and _names_only(copy, model_ids):
        storage.point(copy)
        return
    if not model_ids:
        storage.point(Pointer(current=None))
        return

    newest = model_ids[-1]
    embedded = (model for model in reversed(model_ids) if _is_fully_embedded(storage, model))
    current = next(embedded, newest)
    storage.point(Pointer(current=current, next=None if current == newest else newest))
    if len(model_ids) > 1:
        log.warning("Nothing says which model was current. It is now %s: `slowsight use` picks another.", current)


def _is_fully_embedded(storage: Storage, model: str) -> bool:
    try:
        _, unembedded = Corpus(storage, model).clips_by_embedding()
    except StoreError:
        return False
    return not unembedded
