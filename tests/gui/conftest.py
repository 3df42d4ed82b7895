import pytest
from qtpy.QtCore import QThreadPool

from napari_pixelclust.algorithms.registry import registry
from napari_pixelclust.gui.results.clustering_layers import report_of
from napari_pixelclust.gui.results.link import link_of

PATIENCE = 120_000  # milliseconds; kernels may have to compile


@pytest.fixture
def viewer(make_napari_viewer, qtbot):
    yield make_napari_viewer(show=True)
    QThreadPool.globalInstance().waitForDone()
    qtbot.wait(1)


@pytest.fixture
def open_widget(viewer, qtbot):
    def opened(name="auto"):
        _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", registry()[name].title)
        qtbot.waitUntil(lambda: widget.run.visible)
        return widget

    return opened


@pytest.fixture
def press_run(viewer, qtbot):
    """Returns the new layer, measured, or None if the run added none."""

    def press(widget, started=False):
        before = list(viewer.layers)
        if not started:
            widget.run.native.click()
        qtbot.waitUntil(lambda: widget.run.enabled, timeout=PATIENCE)
        if all(layer in before for layer in viewer.layers):
            return None
        qtbot.waitUntil(lambda: not report_of(viewer.layers[-1]).pending, timeout=PATIENCE)
        return viewer.layers[-1]

    return press


@pytest.fixture
def caught_up(qtbot):
    def wait(layer):
        qtbot.waitUntil(lambda: not link_of(layer).shown.measuring.busy, timeout=120_000)

    return wait
