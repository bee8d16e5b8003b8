"""How like the labelled footage a frame is. A classifier's probability says nothing of footage that it never saw."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import euclidean_distances

from slowsight.core.arrays import Array
from slowsight.features.linear import Description, filled, rows_of, side_by_side
from slowsight.features.parts import Part


@dataclass(frozen=True)
class FamiliarityRule:
    """How far from the labelled frames a frame may lie."""

    # Labelled frames that are remembered, shared among the labels. They bound the size of a kept classifier.
    remembered: int = 32
    # But each label has at least this many.
    least_of_label: int = 2
    # The usual distance is this quantile of the labelled frames' distances from the remembered frames of other ranges,
    quantile: float = 0.9
    # and at least this share of the least distance between two labels' means.
    least_share_of_gap: float = 0.3
    # A clip's offset is taken out, but it still counts towards the squared distance with this weight.
    offset_weight: float = 0.5


FAMILIARITY = FamiliarityRule()


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Some labelled ``frames``, the ``scales`` that they are compared on, and the ``usual`` distance from them."""

    scales: Description
    frames: Description
    usual: float

    @cached_property
    def _vectors(self) -> Array:
        return side_by_side(self.frames, self.scales)

    def of(self, description: Mapping[Part, Array], novelty: Mapping[Part, Array]) -> Array:
        """Return 1 for each frame that is within the usual distance, falling to 0.37 at twice that and 0.02 at thrice.

        ``novelty`` is how the clip's offset differs from that of a labelled clip.
        """
        vectors = side_by_side(description, self.scales)
        squares = euclidean_distances(vectors, self._vectors, squared=True).min(axis=1)
        for part in novelty.keys() & self.scales.keys():
            squares += FAMILIARITY.offset_weight * np.square(novelty[part] * self.scales[part]).sum()
        excess = np.maximum(np.sqrt(squares) / self.usual - 1, 0)
        familiarity: Array = np.exp(-(excess**2))
        return familiarity


def learn_familiarity(
    examples: Description, labels: Array, ranges: Array, scales: Description, usual: Mapping[Part, Array]
) -> Familiarity:
    """Remember some examples of each label, and measure how far from them labelled frames lie."""
    examples = {part: filled(examples[part], usual.get(part)) for part in scales}
    vectors = side_by_side(examples, scales)
    label_numbers = np.unique(labels)
    of_label = max(FAMILIARITY.remembered // len(label_numbers), FAMILIARITY.least_of_label)
    remembered = np.concatenate([_farthest_apart(vectors, labels == label, of_label) for label in label_numbers])

    distances = euclidean_distances(vectors, vectors[remembered])
    is_other_range = ranges[:, None] != ranges[remembered]
    # A label with a single range can only be compared with itself.
    has_other_range = (is_other_range & (labels[:, None] == labels[remembered])).any(axis=1, keepdims=True)
    nearest = np.where(is_other_range | ~has_other_range, distances, np.inf).min(axis=1)
    gap = pdist([vectors[labels == label].mean(axis=0) for label in label_numbers]).min()
    distance = max(np.quantile(nearest, FAMILIARITY.quantile), FAMILIARITY.least_share_of_gap * gap, 1e-3)
    return Familiarity(scales, rows_of(examples, remembered), float(distance))


def _farthest_apart(vectors: Array, is_candidate: Array, count: int) -> Array:
    """Return rows that cover the candidates: the most central one, and then always the farthest from those taken."""
    rows = np.flatnonzero(is_candidate)
    points = vectors[rows]
    taken = [np.square(points - points.mean(axis=0)).sum(axis=1).argmin()]
    distances = np.full(len(rows), np.inf)
    for _ in range(min(count, len(rows)) - 1):
        distances = np.minimum(distances, np.square(points - points[taken[-1]]).sum(axis=1))
        taken.append(distances.argmax())
    chosen: Array = rows[taken]
    return chosen
