import json
import zipfile
from copy import deepcopy
from pathlib import Path

import dask.array
import numpy as np
import pandas as pd
import pytest
from napari.layers import Layer
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog, QInputDialog

import napari_pixelclust as pc
from napari_pixelclust.gui.dock.panel import DOCK_NAME
from napari_pixelclust.gui.results.analysis_layers import analysis_of
from napari_pixelclust.gui.results.clustering_layers import clustering_of, report_of
from napari_pixelclust.pixels import inputs


@pytest.fixture
def save_to(tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "work"), ""))
    return tmp_path / "work.pixelclust.zip"


def dock_of(viewer):
    return viewer.window.dock_widgets[DOCK_NAME]


def test_three_corrections_give_the_right_parasitaemia_and_survive_reopening(viewer, film, qtbot, caught_up, save_to):
    image = viewer.add_image(film.image, scale=(0.15, 0.15), units="um", rotate=10)
    classes, cells, rings = pc.analyze_layer(image, "malaria", viewer)
    view, before = dock_of(viewer).analyses["malaria"], classes.metadata["summary"]
    whole = view.cells.frame.query("not touches_border")
    clean, infected = whole.query("not infected")["label"].tolist(), whole.query("infected")["label"].tolist()
    view.tabs.setCurrentWidget(view.gallery)
    with qtbot.waitActive(view.window()):
        view.window().activateWindow()
    view.gallery.crops.setFocus()
    for label, key in ((clean[0], Qt.Key.Key_I), (clean[1], Qt.Key.Key_I), (infected[0], Qt.Key.Key_X)):
        view.gallery.select(label)
        qtbot.keyClick(view.gallery.crops, key)
    caught_up(cells)
    counts = before["infected_cells"] + 1, before["red_cells"] - 1
    assert "{} of {} red cells".format(*counts) in view.headline.text()
    assert len(rings.data) == view.cells.frame.query("infected and not rejected").shape[0]
    table = view.cells.frame

    dock_of(viewer).keep.analysis.click()
    viewer.layers.clear()
    viewer.open(save_to, plugin="napari-pixelclust")
    summary, reopened = viewer.layers[1].metadata["summary"], viewer.layers[2]
    assert summary["parasitemia_percent"] == pytest.approx(100 * counts[0] / counts[1])
    assert summary["parasitemia_percent_automatic"] == before["parasitemia_percent"]
    pd.testing.assert_frame_equal(view.cells.frame, table)
    np.testing.assert_array_equal(viewer.layers[0].data, film.image)
    assert reopened.data_to_world((30, 70)) == pytest.approx(image.data_to_world((30, 70)))
    assert reopened.units == image.units
    view.gallery.select(clean[0])
    view.gallery.buttons["uninfected"].click()
    caught_up(reopened)
    assert reopened.metadata["summary"]["infected_cells"] == before["infected_cells"]


@pytest.mark.parametrize("role", [0, 1, 2], ids=["classes", "nuclei", "cells"])
def test_an_erased_nucleus_leaves_the_table_and_undo_brings_it_back(viewer, pap, caught_up, role):
    layers = pc.analyze_layer(viewer.add_image(pap.image), "cervical", viewer)[:3]
    view, start = dock_of(viewer).analyses["cervical"], [layer.data.copy() for layer in layers]
    table = view.cells.frame
    for _, cell in table[:2].iterrows():
        layers[role].fill((cell["y"], cell["x"]), 0)
    for erased in (2, 1, 0):
        caught_up(layers[0])
        assert set(view.cells.frame["label"]) == set(table["label"][erased:])
        assert set(np.unique(layers[1].data)) == {0, *table["label"][erased:]}
        layers[role].undo()
    np.testing.assert_array_equal([layer.data for layer in layers], start)
    pd.testing.assert_frame_equal(view.cells.frame, table)
    layers[role].redo()
    caught_up(layers[0])
    assert len(view.cells.frame) == len(table) - 1


def test_the_gallery_orders_adds_splits_and_merges(viewer, film, caught_up, qtbot):
    cells = pc.analyze_layer(viewer.add_image(film.image[:400], translate=(50, 0)), "malaria", viewer)[1]
    view = dock_of(viewer).analyses["malaria"]
    gallery, count = view.gallery, len(view.cells.frame)
    view.tabs.setCurrentWidget(gallery)
    qtbot.waitUntil(gallery.isVisible)
    gallery.buttons["split"].click()
    assert view.notes.text() == "Select a cell first."
    gallery.order.setCurrentText("by area px")
    gallery.crops.setCurrentIndex(gallery.crops.model().index(0))
    largest = view.cells.frame.nlargest(1, "area_px").iloc[0]
    assert gallery.selected() == [largest["label"]]
    gallery.buttons["split"].click()
    caught_up(cells)
    assert len(view.cells.frame) == count + 1
    gallery.crops.selectionModel().select(
        gallery.crops.model().index(0), gallery.crops.selectionModel().SelectionFlag.Select
    )
    gallery.buttons["merge"].click()
    caught_up(cells)
    assert view.cells.frame["area_px"].max() == largest["area_px"]
    glass = np.argwhere(cells.data[50:-50, 50:-50] == 0)[0] + 50
    gallery.buttons["add"].click()
    gallery.click_at(cells.data_to_world(glass))
    caught_up(cells)
    assert (len(view.cells.frame), cells.data[tuple(glass)]) == (count + 1, view.cells.frame["label"].max())


def test_a_rerun_leaves_corrections_alone_and_undo_keeps_to_one_result(viewer, pap, caught_up):
    image = viewer.add_image(pap.image[:300])
    first = pc.analyze_layer(image, "cervical", viewer)[1]
    first.data_setitem(np.nonzero(first.data == 1), 0)
    second = pc.analyze_layer(image, "cervical", viewer)[1]
    second.undo()
    caught_up(first)
    assert (1 in first.data, 1 in second.data) == (False, True)


def test_a_clustering_follows_painting_merging_splitting_and_naming(viewer, rare, caught_up, monkeypatch, qtbot):
    layer = pc.segment_layer(viewer.add_image(rare[0]), viewer=viewer)
    view, start = dock_of(viewer).clustering, report_of(layer).row["mse"]

    def sizes():
        caught_up(layer)
        shown = report_of(layer).clusters.set_index("label")["pixels"]
        assert shown.to_dict() == {label: (layer.data == label).sum() for label in np.unique(layer.data) if label}
        assert view.clusters.rowCount() == len(shown)
        return shown

    layer.paint((20, 20), 1)
    assert len(sizes()) == 3
    assert report_of(layer).row["mse"] > start
    layer.undo()
    sizes()
    assert report_of(layer).row["mse"] == start
    view.clusters.selectAll()
    view.buttons.merge.click()
    assert len(sizes()) == 1
    view.clusters.selectRow(0)
    view.buttons.split.click()
    assert sizes()[4] == (rare[1] == 1).sum()
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("glass", True))
    view.clusters.selectRow(1)
    view.buttons.name.click()
    sizes()
    assert (view.clusters.item(1, 0).text(), layer.features["name"][4]) == ("glass", "glass")
    view.buttons.add_pictures("memberships")
    qtbot.waitUntil(lambda: len(viewer.layers) == 4, timeout=120_000)
    assert viewer.layers[-1].name.endswith("membership of glass")


def test_a_steered_and_corrected_clustering_reopens_whole(viewer, rare, caught_up, tmp_path):
    image = viewer.add_image(np.moveaxis(rare[0], -1, 0), name="=slide", scale=(1, 2, 3), affine=np.diag([1, 2, 1, 1]))
    strokes = viewer.add_labels(rare[2].copy(), features={"index": [0, 1, 2], "name": ["", "glass", "cell"]})
    layer = pc.segment_layer(image, viewer=viewer, channel_axis=0, scribbles=strokes, smoothing=0.5)
    layer.paint((20, 20), 9)
    viewer.layers.select_all()
    viewer.layers.save(str(tmp_path / "a.pixelclust.zip"))
    caught_up(layer)
    opened = pc.open_analysis(tmp_path / "a.pixelclust.zip")
    for ours, theirs in zip(viewer.layers, opened, strict=True):
        np.testing.assert_array_equal(ours.data, theirs.data)
        assert (ours.name, ours.data_to_world((3, 5, 7))) == (theirs.name, theirs.data_to_world((3, 5, 7)))
    assert report_of(opened[2]).row == report_of(layer).row
    pd.testing.assert_frame_equal(opened[2].features, layer.features)


def test_a_failed_save_leaves_the_old_file(viewer, rare, tmp_path):
    path, layer = tmp_path / "a.pixelclust.zip", pc.segment_layer(viewer.add_image(rare[0]), viewer=viewer)
    pc.save_analysis([layer], path)
    with pytest.raises(pc.InputError, match="cannot go into an analysis"):
        pc.save_analysis([layer, viewer.add_points([(1, 1)])], path)
    assert (len(pc.open_analysis(path)), list(tmp_path.iterdir())) == (2, [path])


@pytest.mark.parametrize(
    ("damage", "words"),
    [("newer", "upgrade"), ("cut", "zip"), ("missing", "holds no file .0-image.tif"), ("key", "notes")],
)
def test_a_damaged_analysis_is_refused(viewer, rare, tmp_path, damage, words):
    pc.save_analysis([pc.segment_layer(viewer.add_image(rare[0]))], good := tmp_path / "good.zip")
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(bad := tmp_path / "bad.zip", "w") as target:
        document = json.loads(source.read("analysis.json")) | ({"version": 99} if damage == "newer" else {})
        document["layers"][0].pop("notes" if damage == "key" else "", None)
        target.writestr("analysis.json", json.dumps(document))
        for name in source.namelist()[damage == "missing" : -1]:
            target.writestr(name, source.read(name))
    bad.write_bytes(bad.read_bytes()[: -99 if damage == "cut" else None])
    with pytest.raises(pc.InputError, match=words):
        pc.open_analysis(bad)


def test_a_script_repeats_an_analysis_of_a_file(viewer, pap, tmp_path):
    Image.fromarray(pap.image[:300]).save(path := tmp_path / "it's.png")
    classes = pc.analyze_layer(viewer.open(path)[0], "cervical", viewer, nucleus_diameter=17)[0]
    dock_of(viewer).keep.script.click()
    exec(QGuiApplication.clipboard().text(), names := {})
    np.testing.assert_array_equal(names["result"].classes, classes.data)


def test_an_analysis_of_version_1_opens():
    layers = pc.open_analysis(Path(__file__).parents[2] / "released/analysis_1.pixelclust.zip")
    assert [layer.name.removeprefix("field ") for layer in layers[1:]] == [
        *("scribbles", "steered"),
        *("classes", "red cells", "infected"),
        *("classes", "nuclei", "cells"),
    ]
    assert report_of(layers[2]).clusters["name"].tolist() == ["glass", "cell", ""]
    assert analysis_of(layers[3]).result.table.query("corrected")[
        ["infected", "infected_automatic"]
    ].values.tolist() == [[True, False]]
    assert analysis_of(layers[6]).result.table["rejected"].sum() == 1


@pytest.mark.parametrize(("analysis", "area"), [("malaria", "area"), ("cervical", "nucleus_area")])
def test_a_later_calibration_moves_the_layers_and_converts_the_areas(viewer, film, pap, caught_up, analysis, area):
    image = viewer.add_image((film if analysis == "malaria" else pap).image[:300])
    layers = pc.analyze_layer(image, analysis, viewer)
    view = dock_of(viewer).analyses[analysis]
    view.gallery.select(1)
    view.gallery.buttons["rejected"].click()
    caught_up(layers[0])
    before = view.cells.frame
    image.scale, image.units = (0.5, 0.5), "um"
    caught_up(layers[0])
    assert all(tuple(layer.scale) == (0.5, 0.5) for layer in layers)
    for column in (f"{area}_um2", f"{area}_um2_automatic"):
        np.testing.assert_allclose(view.cells.frame[column], before[f"{area}_px"] / 4)
    assert view.cells.frame["rejected"].sum() == 1


def test_save_takes_along_the_layers_that_a_run_used(viewer, rare, save_to):
    image, strokes = viewer.add_image(rare[0]), viewer.add_labels(rare[2].copy(), name="mine")
    region = viewer.add_shapes([[(0, 0), (0, 200), (180, 200), (180, 0)]], shape_type="rectangle", name="region")
    viewer.add_labels(rare[2].copy(), name="unrelated")
    pc.segment_layer(image, viewer=viewer, scribbles=strokes, mask=region)
    dock_of(viewer).keep.analysis.click()
    opened = pc.open_analysis(save_to)
    assert [layer.name for layer in opened[1:3]] + [len(opened)] == ["mine", "region", 4]
    np.testing.assert_array_equal(opened[2].data, region.data)


def test_a_duplicate_is_plain_and_an_emptied_layer_says_so(viewer, rare, caught_up):
    layer = pc.segment_layer(viewer.add_image(rare[0]), viewer=viewer)
    assert report_of(Layer.create(*deepcopy(layer.as_layer_data_tuple()))) is None
    clustering_of(layer).merge([1, 2])
    caught_up(layer)
    assert layer.metadata["model"].classes.tolist() == [1, 1, 3]
    layer.data = np.zeros_like(layer.data)
    caught_up(layer)
    assert "No pixel has a label" in dock_of(viewer).clustering.notes.text()


def test_a_lazy_slide_gives_layers_that_can_be_corrected(viewer, film, monkeypatch, caught_up):
    monkeypatch.setattr(inputs, "is_large", lambda shape: True)
    image = viewer.add_image(dask.array.from_array(film.image[:300], chunks=128))
    for layer in (pc.segment_layer(image, viewer=viewer), pc.analyze_layer(image, "malaria", viewer)[0]):
        layer.paint((9, 9), 2)
        caught_up(layer)
        assert layer.data[9, 9] == 2
    assert np.isfinite(report_of(viewer.layers[1]).row["ssim"])
