import numpy as np
import pytest

import napari_pixelclust as pc
from napari_pixelclust.gui.results.link import link_of


@pytest.mark.parametrize(
    ("order", "labels", "plane"),
    [((3, 1, 2), None, None), ((0, 3, 1, 2), None, 1), ((3, 0, 1, 2), "czyx", None), ((0, 1, 2, 3), "zyx", 1)],
    ids=["CYX", "ZCYX", "CZYX", "ZYXS"],
)
def test_colour_as_channels_and_focal_planes(viewer, qtbot, film, tmp_path, order, labels, plane):
    image = film.image[:400, :500]
    stack = np.stack([image // 2 if plane else image, image])
    data = stack.transpose(order) if 0 in order else image.transpose(2, 0, 1)
    layer = viewer.add_image(data, axis_labels=labels and list(labels))
    layer.scale = (*layer.scale[:-2], 0.5, 0.25)
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Malaria thin film")
    assert widget.plane.value is None
    widget.plane.value = plane
    widget.run.native.click()
    qtbot.waitUntil(lambda: widget.run.enabled, timeout=120_000)
    assert len(viewer.layers) > 1, widget.message
    layer.translate = (*layer.translate[:-2], 7, 9)

    pc.save_analysis(viewer.layers, tmp_path / "a.pixelclust.zip")
    for layers in (viewer.layers, pc.open_analysis(tmp_path / "a.pixelclust.zip")):
        np.testing.assert_array_equal(layers[1].data, pc.analyze_malaria(image).classes)
        np.testing.assert_array_equal(layers[1].extent.world, layer.extent.world[:, -2:])
        np.testing.assert_array_equal(link_of(layers[1]).shown.review.image, image)
