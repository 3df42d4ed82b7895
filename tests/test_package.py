import ast
import doctest
import os
import re
import shlex
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.cli import app
from napari_pixelclust.segmentation import pipeline

ROOT = Path(__file__).parents[1]
MANIFEST = ROOT / "src/napari_pixelclust/napari.yaml"


def test_generated_files_have_not_drifted():
    run = subprocess.run([sys.executable, ROOT / "scripts/generate", "--check"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_a_checkout_needs_no_symlinks():
    assert not [path for path in (ROOT / "src").rglob("*") if path.is_symlink()]


def test_npe2_accepts_the_manifest():
    command = [Path(sys.executable).with_name("npe2"), "validate", "--imports", MANIFEST]
    assert "valid!" in subprocess.check_output(command, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"})


def test_a_wheel_built_from_the_sdist_holds_the_manifest(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wheel.read("napari_pixelclust/napari.yaml") == MANIFEST.read_bytes()


def test_what_is_imported_is_what_is_declared():
    nodes = [node for path in (ROOT / "src").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    foreign, providers = (
        {module.split(".")[0] for module in modules} - sys.stdlib_module_names,
        packages_distributions(),
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]} | {"distributed"}
    declared.remove("openslide-bin")  # openslide-python imports it
    assert {providers[module][0].lower().replace("_", "-") for module in foreign} == declared


def examples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


# The examples of those two need a viewer.
PAGES = sorted({ROOT / "README.md", *ROOT.glob("docs/*.md")} - {ROOT / "docs/batch.md", ROOT / "docs/formats.md"})


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python")], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(examples(page, "python"), names := {})
    assert (names["result"].labels if "result" in names else (names.get("film") or names["smear"]).classes).any()


@pytest.mark.parametrize(
    "line", [line for page in PAGES for line in re.findall("(?m)^pixelclust (.*)", examples(page, "sh"))]
)
def test_the_example_commands_run(line, film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in re.findall(r"\S+\.(?:png|tif|jpg)", line):
        (path := Path(name.replace("*", "field"))).parent.mkdir(exist_ok=True)
        Image.fromarray(film.image[:300, :400]).save(path)
    run = CliRunner().invoke(app, shlex.split(line, comments=True))
    assert run.exit_code == 0, run.output


def test_the_example_of_a_new_method_is_the_real_one():
    body = re.search(r'(?s)    @method.*?""".*?"""\n(.*?)\n\n', (ROOT / "docs/architecture.md").read_text("utf-8"))[1]
    source = (ROOT / "src/napari_pixelclust/algorithms/hard/kmeans.py").read_text("utf-8")
    assert " ".join(body.split()) in " ".join(source.split())


def test_the_docstring_example():
    assert tuple(doctest.testmod(pipeline)) == (0, 1)


@pytest.mark.parametrize(("make", "n_classes"), [(pc.synthetic_pap_smear, 3), (pc.synthetic_thin_film, 4)])
def test_samples_are_seeded_and_match_their_truth(make, n_classes):
    image, classes, cells = make((400, 500), seed=1)
    np.testing.assert_array_equal(image, make((400, 500), seed=1).image)
    assert not np.array_equal(image, make((400, 500), seed=2).image)
    assert np.unique(classes).tolist() == list(range(n_classes))
    green = [image[classes == kind, 1].mean() for kind in range(3)]
    assert green[0] > green[1] + 40 > green[2] + 80
    assert cells[classes == 1].all()
    assert not cells[classes == 0].any()
