"""The shading's blur is applied as two thin factors, which must give what the Gaussian itself gives."""

import numpy as np
import pytest
from scipy import ndimage

from slowsight.hierarchy import background


@pytest.mark.parametrize("shape", [(8, 8), (16, 40), (64, 64), (250, 128)])
def test_shading_is_the_gaussian_mean_of_the_pixels_inside_the_frame(shape):
    plane = np.random.default_rng(0).uniform(-16, 16, shape)
    sigmas = np.multiply(shape, background.DRIFT.shading_width)
    sums, weights = (ndimage.gaussian_filter(x, sigmas, mode="constant", truncate=8) for x in (plane, np.ones(shape)))
    found = background._shading(plane.astype(np.float32)[None, None])
    np.testing.assert_allclose(found[0, 0], sums / weights, atol=1e-5)
