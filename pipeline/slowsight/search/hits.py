"""From a range's distances to a query, to one hit for each time that the query occurs in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.corpus.ranges import FrameRange
from slowsight.hierarchy import Array

_LEAST_RISE, _NOISE_WIDTHS = 0.1, 6  # Two hits are parted by this share of the far level, and by more than noise.
_CLEAR, _SAMPLE = 0.85, 4096
_FIRST_PLACES = 128


class Hit(NamedTuple):
    """``distance`` is squared, and ``clip`` is a place in the list of clips."""

    distance: float
    clip: int
    frame: int
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Profile:
    """The squared distance to a query of each window in a range. Windows of ``length`` frames start ``step`` apart.

    If some distances are only estimates, ``measured`` is a stretch of true ones, by which to judge noise.
    """

    frames: FrameRange
    distances: Array
    length: int = 1
    step: int = 1
    measured: slice | None = None

    def middles(self, places: Array) -> Array:
        middles: Array = np.minimum(places * self.step + self.length // 2, len(self.frames) - 1)
        return self.frames.start + middles

    def windows(self, places: Array) -> tuple[Array, Array]:
        starts = self.frames.start + places * self.step
        return starts, np.minimum(starts + self.length, self.frames.stop)

    def place_of(self, frame: int) -> int:
        """Return the window whose middle is nearest to a frame."""
        return min(max(frame - self.frames.start - self.length // 2, 0) // self.step, len(self.distances) - 1)


def every_window(profile: Profile, clip: int, below: float, most: int, apart: FrameRange | None) -> list[Hit]:
    """Return the best windows below a distance, other than those that overlap ``apart``."""
    places = np.flatnonzero(profile.distances < below)
    if apart is not None:
        starts, stops = profile.windows(places)
        places = places[(stops <= apart.start) | (starts >= apart.stop)]
    places = places[np.argsort(profile.distances[places], kind="stable")[:most]]
    columns = profile.distances[places], np.full(len(places), clip), profile.middles(places), *profile.windows(places)
    return list(map(Hit._make, zip(*(column.tolist() for column in columns), strict=True)))


def occurrences(
    profile: Profile, clip: int, below: float, most: int, apart: FrameRange | None, same: float = 0.0
) -> list[Hit]:
    """Return the best bouts that go below a distance, other than those that overlap ``apart``. They are disjoint.

    A bout lasts until the distance is half way from its own least to the level of the rest of the range. Frames within
    ``same`` of each other may differ by noise alone.
    """
    distances = np.sqrt(np.maximum(profile.distances, 0), dtype=np.float32)
    distances[profile.distances < 0] = -1e-9
    if not len(finite := distances[np.isfinite(distances)]):
        return []
    middle, far = levels(finite[:: -(-len(finite) // _SAMPLE)])
    true = finite[-_SAMPLE:] if profile.measured is None else (some := distances[profile.measured])[np.isfinite(some)]
    noise = float(np.median(np.abs(np.diff(true, 2)))) / 1.65 if len(true) > 8 else 0.0
    rise = max(_LEAST_RISE * far, min(_NOISE_WIDTHS * noise, far / 4), 1e-4)

    def wall_of(place: int) -> float:
        # A frame is nearer to itself than noise lets any other be, so its neighbours say where its run ends.
        beside = min((distances[at] for at in (place - 1, place + 1) if 0 <= at < len(distances)), default=np.inf)
        base = float(beside if distances[place] < 1e-3 and beside < max(same**0.5, rise) else distances[place])
        return max((base + (middle if base < middle / 2 else far)) / 2, base + rise)

    frames, taken, hits = profile.frames, ~profile.frames.found(), list[Hit]()
    for place, first, stop in _minima(distances, max(below, 0) ** 0.5 + 1e-6, wall_of):
        low, frame, high = (profile.middles(np.array([first, place, stop])) - frames.start).tolist()
        start = min(place * profile.step, low) if first else 0
        end = (
            len(frames)
            if stop == len(distances)
            else max(min(place * profile.step + profile.length, len(frames)), high)
        )
        if taken[frame]:
            continue
        start += int(np.flatnonzero(taken[start:frame]).max(initial=-1)) + 1
        end = frame + int(np.flatnonzero(taken[frame:end]).min(initial=end - frame))
        taken[start:end] = True
        hit = Hit(float(profile.distances[place]), clip, *(frames.start + each for each in (frame, start, end)))
        if apart is None or hit.stop <= apart.start or hit.start >= apart.stop:
            hits.append(hit)
        if len(hits) == most:
            break
    return hits


def levels(distances: Array) -> tuple[float, float]:
    """Return the usual distance of what is unlike the query: a nearer one if there is clearly one, and the far one."""
    near, far, _ = _halves(np.sort(distances))
    _, middle, clarity = _halves(near)
    low, high = float(middle[len(middle) // 2]), float(far[len(far) // 2])
    return (low if clarity > _CLEAR and low > high / 5 else 0.0), high


def _halves(ordered: Array) -> tuple[Array, Array, float]:
    """Split values where the most of their variance lies between the parts (Otsu), and return that share too."""
    if (count := len(ordered)) < 2:
        return ordered, ordered, 0.0
    centred, sizes = ordered - ordered.mean(dtype=np.float64), np.arange(1, count)
    between = np.cumsum(centred)[:-1] ** 2 * count / (sizes * (count - sizes))
    split = int(between.argmax()) + 1
    return ordered[:split], ordered[split:], float(between.max() / (centred @ centred + 1e-12))


def _minima(distances: Array, below: float, wall_of: Callable[[int], float]) -> Iterator[tuple[int, int, int]]:
    """Yield the place, the start and the stop of each run that holds nothing better than its place, best first.

    A run ends at its place's wall. The wall of a worse place inside it is higher, so that place is passed over.
    """
    is_dip, covered = distances < below, np.zeros(len(distances), bool)
    is_dip[1:] &= distances[1:] < distances[:-1]
    is_dip[:-1] &= distances[:-1] <= distances[1:]
    places, most = np.flatnonzero(is_dip), _FIRST_PLACES
    while len(places):
        values = distances[places]
        best = places[values <= np.partition(values, most)[most]] if len(places) > most else places
        for place in best[np.argsort(distances[best], kind="stable")].tolist():
            if not covered[place]:
                wall = wall_of(place)
                start, stop = place + 1 - _reach(distances[place::-1], wall), place + _reach(distances[place:], wall)
                covered[start:stop] = True
                if start + distances[start:stop].argmin() == place:
                    yield place, start, stop
        places, most = places[~covered[places]], 2 * most


def _reach(distances: Array, wall: float) -> int:
    """Return how many distances come before the wall. One odd frame is let through, unless it is missing."""
    start, length = 1, _FIRST_PLACES
    while start < len(distances):
        ends = (some := distances[start : start + length + 1]) > wall
        ends[:-1] &= ends[1:] | np.isinf(some[:-1])
        if (ends := ends[:length]).any():
            return start + int(ends.argmax())
        start, length = start + length, 4 * length
    return len(distances)
