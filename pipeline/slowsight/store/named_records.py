"""Reading all the records of a kind that users name, such as classifiers and encoders."""

from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from slowsight.store.kinds import Item, Kind
from slowsight.store.records import validated
from slowsight.store.storage import Storage

R = TypeVar("R", bound=BaseModel)


class NamedRecords(NamedTuple, Generic[R]):
    """A store's records of one kind."""

    sound: dict[str, R]  # By name, and in order of name.
    damaged: list[Item]


def read_named(storage: Storage, kind: Kind, file_name: str, record_type: type[R]) -> NamedRecords[R]:
    """Return the sound records of a kind, and the items whose records are damaged."""
    sound = {}
    damaged = []
    for item in storage.find(kind):
        content = storage.read_json(item, file_name)
        if content is None:
            continue
        record = validated(record_type, content)
        if record is None:
            damaged.append(item)
        else:
            sound[content["name"]] = record
    return NamedRecords(dict(sorted(sound.items())), damaged)
