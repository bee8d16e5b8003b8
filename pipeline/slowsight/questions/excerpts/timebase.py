"""The seconds on which footage is compared.

The search slides windows over grids of time, so real seconds would make its cost follow the footage's duration. On a
`Timebase`, gaps are closed and no frame is very long. The cost then follows the number of frames.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import ASSUMED_RATE, SAME_TIME, Clock
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class TimeLapseRule:
    """Which frames are too far apart to be matched by their times."""

    # Seconds. With longer frames, a window of a few seconds has too few of them to be evidence.
    longest: float = 1.6
    # A clip's frames are still matched by their times if they are at most this many times as long as the query's.
    ratio: float = 4.0
    # Seconds that a frame of a time-lapse counts for. Four frames then make the shortest window.
    step: float = 0.2


TIME_LAPSE = TimeLapseRule()


@dataclass(frozen=True)
class Timebase:
    """How the frames of a query, and of the clips that it is compared with, are laid out in time.

    ``step`` is the length of a usual frame of the query. Frames without times, and the frames of a time-lapse, get
    that length too, so they are matched frame for frame. ``unit`` is how many real seconds count as one. If it is
    None, all frames are matched frame for frame.
    """

    step: float
    unit: float | None = 1.0

    def seconds(self, clock: Clock) -> Array:
        """Return when each frame begins. Footage with no gap and no long frame keeps its real seconds."""
        if self.unit is None or not clock.timed:
            return np.arange(len(clock)) * self.step
        starts = clock.starts / self.unit
        lengths = clock.lengths[:-1] / self.unit
        lengths[lengths > max(TIME_LAPSE.longest, TIME_LAPSE.ratio * self.step)] = self.step
        if np.abs(lengths - np.diff(starts)).max(initial=0) < SAME_TIME:
            return starts
        return np.append(0, np.cumsum(lengths))

    def seconds_in(self, corpus: Corpus, frames: FrameRange) -> Array:
        """Return the seconds of a range, counted from the start of its clip, so that all ranges agree."""
        return _cached_seconds(self, corpus.clock(frames.clip))[frames.start : frames.stop]

    def rough_seconds(self, corpus: Corpus, frames: FrameRange) -> Array:
        """Return seconds for a range, from any start. The times of a clip whose rate explains them all are not read."""
        clip = frames.clip
        if not clip.is_timed or abs(clip.frames - 1 - clip.seconds * clip.rate) >= 1:
            return self.seconds(corpus.clock_over(frames))
        edges = np.arange(frames.start, frames.stop + 1) / clip.rate
        return self.seconds(Clock(edges[:-1], edges[1:]))


@lru_cache(maxsize=4)
def _cached_seconds(timebase: Timebase, clock: Clock) -> Array:
    return timebase.seconds(clock)


def timebases_for(step: float | None) -> list[Timebase]:
    """Return the timebases to try in turn for footage whose usual frame lasts ``step`` seconds, or that has no times.

    A time-lapse may be a run of a clip's frames, or may have been thinned from faster footage.
    """
    if step is None:
        return [Timebase(1 / ASSUMED_RATE, unit=None)]
    if step <= TIME_LAPSE.longest:
        return [Timebase(step)]
    frame_for_frame = Timebase(TIME_LAPSE.step, unit=None)
    thinned = Timebase(TIME_LAPSE.longest, unit=step / TIME_LAPSE.longest)
    return [frame_for_frame, thinned]


def timebase_of(clip: ClipRecord) -> Timebase:
    """Return the timebase of a stored clip that is sought in others."""
    step = 1 / clip.rate if clip.is_timed else None
    return timebases_for(step)[0]


def nearest_frames(seconds: Array, wanted: Array) -> Array:
    """Return the number of the frame that begins nearest to each wanted time, given when all the frames begin."""
    midpoints = (seconds[1:] + seconds[:-1]) / 2
    numbers: Array = np.searchsorted(midpoints, wanted)
    return numbers


def frame_at(seconds: Array, frames: FrameRange, second: float) -> float:
    """Return the clip's frame number at a second, given the seconds of a range. It may lie between two frames."""
    before = max(int(seconds.searchsorted(second)) - 1, 0)
    around = seconds[before : before + 2]
    fraction = float(np.interp(second, around, np.arange(len(around))))
    return frames.start + before + fraction
