"""Runs of frames whose embeddings lie close together. The index has one entry for each."""

from dataclasses import dataclass

import numpy as np

from slowsight.corpus.ranges import FrameRange
from slowsight.hierarchy import Array

LONGEST_RUN = 128


@dataclass(frozen=True, eq=False)
class Runs:
    """Run i goes from frame ``edges[i]`` to ``edges[i + 1]``, and none of them is beyond its radius from its centre."""

    frames: FrameRange
    edges: Array
    centres: Array
    radii: Array

    def means(self, starts: Array, stops: Array) -> Array:
        """Return the mean embedding of each of some windows, as it would be if each frame were at its run's centre."""
        lengths = np.diff(self.edges).astype(np.float32)
        sums = np.cumsum(self.centres * lengths[:, None], axis=0, dtype=float)

        def up_to(frames: Array) -> Array:
            run = np.searchsorted(self.edges[1:], frames)
            totals: Array = sums[run] - self.centres[run] * (self.edges[run + 1] - frames).astype(np.float32)[:, None]
            return totals

        means: Array = ((up_to(stops) - up_to(starts)) / (stops - starts)[:, None]).astype(np.float32)
        return means
