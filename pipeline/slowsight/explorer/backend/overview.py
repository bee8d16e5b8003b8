"""Listing a store's clips, and what the store can answer."""

import os
from typing import Any

from slowsight.annotations.stored import apart_sentence, apart_sets
from slowsight.core.clock import ASSUMED_RATE
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.held_corpus import HeldCorpus
from slowsight.store import classifiers
from slowsight.store.records import ClipRecord, name_id


class Overview:
    def __init__(self, store: HeldStore) -> None:
        self._store = store

    def overview(self) -> dict[str, Any]:
        """Return the clips, what the store can answer, and a sentence on each thing that it cannot."""
        corpus = self._store.corpus()
        storage = corpus.storage
        clips = []
        for source in corpus.sources:
            clips += [_listed_clip(clip, source.damaged) for clip in source.clips]
        kept_classifiers, _ = classifiers.read_all(storage)
        return {
            "id": name_id(storage.address),
            "name": storage.address.rpartition("/")[2],
            "hasModel": corpus.has_model,
            "removesBackgrounds": corpus.has_model and bool(corpus.model.resolved.applied_background),
            "classifiers": list(kept_classifiers),
            "assumedRate": ASSUMED_RATE,
            "notes": _notes(corpus),
            "clips": clips,
        }


def _listed_clip(clip: ClipRecord, is_damaged: bool) -> dict[str, Any]:
    return {
        "id": clip.id,
        "name": clip.name,
        "version": clip.version,
        "frames": clip.frames,
        "seconds": clip.duration,
        "rate": clip.rate,
        "damaged": is_damaged,
    }


def _notes(corpus: HeldCorpus) -> list[str]:
    """Return a sentence on each thing that the store lacks or cannot do."""
    notes = list(corpus.left_out())
    if corpus.has_model:
        _, unembedded = corpus.clips_by_embedding()
        if unembedded:
            notes.append("Some clips are not yet embedded, and questions leave them out. Run `slowsight embed`.")
    elif corpus.sources:
        notes.append("This store has no model yet. You can watch and label. For the rest, run `slowsight run`.")
    apart = apart_sets(corpus)
    if apart:
        notes.append(apart_sentence(apart))
    storage = corpus.storage
    if storage.files.local and not os.access(storage.address, os.W_OK):
        notes.append("This store is read-only. You can watch and search, but labels cannot be saved.")
    return notes
