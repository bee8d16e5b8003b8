"""`Journal`: the user's own work, as a folder of entries that are each written once and need no lock.

A journal's kind has ``rebuild=Rebuild.NEVER`` and ``files=JOURNAL_FILE``. Its entries are applied in turn. An entry
comes after all that its writer could see, whatever the clocks say, and no writer can lose another's.
"""

import uuid
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from slowsight.core.errors import DamagedStoreError
from slowsight.store import root
from slowsight.store.files import json_object
from slowsight.store.kinds import Item, is_ours
from slowsight.store.records import validated
from slowsight.store.storage import Storage

Entry = TypeVar("Entry", bound=BaseModel)


@dataclass(frozen=True)
class Journal(Generic[Entry]):
    """The entries of one type in one item's folder."""

    storage: Storage
    folder: Item
    entry_type: type[Entry]

    def names(self) -> list[str]:
        """Return the names of the entries' files, oldest first. They change whenever an entry is added."""
        return [name for name in self.storage.files.names(self.folder.path) if is_ours(f"{self.folder.path}/{name}")]

    def entries(self) -> list[Entry]:
        """Return the entries, oldest first. Raise if one is damaged, since those before it may no longer hold."""
        return list(self.by_name().values())

    def by_name(self) -> dict[str, Entry]:
        """Return `entries` by the names of their files."""
        entries = {}
        for path, content in self.storage.files.read_folder(self.folder.path, is_ours).items():
            entry = validated(self.entry_type, json_object(content))
            if entry is None:
                raise DamagedStoreError(
                    f"{self.storage.files.url(path)} is damaged. It holds some of your {self.folder.kind.name}. "
                    "Put it back from a backup, or delete it and give them again."
                )
            entries[path.rpartition("/")[2]] = entry
        return entries

    def delete(self, name: str) -> None:
        """Take back an entry."""
        paths = [f"{self.folder.path}/{name}"]
        with self.storage.explaining_write_errors():
            self.storage.files.remove(paths)
            self.storage.files.flush_folders_of(paths)

    def append(self, entry: Entry) -> str:
        """Add an entry, whole or not at all, and return its name. A store of an earlier format is marked as today's."""
        names = self.names()
        last_turn = int(names[-1].partition("-")[0]) if names else 0
        name = f"{last_turn + 1:08}-{uuid.uuid4().hex[:12]}.json"
        with self.storage.explaining_write_errors():
            root.write_mark(self.storage.files)
            self.storage.write_json(self.folder, name, entry.model_dump(mode="json", exclude_defaults=True))
        return name
