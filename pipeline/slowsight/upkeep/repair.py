"""What `verify --repair` does about damaged data. The table of kinds says how each comes back."""

from functools import partial

from slowsight.core.logs import log
from slowsight.store.arrays import Writer
from slowsight.store.clip_folders import clip_attributes
from slowsight.store.kinds import FRAMES, MODEL, Item, Rebuild
from slowsight.store.records import FROM_ELSEWHERE, UNKNOWN_SIZE, ClipRecord, Pointer, SourceRecord
from slowsight.store.storage import Storage
from slowsight.upkeep.damage import Fix


def fix_for(item: Item, clip: ClipRecord | None) -> Fix | None:
    """Return the fix that makes the next run rebuild a damaged item, or None if no run can."""
    if item.kind.rebuild in (Rebuild.FROM_STORE, Rebuild.DISPENSABLE):
        return partial(Storage.delete, item=item)
    if item.kind.rebuild is Rebuild.FROM_SOURCE and clip:  # What is left stays, since the source may be gone.
        return partial(_mark_damaged, clip=clip)
    return None


def _mark_damaged(storage: Storage, clip: ClipRecord) -> None:
    """Mark a clip's source to be read again."""
    for source in storage.sources():
        has_clip = any(other.name == clip.name for other in source.clips)
        if has_clip and not source.damaged:
            storage.commit_source(source.model_copy(update={"damaged": True}))


def unmark_damaged(storage: Storage, source: SourceRecord) -> None:
    storage.commit_source(source.model_copy(update={"damaged": False}))


def withdraw_model(storage: Storage, model: str) -> None:
    """Stop using a model. If it is the newest in use, the next run fits one with its settings. Its files stay."""
    pointer = storage.pointer()
    record = storage.models().get(model)
    settings = pointer.rebuild
    if not settings:
        settings = record.settings if record else None

    if record and record.recipe == FROM_ELSEWHERE and model in pointer.models:
        log.warning("Model %s came from elsewhere. Give it to `slowsight use` again, or the next run fits one.", model)
    if model == pointer.next:
        storage.point(Pointer(current=pointer.current, rebuild=settings))
    elif model == pointer.current and pointer.next:
        storage.point(Pointer(current=pointer.next))
    elif model == pointer.current:
        storage.point(Pointer(current=None, rebuild=settings))
    storage.delete_files([MODEL.of(model=model).record])


def restore_record(storage: Storage, item: Item) -> None:
    """Make whole data count again."""
    if item.record:
        storage.commit(item, storage.attributes(item) or {"restored": True})  # An empty record counts as damaged.
    else:
        storage.write_attributes(item)


def describe_clip(storage: Storage, source: str, clip: ClipRecord) -> None:
    """Write a clip's group again, from the record of the source of this name."""
    record = storage.source(source)
    if record is None:
        return
    if record.failure:  # The record holds the state of the file that failed, and not of the one that gave this clip.
        record = record.model_copy(update={"size": UNKNOWN_SIZE})
    storage.write_attributes(FRAMES.of(clip), clip_attributes(clip, record, len(record.clips)))


def correct_clip(storage: Storage, source: str, clip: ClipRecord) -> None:
    """Put a clip, as its group describes it, into the record of the source of this name."""
    record = storage.source(source)
    if record is None:
        return
    clips = [clip if recorded.name == clip.name else recorded for recorded in record.clips]
    storage.commit_source(record.model_copy(update={"clips": clips}))


def describe_arrays(storage: Storage, clip: ClipRecord) -> None:
    """Write the metadata of a clip's arrays again."""
    for writer in writers_of(storage, clip):
        writer.finish(clip.frames)


def writers_of(storage: Storage, clip: ClipRecord) -> tuple[Writer, Writer]:
    """Return the writers that wrote a clip's frames and its times."""
    item = FRAMES.of(clip)
    frames_writer = storage.frames_writer(item, clip.shape, clip.reading.shard_frames)
    return frames_writer, storage.times_writer(item, clip.frames)
