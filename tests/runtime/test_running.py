import os
import subprocess
import sys

import numpy as np
import pytest

import napari_pixelclust as pc
from napari_pixelclust.core.progress import reporting_to
from napari_pixelclust.io.palette import label_colors
from napari_pixelclust.numerics.coreset import coreset
from napari_pixelclust.numerics.samples import Samples


@pytest.mark.parametrize("stop_at", ["Summarising", "Fitting", "Labelling"])
def test_a_listener_can_cancel_each_stage(method, film, stop_at):
    def listen(stage, fraction):
        if stage == stop_at:
            raise InterruptedError

    with pytest.raises(InterruptedError), reporting_to(listen):
        pc.segment(film.image, method)


def test_not_converging_is_noted(film):
    assert "did not converge in 1 iterations" in pc.segment(film.image, "fcm", max_iter=1).notes[0]


def test_scripts_import_no_gui_and_compiling_is_announced_once(tmp_path):
    code = """
import sys, napari_pixelclust as pc
assert "numpy" not in sys.modules
import numpy
from napari_pixelclust.core.progress import reporting_to
stages = set()
with reporting_to(lambda stage, _: stages.add(stage.split()[0])):
    result = pc.segment(numpy.arange(9, dtype="u1"))
assert not {"napari", "qtpy", "magicgui", "pandas"} & set(sys.modules)
assert pc.methods()["kmeans"]
print("Compiling" in stages)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) for _ in range(2)]
    assert [run.strip() for run in runs] == ["True", "False"]


def test_a_coreset_keeps_weight_mean_and_a_rare_group(rng):
    points = rng.normal(size=(5000, 4))
    points[:2] += 100
    weights = rng.integers(1, 5, 5000)
    few = coreset(Samples.from_rows(points, weights), 50)
    assert (len(few), few.weights.sum()) == (50, weights.sum())
    assert np.average(few.points, 1, few.weights) == pytest.approx(np.average(points, 0, weights))
    assert few.weights[few.points[0] > 90].sum() == weights[:2].sum()


def test_no_two_labels_share_a_colour():
    assert len(np.unique((label_colors(1024) * 255).round(), axis=0)) == 1024


@pytest.mark.parametrize("size", [1, 2, 3, 7, 64, 100])
def test_a_coreset_always_cuts_its_worst_cell(size, rng):
    points = rng.exponential(size=(900, 3))
    cells = [points]
    while len(cells) < size:
        worst = cells.pop(np.argmax([cell.var(axis=0).sum() * len(cell) for cell in cells]))
        widest = worst[:, worst.var(axis=0).argmax()]
        cells += [worst[widest < widest.mean()], worst[widest >= widest.mean()]]
    few = coreset(Samples.from_rows(points, np.ones(900)), size)
    np.testing.assert_allclose(sorted(few.points.T.tolist()), sorted(cell.mean(axis=0).tolist() for cell in cells))
