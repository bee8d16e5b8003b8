"""Correcting a track from the page, which may be behind the store."""

import threading

from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.explorer.backend.animals.doubts import track_stamp
from slowsight.explorer.backend.held import HeldStore
from slowsight.store.corrections import Action, correction_journal, folder_of

Point = tuple[float, float]


class Correcting:
    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._writing = threading.Lock()

    def correct(
        self,
        clip: str,
        stamp: str,
        action: Action,
        start: int,
        stop: int,
        other: str | None = None,
        at: Point | None = None,
        to: Point | None = None,
    ) -> dict[str, str]:
        """Store a correction, and return its ``id``. ``stamp`` is that of the track which the page showed."""
        name = self._store.clip(clip).name
        with self._writing:
            corpus = Corpus(self._store.storage())  # A run that is under way may have replaced the held clip.
            record = corpus.clip(name)
            if track_stamp(corpus, record) != stamp:
                if record.version != self._store.clip(clip).version:
                    self._store.list_again()
                raise SettingsError(
                    f"Nothing was saved, because the tracks of {record.arena_name} have changed since this page "
                    "showed them. Look at the picture again, and repeat the correction if it is still needed."
                )
            self._store.range(clip, start, stop)
            journal = correction_journal(corpus.storage, folder_of(record.arena_name))
            earlier = journal.names()
            other_name = None if other is None else self._store.clip(other).name
            made = self._store.methods.correct(action, f"{name}#{start}-{stop}", other=other_name, at=at, to=to)
            if journal.names() == earlier:
                raise SettingsError(f"That {action} has been made already. To take it back, undo it under Corrections.")
        return {"id": str(made["id"].iloc[-1])}

    def undo(self, id: str) -> bool:
        """Take back a correction, and return whether it was still there."""
        with self._writing:
            try:
                self._store.methods.undo_correction(id)
            except SettingsError:
                return False
        return True
