"""Optical flow gives known directions, and the same histograms compiled, plain and on a stand-in for a GPU."""

import numpy as np
import pytest
from scipy import ndimage

import strict_gpu
from slowsight.features import flow
from slowsight.hierarchy.device import HOST, PLAIN, Device

CUPY = strict_gpu.module()
STRICT = Device(CUPY.asarray, CUPY.asnumpy, block_pixels=1 << 14)


def drifting_patch(height, width, channels, frames=9):
    """A textured square that goes one pixel to the right in each frame, before a noisy wall, and then stands."""
    rng = np.random.default_rng(0)
    patch = ndimage.gaussian_filter(rng.normal(size=(12, 12, channels)), (1.5, 1.5, 0))
    pixels = rng.normal(100, 1.5, (frames, height, width, channels))
    for number, frame in enumerate(pixels):
        frame[:12, number : number + 12] = 130 + 300 * patch
    pixels[-1] = pixels[-2]
    return pixels.clip(0, 255).astype(np.uint8)


def histograms(pixels, device):
    first = np.arange(len(pixels) - 1)
    return flow.histograms(pixels, first, first + 1, device)


@pytest.mark.parametrize("shape", [(32, 32, 1), (37, 64, 3), (131, 150, 3)])
@pytest.mark.parametrize("device", [PLAIN, STRICT])
def test_every_device_counts_the_same(shape, device):
    pixels = drifting_patch(*shape)
    expected = histograms(pixels, HOST)
    np.testing.assert_allclose(histograms(pixels, device), expected, atol=1e-4 * expected.max())


@pytest.mark.parametrize(("turns", "direction"), [(0, 0), (3, 2), (2, 4), (1, 6)])
def test_the_direction_is_found_and_a_still_pair_counts_nothing(turns, direction):
    rows = histograms(np.rot90(drifting_patch(64, 64, 1), turns, axes=(1, 2)), HOST)
    by_direction = rows[:-1, : flow.DIRECTIONS * flow.SPEEDS].reshape(-1, flow.DIRECTIONS, flow.SPEEDS).sum(axis=2)
    assert set(by_direction.argmax(axis=1)) == {direction}
    np.testing.assert_allclose(by_direction.sum(axis=1), rows[:-1, -2:].sum(axis=1), rtol=1e-4)
    assert not rows[-1].any()
