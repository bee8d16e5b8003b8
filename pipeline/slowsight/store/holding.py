"""A store as a whole: holding its lock, and committing to it only while the lease lasts."""

import errno
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from slowsight.core.atomic import is_disk_full
from slowsight.core.errors import StoreError
from slowsight.store import kinds, root
from slowsight.store.files import Files
from slowsight.store.kinds import MODEL
from slowsight.store.lock import Lock

_COMMIT_RETRIES = 2

# Every run looks at these, most of them several times. Only the holder of the lock changes them, and no worker does.
# A change to the labels may raise the root's format, but a holder that misses that only raises it again.
_HOLDERS_FILES = (
    kinds.ROOT,
    kinds.CLIPS_GROUP,
    kinds.MODELS_GROUP,
    kinds.EMBEDDINGS_GROUP,
    kinds.POINTER,
    kinds.ARRIVALS,
    kinds.REGISTER,
)
_HOLDERS_FOLDERS = (kinds.SOURCES, kinds.RUNS, kinds.MODEL_RECORDS, MODEL.top_folder, kinds.DROPPED.top_folder)


class HeldStore:
    """A store's files, which anyone may read, and to which only the holder of the lock commits."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        self.files = Files(address)
        self.address = self.files.address
        self._lock: Lock | None = None

    def exists(self) -> bool:
        """Return whether there is a store here. Raise if there is something else, or a newer format."""
        return root.holds_store(self.files)

    @contextmanager
    def writing(self, wait: bool = False, *, only_deleting: bool = False) -> Iterator[None]:
        """Create the store if need be, and hold its lock. With ``only_deleting``, this works on a full disk too."""
        with self.explaining_write_errors():
            if not self.exists():
                root.write_mark(self.files)
            with Lock(self.files, wait=wait, only_deleting=only_deleting) as lock:
                self._lock = lock
                try:
                    with self.files.remembering(_HOLDERS_FILES, _HOLDERS_FOLDERS):
                        yield
                finally:
                    self._lock = None
                    self._forget()

    def _forget(self) -> None:
        """Drop what was kept in memory because no other run could change it."""

    @contextmanager
    def explaining_write_errors(self) -> Iterator[None]:
        """Turn the error of a full disk or of a folder that may not be written into one that gives the remedy."""
        try:
            yield
        except OSError as error:
            if is_disk_full(error):
                remedy = "Make room"
            elif error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
                remedy = "Check the path and its permissions"
            else:
                raise
            raise StoreError(
                f"{self.address} cannot be written: {error.strerror}. {remedy} and run again. Finished work is kept."
            ) from error

    def revision(self) -> list[str]:
        """Return something that changes whenever a run takes the store or lets go of it."""
        return self.files.names(kinds.LOCK)

    def edits(self) -> list[str]:
        """Return something that changes with the zones, the metadata and the corrections, which take no lock."""
        folders = [kind.top_folder for kind in (kinds.ZONES, kinds.METADATA, kinds.CORRECTIONS)]
        return [path for paths in self.files.each(self.files.paths, folders) for path in paths]

    @staticmethod
    def has_metadata_changed(earlier_edits: list[str], edits: list[str]) -> bool:
        """Return whether two results of `edits` differ in the metadata."""
        return any(path.startswith(f"{kinds.METADATA.top_folder}/") for path in set(earlier_edits) ^ set(edits))

    def check_lease(self) -> float:
        """Raise unless this run still holds the store. Return the seconds within which a remote commit must be made."""
        assert self._lock, "commits belong inside writing()"
        return self._lock.check()

    def _commit(self, name: str, record: Mapping[str, Any]) -> None:
        """Write a record while the lease holds.

        A write that hangs must not arrive once another run has the store. So it is given up, and tried again.
        """
        for _ in range(_COMMIT_RETRIES):
            with suppress(TimeoutError):
                self.files.write(name, record, self.check_lease())
                return
        self.files.write(name, record, self.check_lease())

    def commit_mark(self, path: str) -> None:
        """Write an empty file, whose presence is all that it says. That takes next to no room on a full disk."""
        self.files.put(path, b"", self.check_lease())

    def delete_files(self, names: Sequence[str]) -> None:
        """Delete files, durably."""
        self.check_lease()
        self.files.remove(names, self.check_lease)
        self.files.flush_folders_of(names)
