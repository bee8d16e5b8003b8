"""A clip's frames from its source. Each is checked against the stored frame, since a seek or a file can be wrong."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError, SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.sameness import Sameness, sameness, sampled_hash, source_of
from slowsight.corpus.source_views import SourceView
from slowsight.corpus.vanished import IN_MEMORY
from slowsight.engines.threads import stop_if_cancelled
from slowsight.readers import reading
from slowsight.readers.recording import Picture, Recording
from slowsight.readers.video.seeking import SAME_TIME, Seeker, Timed
from slowsight.sources.errors import UnreadableError
from slowsight.store.records import ClipRecord, SourceRecord

_CHANGED = "it has changed since it was ingested"
_MISREAD = "it has changed, or an older release read it otherwise, which `--reread` corrects"
_UNCHECKED = "it may have changed, and the stored frames that would tell were dropped"
_STAMPED_SUFFIXES = (".m4v", ".mkv", ".mov", ".mp4", ".webm")
_NEAR_FRAMES = 48  # Up to this far ahead, reading on is quicker than seeking.
_STORED_BLOCK_FRAMES = 64  # Stored frames are read for checking in blocks of this size.


class NoOriginalError(FootageError):
    """The source cannot give a clip's frames. The message is the reason."""


class _OpenSource(NamedTuple):
    seeker: Seeker
    recording: Recording


class _Decoded(NamedTuple):
    time: float
    picture: Picture


class Original(ExitStack):
    """A clip's source, which stays open until the block ends. Frames come quickest in increasing order.

    Where seeking fails, a video is decoded from its start, but for no more than ``most_decoded`` frames.
    A ``threaded`` decoder is quicker, and takes a third more of the processor's time.
    """

    def __init__(
        self,
        corpus: Corpus,
        clip: ClipRecord,
        record: SourceRecord,
        most_decoded: float = math.inf,
        threaded: bool = True,
    ) -> None:
        super().__init__()
        self._corpus = corpus
        self._clip = clip
        self._record = record
        self._most_decoded = most_decoded
        self._threaded = threaded
        self._has_steady_clock = not clip.reading.clock_repaired
        self._may_be_thinned = bool(clip.reading.fps) and clip.reading.thinned
        self._has_stored_frames = corpus.has_frames(clip)
        # With no stored frame to check it against, a seek is trusted only where the container stamps each frame.
        self._can_seek = self._has_steady_clock and (self._has_stored_frames or _has_exact_stamps(clip, record))
        self._is_unchanged = False  # It is known once the source has been opened.
        self._stream: Timed | None = None
        self._latest: _Decoded | None = None  # What the stream gave last.
        self._stored_block = lru_cache(1)(self._read_stored_block)

    @cached_property
    def times(self) -> Array:
        """The times of the clip's stored frames."""
        return self._corpus.times(FrameRange.whole(self._clip))

    def image(self, frame: int, whole: bool = False) -> Array:
        """Return a stored frame at the source's resolution. With ``whole``, nothing is cut away."""
        with _as_no_original():
            return self._view.draw(self._picture_of(frame), self.times[frame], whole)

    def frames(self, frames: FrameRange, whole: bool = False) -> Iterator[tuple[float, Array]]:
        """Yield times and pixels. A stored frame lasts until the next, so frames that ``fps`` left out are included."""
        for frame in range(frames.start, frames.stop):
            for time, picture in self.pictures(frame):
                yield time, self.draw(picture, time, whole)

    def pictures(self, frame: int) -> Iterator[tuple[float, Picture]]:
        """Yield the times and pictures of a stored frame, and of the frames after it that ``fps`` left out."""
        with _as_no_original():
            yield self.times[frame], self._picture_of(frame)
            yield from self._left_out_after(frame)

    def draw(self, picture: Picture, time: float, whole: bool = False) -> Array:
        """Return one of `pictures` as `image` does."""
        with _as_no_original():
            return self._view.draw(picture, time, whole)

    def crop(self, frame: int, pose: Array) -> Array:
        """Return a subject's crop at the stored size, cut from a frame by any pose."""
        with _as_no_original():
            return self._view.small_crop(self._picture_of(frame), pose)

    def numbers(self, frames: Array) -> Array:
        """Return the source's numbers for stored frames. They differ only where ``fps`` left some out."""
        if not self._may_be_thinned:
            return frames
        with _as_no_original():
            numbers = self._source.seeker.numbers(self.times[frames])
        if numbers is None:
            raise NoOriginalError(_CHANGED)
        return numbers

    # Opening the source

    @property
    def _source(self) -> _OpenSource:
        if isinstance(self._source_or_reason, str):
            raise NoOriginalError(self._source_or_reason)
        return self._source_or_reason

    @cached_property
    def _source_or_reason(self) -> _OpenSource | str:
        """The open source, or why it cannot be used. Either is worked out once."""
        record = self._record
        facts = self._clip.reading
        if record.address.startswith(IN_MEMORY):
            return "it was an array in memory"
        source = source_of(record, self._clip)
        if not source:
            return f"it is no longer at {record.address}"

        verdict = sameness(self._corpus.storage, source, record, lambda: sampled_hash(source))
        # A sequence that has grown still has the same images in it.
        is_sequence = source.kind == "image" and bool(source.members)
        if verdict is Sameness.DIFFERENT and not is_sequence:
            return _CHANGED
        # Release 0.1.0 may have read other frames from the very same file.
        is_read_alike = facts.rules > 1 or record.correction == ""
        self._is_unchanged = verdict is Sameness.SAME and not record.failure and is_read_alike
        if not self._has_stored_frames and not self._is_unchanged:
            return _UNCHECKED

        for recording in self.enter_context(reading.opened(source)):
            if recording.clip_name(record.name) == self._clip.recording:
                seeker = Seeker(
                    source,
                    recording,
                    facts.fps,
                    facts.offset,
                    stop_if_cancelled,
                    steady=self._has_steady_clock,
                    ordered=facts.has_ordered_stamps,
                    threaded=self._threaded,
                )
                self.enter_context(seeker)
                self.callback(self._close_stream)
                return _OpenSource(seeker, recording)
        return _CHANGED

    @cached_property
    def _view(self) -> SourceView:
        return SourceView(self._corpus, self._clip, self._record, self._source.recording)

    # Finding a frame

    def _picture_of(self, frame: int) -> Picture:
        """Return the picture that a stored frame was made from. After one wrong seek, no more are tried."""
        if self._can_seek:
            with suppress(UnreadableError), reading.blaming_source():
                picture = self._go_to(frame)
                if picture and self._matches_stored(picture, frame):
                    return picture
            self._can_seek = False
            self._close_stream()

        if frame > self._most_decoded and not self._source.recording.resume:
            raise NoOriginalError("it can only be read from its start")
        picture = self._go_to(frame)
        # Ingest also read from the start, so an unchanged source needs no check.
        if picture and (self._is_unchanged or self._matches_stored(picture, frame)):
            return picture
        raise NoOriginalError(_CHANGED if self._clip.reading.rules > 1 else _MISREAD)

    def _go_to(self, frame: int) -> Picture | None:
        """Move the stream to a frame's time, and return the picture at that time if there is one."""
        time = self.times[frame]
        if not self._should_read_on_to(frame):
            self._close_stream()
            self._stream = self._source.seeker.since(time, self._can_seek)
            self._advance()
        while self._latest and self._latest.time < time - SAME_TIME:
            self._advance()
        if self._latest and self._latest.time < time + SAME_TIME:
            return self._latest.picture
        return None

    def _should_read_on_to(self, frame: int) -> bool:
        """Return whether the open stream is the quickest way to a frame."""
        if self._latest is None or self._latest.time > self.times[frame] + SAME_TIME:
            return False
        frames_ahead = frame - np.searchsorted(self.times, self._latest.time)
        can_jump = self._can_seek or self._source.recording.resume
        return bool(frames_ahead <= _NEAR_FRAMES or not can_jump)

    def _left_out_after(self, frame: int) -> Iterator[_Decoded]:
        """Yield the pictures between the stored frame that was just read and the next stored one."""
        if not self._may_be_thinned:
            return
        is_last = frame + 1 == len(self.times)
        until = math.inf if is_last else self.times[frame + 1] - SAME_TIME
        self._advance()
        while self._latest and self._latest.time < until:
            yield self._latest
            self._advance()

    def _advance(self) -> None:
        stop_if_cancelled()
        timed = next(self._stream, None) if self._stream else None
        self._latest = _Decoded(*timed) if timed else None

    def _close_stream(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None
        self._latest = None

    def _matches_stored(self, picture: Picture, frame: int) -> bool:
        if not self._has_stored_frames:
            return self._is_unchanged
        block, row = divmod(frame, _STORED_BLOCK_FRAMES)
        return self._view.matches(picture, frame, self._stored_block(block)[row])

    def _read_stored_block(self, block: int) -> Array:
        start = block * _STORED_BLOCK_FRAMES
        stop = min(start + _STORED_BLOCK_FRAMES, self._clip.frames)
        return self._corpus.frames(FrameRange(self._clip, start, stop))


def _has_exact_stamps(clip: ClipRecord, record: SourceRecord) -> bool:
    """Return whether a clip's times are the stamps that its container keeps for showing each frame."""
    return clip.has_own_times and record.address.lower().endswith(_STAMPED_SUFFIXES)


@contextmanager
def _as_no_original() -> Iterator[None]:
    """Turn any failure to read the source into a `NoOriginalError`."""
    try:
        with reading.blaming_source():
            yield
    except (UnreadableError, SettingsError) as error:
        raise NoOriginalError(str(error).removesuffix(".")) from error
