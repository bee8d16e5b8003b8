"""Choosing the few frames of a group from which the others are best blended.

This is ordinary kriging, in which two frames are expected to differ as their embeddings and their pixels do. Each key
is the frame that explains most of what those before it leave. So a flash or the far side of a cut gets a key, and
steady movement gets keys that are spread evenly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array


@dataclass(frozen=True)
class KeyRule:
    """How much two frames are expected to differ. A change here needs a new version of the sketch."""

    # The weight of their pixels, beside 1 for their embeddings. Pixels are noisy, but show what a model overlooks.
    pixel_weight: float = 0.3
    # About this many pixels along the shorter side are compared.
    side: int = 16
    # For each frame between them, they also differ by this share of the group's mean step.
    drift: float = 0.1
    # And by this much, so that time decides where nothing changes.
    least_drift: float = 1e-6


KEYS = KeyRule()


class Keys(NamedTuple):
    """Each group's keys as ``(group, key)``, and the weights of all but its first as ``(group, frame, key - 1)``.

    A frame is the first key, plus each other key's difference from that one, times its weight.
    """

    rows: Array
    weights: Array

    @property
    def weights_of_all(self) -> Array:
        """The weights by which a frame is a plain sum of the keys, with the first one."""
        of_first = 1 - self.weights.sum(axis=2, keepdims=True)
        return np.concatenate([of_first, self.weights], axis=2, dtype=np.float32)


def choose_keys(embeddings: Array, pixels: Array, rows: Array, count: int) -> Keys:
    """Choose ``count`` keys in each group of frames, whose rows are given as ``(group, frame)``."""
    groups, frames = rows.shape
    if frames == count:
        return Keys(np.tile(np.arange(count), (groups, 1)), np.tile(np.eye(count)[:, 1:], (groups, 1, 1)))
    group = np.arange(groups)
    differences = _expected_differences(embeddings, pixels, rows)
    first = differences.sum(axis=2).argmin(axis=1)
    from_first = differences[group, first]
    covariance = (from_first[:, :, None] + from_first[:, None] - differences) / 2

    left = covariance.copy()
    is_key = np.arange(frames) == first[:, None]
    others = np.empty((groups, count - 1), np.int64)
    for turn in range(count - 1):
        variances = np.where(is_key, 1, np.einsum("gii->gi", left))
        explained = np.einsum("gij,gij->gi", left, left) / variances
        key = np.where(is_key, -1, explained).argmax(axis=1)
        with_key = left[group, key]
        left -= np.einsum("gi,gj->gij", with_key, with_key / variances[group, key, None])
        is_key[group, key] = True
        others[:, turn] = key

    with_keys = covariance[group[:, None], others]
    among_keys = np.take_along_axis(with_keys, others[:, None], axis=2)
    weights = np.linalg.inv(among_keys) @ with_keys
    return Keys(np.column_stack([first, others]), weights.transpose(0, 2, 1))


def _expected_differences(embeddings: Array, pixels: Array, rows: Array) -> Array:
    """Return how much each two frames of a group are expected to differ, squared."""
    step = max(1, min(pixels.shape[1:3]) // KEYS.side)
    distances = _distances(embeddings[rows]) + KEYS.pixel_weight * _distances(pixels[:, ::step, ::step][rows])
    drift = KEYS.drift * np.diagonal(distances, 1, axis1=1, axis2=2).mean(axis=1) + KEYS.least_drift
    times = np.arange(rows.shape[1])
    differences: Array = distances + drift[:, None, None] * np.abs(times[:, None] - times)
    return differences


def _distances(groups: Array) -> Array:
    """Return the squared distances between the frames of each group, as shares of their mean."""
    centred = groups.reshape(*groups.shape[:2], -1).astype(np.float64)
    centred -= centred[:, :1].copy()
    products = centred @ centred.transpose(0, 2, 1)
    squares = np.einsum("gii->gi", products)
    distances = squares[:, :, None] + squares[:, None] - 2 * products
    shares: Array = distances / (distances.mean(axis=(1, 2), keepdims=True) + 1e-9)
    return shares
