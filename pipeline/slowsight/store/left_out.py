"""The files that the user has left out in the explorer's Set up, as a journal.

Only Set up heeds it, and leaves them out again the next time. Other runs go by the setting ``exclude``.
"""

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import LEFT_OUT
from slowsight.store.storage import Storage


class FileChoice(BaseModel):
    """For any one file, the latest choice holds."""

    model_config = ConfigDict(frozen=True)

    file: str  # The id of its address.
    name: str  # With the size, this tells the file again after its folder has moved.
    size: int
    is_left_out: bool


class LeftOutChange(BaseModel):
    """The files that were left out or let in at the start of one run."""

    files: list[FileChoice]


def left_out_journal(storage: Storage) -> Journal[LeftOutChange]:
    return Journal(storage, LEFT_OUT.of(), LeftOutChange)
