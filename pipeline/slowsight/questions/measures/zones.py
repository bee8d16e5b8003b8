"""When a subject is in a zone, and when it enters."""

from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.polygons import Zone
from slowsight.corpus.ranges import frames_in
from slowsight.questions.measures.animal import Animal, Runs

_CHECKED_EVERY = 0.1  # Seconds between the frames at which the distance from a zone is taken.


class Stays(NamedTuple):
    """A subject's visits to one zone, in the frames that were asked about."""

    is_inside: Array  # For each frame. It is false where the subject was not found.
    entries: Array  # The first frame of each visit.


def stays_in(animal: Animal, zone: Zone) -> Stays:
    """Return the visits to a zone. Each lasts from when the centre crosses the edge, until it leaves for good.

    A subject that is lost in the zone, and is found there again, is on the same visit.
    """
    frames = animal.clip.frames
    is_inside = zone.contains(animal.path.xy)
    inside = Runs.of(is_inside)
    absences = Runs(inside.stops[:-1], inside.starts[1:])
    is_visiting = is_inside | absences.where(_is_hesitation(animal, zone, absences)).mask(frames)
    is_visiting &= animal.is_asked

    is_counted = is_visiting & animal.is_found
    counted = np.flatnonzero(is_counted)
    firsts = np.unique(counted.searchsorted(Runs.of(is_visiting).starts))
    return Stays(is_counted, counted[firsts[firsts < len(counted)]])


def _is_hesitation(animal: Animal, zone: Zone, absences: Runs) -> Array:
    """Return whether the subject kept within the margin of the zone through each absence."""
    thresholds = animal.thresholds
    margin = animal.pixels(thresholds.margin)
    if not margin:
        return np.asarray(animal.seconds_found(absences) == 0)
    travelled = animal.distance_before[absences.stops] - animal.distance_before[absences.starts]
    excess = np.maximum(animal.seconds_found(absences) / thresholds.hesitation, travelled / margin / thresholds.detour)
    margins = margin / np.maximum(excess, 1)

    # Distances are slow to take, and the middle of most absences is already too far.
    middles = (absences.starts + absences.stops) // 2
    is_close: Array = ~(_distances(animal, zone, middles) > margins)
    if not is_close.any():
        return is_close
    step = frames_in(animal.clip, _CHECKED_EVERY)
    checked = [np.arange(start, stop, step) for start, stop in zip(*absences.where(is_close), strict=True)]
    firsts = np.cumsum([0, *map(len, checked[:-1])])
    furthest = np.fmax.reduceat(_distances(animal, zone, np.concatenate(checked)), firsts)
    is_close[is_close] = ~(furthest > margins[is_close])
    return is_close


def _distances(animal: Animal, zone: Zone, frames: Array) -> Array:
    """Return how far outside a zone the subject is, in pixel widths. It is NaN where the subject was not found."""
    aspect = animal.clip.reading.pixel_aspect
    if aspect != 1:
        zone = Zone(zone.name, tuple((x, y / aspect) for x, y in zone.points))
    return zone.signed_distance(animal.path.xy[frames] / (1, aspect))
