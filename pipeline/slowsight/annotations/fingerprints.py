"""`Fingerprint`: what it takes to know footage again, a few numbers for each frame and no pixels."""

import hashlib
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slowsight.core.clock import Clock
from slowsight.core.errors import DamagedStoreError
from slowsight.corpus.corpus import Corpus
from slowsight.store.kinds import CHECKSUMS, FINGERPRINT, FRAMES, Item
from slowsight.store.labels import Footage
from slowsight.store.records import ClipRecord
from slowsight.store.shards import Reader

Values = NDArray[np.float64]

_FIELDS = ["time", "frame hash", "source hash", "x", "y", "length"]
_HASH_BYTES = 6  # A float64 holds a number of this size exactly.


class Fingerprint:
    """The times, hashes and track of a clip's frames.

    Each is read when needed, from a saved copy or else from the clip's arrays. What neither has is NaN.
    """

    def __init__(self, corpus: Corpus, footage: Footage, saved: Values | None = None) -> None:
        assert footage.clip
        self.footage = footage
        self.clip: ClipRecord = footage.clip
        self._corpus = corpus
        self._saved = saved

    @classmethod
    def find(cls, corpus: Corpus, footage: Footage) -> "Fingerprint | None":
        """Return the fingerprint of footage that may have been replaced, or None if nothing is left of it."""
        if footage.clip is None:
            return None
        storage = corpus.storage
        if storage.is_committed(item_of(footage)):
            with suppress(DamagedStoreError):
                rows = storage.reader(item_of(footage), "rows", footage.name, footage.clip.frames).rows()
                return cls(corpus, footage, rows)
        if storage.is_committed(FRAMES.of(footage.clip)):
            with suppress(DamagedStoreError):
                corpus.clock(footage.clip)  # This raises if the times are damaged.
                return cls(corpus, footage)
        return None

    def save(self, twins: list[str]) -> None:
        """Store the fingerprint, to outlast the frames. ``twins`` are the sources that always had the same content."""
        rows = np.column_stack([self.clock.starts, self.frame_hashes, self.source_hashes, self.track])
        storage = self._corpus.storage
        item = item_of(self.footage)
        storage.check_lease()
        storage.writer(item, "rows", ("time", "field"), (len(_FIELDS),), "float64", len(rows)).write_all(rows)
        storage.write_attributes(item, {"fields": _FIELDS, "twins": twins})

    @cached_property
    def clock(self) -> Clock:
        if self._saved is not None:
            return Clock.from_times(self._saved[:, _FIELDS.index("time")], self.clip.is_timed)
        return self._corpus.clock(self.clip)

    @cached_property
    def frame_hashes(self) -> Values:
        """A hash of each stored frame."""
        if self._saved is not None:
            return self._saved[:, _FIELDS.index("frame hash")]
        with suppress(DamagedStoreError):
            blocks = self.frames.blocks()
            return np.fromiter((_hash(frame) for block in blocks for frame in block), np.float64)
        return np.full(self.clip.frames, np.nan)

    @cached_property
    def source_hashes(self) -> Values:
        """For a subject, a hash of each whole frame. Its crops change with the tracking, and these do not."""
        if self._saved is not None:
            return self._saved[:, _FIELDS.index("source hash")]
        item = CHECKSUMS.of(self.clip)
        if self.clip.has_track and self._corpus.storage.is_committed(item):
            with suppress(DamagedStoreError):
                return self._corpus.array(self.clip, item, "checksums").rows().astype(np.float64)
        return np.full(self.clip.frames, np.nan)

    @cached_property
    def track(self) -> Values:
        """A subject's x, y and length, in the source's pixels, by which its crops were cut."""
        if self._saved is not None:
            return self._saved[:, _FIELDS.index("x") :]
        if self.clip.has_track:
            with suppress(DamagedStoreError):
                return self._corpus.tracks.as_cut(self.clip)[:, :3].astype(np.float64)
        return np.full((self.clip.frames, 3), np.nan)

    @cached_property
    def unplaced_track(self) -> Values:
        """A stored subject's track as it was before the user placed or hid it anywhere."""
        if not self.clip.reading.corrections or self._corpus.tracks.awaits_crops(self.clip):
            return self.track
        return self._corpus.tracks.corrected(self._corpus.clip(self.clip.name)).swapped.astype(np.float64)

    @property
    def has_source_hashes(self) -> bool:
        return not np.isnan(self.source_hashes[0])

    @property
    def has_frames(self) -> bool:
        """Whether the clip's frames are on disk. The frames of a replaced clip stay until `prune`."""
        return self._corpus.storage.is_committed(FRAMES.of(self.clip))

    @cached_property
    def frames(self) -> Reader:
        return self._corpus.storage.frames(self.clip)

    @property
    def is_thinned(self) -> bool:
        """Whether ``fps`` may have left out frames of the source."""
        return bool(self.clip.reading.fps) and self.clip.reading.thinned

    def places(self, by_time: bool) -> Values:
        """Return where each frame is in the source: its seconds on the source's clock, or else its number."""
        if by_time:
            return self.clock.starts / self.clip.pace
        return np.arange(len(self.clock), dtype=np.float64)


def item_of(footage: Footage) -> Item:
    return FINGERPRINT.of(footage=footage.id)


def _hash(frame: NDArray[np.uint8]) -> int:
    digest = hashlib.sha256(np.ascontiguousarray(frame).data).digest()
    return int.from_bytes(digest[:_HASH_BYTES])
