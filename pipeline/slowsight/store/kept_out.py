"""The sources that the user keeps out of runs, as a journal of changes."""

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import KEPT_OUT
from slowsight.store.storage import Storage


class KeptOutSource(BaseModel):
    """A source as it was when the user removed it. The fields mean what they do in a `SourceRecord`."""

    model_config = ConfigDict(frozen=True)

    name: str
    address: str
    size: int
    hash: str  # It is empty if the source could not be read.
    stamp: str = ""


class KeptOutChange(BaseModel):
    """What one call did."""

    model_config = ConfigDict(frozen=True)

    kept_out: list[KeptOutSource] = []
    let_in: list[KeptOutSource] = []


def kept_out_journal(storage: Storage) -> Journal[KeptOutChange]:
    return Journal(storage, KEPT_OUT.of(), KeptOutChange)


def kept_out_sources(storage: Storage) -> list[KeptOutSource]:
    """Return the sources that are kept out now, in order of address."""
    sources: set[KeptOutSource] = set()
    for change in kept_out_journal(storage).entries():
        sources.difference_update(change.let_in)
        sources.update(change.kept_out)
    return sorted(sources, key=lambda source: (source.address, source.hash))
