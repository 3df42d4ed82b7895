"""Time what a person waits for while annotating, and how long the window is frozen meanwhile. Needs a display."""

import time

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

import napari_pixelclust as pc
from benchmarks.common import table_row
from napari_pixelclust.gui.results.link import link_of

SHAPE, REPEATS = (1944, 2592), 20


def timed(action, is_busy):
    """Milliseconds until the answer is in the layer or the dock, and the longest gap between turns of the loop."""
    loop, timer, ticks, done = QEventLoop(), QTimer(), [time.perf_counter()], []

    def tick():
        ticks.append(time.perf_counter())
        if not done and not is_busy():
            done.append(ticks[-1])
        if done and ticks[-1] > done[0] + 0.25:  # the redraw that follows counts as a stall too
            loop.quit()

    action()
    timer.timeout.connect(tick)
    timer.start(1)
    loop.exec()
    timer.stop()
    return 1e3 * (done[0] - ticks[0]), 1e3 * np.diff(ticks).max()


def report(name, action, is_busy):
    waits, stalls = np.transpose([timed(action, is_busy) for _ in range(REPEATS + 2)][2:])
    table_row(name, *(f"{np.median(values):.0f} / {values.max():.0f}" for values in (waits, stalls)))


def somewhere(mask):
    places = np.argwhere(mask[::7, ::7]) * 7
    return places[random.integers(len(places))]


if __name__ == "__main__":
    random, viewer, film = np.random.default_rng(0), napari.Viewer(), pc.synthetic_thin_film(SHAPE)
    viewer.window.resize(1366, 768)
    image = viewer.add_image(film.image)
    table_row(
        "Action on 5 megapixels of colour", "Wait, ms: median / worst", "Longest stall, ms: median / worst", header=True
    )
    report("napari's own redraw, for comparison", image.refresh, lambda: False)

    widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Annotate")[1]
    scribbles = viewer.layers[-1]
    scribbles.brush_size = 4

    def stroke():
        kind = int(random.integers(3))
        scribbles.paint(somewhere(film.classes == kind), kind + 1)

    for kind in range(3):
        scribbles.paint(somewhere(film.classes == kind), kind + 1)
    report("A stroke, to the new preview", stroke, lambda: widget.previewing)
    widget.preview.value = False

    layer = pc.segment_layer(image, viewer=viewer, scribbles=scribbles)
    report(
        "A stroke on a clustering, to its twelve metrics",
        lambda: layer.paint(somewhere(layer.data == 2), 1),
        lambda: link_of(layer).shown.measuring.busy,
    )
    viewer.layers.remove(layer)
    viewer.layers.remove(scribbles)

    run = link_of(pc.analyze_layer(image, "malaria", viewer)[0]).shown
    gallery = viewer.window.dock_widgets["Metrics (napari-pixelclust)"].analyses["malaria"].gallery
    gallery.select(1)
    report(
        f"A verdict on one of {len(run.result.table):,} red cells, to the parasitaemia",
        gallery.buttons["infected"].click,
        lambda: run.measuring.busy,
    )
