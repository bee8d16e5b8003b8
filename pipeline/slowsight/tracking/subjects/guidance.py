"""What the user tells the tracker: where the subjects are in one frame, and where they may be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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
