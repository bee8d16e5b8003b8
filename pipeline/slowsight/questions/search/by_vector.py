"""How far each frame is from some vectors or phrases, by a source of features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_expit

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import stop_if_cancelled
from slowsight.features.encoders.encoder import Words, cosines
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
        blocks = [self.distances_at(block) for block in self.stored_cosines(corpus, windows.frames)]
        return np.concatenate(blocks, axis=1)

    def stored_cosines(self, corpus: Corpus, frames: FrameRange) -> Iterator[Array]:
        """Yield ``(queries, frames)`` a block at a time. It is minus infinity where the subject was not found."""
        reader = FeatureReader(corpus, frames.clip)
        for block in frames.blocks(measures.BLOCK_FRAMES):
            stop_if_cancelled()
            yield np.where(block.found(), self.cosines_with(reader.read(block, self.source)), -np.inf)

    def cosines_with(self, vectors: Array) -> Array:
        """Return ``(queries, vectors)``."""
        return cosines(self.queries.vectors if isinstance(self.queries, Words) else self.queries, vectors)

    def distances_at(self, cosines: Array) -> Array:
        """Return the squared distances for ``(queries, frames)``."""
        queries = self.queries
        squared = -log_expit(queries.log_odds(cosines)) if isinstance(queries, Words) else 2 - 2 * cosines
        distances: Array = (squared - self.floors[:, None]).clip(0).astype(np.float32)
        return distances

    def only(self, numbers: list[int]) -> "ByVector":
        """Return the measure for some of the queries."""
        queries = self.queries
        picked = queries._replace(vectors=queries.vectors[numbers]) if isinstance(queries, Words) else queries[numbers]
        return replace(self, queries=picked, floors=self.floors[numbers])
