"""Time the thesis's methods, each feature and interface on an RGB image. The widget needs a display (try xvfb-run)."""

import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import napari
from common import fastest, images_from_arguments, table_row
from PIL import Image
from qtpy.QtWidgets import QApplication

import napari_pixelclust as pc
from napari_pixelclust.comparison.trials import THESIS_METHODS
from napari_pixelclust.gui.runs import report_of
from napari_pixelclust.pixels.features import FEATURES


def milliseconds(work, image):
    work(image)
    return f"{fastest(work, image, seconds=0.3)[0] * 1e3:.1f}"


def through_widget(image):
    """Seconds from the click to the layer, and to its metrics."""
    viewer = napari.Viewer()
    viewer.add_image(image)
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Automatic clustering")
    times = []
    for _ in range(5):
        QApplication.processEvents()
        layers, start, marks = len(viewer.layers), time.perf_counter(), []
        widget.run.native.click()
        for done in (lambda n=layers: len(viewer.layers) > n, lambda: not report_of(viewer.layers[-1]).pending):
            while not done():
                QApplication.processEvents()
                time.sleep(0.001)
            marks.append(time.perf_counter() - start)
        times.append(marks)
    viewer.close()
    return min(times)


def comparing_in_widget(image):
    """Seconds from the click to the table and thumbnails."""
    viewer = napari.Viewer()
    viewer.add_image(image)
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Compare methods")

    def run(_):
        widget.run.native.click()
        while not widget.run.enabled:
            QApplication.processEvents()
            time.sleep(0.001)

    seconds = fastest(run, image, seconds=4)[0]
    viewer.close()
    return seconds


def through_command(image, *flags, verb="segment"):
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(image).save(path := Path(folder, "image.png"), compress_level=1)
        command = [Path(sys.executable).with_name("pixelclust"), verb, path, "--out", folder, *flags]
        return fastest(lambda _: subprocess.run(command, check=True, capture_output=True), image, seconds=3)[0]


for name, image in images_from_arguments(__doc__).items():
    print(f"\n{name}, {image.shape[1]} × {image.shape[0]}, in ms\n")
    table_row("Method", "3 clusters", "8 clusters", "32 clusters", header=True)
    for method in ("auto", *THESIS_METHODS):
        runs = (functools.partial(pc.segment, method=method, n_clusters=k) for k in (3, 8, 32))
        table_row(f"`{method}`", *(milliseconds(run, image) for run in runs))
    print()
    table_row(*(f"`{features}`" for features in FEATURES), header=True)
    table_row(*(milliseconds(functools.partial(pc.segment, features=features), image) for features in FEATURES))
    print()
    result, (to_layer, to_metrics) = pc.segment(image), through_widget(image)
    table_row("Step", "ms", header=True)
    table_row("`result.metrics()`, all twelve", milliseconds(lambda _, result=result: result.metrics(), image))
    table_row("Widget, click to layer", f"{to_layer * 1e3:.0f}")
    table_row("Widget, click to metrics", f"{to_metrics * 1e3:.0f}")
    table_row("Command line, one PNG, whole process", f"{through_command(image) * 1e3:.0f}")
    table_row("The same with `--no-metrics`", f"{through_command(image, '--no-metrics') * 1e3:.0f}")
    table_row("Comparing ten methods, in the widget", f"{comparing_in_widget(image) * 1e3:.0f}")
    table_row("Comparing ten methods, whole process", f"{through_command(image, verb='compare') * 1e3:.0f}")
