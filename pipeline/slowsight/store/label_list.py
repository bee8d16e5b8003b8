"""The list of labels that the explorer shows, with their keys and colours, as a journal of changes."""

from typing import Annotated, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from slowsight.store.journal import Journal
from slowsight.store.kinds import LABEL_LIST
from slowsight.store.storage import Storage

Key: TypeAlias = Annotated[str, Field(pattern="^[1-9]$")]
Colour: TypeAlias = Annotated[str, Field(pattern="^#[0-9a-f]{6}$")]


class ListedLabel(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str
    key: Key | None
    colour: Colour


class ListChange(BaseModel):
    """One change. The labels ``before`` go off the list, and those ``after`` come on.

    ``change`` is the id of the change to the stored labels that it is part of, if it can be undone.
    """

    model_config = ConfigDict(frozen=True)

    before: list[ListedLabel]
    after: list[ListedLabel]
    change: str = ""
    renamed: tuple[str, str] | None = None  # The old name and the new.
    overlap: bool | None = None  # Whether labels may overlap from now on.

    @property
    def is_joining(self) -> bool:
        """Whether it made one label of two."""
        return self.renamed is not None and len(self.after) < len(self.before)


def list_journal(storage: Storage) -> Journal[ListChange]:
    return Journal(storage, LABEL_LIST.of(), ListChange)
