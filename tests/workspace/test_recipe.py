import json

import numpy as np
import pytest
import tifffile

import napari_pixelclust as pc

VERSION_1 = """{"format": "napari-pixelclust recipe", "version": 1, "made_with": "0.1.0", "task": "kmeans",
"options": {"n_clusters": 2, "channel_axis": null}, "class_names": {"1": "glass", "5": "=cell"},
"model": {"format": "napari-pixelclust model", "version": 2, "method": "kmeans", "features": "native", "channels": 1,
"dtype": "uint8", "white": 255.0, "fuzziness": null, "classes": [5, 1], "centers": [[10.0], [200.0]]}}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_loads(tmp_path, encoding):
    (tmp_path / "r.json").write_text(VERSION_1, encoding, newline="\r\n")
    recipe = pc.load_recipe(tmp_path / "r.json")
    assert recipe.class_names == {1: "glass", 5: "=cell"}
    assert recipe.apply(np.array([[0, 104, 106]], np.uint8)).labels.tolist() == [[5, 5, 1]]


def test_a_recipe_of_any_method_repeats_its_labels(rare, method, tmp_path):
    image = rare[0][::4, ::4]
    result = pc.segment(image, method, smoothing=0.5)
    pc.Recipe.of(result, {1: "naïve"}).save(tmp_path / "r.json")
    again = pc.load_recipe(tmp_path / "r.json").apply(image)
    np.testing.assert_array_equal(again.labels, result.labels)
    assert again.metrics("mse") == result.metrics("mse")


def test_strokes_carry_over_to_the_next_image(rare, tmp_path):
    image, truth, strokes = rare
    pc.Recipe.of(pc.segment(image, "level_set", scribbles=strokes)).save(tmp_path / "r.json")
    assert (pc.load_recipe(tmp_path / "r.json").apply(image[::-1]).labels == truth[::-1]).mean() > 0.999


def test_without_a_model_each_image_is_fitted(rare, film):
    assert len(pc.Recipe("fcm", {"n_clusters": 4}).apply(rare[0]).centers) == 4
    assert pc.Recipe("malaria", {"cell_diameter": 54}).apply(film.image[:300]).summary["cell_diameter_px"] == 54


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "upgrade"),
        ({"format": "napari-pixelclust model"}, "its format is"),
        ({"task": "kmean"}, "Did you mean 'kmeans'"),
        ({"task": "malaria"}, "takes no model"),
        ({"options": {"n_cluster": 2}}, "Did you mean 'n_clusters'"),
        ({"options": {"n_clusters": "two"}}, "n_clusters must be"),
        ({"class_names": {"x": "a"}}, "class_names"),
        ({"class_names": {"4000000000": "a"}}, "class_names"),
        ({"modle": None}, "modle"),
        ({"model": {}}, "format"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_cause(tmp_path, change, words):
    (tmp_path / "r.json").write_text(json.dumps(json.loads(VERSION_1) | change))
    with pytest.raises(pc.InputError, match=words):
        pc.load_recipe(tmp_path / "r.json")


def test_a_batch_fails_the_files_that_are_unlike_its_model(film, tmp_path):
    grey = film.image[::4, ::4, 1].astype(np.uint16) * 16
    images = {"same": grey, "deeper": grey * 16, "bytes": (grey >> 4).astype("u1"), "rgb": np.dstack([grey] * 3)}
    for name, image in images.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", image, photometric="rgb" if name == "rgb" else None)
    recipe = pc.Recipe.of(pc.segment(grey, channel_axis=None))
    summary = pc.run_batch([tmp_path / f"{name}.tif" for name in images], recipe, tmp_path / "out")
    assert summary["status"].tolist() == ["ok", "failed", "failed", "failed"]
    assert summary["reason"].str.contains("scale of 4095|but the image has 3").tolist() == [False, True, True, True]


@pytest.mark.parametrize(("typed", "words"), [('2, "n_clusters": 3', "'n_clusters' twice"), ("9" * 400, "400 digits")])
def test_text_that_json_itself_lets_through(tmp_path, typed, words):
    (tmp_path / "r.json").write_text(VERSION_1.replace('"n_clusters": 2', f'"n_clusters": {typed}'))
    with pytest.raises(pc.InputError, match=words):
        pc.load_recipe(tmp_path / "r.json")
