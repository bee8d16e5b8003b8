"""Which files were left out earlier: in Set up, or by the ``exclude`` of a run elsewhere."""

from collections.abc import Sequence
from itertools import islice

from slowsight.sources.sources import Source
from slowsight.store.left_out import FileChoice, left_out_journal
from slowsight.store.records import name_id
from slowsight.store.storage import Storage

_RUNS_SEARCHED = 50  # For the latest run that was given sources.


def earlier_exclude(storage: Storage) -> list[str]:
    """Return the ``exclude`` of the latest run that looked at sources. No source's record has it."""
    for run in islice(storage.runs(), _RUNS_SEARCHED):
        counts = run.get("counts", {})
        if counts.get("ingested") or counts.get("unchanged") or run.get("failed"):
            return list(run["settings"].get("exclude", []))
    return []


def earlier_choices(storage: Storage, sources: Sequence[Source]) -> dict[str, bool]:
    """Return whether the user left a source out or let it in, by its address, where the user has said either."""
    choices = [choice for change in left_out_journal(storage).entries() for choice in change.files]
    present = {name_id(source.address) for source in sources}
    by_id = {choice.file: choice for choice in choices}
    elsewhere = {(choice.name, choice.size): choice for choice in choices if choice.file not in present}
    chosen = {}
    for source in sources:
        choice = by_id.get(name_id(source.address)) or elsewhere.get((source.name, source.size))
        if choice:
            chosen[source.address] = choice.is_left_out
    return chosen


def choice_for(source: Source, is_left_out: bool) -> FileChoice:
    return FileChoice(file=name_id(source.address), name=source.name, size=source.size, is_left_out=is_left_out)
