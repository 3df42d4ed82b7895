"""What must hold for every method in the registry."""

import naive
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from skimage import data

import napari_pixelclust as pc
from napari_pixelclust.algorithms.registry import registry

METHODS = list(pc.methods())
FAMILY = {name: declared.family for name, declared in registry().items()}
REVIVING = ["auto", "okm", *(name for name in METHODS if FAMILY[name] == "moving")]
COUNTED = [name for name in METHODS if registry()[name].keeps_count]
DEFAULT_STARTS = ["best", "spread", "random", "k-means++"]
LUMINANCE = np.array([0.2125, 0.7154, 0.0721])
BY_MEDIANS = {"kmedians", "pam", "lp_fcm"}
BY_PEAKS = {"pcm", "pso_pcm"}

small_images = st.sampled_from([1, 2, 3]).flatmap(
    lambda channels: arrays.arrays(
        np.uint8,
        arrays.array_shapes(min_dims=1, max_dims=3, max_side=6).map(lambda shape: (*shape, channels)),
        fill=st.nothing(),
    )
)


def taken(name, **options):
    """Those of the options that the method takes."""
    declared = registry()[name]
    known = {*declared.options, *([] if declared.sets_own_count else ["n_clusters"])}
    return {option: value for option, value in options.items() if option in known}


def bands_for(name, rng, channels=None, **options):
    """Three bands, or two for a method that makes no other number."""
    levels = [1000, 3000] if registry()[name].count == 2 else [1000, 2000, 3000]
    return naive.bands(rng, np.outer(levels, np.ones(channels)) if channels else levels, **options)


@pytest.mark.parametrize("name", METHODS)
@settings(max_examples=settings().max_examples * 5 // 8)
@given(image=small_images, k=st.integers(1, 6), init=st.sampled_from(DEFAULT_STARTS), seed=st.integers(0, 99))
def test_any_small_image(name, image, k, init, seed):
    before, declared = image.copy(), registry()[name]
    options = taken(name, n_clusters=k, init=init, generations=5)
    result = pc.segment(image, name, seed=seed, channel_axis=-1, outliers="keep", **options)
    points, labels = naive.rows(image, result.labels), result.labels.ravel()
    distinct, used = len(np.unique(points, axis=0)), np.unique(labels)

    np.testing.assert_array_equal(image, before)
    assert (result.labels.shape, result.labels.dtype) == (image.shape[:-1], np.uint8)
    assert used.tolist() == list(range(1, len(used) + 1))
    assert np.isfinite(result.centers).all()
    if declared.keeps_count:
        assert len(result.centers) == min(k, distinct)
        assert result.metrics("dead_centroids")["dead_centroids"] == k - len(used)
    if name in REVIVING or declared.family == "population":
        assert len(used) == min(k, distinct)
    if not declared.is_spatial:
        costs = naive.costs(points, result.model)
        np.testing.assert_allclose(costs[np.arange(len(labels)), labels - 1], costs.min(axis=1), 1e-9, 1e-8)
    brightness = points @ LUMINANCE if points.shape[1] == 3 else points.mean(axis=1)
    assert (np.diff([brightness[labels == label].mean() for label in used]) > -1e-9).all()
    degrees = result.memberships().reshape(-1, len(labels))
    np.testing.assert_allclose(degrees[labels - 1, np.arange(len(labels))], degrees.max(axis=0), atol=1e-6)
    if not declared.possibilistic:
        np.testing.assert_allclose(degrees.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(result.model.predict(image, channel_axis=-1), result.labels)
    error = ((points - result.centers[labels - 1]) ** 2).sum()
    assert result.metrics("mse")["mse"] == pytest.approx(error / len(labels))
    if points.shape[1] == 1 and distinct >= len(result.centers):
        assert error >= naive.least_error_1d(*np.unique(points, return_counts=True), len(result.centers)) - 1e-6


@pytest.mark.parametrize("name", REVIVING)
@pytest.mark.parametrize("seed", range(8))
def test_bad_starts_leave_no_dead_centroid(name, seed):
    init = np.random.default_rng(seed).uniform(0, 255, 3 + seed % 4)
    result = pc.segment(data.microaneurysms(), name, init=init)
    assert len(np.unique(result.labels)) == len(init)


@pytest.mark.parametrize("name", COUNTED)
def test_clear_classes_are_found_by_default(name, pap):
    found = pc.segment(pap.image, name, 4).labels
    classes = np.array([0, 2, 1, 1, 0])[found]  # nuclei, blue and pink cytoplasm, glass
    assert (classes == pap.classes).mean() > 0.99


def test_glass_is_told_from_cells_by_default(method, pap):
    found = pc.segment(pap.image, method).labels
    is_glass = np.bincount(found[pap.classes == 0], minlength=256) > np.bincount(found[pap.classes > 0], minlength=256)
    assert (is_glass[found] == (pap.classes == 0)).mean() > 0.98


@pytest.mark.parametrize("name", sorted(set(COUNTED) - BY_MEDIANS - BY_PEAKS - {"pappas", "block_merge"}))
def test_the_default_start_is_close_to_the_optimum(name):
    """For the methods that aim at the squared error. From `spread`, k-means ends at 135 on this image."""
    assert pc.segment(data.cell(), name).metrics("mse")["mse"] < 60.72 * 1.02


def test_no_method_is_another_in_disguise():
    image, found = data.immunohistochemistry()[::4, ::4], {}
    for name in METHODS:
        options = taken(name, n_clusters=8, init="spread", refine=False, split_spread=0.02)
        centers = pc.segment(image, name, features="native", **options).centers
        found.setdefault(centers.round(3).tobytes(), []).append(name)
    assert [names for names in found.values() if names[1:]] == [["cop_kmeans", "elkan", "kmeans"]]  # as they must


@pytest.fixture(scope="module", params=[1, 3, 5])
def float_field(film, request):
    noise = np.random.default_rng(0).random((384, 1024, request.param))
    image = (np.tile(film.image[:384], 2)[..., : request.param] + noise).astype(np.float32)
    image[::200, ::300] *= 3  # strays
    return image


def test_threads_change_nothing(method, float_field, monkeypatch):
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(pc.segment(float_field, method, channel_axis=-1, outliers="keep"))
    np.testing.assert_array_equal(results[0].centers, results[1].centers)
    np.testing.assert_array_equal(results[0].labels, results[1].labels)


@pytest.mark.parametrize(
    "name", [name for name in METHODS if {"init", "generations", "refine"} & {*registry()[name].options}]
)
def test_the_seed_decides(name, rng):
    # One long cloud: among clear classes, or in a round cloud, a start that needs no seed may win every time.
    image = rng.normal(120, (30, 10, 3), (150, 200, 3)).astype(np.uint8)

    def centers(seed):
        options = taken(name, n_clusters=12, init="random", max_iter=1, generations=1)
        return pc.segment(image, name, seed=seed, **options).centers

    np.testing.assert_array_equal(centers(1), centers(1))
    assert any(not np.array_equal(centers(1), centers(seed)) for seed in (2, 3, 4))


def test_a_hot_pixel_does_not_steer(method, rng):
    image, truth = bands_for(method, rng)
    image = image.astype(np.uint16)
    image[60, 10] = 65535
    result = pc.segment(image, method)
    expected = truth.copy()
    expected[60, 10] = naive.costs(np.array([[65535]]), result.model).argmin() + 1
    np.testing.assert_array_equal(result.labels, expected)
    assert expected[60, 10] == truth.max() or method in BY_PEAKS  # for them the widest cluster is nearest
    assert "1 hot pixel" in result.notes[0]
    assert result.memberships()[:, 60, 10].argmax() + 1 == expected[60, 10]


@pytest.mark.parametrize("name", ["kmedians", "lp_fcm", "hmrf_em", "block_merge"])
def test_an_absurd_hot_pixel_has_the_brightest_label(name, rng):
    image, _ = bands_for(name, rng, 3)
    image[60, 10] = 1e30
    assert pc.segment(image, name).labels[60, 10] == 3


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1e-3), (0, 1e-23), (-5e4, 1), (0, 1e25)])
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_values_of_any_size(method, rng, offset, scale, channels):
    image, truth = bands_for(method, rng, channels, shape=(160, 180))
    result = pc.segment((offset + scale * image).astype(float if offset else np.float32), method, channel_axis=-1)
    np.testing.assert_array_equal(result.labels, truth)
    assert len(result.notes) == (method in ("cop_kmeans", "subtractive_fcm"))  # which always have one


def test_grey_stored_as_rgb(method, rng):
    image, truth = bands_for(method, rng)
    np.testing.assert_array_equal(pc.segment(np.dstack([image // 16] * 3).astype(np.uint8), method).labels, truth)


def test_a_masked_volume_with_holes(method, rng):
    image, truth = bands_for(method, rng, 2, shape=(5, 20, 30))
    mask, holes = rng.random(truth.shape) > 0.2, rng.random(truth.shape) < 0.05
    image[~mask], image[holes, 1] = 1e6, np.nan
    result = pc.segment(image, method, channel_axis=-1, mask=mask, spacing=(3, 1, 1))
    np.testing.assert_array_equal(result.labels, truth * (mask & ~holes))
    assert not result.memberships()[:, result.labels == 0].any()
    assert np.isfinite(list(result.metrics().values())).all()


def test_one_pixel_in_the_mask(method, film):
    mask = np.zeros((40, 50), bool)
    mask[7, 9] = True
    np.testing.assert_array_equal(pc.segment(film.image[:40, :50], method, mask=mask).labels, mask)


@pytest.mark.parametrize("name", COUNTED)
def test_many_clusters(name):
    image = data.astronaut()[::16, ::16]
    result = pc.segment(image, name, 300, **taken(name, generations=2, population=2, max_iter=3))
    assert (len(result.centers), result.labels.dtype) == (300, np.uint16)
    assert len(np.unique(result.labels)) > 150


@pytest.mark.parametrize("image", [np.full((1, 1), 7), np.full((40, 50), 0.3), np.zeros((90, 90, 3), np.uint8)])
def test_a_constant_image_is_one_cluster(method, image):
    result, asked = pc.segment(image, method), {"own": 1, 2: 2}.get(registry()[method].count, 3)
    assert (result.labels == 1).all()
    assert (result.centers == image.flat[0]).all()
    assert asked == 1 or f"fewer distinct values (1) than clusters ({asked})" in result.notes[0]
    metrics = result.metrics()
    assert (metrics["dead_centroids"], metrics["mse"], metrics["psnr"]) == (asked - 1, 0, np.inf)
    assert np.isnan([metrics["inter"], metrics["vxb"], metrics["silhouette"]]).all()


@pytest.mark.parametrize(
    "name", sorted({name for name in COUNTED if FAMILY[name] != "spatial"} - BY_MEDIANS - BY_PEAKS)
)
def test_one_cluster_is_the_mean(name, film):
    center = pc.segment(film.image, name, 1, features="native").centers[0]
    assert center == pytest.approx(film.image.mean(axis=(0, 1)), abs=1e-6)


@pytest.mark.parametrize("name", [name for name in METHODS if "m" in registry()[name].options])
@pytest.mark.parametrize("m", [1.001, 6])
def test_extreme_fuzzifiers(name, m, rng):
    image, truth = naive.bands(rng)
    result = pc.segment(image, name, m=m)
    np.testing.assert_array_equal(result.labels, truth)
    assert np.isfinite(result.memberships()).all()


@pytest.mark.parametrize("name", [name for name in METHODS if registry()[name].sets_own_count])
def test_a_conflicting_number_is_refused(name, rng):
    image, truth = bands_for(name, rng)
    for agreeing in (truth.max(), "auto"):
        np.testing.assert_array_equal(pc.segment(image, name, agreeing).labels, truth)
    with pytest.raises(pc.InputError, match="Leave n_clusters out"):
        pc.segment(image, name, 5)


@pytest.mark.parametrize(
    "name",
    """mkm amkm fmkm afmkm emkm1 emkm2 okm orfcm afkm coremeans competitive rcfcm wfcm bootstrap_wfcm pso_pcm
    subtractive_fcm threshold_fcm evolution_strategy level_set pappas block_merge""".split(),  # noqa: SIM905
)
def test_reconstructions_say_so(name):
    doc = " ".join(registry()[name].doc.split())
    assert "reconstruction" in doc
    assert " after " in doc
    assert "Uncertain:" in doc
