import json
from dataclasses import replace

import numpy as np
import pytest

import napari_pixelclust as pc

VERSION_1 = """{"format": "napari-pixelclust model", "version": 1, "method": "fcm", "features": "native", "channels": 1,
"dtype": "uint8", "white": 255.0, "fuzziness": {"m": 2.0, "decay": 0.0}, "classes": [1, 2, 1],
"centers": [[10.0], [100.0], [200.0]]}"""


@pytest.mark.parametrize("features", ["native", "od", "saturation"])
def test_a_saved_model_labels_another_image_as_before(method, film, pap, tmp_path, features):
    model = pc.segment(film.image[::4, ::4], method, features=features).model
    model.save(tmp_path / "model.json")
    loaded = pc.load_model(tmp_path / "model.json")
    np.testing.assert_equal(vars(loaded), vars(model))
    np.testing.assert_array_equal(loaded.predict(pap.image[::2, ::2]), model.predict(pap.image[::2, ::2]))
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens(tmp_path, encoding):
    (tmp_path / "model.json").write_text(VERSION_1, encoding, newline="\r\n")
    model = pc.load_model(tmp_path / "model.json")
    assert model.predict(np.array([[0, 55, 56, 150, 151]], np.uint8)).tolist() == [[1, 1, 2, 2, 1]]
    assert model.fuzziness == pc.segment(np.arange(9), "fcm").model.fuzziness


def test_clusters_can_share_a_class(pap):
    result = pc.segment(pap.image, n_clusters=5)
    classes = np.array([300, 1, 1, 7, 2])
    np.testing.assert_array_equal(replace(result.model, classes=classes).predict(pap.image), classes[result.labels - 1])


def test_centres_outside_the_dtypes_range(tmp_path):
    model = replace(pc.segment(np.arange(9, dtype=np.uint8)).model, centers=np.array([[-90.0], [-1], [900]]))
    assert model.predict(np.array([0, 255], np.uint8)).tolist() == [2, 2]


def test_another_kind_of_image_is_refused(film):
    result = pc.segment(film.image)
    with pytest.raises(pc.InputError, match=r"3 channel\(s\), but the image has 1"):
        result.model.predict(film.image[..., 0])
    for other in (film.image.astype(np.uint16) * 257, film.image / 255):
        with pytest.raises(pc.InputError, match="uint8 values on a scale of 255"):
            result.model.predict(other)
    np.testing.assert_array_equal(result.model.predict(film.image.astype(float)), result.labels)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3, "new": 1}, "upgrade"),
        ({"format": "other"}, "format"),
        ({"classes": [1, 2]}, "3 centers but 2 classes"),
        ({"classes": [0, 1, 2]}, "classes.0"),
        ({"centers": [[1], [2], [3, 4]]}, "1 feature"),
        ({"centers": [[1], [2], [float("nan")]]}, "finite"),
        ({"features": "lab"}, "RGB"),
        ({"features": "labb"}, "Did you mean 'lab'"),
        ({"centres": []}, "centres"),
        ({"distance": {"power": 1, "transforms": [[[1]]], "offsets": [0]}}, "does not fit 3 centers"),
        ({"context": {"beta": 1}}, "not that of fcm"),
        ({"method": "hmrf_em", "context": {"beta": -1}}, "beta must be"),
        ({"steps": {"illumination": False, "smoothing": 1e9, "min_region": 0, "outliers": "keep"}}, "steps.smoothing"),
    ],
)
def test_an_edited_file_names_its_fault(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(VERSION_1) | change))
    with pytest.raises(pc.InputError, match=message):
        pc.load_model(tmp_path / "model.json")


@pytest.mark.parametrize("content", [b"", VERSION_1[:90].encode(), b"[]", b"\x80\x04K\x01.", None])
def test_a_file_that_is_no_model(tmp_path, content):
    if content is not None:
        (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(pc.InputError, match="Cannot load the model"):
        pc.load_model(tmp_path / "model.json")


def test_the_scale_is_judged_by_dtype_before_content(film):
    for fitted, other in ((film.image.astype(np.uint16), film.image), (film.image / 255, film.image.astype(float))):
        with pytest.raises(pc.InputError, match="scale"):
            pc.segment(fitted).model.predict(other)


def on_scale(image, white, dtype):
    return (image * (white / 255)).astype(dtype)


SCALES = [(255, "u1"), (255, "u2"), (4095, "u2"), (65535, "u2"), (4095, "i4"), (1, "f4"), (255, "f4"), (65535, "f4")]


@pytest.mark.parametrize("features", ["native", "gray", "lab", "ab", "hsv", "saturation", "od"])
@pytest.mark.parametrize("smear", ["film", "pap"])
def test_another_bit_depth_is_labelled_right_or_refused(request, smear, features):
    image, wrong = request.getfixturevalue(smear).image[::4, ::4], []
    for fitted in SCALES:
        result = pc.segment(on_scale(image, *fitted), features=features)
        for other in SCALES:
            try:
                if (result.model.predict(on_scale(image, *other)) == result.labels).mean() < 0.98:
                    wrong.append((fitted, other))
            except pc.InputError:
                assert fitted[0] != other[0] or "u1" in (fitted[1], other[1])
    assert wrong == []


def fluorescence(rng, background, signal):
    """A tenth of the pixels shine, half of them at half strength."""
    return rng.poisson(background + signal * np.repeat([0, 0.5, 1], [9000, 500, 500])).astype(np.uint16)


@pytest.mark.parametrize("background", [0, 3, 100, 400])
def test_one_camera_may_give_dim_and_bright_images_but_not_two_bit_depths(rng, background):
    usual = fluorescence(rng, background, 3000)
    model = pc.segment(usual).model
    assert (model.predict(fluorescence(rng, background, 0)) == 1).all()
    assert (model.predict(fluorescence(rng, background, 4500))[-500:] == 3).all()
    if background:
        assert (model.predict(fluorescence(rng, background, 48_000)) == np.repeat([1, 3], [9000, 1000])).all()
    if background != 3:  # a background that is all noise fits no centre, on either scale
        for fitted, other in ((usual, usual * 16), (usual * 16, usual)):
            with pytest.raises(pc.InputError, match="scale"):
                pc.segment(fitted).model.predict(other)


def test_alpha_is_not_a_channel(film):
    result = pc.segment(film.image)
    opaque = np.dstack([film.image, np.full(result.labels.shape, 255, np.uint8)])
    np.testing.assert_array_equal(result.model.predict(opaque), result.labels)
    np.testing.assert_array_equal(pc.segment(opaque).model.predict(film.image), result.labels)


def test_a_slightly_brighter_image_passes_in_ab(film):
    image = film.image * (4300 / np.percentile(film.image, 99))
    dimmer = pc.segment((0.9 * image).astype(np.uint16), features="ab")
    assert (dimmer.model.predict(image.astype(np.uint16)) == dimmer.labels).mean() > 0.9
