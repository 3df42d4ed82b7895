import numpy as np
import pandas as pd
import pytest
from napari.layers import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QFileDialog

import napari_pixelclust as pc
from napari_pixelclust.gui.dock.panel import DOCK_NAME
from napari_pixelclust.gui.results.analysis_layers import analysis_of

RATIO = "nucleus_to_cytoplasm_ratio"


def test_from_an_image_to_a_checked_and_exported_table(viewer, pap, qtbot, tmp_path, monkeypatch):
    image = viewer.add_image(pap.image, scale=(0.5, 0.5), translate=(70, 0), units="um")
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Cervical cells")
    widget.run.native.click()
    qtbot.waitUntil(lambda: widget.run.enabled, timeout=120_000)
    expected = pc.analyze_cervical(pap.image, pixel_size=0.5)
    for layer, name in zip(viewer.layers[1:4], ("classes", "nuclei", "cells"), strict=True):
        np.testing.assert_array_equal(layer.data, getattr(expected, name))
    assert viewer.layers[1].features["name"][2] == "nucleus"

    view = viewer.window.dock_widgets[DOCK_NAME].analyses["cervical"]
    assert f"{expected.summary['epithelial_cells']} epithelial" in view.headline.text()
    assert view.cells.frame["review_rank"].is_monotonic_increasing
    view.tabs.setCurrentWidget(view.plot)
    qtbot.waitUntil(view.plot.isVisible)
    view.plot.draw()
    cell = expected.table.query("kind == 'epithelial'").nlargest(1, RATIO).iloc[0]
    x, y = view.plot.figure.axes[0].transData.transform((cell["nucleus_area_um2"], cell[RATIO]))
    qtbot.mouseClick(view.plot, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(view.plot.height() - y)))
    assert viewer.scene.camera.center[-2:] == pytest.approx(image.data_to_world((cell["y"], cell["x"])))

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "cells.csv"), ""))
    view.export.save.click()
    saved = pd.read_csv(tmp_path / "cells.csv").sort_values("label", ignore_index=True)
    pd.testing.assert_frame_equal(saved[list(expected.table)], expected.table)


def test_any_measurement_colours_the_layers(viewer, pap):
    _, nuclei, cells, _ = pc.analyze_layer(viewer.add_image(pap.image), "cervical", viewer)
    view = viewer.window.dock_widgets[DOCK_NAME].analyses["cervical"]
    for index in range(view.colour_by.count()):
        view.colour_by.setCurrentIndex(index)
    view.colour_by.setCurrentText("nucleus area px")
    labels = view.cells.frame.sort_values("nucleus_area_px")["label"].to_numpy()
    for layer in (nuclei, cells):
        lightness = layer.colormap.map(labels)[:, :3] @ (0.3, 0.6, 0.1)
        assert (np.diff(lightness) >= -0.01).all()
        assert np.ptp(lightness) > 0.5


def test_glass_exports_a_header(viewer, tmp_path, monkeypatch):
    pc.analyze_layer(viewer.add_image(np.full((99, 99), 230, np.uint8)), "cervical", viewer)
    view = viewer.window.dock_widgets[DOCK_NAME].analyses["cervical"]
    assert view.headline.text() == "Not usable. The image is blank: it shows no cells."
    view.colour_by.setCurrentIndex(2)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "cells.csv"), ""))
    view.export.save.click()
    assert RATIO in pd.read_csv(tmp_path / "cells.csv")


def test_a_stack_and_an_unknown_option_are_refused(pap):
    with pytest.raises(pc.InputError, match="stack"):
        pc.analyze_layer(Image(np.zeros((40, 40, 3)), rgb=False), "cervical")
    with pytest.raises(pc.InputError, match="Did you mean 'nucleus_diameter'"):
        pc.analyze_layer(Image(pap.image), "cervical", cell_diameter=9)


def test_outlines_are_edited_drawn_deleted_and_saved(viewer, pap, caught_up, tmp_path):
    layers = pc.analyze_layer(viewer.add_image(pap.image[:400, 524:]), "cervical", viewer)
    shapes, shown = layers[-1], analysis_of(layers[0])
    first = shown.result
    labels = shapes.features["label"].tolist()
    assert labels == sorted(first.outlines)
    np.testing.assert_allclose(shapes.data[0], first.outlines[labels[0]], atol=1e-3)

    def around(label, half):
        centre = first.table.set_index("label").loc[label, ["y", "x"]].to_numpy(float).round()
        return centre + half * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])

    def area(label):
        caught_up(layers[0])
        return shown.result.table.set_index("label").loc[label, ["nucleus_area_px", "cytoplasm_area_px"]].sum()

    inner = first.table.query("kind == 'epithelial' and not touches_border")["label"].tolist()
    shapes.data = [
        around(label, 30.5) if label == inner[0] else old for label, old in zip(labels, shapes.data, strict=True)
    ]
    assert area(inner[0]) == 61**2
    shapes.add_ellipses(around(inner[1], 30))
    assert area(inner[1]) == pytest.approx(np.pi * 30**2, rel=0.02)
    assert shapes.features["label"].tolist() == labels
    shapes.add_polygons(np.array([(0, 0), (0, 3), (3, 3)]))  # around no nucleus
    caught_up(layers[0])
    assert len(shapes.data) == len(labels)
    shapes.selected_data = {labels.index(inner[1])}
    shapes.remove_selected()
    caught_up(layers[0])
    assert shown.result.table.query("rejected")["label"].tolist() == [inner[1]]

    pc.save_analysis(viewer.layers, tmp_path / "a.pixelclust.zip")
    reopened = pc.open_analysis(tmp_path / "a.pixelclust.zip")
    np.testing.assert_equal(reopened[-1].data, shapes.data)
    pd.testing.assert_frame_equal(analysis_of(reopened[-1]).result.table, shown.result.table)


def test_a_guessed_ratio_looks_guessed(viewer, pap):
    pc.analyze_layer(viewer.add_image(pap.image[:400, 45:560]), "cervical", viewer)  # this cuts a cell
    table = viewer.window.dock_widgets[DOCK_NAME].analyses["cervical"].cells
    frame, model = table.frame, table.model()
    texts = [model.index(row, frame.columns.get_loc(RATIO)).data() for row in range(len(frame))]
    guesses = (frame["border_guessed"] & frame[RATIO].notna()).tolist()
    assert [text.startswith("≈") for text in texts] == guesses
    assert 0 < sum(guesses) < frame[RATIO].count()
