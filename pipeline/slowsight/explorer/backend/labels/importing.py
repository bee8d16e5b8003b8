"""Importing a table of labels, after showing what that would do."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, TypeAlias

from slowsight.annotations import apart, editing, stored
from slowsight.annotations.edits import Edit, Spared
from slowsight.annotations.footage import as_bouts
from slowsight.annotations.label_list import LabelList
from slowsight.annotations.marks import Mark
from slowsight.annotations.tables.columns import EVENT
from slowsight.annotations.tables.reading import NoLabelsError
from slowsight.api.labels import TableOfLabels, read_table
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import count
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.labels.amounts import for_page
from slowsight.explorer.backend.labels.held import HeldLabels
from slowsight.explorer.backend.labels.listing import Listing, is_same_label
from slowsight.explorer.backend.labels.outcomes import ChangeId, Outcome, outcome
from slowsight.explorer.transfers import TABLE_BYTES, TooLargeError, Transfers
from slowsight.store import labels

# Which label frames end with, if they have one in the store and another in the table.
Winner: TypeAlias = Literal["stored", "table", "both"]

_MOST_CLIPS_NAMED = 100


class Importing:
    """``file`` is the id of an upload. ``label`` is given to every row of a table that has no labels of its own."""

    def __init__(self, store: HeldStore, transfers: Transfers, held: HeldLabels, listing: Listing) -> None:
        self._store = store
        self._transfers = transfers
        self._held = held
        self._listing = listing

    def preview(self, file: str, label: str | None = None) -> dict[str, Any]:
        """Return what importing a table would do. Nothing is written."""
        with _collecting_warnings() as warnings:
            given = self._read(file)
        if label is None and _lacks_labels(given):
            return {"lacksLabels": True, "ranges": len(given.marks)}
        with self._held.lock:
            label_list = self._listing.current()
        marks = self._named(given, label, label_list)
        edits: dict[Winner, list[Edit]] = {"stored": [], "table": [], "both": []}
        for clip_labels, group in editing.as_they_are(self._store.corpus(), marks):
            for winner, edits_if_chosen in edits.items():
                edits_if_chosen.append(clip_labels.adding(group, *_rule(winner)))
        ranges_by_clip = Counter(mark.frames.clip.name for mark in marks)
        given_names = {mark.label for mark in given.marks} if label is None else set()
        present_names = {name: label_list.present_name(name) for name in sorted(given_names)}
        return {
            "lacksLabels": False,
            "labels": for_page(marks),
            "outcomes": {winner: outcome(edits_if_chosen) for winner, edits_if_chosen in edits.items()},
            "renamed": {old: new for old, new in present_names.items() if not is_same_label(old, new)},
            "clipCount": len(ranges_by_clip),
            "clips": sorted(ranges_by_clip.items())[:_MOST_CLIPS_NAMED],
            "unmatched": len(given.table.unmatched),
            "apart": stored.total(given.apart),
            "warnings": [_in_page_words(text) for text in warnings],
        }

    def add(self, change: ChangeId, file: str, winner: Winner, label: str | None = None) -> Outcome:
        """Add a table's labels, as one change."""
        given = self._read(file)
        if label is None and _lacks_labels(given):
            raise SettingsError("This table has no labels. Say which label its rows should get.")
        corpus = self._store.corpus()
        with self._held.lock:
            marks = self._named(given, label, self._listing.current())
            self._listing.settle(sorted({mark.label for mark in marks}), change)
            self._held.note_any_change()
            edits = editing.add(corpus, change, marks, *_rule(winner))
            apart.restore(corpus, change, given.apart)
            restored = labels.changed_by(corpus.storage, change, [label_set.footage.id for label_set in given.apart])
        notes = []
        if given.table.unmatched:
            notes.append(f"Left out: {count(len(given.table.unmatched), 'row')}.")
        if restored:
            notes.append(f"Set aside until their footage is back: {count(stored.total(given.apart), 'range')}.")
        return outcome(edits, restored, notes)

    def _read(self, file: str) -> TableOfLabels:
        with self._transfers.using(file) as upload:
            if upload.path.stat().st_size > TABLE_BYTES:
                raise TooLargeError("This file is too large for a table of labels.")
            try:
                return read_table(self._store.corpus(), upload.path, None, called=upload.name)
            except NoLabelsError:
                raise SettingsError(
                    f"{upload.path.name} is not a table of labels. Such a table has a row for each range, below a "
                    "row that names the columns clip, label, start and end."
                ) from None
            except SettingsError as error:
                raise SettingsError(_in_page_words(str(error))) from None

    def _named(self, given: TableOfLabels, label: str | None, label_list: LabelList) -> list[Mark]:
        """Return a table's marks under their labels' present names."""
        marks = []
        for mark in given.marks:
            name = editing.checked_name(mark.label if label is None else label)
            marks.append(replace(mark, label=label_list.present_name(name)))
        return as_bouts(self._store.corpus(), marks)


def _lacks_labels(given: TableOfLabels) -> bool:
    """Return whether a table only says when, as those of hits and of events do."""
    if given.table.column == "query":
        return True
    return not given.table.apart and all(mark.label == EVENT for mark in given.marks)


def _rule(winner: Winner) -> tuple[bool, Spared]:
    """Return whether the table's labels may overlap the stored ones, and which of those are spared."""
    return winner == "both", "all" if winner == "stored" else "none"


def _in_page_words(message: str) -> str:
    """Drop the advice to name an encoding, which the page has no field for."""
    message = message.replace(", or name its encoding with --encoding (in Python, encoding=)", "")
    return message.replace("give --encoding", "save it as CSV in UTF-8")


class _ThreadWarnings(logging.Handler):
    """Keeps the warnings of the thread that made it."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())


@contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    handler = _ThreadWarnings()
    log.addHandler(handler)
    try:
        yield handler.messages
    finally:
        log.removeHandler(handler)
