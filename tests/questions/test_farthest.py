"""The shortlist must keep the very points that one pass for each point would keep."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from slowsight.questions.select.farthest import add_farthest


@pytest.mark.parametrize(("size", "count"), [(40, 12), (2000, 700), (2000, 3)])
def test_the_points_are_those_of_the_plain_method(size, count):
    rng = np.random.default_rng(size)
    points = rng.normal(size=(size, 6)).cumsum(axis=0)
    merits = rng.uniform(0.02, 1, size)
    distances = cdist(points, points, "sqeuclidean")
    kept = [0, 7, 30]
    while len(kept) < count:
        kept.append(int(np.argmax(distances[kept].min(axis=0) * merits)))

    nearest_kept = add_farthest(points, merits, [0, 7, 30], count)

    np.testing.assert_array_equal(nearest_kept, np.array(kept)[distances[kept].argmin(axis=0)])


def test_copies_of_a_kept_point_are_not_kept():
    points = np.repeat(np.eye(3), 400, axis=0)
    assert set(add_farthest(points, np.ones(1200), [5], 50)) == {5, 400, 800}
