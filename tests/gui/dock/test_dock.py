import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from napari.utils.theme import get_theme
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog

import napari_pixelclust as pc
from napari_pixelclust.gui.dock.panel import DOCK_NAME
from napari_pixelclust.io.palette import label_colors
from napari_pixelclust.metrics.catalogue import METRICS


@pytest.fixture(params=["script", "menu"])
def dock(request, viewer, film):
    """With a run on colour and a run on grey. Opened first from the menu, it sees the viewer through a proxy."""
    if request.param == "menu":
        viewer.window.add_plugin_dock_widget("napari-pixelclust", "Metrics")
    image = viewer.add_image(film.image[:200, :300], name="=SUM(1)<b>é")
    pc.segment_layer(image, "fcm", viewer, max_iter=1)
    pc.segment_layer(image, "auto", viewer, n_clusters=4, features="gray")
    assert list(viewer.window.dock_widgets) == [DOCK_NAME]
    return viewer.window.dock_widgets[DOCK_NAME].clustering


def test_a_row_a_run_with_directions_and_tooltips(dock):
    assert [dock.runs.verticalHeaderItem(row).text() for row in range(2)] == ["fcm k=3", "auto gray k=4"]
    assert "&lt;b&gt;" in dock.runs.verticalHeaderItem(0).toolTip()
    for column, metric in enumerate(METRICS.values()):
        heading = dock.runs.horizontalHeaderItem(column)
        assert heading.text() in (f"{metric.title} {arrow}" for arrow in ("↓", "↑", "→1"))
        assert f"Better: {metric.better}" in heading.toolTip()
    assert float(dock.runs.item(1, 0).text()) == pytest.approx(dock.rows()[1]["mse"], rel=1e-3)


def test_rows_and_layers_select_each_other(dock, viewer):
    assert (dock.clusters.rowCount(), dock.notes.text()) == (4, "")
    dock.runs.selectRow(0)
    assert viewer.layers.selection.active is viewer.layers[1]
    assert [layer.visible for layer in viewer.layers] == [True, True, False]
    assert dock.clusters.rowCount() == 3
    assert "did not converge" in dock.notes.text()
    viewer.layers.selection.active = viewer.layers[2]
    assert (dock.runs.currentRow(), dock.clusters.rowCount()) == (1, 4)


def test_it_follows_the_layers_and_can_be_closed(dock, viewer):
    viewer.layers[2].name = "kept"
    viewer.layers.pop(1)
    assert [row["layer"] for row in dock.rows()] == ["kept"]
    viewer.window.remove_dock_widget(viewer.window.dock_widgets[DOCK_NAME])
    pc.segment_layer(viewer.layers[0], "okm", viewer)
    reopened = viewer.window.dock_widgets[DOCK_NAME].clustering
    assert [row["method"] for row in reopened.rows()] == ["auto", "okm"]
    viewer.layers.clear()
    assert (reopened.runs.rowCount(), reopened.clusters.rowCount()) == (0, 0)


def test_copy_and_export_keep_names_as_text(dock, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "m.csv"), ""))
    dock.export.save.click()
    dock.export.copy.click()
    saved = pd.read_csv(tmp_path / "m.csv")
    pd.testing.assert_frame_equal(saved, pd.read_csv(io.StringIO(QGuiApplication.clipboard().text()), sep="\t"))
    assert saved["image"].tolist() == ["'=SUM(1)<b>é"] * 2
    assert saved["vxb_kind"].tolist() == ["fuzzy", "hard"]
    assert saved["ssim"].tolist() == pytest.approx([row["ssim"] for row in dock.rows()])


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_plot_follows_the_theme_and_the_dock_fits_350_pixels(dock, viewer, theme):
    viewer.theme = theme
    dock.plot.draw()
    picture = np.asarray(dock.plot.buffer_rgba())[..., :3]
    assert tuple(picture[0, 0]) == get_theme(theme).background.as_rgb_tuple()
    for color in label_colors(4):
        assert (np.abs(picture - 255 * color).max(axis=2) < 2).sum() > 50
    assert dock.minimumSizeHint().width() < 330


@pytest.mark.parametrize("data", [np.zeros((5, 5)), np.ones((40, 40, 3), np.uint8), np.eye(6, dtype=bool)])
def test_degenerate_images_plot(viewer, data):
    pc.segment_layer(viewer.add_image(data), viewer=viewer)
    dock = viewer.window.dock_widgets[DOCK_NAME].clustering
    dock.plot.draw()
    assert "fewer distinct values" in dock.notes.text()


def test_images_are_told_apart_by_identity_not_name(dock, viewer, film):
    first = viewer.layers[0]
    name, first.name = first.name, "renamed"
    other = pc.segment_layer(viewer.add_image(film.image[:50, :50], name=name), viewer=viewer)
    again = pc.segment_layer(first, viewer=viewer)
    assert (viewer.layers[2].visible, other.visible, again.visible) == (False, False, True)
    assert [dock.runs.verticalHeaderItem(row).text()[0] for row in range(4)] == list("1121")


REMOVING = """
import napari, napari_pixelclust as pc
from qtpy.QtTest import QTest
viewer = napari.Viewer()
image = viewer.add_image(pc.synthetic_thin_film((300, 400)).image)
for _ in range(4):
    pc.analyze_layer(image, "malaria", viewer)
    QTest.qWait(300)
    del viewer.layers[1:]
    QTest.qWait(300)
viewer.close()
"""


def test_an_analysis_can_be_removed_and_run_again():
    assert subprocess.run([sys.executable, "-c", REMOVING], check=False).returncode == 0
