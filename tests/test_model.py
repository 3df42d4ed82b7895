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
    np.testing.assert_array_equal(loaded.predict(pap.image), model.predict(pap.image))
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens(tmp_path, encoding):
    (tmp_path / "model.json").write_text(VERSION_1, encoding, newline="\r\n")
    labels = pc.load_model(tmp_path / "model.json").predict(np.array([[0, 55, 56, 150, 151]], np.uint8))
    assert labels.tolist() == [[1, 1, 2, 2, 1]]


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
    dim = film.image.astype(np.uint16)
    model = pc.segment(dim).model
    assert (model.predict(dim.astype(np.float32) * 10) == 3).mean() > 0.9  # the same camera, more light
    for fitted, other in ((model, film.image), (pc.segment(film.image / 255).model, film.image.astype(float))):
        with pytest.raises(pc.InputError, match="scale"):
            fitted.predict(other)
