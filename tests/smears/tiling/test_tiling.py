import dask.array
import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage

import napari_pixelclust as pc
from napari_pixelclust.core import limits
from napari_pixelclust.core.progress import reporting_to
from napari_pixelclust.smears.malaria import slide as malaria_slide


def assert_rows_are_objects(table, labels):
    numbers = np.arange(1, len(table) + 1)
    assert table["label"].tolist() == np.unique(labels)[1:].tolist() == numbers.tolist()
    centres = ndimage.center_of_mass(labels > 0, labels, numbers)
    np.testing.assert_allclose(centres, table[["y", "x"]], atol=1)


def test_red_cells_are_counted_once():
    image = pc.synthetic_thin_film((2000, 2300)).image
    whole, tiled = pc.analyze_malaria(image), pc.analyze_malaria(image, tiled=True)
    assert "4 of 4 tiles" in " ".join(tiled.notes)
    assert tiled.summary["red_cells"] == pytest.approx(whole.summary["red_cells"], rel=0.01)
    assert tiled.summary["infected_cells"] == pytest.approx(whole.summary["infected_cells"], abs=2)
    assert tiled.summary["white_cells"] == whole.summary["white_cells"] > 0
    assert (tiled.classes == whole.classes).mean() > 0.97
    assert_rows_are_objects(tiled.table, tiled.cells)
    assert_rows_are_objects(tiled.parasite_table, tiled.parasites)
    inside = tiled.parasites > 0
    assert (tiled.parasite_table["cell"].to_numpy()[tiled.parasites[inside] - 1] == tiled.cells[inside]).mean() > 0.99


def test_nuclei_are_counted_once():
    image, classes, cells = pc.synthetic_pap_smear((1900, 2200))  # a nucleus is centred on a seam
    tiled = pc.analyze_cervical(image, tiled=True)
    assert "4 of 4 tiles" in " ".join(tiled.notes)
    y, x = tiled.table[["y", "x"]].to_numpy().round().astype(int).T
    painted = ndimage.label(classes == 2)[0][y, x]
    assert painted.all()
    assert len(set(painted)) == len(painted)
    assert set(cells[y, x]) >= set(range(1, cells.max() + 1))
    assert_rows_are_objects(tiled.table, tiled.nuclei)
    assert sorted(tiled.table["review_rank"]) == tiled.table["label"].tolist()
    assert (tiled.cells == tiled.nuclei)[tiled.nuclei > 0].mean() > 0.99


@pytest.mark.parametrize(("seed", "shape"), [(0, (1900, 2200)), (2, (2401, 2350))])
def test_a_tiled_smear_has_the_count_of_the_whole_within_one_percent(seed, shape):
    image = pc.synthetic_pap_smear(shape, seed=seed).image
    whole, tiled = (pc.analyze_cervical(image, tiled=tiled) for tiled in (False, True))
    assert not tiled.notes[0].startswith("1 of")
    for count in ("epithelial_cells", "inflammatory_cells"):
        assert tiled.summary[count] == pytest.approx(whole.summary[count], rel=0.01)


def test_tiles_share_the_lighting_of_a_mosaic():
    field = pc.synthetic_thin_film((900, 1000)).image
    y, x = np.ogrid[-1:1:900j, -1:1:1000j]
    mosaic = np.tile((field * (1 - 0.06 * (y**2 + x**2))[..., None]).astype(np.uint8), (3, 3, 1))
    whole, tiled = (pc.analyze_malaria(mosaic, tiled=tiled).summary["red_cells"] for tiled in (False, True))
    assert tiled == pytest.approx(whole, rel=0.01)


def test_a_slide_of_several_regions_has_each_cell_once(monkeypatch):
    image = pc.synthetic_thin_film((2000, 2300)).image
    whole = pc.analyze_malaria(image)
    monkeypatch.setattr(malaria_slide, "MAX_CELL_SQUARES", 1500)
    fractions = []
    with reporting_to(lambda stage, fraction: stage == "Analysing tiles" and fractions.append(fraction)):
        tiled = pc.analyze_malaria(image, tiled=True)
    assert len(set(fractions)) > 1
    assert fractions == sorted(fractions)
    assert tiled.summary["red_cells"] == pytest.approx(whole.summary["red_cells"], rel=0.01)
    assert_rows_are_objects(tiled.table, tiled.cells)


@pytest.mark.parametrize("unscanned", [np.s_[:, :500], np.s_[1500:2000, 1300:2050]])
def test_unscanned_black_is_not_cytoplasm(unscanned):
    image = pc.synthetic_pap_smear((2300, 2400)).image
    image[unscanned] = 0
    smear = pc.analyze_cervical(image, nucleus_diameter=12, tiled=True)
    assert smear.classes[unscanned].astype(bool).mean() < 0.01
    assert len(smear.table) > 50


def test_a_slide_in_a_batch_passes_over_bare_glass(film, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LARGE_VALUES", 1 << 20)
    field = film.image[:600, :700]
    slide = np.full((600, 4000, 3), np.percentile(field, 90, axis=(0, 1)), np.uint8)
    slide[:, :700] = field
    tifffile.imwrite(tmp_path / "a.tif", slide, tile=(256, 256))
    row = pc.run_batch(tmp_path / "a.tif", pc.Recipe("malaria"), tmp_path / "out", outlines=True).iloc[0]
    assert "1 of 3 tiles" in row["notes"]
    table = pd.read_csv(tmp_path / "out/a.tif.cells.csv")
    assert len(table) == pytest.approx(len(pc.analyze_malaria(field).table), abs=3)
    assert_rows_are_objects(table, np.asarray(pc.read_image(tmp_path / "out/a.tif.cells.ome.zarr").data))
    assert (tmp_path / "out/a.tif.outlines.geojson").read_text().count('red cell"') == len(table)


@pytest.mark.parametrize("analyze", [pc.analyze_malaria, pc.analyze_cervical])
def test_a_bare_slide_has_no_cells(analyze):
    result = analyze(dask.array.full((300, 1200, 3), 230, dtype=np.uint8), tiled=True)
    assert result.table.empty
    assert not result.classes.any().compute()
    assert (result.summary["usable"], result.notes[0].code) == (False, "blank")


def test_a_slide_that_is_nearly_all_unscanned_keeps_its_cells(film):
    slide = np.zeros((3200, 3200, 3), np.uint8)
    slide[1000:1250, 1000:1340] = film.image[:250, :340]
    assert len(pc.analyze_malaria(slide, tiled=True).table) == len(pc.analyze_malaria(slide).table) > 10


def test_a_grey_film_is_refused_in_tiles_too(film):
    with pytest.raises(pc.InputError, match="has 1 channel"):
        pc.analyze_malaria(film.image[..., 0], tiled=True)
