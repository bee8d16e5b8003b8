"""The records of the index. It is made of parts, each of which holds the runs of some whole clips."""

from typing import NamedTuple

from slowsight.store.kinds import INDEX, Item
from slowsight.store.records import short_hash
from slowsight.store.storage import Storage


class Entry(NamedTuple):
    """One version of a clip, and how many runs it has."""

    clip: str
    version: str
    runs: int


class Part(NamedTuple):
    """The rows of its arrays are the runs of its entries, in turn. It is named by a hash of those entries."""

    item: Item
    entries: list[Entry]

    @classmethod
    def of(cls, model_id: str, entries: list[Entry]) -> "Part":
        return cls(INDEX.of(model=model_id, part=short_hash(entries)), entries)

    @property
    def runs(self) -> int:
        return sum(entry.runs for entry in self.entries)

    @property
    def record(self) -> dict[str, list[Entry]]:
        return {"entries": self.entries}


def read_part(storage: Storage, item: Item) -> Part | None:
    """Return a part, or None if its record is missing or does not match its name."""
    entries = (storage.record(item) or {}).get("entries")
    return (
        Part(item, list(map(Entry._make, entries))) if entries and short_hash(entries) == item.fields["part"] else None
    )


def parts(storage: Storage, model_id: str) -> list[Part]:
    """Return the parts that have a sound record."""
    items = sorted(storage.recorded(INDEX, model=model_id))
    return list(filter(None, storage.files.each(lambda item: read_part(storage, item), items)))


def may_hold(storage: Storage, item: Item, clip_ids: set[str]) -> bool:
    """Return whether a part has runs of any of these clips, or does not say which it has."""
    return not (part := read_part(storage, item)) or any(entry.clip in clip_ids for entry in part.entries)
