"""The bouts that a kept classifier gave a clip before its frames were dropped. No later model changes them."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from slowsight.store.kinds import FINAL_BOUTS, Item
from slowsight.store.records import ClipRecord, name_id, validated
from slowsight.store.storage import Storage

_FILE = "bouts.json"


class FinalBouts(BaseModel):
    """A table of bouts by its columns: ``start_frame``, ``stop_frame``, and those that the classifier added."""

    model_config = ConfigDict(frozen=True)

    labels: list[str]  # All that the classifier knew.
    columns: dict[str, list[Any]]


def write(storage: Storage, classifier: str, clip: ClipRecord, bouts: FinalBouts) -> None:
    storage.check_lease()
    storage.write_json(_item(classifier, clip), _FILE, bouts.model_dump())


def read(storage: Storage, classifier: str, clip: ClipRecord) -> FinalBouts:
    """Return the bouts of a clip that `labelled_versions` lists. Raise if they are damaged."""
    item = _item(classifier, clip)
    bouts = validated(FinalBouts, storage.read_json(item, _FILE))
    if bouts is None:
        raise storage.files.damaged(f"{item.path}/{_FILE}")
    return bouts


def labelled_versions(storage: Storage, classifier: str) -> set[tuple[str, ...]]:
    """Return the id and version of each clip that has final bouts of the classifier of this name."""
    return storage.clip_versions(FINAL_BOUTS, classifier=name_id(classifier))


def _item(classifier: str, clip: ClipRecord) -> Item:
    return FINAL_BOUTS.of(clip, classifier=name_id(classifier))
