"""What the user tells the tracker: where the subjects are in one frame, and where they may be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from slowsight.readers.recording import Box

# An x and a y, in the upright source's pixels.
Position = tuple[float, float]


@dataclass(frozen=True)
class Guidance:
    """With the defaults, the tracker is told nothing."""

    # The number of the source's frame that the points are in, from 0.
    frame: int = 0
    # A point on each subject, by the subject's name.
    points: Mapping[str, Position] = field(default_factory=dict)
    # The corners of the polygon that the search is kept to.
    zone: Sequence[Position] = ()

    def points_at(self, frame: int) -> list[Position]:
        """Return the points in a frame of the source, in their order."""
        return list(self.points.values()) if frame == self.frame else []

    def points_in(self, box: Box) -> list[Position]:
        """Return the points that lie in a box, in their order."""
        top, left, height, width = box
        return [
            (x, y) for x, y in self.points.values() if 0 <= x + 0.5 - left <= width and 0 <= y + 0.5 - top <= height
        ]
