import threading
from dataclasses import replace

import numpy as np
import pytest
from napari.components import ViewerModel
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog

import napari_pixelclust as pc
from napari_pixelclust.gui.controls.class_list import class_names
from napari_pixelclust.gui.dock.panel import DOCK_NAME
from napari_pixelclust.gui.results.clustering_layers import clustering_of, report_of
from napari_pixelclust.gui.widgets import preview
from napari_pixelclust.gui.widgets.annotate_widget import AnnotateWidget

PATIENCE = 120_000
LINES = {1: [(101, 20), (101, 60)], 2: [(121, 130), (121, 190)], 3: [(52, 102), (52, 103)]}


@pytest.fixture
def annotate(viewer, rare):
    viewer.add_image(rare[0], name="slide", scale=(0.5, 0.5), translate=(9, 0))
    return viewer.window.add_plugin_dock_widget("napari-pixelclust", "Annotate")[1]


@pytest.fixture
def settled(qtbot):
    def wait(widget):
        qtbot.waitUntil(lambda: not widget.previewing, timeout=PATIENCE)
        return widget.preview_layer

    return wait


def paint(widget):
    layer = widget.scribbles.value
    layer.brush_size = 3
    for label, (start, stop) in LINES.items():
        with layer.block_history():
            for place in np.linspace(start, stop, 30):
                layer.paint(place, label)
    return layer


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def test_strokes_recover_a_rare_class(viewer, annotate, rare, settled, press_run):
    assert settled(annotate) is None
    assert annotate.message == "Paint a stroke in each class."
    annotate.preset.value = "Thin film"
    scribbles = paint(annotate)
    shown = settled(annotate)
    assert dice(shown.data == 3, rare[1] == 7) > 0.9
    assert (viewer.layers.selection.active, scribbles.mode, shown.editable) == (scribbles, "paint", False)
    scribbles.undo()
    assert 3 not in settled(annotate).data
    scribbles.redo()
    previewed = settled(annotate).data

    result = press_run(annotate)
    np.testing.assert_array_equal(result.data, previewed)
    assert [layer.name for layer in viewer.layers] == ["slide", "slide scribbles", "slide steered"]
    assert report_of(result).clusters["name"].tolist() == ["background", "red cell", "parasite"]


def test_classes_are_chosen_added_and_named_in_the_list(annotate, qtbot):
    classes, layer = annotate.classes, annotate.scribbles.value
    qtbot.waitUntil(classes.isVisible)
    for row, label in ((1, 2), (3, 4)):
        qtbot.mouseClick(
            classes.viewport(), Qt.MouseButton.LeftButton, pos=classes.visualItemRect(classes.item(row)).center()
        )
        assert layer.selected_label == label
    classes.item(3).setText("<b>mucus")
    assert layer.features["name"][4] == "<b>mucus"


def test_fifty_quick_strokes_end_in_the_answer_to_all_of_them(annotate, rare, settled, qtbot, rng):
    layer = paint(annotate)
    for y, x in rng.integers(0, 200, (50, 2)):
        layer.paint((y, x), min(rare[1][y, x], 3))
        qtbot.wait(int(rng.integers(0, 8)))
    np.testing.assert_array_equal(settled(annotate).data, pc.segment(rare[0], scribbles=layer.data).labels)


@pytest.fixture
def held(monkeypatch):
    """Previews wait, once started, until the second event is set."""
    started, go = threading.Event(), threading.Event()

    def slow(*arguments, **options):
        started.set()
        go.wait(60)
        return pc.segment(*arguments, **options)

    monkeypatch.setattr(preview, "segment", slow)
    yield started, go
    go.set()


@pytest.mark.parametrize("interruption", ["remove the image", "close the dock", "hide the dock"])
def test_an_interrupted_preview_adds_nothing(viewer, annotate, held, qtbot, interruption):
    scribbles = paint(annotate)
    qtbot.waitUntil(held[0].is_set)
    if interruption == "remove the image":
        viewer.layers.remove("slide")
    elif interruption == "close the dock":
        viewer.window.remove_dock_widget("all")
    else:
        annotate.native.parent().hide()
    held[1].set()
    qtbot.wait(400)
    assert "slide preview" not in viewer.layers
    assert scribbles in viewer.layers
    if interruption != "remove the image":
        viewer.layers.clear()
        viewer.add_image(np.zeros((9, 9)))
        qtbot.wait(20)
        assert len(viewer.layers) == 1


def test_a_run_outlives_its_image_and_two_viewers_keep_apart(viewer, annotate, rare, settled, press_run, qtbot):
    other = ViewerModel()
    other.add_image(rare[0][::-1])
    second = AnnotateWidget(other)
    qtbot.addWidget(second.native)
    paint(annotate)
    assert settled(annotate) is not None
    assert (settled(second), len(other.layers)) == (None, 2)
    annotate.run.native.click()
    viewer.layers.remove("slide")
    assert dice(press_run(annotate, started=True).data == 3, rare[1] == 7) > 0.9
    assert len(other.layers) == 2


def test_a_preset_keeps_typed_names_and_painted_classes(annotate):
    def names_after(preset):
        annotate.preset.value = preset
        return list(class_names(annotate.scribbles.value).values())

    annotate.classes.item(1).setText("ghost")
    assert names_after("Thin film") == ["background", "ghost", "parasite", "white cell"]
    assert names_after("Pap smear") == ["background", "ghost", "nucleus"]
    names_after("Thin film")
    annotate.scribbles.value.paint((9, 9), 4)
    assert names_after("Pap smear") == ["background", "ghost", "nucleus", "white cell"]


def test_a_grey_layers_recipe_leaves_the_channels_to_the_next_file(viewer, rare):
    layer = pc.segment_layer(viewer.add_image(rare[0][..., 0]))
    recipe = clustering_of(layer).current_run().recipe_for_next_image()
    with pytest.raises(pc.InputError, match="the image has 3"):
        recipe.apply(rare[0])
    assert replace(recipe, model=None).apply(rare[0]).labels.shape == rare[1].shape


def test_a_recipe_labels_the_next_image(viewer, annotate, rare, press_run, qtbot, tmp_path, monkeypatch):
    annotate.preset.value, annotate.preview.value = "Pap smear", False
    paint(annotate)
    first = press_run(annotate)
    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / "r.json"), ""))
    keep = viewer.window.dock_widgets[DOCK_NAME].keep
    keep.recipe.click()
    annotate.image.value = viewer.add_image(rare[0][::-1], name="next")
    qtbot.waitUntil(lambda: "next scribbles" in viewer.layers)
    assert annotate.scribbles.value.features["name"][2] == "cytoplasm"
    annotate.apply_recipe.native.click()
    second = press_run(annotate, started=True)
    assert (second.data == first.data[::-1]).mean() > 0.999
    assert second.features["name"][3] == "nucleus"

    for layer in (first, second):
        viewer.layers.selection.active = layer
        keep.script.click()
        exec(QGuiApplication.clipboard().text(), names := {"viewer": viewer})
        np.testing.assert_array_equal(names["result"].labels, layer.data)


def test_a_click_grows_a_region(viewer, annotate, rare, qtbot):
    annotate.grow.value = True
    layer, canvas = annotate.scribbles.value, viewer.window._qt_viewer.canvas.native
    layer.selected_label, viewer.scene.camera.zoom = 3, 20
    viewer.scene.camera.center = layer.data_to_world((52, 103))
    qtbot.wait(50)
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=QPoint(canvas.width() // 2, canvas.height() // 2))
    assert layer.data.sum() == layer.data[49:55, 99:107].sum() >= 3 * 16
    layer.undo()
    assert not layer.data.any()


@pytest.mark.parametrize("multiscale", [False, True])
def test_a_large_image_is_previewed_where_it_is_in_view(viewer, rare, settled, qtbot, monkeypatch, multiscale):
    monkeypatch.setattr(preview, "MAX_WHOLE_PIXELS", 100)
    monkeypatch.setattr(preview, "_FITTED_PIXELS", 1000)
    image = viewer.add_image([rare[0], rare[0][::2, ::2]] if multiscale else rare[0], scale=(2, 2), rotate=90)
    widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Annotate")[1]
    paint(widget)
    for place in ((152, 33), (52, 103)):
        viewer.scene.camera.zoom, viewer.scene.camera.center = 10, image.data_to_world(place)
        qtbot.wait(300)
        shown = settled(widget)
        assert shown.data.size < rare[1].size / 4
        assert shown.get_value(image.data_to_world(place), world=True) == 3
        assert (shown.data == 3).sum() == pytest.approx(24, abs=2)


def test_a_method_widget_previews_each_change_of_option(viewer, open_widget, rare, settled):
    viewer.add_image(np.stack([rare[0][..., 0], rare[0][..., 1]]), name="stack")
    widget = open_widget("kmeans")
    assert settled(widget) is None
    widget.preview.value = True
    assert settled(widget).data.max() == 3
    widget.n_clusters.value, widget.channel_axis.value = 5, 0
    np.testing.assert_array_equal(
        settled(widget).data, pc.segment(rare[0][..., :2], "kmeans", 5, channel_axis=-1).labels
    )
    widget.preview.value = False
    assert (settled(widget), len(viewer.layers)) == (None, 1)


def test_a_run_is_restricted_to_shapes_or_to_one_cluster(viewer, open_widget, rare, press_run):
    viewer.add_image(rare[0], scale=(2, 2), translate=(10, 0))
    widget = open_widget()
    first = press_run(widget)
    widget.mask.value, widget.mask_label.value = first, 2
    np.testing.assert_array_equal(press_run(widget).data > 0, first.data == 2)
    widget.mask.value = viewer.add_shapes([[(30, 40), (70, 40), (70, 300), (30, 300)]], shape_type="rectangle")
    inside = press_run(widget).data > 0
    assert inside[11:30, 21:150].all()
    assert inside.sum() == inside[10:31, 20:151].sum()


def test_strokes_and_previews_follow_a_later_calibration(viewer, annotate, settled):
    scribbles = paint(annotate)
    before, image = settled(annotate).data, viewer.layers["slide"]
    image.scale, image.rotate = (0.1, 0.2), 30
    np.testing.assert_array_equal(settled(annotate).data, before)
    for layer in (scribbles, annotate.preview_layer):
        assert layer.data_to_world((7, 9)) == pytest.approx(image.data_to_world((7, 9)))
    assert annotate.preview_layer not in annotate.mask.choices


def test_the_preview_covers_a_result_only_after_a_stroke_and_uncovers_it(
    viewer, annotate, settled, press_run, qtbot, tmp_path
):
    scribbles = paint(annotate)
    result = press_run(annotate)
    for shown in (False, True):
        annotate.native.parent().setVisible(shown)
        qtbot.wait(10)
    assert (settled(annotate), result.visible) == (None, True)
    scribbles.paint((9, 9), 1)
    assert (settled(annotate).visible, result.visible) == (True, False)
    annotate.preview.value = False
    assert (settled(annotate), result.visible) == (None, True)

    annotate.preview.value = True
    settled(annotate)
    result = press_run(annotate)
    pc.save_analysis(viewer.layers, tmp_path / "a.pixelclust.zip")
    viewer.layers.clear()
    result = pc.open_analysis(tmp_path / "a.pixelclust.zip", viewer)[-1]
    qtbot.wait(20)
    assert (settled(annotate), result.visible, annotate.scribbles.value.data.any()) == (None, True, True)
