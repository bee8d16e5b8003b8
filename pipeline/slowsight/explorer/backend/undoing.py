"""Taking back changes of zones and metadata, each of which is one entry of a journal."""

import threading
from typing import Any, Literal, TypeAlias

from slowsight.explorer.backend.held import HeldStore
from slowsight.store.journal import Journal
from slowsight.store.metadata import metadata_journal
from slowsight.store.zones import zone_journal

Subject: TypeAlias = Literal["zones", "metadata"]

_MOST_UNDONE = 100  # So many changes can be made again.


class Undoing:
    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._undone: dict[tuple[Subject, str], Any] = {}
        self._lock = threading.Lock()

    def undo(self, subject: Subject, entry: str) -> bool:
        """Take back a change, as though it had never been made. Return whether it was still there."""
        journal = self._journal(subject)
        with self._lock:
            change = journal.by_name().get(entry)
            if change is None:
                return False
            journal.delete(entry)
            self._undone[subject, entry] = change
            for oldest in list(self._undone)[:-_MOST_UNDONE]:
                del self._undone[oldest]
        return True

    def redo(self, subject: Subject, entry: str) -> str | None:
        """Make an undone change again, and return the name of its new entry, or None if it is no longer known."""
        with self._lock:
            change = self._undone.get((subject, entry))
            if change is None:
                return None
            new_entry = self._journal(subject).append(change)
            del self._undone[subject, entry]
        return new_entry

    def _journal(self, subject: Subject) -> Journal[Any]:
        storage = self._store.existing_storage()
        return zone_journal(storage) if subject == "zones" else metadata_journal(storage)
