"""How far each frame is from some vectors or phrases, by a source of features."""

from dataclasses import dataclass, replace

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import stop_if_cancelled
from slowsight.features.encoders.encoder import Words, unit_length
from slowsight.features.reader import FeatureReader
from slowsight.features.source import FeatureSource
from slowsight.questions.search import measures
from slowsight.questions.search.windows import Windows


@dataclass(frozen=True, eq=False)
class ByVector:
    """A `Measure` whose windows are single frames, with a query for each row of ``queries``.

    Vectors are compared at length 1, and each query's ``floor`` is taken from its squared distances. To a phrase, the
    squared distance is minus the log of the probability that the frame fits it. A hit's similarity is then that
    probability.
    """

    source: FeatureSource
    queries: Array | Words
    floors: Array

    def windows(self, frames: FrameRange) -> Windows:
        return Windows(frames)

    def distances(self, corpus: Corpus, windows: Windows) -> Array:
        frames = windows.frames
        reader = FeatureReader(corpus, frames.clip)
        blocks = []
        for block in frames.blocks(measures.BLOCK_FRAMES):
            stop_if_cancelled()
            blocks.append(self.distances_to(reader.read(block, self.source)))
        distances = np.concatenate(blocks, axis=1)
        distances[:, ~frames.found()] = np.inf
        return distances

    def distances_to(self, vectors: Array) -> Array:
        """Return ``(queries, vectors)``."""
        if isinstance(self.queries, Words):
            squared = self.queries.surprise(vectors)
        else:  # Near a query this cancels large terms, so it is done in float64.
            squared = 2 - 2 * unit_length(self.queries.astype(float)) @ unit_length(vectors.astype(float)).T
        distances: Array = (squared - self.floors[:, None]).clip(0).astype(np.float32)
        return distances

    def only(self, numbers: list[int]) -> "ByVector":
        """Return the measure for some of the queries."""
        queries = self.queries
        picked = queries._replace(vectors=queries.vectors[numbers]) if isinstance(queries, Words) else queries[numbers]
        return replace(self, queries=picked, floors=self.floors[numbers])
