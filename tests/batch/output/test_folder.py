import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.batch import attempts, provenance
from napari_pixelclust.batch.output import records
from napari_pixelclust.batch.output.folder import list_records
from napari_pixelclust.cli import app

RELEASED = Path(__file__).parents[2] / "released/batch_1.tar.xz"
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")


def run(*words, command="segment", out="out"):
    flags = {"segment": ["--no-metrics"], "compare": ["--methods", "kmeans"]}.get(command, [])
    return CliRunner().invoke(app, [command, *words, "--out", out, *flags], catch_exceptions=False)


def contents(folder):
    """By name, without the records and what was set aside."""
    paths = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()}
    return {
        name: path.read_bytes() for name, path in paths.items() if not name.startswith((".pixelclust", "set-aside"))
    }


def set_aside(out="out"):
    return {name: content for folder in Path(out).glob("set-aside_*") for name, content in contents(folder).items()}


def edit(path):
    """Without changing its size."""
    content = Path(path).read_bytes()
    Path(path).write_bytes(content := content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
    return content


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("segment", name) for name in ("summary.csv", "report.html", "recipe.json", "a.png.clusters.csv", "sub")),
        *(("segment", name) for name in ("report.html/notes.txt", "sub/b.png.labels.tif/notes.txt")),
        *(("compare", name) for name in ("summary.csv", "comparison.csv", "a.png.comparison.png")),
    ],
)
def test_a_person_s_file_is_moved_whole(put, command, name):
    put("in/a.png", "in/sub/b.png")
    for path in (Path("out", name), Path("out/notes.txt")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"mine")
    said = run("in", command=command)
    assert (said.exit_code, set_aside(), contents("out")["notes.txt"]) == (0, {name: b"mine"}, b"mine")
    assert (
        f"1 file(s) were in the way, and were moved to {next(Path('out').absolute().glob('set-aside_*'))}"
        in said.output
    )
    assert "in the way" not in run("in", command=command).output


@pytest.mark.parametrize(
    "name", ["summary.csv", "report.html", "recipe.json", "a.png.labels.tif", "a.png.clusters.csv"]
)
@pytest.mark.parametrize("flags", [[], ["--n-clusters", "2"]])
def test_an_edit_is_kept_and_the_result_is_made_again(put, name, flags):
    put("in/a.png", "in/b.png")
    run("in")
    state, edited = Path("out", name).stat(), edit(Path("out", name))
    os.utime(Path("out", name), ns=(state.st_atime_ns, state.st_mtime_ns))
    for out in ("out", "fresh"):
        run("in", *flags, out=out)
    assert set_aside()[name] == edited
    assert not any(name.startswith("b.png") for name in set_aside())
    assert contents("out") == contents("fresh")


def test_its_own_work_is_replaced(put):
    put("in/a.png")
    run("in")
    put("in/b.png", first=1)
    assert "in the way" not in run("in", "--n-clusters", "2", "--objects").output
    assert pd.read_csv("out/summary.csv")["clusters"].tolist() == [2, 2]


@pytest.mark.parametrize("inputs", [["typo"], ["typo.png"], ["in/*.jpg"], ["empty"], ["out/summary.csv"]])
def test_without_an_input_nothing_is_written(put, inputs):
    put("in/a.png")
    Path("empty").mkdir()
    run("in")
    before = contents(".")
    assert (run(*inputs).exit_code, contents(".")) == (2, before)


@pytest.mark.parametrize("second", ["b", "a"], ids=["another folder", "the same card again"])
def test_a_second_patient_does_not_replace_the_first_or_mix_with_it(put, second):
    put("a/IMG_0.png", "a/IMG_1.png", "a/more/IMG_2.png")
    run("a")
    first = contents("out")
    if second == "a":
        shutil.rmtree("a")
    put(f"{second}/IMG_0.png", first=9)
    for out in ("out", "fresh"):
        run(second, out=out)
    assert (set_aside(), contents("out")) == (first, contents("fresh"))
    moved = list_records(next(Path("out").glob("set-aside_*")))
    assert [record.name for record in moved] == ["IMG_0.png", "IMG_1.png", "more/IMG_2.png"]


def test_other_images_keep_their_results_and_the_earlier_summary_is_kept(put):
    put("in/a.png", "in/b.png")
    run("in")
    first = contents("out")
    put("in/b.png", "in/c.png", first=5)  # b is taken again
    run("in/b.png", "in/c.png")
    assert [record.name for record in list_records("out")] == ["a.png", "b.png", "c.png"]
    assert set_aside() == {name: content for name, content in first.items() if not name.startswith("a.png")}


def test_a_failure_leaves_the_earlier_results(put, monkeypatch):
    put("in/a.png")
    run("in")
    first = contents("out")
    monkeypatch.setattr("napari_pixelclust.batch.jobs.write_csv", lambda *_: 1 / 0)
    assert run("in", "--n-clusters", "2").exit_code == 1
    assert all(contents("out")[name] == content for name, content in first.items() if name.startswith("a.png"))
    assert contents("out").keys() == first.keys()


def test_other_code_or_weights_make_the_results_again(put, monkeypatch):
    put("in/a.png")
    run("in")
    assert "1 kept" in run("in").output
    assert provenance.folder_digest(Path(pc.__file__).parent) == attempts.PACKAGE_DIGEST
    monkeypatch.setattr(attempts, "PACKAGE_DIGEST", "another")
    assert "1 image(s) done.\n" in run("in").output

    Path("package/weights").mkdir(parents=True)
    digests = set()
    for name, content in (("code.py", "1"), ("code.py", "2"), ("weights/a.onnx", "1"), ("weights/a.onnx", "2")):
        Path("package", name).write_text(content)
        digests.add(provenance.folder_digest(Path("package")))
    assert len(digests) == 4


@pytest.mark.parametrize("out", ["slide", "."])
def test_a_large_file_resumes_beside_its_results(put, monkeypatch, out):
    monkeypatch.setattr(records, "_MAX_HASHED", 0)
    put("slide.tif")
    run("slide.tif", out=out)
    assert "1 kept" in run("slide.tif", out=out).output


@needs_links
@pytest.mark.parametrize("inputs", ["in", "in/*"])
def test_a_bad_link_is_one_failed_row(put, inputs):
    put("in/a.png")
    for name, target in {"self.png": "self.png", "gone.tif": "nowhere", "folder": "folder", "up": "."}.items():
        Path("in", name).symlink_to(target)
    os.mkfifo("in/pipe.tif")
    summary = pc.run_batch(inputs, pc.Recipe(), "out")
    statuses = {Path(row.file).name: row.status for row in summary.itertuples()}
    assert statuses == {"a.png": "ok"} | dict.fromkeys(["folder", "gone.tif", "pipe.tif", "self.png"], "failed")


@pytest.mark.parametrize("inputs", ["in", "in/**/*.png"])
def test_verdicts_and_what_was_set_aside_are_left_alone(put, inputs):
    put("in/a.png", "in/review/painted.png", "in/set-aside_2020/mine.png", "other/review/a.png")
    before = contents("in/review")
    assert pc.run_batch(inputs, pc.Recipe(), "in")["file"].tolist() == [str(Path("in/a.png"))]
    assert run("other", out="in").exit_code == 0
    assert contents("in/review") == before
    assert Path("in/review (images)/a.png.labels.tif").exists()


def test_records_find_their_images_after_a_move(put):
    put("one/in/a.png")
    run("one/in", out="one/out")
    shutil.copytree("one", "two")
    put("one/in/a.png", first=4)
    (record,) = list_records("two/out")
    assert (record.input, record.relative_input) == (Path("one/in/a.png").absolute().as_posix(), "../in/a.png")
    assert (record.task, record.find_input(Path("two/out"))) == ("auto", Path("two/in/a.png").absolute())


@pytest.mark.parametrize("damage", [{"name": "../in/b"}, {"files": None}, {"version": 99}, {"format": "other"}])
def test_a_damaged_record_loses_nothing(put, damage):
    put("in/a.png")
    run("in")
    first, path = contents("out"), records.record_path(Path("out"), "a.png")
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    assert (list_records("out"), run("in").exit_code) == ([], 0)
    assert set_aside() == first


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Two films, and their results from release 0.1.0."""
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return contents("results")


def test_record_1_is_listed(released, monkeypatch, tmp_path):
    monkeypatch.chdir("films/day2")
    found = list_records(tmp_path / "results")
    expected = [("a.png", "../films/a.png", "malaria", 4), ("day2/b.png", "../films/day2/b.png", "malaria", 3)]
    assert [(one.name, one.relative_input, one.task, one.row["red_cells"]) for one in found] == expected
    assert all(one.is_of(Path(one.input)) for one in found)


def test_record_1_is_the_batch_s_own_work_and_is_made_again(released):
    assert "2 image(s) done.\n" in run("films", "--outlines", command="malaria", out="results").output
    assert not set_aside("results")
    assert b'"color"' in contents("results")["a.png.outlines.geojson"]


@pytest.mark.parametrize("name", ["a.png.cells.csv", "summary.csv", "report.html", "recipe.json"])
def test_record_1_with_an_edit(released, name):
    edited = edit(Path("results", name)) if name != "recipe.json" else released[name].replace(b"auto", b"okm")
    Path("results", name).write_bytes(edited)
    run("films", "--outlines", command="malaria", out="results")
    assert set_aside("results")[name] == edited


def test_record_1_of_another_patient(released, film):
    shutil.copytree("films/day2", "other")
    Path("other/b.png").rename("other/a.png")
    run("other", command="malaria", out="results")
    assert set_aside("results") == released
