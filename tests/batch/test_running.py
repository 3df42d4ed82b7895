import errno
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import slides
import tifffile
from PIL import Image
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.batch import jobs
from napari_pixelclust.batch.workers import map_unordered
from napari_pixelclust.cli import app
from napari_pixelclust.core.progress import reporting_to


def stamps(folder="out"):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).glob("*.labels.tif")}


def test_folders_as_people_have_them(put):
    put("in/a.png", "in/a.tif", "in/b [1]/a.tif", "in/f10.png", "in/f2.png", "in/É x.JPG")
    for clutter in ("Thumbs.db", "._a.png", "notes.txt"):
        Path("in", clutter).write_text("x")
    names = [str(Path("in", name)) for name in ("a.png", "a.tif", "b [1]/a.tif", "f2.png", "f10.png", "É x.JPG")]
    for out in ("in/results", "in/results", "in", "in"):
        summary = pc.run_batch("in", pc.Recipe(), out)
        assert (summary["file"].tolist(), set(summary["status"])) == (names, {"ok"})
    assert Path("in/results/b [1]/a.tif.labels.tif").exists()
    assert pc.run_batch("in/**/*.jpg", pc.Recipe(), "out")["file"].tolist() == names[-1:]
    assert pc.run_batch("in/b [1]", pc.Recipe(), "out")["file"].tolist() == names[2:3]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"inputs": "*.svs"}, "no image"),
        ({"inputs": []}, "no image"),
        ({"inputs": ["typo", "typo.png"]}, "typo does not exist"),
        ({"recipe": "none.json"}, "Cannot load the recipe"),
        ({"recipe": {"task": "auto"}}, "recipe must be"),
        ({"workers": 0}, "workers"),
        ({"client": "somewhere"}, "client"),
        ({"out_dir": "a.png"}, "is a file"),
        ({"recipe": pc.Recipe("malaria"), "shared": True}, "shared"),
    ],
)
def test_mistakes_are_refused_before_any_writing(put, change, words):
    put("a.png")
    with pytest.raises(pc.InputError, match=words):
        pc.run_batch(**{"inputs": "a.png", "recipe": pc.Recipe(), "out_dir": "out"} | change)
    assert not Path("out").exists()


def test_a_recipe_that_a_person_saved_is_not_overwritten(put):
    put("a.png")
    pc.Recipe("okm").save("recipe.json")
    before = Path("recipe.json").read_bytes()
    pc.run_batch("a.png", "recipe.json", ".")
    assert Path("recipe.json").read_bytes() == before
    pc.run_batch("a.png", pc.Recipe(), ".")
    assert [path.read_bytes() for path in Path().glob("set-aside_*/recipe.json")] == [before]


def test_only_what_changed_is_done_again(put):
    put("in/a.bmp", "in/b.bmp", "in/c.bmp")
    pc.run_batch("in", pc.Recipe(), "out", objects=True)
    before, state = stamps(), Path("in/a.bmp").stat()
    Path("in/a.bmp").write_bytes(Path("in/c.bmp").read_bytes())
    os.utime("in/a.bmp", ns=(state.st_atime_ns, state.st_mtime_ns))  # the same size and time
    Path("out/b.bmp.model.json").unlink()
    pc.run_batch("in", "out/recipe.json", "out", objects=True)
    assert [name for name, stamp in sorted(stamps().items()) if stamp == before[name]] == ["c.bmp.labels.tif"]
    assert pc.run_batch("in", pc.Recipe(options={"n_clusters": 2}), "out")["clusters"].tolist() == [2] * 3
    assert not Path("out/a.bmp.objects.csv").exists()
    stored = json.loads(Path("out/recipe.json").read_text())
    assert (stored["options"]["seed"], stored["versions"]["numpy"]) == (0, np.__version__)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_killed_batch_resumes_to_the_same_outputs(put, stop, status):
    put(*(f"in/{number}.png" for number in range(60)))
    arguments = ["segment", "in", "--no-metrics", "--out"]
    command = [Path(sys.executable).with_name("pixelclust"), *arguments, "out", "--workers", "2"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while len(stamps()) < 5 and process.poll() is None:
            time.sleep(0.002)
        children = psutil.Process(process.pid).children()
        process.send_signal(getattr(signal, stop))
        errors = process.stderr.read()  # ends when the workers have ended too
    assert (process.returncode, bool(children)) == (status, True), errors
    assert stop == "SIGKILL" or b"Traceback" not in errors
    before = stamps()
    assert len(before) < 60
    for out in ("out", "whole"):
        assert CliRunner().invoke(app, [*arguments, out]).exit_code == 0
    resumed, whole = (
        {path.relative_to(out): path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}
        for out in ("out", "whole")
    )
    assert resumed == whole
    assert len(before.items() & stamps().items()) >= 4


def test_a_full_disk_and_cancel_stop_the_batch_and_it_resumes(put, monkeypatch):
    put("in/a.png", "in/b.png", "in/c.png")
    write = jobs.write_overlay

    def fill(overlay, path):
        if Path("out/a.png.overlay.png").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        write(overlay, path)

    def cancel(stage, fraction):
        if fraction and fraction > 0.5:
            raise LookupError

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "write_overlay", fill)
        with pytest.raises(OSError, match="is full"):
            pc.run_batch("in", pc.Recipe(), "out")
    assert len(pd.read_csv("out/summary.csv")) == 1
    with reporting_to(cancel), pytest.raises(LookupError):
        pc.run_batch("in", pc.Recipe(), "out")
    assert len(pd.read_csv("out/summary.csv")) == 2
    assert pc.run_batch("in", pc.Recipe(), "out")["status"].tolist() == ["ok"] * 3


def test_an_item_that_kills_its_process_fails_alone(tmp_path):
    parent, mark = os.getpid(), tmp_path / "guilty"

    def work(item):
        if os.getpid() == parent:
            time.sleep(0 if mark.exists() else 0.02)
        elif not mark.exists() or mark.read_text() == str(item):
            mark.write_text(str(item))
            os._exit(1)
        return item

    answers = dict(map_unordered(work, range(2000), 2, lambda: None))
    assert answers == {item: item for item in range(2000)} | {int(mark.read_text()): None}


def test_a_shared_model_is_the_fit_to_all_pixels(tmp_path, rng):
    images = [rng.normal(level, 9, (40, 50 + level)).clip(0, 255).astype(np.uint8) for level in (30, 120, 200)]
    for number, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    Image.fromarray(np.dstack([images[0]] * 3)).save(tmp_path / "colour.png")
    summary = pc.run_batch(tmp_path, pc.Recipe(), tmp_path / "out", shared=True)
    assert summary["status"].tolist() == ["ok", "ok", "ok", "failed"]
    np.testing.assert_allclose(
        pc.load_recipe(tmp_path / "out/recipe.json").model.centers.ravel(), [i.mean() for i in images]
    )
    assert [np.unique(tifffile.imread(tmp_path / f"out/{n}.png.labels.tif")).tolist() for n in range(3)] == [
        [1],
        [2],
        [3],
    ]


@pytest.mark.parametrize("name", ["hmrf_em", "spatial_fcm", "level_set", "pam", "two_phase", "mean_shift"])
def test_a_shared_model_of_other_kinds_of_method(put, name):
    put("in/a.png", "in/b.png")
    pc.run_batch("in", pc.Recipe(name, {"smoothing": 0.5}), "out", shared=True, metrics=False)
    labels = tifffile.imread("out/b.png.labels.tif")
    np.testing.assert_array_equal(labels, pc.load_model("out/a.png.model.json").predict(pc.read_image("in/b.png")))
    assert labels.max() > labels.min() > 0


@pytest.mark.skipif(sys.platform == "win32", reason="such names cannot be made there")
def test_names_stay_text(put):
    put("in/<img src=x>/=a.png", "in/b.png")
    pc.Recipe(class_names={1: "=<script>1"}).save("r.json")
    assert CliRunner().invoke(app, ["run", "r.json", "in", "--out", "out", "--objects"]).exit_code == 0
    page = Path("out/report.html").read_text("utf-8")
    assert "&lt;img src=x&gt;/=a.png" in page
    assert "=&lt;script&gt;1" in page
    assert "<script" not in page
    for table in ("clusters", "objects"):
        assert pd.read_csv(f"out/b.png.{table}.csv")["class"][0] == "'=<script>1"


def test_one_image_unlike_many_equal_ones_is_flagged(tmp_path):
    for number in range(12):
        bands = np.repeat(np.uint8([20, 200]), [30, 10] if number else [10, 30]) * np.ones((40, 1), np.uint8)
        bands[0, 0] += number
        Image.fromarray(bands).save(tmp_path / f"{number}.png")
    pc.run_batch(tmp_path, pc.Recipe("kmeans", {"n_clusters": 2}), tmp_path / "out", metrics=False)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert re.findall(r">([^<>]*)</a></td><td>Far from the rest", page) == ["0.png"]


def test_the_report_pools_by_folder(film, tmp_path):
    fields = {"one/a.png": film.image[:400], "one/b.png": film.image[400:], "two/a.png": film.image[:, :500]}
    for name, field in fields.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(field).save(tmp_path / name)
    counts = pc.run_batch(tmp_path, pc.Recipe("malaria"), tmp_path / "out")["red_cells"]
    page = (tmp_path / "out/report.html").read_text("utf-8").replace(' class="number"', "").replace("\n", "")
    assert re.search(f"<td>one</td><td[^<]* of {counts[0] + counts[1]} red cells[^<]*</td><td[^<]*>2 field", page)
    assert re.search(f"<td>two</td><td[^<]* of {counts[2]} red cells[^<]*</td><td[^<]*>1 field", page)


def test_frames_share_a_model_and_regions_do_not_cross_time(tmp_path):
    frames = np.zeros((3, 20, 30), np.uint8)
    frames[:2, 5:9, 10:20] = 200
    described = {"resolution": (2, 4), "metadata": {"axes": "TYX", "unit": "um"}}
    tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, **described)
    pc.run_batch(tmp_path / "a.tif", pc.Recipe(), tmp_path / "out", objects=True)
    labels, table = pc.read_image(tmp_path / "out/a.tif.labels.tif"), pd.read_csv(tmp_path / "out/a.tif.objects.csv")
    assert (labels.axes, labels.pixel_size) == ("TYX", {"Y": 0.25, "X": 0.5})
    bright = table[table["label"] == 2]
    assert bright[["t", "y", "x", "area_um2"]].to_numpy().tolist() == [[0, 6.5, 14.5, 5], [1, 6.5, 14.5, 5]]


@pytest.mark.parametrize("n_clusters", [None, 5])
def test_a_steered_recipe_is_reported_by_its_classes(tmp_path, rare, n_clusters):
    image, truth, strokes = rare
    Image.fromarray(image).save(tmp_path / "a.png")
    result = pc.segment(image, n_clusters=n_clusters, scribbles=strokes)
    pc.Recipe.of(result, {1: "glass", 7: "parasite"}).save(tmp_path / "r.json")
    row = pc.run_batch(tmp_path / "a.png", tmp_path / "r.json", tmp_path / "out", outlines=True).iloc[0]
    shares = row[["glass_percent", "label_2_percent", "parasite_percent"]].tolist()
    assert shares == pytest.approx([100 * (truth == label).mean() for label in (1, 2, 7)], abs=0.05)
    assert row["steered_by"] == "strokes"
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all(words in page for words in ("painted strokes", "parasite, %", "Label 2, %"))
    features = json.loads((tmp_path / "out/a.png.outlines.geojson").read_text())["features"]
    colors = {(one := feature["properties"]["classification"])["name"]: one["color"] for feature in features}
    assert (colors["glass"], set(colors)) == ([0, 114, 178], {"glass", "label 2", "parasite"})


def test_a_steered_recipe_of_the_first_release_is_known_as_one(rare):
    content = pc.Recipe.of(pc.segment(rare[0], scribbles=rare[2])).content()
    del content["model"]["steered"]
    assert pc.Recipe.from_content(content).is_steered
    assert not pc.Recipe.of(pc.segment(rare[0])).is_steered


def test_outlines_count_from_the_corner_of_a_slide_s_bounds(tmp_path, film):
    slides.leica(tmp_path / "a.scn", film.image[:320, :384])
    pc.run_batch(tmp_path / "a.scn", pc.Recipe("malaria"), tmp_path / "out", outlines=True)
    features = json.loads((tmp_path / "out/a.scn.outlines.geojson").read_text())["features"]
    classes = [feature["properties"]["classification"] for feature in features]
    assert all(len(one["color"]) == 3 for one in classes)
    cells = [one["geometry"] for one in features if one["properties"]["classification"]["name"] == "red cell"]
    middles = np.array([np.mean(one["coordinates"][0], axis=0) for one in cells if one["type"] == "Polygon"], int)
    assert (film.cells[middles[:, 1], middles[:, 0]] > 0).mean() > 0.9


def test_a_dicom_series_is_one_row(tmp_path, film):
    for name, step, series in (("a", 2, "2.25.1"), ("b", 1, "2.25.1"), ("c", 1, "2.25.2")):
        slides.dicom(tmp_path / f"{name}.dcm", film.image[:64:step, :64:step], series=series)
    summary = pc.run_batch(tmp_path, pc.Recipe(), tmp_path / "out")
    assert [(Path(row.file).name, row.status) for row in summary.itertuples()] == [("a.dcm", "ok"), ("c.dcm", "ok")]
