import naive
import numpy as np
import pytest
from skimage import color

import napari_pixelclust as pc
from napari_pixelclust.pixels.inputs import as_pixels


def cylinder(rgb):
    hue, saturation, value = np.moveaxis(color.rgb2hsv(rgb), -1, 0)
    return np.dstack([saturation * np.cos(2 * np.pi * hue), saturation * np.sin(2 * np.pi * hue), value])


EXPECTED = {
    "gray": lambda rgb: color.rgb2gray(rgb) * 255,
    "lab": color.rgb2lab,
    "ab": lambda rgb: color.rgb2lab(rgb)[..., 1:],
    "hsv": cylinder,
    "saturation": lambda rgb: color.rgb2hsv(rgb)[..., 1],
    "od": lambda rgb: -np.log10(np.maximum(rgb / 255, 1e-3)),
}


@pytest.mark.parametrize("features", EXPECTED)
@pytest.mark.parametrize(
    ("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f8", 255), ("f8", 4095), ("i8", 255)]
)
def test_features_are_scikit_images(features, dtype, white):
    levels = np.array([0, 1, 2, 9, 11, 40, 99, 128, 200, 254, 255], np.uint8)
    rgb = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 11, 3)
    found, _ = as_pixels((rgb * (white / 255)).astype(dtype), features).read((slice(None),))
    expected = EXPECTED[features](rgb).reshape(len(found), -1) * (white / 255 if features == "gray" else 1)
    np.testing.assert_allclose(found, expected, atol=3e-6 * np.abs(expected).max())


@pytest.mark.parametrize("features", EXPECTED)
def test_labels_are_the_nearest_centres_darkest_first(pap, features):
    result = pc.segment(pap.image, n_clusters=4, features=features)
    assert (result.labels != naive.nearest_labels(EXPECTED[features](pap.image), result)).mean() < 1e-5
    grey = color.rgb2gray(pap.image)
    assert (np.diff([grey[result.labels == label].mean() for label in (1, 2, 3, 4)]) > 0).all()
    np.testing.assert_array_equal(result.model.predict(pap.image), result.labels)


def test_twelve_bit_data_has_its_own_white_despite_a_hot_pixel(film):
    image = (film.image * (4095 / 255)).round().astype(np.uint16)
    image[0, 0] = 65535
    assert pc.segment(image, features="od").model.white == 4095


def test_a_small_mask_finds_white(film):
    mask = np.zeros(film.classes.shape, bool)
    mask[300:304, 500:505] = True
    deep, plain = (pc.segment(x, mask=mask, features="lab") for x in (film.image.astype("u2") * 257, film.image))
    np.testing.assert_allclose(deep.centers, plain.centers, atol=1e-3)


def test_gray_of_very_many_channels(rng):
    image = rng.random((4, 4, 1100))
    assert pc.segment(image, n_clusters=1, features="gray", channel_axis=-1).centers[0, 0] == pytest.approx(
        image.mean()
    )
