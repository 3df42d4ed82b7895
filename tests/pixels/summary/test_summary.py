import tracemalloc

import dask.array
import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_pixelclust as pc
from napari_pixelclust.pixels.blocks import BLOCK_PIXELS, blocks_of
from napari_pixelclust.pixels.inputs import as_pixels
from napari_pixelclust.pixels.summary.summarize import summarise


def samples_of(image, exact=False):
    return summarise(as_pixels(image, channel_axis=-1), 3, 1, exact, keep_outliers=True).samples


@pytest.fixture
def images(film, rng):
    real = film.image + rng.random(film.image.shape, np.float32)
    far_apart = rng.normal(size=(400, 400, 3)) * [3, 1, 1]
    far_apart[:, :150] += 1e6
    return {
        "rgb": film.image,
        "float grey": real[..., :1],
        "16-bit rgb": (real * 250).astype(np.uint16),
        "two channels": real[..., :2],
        "low contrast": (film.image // 20 + 100).astype(np.uint8),
        "heavy tail": rng.lognormal(0, 1.2, (500, 500, 3)),
        "far apart": far_apart,
        "mostly black": real * (np.arange(768) > 730)[:, None, None],
        "eight channels": np.dstack([real, np.sqrt(real) * 16, np.roll(real[..., :2], 4, 0)]),
    }


@pytest.mark.parametrize("name", ["kmeans", "fcm"])
@pytest.mark.parametrize("init", ["best", "spread"])
def test_a_fit_on_the_summary_is_within_a_thousandth_of_one_on_all_pixels(images, name, init):
    def objective(image, centers):
        distances = naive.squared_distances(image.reshape(-1, image.shape[-1]).astype(float), centers)
        return distances.min(axis=1).sum() if name == "kmeans" else (1 / (1 / (distances + 1e-99)).sum(axis=1)).sum()

    for kind, image in images.items():
        quick = pc.segment(image, name, init=init, channel_axis=-1)
        same_start = quick.centers if init == "best" else init  # a search on other samples would start elsewhere
        exact = pc.segment(image, name, init=same_start, channel_axis=-1, exact=True)
        assert objective(image, quick.centers) < 1.001 * objective(image, exact.centers), kind


def test_every_pixel_gets_the_label_of_its_true_value(images):
    for kind, image in images.items():
        result = pc.segment(image, n_clusters=6, channel_axis=-1)
        np.testing.assert_array_equal(result.labels, naive.nearest_labels(image, result), kind)


def test_a_summary_is_small_and_keeps_weight_and_mean(images):
    for kind, image in images.items():
        samples, points = samples_of(image), image.reshape(-1, image.shape[-1]).astype(float)
        assert len(samples) < 45_000, kind
        assert samples.weights.sum() == pytest.approx(len(points), rel=0.01 if "eight" in kind else 0), kind
        mean = np.average(samples.points, 1, samples.weights)
        assert mean == pytest.approx(points.mean(axis=0), abs=0.01 * points.std()), kind


@pytest.mark.parametrize(
    ("dtype", "channels"), [("u1", 1), ("i1", 1), ("u2", 1), ("i2", 1), ("f4", 1), ("u1", 3), ("f8", 6)]
)
def test_few_values_are_counted_exactly(rng, dtype, channels):
    palette = (rng.normal(size=(90, channels)) * 60).astype(int if dtype[0] != "f" else float).astype(dtype)
    image = palette[rng.integers(90, size=(1501, 1499))]
    values = np.unique(palette, axis=0)
    samples = samples_of(image)
    counts = [
        (image[..., 0] == value[0]).sum() if channels == 1 else (image == value).all(-1).sum() for value in values[:3]
    ]
    np.testing.assert_array_equal(samples.points.T, values)
    assert (samples.weights[:3].tolist(), samples.weights.sum()) == (counts, 1501 * 1499)


def test_exact_means_every_distinct_value(film):
    values, counts = np.unique(film.image[::2].reshape(-1, 3), axis=0, return_counts=True)
    samples = samples_of(film.image[::2], exact=True)
    np.testing.assert_array_equal(samples.points.T, values)
    np.testing.assert_array_equal(samples.weights, counts)


@pytest.mark.parametrize("channels", [1, 3, 8])
@pytest.mark.parametrize("brightness", [200, 1e9])
def test_small_real_objects_keep_their_class(rng, channels, brightness):
    image, spots = rng.normal(10, 1, (400, 400, channels)), np.zeros((400, 400), bool)
    spots[50:54, 60:64] = spots[300:304, 11:15] = True
    image[spots] += brightness
    result = pc.segment(image, n_clusters=2, channel_axis=-1)
    np.testing.assert_array_equal(result.labels, spots + 1)
    assert result.notes == ()
    assert result.centers[1] == pytest.approx(image[spots].mean(axis=0), abs=0.1)


@pytest.mark.parametrize(("dtype", "channels"), [("u1", 3), ("f4", 1), ("f8", 2), ("u2", 3)])
def test_a_thinned_summary_keeps_far_pixels_whole_and_patterns_even(rng, dtype, channels):
    image = rng.normal(40, 6, (1800, 2048, channels))
    image[:, 1::4] += 30  # in step with the thinning
    image[700:703, 500:502] = 250
    image = image.astype(dtype)
    samples, rows = samples_of(image), image.reshape(-1, channels)
    assert (samples.weights[samples.points[0] < 200] % 4 == 0).mean() > 0.5
    assert samples.weights[samples.points[0] > 200].sum() == 6
    assert samples.weights.sum() == pytest.approx(len(rows), rel=1e-4)
    assert np.average(samples.points, 1, samples.weights) == pytest.approx(rows.mean(axis=0, dtype=float), abs=0.03)


def test_a_fit_on_a_thinned_summary_is_within_a_thousandth_of_the_exact_one(film):
    image = np.tile(film.image, (1, 2, 1))
    quick = pc.segment(image)
    assert naive.mse(image, quick) < 1.001 * naive.mse(
        image, pc.segment(image, "kmeans", init=quick.centers, exact=True)
    )


def test_float32_pixels_beside_a_threshold_keep_their_side():
    model = pc.segment(np.array([[0.1, 0.1, 0.3, 0.3]]), n_clusters=2).model
    middle = np.float32(model.centers.mean())
    values = np.array([[np.nextafter(middle, np.float32(0)), middle, np.nextafter(middle, np.float32(1)), np.inf]])
    expected = np.where(np.isfinite(values), 1 + (values.astype(float) > model.centers.mean()), 0)
    np.testing.assert_array_equal(model.predict(values), expected)


def test_a_far_object_leaves_the_rest_its_detail(rng):
    image, truth = naive.bands(rng, (0, 1), 0.05)
    image[:3, :3] = -1e9
    np.testing.assert_array_equal(pc.segment(image).labels, np.where(image < -1, 1, truth + 1))


@given(st.lists(st.integers(1, 900), min_size=1, max_size=3), st.integers(1, 40))
def test_blocks_cover_the_image_in_order(shape, channels):
    shape = (min(shape[0], 4), *shape[1:]) if len(shape) == 3 else tuple(shape)
    positions, covered = np.arange(np.prod(shape)).reshape(shape), 0
    for block in blocks_of(shape, channels):
        np.testing.assert_array_equal(positions[block.where].ravel(), np.arange(covered, block.flat.stop))
        assert block.flat.start == covered < block.flat.stop <= covered + BLOCK_PIXELS
        covered = block.flat.stop
    assert covered == positions.size


@pytest.mark.parametrize("features", ["native", "lab"])
def test_working_memory_is_a_fraction_of_the_image(film, features, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    image = np.tile(film.image, (8, 8, 1))[:, 1:]  # 150 MB, and not contiguous
    pc.segment(image[:1000, :1000], features=features)
    tracemalloc.start()
    labels = pc.segment(image, features=features).labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - labels.nbytes < 40e6


@pytest.mark.parametrize("kind", ["float grey", "rgb"])
def test_a_thinned_summary_does_not_depend_on_the_layout_in_memory(film, rng, kind):
    image = np.tile(film.image, (2, 2, 1))[:1029, :1381]
    image = image if kind == "rgb" else (image[..., :1] + rng.random((1029, 1381, 1), np.float32))
    forms = [
        np.asfortranarray(image),
        np.pad(image, [(0, 0), (0, 3), (0, 0)])[:, :-3],
        dask.array.from_array(image, 300),
    ]
    expected = pc.segment(image.copy(), channel_axis=-1).centers
    for form in forms:
        np.testing.assert_array_equal(pc.segment(form, channel_axis=-1).centers, expected)
