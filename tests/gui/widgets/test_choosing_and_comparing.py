import numpy as np
import pytest
from napari.layers import Image
from qtpy.QtCore import Qt

import napari_pixelclust as pc
from napari_pixelclust.gui.dock import comparison_view
from napari_pixelclust.gui.dock.panel import DOCK_NAME


@pytest.fixture
def image(pap):
    return pap.image[::4, ::4]


def test_auto_plots_its_curve(viewer, open_widget, press_run, image):
    viewer.add_image(image)
    widget = open_widget()
    assert not widget.criterion.visible
    widget.n_clusters.value = "auto"
    assert (widget.criterion.visible, widget.n_clusters.native.text()) == (True, "auto")
    layer, expected = press_run(widget), pc.segment(image, n_clusters="auto")
    np.testing.assert_array_equal(layer.data, expected.labels)
    curve = viewer.window.dock_widgets[DOCK_NAME].clustering.curve
    assert dict(curve.figure.axes[0].lines[0].get_xydata().tolist()) == expected.sweep.scores
    widget.n_clusters.value = 3
    press_run(widget)
    assert curve.isHidden()


def test_pictures_lie_on_the_image(viewer, open_widget, press_run, image):
    viewer.add_image(image, scale=(2, 3), translate=(5, 6))
    widget = open_widget("pcm")
    widget.quantized.value = widget.typicality.value = True
    press_run(widget)
    expected, (_, quantized, typicality, _) = pc.segment(image, "pcm"), viewer.layers
    np.testing.assert_array_equal(quantized.data, expected.quantized())
    np.testing.assert_array_equal(typicality.data, expected.typicality())
    for layer in (quantized, typicality):
        np.testing.assert_array_equal(layer.extent.world, viewer.layers[0].extent.world)


def test_lines_are_constraints(viewer, open_widget, press_run, rng):
    viewer.add_image(np.arange(40) // 20 * 9 + rng.random((30, 40)), scale=(2, 2))
    widget = open_widget("cop_kmeans")
    widget.n_clusters.value = 2
    widget.must_link.value = viewer.add_shapes([[[4, 4], [6, 70]]], shape_type="line")
    widget.cannot_link.value = viewer.add_shapes([[[20, 2], [40, 8]]], shape_type="line")
    labels = press_run(widget).data
    assert (labels[2, 2] == labels[3, 35], labels[10, 1] != labels[20, 4]) == (True, True)
    widget.must_link.value.add_lines([[[0, 0], [0, 500]]])
    assert press_run(widget) is None
    assert "outside the image" in widget.message


def test_a_layer_s_scale_and_time_axis_reach_the_method(rng):
    stack = rng.normal(size=(5, 30, 40))
    for looks, options in (
        ({"scale": (3, 1, 1)}, {"spacing": (3, 1, 1)}),
        ({"scale": (2, 500, 500), "units": ("um", "nm", "nm")}, {"spacing": (4, 1, 1)}),
        ({"axis_labels": ("T", "y", "x")}, {"stack": "planes"}),
        ({"units": ("s", "um", "um")}, {"stack": "planes"}),
    ):
        labels = pc.segment_layer(Image(stack, **looks), "spatial_fcm").data
        np.testing.assert_array_equal(labels, pc.segment(stack, "spatial_fcm", **options).labels)
        assert (labels != pc.segment(stack, "spatial_fcm").labels).any()


def test_comparing_and_picking(viewer, press_run, qtbot, pap, image):
    viewer.add_image(image)
    truth = viewer.add_labels(pap.classes[::4, ::4].copy())
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Compare methods")
    widget.methods.value, widget.n_clusters.value, widget.truth.value = ["kmeans", "fcm"], "3-4", truth
    press_run(widget)
    view = viewer.window.dock_widgets[comparison_view.DOCK_NAME]
    expected = pc.compare(image, ["kmeans", "fcm"], [3, 4], truth.data)
    headings = [view.table.horizontalHeaderItem(column).text() for column in range(view.table.columnCount())]
    dice, mse = ([view.table.item(row, headings.index(name)) for row in range(4)] for name in ("Dice 2 ↑", "MSE ↓"))
    assert [float(item.text()) for item in dice] == pytest.approx(expected["dice_2"], abs=1e-4)
    assert [item.background().style() != Qt.BrushStyle.NoBrush for item in mse] == [True, False] * 2

    view.sheet.itemClicked.emit(view.sheet.item(3))
    qtbot.waitUntil(lambda: len(viewer.layers) == 3, timeout=60_000)
    np.testing.assert_array_equal(viewer.layers[-1].data, pc.segment(image, "fcm", 4).labels)

    viewer.add_image(image[:99])
    widget.all_images.value = True
    press_run(widget)
    assert "belongs to one image" in widget.message
    widget.truth.value = None
    press_run(widget)
    assert "mean over 2 images" in view.notes.text()
