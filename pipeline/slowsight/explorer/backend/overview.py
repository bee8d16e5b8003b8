"""Listing a store's clips, and what the store can answer."""

import os
import threading
from pathlib import Path
from typing import Any

from slowsight.annotations.stored import apart_sentence, apart_sets
from slowsight.core.clock import ASSUMED_RATE
from slowsight.core.errors import DamagedStoreError
from slowsight.core.text import count
from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.per_corpus import once_per_corpus
from slowsight.corpus.starts import Start
from slowsight.corpus.wall_clock import starts_of
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.held_corpus import HeldCorpus
from slowsight.explorer.backend.wording import for_page
from slowsight.store import classifiers, encoders
from slowsight.store.records import ClipRecord, name_id, short_hash
from slowsight.store.storage import Storage


class Overview:
    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._listing_lock = threading.Lock()  # Every open tab asks as soon as a run has ended.

    def overview(self, known: str = "") -> dict[str, Any] | None:
        """Return the clips, what the store can answer, and a sentence on each thing that it cannot.

        If the overview's ``revision`` is the one that is ``known``, return None. The page asks this often.
        """
        corpus = self._store.corpus()
        with self._listing_lock:
            listing = _listing(corpus)

        storage = corpus.storage
        facts = {
            "exists": storage.exists(),
            "isReadOnly": _is_read_only(storage),
            "classifiers": list(classifiers.read_all(storage).sound),
        }
        revision = short_hash(listing["revision"], facts)
        if revision == known:
            return None
        return listing | facts | {"revision": revision}


@once_per_corpus
def _listing(corpus: HeldCorpus) -> dict[str, Any]:
    """Return the part of the overview that holds for as long as the corpus does."""
    storage = corpus.storage
    notes = _notes(corpus)
    try:
        starts = starts_of(corpus)
        cameras = {clip.name: camera.name for camera in cameras_of(corpus) for clip in camera.clips}
    except DamagedStoreError as error:  # The clips can still be watched and labelled.
        starts = {}
        cameras = {}
        notes.append(str(error))

    clips = []
    for source in corpus.sources:
        for clip in source.clips:
            clips.append(_listed_clip(clip, source.damaged, cameras.get(clip.name, clip.name), starts.get(clip.name)))
    encoder_records = encoders.read_all(storage).sound
    listing = {
        "id": name_id(storage.address),
        "name": storage.address.rpartition("/")[2],
        "hasModel": corpus.has_model,
        "removesBackgrounds": corpus.has_model and bool(corpus.model.resolved.applied_background),
        "encoders": list(encoder_records),
        "wordEncoders": [name for name, record in encoder_records.items() if record.reads_words],
        "assumedRate": ASSUMED_RATE,
        "edits": short_hash(storage.edits()),
        "notes": [for_page(note) for note in notes],
        "clips": clips,
    }
    return listing | {"revision": short_hash(listing)}


def _listed_clip(clip: ClipRecord, is_damaged: bool, camera: str, start: Start | None) -> dict[str, Any]:
    return {
        "id": clip.id,
        "name": clip.name,
        "version": clip.version,
        "frames": clip.frames,
        "seconds": clip.duration,
        "rate": clip.rate,
        "damaged": is_damaged,
        "hasTrack": clip.has_track,
        "camera": camera,
        "started": start.date_and_time.isoformat() if start else None,
    }


def _is_read_only(storage: Storage) -> bool:
    """Return whether a local store may not be written, or made. Of a remote store, only an attempt can tell."""
    if not storage.files.local:
        return False
    folder = Path(storage.address)
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return not os.access(nearest, os.W_OK)


def _notes(corpus: HeldCorpus) -> list[str]:
    """Return a sentence on each thing that the store lacks or cannot do."""
    notes = list(corpus.left_out())
    if corpus.has_model:
        _, unembedded = corpus.clips_by_embedding()
        if unembedded:
            unready = count(len(unembedded), "clip")
            notes.append(f"Search, States, Map and Train leave out {unready} for now. Finish the work under Set up.")
    elif corpus.clips:
        notes.append("Search, States, Map and Train need the footage to be analysed. Finish the work under Set up.")
    apart = apart_sets(corpus)
    if apart:
        notes.append(apart_sentence(apart))
    if _is_read_only(corpus.storage):
        notes.append("This store is read-only. You can watch, ask and export, but nothing can be saved in it.")
    return notes
