"""Runs of a clip's frames."""

from dataclasses import dataclass

import numpy as np

from slowsight.hierarchy import Array
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class FrameRange:
    """Frames ``start`` to ``stop`` of a stored clip, as in a Python slice."""

    clip: ClipRecord
    start: int
    stop: int

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.stop <= self.clip.frames:
            raise IndexError(f"{self.clip.name} has {self.clip.frames} frames, and no range {self.start}-{self.stop}.")

    @classmethod
    def whole(cls, clip: ClipRecord) -> "FrameRange":
        return cls(clip, 0, clip.frames)

    @classmethod
    def single(cls, clip: ClipRecord, frame: int) -> "FrameRange":
        return cls(clip, frame, frame + 1)

    def __len__(self) -> int:
        return self.stop - self.start

    def blocks(self, length: int) -> list["FrameRange"]:
        """Return the range cut into pieces of at most this length."""
        starts = range(self.start, self.stop, length)
        return [FrameRange(self.clip, start, min(start + length, self.stop)) for start in starts]

    def found(self) -> Array:
        """Return whether each frame shows the clip's subject. A clip without one counts as showing it."""
        found = np.ones(len(self), bool)
        for start, stop in self.clip.missing:
            found[max(start - self.start, 0) : max(stop - self.start, 0)] = False
        return found

    def found_spread(self, count: int) -> Array:
        """Return up to so many of the frames that show the subject: the middles of equal shares of them."""
        found = np.flatnonzero(self.found()) if self.clip.missing else None
        total = len(self) if found is None else len(found)
        places = np.unique(((np.arange(min(count, total)) + 0.5) * total / min(count, total or 1)).astype(np.int64))
        return self.start + (places if found is None else found[places])

    def where(self, chosen: Array) -> list["FrameRange"]:
        """Return the runs of frames for which a mask is true."""
        edges = self.start + np.flatnonzero(np.diff(chosen, prepend=False, append=False))
        return [FrameRange(self.clip, start, stop) for start, stop in edges.reshape(-1, 2).tolist()]

    def spread(self, count: int) -> Array:
        """Return so many evenly spaced frames, from the first to the last. In a short range they repeat."""
        return np.linspace(self.start, self.stop - 1, count).astype(np.int64)
