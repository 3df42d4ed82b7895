import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tifffile
import typer.core
from PIL import Image
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.cli import app, main


def pixelclust(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


@pytest.fixture
def image(film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(film.image[:200, :300]).save("a.png")
    return film.image[:200, :300]


def test_segment_writes_what_python_gives(image):
    flags = "--method mkm --n-clusters 4 --features lab --no-refine --init spread"
    run = pixelclust("segment", "a.png", "--out", "out", *flags.split())
    expected = pc.segment(image, "mkm", 4, features="lab", refine=False, init="spread")
    assert run.exit_code == 0
    np.testing.assert_array_equal(tifffile.imread("out/a.png.labels.tif"), expected.labels)
    np.testing.assert_array_equal(pc.load_model("out/a.png.model.json").centers, expected.centers)
    overlay = pc.read_image("out/a.png.overlay.png").data
    assert (np.diff(overlay[expected.labels == 1].astype(int)) > 0).all()  # blue
    row = pd.read_csv("out/summary.csv").iloc[0]
    assert (row["file"], row["status"], row["vxb_kind"]) == ("a.png", "ok", "hard")
    assert row["q"] == pytest.approx(expected.metrics()["q"])


def test_a_bad_file_fails_alone_and_names_stay_apart_and_inert(image, tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "=1+1.png").write_text("not an image")
    tifffile.imwrite("a.tif", np.stack([image[..., 0]] * 5))
    Image.fromarray(image).save("b/a.png")
    run = pixelclust("segment", "=1+1.png", "a.png", "a.tif", "b/a.png", "--out", "out", "--no-metrics")
    summary = pd.read_csv("out/summary.csv")
    assert run.exit_code == 1
    assert summary["status"].tolist() == ["failed", "ok", "ok", "ok"]
    assert summary["file"][0] == "'=1+1.png"
    assert "Cannot read" in summary["reason"][0]
    assert len(list(tmp_path.glob("out/**/*.labels.tif"))) == 3


def test_an_input_is_never_overwritten(image, tmp_path):
    Image.fromarray(image).save("a.png.overlay.png")
    run = pixelclust("segment", "a.png", "a.png.overlay.png", "--out", ".")
    assert run.exit_code == 2
    np.testing.assert_array_equal(pc.read_image("a.png.overlay.png").data, image)


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--method fmc", "Did you mean 'fcm'"), ("--m 2", "Unknown option of auto"), ("--channel-axis x", "whole number")],
)
def test_a_mistake_is_one_line(image, tmp_path, flags, message):
    run = pixelclust("segment", "a.png", "--out", "out", *flags.split())
    assert (run.exit_code, run.output.count("\n")) == (2, 1)
    assert message in run.output
    assert not (tmp_path / "out").exists()


def test_methods_lists_them_all():
    assert set(pc.methods()) <= set(pixelclust("methods").output.split())


def test_malaria_writes_tables_and_pools_the_fields(image, film):
    Image.fromarray(film.image).save("b.png")
    Image.new("RGB", (90, 90), (230, 225, 220)).save("glass.png")
    run = pixelclust("malaria", "a.png", "b.png", "glass.png", "--out", "out", "--pixel-size", "0.2")
    films = [pc.analyze_malaria(field, pixel_size=0.2) for field in (image, film.image)]
    assert run.exit_code == 0
    assert films[0].summary["red_cells"] > 0
    assert f"of {films[1].summary['red_cells']} red cells" in run.output  # a.png is a corner of b.png
    pd.testing.assert_frame_equal(pd.read_csv("out/b.png.cells.csv", keep_default_na=False), films[1].table)
    assert list(pd.read_csv("out/glass.png.cells.csv")) == list(films[1].table)
    np.testing.assert_array_equal(tifffile.imread("out/b.png.classes.tif"), films[1].classes)


@pytest.mark.parametrize(("flags", "state"), [([], None), (["--single-cell"], True), (["--no-single-cell"], False)])
def test_single_cell_has_three_states(image, flags, state):
    assert pixelclust("malaria", "a.png", "--out", "out", *flags).exit_code == 0
    assert pc.load_recipe("out/recipe.json").options["single_cell"] is state


def test_choosing_and_steps_are_flags(image):
    flags = "--n-clusters auto --max-clusters 5 --smoothing 1 --min-region 9 --illumination"
    assert pixelclust("segment", "a.png", "--out", "out", *flags.split()).exit_code == 0
    expected = pc.segment(image, n_clusters="auto", max_clusters=5, smoothing=1, min_region=9, illumination=True)
    np.testing.assert_array_equal(tifffile.imread("out/a.png.labels.tif"), expected.labels)
    assert pd.read_csv("out/summary.csv")["clusters"][0] == len(expected.centers)


def test_compare_averages_the_files_that_open(image, film, tmp_path):
    images, truths = [image, film.image[200:400, :300]], [film.classes[:200, :300], film.classes[200:400, :300]]
    for name, picture in {"b.png": images[1], "ta.png": truths[0], "tb.png": truths[1]}.items():
        Image.fromarray(picture).save(name)
    flags = "--truth ta.png --truth ta.png --truth tb.png --methods kmeans,fcm --n-clusters 3-4 --m 1.5 --out out"
    run = pixelclust("compare", "a.png", "missing.png", "b.png", *flags.split())
    expected, table = pc.compare(images, ["kmeans", "fcm"], [3, 4], truths, m=1.5), pd.read_csv("out/comparison.csv")
    assert run.exit_code == 1
    pd.testing.assert_frame_equal(table[["method", "mse", "ari"]], expected[["method", "mse", "ari"]])
    assert f"{expected['mse'][0]:.5g}*" in run.output
    assert pc.read_image("out/b.png.comparison.png").data.shape[1] > 4 * 200

    before = set(tmp_path.iterdir())
    assert "orfcm" in pixelclust("compare", "a.png").output
    assert set(tmp_path.iterdir()) == before
    for mistake in ("--n-clusters x", "--truth ta.png --truth tb.png", "--methods fmc"):
        assert pixelclust("compare", "a.png", *mistake.split()).exit_code == 2


def test_compare_goes_on_after_an_unexpected_error(image, monkeypatch):
    Image.fromarray(image).save("b.png")
    monkeypatch.setattr(
        "napari_pixelclust.batch.comparing.read_image", lambda file: 1 / 0 if file.stem == "a" else pc.read_image(file)
    )
    assert pixelclust("compare", "a.png", "b.png", "--methods", "kmeans", "--out", "out").exit_code == 1
    assert pd.read_csv("out/summary.csv")["status"].tolist() == ["failed", "ok"]


def test_cervical_writes_labels_and_a_table(image, pap):
    Image.fromarray(pap.image).save("b.png")
    run = pixelclust("cervical", "b.png", "--out", "out", "--nucleus-diameter", "18")
    smear = pc.analyze_cervical(pap.image, nucleus_diameter=18)
    assert run.exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("out/b.png.cells.csv"), smear.table)
    np.testing.assert_array_equal(tifffile.imread("out/b.png.nuclei.tif"), smear.nuclei)
    assert pd.read_csv("out/summary.csv")["epithelial_cells"][0] == smear.summary["epithelial_cells"]


def test_a_code_page_does_not_stop_a_batch(image):
    Path("a.png").rename("Łódź.png")
    command = [Path(sys.executable).with_name("pixelclust"), "segment", ".", "--out", "結果", "--no-metrics"]
    run = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert run.returncode == 0, run.stderr
    assert "\\u0141ód\\u017a.png" in run.stdout.decode("cp1252")


def test_on_windows_a_pattern_does_not_take_the_results(image, monkeypatch):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["pixelclust", "segment", "**/*.png", "--out", "out"])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer sets its own
    for _ in range(2):
        with pytest.raises(SystemExit):
            main()
    assert pd.read_csv("out/summary.csv")["file"].tolist() == ["a.png"]
