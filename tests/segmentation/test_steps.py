"""Choosing the number of clusters, the steps around a method, and the image in its cluster colours."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.metrics import silhouette_score

import napari_pixelclust as pc

STEPS = [{"smoothing": 1.5}, {"min_region": 12}, {"illumination": True}]


@pytest.mark.parametrize("name", ["auto", "fcm", "coremeans", "hmrf_em"])
@pytest.mark.parametrize("criterion", ["silhouette", "xie_beni"])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_number_of_bands_is_chosen(rng, name, criterion, channels):
    image, truth = naive.bands(rng, np.outer(np.arange(5) * 1000, np.ones(channels)))
    result = pc.segment(image, name, "auto", criterion=criterion, channel_axis=-1)
    np.testing.assert_array_equal(result.labels, truth)
    assert (result.sweep.best, list(result.sweep.scores)) == (5, list(range(2, 11)))


def test_the_curve_holds_the_scores_of_each_number(rng):
    points = naive.blobs(rng, [[0, 0], [5, 0], [0, 9], [9, 9]], 100)[0]
    options = {"channel_axis": -1, "min_clusters": 3, "max_clusters": 4}
    silhouettes, indices = (
        pc.segment(points, "fcm", "auto", criterion=c, **options) for c in ("silhouette", "xie_beni")
    )
    for k in (3, 4):
        fixed = pc.segment(points, "fcm", k, channel_axis=-1)
        assert silhouettes.sweep.scores[k] == pytest.approx(silhouette_score(points, fixed.labels))
        assert indices.sweep.scores[k] == pytest.approx(fixed.metrics("vxb")["vxb"])
    assert "see max_clusters" in silhouettes.notes[0]


def test_choosing_among_few_values():
    assert pc.segment(np.zeros((5, 5)), n_clusters="auto").labels.max() == 1
    assert pc.segment(np.arange(30) % 3, n_clusters="auto").labels.max() == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": "many"}, "or 'auto'"),
        ({"n_clusters": "auto", "min_clusters": 5, "max_clusters": 4}, "above max_clusters"),
        ({"n_clusters": "auto", "init": [1, 2]}, "init has 2"),
        ({"smoothing": -1}, "smoothing must be"),
        ({"stack": "time"}, "Unknown stack"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.segment(np.eye(4), **options)


def test_smoothing_is_a_gaussian_in_space_and_metrics_see_the_image(rng):
    image = rng.normal(size=(2, 9, 20, 30))
    result = pc.segment(pc.ImageFile(image, "TZYX", {"Z": 4, "Y": 2, "X": 2}), smoothing=2)
    np.testing.assert_array_equal(
        result.labels, naive.nearest_labels(ndimage.gaussian_filter(image, (0, 1, 2, 2)), result)
    )
    assert result.metrics("mse")["mse"] == pytest.approx(((image - result.centers[result.labels - 1, 0]) ** 2).mean())


def test_smoothing_spreads_nothing_hot_masked_or_missing(rng):
    image, truth = naive.bands(rng, (1000, 3000))
    mask = rng.random(truth.shape) > 0.1
    mask[:, 70:80], mask[60, 10], mask[9, 9] = False, True, True
    image[~mask], image[60, 10], image[9, 9] = 9e9, 1e7, np.nan
    result = pc.segment(image, n_clusters=2, smoothing=1, mask=mask)
    np.testing.assert_array_equal(result.labels, truth * (mask & ~np.isnan(image)))


@pytest.mark.parametrize("levels", [(200, 130, 60), (60, 100, 170)])
def test_uneven_light_is_divided_out_on_any_background(film, rng, levels):
    truth = film.classes.clip(max=2)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in truth.shape), indexing="ij")
    image = np.array(levels)[truth] * (1 - 0.25 * (x**2 + y**2)) * (1 + 0.2 * x) + rng.normal(0, 2, truth.shape)
    image = image.round().clip(0, 255).astype(np.uint8)
    plain, even = (pc.compare(image, ["auto"], truth=truth, illumination=on)["ari"][0] for on in (False, True))
    assert plain < 0.8 < 0.99 < even


def test_even_light_is_left_alone_and_frames_are_corrected_apart(pap):
    even = pc.segment(pap.image, illumination=True)
    assert (even.labels == pc.segment(pap.image).labels).mean() > 0.995
    frames = np.array(
        [pap.image * np.linspace(*ends, pap.image.shape[1])[:, None] for ends in ((0.7, 1.3), (1.3, 0.7))]
    )
    assert (even.model.predict(pc.ImageFile(frames, "TYXS")) == even.labels).mean() > 0.98


@given(st.integers(0, 999), st.sampled_from([(200,), (30, 40), (6, 12, 14)]), st.integers(2, 20))
def test_small_regions_join_large_ones(seed, shape, least):
    image = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1)
    before, after = (pc.segment(image, min_region=size) for size in (0, least))
    large = naive.region_sizes(before.labels) >= least
    np.testing.assert_array_equal(after.centers[after.labels - 1][large], before.centers[before.labels - 1][large])
    assert naive.region_sizes(after.labels).min() >= least or not large.any()


def test_small_regions_respect_masks_and_time():
    frames = np.zeros((3, 9, 9))
    frames[:, 4, 4] = frames[0, 0, 0] = frames[:, 7:] = 1
    mask = np.ones(frames.shape, bool)
    mask[:, 1, :2] = mask[:, 0, 1] = mask[1, 0, 0] = False
    for axes, speck in (("ZYX", 2), ("TYX", 1)):
        labels = pc.segment(pc.ImageFile(frames, axes), n_clusters=2, mask=mask, min_region=3).labels
        assert (labels[1, 4, 4], labels[0, 0, 0]) == (speck, 2)
        assert not labels[~mask].any()


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("name", ["fcm", "spatial_fcm"])
def test_a_saved_model_repeats_the_steps(film, tmp_path, step, name):
    image = (film.image[::3, ::3] * np.linspace(0.6, 1, 256)[:, None, None]).astype(np.uint8)
    result = pc.segment(image, name, features="lab", **step)
    result.model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(pc.load_model(tmp_path / "model.json").predict(image), result.labels)
    assert (result.labels != pc.segment(image, name, features="lab").labels).any()
    assert np.isfinite(list(result.metrics().values())).all()


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (70, 80, 3)])
def test_steps_invent_no_class(step, shape):
    assert pc.segment(np.full(shape, 0.3, np.float32), **step).centers.shape[0] == 1
    with pytest.raises(pc.InputError, match="Every pixel"):
        pc.segment(np.full(shape, np.nan), **step)


def test_quantized(pap):
    image = pap.image[::4, ::4]
    result = pc.segment(image, "fcm")
    expected = result.centers.round().astype(np.uint8)[result.labels - 1]
    np.testing.assert_array_equal(result.quantized(), expected, strict=True)
    planar = pc.segment(np.moveaxis(image, -1, 0), "fcm", channel_axis=0)
    np.testing.assert_array_equal(planar.quantized(), np.moveaxis(expected, -1, 0))

    mask = pap.classes[::4, ::4] > 0
    result = pc.segment(image / 255, features="ab", mask=mask)
    assert not result.quantized()[~mask].any()
    assert result.quantized()[result.labels == 2][0] == pytest.approx(image[result.labels == 2].mean(axis=0) / 255)
    for few in (np.array([[0, 2**62], [-5, 0]]), np.eye(3, dtype=bool), np.eye(2, dtype=np.uint16) * 65535):
        np.testing.assert_array_equal(pc.segment(few, outliers="keep").quantized(), few, strict=True)
