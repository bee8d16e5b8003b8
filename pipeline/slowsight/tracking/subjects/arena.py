"""One arena as calibration describes it: its background, its subjects' looks, and how its frames are searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from skimage.draw import polygon2mask

from slowsight.readers.recording import Box, Canvas, Pixels
from slowsight.tracking.subjects import blobs
from slowsight.tracking.subjects.blobs import AREA, Thresholds
from slowsight.tracking.subjects.contrast import contrast
from slowsight.tracking.subjects.crops import reduced
from slowsight.tracking.subjects.guidance import Position
from slowsight.tracking.subjects.looks import Look


@dataclass(frozen=True)
class BodyRule:
    """Which blobs are large enough to be a subject's body."""

    # Pixels of the reduced frame. A smaller blob is noise. Once a subject's size is known, half as many will do.
    least_area: int = 4
    # A share of the smallest subject's area. A smaller blob is no subject.
    least_share_of_area: float = 0.15


BODY = BodyRule()


@dataclass(frozen=True, eq=False)
class Arena:
    """A box of the source, in which subjects are followed."""

    box: Box
    # The box is reduced by this factor before it is searched. The background has the reduced size.
    factor: int
    # The light may vary over this many blocks a side.
    blocks: int
    background: Pixels
    # The median of the frames, which also shows whatever rests for most of the time.
    median: Pixels
    # Grey levels. A lower contrast is noise.
    noise: float
    # The corners of the polygon that the search is kept to, if there is one.
    zone: Sequence[Position] = ()
    # A look for each subject, or none if the arena is empty.
    looks: Sequence[Look] = ()

    @property
    def trim(self) -> int:
        """The trim that suits the thinnest subject."""
        return blobs.trim_for(min(look.thickness for look in self.looks) / self.factor)

    @property
    def least_area(self) -> float:
        """The fewest pixels of the reduced frame that can be a subject."""
        return max(BODY.least_area / 2, BODY.least_share_of_area * self._smallest_area)

    @cached_property
    def is_searched(self) -> Pixels:
        """A mask of the reduced frame's pixels that are in the zone."""
        if not len(self.zone):
            return np.ones(self.background.shape, bool)
        mask: Pixels = polygon2mask(self.background.shape, self.to_reduced(self.zone)[:, ::-1])
        return mask

    def to_reduced(self, positions: Sequence[Position]) -> Pixels:
        """Return positions in the source as the x and y of the reduced frame."""
        top, left, _, _ = self.box
        reduced: Pixels = (np.reshape(positions, (-1, 2)) - (left, top) + 0.5) / self.factor - 0.5
        return reduced

    def thresholds(self, floors: Pixels, is_searched: Pixels) -> Thresholds:
        """Return the thresholds that find every subject on some pixels of a background."""
        darker = np.full(floors.shape, np.inf, np.float32)
        brighter = darker.copy()
        is_blind = np.zeros(floors.shape, bool)
        for look in set(self.looks):
            look_darker, look_brighter = look.thresholds(floors)
            np.minimum(darker, look_darker, out=darker)
            np.minimum(brighter, look_brighter, out=brighter)
            is_blind |= np.abs(floors - look.level) < look.threshold
        least = np.where(is_searched, self.noise, np.inf).astype(np.float32)
        return Thresholds(np.maximum(darker, least), np.maximum(brighter, least), is_blind & is_searched)

    def count_subjects(self, canvases: Sequence[Canvas]) -> Pixels:
        """Return how many bodies of the usual size each frame has room for in its blobs."""
        if not self.looks:
            return np.zeros(len(canvases))
        usual_area = np.mean([look.area for look in self.looks]) / self.factor**2
        thresholds = self.thresholds(self.background, self.is_searched)
        counts = []
        for canvas in canvases:
            frame_contrast = contrast(reduced(canvas, self.box, self.factor), self.background, self.blocks)
            found = blobs.find(frame_contrast, self.background, thresholds, self.trim, self.least_area)
            counts.append(np.rint(found.bodies[:, AREA] / usual_area).sum())
        return np.array(counts)

    @property
    def _smallest_area(self) -> float:
        return min(look.area for look in self.looks) / self.factor**2
