import numpy as np
import pandas as pd
import pytest
from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

import napari_pixelclust as pc
from napari_pixelclust.gui.dock.panel import DOCK_NAME


@pytest.fixture
def run(viewer, qtbot):
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Malaria thin film")

    def press():
        widget.run.native.click()
        qtbot.waitUntil(lambda: widget.run.enabled, timeout=120_000)
        return widget

    return press


def test_from_an_image_to_a_checked_and_exported_table(viewer, run, film, qtbot, tmp_path, monkeypatch):
    image = viewer.add_image(film.image, scale=(150, 150), translate=(7000, 0), units="nm")
    run()
    expected = pc.analyze_malaria(film.image, pixel_size=0.15)
    classes, cells, rings = viewer.layers[1:]
    np.testing.assert_array_equal(classes.data, expected.classes)
    np.testing.assert_array_equal(cells.data, expected.cells)
    assert classes.features["name"][2] == "parasite"
    assert len(rings.data) == expected.table["infected"].sum()

    view = viewer.window.dock_widgets[DOCK_NAME].analyses["malaria"]
    qtbot.waitUntil(view.cells.isVisible)
    assert f"{expected.summary['infected_cells']} of {expected.summary['red_cells']} red cells" in view.headline.text()
    assert view.cells.frame["infected"].iloc[0]
    view.cells.sortByColumn(list(view.cells.frame).index("area_um2"), Qt.SortOrder.DescendingOrder)
    zoom, place = viewer.scene.camera.zoom, view.cells.visualRect(view.cells.model().index(0, 0)).center()
    qtbot.mouseClick(view.cells.viewport(), Qt.MouseButton.LeftButton, pos=place)
    largest = expected.table.loc[expected.table["area_um2"].idxmax()]
    assert viewer.scene.camera.center[-2:] == pytest.approx(image.data_to_world((largest["y"], largest["x"])))
    assert viewer.scene.camera.zoom > 2 * zoom

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "cells.csv"), ""))
    view.export.save.click()
    saved = pd.read_csv(tmp_path / "cells.csv").sort_values("label", ignore_index=True)
    pd.testing.assert_frame_equal(saved[list(expected.table)].fillna({"stage": ""}), expected.table)


def test_an_unusable_field_shows_its_reason_until_it_is_overruled(viewer, run, film, qtbot):
    viewer.add_image(film.image // 16, rgb=True)
    widget, view = run(), viewer.window.dock_widgets[DOCK_NAME].analyses["malaria"]
    assert view.headline.text().startswith("Not usable. The image is too dark.")
    assert (widget.single_cell.choices, widget.single_cell.value) == ((None, True, False), None)
    widget.screen.value = False
    widget.run.native.click()
    qtbot.waitUntil(lambda: view.headline.text().startswith("Parasitaemia"), timeout=120_000)
    assert "too dark" in view.notes.text()


def test_the_dock_follows_the_selected_result(viewer, film):
    first, second = viewer.add_image(film.image), viewer.add_image(film.image[:400])
    results = [pc.analyze_layer(image, "malaria", viewer) for image in (first, first, second)]
    dock = viewer.window.dock_widgets[DOCK_NAME]
    assert [layers[0].visible for layers in results] == [False, False, True]
    pc.segment_layer(second, viewer=viewer)
    assert (dock.analyses["malaria"].isHidden(), dock.clustering.isHidden()) == (True, False)
    viewer.layers.selection.active = results[2][1]
    assert not dock.analyses["malaria"].isHidden()
    assert "Too few" in dock.analyses["malaria"].notes.text()


def test_grey_gets_a_message_and_glass_no_parasitaemia(viewer, run, film):
    viewer.add_image(film.image[..., 0])
    assert "Colour (RGB) is needed" in run().message
    viewer.layers.clear()
    viewer.add_image(np.full((99, 99, 3), (230, 225, 220), np.uint8))
    run()
    assert "blank" in viewer.window.dock_widgets[DOCK_NAME].analyses["malaria"].headline.text()


def test_without_a_viewer_or_units(film):
    layers = pc.analyze_layer(Image(film.image, rotate=20), "malaria", cell_diameter=54)
    assert "area_px" in layers[1].features
    assert all(np.allclose(layer.rotate, layers[0].rotate) and layer.rotate[0, 1] for layer in layers)
    with pytest.raises(pc.InputError, match="Did you mean 'malaria'"):
        pc.analyze_layer(Image(film.image), "malria")
