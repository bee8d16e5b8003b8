"""Subjects that never leave their place, and so are spots of the background.

A spot is a subject if the user points at it, or if subjects are lacking and it stirs or looks like the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects import blobs
from slowsight.tracking.subjects.arena import BODY, Arena
from slowsight.tracking.subjects.background import odd
from slowsight.tracking.subjects.blobs import AREA, FLOOR, LENGTH, LEVEL, POINT_FLOOR, POINT_LEVEL, WIDTH, Thresholds
from slowsight.tracking.subjects.candidates import Candidate
from slowsight.tracking.subjects.looks import Look


@dataclass(frozen=True)
class SpotRule:
    """Which spots of the background may be subjects."""

    # A share of the picture's shorter side. A spot of unknown size is at most this wide.
    widest: float = 0.5
    # Of each sign, this many of the largest spots are judged.
    most_spots: int = 128
    # A spot stirs if this share of it is bare floor, in some frame. What passes an object never uncovers it.
    least_uncovered: float = 0.05
    # A factor on the spot's area. If filling its holes adds this much, it is hollow, like the rim of a well.
    hollow: float = 1.5
    # Body lengths. Spots up to this size are compared with a subject first.
    like_size: float = 1.2
    # Log ratios. A spot looks like a subject if its contrast, its shape and its length differ by less than these.
    most_unlike: tuple[float, ...] = (0.25, 0.3, 0.3)
    # Where the subject is in the same arena, the length may differ by this much, as that of its young does.
    most_unlike_length: float = 1.1
    # Pixels. A spot is painted over with this margin, in the level of a ring this wide around that.
    margin: int = 2


SPOTS = SpotRule()


class Spot(NamedTuple):
    """A spot's body, and all its pixels, with those of its legs or tail."""

    candidate: Candidate
    whole: Pixels

    def holds(self, other: Candidate) -> bool:
        """Return whether another candidate lies on the spot or against it, as a limb that moves does."""
        distances = np.linalg.norm(self.whole[:, :2] - other.body[:2], axis=1)
        return bool(distances.min() < self.candidate.thickness / 2 + SPOTS.margin)


def stirring(arena: Arena, contrasts: Pixels, threshold: float) -> list[Spot]:
    """Return the spots of the median frame that stir, the most solid first."""
    median = arena.median
    found = []
    for sign in (-1, 1):
        for spot in _spots(arena, median, sign, SPOTS.widest * min(median.shape), threshold):
            rows, columns = blobs.pixels_of(spot.whole)
            changes = contrasts[:, rows, columns] + (arena.background - median)[rows, columns]
            uncovered = (-sign * changes > threshold).mean(axis=1)
            # A subject of the other sign also takes a spot away as it passes, and then goes beyond the floor's level.
            over_floor = changes + spot.whole[:, POINT_LEVEL] - spot.whole[:, POINT_FLOOR]
            is_passed_over = (-sign * over_floor > threshold / 2).mean(axis=1) > uncovered / 2
            if ((uncovered > SPOTS.least_uncovered) & ~is_passed_over).any() and _is_an_island(spot, median):
                found.append(spot)
    return sorted(found, key=lambda spot: -spot.candidate.thickness * _contrast(spot.candidate.body))


def like(arena: Arena, look: Look, any_size: bool) -> list[Spot]:
    """Return the spots of the background that look like a subject, the most alike first."""
    length = look.length / arena.factor
    usual = (look.contrast, look.length / look.width, length)
    limits = (*SPOTS.most_unlike[:2], SPOTS.most_unlike_length) if any_size else SPOTS.most_unlike

    def unlikeness(spot: Spot) -> float:
        body = spot.candidate.body
        ratios = np.divide((_contrast(body), body[LENGTH] / body[WIDTH], body[LENGTH]), usual)
        return float((np.abs(np.log(ratios)) / limits).max())

    alike: list[Spot] = []
    for size in (SPOTS.like_size * length, SPOTS.widest * min(arena.background.shape)):
        for spot in _spots(arena, arena.background, look.sign, size, look.threshold):
            is_new = not any(other.holds(spot.candidate) for other in alike)
            if is_new and unlikeness(spot) < 1 and _is_an_island(spot, arena.background):
                alike.append(spot)
    return sorted(alike, key=unlikeness)


def at(arena: Arena, position: Pixels) -> Spot | None:
    """Return the spot of the median frame at an x and y, if there is one."""
    median = arena.median
    size = SPOTS.widest * min(median.shape)
    column, row = np.clip(np.rint(position).astype(int), 0, np.array(median.shape[::-1]) - 1)
    around = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    heights = {sign: float((sign * (median - _without_spots(median, sign, size)))[around].max()) for sign in (-1, 1)}
    sign = max(heights, key=heights.__getitem__)
    spots = _spots(arena, median, sign, size, max(heights[sign] / 2, arena.noise))
    return next((spot for spot in spots if spot.candidate.is_at(position) and _is_an_island(spot, median)), None)


def painted_over(background: Pixels, spots: Sequence[Spot]) -> Pixels:
    """Return the background with each spot's body in the level of the floor around it."""
    painted = background.copy()
    for spot in spots:
        mask = np.zeros(background.shape, bool)
        mask[blobs.pixels_of(spot.candidate.points)] = True
        mask = ndimage.binary_dilation(mask, iterations=SPOTS.margin)
        ring = ndimage.binary_dilation(mask, iterations=SPOTS.margin) & ~mask
        if ring.any():
            painted[mask] = np.median(background[ring])
    return painted


def _spots(arena: Arena, picture: Pixels, sign: int, size: float, threshold: float) -> Iterator[Spot]:
    """Yield the largest spots of a picture that are narrower than a size: bright spots if ``sign`` is 1, or dark."""
    spotless = _without_spots(picture, sign, size)
    thresholds = Thresholds.of_one_sign(sign, threshold, arena.is_searched)
    found = blobs.find(picture - spotless, spotless, thresholds, 0, BODY.least_area)
    for number in np.argsort(-found.bodies[:, AREA])[: SPOTS.most_spots]:
        points = found.points_of(number)
        yield Spot(Candidate.of(0, points, threshold, picture.shape), points)


def _without_spots(picture: Pixels, sign: int, size: float) -> Pixels:
    remove_spots = ndimage.grey_opening if sign > 0 else ndimage.grey_closing
    side = odd(round(size))
    spotless: Pixels = remove_spots(picture, size=(side, side))
    return spotless


def _is_an_island(spot: Spot, picture: Pixels) -> bool:
    """Return whether a spot is clear of the border and not hollow, unlike a wall, a wire or a rim."""
    if spot.candidate.is_at_border:
        return False
    mask = np.zeros(picture.shape, bool)
    mask[blobs.pixels_of(spot.candidate.points)] = True
    return bool(ndimage.binary_fill_holes(mask).sum() < SPOTS.hollow * mask.sum())


def _contrast(body: Pixels) -> float:
    return float(abs(body[LEVEL] - body[FLOOR]))
