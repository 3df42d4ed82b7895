import json

import cv2
import dask.array
import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage

import napari_pixelclust as pc
from napari_pixelclust.smears.screening.quality import blur_sigma
from napari_pixelclust.smears.screening.views import Pyramid

FIGURES = {pc.analyze_malaria: "parasitemia_percent", pc.analyze_cervical: "median_nucleus_to_cytoplasm_ratio"}
BOTH = pytest.mark.parametrize(("analyze", "specimen"), [(pc.analyze_malaria, "film"), (pc.analyze_cervical, "pap")])


def thick_film(shape=(768, 1024)):
    """White cells' nuclei and specks on a mottled layer, with no red cell."""
    rng = np.random.default_rng(1)
    layer = ndimage.gaussian_filter(rng.normal(size=shape), 5) + 3 * ndimage.gaussian_filter(rng.normal(size=shape), 25)
    density = (0.12 + 0.02 * layer / layer.std()).astype(np.float32)
    for count, radius, darkness in ((14, 17, 0.9), (160, 3, 0.45)):
        for place in rng.integers(0, shape[::-1], (count, 2)):
            for lobe in place + rng.integers(-radius // 2, radius // 2 + 1, (3, 2)):
                cv2.circle(density, lobe, int(0.7 * radius), darkness, -1)
    return (240 * 10 ** -(ndimage.gaussian_filter(density, 1.2)[..., None] * (0.7, 1, 0.5))).astype(np.uint8)


def resized(image, zoom):
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def assert_refused(analyze, image, code, **options):
    result = analyze(image, **options)
    assert (result.summary["usable"], [note.code for note in result.notes]) == (False, [code])
    assert result.summary["reason"] == result.notes[0]
    assert np.isnan(result.summary[FIGURES[analyze]])
    assert (len(result.table), result.classes.shape, bool(result.classes.any())) == (0, image.shape[:2], False)
    return result.summary["reason"]


def test_each_specimen_is_named_to_the_other_analysis(film, pap):
    assert "like a Pap smear" in assert_refused(pc.analyze_malaria, pap.image, "wrong_specimen")
    assert "like a Pap smear" in assert_refused(pc.analyze_malaria, pap.image[..., [1, 1, 1]], "wrong_specimen")
    assert "like a thin blood film" in assert_refused(pc.analyze_cervical, film.image, "wrong_specimen")


@pytest.mark.parametrize("analyze", FIGURES)
def test_a_thick_film_and_a_photograph(analyze):
    assert "thick film" in assert_refused(analyze, thick_film(), "thick_film")
    assert_refused(analyze, skimage.data.astronaut(), "wrong_specimen")


SPOILT = {
    "dark": lambda image: image // 16,
    "blank": lambda image: np.random.default_rng(0).normal((225, 220, 215), 3, image.shape).astype(np.uint8),
    "overexposed": lambda image: cv2.convertScaleAbs(image, alpha=1.5),
    "out_of_focus": lambda image: cv2.GaussianBlur(image, (0, 0), 8),
    "too_small": lambda image: resized(image, 0.17),
}


@BOTH
@pytest.mark.parametrize("code", SPOILT)
def test_a_spoilt_frame_is_refused_for_its_own_reason(request, analyze, specimen, code):
    assert_refused(analyze, SPOILT[code](request.getfixturevalue(specimen).image), code)


POOR = {
    "plain": np.asarray,
    "dim": lambda image: image // 4,
    "white glass": lambda image: cv2.convertScaleAbs(image, alpha=255 / np.percentile(image[..., 1], 80)),
    "soft": lambda image: cv2.GaussianBlur(image, (0, 0), 2),
    "small": lambda image: image[:330, 560:],
    "nearly grey": lambda image: (0.2 * image + 0.8 * image.mean(axis=2, keepdims=True)).astype(np.uint8),
    "another stain": lambda image: image[..., [1, 0, 2]],
    "half size": lambda image: resized(image, 0.5),
}


@BOTH
@pytest.mark.parametrize("kind", POOR)
def test_a_poor_field_stays_usable(request, analyze, specimen, kind):
    result = analyze(POOR[kind](request.getfixturevalue(specimen).image))
    assert (result.summary["usable"], result.summary["reason"], result.findings.single_cell) == (True, "", False)
    assert len(result.table) > 1


def test_a_blur_that_is_just_accepted_gets_a_warning(film):
    result = pc.analyze_malaria(cv2.GaussianBlur(film.image, (0, 0), 3.1))
    assert result.summary["usable"]
    assert "blurred" in [note.code for note in result.notes]


def test_a_sparse_film_stays_usable(film):
    kept = ndimage.binary_dilation((film.cells > 0) & (film.cells % 15 == 1), iterations=3)[..., None]
    glass = np.median(film.image[film.classes == 0], axis=0).astype(np.uint8)
    assert pc.analyze_malaria(np.where(kept, film.image, glass)).summary["red_cells"] >= 6


def test_a_refusal_can_be_overruled_and_is_then_a_warning(film):
    result = pc.analyze_malaria(SPOILT["dark"](film.image), screen=False)
    assert (result.summary["usable"], result.summary["red_cells"] > 50) == (True, True)
    assert ("dark", "warning") in [(note.code, note.level) for note in result.notes]


@pytest.mark.parametrize("sigma", [1.5, 3, 6, 12])
def test_the_blur_of_a_disc_is_measured(sigma):
    disc = cv2.circle(np.full((900, 900, 3), 220, np.float32), (450, 450), 300, (90, 90, 90), -1)
    assert blur_sigma(Pyramid(cv2.GaussianBlur(disc, (0, 0), sigma)), sigma) == pytest.approx(sigma, rel=0.25)


@pytest.mark.parametrize("on_black", [False, True])
def test_a_crop_is_told_from_a_field_unless_that_is_forced(film, on_black):
    cell = film.cells == film.cells[300:400, 300:400].max()
    box = ndimage.find_objects(ndimage.binary_dilation(cell, iterations=1 if on_black else 6).astype(int))[0]
    crop = (film.image * cell[..., None] if on_black else film.image)[box]
    result = pc.analyze_malaria(crop)
    assert (result.findings.single_cell, result.summary["red_cells"]) == (True, 1)
    assert not pc.analyze_malaria(crop, single_cell=False).findings.single_cell
    assert pc.analyze_malaria(film.image[:200, :200]).summary["red_cells"] > 1
    assert pc.analyze_malaria(film.image[:200, :200], single_cell=True).summary["red_cells"] == 1


def test_an_unusable_field_is_in_no_pool(film, pap, tmp_path):
    good, wrong = pc.analyze_malaria(film.image), pc.analyze_malaria(pap.image)
    pooled = pc.pool_malaria([good, wrong, good.summary | {"usable": False}])
    assert (pooled["red_cells"], pooled["fields"], pooled["unusable_fields"]) == (good.summary["red_cells"], 1, 2)

    (tmp_path / "in").mkdir()
    for name, image in (("a", film.image), ("b", pap.image)):
        Image.fromarray(image).save(tmp_path / f"in/{name}.png")
    rows = pc.run_batch(tmp_path / "in", pc.Recipe("malaria"), tmp_path / "out", workers=1)
    assert rows[["status", "usable", "reason"]].to_numpy().tolist() == [["ok", True, ""], ["ok", False, wrong.notes[0]]]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("1 not usable", "0 failed", wrong.summary["reason"]))


@pytest.mark.parametrize("lazy", [False, True])
def test_a_slide_of_another_specimen_is_refused(pap, lazy):
    slide = np.tile(pap.image, (2, 2, 1))
    assert_refused(pc.analyze_malaria, dask.array.from_array(slide) if lazy else slide, "wrong_specimen", tiled=True)


def test_the_thick_film_beside_a_thin_one_is_left_out(film):
    thin = np.tile(film.image, (1, 4, 1))[:, :3584]  # two tiles
    result = pc.analyze_malaria(dask.array.from_array(np.hstack([thin, thick_film((768, 3584))])), tiled=True)
    assert result.summary["usable"]
    assert result.table["x"].max() < 3584 + 54
    assert result.summary["red_cells"] == pytest.approx(pc.analyze_malaria(thin).summary["red_cells"], rel=0.05)
    assert "thick_film" in [note.code for note in result.notes]


@pytest.mark.parametrize("single_cell", [None, False, True])
def test_a_recipe_keeps_each_state(tmp_path, single_cell):
    pc.Recipe("cervical", {"single_cell": single_cell}).save(tmp_path / "r.json")
    assert pc.load_recipe(tmp_path / "r.json").settings()["single_cell"] is single_cell


@pytest.mark.parametrize(("version", "meaning"), [(1, False), (2, None)])
def test_a_recipe_that_says_nothing_keeps_the_default_of_its_version(tmp_path, version, meaning):
    content = {"format": "napari-pixelclust recipe", "version": version, "task": "malaria"}
    (tmp_path / "r.json").write_text(json.dumps(content))
    assert pc.load_recipe(tmp_path / "r.json").settings()["single_cell"] is meaning
