"""Files that release 0.1.0 wrote, with the values that it read from them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import napari_pixelclust as pc

RELEASED = Path(__file__).parents[1] / "released"
BANDS = np.broadcast_to(np.arange(30) // 10, (24, 30))
IMAGE = np.array([(60, 40, 90), (200, 130, 150), (235, 230, 225)], np.uint8)[BANDS]


def test_model_2():
    model = pc.load_model(RELEASED / "model_2.json")
    assert (model.method, model.steps.smoothing) == ("gustafson_kessel", 0.5)
    np.testing.assert_array_equal(model.predict(IMAGE)[:, 5::10], BANDS[:, 5::10] + 1)


def test_recipe_1():
    recipe = pc.load_recipe(RELEASED / "recipe_1.json")
    assert recipe.class_names == {1: "nucleus", 2: "cytoplasm", 3: "glass"}
    np.testing.assert_array_equal(recipe.apply(IMAGE).labels[:, 5::10], BANDS[:, 5::10] + 1)
    settings = pc.load_recipe(RELEASED / "recipe_1_malaria.json").settings()
    assert (settings["single_cell"], settings["cell_diameter"]) == (False, 54)


def test_analysis_1():
    clustering, film, smear = (run.result() for run in pc.open_runs(RELEASED / "analysis_1.pixelclust.zip"))
    assert np.bincount(clustering.labels.ravel()).tolist() == [0, 6692, 7511, 97]
    assert film.summary["parasitemia_high_percent"] == pytest.approx(65.76197760453506)
    assert (film.summary["red_cells"], film.summary["cell_diameter_px"]) == (2, 54)
    assert [note.code for note in film.notes] == ["few_cells"]
    assert film.table.query("corrected")[["label", "infected"]].values.tolist() == [[1, True]]
    assert smear.table.query("rejected")["label"].tolist() == [2]
    assert (smear.summary["inflammatory_cells"], smear.summary["usual_nucleus_diameter_px"]) == (1, 30)
    assert "This looks like a crop around one cell. If it is, set single_cell." in smear.notes


def test_a_saved_analysis_opens_without_a_viewer():
    script = (
        "import sys, napari_pixelclust as pc; pc.open_runs(sys.argv[1]); print({'napari', 'qtpy'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", script, RELEASED / "analysis_1.pixelclust.zip"]
    assert subprocess.check_output(command, text=True).strip() == "set()"
