"""One field at a time, with several open."""

import pytest
from qtpy.QtGui import QCloseEvent
from qtpy.QtWidgets import QMessageBox

import napari_pixelclust as pc
from napari_pixelclust.gui.dock.panel import DOCK_NAME
from napari_pixelclust.gui.napari_compat import CloseGuard
from napari_pixelclust.gui.plugin.analysis_writer import napari_writer


def test_choosing_an_image_shows_it_with_its_own_results(viewer, film, qtbot):
    first, second = viewer.add_image(film.image[:300], name="first"), viewer.add_image(film.image[300:600])
    channel = viewer.add_image(film.image[:300, :, 0], blending="additive")
    results = [pc.analyze_layer(image, "malaria", viewer) for image in (first, second)]
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Annotate")
    widget.image.value = second
    qtbot.waitUntil(lambda: widget.scribbles.value is not None and widget.scribbles.value.name.startswith(second.name))
    other_strokes = widget.scribbles.value
    widget.image.value = first
    qtbot.waitUntil(lambda: widget.scribbles.value.name == "first scribbles")
    assert [layer.visible for layer in (first, channel, *results[0], widget.scribbles.value)] == [True] * 6
    assert not any(layer.visible for layer in (second, *results[1], other_strokes))
    viewer.layers.selection.active = results[0][0]
    assert viewer.window.dock_widgets[DOCK_NAME].analyses["malaria"].image_name.text() == "first"


def test_a_name_without_an_ending_reopens_and_replaces_nothing(viewer, rare, tmp_path):
    layers = [pc.segment_layer(viewer.add_image(rare[0]), viewer=viewer).as_layer_data_tuple()]
    paths = [napari_writer(str(tmp_path / "work"), layers)[0] for _ in range(2)]
    assert paths == [str(tmp_path / name) for name in ("work.pixelclust.zip", "work (2).pixelclust.zip")]
    assert len(viewer.open(paths[0], plugin=None)) == 2


@pytest.mark.parametrize("task", ["auto", "malaria"])
def test_closing_asks_about_unsaved_corrections(viewer, film, tmp_path, monkeypatch, task):
    image, asked = viewer.add_image(film.image[:300]), []
    layer = pc.segment_layer(image, viewer=viewer) if task == "auto" else pc.analyze_layer(image, task, viewer)[0]
    window = viewer.window.dock_widgets[DOCK_NAME].window()
    monkeypatch.setattr(QMessageBox, "exec", lambda box: asked.append(box.text()) or QMessageBox.StandardButton.Cancel)
    layer.paint((20, 20), 1 + layer.data[20, 20] % 2)
    assert (window.close(), window.isVisible(), len(asked)) == (False, True, 1)
    pc.save_analysis(viewer.layers, tmp_path / "a.pixelclust.zip")
    assert not window.findChild(CloseGuard).eventFilter(window, QCloseEvent())
    assert len(asked) == 1


def test_forms_share_tabs(viewer, qtbot):
    docks = [viewer.window.add_plugin_dock_widget("napari-pixelclust", title)[0] for title in ("Annotate", "Batch")]
    qtbot.waitUntil(lambda: docks[0] in docks[1].parentWidget().tabifiedDockWidgets(docks[1]))
