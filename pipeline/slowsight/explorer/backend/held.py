"""A store that one server holds open for many questions, from many threads."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pandas as pd

from slowsight.api.base import WhichModel, connection_of, with_connection
from slowsight.api.connection import Connection
from slowsight.api.store import StoreMethods
from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import records
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.zones import derived_without_zones
from slowsight.engines.base import OnProgress
from slowsight.explorer.backend.held_corpus import HeldCorpus, HeldEmbeddings
from slowsight.store.records import ClipRecord, name_id
from slowsight.store.storage import Storage

# A loop over thousands of ids takes a listing that was checked this many seconds ago, and does not check for each.
_JUST_CHECKED_SECONDS = 0.005


class _ListedCorpus(NamedTuple):
    revision: list[str]  # The store's revision when its clips were listed.
    edits: list[str]  # Its zones, metadata and corrections when the corpus was made.
    corpus: HeldCorpus
    checked: float  # When both were last seen to hold, by `time.monotonic`.


class HeldStore(Connection):
    """A connection that lists the clips again only when a run has begun or ended, and keeps embeddings in memory.

    ``methods`` has the methods of `Store`, which then work through this connection. They never wait for the lock.
    The store need not exist yet, and then has no clips.
    """

    def __init__(self, store: StoreMethods) -> None:
        opened = connection_of(store)
        super().__init__(opened.address, opened.engine_settings, opened.client, wait=False, shows_progress=False)
        self.methods = with_connection(store, self)
        self._embeddings = HeldEmbeddings()
        self._this_thread = threading.local()
        self._listing_lock = threading.Lock()
        self._listed: _ListedCorpus | None = None

    def corpus(self) -> HeldCorpus:
        """Return the clips, with the current model if there is one, and the latest zones, metadata and corrections."""
        storage = self.storage()
        with self._listing_lock:
            revision = storage.revision()
            edits = storage.edits()
            listed = self._listed
            if listed is None or listed.revision != revision:
                corpus = self._list(storage, listed.corpus if listed and listed.edits == edits else None)
            elif listed.edits != edits:
                corpus = listed.corpus.through(storage)
                has_new_metadata = storage.has_metadata_changed(listed.edits, edits)
                corpus.derived = {} if has_new_metadata else derived_without_zones(listed.corpus)
            else:
                corpus = listed.corpus
            self._listed = _ListedCorpus(revision, edits, corpus, time.monotonic())
            return corpus

    def _list(self, storage: Storage, earlier: HeldCorpus | None) -> HeldCorpus:
        """List the clips. If a run has left them as they were in ``earlier``, what was derived from them is kept."""
        model_id = storage.pointer().current
        corpus = HeldCorpus(storage, model_id, self._embeddings)
        self._embeddings.keep_only(model_id, corpus.clips)
        if earlier and earlier.sources == corpus.sources:
            corpus.share_listing_of(earlier)
        return corpus

    def corpus_without_model(self) -> Corpus:
        return self.corpus().through(self.existing_storage())

    def corpus_with(self, model: WhichModel) -> Corpus:
        if model is None:
            corpus = self.corpus()
            if corpus.has_model:
                return corpus.through(self.storage())
        return super().corpus_with(model)

    def list_again(self) -> None:
        """Forget the clips, since a run that is under way has replaced one."""
        with self._listing_lock:
            self._listed = None

    # The page names a clip by its id.

    def clip(self, clip_id: str) -> ClipRecord:
        listed = self._listed
        is_just_checked = listed and time.monotonic() - listed.checked < _JUST_CHECKED_SECONDS
        corpus = listed.corpus if listed and is_just_checked else self.corpus()
        clip = corpus.by_id.get(clip_id)
        if clip is None:
            raise SettingsError("This clip is not in the store. It may have been removed: reload the page.")
        return clip

    def range(self, clip_id: str, start: int, stop: int) -> FrameRange:
        clip = self.clip(clip_id)
        if not 0 <= start < stop <= clip.frames:
            raise SettingsError(f"{clip.name} has the frames 0 to {clip.frames - 1:,}, and no range {start}-{stop}.")
        return FrameRange(clip, start, stop)

    def within(self, clip_ids: list[str] | None) -> list[str] | None:
        """Return the ``within`` that means these clips and no others."""
        if clip_ids is None:
            return None
        return exactly(self.clip(clip_id).name for clip_id in clip_ids)

    # Progress

    @contextmanager
    def reporting_to(self, on_progress: OnProgress) -> Iterator[None]:
        """Report the progress of this thread's questions to a function, which stops the question if it raises."""
        self._this_thread.on_progress = on_progress
        try:
            yield
        finally:
            del self._this_thread.on_progress

    def on_progress(self) -> OnProgress:
        on_progress: OnProgress = getattr(self._this_thread, "on_progress", lambda _: None)
        return on_progress


def exactly(names: Iterable[str]) -> list[str]:
    """Return the ``within`` that means these whole clips. A bare name could also mean a folder or a camera."""
    return [f"{name}#0-" for name in names]


def rows_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table as JSON values, with each clip as its id and with null for NaN."""
    if table.empty:
        return []
    if "clip" not in table:
        return records(pd.DataFrame(table))
    clip_ids = [name_id(name) for name in table["clip"]]
    return records(pd.DataFrame(table).assign(clip=clip_ids))
