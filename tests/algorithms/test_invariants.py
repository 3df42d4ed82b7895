"""What must hold for every method in the registry."""

import naive
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from skimage import data

import napari_pixelclust as pc
from napari_pixelclust.algorithms.registry import registry

METHODS = list(pc.methods())
REVIVING = ["auto", "okm", *(name for name, declared in registry().items() if declared.family == "moving")]
STARTS = ["best", "spread", "random", "k-means++"]
LUMINANCE = np.array([0.2125, 0.7154, 0.0721])

small_images = st.sampled_from([1, 2, 3]).flatmap(
    lambda channels: arrays.arrays(
        np.uint8,
        arrays.array_shapes(min_dims=1, max_dims=3, max_side=6).map(lambda shape: (*shape, channels)),
        fill=st.nothing(),
    )
)


@pytest.mark.parametrize("name", METHODS)
@given(image=small_images, k=st.integers(1, 6), init=st.sampled_from(STARTS), seed=st.integers(0, 99))
def test_any_small_image(name, image, k, init, seed):
    before = image.copy()
    result = pc.segment(image, name, k, init=init, seed=seed, channel_axis=-1, outliers="keep")
    points, labels = naive.rows(image, result.labels), result.labels.ravel()
    distinct, used = len(np.unique(points, axis=0)), np.unique(labels)

    np.testing.assert_array_equal(image, before)
    assert (result.labels.shape, result.labels.dtype) == (image.shape[:-1], np.uint8)
    assert len(result.centers) == min(k, distinct)
    assert used.tolist() == list(range(1, len(used) + 1))
    assert result.metrics("dead_centroids")["dead_centroids"] == k - len(used)
    if name in REVIVING:
        assert len(used) == min(k, distinct)
    distances = naive.squared_distances(points, result.centers)
    np.testing.assert_allclose(distances[np.arange(len(labels)), labels - 1], distances.min(axis=1), atol=1e-8)
    brightness = points @ LUMINANCE if points.shape[1] == 3 else points.mean(axis=1)
    assert (np.diff([brightness[labels == label].mean() for label in used]) > -1e-9).all()
    np.testing.assert_allclose(result.memberships().sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(result.model.predict(image, channel_axis=-1), result.labels)
    if points.shape[1] == 1 and distinct >= k:
        least = naive.least_error_1d(*np.unique(points, return_counts=True), k)
        assert distances.min(axis=1).sum() >= least - 1e-6


@pytest.mark.parametrize("name", REVIVING)
@pytest.mark.parametrize("seed", range(8))
def test_bad_starts_leave_no_dead_centroid(name, seed):
    init = np.random.default_rng(seed).uniform(0, 255, 3 + seed % 4)
    result = pc.segment(data.microaneurysms(), name, init=init)
    assert len(np.unique(result.labels)) == len(init)


def test_clear_classes_are_found_by_default(method, pap):
    found = pc.segment(pap.image, method, 4).labels
    classes = np.array([0, 2, 1, 1, 0])[found]  # nuclei, blue and pink cytoplasm, glass
    assert (classes == pap.classes).mean() > 0.99


def test_the_default_start_is_close_to_the_optimum(method):
    """From `spread`, k-means ends at 135 on this image."""
    assert pc.segment(data.cell(), method).metrics("mse")["mse"] < 60.72 * 1.02


def test_no_method_is_another_in_disguise():
    image = data.astronaut()[::4, ::4]
    found = set()
    for name in METHODS:
        rough = {"refine": False} if "refine" in registry()[name].options else {}
        found.add(pc.segment(image, name, 8, init="spread", **rough).centers.round(3).tobytes())
    assert len(found) == len(METHODS)


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_threads_change_nothing(method, film, rng, monkeypatch, channels):
    image = (np.tile(film.image, 2)[..., :channels] + rng.random((768, 1024, channels))).astype(np.float32)
    image[::200, ::300] *= 3  # strays
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(pc.segment(image, method, channel_axis=-1, outliers="keep"))
    np.testing.assert_array_equal(results[0].centers, results[1].centers)
    np.testing.assert_array_equal(results[0].labels, results[1].labels)


def test_the_seed_decides(method, film):
    def centers(seed):
        return pc.segment(film.image[::4, ::4], method, 12, init="random", seed=seed, max_iter=1).centers

    np.testing.assert_array_equal(centers(1), centers(1))
    assert not np.array_equal(centers(1), centers(2))


def test_a_hot_pixel_does_not_steer(method, rng):
    image, truth = naive.bands(rng)
    image = image.astype(np.uint16)
    image[60, 10] = 65535
    expected = truth.copy()
    expected[60, 10] = 3
    result = pc.segment(image, method)
    np.testing.assert_array_equal(result.labels, expected)
    assert "1 hot pixel" in result.notes[0]


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1e-3), (0, 1e-23), (-5e4, 1), (0, 1e25)])
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_values_of_any_size(method, rng, offset, scale, channels):
    image, truth = naive.bands(rng, levels=np.outer([1000, 2000, 3000], np.ones(channels)), shape=(160, 180))
    result = pc.segment((offset + scale * image).astype(float if offset else np.float32), method, channel_axis=-1)
    np.testing.assert_array_equal(result.labels, truth)
    assert result.notes == ()


@pytest.mark.parametrize("image", [np.full((1, 1), 7), np.full((40, 50), 0.3), np.zeros((90, 90, 3), np.uint8)])
def test_a_constant_image_is_one_cluster(method, image):
    result = pc.segment(image, method)
    assert (result.labels == 1).all()
    assert (result.centers == image.flat[0]).all()
    assert "fewer distinct values (1) than clusters (3)" in result.notes[0]
    metrics = result.metrics()
    assert (metrics["dead_centroids"], metrics["mse"], metrics["psnr"]) == (2, 0, np.inf)
    assert np.isnan([metrics["inter"], metrics["vxb"], metrics["silhouette"]]).all()


def test_one_cluster_is_the_mean(method, film):
    assert pc.segment(film.image, method, 1).centers[0] == pytest.approx(film.image.mean(axis=(0, 1)), abs=1e-6)


@pytest.mark.parametrize("name", [name for name in METHODS if "m" in registry()[name].options])
@pytest.mark.parametrize("m", [1.001, 6])
def test_extreme_fuzzifiers(name, m, rng):
    image, truth = naive.bands(rng)
    result = pc.segment(image, name, m=m)
    np.testing.assert_array_equal(result.labels, truth)
    assert np.isfinite(result.memberships()).all()


@pytest.mark.parametrize("name", ["mkm", "amkm", "afmkm", "emkm1", "emkm2", "okm", "orfcm", "afkm"])
def test_reconstructions_say_so(name):
    doc = " ".join(registry()[name].doc.split())
    assert "reconstruction" in doc
    assert ", after " in doc
    assert "Uncertain:" in doc
