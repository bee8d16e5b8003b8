"""Which footage may show a scene, by the index, so that the rest need not be read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.corpus import index
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.hierarchy import Array
from slowsight.search.shortlist import in_reach, shortlist
from slowsight.store.kinds import INDEX

SAME_SCENE = 0.3  # Footage that is no farther than this beyond the nearest may show the same scene.
_LEAST_RANGES = 16
_MOST_KEPT = 0.5  # To pass over less than the rest saves too little to be worth the risk of a miss.


def can_narrow(corpus: Corpus, ranges: Sequence[FrameRange]) -> bool:
    """Where backgrounds are removed, the codes say nothing of the scene."""
    is_worth_it = len(ranges) > _LEAST_RANGES and not corpus.model.resolved.applied_background
    return is_worth_it and bool(corpus.storage.recorded(INDEX, model=corpus.model_id))


def of_like_scenes(corpus: Corpus, ranges: Sequence[FrameRange], codes: Array, engine: Engine) -> list[int]:
    """Return the places of the ranges that may show any of some scenes. All that have no index may.

    ``codes`` is ``(scene, look, feature)``. Each scene has several looks, such as its mirror image, and one will do.
    """
    if not (len(codes) and can_narrow(corpus, ranges)):
        return list(range(len(ranges)))
    covered, rest = index.divide(corpus, ranges)
    vectors = codes.reshape(-1, codes.shape[2])
    found, _ = shortlist(corpus, covered, vectors, _LEAST_RANGES, engine)
    nearest = np.reshape([own[0].distance if own else 0 for own in found], codes.shape[:2]).min(axis=1)
    like = in_reach(corpus, covered, vectors, np.repeat(nearest + SAME_SCENE, codes.shape[1]), engine)
    kept = sorted({*rest, *like, *(near.home.number for own in found for near in own)})
    is_few = sum(len(ranges[place]) for place in kept) <= _MOST_KEPT * sum(map(len, ranges))
    return kept if is_few else list(range(len(ranges)))


@dataclass
class Sieve:
    """Keeps the footage of like scenes, or all of it if it is ``exact``, and remembers whether it passed over any."""

    exact: bool
    has_passed_over: bool = False

    def places(self, corpus: Corpus, ranges: Sequence[FrameRange], codes: Array, engine: Engine) -> Sequence[int]:
        kept = range(len(ranges)) if self.exact else of_like_scenes(corpus, ranges, codes, engine)
        self.has_passed_over |= len(kept) < len(ranges)
        return kept
