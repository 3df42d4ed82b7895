import os
import subprocess
import sys

import pytest

import napari_pixelclust as pc
from napari_pixelclust.core.progress import reporting_to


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
