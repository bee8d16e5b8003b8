"""The codes by which frames are compared: their features, and for appearance also their pixels."""

import numpy as np
from scipy.fft import dctn

from slowsight.core.arrays import Array
from slowsight.features.layers import FINE
from slowsight.features.source import FeatureSource

_FREQUENCIES = 20  # The lowest frequencies of a frame's pixels, down and across, that describe it.


def spectra_of(pixels: Array) -> Array:
    """Return the cosine transforms of frames in grey."""
    grey = pixels.mean(axis=3, dtype=np.float32)
    return np.asarray(dctn(grey, axes=(1, 2), norm="ortho"))


def describe_frames(features: Array, spectra: Array, source: FeatureSource) -> Array:
    """Return frames' features. Beside those of appearance come the lower frequencies of the pixels."""
    if source.name != FINE.name:
        return features
    return np.hstack([features, _lowest(spectra)])


def mirror_signs(height: int, width: int) -> Array:
    """Return the factors that turn the frequencies in a frame's code into those of its mirror image."""
    signs = np.where(np.arange(width) % 2, np.float32(-1), np.float32(1))
    return np.ravel(_lowest(np.broadcast_to(signs, (1, height, width))))


def _lowest(spectra: Array) -> Array:
    lowest = spectra[:, :_FREQUENCIES, :_FREQUENCIES].reshape(len(spectra), -1)
    return lowest[:, 1:]  # The first frequency is only the brightness.


def balanced(codes: Array, weights: Array, feature_width: int) -> tuple[Array, Array]:
    """Return codes that are scaled so that their features and their frequencies vary equally, and their mean."""
    shares = (weights / weights.sum()).astype(np.float32)
    scaled = []
    for part in np.hsplit(codes, [feature_width]):
        variance = shares @ np.square(part - shares @ part).sum(axis=1)
        scaled.append(part / np.sqrt(variance + 1e-9))
    points = np.hstack(scaled)
    return points, shares @ points
