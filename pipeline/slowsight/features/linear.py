"""`Space`: the parts of frames' descriptions as one vector, and `Linear`, a linear function of those parts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from slowsight.core.arrays import Array
from slowsight.features.parts import OF_MOTION, OF_TRACK, OVER_SPANS, Part, family_of

Description = dict[Part, Array]  # Each part has a row for each frame.


@dataclass(frozen=True)
class NoiseFloors:
    """What is added to a part's variance before the part is scaled, so that noise is not scaled up."""

    # For motion and tracks, which vary by about this much when nothing moves.
    movement: float = 0.02
    # For each column of a part that is taken over spans of time. Those columns are scaled one by one.
    column: float = 0.005
    # For any other part. It only keeps a constant part from being divided by zero.
    appearance: float = 1e-6

    def of(self, part: Part) -> float:
        return self.movement if part in OF_MOTION + OF_TRACK else self.appearance


NOISE = NoiseFloors()


@dataclass(frozen=True, eq=False)
class Linear:
    """A score for each of some classes, as a linear function of a frame's parts.

    ``usual`` has the values that stand in for NaN, for the parts that may have it.
    """

    weights: Mapping[Part, Array]
    bias: Array
    usual: Mapping[Part, Array] = field(default_factory=dict)

    def scores(self, description: Mapping[Part, Array]) -> Array:
        """Return ``(frames, classes)``."""
        scores = self.bias.astype(np.float32)
        for part, weights in self.weights.items():
            scores = scores + filled(description[part], self.usual.get(part)) @ weights
        return scores


class Space:
    """Parts side by side as one vector, centred, and scaled so that each varies by its weight, which defaults to 1.

    The parts of a family share its weight. What could not be measured counts as the mean.
    """

    def __init__(self, description: Mapping[Part, Array], weights: Mapping[Part, float]) -> None:
        self.means: Description = {}
        self.scales: Description = {}
        family_sizes = Counter(map(family_of, description))
        for part, values in description.items():
            family = family_of(part)
            if family in OVER_SPANS:
                seen = np.ma.masked_invalid(values)
                mean = seen.mean(axis=0).filled(0)
                variances = (seen.var(axis=0).filled(0) + NOISE.column) * values.shape[1] * family_sizes[family]
            else:
                mean = values.mean(axis=0, dtype=float)
                variances = np.full(values.shape[1], values.var(axis=0, dtype=float).sum() + NOISE.of(part))
            self.means[part] = mean.astype(np.float32)
            self.scales[part] = (weights.get(family, 1) / np.sqrt(variances)).astype(np.float32)
        self.usual = {part: mean for part, mean in self.means.items() if family_of(part) in OVER_SPANS}

    def vectors(self, description: Mapping[Part, Array]) -> Array:
        centred = {part: filled(description[part], self.usual.get(part)) - self.means[part] for part in self.means}
        return side_by_side(centred, self.scales)

    def linear(self, slopes: Array, bias: Array) -> Linear:
        """Turn a linear function of the vectors into one of the parts."""
        weights = {}
        for part, part_slopes in by_part(slopes.T, self.scales).items():
            weights[part] = (part_slopes * self.scales[part]).T.astype(np.float32)
            bias = bias - self.means[part].astype(float) @ weights[part]
        return Linear(weights, bias, self.usual)


def filled(values: Array, usual: Array | None) -> Array:
    """Return a part's rows with its usual values, if it has any, in the place of NaN."""
    return values if usual is None else np.where(np.isnan(values), usual, values)


def side_by_side(description: Mapping[Part, Array], scales: Mapping[Part, Array]) -> Array:
    """Return one vector for each row, of the parts that have ``scales``, which has a factor for each column."""
    return np.hstack([description[part] * scale for part, scale in scales.items()])


def by_part(vectors: Array, scales: Mapping[Part, Array]) -> Description:
    """Cut vectors from `side_by_side` into their parts, still scaled."""
    stops = np.cumsum([len(scale) for scale in scales.values()])
    return dict(zip(scales, np.split(vectors, stops[:-1], axis=-1), strict=True))


def rows_of(description: Mapping[Part, Array], rows: Array) -> Description:
    """Return a description of some of the frames."""
    return {part: values[rows] for part, values in description.items()}


def concatenate(descriptions: Sequence[Mapping[Part, Array]]) -> Description:
    """Return one description of the frames of several."""
    joined = {}
    for part in descriptions[0]:
        joined[part] = np.concatenate([description[part] for description in descriptions])
    return joined
