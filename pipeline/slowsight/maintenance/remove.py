"""Take sources out of a store, with their clips and embeddings."""

from collections.abc import Sequence
from typing import Any

from slowsight.corpus.vanished import vanished_among
from slowsight.errors import SettingsError
from slowsight.store.records import SourceRecord, short_hash
from slowsight.store.storage import Storage


def remove(store: Storage, names: Sequence[str], vanished: bool, dry_run: bool) -> dict[str, Any]:
    """Remove the sources of these names or clips, and with ``vanished`` all that have. Models stay."""
    sources = store.sources()
    chosen = {source.name: source for source in _named(store, sources, names)}
    if vanished:
        chosen |= {source.name: source for source in vanished_among(sources)}
    ids = {short_hash(clip.name) for source in chosen.values() for clip in source.clips}
    if not dry_run:
        # A record without clips stands in until the data is gone, so that repair brings back no half of it.
        for source in chosen.values():
            store.commit_source(source.model_copy(update={"clips": [], "failure": "its removal was interrupted"}))
        embeddings = [f"embeddings/{model}" for model in store.models()]
        for folder in (*(f"records/{folder}" for folder in embeddings), *embeddings, "clips"):
            for name in store.files.names(folder):
                if name.partition("-")[0] in ids:
                    store.discard(f"{folder}/{name}")
        for name in chosen:
            store.discard(f"records/sources/{short_hash(name)}.json")
    return {
        "sources": [source.address for source in chosen.values()],
        "clips": [clip.name for source in chosen.values() for clip in source.clips],
        "dry_run": dry_run,
    }


def _named(store: Storage, sources: Sequence[SourceRecord], names: Sequence[str]) -> list[SourceRecord]:
    by_name = {key: source for source in sources for key in (source.name, source.address)}
    by_clip = {clip.name: source for source in sources for clip in source.clips}
    for name in names:
        if name not in by_name:
            by_name[name] = source = by_clip[store.clip(name).name]
            if len(source.clips) > 1:
                raise SettingsError(f"{name} is one of {len(source.clips)} clips, which go together as {source.name}.")
    return [by_name[name] for name in names]
