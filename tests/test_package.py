import doctest
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import napari_pixelclust as pc
from napari_pixelclust import pipeline

ROOT = Path(__file__).parents[1]


def test_generated_files_have_not_drifted():
    run = subprocess.run([sys.executable, ROOT / "scripts/generate", "--check"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_npe2_accepts_the_manifest():
    command = [Path(sys.executable).with_name("npe2"), "validate", "--imports", ROOT / "napari.yaml"]
    assert "valid!" in subprocess.check_output(command, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"})


def test_a_wheel_built_from_the_sdist_holds_the_manifest(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wheel.read("napari_pixelclust/napari.yaml") == (ROOT / "napari.yaml").read_bytes()


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/malaria.md", "docs/cervical.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    assert (names["result"].labels if "result" in names else (names.get("film") or names["smear"]).classes).any()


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
