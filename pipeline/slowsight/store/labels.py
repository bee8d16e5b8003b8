"""The labels that a store keeps. They are written without the lock, so each write stands alone.

A label is bound to one version of one clip, its `Footage`, which has a folder of changes. Each change is a file that is
written once, and adds some labels and removes others by their ids. The labels are all that were added and not removed,
whatever the order, so no writer can lose another's work.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from graphlib import TopologicalSorter
from itertools import compress
from typing import Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.store.files import json_object
from slowsight.store.kinds import CHANGE_ID, LABELS, Item, is_ours
from slowsight.store.records import ClipRecord, short_hash, validated
from slowsight.store.storage import Storage
from slowsight.store.templates import HASH

C = TypeVar("C", bound=BaseModel)

_CHANGE_ID_DIGITS = 32


class Footage(BaseModel):
    """What was labelled: one version of a clip.

    ``content`` is the hash of its source, and ``clip`` says how that was read. Labels that came from a backup, or that
    had lost their clip under release 0.2.0, have neither.
    """

    model_config = ConfigDict(frozen=True)

    id: str = Field(pattern=f"^{HASH}$")
    name: str
    digest: str = ""
    source: str = ""
    content: str = ""
    clip: ClipRecord | None = None

    def is_from(self, source: str) -> bool:
        """Return whether it was stored under the name of this source."""
        if self.source:
            return self.source == source
        return self.name == source or self.name.startswith(f"{source}:")


class StoredLabel(BaseModel):
    """A label on ``start`` ≤ time < ``end`` of its footage's clock, and the frames that this selects there.

    A label ``from_state`` was given to a whole state at once, so nobody need have looked at its frames.
    """

    model_config = ConfigDict(frozen=True)

    id: str = ""
    label: str
    subject: str = ""
    start: float = Field(allow_inf_nan=False)
    end: float = Field(allow_inf_nan=False)
    start_frame: int
    stop_frame: int
    from_state: bool = False


class LabelSet(BaseModel):
    """The labels on one footage."""

    model_config = ConfigDict(frozen=True)

    footage: Footage
    labels: list[StoredLabel]


class Change(BaseModel):
    """One file of labels: the labels that it adds, and the ids of those that it removes."""

    model_config = ConfigDict(frozen=True)

    footage: Footage
    added: list[StoredLabel]
    removed: list[str]


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


class _AnyChange(Protocol):
    @property
    def added(self) -> Sequence[_HasId]: ...

    @property
    def removed(self) -> Sequence[str]: ...


def footage_id(clip: ClipRecord) -> str:
    """Return the id of one version of a clip, by which labels are bound to it."""
    return short_hash(clip.name, clip.version, clip.digest)


def labelled_ids(storage: Storage) -> set[str]:
    """Return the ids of the footage that has been given labels."""
    return {item.fields["footage"] for item in storage.find(LABELS)}


def change_names(storage: Storage, footage: str) -> list[str]:
    """Return the names of one footage's files. Each is written once, so the labels are the same while these are."""
    folder = LABELS.of(footage=footage).path
    return [name for name in storage.files.names(folder) if is_ours(f"{folder}/{name}")]


def changed_by(storage: Storage, change_id: str, among: Iterable[str] | None = None) -> list[str]:
    """Return the ids of the footage that has a change on disk. It is sought ``among`` some ids, or all."""
    _require_id(change_id)
    candidates = sorted(labelled_ids(storage) if among is None else among)
    found = storage.files.each(storage.files.exists, [_path(footage, change_id) for footage in candidates])
    return list(compress(candidates, found))


def read(storage: Storage, footage: str, without: str | None = None) -> LabelSet | None:
    """Return the labels on the footage of this id, in order of time, or None if there are none.

    ``without`` is the id of a change to leave out.
    """
    by_path = read_changes(storage, LABELS.of(footage=footage), Change)
    if without is not None:
        by_path.pop(_path(footage, without), None)
    changes = list(by_path.values())
    by_id = _labels_in(changes)
    if not by_id:
        return None
    in_order = sorted(by_id.values(), key=lambda label: (label.start, label.end, label.id))
    fullest = max(changes, key=lambda change: change.footage.clip is not None)
    return LabelSet(footage=fullest.footage, labels=in_order)


def _labels_in(changes: Collection[Change]) -> dict[str, StoredLabel]:
    """Return the labels that these changes leave, by their ids."""
    removed = removed_ids(changes)
    by_id: dict[str, StoredLabel] = {}
    for change in changes:
        by_id |= {label.id: label for label in change.added if label.id not in removed}
    return by_id


def removed_ids(changes: Iterable[_AnyChange]) -> set[str]:
    """Return the ids of the labels that these changes remove."""
    return {label_id for change in changes for label_id in change.removed}


def read_changes(storage: Storage, folder: Item, kind: type[C]) -> dict[str, C]:
    """Return a folder's changes by their paths. A damaged one is left out, with a warning."""
    changes = {}
    for path, content in storage.files.read_folder(folder.path, is_ours).items():
        change = _parsed(kind, content)
        if isinstance(change, kind):
            changes[path] = change
        else:
            log.warning("The labels in %s are damaged, and are left out. Put the file back from a backup.", path)
    return changes


@lru_cache(maxsize=1 << 14)
def _parsed(kind: type[BaseModel], content: bytes) -> BaseModel | None:
    return validated(kind, json_object(content))


def write(
    storage: Storage,
    change_id: str,
    footage: Footage,
    added: Iterable[StoredLabel],
    removed: Iterable[StoredLabel] = (),
) -> None:
    """Put a change on disk, unless it is there already, as it may be when a save is tried again.

    An added label that has no id gets one, which begins with the change's id.
    """
    path = _path(footage.id, change_id)
    with_ids = []
    for number, label in enumerate(added):
        label_id = label.id or f"{change_id}-{number}"
        with_ids.append(label.model_copy(update={"id": label_id}))
    change = Change(footage=footage, added=with_ids, removed=[label.id for label in removed])
    if not storage.files.exists(path):
        with storage.explaining_write_errors():
            storage.files.write(path, change.model_dump())


def change_id_of(*parts: object) -> str:
    """Return an id for a change that any process would make alike, so that making it twice does no harm."""
    hashes = [short_hash(number, *parts) for number in range(3)]
    return "".join(hashes)[:_CHANGE_ID_DIGITS]


def erase_if_empty(storage: Storage, footage: str) -> None:
    """Delete a folder whose labels have all been removed."""
    folder = LABELS.of(footage=footage)
    changes = read_changes(storage, folder, Change)
    if not _labels_in(changes.values()):
        erase(storage, folder, changes)


def take_off(storage: Storage, label_set: LabelSet, left: Sequence[StoredLabel] = ()) -> None:
    """Remove these labels, and add those that are ``left`` of them. A folder that has no others is deleted."""
    folder = LABELS.of(footage=label_set.footage.id)
    changes = read_changes(storage, folder, Change)
    others = _labels_in(changes.values()).keys() - {label.id for label in label_set.labels}
    if left or others:
        change_id = change_id_of("taken off", [label.id for label in label_set.labels])
        write(storage, change_id, label_set.footage, left, label_set.labels)
    else:
        erase(storage, folder, changes)


def erase(storage: Storage, folder: Item, changes: Mapping[str, _AnyChange]) -> None:
    """Delete changes. Each goes before any that removed its labels, so that an interruption brings none back."""
    added_by = {label.id: path for path, change in changes.items() for label in change.added}
    builds_on = {}
    for path, change in changes.items():
        builds_on[path] = {added_by[label_id] for label_id in change.removed if label_id in added_by}
    with storage.explaining_write_errors():
        for path in TopologicalSorter(builds_on).static_order():
            storage.files.remove([path])
        storage.files.flush_folders_of(list(changes))
        storage.files.remove_empty_folders(folder.path)


def withdraw(storage: Storage, change_id: str, changed: Collection[str]) -> None:
    """Undo a change on the footage that it ``changed``. It is refused if another change builds on it.

    What it had removed comes back.
    """
    for footage in changed:
        for change in read_changes(storage, LABELS.of(footage=footage), Change).values():
            if any(label_id.startswith(change_id) for label_id in change.removed):
                name = change.footage.name
                raise SettingsError(f"The labels of {name} have been changed elsewhere, so this cannot be undone.")
    paths = [_path(footage, change_id) for footage in changed]
    with storage.explaining_write_errors():
        storage.files.remove(paths)
        storage.files.flush_folders_of(paths)


def _path(footage: str, change_id: str) -> str:
    _require_id(change_id)
    return f"{LABELS.of(footage=footage).path}/{change_id}.json"


def _require_id(change_id: str) -> None:
    if not re.fullmatch(CHANGE_ID, change_id):
        raise SettingsError(f"The id of a change is 32 hexadecimal digits, not {change_id!r:.40}.")
