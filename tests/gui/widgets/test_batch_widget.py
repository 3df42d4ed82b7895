import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.cli import app
from napari_pixelclust.core import limits

PLUGIN = "napari-pixelclust"


def test_the_widget_cancels_and_resumes(viewer, qtbot, press_run, film, tmp_path):
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Batch")
    press_run(widget)
    assert widget.message == "Choose the images first."
    for number in range(40):
        Image.fromarray(film.image[number : number + 99, :99]).save(tmp_path / f"{number}.png")
    (tmp_path / "bad.png").write_text("x")
    widget.inputs.value, widget.out_dir.value, widget.n_clusters.value = tmp_path, tmp_path / "out", 4
    widget.run.native.click()
    widget.cancel.native.click()
    qtbot.waitUntil(lambda: widget.run.enabled, timeout=120_000)
    assert (widget.message, widget.report.enabled) == ("Cancelled.", False)
    press_run(widget)
    assert re.match(r"40 image\(s\) done;.* 1 failed. Cannot read", widget.message)
    expected = pc.segment(film.image[:99, :99], n_clusters=4).labels
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/0.png.labels.tif"), expected)

    pc.Recipe("okm").save(tmp_path / "r.json")
    widget.inputs.value, widget.recipe.value = tmp_path / "1.png", tmp_path / "r.json"
    press_run(widget)
    assert pd.read_csv(tmp_path / "out/summary.csv")["method"].tolist() == ["okm"]


@pytest.mark.parametrize("name", ["turned.jpg", "stack.tif", "slide.svs"])
def test_exported_labels_lie_on_their_image(viewer, film, tmp_path, monkeypatch, name):
    path, rgb, ending = tmp_path / name, film.image[:120], "tif"
    if name == "turned.jpg":
        (exif := Image.Exif())[274] = 6
        Image.fromarray(rgb).save(path, exif=exif)
    elif name == "stack.tif":
        metadata = {"axes": "ZCYX", "unit": "um", "spacing": 2}
        tifffile.imwrite(path, rgb[..., 0].reshape(3, 2, 20, -1), imagej=True, resolution=(4, 4), metadata=metadata)
    else:
        monkeypatch.setattr(limits, "LARGE_VALUES", 1 << 16)
        rgb, ending = np.tile(rgb, (1, 2, 1)), "ome.zarr"
        tifffile.imwrite(path, rgb, tile=(64, 64), description="Aperio \n|MPP = 0.25", metadata=None)
    pc.run_batch(path, pc.Recipe(), tmp_path / "out")
    (image,), (labels,) = (
        viewer.open(file, plugin=PLUGIN) for file in (path, tmp_path / f"out/{name}.labels.{ending}")
    )
    assert (type(labels).__name__, labels.multiscale) == ("Labels", name == "slide.svs")
    np.testing.assert_allclose(labels.extent.world, image.extent.world[:, -labels.ndim :])
    assert labels.units == image.units[-labels.ndim :]
    assert labels.scale[-1] == (1 if name == "turned.jpg" else 0.25)


def test_the_examples_run(viewer, tmp_path, monkeypatch):
    page = "".join((Path(__file__).parents[3] / f"docs/{name}.md").read_text("utf-8") for name in ("batch", "formats"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("napari.Viewer", lambda: viewer)
    monkeypatch.setattr("napari.run", lambda: None)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert set(names["summary"]["status"]) == {"ok"}
    assert [type(layer).__name__ for layer in viewer.layers] == ["Image", "Labels"]
    commands = re.findall(r"^pixelclust (.*)", page, re.MULTILINE)
    assert {CliRunner().invoke(app, shlex.split(command)).exit_code for command in commands} == {0}
