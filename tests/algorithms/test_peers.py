"""Agreement with other libraries, and with plain versions of our own shortcuts."""

import naive
import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from skimage.filters import threshold_multiotsu
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import napari_pixelclust as pc
from napari_pixelclust.algorithms.shared import optimum_1d
from napari_pixelclust.algorithms.shared.iteration import lloyd, squared_error
from napari_pixelclust.numerics.distances import two_nearest
from napari_pixelclust.numerics.samples import Samples


@pytest.mark.parametrize("k", [2, 3, 4])
@pytest.mark.parametrize("name", ["camera", "coins"])
def test_auto_is_multi_otsu(name, k):
    image = getattr(data, name)()
    expected = np.digitize(image, threshold_multiotsu(image, k), right=True) + 1
    np.testing.assert_array_equal(pc.segment(image, n_clusters=k).labels, expected)


@pytest.mark.parametrize("channels", [1, 3, 6])
def test_kmeans_on_every_value_is_scikit_learns(pap, rng, channels):
    image = np.tile(pap.image[::3, ::3], 2)[..., :channels] + rng.random((256, 342, channels))
    points = image.reshape(-1, channels)
    init = points[rng.integers(len(points), size=4)]
    theirs = KMeans(4, init=init, n_init=1, tol=0, max_iter=1000).fit(points)
    ours = pc.segment(image, "kmeans", init=init, channel_axis=-1, exact=True, tol=0, max_iter=1000)
    np.testing.assert_allclose(np.sort(ours.centers, axis=0), np.sort(theirs.cluster_centers_, axis=0), rtol=1e-9)


@pytest.mark.parametrize("m", [1.5, 2, 3])
def test_fcm_on_every_value_is_scikit_fuzzys(pap, m):
    image = pap.image[::8, ::8]
    points, init = (
        image.reshape(-1, 3).astype(float),
        np.array([[100.5, 160, 180], [220.5, 140, 160], [240.5, 240, 235]]),
    )
    centers, degrees, *_ = skfuzzy.cmeans(points.T, 3, m, 1e-9, 1000, init=naive.fcm_memberships(points, init, m).T)
    ours = pc.segment(image, "fcm", init=init, m=m, exact=True, tol=1e-10)
    order = naive.squared_distances(ours.centers, centers).argmin(axis=1)
    np.testing.assert_allclose(ours.centers, centers[order], atol=1e-5)
    np.testing.assert_allclose(ours.memberships().reshape(3, -1), degrees[order], atol=1e-5)


def test_iris():
    flowers = load_iris().data[:, None]
    assert naive.mse(flowers, pc.segment(flowers, channel_axis=-1)) * 150 == pytest.approx(78.851441, abs=1e-5)
    centers = pc.segment(flowers, "fcm", channel_axis=-1, tol=1e-9).centers
    assert centers[2] == pytest.approx([6.775011, 3.052382, 5.646782, 2.053547], abs=1e-5)


@pytest.mark.parametrize("name", ["auto", "fcm"])
@pytest.mark.parametrize("channels", [2, 8])
def test_many_blobs_are_all_found(rng, name, channels):
    middles = np.indices((5, 5)).reshape(2, -1).T * 12.0 if channels == 2 else rng.uniform(0, 60, (25, channels))
    truth = rng.choice(25, (300, 300), p=rng.dirichlet(np.full(25, 5)))
    result = pc.segment(middles[truth] + rng.normal(size=(300, 300, channels)), name, 25, channel_axis=-1)
    assert adjusted_rand_score(truth.ravel(), result.labels.ravel()) > 0.999


def _samples(seed, count):
    rng = np.random.default_rng(seed)
    values = np.unique(rng.normal(rng.uniform(0, 30, 6)[rng.integers(6, size=count)], rng.uniform(0.1, 6)))
    return Samples(values[None], np.ceil(rng.pareto(1.2, len(values)) * 10))


@given(st.integers(0, 10**6), st.integers(8, 80), st.integers(1, 8))
def test_the_1d_optimum_is_the_cubic_programmes(seed, count, k):
    samples = _samples(seed, count)
    expected = naive.least_error_1d(samples.points[0], samples.weights, k)
    assert squared_error(samples, optimum_1d.optimal_centers(samples, k)) == pytest.approx(
        expected, rel=1e-9, abs=1e-12
    )


@given(st.integers(0, 10**6), st.integers(2, 20))
def test_pruning_cuts_keeps_the_optimum(seed, k):
    samples = _samples(seed, 20_000)
    pruned = optimum_1d.optimal_centers(samples, k)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(optimum_1d, "_GROUPS", 10**6)
        np.testing.assert_allclose(pruned, optimum_1d.optimal_centers(samples, k), rtol=1e-12)


@given(st.integers(0, 2**32), st.integers(1, 11), st.integers(1, 70), st.booleans())
def test_the_two_nearest_centres_are_those_of_a_sort(seed, n_features, k, with_ties):
    rng = np.random.default_rng(seed)
    rows, centers = (rng.normal(0, 2, (count, n_features)) for count in (700, k + 1))
    rows, centers = (rows.round(), centers.round()) if with_ties else (rows, centers)
    squares = naive.squared_distances(rows, centers)
    labels, errors, rivals, seconds = two_nearest(rows.T.copy(), centers)
    np.testing.assert_array_equal(np.column_stack([labels, rivals]), np.argsort(squares, kind="stable")[:, :2])
    np.testing.assert_allclose(np.column_stack([errors, seconds]), np.sort(squares)[:, :2], rtol=1e-12)


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 40), st.integers(1, 50))
def test_bounds_change_no_iterate(seed, n_features, k, steps):
    rng = np.random.default_rng(seed)
    rows, weights = rng.lognormal(0, 0.7, (3000, n_features)), rng.random(3000) + 0.01
    plain = rng.uniform(0, 6, (k, n_features))  # some get no samples
    ours = plain.copy()
    lloyd(Samples.from_rows(rows, weights), ours, steps, 0)
    for _ in range(steps):
        labels = naive.squared_distances(rows, plain).argmin(axis=1)
        for cluster in np.unique(labels):
            plain[cluster] = np.average(rows[labels == cluster], 0, weights[labels == cluster])
    np.testing.assert_allclose(ours, plain, atol=1e-12)
