"""Which footage may show a scene, by the index, so that the rest need not be read."""

from collections.abc import Sequence

import numpy as np

from slowsight.corpus import index
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.hierarchy import Array
from slowsight.search.shortlist import shortlist
from slowsight.store.kinds import INDEX

SAME_SCENE = 0.3  # Footage that is no farther than this beyond the nearest may show the same scene.
_LEAST_RANGES = 32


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
    found, unread = shortlist(corpus, covered, np.concatenate(list(codes)), _LEAST_RANGES, engine, SAME_SCENE)
    places = {*rest, *unread}
    for first in range(0, len(found), codes.shape[1]):
        looks = found[first : first + codes.shape[1]]
        limit = min((own[0].distance for own in looks if own), default=0) + SAME_SCENE
        for own in looks:
            places |= {near.home.number for n, near in enumerate(own) if n < _LEAST_RANGES or near.distance < limit}
    return sorted(places)
