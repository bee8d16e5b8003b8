"""Take sources out of a store, with everything that was made from their clips."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from slowsight.corpus.names import ClipNames, spelling
from slowsight.corpus.vanished import certainly_deleted, found_in, vanished_among
from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.media import discovery, listing
from slowsight.store import kinds
from slowsight.store.kinds import FRAMES, Item, Rebuild
from slowsight.store.records import SourceRecord, short_hash
from slowsight.store.storage import Storage, source_path
from slowsight.store.unnamed import Unnamed, sort_unnamed
from slowsight.text import count, some


def remove(storage: Storage, names: Sequence[str], vanished: bool, dry_run: bool) -> dict[str, Any]:
    """Remove the sources of these names or clips. Models stay.

    With ``vanished``, also remove the sources that were certainly deleted, and those that have vanished from any
    folder among the names. Nothing has to be written, so that this works on a full disk.
    """
    sources = storage.source_records()[0]
    unnamed = sort_unnamed(storage, sources)
    chosen, folders, resumed = _chosen(sources, names, vanished, {item.clip for item in unnamed.unfinished})
    spared = []
    if vanished:
        gone = vanished_among(sources)
        named = [source for source in gone if any(discovery.covers(folder, [source.address]) for folder in folders)]
        chosen |= {source.name: source for source in (*certainly_deleted(gone), *named)}
        spared = _spared([source for source in gone if source.name not in chosen])
    items = _items(storage, list(chosen.values()), resumed, unnamed) if chosen or resumed else []
    if items and not dry_run:
        with suppress(OSError):  # The store then remembers its frame size even if no clip is left.
            storage.write_groups()
    if not dry_run:
        _delete(storage, list(chosen), items)
    return {
        "sources": [source.address for source in chosen.values()],
        "clips": [clip.name for source in chosen.values() for clip in source.clips],
        "kept": spared,
        "items": [{"kind": item.kind.name, "path": item.path} for item in items],
        "dry_run": dry_run,
    }


def _chosen(
    sources: Sequence[SourceRecord], names: Sequence[str], vanished: bool, unfinished: set[str | None]
) -> tuple[dict[str, SourceRecord], list[str], set[str]]:
    """Sort the names into sources, folders of sources, and the ids of clips whose removal was interrupted."""
    exact = {key: source for source in sources for key in (source.name, source.address)}
    spelled: dict[str, list[SourceRecord]] = {}
    for key, source in exact.items():
        spelled.setdefault(spelling(key), []).append(source)
    by_clip, clips = {clip.name: source for source in sources for clip in source.clips}, ClipNames(sources)
    chosen, folders, resumed = {}, [], set()
    for name in names:
        found = [exact[name]] if name in exact else spelled.get(spelling(name))
        if len(found := found or spelled.get(spelling(listing.address_of(name)), [])) == 1:
            chosen[found[0].name] = found[0]
        elif short_hash(name) in unfinished and name not in by_clip:
            resumed.add(short_hash(name))
        elif name and not clips.matching(name) and discovery.covers(name, [source.address for source in sources]):
            if not vanished:
                raise SettingsError(f"{name} is a folder or a pattern. Name clips, or add --vanished for those gone.")
            folders.append(name)
        elif len((source := by_clip[clips.one(name).name]).clips) > 1:
            raise SettingsError(f"{name} is one of {len(source.clips)} clips, which go together as {source.name}.")
        else:
            chosen[source.name] = source
    return chosen, folders, resumed


def _spared(sources: list[SourceRecord]) -> list[str]:
    if sources:
        log.warning(
            "Kept %s whose folder is empty or missing, as it would be if a disk were not mounted: %s. If they are gone "
            "for good, name the folder: `slowsight remove --vanished FOLDER`. They were found in %s.",
            count(len(sources), "vanished source"),
            some([source.name for source in sources]),
            some(sorted(set(map(found_in, sources)))),
        )
    return [source.address for source in sources]


def _items(storage: Storage, sources: list[SourceRecord], resumed: set[str], unnamed: Unnamed) -> list[Item]:
    """Return all that was made from any version of the sources' clips. Derived data comes before what it is made of."""
    names = {source.name for source in sources}
    ids = {clip.id for source in sources for clip in source.clips} | resumed | set(map(short_hash, names))
    ids |= {str(item.clip) for item, name in unnamed.source_names.items() if name in names}
    # Another source's only copy may lie under the same clip's name.
    staying = (*unnamed.displaced, *(source for source in storage.source_records()[0] if source.name not in names))
    others = {(item.clip, item.version) for item, name in unnamed.source_names.items() if name not in names}
    others |= {(clip.id, clip.version) for source in staying for clip in source.clips}
    return [
        item
        for kind in reversed(kinds.KINDS)
        if "clip" in kind.made_from and not kind.inside_clip
        for item in sorted(storage.find(kind), key=lambda item: item.path)
        if (item.clip in ids if item.clip else kind.rebuild is not Rebuild.NEVER)
        and (item.clip, item.version) not in others
    ]


def _delete(storage: Storage, names: list[str], items: list[Item]) -> None:
    """Deleting a source's record is the commit. Before it the clip is still whole, and after it no repair finds it."""
    for item in items:
        if item.clip is None:  # Made from all clips, as the report is.
            storage.delete(item)
        elif item.kind is FRAMES:
            storage.withdraw(item)
    for name in names:
        storage.delete_source_record(source_path(name))
    for item in items:
        storage.delete(item)
