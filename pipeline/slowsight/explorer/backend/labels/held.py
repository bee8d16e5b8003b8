"""The stored labels, held in memory so that a key reads only the files of the clips that it changed."""

import threading
from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

from slowsight.annotations import stored
from slowsight.annotations.footage import as_bouts, as_mark
from slowsight.annotations.marks import Mark
from slowsight.corpus.corpus import Corpus
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.labels.amounts import Amount, amounts_of, summed
from slowsight.store import labels
from slowsight.store.labels import footage_id
from slowsight.store.records import ClipRecord, short_hash


class _OnClip(NamedTuple):
    files: list[str]  # The names of the files that were read. Labels of format 1 have none.
    marks: list[Mark]
    amounts: list[Amount]
    digest: str


class HeldLabels:
    """The labels on each clip, by the id of its footage. Hold ``lock`` to read them, or to change the store's."""

    def __init__(self, store: HeldStore) -> None:
        self.lock = threading.RLock()
        self._store = store
        self._corpus: Corpus | None = None
        self._clips: dict[str, ClipRecord] = {}
        self._held: dict[str, _OnClip] = {}
        self._changed: set[str] = set()

    def marks(self) -> list[Mark]:
        return [mark for on_clip in self._current() for mark in on_clip.marks]

    def totals(self) -> list[Amount]:
        return summed(amount for on_clip in self._current() for amount in on_clip.amounts)

    def revision(self) -> str:
        """Return a text that stays the same for as long as every labelled range does."""
        return short_hash(sorted(on_clip.digest for on_clip in self._current() if on_clip.marks))

    def note_change(self, footage_ids: Iterable[str]) -> None:
        """Have the labels on some footage read again when they are next wanted."""
        self._changed.update(footage_ids)

    def note_any_change(self) -> None:
        """Have every folder listed when labels are next wanted, since they may have been changed anywhere."""
        with self.lock:
            self._corpus = None

    def _current(self) -> list[_OnClip]:
        corpus = self._store.corpus()
        if corpus is not self._corpus:
            self._read_all_changes(corpus)
            self._corpus = corpus
        elif self._changed:
            files = _files_of(corpus, self._changed & self._clips.keys())
            self._hold(corpus, files, stored.label_sets_on(corpus, files))
        self._changed.clear()
        return list(self._held.values())

    def _read_all_changes(self, corpus: Corpus) -> None:
        self._clips = {footage_id(clip): clip for clip in corpus.clips}
        files = _files_of(corpus, labels.labelled_ids(corpus.storage) & self._clips.keys())
        self._held = {
            held_id: on_clip
            for held_id, on_clip in self._held.items()
            if on_clip.files and on_clip.files == files.get(held_id) and held_id not in self._changed
        }
        unread = self._clips.keys() - self._held.keys()
        sets = stored.label_sets(corpus, lambda labelled_id: labelled_id in unread)
        self._hold(corpus, {held_id: files[held_id] for held_id in unread & files.keys()}, sets)

    def _hold(self, corpus: Corpus, files: dict[str, list[str]], sets: Iterable[labels.LabelSet]) -> None:
        labels_by_id = {label_set.footage.id: label_set.labels for label_set in sets}
        for held_id in sorted(files.keys() | labels_by_id.keys()):
            marks = [as_mark(self._clips[held_id], label) for label in labels_by_id.get(held_id, [])]
            bouts = as_bouts(corpus, marks)
            digest = short_hash(held_id, [(bout.start, bout.end, bout.label, bout.subject) for bout in bouts])
            self._held[held_id] = _OnClip(files.get(held_id, []), bouts, amounts_of(bouts), digest)


def _files_of(corpus: Corpus, footage_ids: Collection[str]) -> dict[str, list[str]]:
    in_order = sorted(footage_ids)
    names = corpus.storage.files.each(partial(labels.change_names, corpus.storage), in_order)
    return dict(zip(in_order, names, strict=True))
