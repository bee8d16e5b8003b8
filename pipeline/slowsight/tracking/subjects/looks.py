"""How a subject looks, and how unlike it a body is."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import FLOOR, LEVEL, POINT_FLOOR, POINT_LEVEL


class ShadeRule(NamedTuple):
    """How a subject's brightness carries over from one floor to another."""

    # Grey levels. A floor that is this dark, or differs by this little from another, says little about the light.
    dark: float = 10.0
    # A share of the threshold. It falls no lower than this where the floor is near the subject's own brightness.
    least_threshold_share: float = 0.4
    # A share of the subject's contrast. A floor that is past the subject's brightness by this much reverses it.
    least_reversal: float = 0.25
    # A share of the subject's contrast. In clutter, a pixel whose brightness is off by this much counts for 1/e.
    pixel_tolerance: float = 0.17


SHADE = ShadeRule()


@dataclass(frozen=True)
class Look:
    """How one subject usually looks."""

    # Grey levels: the brightness of its core, the brightness of the floor under it, and the contrast where it begins.
    level: float
    floor: float
    threshold: float
    # The source's pixels. The thickness is the diameter of the largest disc in its body.
    length: float
    width: float
    area: float
    thickness: float
    # How much it varies from frame to frame: its `level_difference`, and the logarithm of its area.
    level_spread: float = 0.0
    area_spread: float = 0.0
    # Whether it was found as a spot of the background, and so need not travel.
    is_still: bool = False

    @property
    def sign(self) -> int:
        """1 if the subject is brighter than its usual floor, and -1 if it is darker."""
        return 1 if self.level > self.floor else -1

    @property
    def contrast(self) -> float:
        return max(abs(self.level - self.floor), 1.0)

    def thresholds(self, floors: Pixels) -> tuple[Pixels, Pixels]:
        """Return how much darker, and how much brighter, than each floor a pixel of the subject is at least.

        Another floor may be of another colour, where the subject keeps its brightness, or in another light, where the
        subject's contrast changes with the floor. The thresholds allow for both.
        """
        if_painted = self.sign * (self.level - floors) / self.contrast
        if_shaded = np.minimum(np.maximum(floors, SHADE.dark / 2) / max(self.floor - SHADE.dark, 1), 1)
        share = np.clip(if_painted, SHADE.least_threshold_share * if_shaded, if_shaded)
        reversed_share = np.clip(-if_painted, SHADE.least_threshold_share, 1)
        usual = self.threshold * share
        opposite = np.where(-if_painted > SHADE.least_reversal, self.threshold * reversed_share, np.inf)
        return (opposite, usual) if self.sign > 0 else (usual, opposite)


@jit
def level_difference(level: float, floor: float, usual_level: float, usual_floor: float) -> float:
    """Return how far a level on a floor is from what a subject could have there, as a share of its usual contrast.

    It could have any level from its usual one to the one that it would have if light made the floors differ.
    """
    if_shaded = usual_level * (max(floor, 0) + SHADE.dark) / (max(usual_floor, 0) + SHADE.dark)
    beyond = max(level - max(usual_level, if_shaded), min(usual_level, if_shaded) - level, 0)
    return beyond / max(abs(usual_level - usual_floor), 1)


@jit
def level_differences(bodies: Pixels, usual: Pixels) -> Pixels:
    """Return the `level_difference` of each body, by row, from each usual body, by column."""
    differences = np.empty((len(bodies), len(usual)))
    for n in range(len(bodies)):
        for k in range(len(usual)):
            differences[n, k] = level_difference(bodies[n, LEVEL], bodies[n, FLOOR], usual[k, LEVEL], usual[k, FLOOR])
    return differences


@jit
def pixel_likeness(points: Pixels, usual: Pixels) -> Pixels:
    """Return how like each usual body, by row, each of a blob's pixels is in brightness, from 0 to 1."""
    likeness = np.empty((len(usual), len(points)))
    for k in range(len(usual)):
        for n in range(len(points)):
            level = float(points[n, POINT_LEVEL])
            floor = float(points[n, POINT_FLOOR])
            difference = level_difference(level, floor, usual[k, LEVEL], usual[k, FLOOR])
            likeness[k, n] = math.exp(-((difference / SHADE.pixel_tolerance) ** 2))
    return likeness
