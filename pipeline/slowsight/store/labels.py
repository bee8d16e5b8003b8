"""The labels that a store keeps. They are written without the lock, so each write stands alone.

A clip has a folder of changes. Each is a file that is written once, which adds some labels and removes others by their
ids. The labels are all that were added and not removed, whatever the order, so no writer can lose another's work.
"""

import re
from functools import lru_cache
from typing import Self

from pydantic import BaseModel, ConfigDict

from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.store.files import json_object
from slowsight.store.kinds import CHANGE_ID, LABELS, is_ours
from slowsight.store.records import ClipRecord, name_id, validated
from slowsight.store.storage import Storage


class StoredLabel(BaseModel):
    """A label covers ``start`` ≤ time < ``until``. Its frames hold while the clip has ``clip_frames`` in all.

    Its times are on the clock of a clip with this ``pace``.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    label: str
    start: float
    until: float
    start_frame: int
    stop_frame: int
    clip_frames: int
    pace: float = 1

    def on_clock_of(self, clip: ClipRecord) -> Self:
        change = clip.stretch_since(self.pace, self.clip_frames)
        return self.model_copy(update={"start": self.start * change, "until": self.until * change, "pace": clip.pace})


class Change(BaseModel):
    model_config = ConfigDict(frozen=True)

    clip: str
    added: list[StoredLabel]
    removed: list[str]


def _in_time(label: StoredLabel) -> tuple[float, float, str]:
    return label.start / label.pace, label.until / label.pace, label.id


def labelled_ids(storage: Storage) -> set[str]:
    """Return the ids of the clips that have been given labels."""
    return {str(item.clip) for item in storage.find(LABELS)}


def read(storage: Storage, clip_id: str) -> tuple[str, list[StoredLabel]]:
    """Return a clip's name and its labels."""
    changes = _changes(storage, clip_id)
    removed = {label_id for change in changes for label_id in change.removed}
    labels = [label for change in changes for label in change.added if label.id not in removed]
    return changes[0].clip if changes else "", sorted(labels, key=_in_time)


def _changes(storage: Storage, clip_id: str) -> list[Change]:
    """A damaged change is left out, with a warning."""
    changes = []
    for path, content in storage.files.read_folder(LABELS.of(clip=clip_id).path, is_ours).items():
        if change := _parsed(content):
            changes.append(change)
        else:
            log.warning("The labels in %s are damaged, and are left out. Put the file back from a backup.", path)
    return changes


@lru_cache(maxsize=1 << 14)
def _parsed(content: bytes) -> Change | None:
    return validated(Change, json_object(content))


def write(storage: Storage, change_id: str, change: Change) -> None:
    """Put a change on disk, unless it is there already, as it may be when a save is tried again."""
    if not storage.files.exists(path := _path(change.clip, change_id)):
        with storage.explaining_write_errors():
            storage.files.write(path, change.model_dump())


def withdraw(storage: Storage, change_id: str, clips: list[str]) -> None:
    """Undo a change to these clips. What it had removed comes back. It is refused if another change builds on it."""
    paths = [_path(clip, change_id) for clip in clips]
    for clip in clips:
        if any(each.startswith(change_id) for change in _changes(storage, name_id(clip)) for each in change.removed):
            raise SettingsError(f"These labels of {clip} have since been changed elsewhere, so this cannot be undone.")
    with storage.explaining_write_errors():
        storage.files.remove(paths)
        storage.files.flush_folders_of(paths)


def _path(clip: str, change_id: str) -> str:
    if not re.fullmatch(CHANGE_ID, change_id):
        raise SettingsError(f"The id of a change is 32 hexadecimal digits, not {change_id!r:.40}.")
    return f"{LABELS.of(clip=name_id(clip)).path}/{change_id}.json"
