"""The list of labels beside every view: reading it, and changing a label's name, key or colour."""

import uuid
from collections.abc import Iterable
from typing import Any

from slowsight.annotations import editing
from slowsight.annotations.label_list import FIRST_COLOURS, LabelList
from slowsight.core.errors import SettingsError
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.labels.amounts import Amount
from slowsight.explorer.backend.labels.held import HeldLabels
from slowsight.explorer.backend.labels.outcomes import ChangeId, Outcome, outcome
from slowsight.store import labels
from slowsight.store.label_list import Colour, Key, ListChange, ListedLabel, list_journal


class Listing:
    """A label that has ranges is always on the list. It gets a lasting key and colour with the next change."""

    def __init__(self, store: HeldStore, held: HeldLabels) -> None:
        self._store = store
        self._held = held
        self._changes: tuple[list[str], list[ListChange]] = ([], [])

    def describe(self, as_held: bool = False) -> dict[str, Any]:
        """Return the list with its totals. ``as_held`` looks for no labels that another program has saved."""
        with self._held.lock:
            if not as_held:
                self._held.note_any_change()
            label_list = self.current()
            totals = {amount.label.casefold(): amount for amount in self._held.totals()}
            revision = self._held.revision()
        entries = []
        for listed in label_list.labels:
            amount = totals.get(listed.label.casefold(), Amount(listed.label))
            entries.append(amount._asdict() | listed.model_dump())
        return {
            "labels": entries,
            "overlap": label_list.overlap,
            "formerNames": label_list.former_names,
            "colours": FIRST_COLOURS,
            "revision": revision,
        }

    def current(self) -> LabelList:
        label_list = self._stored()
        label_list.include(amount.label for amount in self._held.totals())
        return label_list

    def settle(self, more_names: Iterable[str] = (), change: str = "") -> LabelList:
        """Store the keys and colours that labels are shown with, so that a change cannot shift them."""
        label_list = self._stored()
        shown = label_list.include(amount.label for amount in self._held.totals())
        if shown:
            self._append(ListChange(before=[], after=shown))
        new = label_list.include(more_names)
        if new:
            self._append(ListChange(before=[], after=new, change=change))
        return label_list

    def add(self, change: ChangeId, label: str) -> Outcome:
        with self._held.lock:
            self.settle([editing.checked_name(label)], change)
        return outcome()

    def allow_overlap(self, change: ChangeId, overlap: bool) -> Outcome:
        with self._held.lock:
            if self._made(change) is None:
                self._append(ListChange(before=[], after=[], change=change, overlap=overlap))
        return outcome()

    def remove(self, change: ChangeId, label: str) -> Outcome:
        """Take a label that has no range off the list."""
        with self._held.lock:
            self._held.note_any_change()
            if self._made(change) is None:
                listed = _listed(self.settle(), label)
                if self._has_ranges(listed):
                    raise SettingsError(f"{listed.label} has labelled ranges. Remove those first, in the view Labels.")
                self._append(ListChange(before=[listed], after=[], change=change))
        return outcome()

    def edit(self, change: ChangeId, label: str, name: str, key: Key | None, colour: Colour) -> Outcome:
        """Give a label a name, a key and a colour. Another's name joins the two, and another's key is swapped."""
        wanted = ListedLabel(label=editing.checked_name(name), key=key, colour=colour)
        corpus = self._store.corpus()
        with self._held.lock:
            entry = self._made(change)
            if entry is None:
                entry = _edit(self.settle(), label, wanted).model_copy(update={"change": change})
                self._append(entry)
            if entry.renamed is None:
                return outcome()
            self._held.note_any_change()
            editing.rename(corpus, change, *entry.renamed)
            return outcome(footage=labels.changed_by(corpus.storage, change))

    # Undoing

    def to_undo(self, change: str) -> ListChange | None:
        """Return what a change did to the list, if anything. Raise if that has been changed again."""
        entry = self._made(change)
        if entry is None or not entry.before:
            return entry
        label_list = self._stored()
        if any(label_list.find(listed.label) != listed for listed in entry.after):
            raise SettingsError("This label has been changed again since, so this cannot be undone.")
        if entry.renamed and not is_same_label(*entry.renamed) and self.current().find(entry.renamed[0]):
            raise SettingsError(f"Another label is called {entry.renamed[0]} now, so this cannot be undone.")
        return entry

    def undo(self, entry: ListChange) -> None:
        """Put the list back. Ranges that have been given a label's new name meanwhile get the old one."""
        renamed = None
        if entry.renamed and not entry.is_joining:
            old, new = entry.renamed
            renamed = (new, old)
            self._held.note_any_change()
            editing.rename(self._store.corpus(), uuid.uuid4().hex, new, old)
        self._append(ListChange(before=entry.after, after=entry.before, renamed=renamed))

    def _has_ranges(self, listed: ListedLabel) -> bool:
        return any(is_same_label(amount.label, listed.label) for amount in self._held.totals())

    def _made(self, change: str) -> ListChange | None:
        return next((entry for entry in self._stored().changes if entry.change == change), None)

    def _stored(self) -> LabelList:
        storage = self._store.storage()
        names = list_journal(storage).names()
        if names != self._changes[0]:
            self._changes = (names, LabelList.read(storage).changes)
        return LabelList(self._changes[1])

    def _append(self, entry: ListChange) -> None:
        list_journal(self._store.storage()).append(entry)


def is_same_label(first: str, second: str) -> bool:
    return first.casefold() == second.casefold()


def _listed(label_list: LabelList, label: str) -> ListedLabel:
    listed = label_list.find(label_list.present_name(label))
    if listed is None:
        raise SettingsError(f"{label!r:.100} is no longer on the list of labels.")
    return listed


def _edit(label_list: LabelList, label: str, wanted: ListedLabel) -> ListChange:
    listed = _listed(label_list, label)
    others = [other for other in label_list.labels if other != listed]
    namesake = next((other for other in others if is_same_label(other.label, wanted.label)), None)
    if namesake:
        return ListChange(before=[listed, namesake], after=[namesake], renamed=(listed.label, namesake.label))
    # A tab that has missed a renaming sends the old name twice, and means to leave the name alone.
    if wanted.label == label:
        wanted = wanted.model_copy(update={"label": listed.label})
    holders = [other for other in others if wanted.key and other.key == wanted.key]
    swapped = [holder.model_copy(update={"key": listed.key}) for holder in holders]
    renamed = None if wanted.label == listed.label else (listed.label, wanted.label)
    return ListChange(before=[listed, *holders], after=[wanted, *swapped], renamed=renamed)
