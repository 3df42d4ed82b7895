import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

import napari_pixelclust as pc

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=1500)
settings.load_profile("seeded")


def _frozen(smear):
    for array in smear:
        array.setflags(write=False)
    return smear


@pytest.fixture(scope="session")
def film():
    return _frozen(pc.synthetic_thin_film())


@pytest.fixture(scope="session")
def pap():
    return _frozen(pc.synthetic_pap_smear())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=list(pc.methods()))
def method(request):
    return request.param


@pytest.fixture(scope="session")
def rare():
    """An image, its truth and three strokes. Class 2 has two colours, and class 7 covers 0.1 % of the pixels."""
    kinds = np.zeros((200, 240), int)
    kinds[:, 80:], kinds[:, 160:], kinds[50:54, 100:106], kinds[150:154, 30:36] = 1, 2, 3, 3
    colours = np.array([(230, 228, 225), (215, 150, 170), (130, 165, 200), (170, 115, 165)])
    image = (colours[kinds] + np.random.default_rng(0).normal(0, 5, (*kinds.shape, 3))).round().astype(np.uint8)
    strokes = np.zeros(kinds.shape, np.uint8)
    strokes[100:103, 20:60], strokes[120:123, 130:190], strokes[51:53, 101:105] = 1, 2, 7
    return _frozen((image, np.array([1, 2, 2, 7])[kinds], strokes))


@pytest.fixture(scope="session")
def _analysed_slides(tmp_path_factory):
    made = {}

    def analysed(task):
        if task not in made:
            folder = made[task] = tmp_path_factory.mktemp(task)
            make, shape = (
                (pc.synthetic_thin_film, (500, 600)) if task == "malaria" else (pc.synthetic_pap_smear, (600, 700))
            )
            (folder / "slide").mkdir()
            for seed in range(3):
                Image.fromarray(make(shape, seed=seed).image).save(folder / f"slide/field {seed}.png")
            pc.run_batch(folder / "slide", pc.Recipe(task), folder / "out", workers=1)
        return made[task]

    return analysed


@pytest.fixture
def slide_of(_analysed_slides, tmp_path):
    """Copy three fields to tmp_path / "work/slide" and their results to "work/out", and return the folder "work"."""

    def copy(task="malaria"):
        made = _analysed_slides(task)
        shutil.copytree(made, work := tmp_path / "work")
        for record in (work / "out/.pixelclust").glob("*.json"):  # or the results would point at the shared images
            record.write_text(record.read_text("utf-8").replace(made.as_posix(), work.as_posix()), "utf-8")
        return work

    return copy
