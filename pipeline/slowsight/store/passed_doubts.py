"""The doubts in tracks that the user has looked at and passed as fine, as a journal.

To pass a doubt changes no track and no measure. It only takes the doubt off the explorer's list.
"""

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import PASSED_DOUBTS
from slowsight.store.storage import Storage


class PassedDoubt(BaseModel):
    """For any one doubt, the latest entry holds."""

    model_config = ConfigDict(frozen=True)

    doubt: str  # A hash of its frames and its poses, so that a track which has changed is in doubt again.
    is_passed: bool


def passed_journal(storage: Storage) -> Journal[PassedDoubt]:
    return Journal(storage, PASSED_DOUBTS.of(), PassedDoubt)
