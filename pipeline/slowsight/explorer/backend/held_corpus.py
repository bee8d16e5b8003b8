"""A corpus that stays open between questions, and remembers what they all read."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage

T = TypeVar("T")

_HELD_BYTES = 320 << 20  # The embeddings of clips that do not fit are read each time.


class HeldEmbeddings:
    """The top layer of whole clips, kept in the order in which they are first read until there is no more room."""

    def __init__(self) -> None:
        self._arrays: dict[tuple[str, str, str], Array] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def of(self, corpus: Corpus, clip: ClipRecord) -> Array | None:
        """Return a clip's embedding, or None if there is no room for it."""
        key = (corpus.model_id, clip.id, clip.version)
        if key not in self._arrays:
            with self._lock:
                reader = corpus.array(clip, corpus.embedding_item(clip), "embedding")
                size = clip.frames * reader.format.shape[1] * reader.format.dtype.itemsize
                is_unread = key not in self._arrays  # Another thread may have read it while this one waited.
                if is_unread and self._bytes + size <= _HELD_BYTES:
                    self._arrays[key] = reader.rows()
                    self._bytes += size
        return self._arrays.get(key)

    def keep_only(self, model_id: str | None, clips: list[ClipRecord]) -> None:
        """Forget the embeddings of other models, and of other clips or versions."""
        wanted = {(model_id, clip.id, clip.version) for clip in clips}
        with self._lock:
            self._arrays = {key: array for key, array in self._arrays.items() if key in wanted}
            self._bytes = sum(array.nbytes for array in self._arrays.values())


class HeldCorpus(Corpus):
    """The store as it was when it was first listed. A task on another process gets a plain `Corpus`."""

    def __init__(
        self,
        storage: Storage,
        model_id: str | None,
        embeddings: HeldEmbeddings,
        remembered: dict[object, Any] | None = None,
    ) -> None:
        super().__init__(storage, model_id)
        self.has_model = model_id is not None
        self._embeddings = embeddings
        self._remembered = {} if remembered is None else remembered

    def through(self, storage: Storage) -> "HeldCorpus":
        """Return the same corpus and model on another `Storage`, as each thread that may take the lock needs."""
        other = HeldCorpus(storage, self._model_id, self._embeddings, self._remembered)
        other.share_listing_of(self)
        return other

    def share_listing_of(self, other: "HeldCorpus") -> None:
        """Take the clips of another corpus, with all that it has derived from them."""
        self.sources = other.sources
        self.names = other.names
        self.derived = other.derived

    def clip(self, name: str) -> ClipRecord:
        """Return a clip as it was listed, without reading its record again."""
        return self.names.one(name)

    @cached_property
    def by_id(self) -> dict[str, ClipRecord]:
        """Every clip by its id, damaged or not."""
        clips: dict[str, ClipRecord] = {}
        for source in self.sources:
            clips |= {clip.id: clip for clip in source.clips}
        return clips

    def left_out(self) -> list[str]:
        return self._once("left out", super().left_out)

    def clips_by_embedding(self, layer: int = -1) -> tuple[list[ClipRecord], list[ClipRecord]]:
        return self._once(layer, lambda: Corpus.clips_by_embedding(self, layer))

    def embedding(self, frames: FrameRange, at: Array | None = None, *, layer: int = -1) -> Array:
        if at is None and layer == -1:
            held = self._embeddings.of(self, frames.clip)
            if held is not None:
                return held[frames.start : frames.stop].copy()
        return super().embedding(frames, at, layer=layer)

    def embeddings(self, ranges: Sequence[FrameRange]) -> Array:
        return np.concatenate([self.embedding(frames) for frames in ranges])

    def _once(self, key: object, compute: Callable[[], T]) -> T:
        """Return what ``compute`` returns, and remember it under ``key``."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        value: T = self._remembered[key]
        return value
