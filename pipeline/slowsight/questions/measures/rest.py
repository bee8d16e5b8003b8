"""When a subject is immobile, by its path, and when it freezes, by its pixels."""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.measures.animal import Animal


def is_immobile(animal: Animal) -> Array:
    return animal.lasting(animal.is_slow, animal.thresholds.shortest)


def is_freezing(animal: Animal) -> Array | None:
    """Return whether the subject freezes in each frame, or None if the store can no longer tell."""
    change = animal.corpus.pixel_change(FrameRange.whole(animal.clip))
    if np.isnan(change).all() and animal.is_found.any():
        return None
    is_still = animal.is_slow & (change < animal.thresholds.freezing_below)
    return animal.lasting(is_still, animal.thresholds.shortest)
