"""`FeatureReader`: a clip's features, read if they are stored, and computed if they are not."""

from collections.abc import Sequence

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.features.layers import MOTION
from slowsight.features.registry import stored_with, versions_of
from slowsight.features.source import FeatureSource, by_pass, compute_pass
from slowsight.store.features import features_item
from slowsight.store.kinds import Item
from slowsight.store.records import ClipRecord


class FeatureReader:
    """Gives one clip's vectors in float32. It remembers which are stored, so make a new one for each task."""

    def __init__(self, corpus: Corpus, clip: ClipRecord) -> None:
        self._corpus = corpus
        self._clip = clip
        self._items: dict[object, Item | None] = {}

    def read(self, frames: FrameRange, source: FeatureSource) -> Array:
        """Return one source's vectors, ``(frames, width)``."""
        return self.read_several(frames, [source])[source.name]

    def read_several(self, frames: FrameRange, sources: Sequence[FeatureSource]) -> dict[str, Array]:
        """Return several sources' vectors by name. That saves time where the sources share a pass."""
        stored: dict[str, Array] = {}
        for group in by_pass(sources):
            if group[0].is_encoded:
                stored[group[0].name] = self.at(np.arange(frames.start, frames.stop), group[0])
                continue
            item = self._stored_item(group[0])
            if item is None:
                stored |= compute_pass(self._corpus, frames, group)
                continue
            for source in group:
                array = self._corpus.array(self._clip, item, source.name)
                stored[source.name] = array.rows(frames.start, frames.stop)
        return {source.name: source.decode(stored[source.name]) for source in sources}

    def at(self, numbers: Array, source: FeatureSource) -> Array:
        """Return one source's vectors at increasing frame numbers."""
        item = self._stored_item(source)
        if item is not None:
            return source.decode(self._corpus.array(self._clip, item, source.name)[numbers])
        if source.compute_at:
            return source.decode(source.compute_at(self._corpus, self._clip, numbers))
        distinct, places = np.unique(numbers, return_inverse=True)
        runs = [FrameRange(self._clip, start, stop) for start, stop in Intervals.between(distinct, distinct + 1)]
        vectors: Array = np.concatenate([self.read(frames, source) for frames in runs])[places]
        return vectors

    def motion_sums(self, frames: FrameRange, starts: Array) -> Array:
        """Return the sum of `MOTION` over the stretches of a range that begin at these rows."""
        return np.add.reduceat(self.read(frames, MOTION), starts)

    def _stored_item(self, source: FeatureSource) -> Item | None:
        """Return the item that holds the source's present version, or None if that is not stored."""
        if source.is_encoded:
            return None
        if source.compute not in self._items:
            item = features_item(self._clip, self._corpus.model_id, versions_of(stored_with(source)))
            self._items[source.compute] = item if self._corpus.storage.is_committed(item) else None
        return self._items[source.compute]
