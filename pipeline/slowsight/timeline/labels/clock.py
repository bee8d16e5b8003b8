"""The stored frames that a row's seconds, frames or timecodes mean."""

import math
from functools import cached_property

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.times import Timecode
from slowsight.errors import SettingsError
from slowsight.media.formats import kind_of
from slowsight.store.records import ClipRecord
from slowsight.timeline.labels.row import Row

_ROUNDING = 6e-4  # Most programs write times to the millisecond.
_AGREEING = 1.0  # People round them to the second.


class Clock:
    """The times of one clip, read once. ``address`` is its source's."""

    def __init__(self, corpus: Corpus, clip: ClipRecord, address: str) -> None:
        self._clip, self._times = clip, corpus.times(FrameRange.whole(clip))
        steps = np.diff(self._times) if clip.frames > 1 else np.ones(1)
        # Containers round times, so the median is too rough. The mean leaves out the gaps of lost frames.
        self._step = float(steps[steps <= 1.5 * np.median(steps)].mean())
        self.seconds = clip.seconds + self._step
        # For frames without times, fps is only their rate. Nor does it drop any from footage that is slower.
        fps, even = clip.reading.get("fps"), np.allclose(steps, steps[0])
        has_times = kind_of(address) in ("video", "tiff") or not (even and math.isclose(steps[0] * (fps or 0), 1))
        self._is_thinned = bool(fps and has_times and clip.frames > clip.seconds * fps - 1)

    @cached_property
    def _found_before(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(FrameRange.whole(self._clip).found())])

    def shows_subject(self, start: int, stop: int) -> bool:
        return bool(self._found_before[stop] > self._found_before[start])

    def frames(self, row: Row) -> tuple[int, int]:
        """Return the start and stop of a row's frames, which are equal if it lies outside the clip."""
        start = self._number(row.start, row)
        end = self._number(row.end, row) if row.duration is None else start + self._number(row.duration, row)
        if end < start:
            raise SettingsError("the range ends before it starts.")
        if row.unit == "seconds":
            in_frames = isinstance(row.start, Timecode) or isinstance(row.end, Timecode)
            return self._between(start, end, self._source_step(row) / 2 if in_frames else 0)
        if self._is_thinned and (row.rate or row.unit == "source frames"):
            step = self._source_step(row)
            return self._between(start * step, end * step, step / 2)
        if row.time is not None and self._clip.has_own_times:
            self._check_time(start, row.time)
        return int(min(start, self._clip.frames)), int(min(max(end, start + 1), self._clip.frames))

    def _check_time(self, frame: float, time: float) -> None:
        """A table that was written while the clip had another rate gives other footage by its frames."""
        last = int(min(frame, self._clip.frames - 1))
        if abs((own := self._times[last] + (frame - last) * self._step) - time) > max(_AGREEING, 2 * self._step):
            raise SettingsError(
                f"it starts at {time:g} s, but frame {frame:.0f} of {self._clip.name} is at {own:g} s. If the clip has "
                "been read at another rate since, delete the columns start_frame and stop_frame. If not, delete start."
            )

    def _between(self, start: float, end: float, slack: float) -> tuple[int, int]:
        first, stop = (int(self._times.searchsorted(time - (slack or 1e-6))) for time in (start, end))
        if first < stop or not -_ROUNDING < start < self.seconds - (slack or 1e-6):
            return first, stop
        stop = int(self._times.searchsorted(start + (slack or min(_ROUNDING, self._step / 4))))
        return max(stop - 1, 0), stop

    def _number(self, time: float | Timecode, row: Row) -> float:
        if not isinstance(time, Timecode):
            return time
        step = self._source_step(row)
        if not (row.rate or self._clip.rate):
            raise SettingsError(f"{self._clip.name} has no frame rate to read a timecode by. Add a column FPS.")
        rate = max(round(row.rate or 1 / step), 1)
        if time.frames >= rate or (time.drops and rate % 30):
            raise SettingsError(f"{time} is not a timecode at {rate} frames a second. Give its rate in a column FPS.")
        # Drop-frame timecode is for 29.97 frames a second, which a table may call 30.
        return time.frame(rate) * step * (1.001 if time.drops and row.rate == rate and self._clip.rate else 1)

    def _source_step(self, row: Row) -> float:
        """Return the time between the source's frames, on this clock."""
        if row.rate and self._clip.rate:
            return 1 / row.rate
        if self._is_thinned:
            raise SettingsError(
                f"{self._clip.name} was stored with fps, so the rate of its source's frames is not known. Add it as "
                "a column FPS, give seconds, or count stored frames in start_frame and stop_frame."
            )
        return self._step
