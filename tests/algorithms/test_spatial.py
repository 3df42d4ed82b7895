"""The methods that look at neighbours."""

import itertools

import naive
import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import silhouette_score

import napari_pixelclust as pc
from napari_pixelclust.algorithms.registry import registry

SPATIAL = [name for name, declared in registry().items() if declared.is_spatial]


def patches(rng, shape, noise=0.45):
    truth = ndimage.gaussian_filter(rng.normal(size=shape), 5) > 0
    return truth + rng.normal(0, noise, shape), truth + 1


def wrong(result, truth):
    return (result.labels != truth).mean()


@pytest.mark.parametrize("name", SPATIAL)
@pytest.mark.parametrize("shape", [(300, 320), (24, 40, 50)])
def test_noise_costs_far_less_than_with_kmeans(rng, name, shape):
    image, truth = patches(rng, shape)
    result = pc.segment(image, name, 2)
    assert wrong(result, truth) < 0.5 * wrong(pc.segment(image, "kmeans", 2), truth)
    np.testing.assert_array_equal(result.model.predict(image), result.labels)


@pytest.mark.parametrize("name", SPATIAL)
def test_what_is_masked_reaches_no_neighbour(rng, name):
    image, _ = patches(rng, (60, 70))
    mask = rng.random(image.shape) > 0.3
    first, second = (pc.segment(np.where(mask, image, fill), name, 2, mask=mask).labels for fill in (-50, 50))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("name", SPATIAL)
def test_time_is_not_depth_and_spacing_counts(rng, name):
    frames = np.array([patches(rng, (60, 70))[0] for _ in range(5)])
    model = pc.segment(frames[0], name, 2).model
    alone = np.array([model.predict(frame) for frame in frames])
    np.testing.assert_array_equal(model.predict(pc.ImageFile(frames, "TYX")), alone)
    np.testing.assert_array_equal(model.predict(frames, stack="planes"), alone)
    np.testing.assert_array_equal(
        model.predict(pc.ImageFile(frames.transpose(1, 2, 0), "YXT")), alone.transpose(1, 2, 0)
    )
    far = model.predict(pc.ImageFile(frames, "ZYX", {"Z": 20, "Y": 0.5, "X": 0.5}))
    np.testing.assert_array_equal(far, model.predict(frames, spacing=(40, 1, 1)))
    assert (far != alone).mean() < 0.5 * (model.predict(frames) != alone).mean()


@pytest.mark.parametrize("name", [*SPATIAL, "gustafson_kessel", "pcm"])
def test_metrics_describe_the_labels_that_were_given(rng, name):
    image = patches(rng, (40, 45))[0][..., None] * [1, 0.5] + rng.normal(0, 0.2, (40, 45, 2))
    result = pc.segment(image, name, 2, channel_axis=-1)
    points, labels = naive.rows(image, result.labels), result.labels.ravel().copy()
    squares, degrees = naive.squared_distances(points, result.centers), result.memberships().reshape(2, -1).T
    own, other = (np.sqrt(squares[np.arange(len(labels)), column]) for column in (labels - 1, 2 - labels))
    assert (own > other).any()
    expected = {
        "mse": (own**2).mean(),
        "silhouette": silhouette_score(points, labels),
        "simplified_silhouette": ((other - own) / np.maximum(own, other)).mean(),
        "regions": sum(ndimage.label(result.labels == label)[1] for label in (1, 2)),
        "vxb": ((degrees / degrees.sum(axis=1, keepdims=True)) ** 2 * squares).sum(axis=1).mean()
        / ((result.centers[0] - result.centers[1]) ** 2).sum(),
    }
    result.labels[:] = 7  # as if painted over
    assert result.metrics(*expected) == pytest.approx(expected, rel=1e-5)


def test_no_single_change_lowers_the_energy_of_hmrf(rng):
    image, _ = patches(rng, (50, 60))
    result = pc.segment(image, "hmrf_em", 2, beta=0.8)
    cross = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    agreeing = np.array([ndimage.convolve((result.labels == j) * 1, cross, mode="constant") for j in (1, 2)])
    energies = naive.costs(image.reshape(-1, 1), result.model).T.reshape(agreeing.shape) - 0.8 * agreeing
    np.testing.assert_array_equal(energies.argmin(axis=0) + 1, result.labels)


def test_hmrf_estimates_each_class_s_spread(rng):
    truth = patches(rng, (150, 150))[1]
    image = np.where(truth == 1, rng.normal(0, 1, truth.shape), rng.normal(6, 3, truth.shape))
    model = pc.segment(image, "hmrf_em", 2, covariance="own").model
    assert model.centers[:, 0] == pytest.approx([0, 6], abs=0.15)
    assert 0.5**0.5 / np.abs(model.distance.transforms.ravel()) == pytest.approx([1, 3], rel=0.05)


def test_spatial_fcm_is_liews(rng):
    image, _ = patches(rng, (20, 25))
    result = pc.segment(image, "spatial_fcm", 2, likeness=1, tol=1e-10)
    padded, centers = np.pad(image, 1, constant_values=np.nan), result.centers[..., None, None]
    others = np.array(
        [padded[y : y + 20, x : x + 25] for y, x in itertools.product(range(3), repeat=2) if x != 1 or y != 1]
    )
    usual = np.nanmean(np.abs(others - image), axis=0)
    own = 1 / (
        1 + np.exp(-(np.abs(others - image) - usual.mean()) * np.log(4) / (np.percentile(usual, 95) - usual.mean()))
    )
    costs = np.nanmean(own * (image - centers) ** 2 + (1 - own) * (others - centers) ** 2, axis=1)
    degrees = costs[::-1] / costs.sum(axis=0)
    np.testing.assert_allclose(result.memberships(), degrees, atol=1e-6)
    blended = np.nanmean(own * image + (1 - own) * others, axis=0)
    assert result.centers[:, 0] == pytest.approx([np.average(blended, weights=u**2) for u in degrees])


@pytest.mark.parametrize("side", [200, 600])
def test_pappas_copes_with_uneven_light(rng, side):
    image, truth = patches(rng, (side, side), noise=0.1)
    image += np.linspace(0, 1.5, side)
    assert wrong(pc.segment(image, "kmeans", 2), truth) > 0.15
    assert wrong(pc.segment(image, "pappas", 2), truth) < 0.02


def test_a_front_takes_only_what_it_reaches(rng):
    objects, start = np.zeros((60, 90), int), np.zeros((60, 90), bool)
    objects[10:50, 10:40], objects[20:30, 60:70], start[5:25, 5:25] = 1, 2, True
    image = (objects > 0) + rng.normal(0, 0.05, objects.shape)
    np.testing.assert_array_equal(pc.segment(image, "level_set").labels, 1 + (objects > 0))
    np.testing.assert_array_equal(pc.segment(image, "level_set", region=start).labels, 1 + (objects == 1))
    for region in (start[1:], start & False, "left"):
        with pytest.raises(pc.InputError, match="region must"):
            pc.segment(image, "level_set", region=region)


def test_blurred_edges_do_not_shape_block_merge(rng):
    image = ndimage.uniform_filter(100.0 * (np.indices((240, 240)) // 40 % 2).any(axis=0), 9) + rng.normal(
        0, 1, (240, 240)
    )
    assert pc.segment(image, "kmeans", 2).centers[0, 0] > 5
    assert pc.segment(image, "block_merge", 2).centers[:, 0] == pytest.approx([0, 100], abs=0.5)


@pytest.mark.parametrize("spacing", [(1,), (1, 0), (1, np.nan), "ab"])
def test_a_bad_spacing(spacing):
    with pytest.raises(pc.InputError, match="spacing must be 2 number"):
        pc.segment(np.eye(4), "hmrf_em", spacing=spacing)
