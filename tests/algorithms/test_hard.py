"""What sets each hard and population method apart from k-means."""

import itertools

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from skimage import data
from sklearn.metrics import adjusted_rand_score

import napari_pixelclust as pc
from napari_pixelclust.algorithms.hard import coremeans
from napari_pixelclust.algorithms.hard.elkan import bounded_lloyd
from napari_pixelclust.algorithms.shared.iteration import lloyd
from napari_pixelclust.numerics.samples import Samples

SEARCHES = ["pso", "genetic", "evolution_strategy"]


def fit(points, *arguments, **options):
    return pc.segment(points, *arguments, channel_axis=-1, outliers="keep", **options)


@given(st.integers(0, 999), st.integers(1, 4), st.integers(2, 12), st.booleans())
def test_elkan_is_lloyd(seed, features, k, with_ties):
    rng = np.random.default_rng(seed)
    points = rng.integers(8, size=(400, features)) if with_ties else rng.normal(size=(400, features))
    samples = Samples.from_rows(points, rng.integers(1, 9, 400))
    expected, found = points[:k].astype(float), points[:k].astype(float)
    assert lloyd(samples, expected, 300, 0) == bounded_lloyd(samples, found, 300, 0)[0]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_elkan_computes_fewer_distances(rng):
    points = rng.normal(size=(3000, 2))
    converged, computed = bounded_lloyd(Samples.from_rows(points, np.ones(3000)), points[:10].copy(), 20, 0)
    assert not converged  # so Lloyd would compute every distance 20 times
    assert 3000 < computed < 0.2 * 20 * 3000 * 10


def test_two_phase_ends_where_no_single_move_helps(rng):
    points = rng.normal(size=(60, 2))
    batch, online = (fit(points, name, init=points[:8]) for name in ("kmeans", "two_phase"))
    assert naive.mse(points, online) < 0.99 * naive.mse(points, batch)
    least = naive.within_error(points, online.labels)
    for point, label in itertools.product(range(60), range(1, 9)):
        assert naive.within_error(points, np.where(np.arange(60) == point, label, online.labels)) >= least - 1e-9


def test_two_phase_takes_only_photographs_in_hsv(pap):
    image = pap.image[::8, ::8]
    for photograph in (image, image / 255):
        assert pc.segment(photograph, "two_phase").model.features == "hsv"
    assert pc.segment(image, "two_phase", features="native").model.features == "native"
    for other in (image[..., 0], image * 1e-20, image + 1e9, image - 300.0, pc.ImageFile(image, "YXC")):
        assert pc.segment(other, "two_phase").model.features == "native"


def test_coremeans_finds_every_blob_on_coresets_that_double(rng, monkeypatch):
    points, truth = naive.blobs(rng, np.indices((5, 4)).reshape(2, -1).T * 12, 150)
    sizes = []
    monkeypatch.setattr(coremeans, "lloyd", lambda samples, *rest: (sizes.append(len(samples)), lloyd(samples, *rest)))
    assert adjusted_rand_score(truth, fit(points, "coremeans", 20, refine=False).labels) > 0.999
    assert sizes == [1280, 2560, 3000]


def test_kmedians_has_medians_and_city_block_labels(rng):
    points = rng.exponential(size=(501, 2)) + 4 * rng.integers(2, size=(501, 1))
    result = fit(points, "kmedians", 3, tol=0)
    np.testing.assert_array_equal(result.labels, cdist(points, result.centers, "cityblock").argmin(axis=1) + 1)
    assert (result.labels != naive.nearest_labels(points, result)).any()
    medians = [np.quantile(points[result.labels == label], 0.5, axis=0, method="inverted_cdf") for label in (1, 2, 3)]
    np.testing.assert_array_equal(result.centers, medians)


@given(st.integers(0, 999), st.integers(1, 4))
def test_no_swap_improves_pam(seed, k):
    points = np.random.default_rng(seed).exponential(size=(25, 2))
    centers = fit(points, "pam", k).centers
    assert not cdist(centers, points).min(axis=1).any()
    for leaving, newcomer in itertools.product(range(k), points):
        swapped = np.vstack([np.delete(centers, leaving, axis=0), newcomer])
        assert cdist(points, swapped).min(axis=1).sum() >= cdist(points, centers).min(axis=1).sum() - 1e-9


def test_medoids_are_real_pixels_of_a_large_image(pap, rng):
    image = pap.image + rng.random(pap.image.shape)
    assert not cdist(pc.segment(image, "pam").centers, image.reshape(-1, 3)).min(axis=1).any()


@pytest.mark.parametrize("target", [2, 4, 7])
def test_isodata_splits_and_merges_its_way_to_the_blobs(rng, target):
    points, truth = naive.blobs(rng, [[0, 0], [60, 0], [0, 100], [130, 100]], 200)
    result = fit(points, "isodata", target)
    assert adjusted_rand_score(truth, result.labels) == 1
    assert bool(result.notes) == (target != 4)
    assert result.metrics("dead_centroids")["dead_centroids"] == 0


def test_mean_shift_finds_peaks_not_means(rng):
    values = np.concatenate([rng.exponential(8, 40_000), 100 - rng.exponential(8, 10_000)]).clip(0, 100)
    result = pc.segment(values, "mean_shift", bandwidth=0.05)
    low, high = result.centers[[0, -1], 0]
    assert (low, high) == pytest.approx([values[abs(values - peak) <= 5].mean() for peak in (low, high)], abs=0.05)
    assert low < 5 < 95 < high


@pytest.mark.parametrize("name", ["mean_shift", "subtractive_fcm", "threshold_fcm"])
@pytest.mark.parametrize("count", [2, 4, 5])
def test_the_number_of_blobs_is_found(rng, name, count):
    middles = np.array([[0, 0], [40, 0], [0, 40], [40, 40], [20, 80]])[:count]
    points, truth = naive.blobs(rng, middles, [6000, 400, 900, 500, 700][:count])
    assert adjusted_rand_score(truth, fit(points, name).labels) == 1


@pytest.mark.parametrize("name", ["mean_shift", "subtractive_fcm", "threshold_fcm"])
def test_many_noisy_channels_are_not_many_clusters(rng, name):
    points, truth = naive.blobs(rng, [[0] * 30, [4] * 30], 800)
    assert adjusted_rand_score(truth, fit(points, name).labels) == 1


def test_competitive_learning_is_online(rng):
    """Units jitter around the means, and more so at a higher rate."""
    points, truth = naive.blobs(rng, [[0, 0], [30, 0], [0, 30]], [3000, 400, 400])
    slow, fast = (fit(points, "competitive", rate=rate, refine=False) for rate in (0.015, 0.5))
    assert adjusted_rand_score(truth, slow.labels) == 1
    assert naive.mse(points, fit(points)) < naive.mse(points, slow) < naive.mse(points, fast) / 1.05


@pytest.mark.parametrize("name", SEARCHES)
def test_a_population_improves_to_the_optimum_without_polish(name):
    """From `spread`, k-means ends at 41.5."""
    early, late = (pc.segment(data.cell(), name, 5, refine=False, generations=count) for count in (1, 100))
    assert 28.88 < late.metrics("mse")["mse"] < min(28.89 * 1.01, early.metrics("mse")["mse"])


def test_the_swarm_minimises_omrans_fitness():
    values = data.camera()[::4, ::4].reshape(-1, 1).astype(float)

    def fitness(result):
        centers = result.centers[:, 0]
        widths = [np.abs(values[result.labels == j + 1] - center).mean() for j, center in enumerate(centers)]
        return 0.3 * max(widths) + 0.3 * (np.ptp(values) - np.diff(centers).min()) + 0.4 * np.mean(widths)

    assert fitness(fit(values, "pso", fitness="omran", refine=False)) < fitness(fit(values)) - 3


def test_the_evolution_strategy_evolves_the_number_of_clusters(rng):
    points, truth = naive.blobs(rng, 40 * np.eye(12)[:4], 100)
    for asked in (3, 5):
        assert adjusted_rand_score(truth, fit(points, "evolution_strategy", asked, leeway=2).labels) == 1


@given(st.integers(0, 999), st.integers(2, 4))
def test_constraints_hold_against_the_values(seed, k):
    rng = np.random.default_rng(seed)
    image, wish = rng.integers(256, size=(8, 9, 3), dtype=np.uint8), rng.integers(k, size=(8, 9))
    pairs = rng.integers((8, 9), size=(70, 2, 2))
    same = np.equal(*wish[pairs[..., 0], pairs[..., 1]].T)
    result = pc.segment(image, "cop_kmeans", k, must_link=pairs[same], cannot_link=pairs[~same].tolist())
    np.testing.assert_array_equal(np.equal(*result.labels[pairs[..., 0], pairs[..., 1]].T), same)
    for label in np.unique(result.labels):
        assert result.centers[label - 1] == pytest.approx(image[result.labels == label].mean(axis=0))
    assert result.clusters()["pixels"].tolist() == np.bincount(result.labels.ravel(), minlength=k + 1)[1:].tolist()


def test_constraints_outlast_the_removal_of_small_regions():
    labels = pc.segment(np.arange(40) // 20, "cop_kmeans", 2, cannot_link=[[5, 10]], min_region=4).labels
    assert labels[5] != labels[10]


def test_constraints_hold_among_fewer_values_than_clusters():
    labels = pc.segment(np.array([0, 0, 0, 9, 9, 9]), "cop_kmeans", cannot_link=[[0, 1]], must_link=[[2, 3]]).labels
    assert (labels[0] != labels[1], labels[2] == labels[3]) == (True, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"must_link": [[0, 1], [1, 2]], "cannot_link": [[0, 2]]}, "joined by must_link"),
        ({"cannot_link": list(itertools.combinations(range(4), 2))}, "Raise n_clusters"),
        ({"must_link": [[0, 9]]}, "within"),
        ({"must_link": [[0, -1]]}, "within"),
        ({"cannot_link": [[0.5, 1]]}, "whole-number"),
        ({"must_link": [[0, 1], [2]]}, "shape"),
        ({"must_link": [[0, 8]]}, r"\(8,\) is masked or not finite"),
    ],
)
def test_impossible_constraints(options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.segment(np.append(np.arange(8), np.nan), "cop_kmeans", **options)
