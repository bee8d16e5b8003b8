"""Runs of frames whose embeddings lie close together. The index has one entry for each."""

from dataclasses import dataclass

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

    @property
    def slack(self) -> Array:
        """How much nearer than its centre a run may come to a query. Its radius seldom points straight at one."""
        return self.radii / 2
