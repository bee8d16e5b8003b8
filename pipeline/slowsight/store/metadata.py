"""The metadata that a store keeps, as a journal of the tables that were added."""

from typing import TypeAlias

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import METADATA
from slowsight.store.storage import Storage

Value: TypeAlias = bool | int | float | str


class MetadataRow(BaseModel):
    """Values for the ``clips``, and for every clip that matches the ``pattern`` now or later."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    values: dict[str, Value | None]  # None removes a value.
    clips: list[str] = []  # Whole names of clips, regions or sources. Each stands for all that is cut from it.
    pattern: str = ""
    subject: str = ""  # Of the clips that match the pattern, only those of this subject or region are meant.
    size: tuple[int, int] | None = None  # And only those with this height and width, as for a drawn length.


class MetadataChange(BaseModel):
    """One table. For any one clip and column, the latest table holds."""

    model_config = ConfigDict(frozen=True)

    columns: list[str]
    rows: list[MetadataRow]
    renamed: dict[str, str] = {}  # New names for the columns of all earlier tables, also for clips that come later.


def metadata_journal(storage: Storage) -> Journal[MetadataChange]:
    return Journal(storage, METADATA.of(), MetadataChange)
