"""The k-means and silhouettes of states, and the t-SNE of maps, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_score

from slowsight.hierarchy.clusters import k_means, nearest_centres
from slowsight.questions.search.tsne import tsne
from slowsight.questions.states.silhouettes import silhouettes


@pytest.fixture(scope="module")
def points():
    rng = np.random.default_rng(0)
    return (rng.normal(size=(300, 6)) + 3 * rng.normal(size=(5, 6)).repeat(60, axis=0)).astype(np.float32)


@pytest.mark.parametrize("count", [1, 2, 5, 8])
def test_k_means_finds_the_same_centres(count, points):
    expected = KMeans(count, n_init=20, random_state=0).fit(points).cluster_centers_
    np.testing.assert_allclose(np.sort(k_means(points, count, 20), axis=0), np.sort(expected, axis=0), atol=1e-4)


def test_silhouettes_are_the_same_with_a_lone_point_and_an_empty_cluster(points):
    clusterings = [nearest_centres(points, k_means(points, count, 3)) for count in (2, 5)]
    clusterings.append(np.append(7, clusterings[0][1:]))
    expected = [silhouette_score(points, numbers) for numbers in clusterings]
    np.testing.assert_allclose(silhouettes(points, clusterings), expected, atol=1e-4)


def test_a_map_keeps_neighbours_near_and_takes_equal_codes(points):
    assert trustworthiness(points, tsne(points, 20), n_neighbors=10) > 0.97
    assert np.isfinite(tsne(np.zeros((5, 3)), 1.3)).all()
    assert np.isfinite(tsne(points[:2].repeat(40, axis=0), 20)).all()
