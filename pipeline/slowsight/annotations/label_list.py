"""The list of labels as it is now: each label's key and colour, and the names that labels once had."""

import colorsys
from collections.abc import Iterable, Iterator
from itertools import chain, cycle

from slowsight.annotations.marks import absence_of
from slowsight.store import labels
from slowsight.store.kinds import LABEL_LIST
from slowsight.store.label_list import ListChange, ListedLabel
from slowsight.store.storage import Storage

KEYS = "123456789"
FIRST_COLOURS = ("#e69f00", "#56b4e9", "#2fb58a", "#e5739f", "#c7c22e", "#9b8cf0", "#ee6f45", "#5fd0cd", "#b98e68")
_GOLDEN_TURN = 0.382  # Hues that are this share of a turn apart stay well spread, however many there are.
_MORE_COLOURS = 200  # Past these, colours are used again.


class LabelList:
    """What some changes leave. Names that differ only in letter case are one label."""

    def __init__(self, changes: Iterable[ListChange]) -> None:
        self.changes = list(changes)
        self.overlap = False
        self._listed: dict[str, ListedLabel] = {}
        self._new_names: dict[str, str] = {}
        for change in self.changes:
            self._apply(change)

    @classmethod
    def read(cls, storage: Storage) -> "LabelList":
        """Read a store's list. A damaged change is left out, since a lost colour should not stop the labelling."""
        return cls(labels.read_changes(storage, LABEL_LIST.of(), ListChange).values())

    @property
    def labels(self) -> list[ListedLabel]:
        """The labels in the order of their keys, and then those that have none."""
        return sorted(self._listed.values(), key=lambda listed: (not listed.key, listed.key, listed.label.casefold()))

    @property
    def former_names(self) -> dict[str, str]:
        """The present name for each name that was given up and has not been taken again."""
        return {old: new for old, new in self._new_names.items() if not self.find(old)}

    def find(self, name: str) -> ListedLabel | None:
        return self._listed.get(name.casefold())

    def present_name(self, name: str) -> str:
        """Return what a label is called now. A name that the list has never had is returned as it is."""
        if not self.find(name):
            name = self._new_names.get(name.casefold(), name)
        listed = self.find(name)
        return listed.label if listed else name

    def include(self, names: Iterable[str]) -> list[ListedLabel]:
        """List the names that are not listed, each with the first free key and colour. Return their entries."""
        included = []
        used_colours = {listed.colour for listed in self._listed.values()}
        unused_colours = [colour for colour in _colours() if colour not in used_colours]
        colours = chain(unused_colours, cycle(FIRST_COLOURS))
        keys = self._free_keys()
        for name in names:
            if not self.find(name):
                included.append(ListedLabel(label=name, key=next(keys, None), colour=next(colours)))
                self._listed[name.casefold()] = included[-1]
        return included

    def _apply(self, change: ListChange) -> None:
        for listed in [*change.before, *change.after]:
            self._listed.pop(listed.label.casefold(), None)
        for listed in change.after:
            # Two servers may have given out one key at once.
            is_taken = listed.key and any(other.key == listed.key for other in self._listed.values())
            key = next(self._free_keys(), None) if is_taken else listed.key
            self._listed[listed.label.casefold()] = listed.model_copy(update={"key": key})
        if change.renamed:
            self._rename(*change.renamed)
            if not change.is_joining:  # What lacks one of two labels need not lack both.
                self._rename(*map(absence_of, change.renamed))
        if change.overlap is not None:
            self.overlap = change.overlap

    def _rename(self, old: str, new: str) -> None:
        for former, present in self._new_names.items():
            if present.casefold() == old.casefold():
                self._new_names[former] = new
        self._new_names[old.casefold()] = new

    def _free_keys(self) -> Iterator[str]:
        taken = {listed.key for listed in self._listed.values()}
        return (key for key in KEYS if key not in taken)


def _colours() -> Iterator[str]:
    yield from FIRST_COLOURS
    for number in range(_MORE_COLOURS):
        channels = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.62, 0.55)
        yield "#" + bytes(round(255 * channel) for channel in channels).hex()
