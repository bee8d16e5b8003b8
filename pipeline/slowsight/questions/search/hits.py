"""From a range's distances to a query, to one hit for each time that the query occurs in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.search.windows import Windows

_FIRST_LOOK = 128  # A search along the distances takes this many at first, and more each time that it must go on.


@dataclass(frozen=True)
class HitRule:
    """How far the distance must rise for a hit to end. Distances here are plain, and not squared."""

    # The most distances from which a range's levels and its noise are judged.
    sample: int = 4096
    # The distance must rise by at least this share of the far level,
    least_rise: float = 0.1
    # and by this many standard deviations of the noise,
    noise_widths: float = 6
    # though noise never asks for more than this share of the far level.
    most_noise: float = 0.25
    # The least rise of all, which ends a hit where the levels are 0.
    tiny_rise: float = 1e-4
    # Noise is judged only from more distances than this.
    fewest_for_noise: int = 8
    # A nearer level of unlike footage exists if a split of the near distances explains this share of their variance,
    clear_split: float = 0.85
    # and if the far level is less than this many times as far.
    level_ratio: float = 5
    # A window that is nearer than this is the query itself, or an exact copy.
    identical: float = 1e-3


HITS = HitRule()


class Hit(NamedTuple):
    """A squared distance, the number of the searched range, and the best frame and the bout in its clip."""

    distance: float
    range_number: int
    frame: int
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Profile:
    """The squared distance to a query of each window in a range. The query itself has a negative one.

    If some distances are only estimates, ``measured`` is a stretch of true ones, by which to judge noise.
    """

    windows: Windows
    distances: Array
    measured: slice | None = None


def every_window(profile: Profile, range_number: int, below: float, most: int, avoid: FrameRange | None) -> list[Hit]:
    """Return the best windows below a squared distance, other than those that overlap ``avoid``."""
    windows = profile.windows
    numbers = np.flatnonzero(profile.distances < below)
    if avoid is not None:
        numbers = numbers[(windows.stops(numbers) <= avoid.start) | (windows.starts(numbers) >= avoid.stop)]
    numbers = numbers[np.argsort(profile.distances[numbers], kind="stable")[:most]]
    rows = zip(
        profile.distances[numbers].tolist(),
        windows.middles(numbers).tolist(),
        windows.starts(numbers).tolist(),
        windows.stops(numbers).tolist(),
        strict=True,
    )
    return [Hit(distance, range_number, frame, start, stop) for distance, frame, start, stop in rows]


def without_brief_rises(profile: Profile, windows: int) -> Profile:
    """Return a profile in which each rise that lasts fewer windows is levelled. Its minima stay as they are."""
    from scipy.ndimage import grey_opening  # Most searches need not wait for SciPy.

    padded = np.pad(profile.distances, windows, constant_values=np.inf)
    levelled = grey_opening(padded, windows)[windows:-windows]
    levelled[np.isinf(profile.distances)] = np.inf
    return Profile(profile.windows, levelled)


def occurrences(
    profile: Profile, range_number: int, below: float, most: int, avoid: FrameRange | None, same: float = 0.0
) -> list[Hit]:
    """Return the best bouts that go below a squared distance, other than those that overlap ``avoid``.

    A bout lasts until the distance is half way from its least to the level of the rest of the range. Bouts are
    disjoint. Frames within a squared distance ``same`` of each other may differ by noise alone.
    """
    distances = np.sqrt(np.maximum(profile.distances, 0), dtype=np.float32)
    distances[profile.distances < 0] = -1e-9
    finite = distances[np.isfinite(distances)]
    if not len(finite):
        return []
    levels = _DistanceLevels.of(finite, _noise(distances, finite, profile.measured), same**0.5)

    frames = profile.windows.frames
    is_taken = ~frames.found()
    hits: list[Hit] = []
    for valley in _valleys(distances, max(below, 0) ** 0.5 + 1e-6, levels):
        start, frame, stop = _frames_of(valley, profile.windows)
        if is_taken[frame]:
            continue
        start, stop = _free_around(is_taken, start, frame, stop)
        is_taken[start:stop] = True
        distance = float(profile.distances[valley.lowest])
        hit = Hit(distance, range_number, frames.start + frame, frames.start + start, frames.start + stop)
        if avoid is None or hit.stop <= avoid.start or hit.start >= avoid.stop:
            hits.append(hit)
        if len(hits) == most:
            break
    return hits


class _Valley(NamedTuple):
    """Windows ``first`` to ``stop``, of which number ``lowest`` is the nearest to the query."""

    first: int
    lowest: int
    stop: int


def _frames_of(valley: _Valley, windows: Windows) -> tuple[int, int, int]:
    """Return the start, the best frame and the stop of a valley's bout, counted from the start of the range.

    The bout runs between the middles of the valley's end windows, and holds at least the whole of its best window.
    """
    frames = windows.frames
    first_middle, frame, stop_middle = (windows.middles(np.array(valley)) - frames.start).tolist()
    best_start = valley.lowest * windows.step
    best_stop = min(best_start + windows.length, len(frames))
    start = 0 if valley.first == 0 else min(best_start, first_middle)
    stop = len(frames) if valley.stop == windows.count else max(best_stop, stop_middle)
    return start, frame, stop


def _free_around(is_taken: Array, start: int, frame: int, stop: int) -> tuple[int, int]:
    """Return the part of ``start`` to ``stop`` around a frame in which no frame is taken."""
    taken_before = np.flatnonzero(is_taken[start:frame])
    taken_after = np.flatnonzero(is_taken[frame:stop])
    if len(taken_before):
        start += int(taken_before[-1]) + 1
    if len(taken_after):
        stop = frame + int(taken_after[0])
    return start, stop


def _noise(distances: Array, finite: Array, measured: slice | None) -> float:
    """Return the standard deviation of the noise in the distances, from their second differences."""
    if measured is None:
        sample = finite[-HITS.sample :]
    else:
        sample = distances[measured]
        sample = sample[np.isfinite(sample)]
    if len(sample) <= HITS.fewest_for_noise:
        return 0.0
    # For Gaussian noise, the median size of a second difference is 0.674 × √6 standard deviations.
    return float(np.median(np.abs(np.diff(sample, 2)))) / 1.65


class _DistanceLevels(NamedTuple):
    """What is usual in a range, as plain distances.

    ``far`` is the usual distance of what is unlike the query, and ``middle`` is a nearer such level, or 0 if there is
    clearly none. Every hit must ``rise`` by some distance to end. Frames within ``same`` may differ by noise alone.
    """

    middle: float
    far: float
    rise: float
    same: float

    @classmethod
    def of(cls, distances: Array, noise: float, same: float) -> "_DistanceLevels":
        sample = distances[:: math.ceil(len(distances) / HITS.sample)]
        near_part, far_part, _ = _otsu_split(np.sort(sample))
        _, middle_part, clarity = _otsu_split(near_part)
        middle = float(middle_part[len(middle_part) // 2])
        far = float(far_part[len(far_part) // 2])
        has_middle = clarity > HITS.clear_split and middle > far / HITS.level_ratio
        above_noise = min(HITS.noise_widths * noise, HITS.most_noise * far)
        rise = max(HITS.least_rise * far, above_noise, HITS.tiny_rise)
        return cls(middle if has_middle else 0.0, far, rise, same)

    def rim(self, distances: Array, lowest: int) -> float:
        """Return the distance at which the valley around a window ends."""
        floor = float(distances[lowest])
        if distances[lowest] < HITS.identical:
            # A frame is nearer to itself than noise lets any other be, so its neighbours give the floor.
            neighbours = [distances[number] for number in (lowest - 1, lowest + 1) if 0 <= number < len(distances)]
            nearest = min(neighbours, default=np.inf)
            if nearest < max(self.same, self.rise):
                floor = float(nearest)
        level = self.middle if floor < self.middle / 2 else self.far
        return max((floor + level) / 2, floor + self.rise)


def _otsu_split(ordered: Array) -> tuple[Array, Array, float]:
    """Split sorted values where the most variance lies between the parts (Otsu, 1979). Return its share too."""
    count = len(ordered)
    if count < 2:
        return ordered, ordered, 0.0
    centred = ordered - ordered.mean(dtype=np.float64)
    sizes = np.arange(1, count)
    between = np.cumsum(centred)[:-1] ** 2 * count / (sizes * (count - sizes))
    split = int(between.argmax()) + 1
    return ordered[:split], ordered[split:], float(between.max() / (centred @ centred + 1e-12))


def _valleys(distances: Array, below: float, levels: _DistanceLevels) -> Iterator[_Valley]:
    """Yield the valley around each local minimum below a distance, best first, unless it holds a better window.

    The rim of a worse minimum inside a valley is higher, so that minimum is passed over.
    """
    is_minimum = distances < below
    is_minimum[1:] &= distances[1:] < distances[:-1]
    is_minimum[:-1] &= distances[:-1] <= distances[1:]
    minima = np.flatnonzero(is_minimum)
    is_covered = np.zeros(len(distances), bool)
    batch = _FIRST_LOOK
    while len(minima):
        for lowest in _best_of(minima, distances, batch):
            if is_covered[lowest]:
                continue
            rim = levels.rim(distances, lowest)
            first = lowest + 1 - _count_before_rim(distances[lowest::-1], rim)
            stop = lowest + _count_before_rim(distances[lowest:], rim)
            is_covered[first:stop] = True
            if first + distances[first:stop].argmin() == lowest:
                yield _Valley(first, lowest, stop)
        minima = minima[~is_covered[minima]]
        batch *= 2


def _best_of(numbers: Array, distances: Array, count: int) -> list[int]:
    """Return about ``count`` of the nearest of some windows, in order, without sorting them all."""
    if len(numbers) > count:
        values = distances[numbers]
        numbers = numbers[values <= np.partition(values, count)[count]]
    best: list[int] = numbers[np.argsort(distances[numbers], kind="stable")].tolist()
    return best


def _count_before_rim(distances: Array, rim: float) -> int:
    """Return how many distances come before they pass the rim. One odd frame is let through, unless it is missing."""
    start = 1
    length = _FIRST_LOOK
    while start < len(distances):
        ahead = distances[start : start + length + 1]
        is_end = ahead > rim
        is_end[:-1] &= is_end[1:] | np.isinf(ahead[:-1])
        is_end = is_end[:length]
        if is_end.any():
            return start + int(is_end.argmax())
        start += length
        length *= 4
    return len(distances)
