import dask.array
import naive
import numpy as np
import pytest

import napari_pixelclust as pc


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", ">u2", ">i2", "u4", "i4", "u8", "i8", "f2", "f4", ">f4", "g"]
)
@pytest.mark.parametrize("channels", [1, 3])
def test_every_real_dtype_gives_the_same_result(film, dtype, channels):
    image = film.image[::4, ::4, :channels] // 2
    shift = -100 if np.dtype(dtype).kind != "u" else 0
    expected = pc.segment(image, channel_axis=-1, exact=True)
    found = pc.segment((image.astype(int) + shift).astype(dtype), channel_axis=-1, exact=True)
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_allclose(found.centers, expected.centers + shift)


def test_bool(film):
    np.testing.assert_array_equal(pc.segment(film.classes > 0, n_clusters=2).labels, (film.classes > 0) + 1)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(
    "stored",
    [
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: a[::-1].copy()[::-1],
        dask.array.from_array,
    ],
)
def test_the_memory_layout_changes_nothing(film, stored, grey):
    image = film.image[:, :1021, 1].copy() if grey else film.image
    np.testing.assert_array_equal(pc.segment(stored(image)).labels, pc.segment(image).labels)


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_channels_on_any_axis(film, axis):
    moved = np.moveaxis(film.image, -1, axis).copy()
    np.testing.assert_array_equal(pc.segment(moved, channel_axis=axis).labels, pc.segment(film.image).labels)


@pytest.mark.parametrize(
    ("shape", "channel_axis", "expected"),
    [
        ((50,), "auto", (50,)),
        ((9, 3), "auto", (9, 3)),
        ((9, 8, 3), "auto", (9, 8)),
        ((9, 8, 4), "auto", (9, 8)),
        ((9, 8, 5), "auto", (9, 8, 5)),
        ((9, 8, 3), None, (9, 8, 3)),
        ((2, 3, 9, 8, 3), "auto", (2, 3, 9, 8)),
        ((2, 20, 90, 80), 1, (2, 90, 80)),
    ],
)
def test_shapes(rng, shape, channel_axis, expected):
    assert pc.segment(rng.random(shape), channel_axis=channel_axis).labels.shape == expected


def test_a_files_axes_come_before_the_guess(rng):
    data = rng.random((5, 9, 3))
    assert pc.segment(pc.ImageFile(data, "ZYX")).labels.shape == (5, 9, 3)
    assert pc.segment(pc.ImageFile(data, "CYX")).labels.shape == (9, 3)
    assert pc.segment(pc.ImageFile(data[..., :2], "YXS")).centers.shape == (3, 1)


def test_an_integer_axis_has_no_alpha(rng):
    image = rng.random((20, 20, 4))
    image[0, :, 3] = 0
    result = pc.segment(image, channel_axis=-1)
    assert result.centers.shape == (3, 4)
    assert result.labels.all()


@pytest.mark.parametrize("features", ["native", "gray", "lab", "hsv", "saturation", "od"])
@pytest.mark.parametrize("way", ["mask", "alpha", "masked array", np.nan, np.inf, -np.inf])
def test_pixels_that_are_left_out_have_no_say(film, way, features):
    image, out = film.image[:200, :300].astype(np.float32), np.zeros((200, 300), bool)
    out[:, 200:] = True
    expected = pc.segment(image[:, :200], features=features, exact=True)
    image[out, 1] = 0 if isinstance(way, str) else way
    arguments = {
        "mask": {"image": image, "mask": ~out * 7},
        "alpha": {"image": np.dstack([image, ~out])},
        "masked array": {"image": np.ma.masked_equal(image, 0)},
    }
    result = pc.segment(**arguments.get(way, {"image": image}), features=features, exact=True)
    np.testing.assert_array_equal(result.labels, np.pad(expected.labels, ((0, 0), (0, 100))))
    assert result.notes[0].startswith("20,000 pixel(s) were left out")
    names = ["mse", "q", "simplified_silhouette", "structural_content"]
    assert result.metrics(*names) == pytest.approx(expected.metrics(*names))
    assert not result.memberships()[:, out].any()


@pytest.mark.parametrize("channels", [1, 2, 3, 5, 12])
def test_scattered_nan_in_a_summary(rng, channels):
    image, truth = naive.bands(rng, np.outer([1000, 2000, 3000], np.ones(channels)), shape=(300, 330))
    out = rng.random(truth.shape) < 0.3
    image[out, -1] = rng.choice([np.nan, np.inf, -np.inf], out.sum())
    np.testing.assert_array_equal(pc.segment(image, channel_axis=-1).labels, truth * ~out)


def test_all_but_one_pixel_masked(film):
    mask = np.zeros(film.classes.shape, bool)
    mask[500, 3] = True
    result = pc.segment(film.image, mask=mask)
    np.testing.assert_array_equal(result.labels, mask)
    np.testing.assert_array_equal(result.centers, [film.image[500, 3]])


def test_more_than_255_clusters(rng):
    image = rng.integers(0, 4000, (100, 100)).astype(np.uint16)
    result = pc.segment(image, n_clusters=300)
    assert (result.labels.dtype, len(np.unique(result.labels))) == (np.uint16, 300)
    np.testing.assert_array_equal(result.labels, naive.nearest_labels(image, result))


GREY = np.arange(100).reshape(10, 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros((0, 5))}, "empty"),
        ({"image": 3}, "empty"),
        ({"image": np.full((5, 5), np.nan)}, "Every pixel"),
        ({"image": np.full((300, 300, 5), np.nan), "channel_axis": -1}, "Every pixel"),
        ({"image": np.zeros((5, 5, 4), np.uint8)}, "Every pixel"),
        ({"image": GREY.astype(np.uint8), "mask": GREY < 0}, "Every pixel"),
        ({"image": GREY * 1j}, "complex"),
        ({"image": GREY.astype(str)}, "text"),
        ({"image": "film.png"}, "read_image"),
        ({"image": [[1, 2], [3]]}, "rectangular"),
        ({"image": GREY * 1e200}, "Rescale"),
        ({"image": dask.array.zeros((10**7, 10**7), chunks=10**6)}, "GB"),
        ({"mask": np.ones((10, 9))}, r"mask has shape \(10, 9\)"),
        ({"method": "kmens"}, "Did you mean 'kmeans'"),
        ({"method": "fcm", "max_itr": 3}, "Did you mean 'max_iter'"),
        ({"method": "kmeans", "m": 2}, "Unknown option of kmeans 'm'"),
        ({"method": "fcm", "m": 1}, "m must be a number above 1"),
        ({"method": "fcm", "m": np.nan}, "m must be"),
        ({"method": "mkm", "alpha": 0.5}, "below 0.33"),
        ({"method": "mkm", "refine": "no"}, "True or False"),
        ({"n_clusters": 0}, "n_clusters must be a whole number of at least 1"),
        ({"n_clusters": 2.5}, "whole number"),
        ({"n_clusters": 10**6}, "at most 1024"),
        ({"seed": -1}, "seed"),
        ({"features": "grey"}, "Did you mean 'gray'"),
        ({"features": "lab"}, "needs an RGB image"),
        ({"channel_axis": 2}, "channel_axis"),
        ({"init": "kmeans++"}, r"Did you mean 'k-means\+\+'"),
        ({"init": [1, 2], "n_clusters": 3}, "init has 2 centres"),
        ({"init": [[1, 2], [3, 4]]}, "2 feature"),
        ({"init": [1, np.nan]}, "finite"),
        ({"outliers": "drop"}, "outliers"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(pc.InputError, match=message):
        pc.segment(**{"image": GREY} | arguments)
