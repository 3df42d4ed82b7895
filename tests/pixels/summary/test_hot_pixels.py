import naive
import numpy as np
import pytest

import napari_pixelclust as pc
from napari_pixelclust.pixels.inputs import as_pixels


def hot(image, **options):
    result = pc.segment(image, **options)
    return np.transpose(np.unravel_index(result.summary.hot, result.labels.shape)).tolist()


@pytest.fixture
def image(rng):
    return naive.bands(rng, (30_000, 31_000, 32_000), shape=(600, 700))[0]


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 3, 6])
def test_hot_and_dead_pixels(image, rng, dtype, channels):
    stack = (image[..., None] + rng.normal(0, 20, (*image.shape, channels))).astype(dtype)
    stack[0, 0, -1], stack[300, 699, 0], stack[301, 0, 0] = (
        65535,
        0,
        0,
    )  # the last two are consecutive, but do not touch
    assert hot(stack, channel_axis=-1) == [[0, 0], [300, 699], [301, 0]]
    result = pc.segment(stack, channel_axis=-1)
    assert result.centers[:, 0] == pytest.approx([30_000, 31_000, 32_000], abs=3)
    assert (result.labels[0, 0], result.labels[301, 0]) == (3, 1)
    assert result.metrics("data_range")["data_range"] < 2600


@pytest.mark.parametrize("channels", [1, 3, 6])
@pytest.mark.parametrize("value", [3e38, -3e38])
def test_the_largest_floats_get_the_nearest_label(image, channels, value):
    stack = np.repeat(image[..., None], channels, axis=2).astype(np.float32)
    stack[5, 350] = value
    labels = pc.segment(stack, channel_axis=-1).labels
    assert (labels[5, 350], labels[6, 350]) == (3 if value > 0 else 1, 2)


def test_many_hot_pixels_of_many_values(image, rng):
    image[::15, ::15] = 10 ** rng.uniform(5, 12, image[::15, ::15].shape)
    assert len(hot(image)) == image[::15, ::15].size
    assert pc.segment(image).centers[:, 0] == pytest.approx([30_000, 31_000, 32_000], abs=3)


def test_neighbours_by_a_corner_or_across_blocks_are_an_object(image):
    row = as_pixels(image).blocks[1].flat.start // 700
    image[row - 1, 9] = image[row, 10] = 65535
    assert hot(image) == []


def test_a_hot_pixel_inside_a_small_object(image):
    image[10:14, 10:14] = 50_000
    image[11, 11] = 1e7
    assert hot(image, n_clusters=4) == [[11, 11]]


def test_neighbours_in_a_volume(image):
    volume = image.reshape(6, 100, 700)
    volume[2:4, 7, 7] = volume[5, 50, 50] = 65535
    assert hot(volume) == [[5, 50, 50]]


def test_a_defect_is_at_one_place_in_most_planes_or_in_any_frames(image):
    volume = image.reshape(6, 100, 700)
    volume[1:5, 7, 7] = volume[2:4, 50, 50] = volume[:, 70, 70:72] = 65535
    defect, brief = [[plane, 7, 7] for plane in range(1, 5)], [[2, 50, 50], [3, 50, 50]]
    assert hot(volume) == defect
    assert hot(volume, stack="planes") == hot(pc.ImageFile(volume, "TYX")) == sorted(defect + brief)


def test_a_masked_neighbour_does_not_count(image):
    image[4, 4:6] = 65535
    mask = np.ones(image.shape, bool)
    mask[4, 5] = False
    assert hot(image, mask=mask) == [[4, 4]]


def test_the_gap_must_be_wider_than_the_rest(image):
    low, high = image.min(), image.max()
    for gap, expected in ((0.98, []), (1.02, [[1, 1]])):
        image[1, 1] = high + gap * (high - low)
        assert hot(image) == expected


def test_common_values_are_not_suspect(image):
    image[::5, ::5] = 65535
    assert hot(image) == []


def test_the_rule_is_off_when_asked(image):
    image[1, 1] = 1e7
    result = pc.segment(image, outliers="keep")
    assert (result.labels == 3).sum() == 1
    assert result.notes == ()


@pytest.mark.parametrize("specks", [[200], [100, 150, 200]])
def test_the_rule_is_off_when_the_specks_are_all_there_is(specks):
    image = np.zeros((100, 100), np.uint8)
    image[10, 10 : 10 + 5 * len(specks) : 5] = specks
    np.testing.assert_array_equal(pc.segment(image, n_clusters=2).labels, (image > 0) + 1)


def test_a_band_of_the_lowest_float_is_a_cluster(film):
    image = film.image[:100, :100].astype(np.float32)
    image[:10] = np.finfo(np.float32).min
    np.testing.assert_array_equal(pc.segment(image, n_clusters=2).labels == 1, image[..., 0] < 0)
