"""The search for a warp, against correlations that are worked out plainly."""

import numpy as np
import pytest
from scipy import ndimage

from slowsight.questions.excerpts import sliding, warp_search, warps
from slowsight.questions.excerpts.warps import Extent, Resampler, Warp


@pytest.mark.parametrize("across", [Extent(0.2, 0.7), Extent(0.9, -0.7)], ids=["plain", "mirrored"])
def test_a_crop_is_found_with_its_correlation(across):
    stored = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(2, 32, 32)), (0, 1, 1)).astype(np.float32)
    crop = Warp(Extent(0.1, 0.8), across)
    query = Resampler.of(crop, (32, 32)).apply(stored)
    warp, fit = max(warp_search.best_warps(query, stored, [False, True]), key=lambda each: each[1])
    drawn = Resampler.of(warp, (32, 32)).apply(stored)
    assert fit == pytest.approx((drawn * query).sum() / np.linalg.norm(drawn) / np.linalg.norm(query), abs=1e-4)
    assert warp_search.nudged(warp, query, stored).distance(crop) < 0.01


def test_a_blur_is_gaussian():
    pictures = np.random.default_rng(0).uniform(0, 255, (2, 64, 32)).astype(np.float32)
    expected = ndimage.gaussian_filter(pictures, (0, 1, 0.5)) - ndimage.gaussian_filter(pictures, (0, 4, 2))
    np.testing.assert_allclose(warps.band_passed(pictures), expected, atol=1e-2)


def test_a_cut_gives_no_correlation_far_above_one():
    stored = np.random.default_rng(0).normal(size=(200, 5)).astype(np.float32)
    query = stored[40:57].copy()
    query[-1] += 3
    stored[100:] += 100
    scores, _ = sliding.correlations(query[None], np.arange(-8, 9), stored)
    assert scores.max() < 1.2
