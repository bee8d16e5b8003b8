"""Withdraw what is damaged, for the next run to rebuild, and make lost records again."""

from collections.abc import Sequence
from contextlib import suppress

from slowsight.errors import DamagedStoreError
from slowsight.maintenance.verify import Damage
from slowsight.store.records import ClipRecord, Pointer, SourceRecord, short_hash
from slowsight.store.storage import Storage


def repair(store: Storage, damage: Sequence[Damage]) -> None:
    """Damaged frames stay until their source has been read again, since it may be gone."""

    def places(kind: str) -> set[str]:
        return {item.place for item in damage if item.kind == kind}

    for place in places("record") | places("background"):
        store.discard(place)
    for place in places("embedding"):
        store.discard(f"records/embeddings/{place}.json")
        store.discard(f"embeddings/{place}")
    sources, sick = store.sources(), places("frames")
    for source in sources:
        if source.name in sick:
            store.commit_source(source.model_copy(update={"damaged": True}))
    for source in unrecorded(store, sources):
        store.commit_source(source)
    _withdraw_models(store, places("model"))


def _withdraw_models(store: Storage, damaged: set[str]) -> None:
    records, before = store.models(), store.pointer()
    named = [model for model in (before.current, before.next) if model]
    if not named and not before.rebuild:  # The pointer was lost, or there has been no fit.
        named = list(records)[-1:]
    if sound := [model for model in named if model in records and model not in damaged]:
        store.point(Pointer(current=sound[0], next=sound[1] if len(sound) > 1 else None))
    elif named:
        store.point(Pointer(rebuild=records.get(named[-1], {}).get("settings")))
    for model in damaged:
        store.discard(f"records/models/{model}.json")


def unrecorded(store: Storage, sources: Sequence[SourceRecord]) -> list[SourceRecord]:
    """Records for the whole clips whose source has none, from what the clips say of themselves.

    Their sources may be gone, so that these are the only copies. A size of -1 has any that remains read again.
    """
    names = {source.name for source in sources}
    ids = {short_hash(clip.name) for source in sources for clip in source.clips}
    found: dict[str, SourceRecord] = {}
    for folder in store.files.names("clips"):
        if folder == "zarr.json" or folder.partition("-")[0] in ids:
            continue
        with suppress(DamagedStoreError, KeyError, ValueError):  # It is not whole.
            attributes = store.attributes(f"clips/{folder}")
            clips = [ClipRecord.model_validate(attributes)]
            source = SourceRecord(**attributes["source"], size=-1, modified=0, hash="", options={}, clips=clips)
            other = found.setdefault(source.name, source)
            if source.generation > other.generation:
                found[source.name] = source
            elif source.generation == other.generation and clips[0].name not in (clip.name for clip in other.clips):
                other.clips.extend(clips)
    return [source for name, source in found.items() if name not in names]
