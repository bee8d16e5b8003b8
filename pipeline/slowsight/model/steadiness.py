"""Whether a camera moves. A fixed one shows much the same picture again at other times."""

import math
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.model.patches import patches_of


@dataclass(frozen=True)
class SteadinessRule:
    """When two pictures show the same view, and how often a fixed camera's do."""

    # The samples are averaged in this many consecutive spells, in which water and leaves lose their contrast.
    spells: int = 16
    # A place can tell if its contrast is then above these grey levels plus this many times the noise.
    least_contrast: float = 1.0
    noise_times: float = 2.0
    # If less than this share of the places can tell, the camera is taken to be fixed.
    telling_share: float = 0.25
    # At most this many samples are compared, in pairs that are at least this share of the time apart.
    compared: int = 64
    apart: float = 0.125
    # A place is alike in two samples if its patches correlate this well, less what noise takes off.
    correlation: float = 0.97
    # A fixed camera has this share of its places alike, in this share of the pairs. Visitors may fill it in the rest.
    alike_share: float = 0.35
    pair_share: float = 0.05


STEADINESS = SteadinessRule()

_NOISE_AFTER_HALVING = 20 / 64  # The share of white noise that `patches.halved` leaves.
_MEDIAN_OF_NOISE = 0.6745  # The median size of normal noise, in standard deviations.


def camera_moves(pictures: Array, grey: Array) -> bool:
    """Judge by `halved` pictures from all over a recording. A few ``grey`` frames show how noisy the camera is."""
    rule = STEADINESS
    spells = np.array_split(pictures, min(rule.spells, len(pictures)))
    means = patches_of(np.stack([spell.mean(axis=0) for spell in spells]))
    contrasts = np.median(means.std(axis=2), axis=1)
    noise = _noise(grey)
    can_tell = contrasts > rule.least_contrast + rule.noise_times * noise
    if can_tell.mean() < rule.telling_share:
        return False
    shapes = _shapes(patches_of(pictures[:: math.ceil(len(pictures) / rule.compared)])[can_tell])
    least = rule.correlation - np.square(noise / contrasts[can_tell])
    alike_shares = np.mean(shapes @ shapes.mT > least[:, None, None], axis=0)
    far_apart = np.triu_indices(len(alike_shares), math.ceil(rule.apart * len(alike_shares)))
    return bool(np.mean(alike_shares[far_apart] >= rule.alike_share) < rule.pair_share)


def _shapes(patches: Array) -> Array:
    """Return patches less their brightness, at unit length."""
    centred = patches - patches.mean(axis=2, keepdims=True)
    shapes: Array = centred / (np.linalg.norm(centred, axis=2, keepdims=True) + 1e-3)
    return shapes


def _noise(grey: Array) -> float:
    """Return the noise in `halved` pictures, in grey levels, from the finest detail of some frames."""
    frames = grey.astype(np.float32)
    finest_detail = (frames[:, ::2, ::2] + frames[:, 1::2, 1::2] - frames[:, 1::2, ::2] - frames[:, ::2, 1::2]) / 2
    return _NOISE_AFTER_HALVING * float(np.median(np.abs(finest_detail))) / _MEDIAN_OF_NOISE
