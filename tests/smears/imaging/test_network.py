import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest

from napari_pixelclust.runtime.threads import using_threads
from napari_pixelclust.smears.imaging.network import run_network
from napari_pixelclust.smears.malaria.detection.size import SIZER, WINDOW


def shares(count):
    windows = np.random.default_rng(0).normal(size=(count, 3, WINDOW, WINDOW))
    return run_network(SIZER, windows, "Testing")[0]


def test_the_result_does_not_depend_on_the_threads():
    with using_threads(1):
        alone = shares(70)
    with using_threads(3):
        np.testing.assert_array_equal(shares(70), alone)
    np.testing.assert_allclose(alone.sum(axis=1), 1, rtol=1e-5)


def test_no_input_gives_no_rows():
    assert shares(0).shape == (0, shares(1).shape[1])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_loaded_network_survives_a_fork():
    expected = shares(40)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(shares, (40,)).get(60), expected)


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    """Left to itself it stores a device identifier and a queue of events in the user's cache."""
    script = (
        "import numpy, pathlib; from napari_pixelclust.smears.imaging.network import run_network;"
        f"run_network(pathlib.Path({str(SIZER)!r}), numpy.zeros((1, 3, {WINDOW}, {WINDOW})), '')"
    )
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    others = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", script], env=others | home, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))
