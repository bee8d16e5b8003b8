"""`Spans`: the mean and the spread of a track's measures over several spans of time around each frame."""

from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import body_length
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class SpanRule:
    """The spans, and the scales of what is measured over them. A change here needs a new version in `parts`.

    Each scale is even below its unit, and logarithmic above it.
    """

    # Seconds: about one movement, one act, and one episode.
    seconds: tuple[float, ...] = (0.2, 1.0, 5.0)
    # Body lengths: the unit of a distance.
    distance: float = 0.5
    # Body lengths a second: the unit of a speed.
    speed: float = 0.3
    # Radians a second: the unit of turning.
    turning: float = 0.7

    @property
    def columns(self) -> int:
        """The columns that one measure becomes: a mean and a spread for each span."""
        return 2 * len(self.seconds)


SPANS = SpanRule()


class Spans:
    """The spans around some increasing frame numbers. Measures are given for each frame of ``wide``, and may be NaN."""

    def __init__(self, corpus: Corpus, clip: ClipRecord, numbers: Array) -> None:
        reach = frames_in(clip, SPANS.seconds[-1] / 2) + frames_in(clip, SPANS.seconds[0] / 2) + 1
        self.wide = FrameRange(clip, int(numbers[0]), int(numbers[-1]) + 1).widened(reach)
        # The width of a source's crops tells the length of a body, without reading a whole track.
        self.body_length = body_length(clip, np.empty((0, 4)))
        self._times = times_as_video(corpus, self.wide)
        self._rows = numbers - self.wide.start

    def places(self, xy: Array) -> Array:
        """Return positions in the source's pixels as complex numbers, in body lengths."""
        places: Array = xy[..., 0] + 1j * xy[..., 1].astype(float) / self.wide.clip.reading.pixel_aspect
        return places / self.body_length

    def velocity(self, places: Array) -> Array:
        """Return the change of complex places in a second, averaged over the shortest span."""
        rows = np.arange(len(places))
        before = np.maximum(rows - 1, 0)
        after = np.minimum(rows + 1, len(rows) - 1)
        seconds = np.maximum(self._times[after] - self._times[before], SAME_TIME)
        steps = (places[after] - places[before]).T / seconds
        return _WindowSums(steps.T).means(*self._windows(rows, SPANS.seconds[0]))

    def summary(self, measures: Array) -> Array:
        """Return ``(frames, measures, columns)``: the mean and spread over each span, or NaN where none was seen."""
        sums = _WindowSums(measures)
        squares = _WindowSums(measures**2)
        columns = []
        for seconds in SPANS.seconds:
            windows = self._windows(self._rows, seconds)
            means = sums.means(*windows)
            variances = np.maximum(squares.means(*windows) - means**2, 0)
            columns += [means, np.sqrt(variances)]
        return np.stack(columns, axis=-1, dtype=np.float32)

    def _windows(self, rows: Array, seconds: float) -> tuple[Array, Array]:
        """Return the first and the stop row of the span around each row. It is cut short at a gap in the recording."""
        reach = frames_in(self.wide.clip, seconds / 2)
        half = (reach + 0.5) * _usual_weight(self.wide.clip)
        times = self._times[rows]
        starts = np.maximum(rows - reach, self._times.searchsorted(times - half))
        stops = np.minimum(rows + reach + 1, self._times.searchsorted(times + half, side="right"))
        return starts, stops


class _WindowSums:
    """Running sums, from which the mean of any run of rows follows. NaN counts as not seen."""

    def __init__(self, values: Array) -> None:
        is_seen = np.isfinite(values)
        first_row = np.zeros_like(values[:1])
        self._sums = np.concatenate([first_row, np.where(is_seen, values, 0)]).cumsum(axis=0)
        self._counts = np.concatenate([first_row.real, is_seen]).cumsum(axis=0)

    def means(self, starts: Array, stops: Array) -> Array:
        counts = self._counts[stops] - self._counts[starts]
        means: Array = (self._sums[stops] - self._sums[starts]) / np.maximum(counts, 1)
        means[counts == 0] = np.nan
        return means


def scaled(values: Array, unit: float) -> Array:
    """Return values on a scale that is even below the unit, and logarithmic above it."""
    result: Array = np.arcsinh(values / unit)
    return result


def times_as_video(corpus: Corpus, frames: FrameRange) -> Array:
    """Return the frames' times. A time-lapse is sped up, so that its subjects move about as fast as those in video."""
    usual_step = 1 / (frames.clip.rate or 1)
    times: Array = corpus.times(frames) * _usual_weight(frames.clip) / usual_step
    return times


def _usual_weight(clip: ClipRecord) -> float:
    """Return the seconds for which one of a clip's frames usually counts."""
    return 100 / frames_in(clip, 100)
