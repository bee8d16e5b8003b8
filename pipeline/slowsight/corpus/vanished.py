"""Which of a store's sources are no longer at their addresses."""

from collections.abc import Iterable

from slowsight.media import discovery
from slowsight.store.records import SourceRecord

IN_MEMORY = "array:"


def vanished_among(records: Iterable[SourceRecord]) -> list[SourceRecord]:
    on_disk = [record for record in records if not record.address.startswith(IN_MEMORY)]
    gone = discovery.missing([record.address for record in on_disk])
    return [record for record in on_disk if record.address in gone]
