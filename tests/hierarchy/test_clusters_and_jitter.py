"""The fit's own k-means and interpolation, against those of libraries."""

import numpy as np
import pytest
from scipy import ndimage
from sklearn.cluster import KMeans

from slowsight.hierarchy.clusters import cluster_centres
from slowsight.hierarchy.jitter import jitter


@pytest.mark.parametrize("seed", range(3))
def test_the_centres_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    codes = rng.normal(3, 1, (400, 6)).round(4)[rng.integers(400, size=900)]
    distinct, repeats = np.unique(codes, axis=0, return_counts=True)
    expected = KMeans(20, n_init=1, max_iter=8, random_state=seed).fit(distinct, sample_weight=repeats)
    np.testing.assert_allclose(cluster_centres(codes, 20, seed), expected.cluster_centers_, atol=1e-9)


def test_few_distinct_codes_are_the_centres():
    np.testing.assert_array_equal(cluster_centres(np.tile(np.eye(3), (50, 1)), 5, 0), np.eye(3)[::-1])


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("shape", [(6, 9, 3), (8, 8, 1), (1, 1, 1)])
@pytest.mark.parametrize("crop", [0, 0.5])
def test_jitter_enlarges_a_part_and_lights_it_anew(shape, dtype, crop):
    patches = np.random.default_rng(0).integers(256, size=(5, *shape)).astype(dtype)
    found = jitter(patches, np.random.default_rng(1), crop=crop, gamma=0.4, gain=0.25)

    rng = np.random.default_rng(1)
    drawn = (
        rng.uniform(1 - crop, 1, 5),
        rng.random(5),
        rng.random(5),
        rng.uniform(-0.4, 0.4, 5),
        rng.uniform(0.75, 1.25, 5),
    )
    for patch, result, kept, top, left, log_gamma, gain in zip(patches, found, *drawn, strict=True):
        y, x, channel = np.indices(shape)
        places = [kept * y + (1 - kept) * top * y.max(), kept * x + (1 - kept) * left * x.max(), channel]
        part = ndimage.map_coordinates(patch / 255, places, order=1, mode="nearest")
        expected = 255 * np.minimum(gain * np.maximum(part, 1e-6) ** np.exp(log_gamma), 1)
        np.testing.assert_allclose(result, expected, atol=2e-3)
