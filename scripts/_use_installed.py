"""What `check-install` runs in its clean environment, in an empty folder."""

import platform
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import napari
import pandas as pd
import qtpy
from PIL import Image
from qtpy.QtWidgets import QApplication, QMenu

import napari_pixelclust as pc
from napari_pixelclust.gui.results.clustering_layers import report_of

PLUGIN = "napari-pixelclust"
FILM, PAP = pc.synthetic_thin_film(), pc.synthetic_pap_smear()


def use_the_command() -> None:
    for task, sample, column, truth in (
        ("segment", FILM, "clusters", 3),
        ("malaria", FILM, "infected_cells", pc.analyze_malaria(FILM.image).summary["infected_cells"]),
        ("cervical", PAP, "epithelial_cells", pc.analyze_cervical(PAP.image).summary["epithelial_cells"]),
    ):
        Image.fromarray(sample.image).save(f"{task}.tif", compression="tiff_lzw")
        subprocess.check_call([Path(sys.executable).with_name("pixelclust"), task, f"{task}.tif", "--out", task])
        assert pd.read_csv(f"{task}/summary.csv")[column][0] == truth > 0


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.01)


def run_from_the_menu(title: str, sample: str) -> napari.layers.Labels:
    errors = []
    viewer = napari.Viewer()
    sys.excepthook = lambda *error: (errors.append(error), sys.__excepthook__(*error))  # Qt swallows those of slots
    opened = len(viewer.open_sample(PLUGIN, sample))
    actions = [action for menu in viewer.window.plugins_menu.findChildren(QMenu) for action in menu.actions()]
    next(action for action in actions if action.text().startswith(title)).trigger()
    widget = next(widget for name, widget in viewer.window.dock_widgets.items() if name.startswith(title))
    widget.run.native.click()
    wait_until(lambda: widget.run.enabled)
    assert len(viewer.layers) > opened, widget.message
    labels = viewer.layers[opened]
    wait_until(lambda: not (report := report_of(labels)) or not report.pending)
    assert f"Metrics ({PLUGIN})" in viewer.window.dock_widgets
    viewer.close()
    assert not errors
    return labels


def use_napari() -> None:
    assert (run_from_the_menu("Malaria thin film", "thin_film").data == FILM.classes).mean() > 0.9
    assert (run_from_the_menu("Cervical cells", "pap_smear").data == PAP.classes).mean() > 0.9
    assert (run_from_the_menu("K-means (KM)", "pap_smear").data == pc.segment(PAP.image, "kmeans").labels).all()


assert Path(pc.__file__).is_relative_to(sys.prefix), pc.__file__
use_the_command()
use_napari()
libraries = (f"{name} {version(name)}" for name in ("napari", "numba", "numpy"))
print(f"It works on Python {platform.python_version()}, {qtpy.API_NAME} {qtpy.QT_VERSION}, {', '.join(libraries)}.")
