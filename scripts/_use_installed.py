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
from napari_pixelclust.gui.runs import report_of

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


def run_from_the_menu(viewer: napari.Viewer, title: str, sample: str) -> napari.layers.Labels:
    viewer.layers.clear()
    opened = len(viewer.open_sample(PLUGIN, sample))
    menu = viewer.window.plugins_menu
    actions = [action for submenu in menu.findChildren(QMenu) for action in submenu.actions()]
    next(action for action in actions if action.text().startswith(title)).trigger()
    widget = next(widget for name, widget in viewer.window.dock_widgets.items() if name.startswith(title))
    widget.run.native.click()
    wait_until(lambda: widget.run.enabled)
    assert len(viewer.layers) > opened, widget.message
    return viewer.layers[opened]


def use_napari() -> None:
    errors = []
    viewer = napari.Viewer()
    sys.excepthook = lambda *error: (errors.append(error), sys.__excepthook__(*error))  # Qt swallows those of slots
    for title, key, sample in (("Malaria thin film", "thin_film", FILM), ("Cervical cells", "pap_smear", PAP)):
        assert (run_from_the_menu(viewer, title, key).data == sample.classes).mean() > 0.9
    labels = run_from_the_menu(viewer, "K-means (KM)", "pap_smear")
    wait_until(lambda: not report_of(labels).pending)
    assert (labels.data == pc.segment(PAP.image, "kmeans").labels).all()
    viewer.close()
    assert not errors


assert Path(pc.__file__).is_relative_to(sys.prefix), pc.__file__
use_the_command()
use_napari()
libraries = (f"{name} {version(name)}" for name in ("napari", "numba", "numpy"))
print(f"It works on Python {platform.python_version()}, {qtpy.API_NAME} {qtpy.QT_VERSION}, {', '.join(libraries)}.")
