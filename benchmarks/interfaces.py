"""Time every method and analysis through Python, its widget and the command. It needs a display (try xvfb-run)."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
import tifffile
from qtpy.QtWidgets import QApplication

import napari_pixelclust as pc
from benchmarks.common import fastest, images_from_arguments, inputs_from, table_row
from napari_pixelclust.algorithms.registry import registry
from napari_pixelclust.smears.registry import ANALYSES

TITLES = {name: task.title for name, task in {**ANALYSES, **registry()}.items()} | {"compare": "Compare methods"}


def in_python(task, image):
    work = pc.compare if task == "compare" else pc.Recipe(task).apply
    work(image)
    return fastest(work, image, 0.2, rest=0)[0]


def in_widget(viewer, task):
    """From the click until the layer is drawn; when comparing, until the table is."""
    dock, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", TITLES[task])
    times = []
    for _ in range(3):
        settle(0.25)
        start = time.perf_counter()
        widget.run.native.click()
        while not widget.run.enabled if task == "compare" else len(viewer.layers) == 1:
            settle(0)
        settle(0)
        times.append(time.perf_counter() - start)
        while not widget.run.enabled:
            settle(0)
        del viewer.layers[1:]
    viewer.window.remove_dock_widget(dock)
    return min(times)


def settle(seconds):
    end = time.perf_counter() + seconds
    while True:
        QApplication.processEvents()
        time.sleep(0.001)
        if time.perf_counter() > end:
            return


def as_command(task, path):
    """The whole process. Each run has a new folder, or it would find the work done."""
    words = ["segment", "--method", task] if task in registry() else [task]

    def run(_):
        with tempfile.TemporaryDirectory() as out:
            command = [Path(sys.executable).with_name("pixelclust"), *words, path, "--out", out]
            subprocess.run(command, check=True, capture_output=True)

    return min(fastest(run, np.empty(0), 0, rest=0)[0] for _ in range(2))


def cases(rgb):
    yield "field", rgb, TITLES
    yield "256 × 256", rgb[:256, :256], ["auto"]
    yield "tenfold", np.tile(rgb, (2, 5, 1)), ["auto"]
    yield "volume", np.stack([inputs_from(rgb[z : z + 512, :512])[0][..., 0] for z in range(32)]), ["auto", "hmrf_em"]


for name, rgb in images_from_arguments(__doc__).items():
    print(f"\n{name}, {rgb.shape[1]} × {rgb.shape[0]}, in ms\n")
    table_row("Task", "Input", "Python", "Widget", "Command", header=True)
    viewer = napari.Viewer()
    for kind, image, tasks in cases(rgb):
        viewer.layers.clear()
        viewer.add_image(image)
        with tempfile.TemporaryDirectory() as folder:
            tifffile.imwrite(path := Path(folder, "image.tif"), image)
            for task in tasks:
                times = in_python(task, image), in_widget(viewer, task), as_command(task, path)
                table_row(task, kind, *(f"{seconds * 1e3:.0f}" for seconds in times))
    viewer.close()
