"""A third analysis, declared in this one file, works through every interface."""

import json
import pickle
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
from annotated_types import Ge
from PIL import Image
from scipy import ndimage
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.cli import app
from napari_pixelclust.gui.dock.panel import DOCK_NAME
from napari_pixelclust.gui.plugin.manifest import manifest_text
from napari_pixelclust.gui.widgets import analysis_widgets
from napari_pixelclust.smears import registry
from napari_pixelclust.smears.analysis import Analysis, Objects
from napari_pixelclust.smears.imaging.units import object_table
from napari_pixelclust.smears.presentation import Outlines, PixelClass, Presentation
from napari_pixelclust.smears.result import Detections, Findings
from napari_pixelclust.smears.verdicts import Verdict


def count_yeast(image, *, budding_area: Annotated[int, Ge(1), "A cell of this many pixels is budding."] = 100):
    """Count yeast cells, and mark the budding ones."""
    return YEAST.analyze(image, budding_area=budding_area)


def detect(image, settings):
    dark = pc.segment(image, n_clusters=2).labels == 1
    cells, count = ndimage.label(dark)
    budding = np.bincount(cells.ravel())[1:] >= settings["budding_area"]
    calls = pd.DataFrame({"budding": budding, "confidence": 0.9}, range(1, count + 1))
    return Detections({"classes": dark.view(np.uint8), "cells": cells}, {"table": calls}, Findings({"size_px": 8.0}))


def measure(detections, unit):
    calls = detections.calls["table"]
    return {"table": object_table(detections.labels["cells"], calls.index, unit).join(calls, on="label")}


def summarize(table, findings):
    return {"cells": len(table), "budding_cells": int(table["budding"].sum()), **findings.figures, "notes": []}


YEAST = Analysis(
    name="yeast",
    title="Yeast",
    function=count_yeast,
    detect=detect,
    measure=measure,
    summarize=summarize,
    objects=(Objects("cells", "cell"),),
    default_calls={"budding": False, "confidence": 1.0},
    verdicts=(Verdict("budding", "B", {"budding": True}), Verdict("single", "O", {"budding": False})),
    diameter="size_px",
    side_by_side="^budding",
    presentation=Presentation(
        classes=(PixelClass("yeast", "#ff00ff88"),),
        outlines={"cells": Outlines("cells", lambda table, _: np.where(table["budding"], "#ffee00", "#009e73"))},
        headline=lambda summary: f"{summary['budding_cells']} of {summary['cells']} are budding",
        figures={"budding_cells": "Budding cells"},
        ringed="budding",
    ),
)


@pytest.fixture
def image(monkeypatch):
    """Cells of 64, 64 and 144 pixels. The analysis is declared for one test at a time."""
    monkeypatch.setattr(registry, "_declared", {name: registry.ANALYSES[name] for name in registry.ANALYSES})
    registry.declare(YEAST)
    image = np.full((60, 80), 220, np.uint8)
    image[5:13, 5:13] = image[5:13, 40:48] = image[30:42, 20:32] = 40
    return image


def test_from_python(image):
    result = pickle.loads(pickle.dumps(count_yeast(image)))
    assert result.table["area_px"].tolist() == [64, 64, 144]
    assert (result.summary["budding_cells"], result.cells.max()) == (1, 3)
    with pytest.raises(pc.InputError, match="budding_area"):
        count_yeast(image, budding_area=0)


def test_from_the_command_line(image, tmp_path):
    Image.fromarray(image).save(tmp_path / "a.png")
    run = CliRunner().invoke(app, ["yeast", str(tmp_path / "a.png"), "--out", str(tmp_path), "--budding-area", "50"])
    assert run.exit_code == 0, run.output
    assert pd.read_csv(tmp_path / "summary.csv")["budding_cells"].tolist() == [3]
    assert "Count yeast cells" in CliRunner().invoke(app, ["--help"]).output


def test_in_a_batch(image, tmp_path):
    Image.fromarray(image).save(tmp_path / "a.png")
    summary = pc.run_batch(tmp_path / "a.png", pc.Recipe("yeast"), out := tmp_path / "out", outlines=True)
    assert summary["budding_cells"].tolist() == [1]
    assert pc.read_image(out / "a.png.cells.tif").data.max() == len(pd.read_csv(out / "a.png.cells.csv")) == 3
    features = json.loads((out / "a.png.outlines.geojson").read_bytes())["features"]
    assert [each["properties"]["classification"]["name"] for each in features] == [*["single cell"] * 2, "budding cell"]
    assert "Budding cells" in (out / "report.html").read_text("utf-8")


def test_in_a_widget(image, make_napari_viewer, qtbot, tmp_path):
    assert "napari_pixelclust.gui.widgets.analysis_widgets:yeast" in manifest_text()
    viewer = make_napari_viewer(show=True)
    viewer.add_image(image, name="dish")
    widget = analysis_widgets.yeast(viewer)
    viewer.window.add_dock_widget(widget)
    widget.budding_area.value = 200
    widget.run.native.click()
    qtbot.waitUntil(lambda: widget.run.enabled, timeout=120_000)
    assert [layer.name for layer in viewer.layers] == ["dish", "dish classes", "dish cells", "dish budding"]
    view = viewer.window.dock_widgets[DOCK_NAME].analyses["yeast"]
    assert view.headline.text() == "0 of 3 are budding"
    view.gallery.select(2)
    view.gallery.buttons["budding"].click()
    viewer.layers["dish cells"].fill((8, 8), 0)
    qtbot.waitUntil(lambda: view.headline.text() == "1 of 2 are budding", timeout=120_000)
    pc.save_analysis(viewer.layers, path := tmp_path / "dish.pixelclust.zip")
    assert pc.open_runs(path)[0].result().table["budding"].tolist() == [True, False]
