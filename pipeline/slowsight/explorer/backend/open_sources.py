"""The sources that the explorer keeps open between requests, so that the next frame needs no seek."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from slowsight.core.memory import release_freed_memory
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError, Original
from slowsight.corpus.ranges import frames_in
from slowsight.store.records import ClipRecord

_MOST_SOURCES = 4
_MOST_FRAMES = 1 << 19  # An open video holds about a hundred bytes for each of its frames.
_NEAR_SECONDS = 2  # A source that stands at most this far before a frame reads on to it.
_MOST_DECODED = 30_000  # The frames that are decoded of a video in which seeking fails.
_RETRY_SECONDS = 5.0  # A source that could not be used is then looked for again.


class _IdleSource(NamedTuple):
    clip: ClipRecord
    frame: int  # The frame that it was last asked for.
    original: Original


class _RecentFailure(NamedTuple):
    retry_at: float
    frame: int  # Earlier frames may still be readable.
    reason: str


class OpenSources:
    """A pool that any number of threads may share. Each source is lent to one thread at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._long_clip_turn = threading.Lock()
        self._idle: list[_IdleSource] = []  # The least recently used comes first.
        self._failures: dict[str, _RecentFailure] = {}

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().original.close()

    @contextmanager
    def lend(self, corpus: Corpus, clip: ClipRecord, frame: int) -> Iterator[Original]:
        """Lend a clip's source. Threads take turns with a clip that is too long to be open twice."""
        turn = self._long_clip_turn if clip.frames > _MOST_FRAMES else nullcontext()
        with turn, self._lend(corpus, clip, frame) as original:
            yield original

    @contextmanager
    def _lend(self, corpus: Corpus, clip: ClipRecord, frame: int) -> Iterator[Original]:
        """Lend the source that stands just before a frame. Otherwise open one, so that no player loses its place."""
        with self._lock:
            self._raise_recent_failure(clip, frame)
            nearest = self._just_before(clip, frame)
            idle = nearest or self._spare(clip)
            if idle:
                self._idle.remove(idle)
        original = idle.original if idle else Original(corpus, clip, corpus.source_of(clip), _MOST_DECODED)
        try:
            yield original
        except BaseException as error:
            original.close()
            if isinstance(error, NoOriginalError):
                self._failures[clip.id] = _RecentFailure(time.monotonic() + _RETRY_SECONDS, frame, str(error))
            raise
        self._keep(_IdleSource(clip, frame, original))
        if not nearest:
            release_freed_memory()

    def _raise_recent_failure(self, clip: ClipRecord, frame: int) -> None:
        failure = self._failures.get(clip.id)
        if failure and time.monotonic() < failure.retry_at and frame >= failure.frame:
            raise NoOriginalError(failure.reason)

    def _just_before(self, clip: ClipRecord, frame: int) -> _IdleSource | None:
        earliest = frame - frames_in(clip, _NEAR_SECONDS)
        near = [idle for idle in self._idle if idle.clip == clip and earliest <= idle.frame <= frame]
        return max(near, key=lambda idle: idle.frame, default=None)

    def _spare(self, clip: ClipRecord) -> _IdleSource | None:
        """Return a source to move, if the clip has several already or is too long to be open twice."""
        same_clip = [idle for idle in self._idle if idle.clip == clip]
        if len(same_clip) > 1 or (same_clip and clip.frames > _MOST_FRAMES):
            return same_clip[0]
        return None

    def _keep(self, source: _IdleSource) -> None:
        with self._lock:
            self._idle.append(source)
            while self._holds_too_much():
                self._idle.pop(0).original.close()

    def _holds_too_much(self) -> bool:
        older_frames = sum(idle.clip.frames for idle in self._idle[:-1])
        return len(self._idle) > _MOST_SOURCES or older_frames > _MOST_FRAMES
