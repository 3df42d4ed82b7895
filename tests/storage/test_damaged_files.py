"""Whatever is done to a recipe or a model, it either works or is refused in words."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutations import damaged, edited

import napari_pixelclust as pc

METHODS = ["auto", "orfcm", "pcm", "gustafson_kessel", "hmrf_em", "spatial_fcm"]


@pytest.fixture(scope="module")
def image(film):
    return film.image[:120, :160].copy()


@pytest.fixture(scope="module")
def recipes(image):
    fitted = [pc.Recipe.of(pc.segment(image, name), {1: "dark"}) for name in METHODS]
    analyses = [pc.Recipe(name, pc.Recipe(name).settings()) for name in ("malaria", "cervical")]
    return [*fitted, *(replace(recipe, model=None) for recipe in fitted), *analyses]


def write_changed(data, originals, path):
    content = data.draw(st.sampled_from([original.content() for original in originals]))
    path.write_bytes(data.draw(st.one_of(edited(content), edited(content), damaged(json.dumps(content).encode()))))
    return path


@given(data=st.data())
def test_models(image, recipes, tmp_path, data):
    path = write_changed(data, [recipe.model for recipe in recipes if recipe.model], tmp_path / "model.json")
    with suppress(pc.InputError):
        model = pc.load_model(path)
        assert np.isin(model.predict(image), model.classes).all()
        model.save(path)


@given(data=st.data())
def test_recipes(image, recipes, tmp_path, data):
    path = write_changed(data, recipes, tmp_path / "recipe.json")
    with suppress(pc.InputError), np.errstate(over="ignore", invalid="ignore"):  # a size of 1e308 has no finite square
        recipe = pc.load_recipe(path)
        result = recipe.apply(image)
        if recipe.task in pc.methods():
            assert np.isin(result.labels, result.model.classes).all()
            assert result.metrics()["mse"] >= 0
        else:
            assert result.classes.shape == image.shape[:2]
        recipe.save(path)
