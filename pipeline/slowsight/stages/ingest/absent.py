"""Knowing a stored source again after it has been moved, renamed or copied."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from slowsight.corpus.vanished import vanished_among
from slowsight.sources.sources import Source
from slowsight.store.records import SourceRecord


class AbsentRecords:
    """The records of the sources that this run did not find at their addresses."""

    def __init__(self, records: Sequence[SourceRecord]) -> None:
        self.vanished = {record.name: record for record in vanished_among(records)}
        self._by_name = {record.name: record for record in records}
        self._sizes = {record.size for record in records}
        self._vanished_by_hash: dict[str | None, list[SourceRecord]] = defaultdict(list)
        for record in self.vanished.values():
            self._vanished_by_hash[record.hash].append(record)

    def claim(self, source: Source, content: Callable[[], str | None]) -> SourceRecord | None:
        """Take the record of the source that this one seems to be: moved, or copied under the same name."""
        if source.size not in self._sizes:
            return None
        record = self._with_same_name(source, content) or self._vanished_with_hash(content())
        if record:
            del self._by_name[record.name]
            self.vanished.pop(record.name, None)
        return record

    def _with_same_name(self, source: Source, content: Callable[[], str | None]) -> SourceRecord | None:
        folder = source.address.removesuffix(source.name).rstrip("/").rpartition("/")[2]
        record = self._by_name.get(f"{folder}/{source.name}") or self._by_name.get(source.name)
        if record is None:
            return None
        was_moved = record.name in self.vanished and source.stamp and source.stamp == record.stamp
        return record if was_moved or record.hash == content() else None

    def _vanished_with_hash(self, content_hash: str | None) -> SourceRecord | None:
        unclaimed = (record for record in self._vanished_by_hash[content_hash] if record.name in self.vanished)
        return next(unclaimed, None)
