"""From a range's distances to a query, to one hit for each time that the query occurs in it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.corpus.ranges import FrameRange
from slowsight.hierarchy import Array
from slowsight.jit import jit

_LEAST_RISE, _NOISE_WIDTHS = 0.1, 6  # Two hits are parted by this share of the far level, and by more than noise.
_CLEAR, _SAMPLE = 0.85, 4096


class Hit(NamedTuple):
    """``distance`` is squared, and ``clip`` is a place in the list of clips."""

    distance: float
    clip: int
    frame: int
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Profile:
    """The squared distance to a query of each window in a range. Windows of ``length`` frames start ``step`` apart."""

    frames: FrameRange
    distances: Array
    length: int = 1
    step: int = 1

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
    noise = float(np.median(np.abs(np.diff(finite[-_SAMPLE:], 2)))) / 1.65 if len(finite) > 8 else 0.0
    rise = max(_LEAST_RISE * far, min(_NOISE_WIDTHS * noise, far / 4), 1e-4)
    found = _minima(distances, np.sqrt(max(below, 0)) + 1e-6, middle, far, rise, np.sqrt(same))
    found = found[np.argsort(distances[found[:, 0]], kind="stable")]
    frames, taken, hits = profile.frames, ~profile.frames.found(), list[Hit]()
    own, first, stop = found.T
    starts, ends = profile.windows(own)
    starts = np.where(first == 0, frames.start, np.minimum(starts, profile.middles(first)))
    ends = np.where(stop == len(distances), frames.stop, np.maximum(ends, profile.middles(stop)))
    for place, bout in zip(own, np.column_stack([starts, profile.middles(own), ends]) - frames.start, strict=True):
        start, frame, end = bout.tolist()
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


@jit
def _minima(distances: Array, below: float, middle: float, far: float, rise: float, same: float) -> Array:
    """Return the place, the start and the stop of each run that holds no smaller distance than that of its place."""
    count, last = 0, len(distances) - 1
    found = np.empty((last // 2 + 1, 3), np.int64)
    for place in range(last + 1):
        own = distances[place]
        before = distances[place - 1] if place else np.inf
        after = distances[place + 1] if place < last else np.inf
        if own >= below or before <= own or after < own:
            continue
        # A frame is nearer to itself than noise lets any other be, so its neighbours say where its run ends.
        base = min(before, after) if own < 1e-3 and min(before, after) < max(same, rise) else own
        wall = max((base + (middle if base < middle / 2 else far)) / 2, base + rise)
        start, stop = _run_end(distances, place, -1, wall), _run_end(distances, place, 1, wall)
        if start >= 0 and stop >= 0:
            found[count] = place, start, stop + 1
            count += 1
    return found[:count]


@jit
def _run_end(distances: Array, place: int, step: int, wall: float) -> int:
    """Return the last place under the wall in one direction, or -1 if a better one comes first."""
    end, at = place, place + step
    while 0 <= at < len(distances) and distances[at] < np.inf:
        if distances[at] < distances[place] or (step < 0 and distances[at] == distances[place]):
            return -1
        if distances[at] <= wall:
            end = at
        elif abs(at - end) > 1:  # One odd frame does not end a run.
            break
        at += step
    return end
