"""What a search needs of a way to measure how far footage is from a query."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.runs import Runs
from slowsight.hierarchy.device import HOST, PLAIN
from slowsight.questions.search.windows import Windows

BLOCK_FRAMES = 1 << 12  # A measure reads about this many frames at a time.
_FEW_PIXELS = 1 << 20


class RangeDistances(NamedTuple):
    """A range's squared distances as ``(queries, windows)``, and the least of them."""

    least: float
    distances: Array


class Measure(Protocol):
    """Measures some queries in one pass."""

    def windows(self, frames: FrameRange) -> Windows:
        """Return the windows of a range that are compared with the queries."""

    def distances(self, corpus: Corpus, windows: Windows) -> Array:
        """Return the squared distances, ``(queries, windows)``. They are infinite where the subject is missing."""


@runtime_checkable
class ShortRangeMeasure(Measure, Protocol):
    """Measures many short ranges faster than it does each in turn."""

    def of_short_ranges(self, corpus: Corpus, ranges: Sequence[FrameRange]) -> Iterable[RangeDistances]:
        """Measure some ranges that are about one block together."""


class EmbeddingMeasure(ShortRangeMeasure, Protocol):
    """Measures against the stored embeddings, so that the index can stand in for them."""

    @property
    def vectors(self) -> Array:
        """The embedding of each query, as a row."""

    def estimates(self, runs: Runs, windows: Windows) -> tuple[Array, Array]:
        """Return each window's likely squared distance to the only query, and the least likely plain distance."""


def embed_queries(corpus: Corpus, seen: Array) -> Array:
    """Embed some frames. For a few, the plain layers finish before the compiled ones would start."""
    device = PLAIN if seen.size <= _FEW_PIXELS else HOST
    return corpus.model.embed(seen, device=device)
