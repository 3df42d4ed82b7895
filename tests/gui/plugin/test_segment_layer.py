import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Image, Labels

import napari_pixelclust as pc
from napari_pixelclust.gui.inputs import image_source

PLACE = {
    "scale": (0.5, 0.25),
    "translate": (10, -3),
    "rotate": 30,
    "shear": [0.2],
    "affine": [[1, 0.1, 4], [0, -2, 7], [0, 0, 1]],
    "units": "um",
    "axis_labels": ("y", "x"),
}
POINTS = [(0, 0), (7, 0), (3, 11)]


@pytest.fixture
def image(film):
    return film.image[:120, :160]


def test_labels_sit_exactly_on_the_image(image):
    layer = Image(image, **PLACE)
    labels = pc.segment_layer(layer, "kmeans")
    for point in POINTS:
        assert labels.data_to_world(point) == pytest.approx(layer.data_to_world(point))
    assert (labels.units, labels.axis_labels) == (layer.units, layer.axis_labels)
    labels.affine.translate = (99, 99)
    assert list(layer.affine.translate) == [4, 7]


def test_a_coarse_pixel_sits_on_the_middle_of_those_it_covers(image):
    layer = Image([image, image[::4, ::2]], **PLACE)
    labels = pc.segment_layer(layer, level=1)
    for y, x in POINTS:
        assert labels.data_to_world((y, x)) == pytest.approx(layer.data_to_world((4 * y + 1.5, 2 * x + 0.5)))


def test_the_default_level_is_the_finest_that_fits(image, monkeypatch):
    layer = Image([image, image[::2, ::2], image[::4, ::4]], rgb=True)
    assert pc.segment_layer(layer).data.shape == (120, 160)
    monkeypatch.setattr(image_source, "available_memory", lambda: 200_000)
    assert pc.segment_layer(layer).data.shape == (60, 80)


def test_a_leading_channel_axis_is_dropped(rng):
    layer = Image(rng.random((2, 9, 14)), scale=(1, 2, 3), translate=(0, 5, 6), rotate=20, units=("pixel", "um", "um"))
    labels = pc.segment_layer(layer, channel_axis=0)
    for point in POINTS:
        assert labels.data_to_world(point) == pytest.approx(layer.data_to_world((0, *point))[1:])


def test_labels_of_a_zcyx_stack_show_at_their_own_z_on_every_channel(rng):
    data = rng.random((5, 3, 9, 14))
    layer = Image(data, scale=(4, 1, 2, 2))
    labels, expected = pc.segment_layer(layer, channel_axis=1), pc.segment(data, channel_axis=1).labels
    for channel in range(3):
        at = np.round(labels.world_to_data(layer.data_to_world((3, channel, 4, 5)))).astype(int)
        assert at.tolist() == [3, 0, 4, 5]
    np.testing.assert_array_equal(labels.data[:, 0], expected)
    masked = pc.segment_layer(layer, channel_axis=1, mask=Labels((labels.data == 1).astype(int)))
    np.testing.assert_array_equal(masked.data > 0, labels.data == 1)


def test_the_rgb_flag_comes_before_the_guess(image):
    assert pc.segment_layer(Image(image, rgb=False)).data.shape == image.shape
    assert pc.segment_layer(Image(image[:9, :9], rgb=True)).data.shape == (9, 9)


def test_features_colours_and_metadata(image):
    viewer = ViewerModel()
    labels = pc.segment_layer(viewer.add_image(image), "kmeans", viewer, n_clusters=60, mask=image[..., 1] < 200)
    assert viewer.layers[-1] is labels
    assert labels.features["index"].tolist() == list(range(61))
    assert labels.features["pixels"].tolist() == np.bincount(labels.data.ravel()).tolist()
    np.testing.assert_array_equal(labels.features[["red", "green", "blue"]][1:], labels.metadata["model"].centers)
    assert len({tuple(labels.get_color(label)) for label in range(1, 61)}) == 60
    assert (labels.metadata["method"], labels.metadata["n_clusters"]) == ("kmeans", 60)


@pytest.mark.parametrize(("options", "message"), [({"level": 1}, "level"), ({"channel_axis": 0}, "RGB")])
def test_refusals(image, options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.segment_layer(Image(image), **options)
    with pytest.raises(pc.InputError, match="Image layer"):
        pc.segment_layer(image)


def test_a_mask_layer_applies_where_it_is_seen(rng):
    painted = np.zeros((40, 40), np.uint8)
    painted[:10] = 5
    expected = np.roll(painted, 20, axis=0) > 0
    mask, plane = Labels(painted, translate=(20, 0)), rng.random((40, 40))

    def covered(layer, mask=mask, **options):
        return pc.segment_layer(layer, mask=mask, **options).data > 0

    np.testing.assert_array_equal(covered(Image(plane)), expected)
    np.testing.assert_array_equal(covered(Image([plane, plane[::2, ::2]]), level=1), expected[::2, ::2])
    np.testing.assert_array_equal(covered(Image(rng.random((2, 40, 40)))), [expected] * 2)
    on_one_channel = Labels(np.stack([0 * painted, painted]))
    np.testing.assert_array_equal(covered(Image(rng.random((2, 40, 40))), on_one_channel, channel_axis=0), painted > 0)


def test_alpha_is_never_a_channel_of_an_rgb_layer(image):
    layer = Image(np.dstack([image, image[..., 0]]))
    assert pc.segment_layer(layer, channel_axis=-1).metadata["model"].channels == 3
