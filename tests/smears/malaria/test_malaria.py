import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.stats import binomtest

import napari_pixelclust as pc
from napari_pixelclust.smears.analysis import analysis_methods
from napari_pixelclust.smears.malaria.summary import summary_of

DIAMETER = 53


def counts(image, **options):
    summary = pc.analyze_malaria(image, **options).summary
    return summary["red_cells"], summary["infected_cells"], summary["white_cells"]


def true_cells_of(table, film):
    return film.cells[table["y"].round().astype(int), table["x"].round().astype(int)]


@pytest.fixture(scope="module")
def found(film):
    return pc.analyze_malaria(film.image)


def discs(shape=(500, 700), spacing=70, radius=25):
    """Flat red cells on flat glass, drawn by other code than the samples, and their centres (x, y)."""
    picture = Image.new("RGB", shape[::-1], (235, 230, 228))
    centres = [(x, y) for y in range(45, shape[0] - 30, spacing) for x in range(45, shape[1] - 30, spacing)]
    for centre in centres:
        ImageDraw.Draw(picture).circle(centre, radius, (205, 140, 150))
    return picture, centres


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_synthetic_film_is_read_as_it_was_painted(seed):
    film = pc.synthetic_thin_film(seed=seed)
    result = pc.analyze_malaria(film.image)
    counted = result.table[~result.table["touches_border"]]
    truth = true_cells_of(counted, film)
    on_edge = np.concatenate([film.cells[0], film.cells[-1], film.cells[:, 0], film.cells[:, -1]])
    assert len(set(truth) - {0}) == len(counted)
    assert set(np.unique(film.cells)) - set(on_edge) <= set(truth)
    np.testing.assert_array_equal(counted["infected"], np.isin(truth, film.cells[film.classes == 2]))
    assert result.summary["white_cells"] == 1
    assert result.summary["cell_diameter_px"] == pytest.approx(DIAMETER, rel=0.07)
    for kind, least in ((1, 0.96), (2, 0.8), (3, 0.8)):
        ours, theirs = result.classes == kind, film.classes == kind
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > least


def test_tables_labels_and_summary_agree(found):
    table, parasites = found.table, found.parasite_table
    np.testing.assert_array_equal(table["area_px"], np.bincount(found.cells.ravel())[1:])
    np.testing.assert_allclose(table[["y", "x"]], ndimage.center_of_mass(found.cells > 0, found.cells, table["label"]))
    np.testing.assert_array_equal(found.parasites > 0, found.classes == 2)
    np.testing.assert_array_equal(found.cells > 0, np.isin(found.classes, (1, 2)))
    np.testing.assert_array_equal(parasites["cell"], ndimage.maximum(found.cells, found.parasites, parasites["label"]))
    assert table["parasite_area_px"].sum() == parasites["area_px"].sum() == (found.classes == 2).sum()
    assert table["confidence"].between(0.5, 1).all()
    counted = table[~table["touches_border"]]
    assert 0 < len(counted) == found.summary["red_cells"] < len(table)
    assert found.summary["parasitemia_percent"] == pytest.approx(100 * counted["infected"].mean())
    assert found.notes == ()


def test_several_parasites_count_once_and_platelets_not_at_all():
    picture, centres = discs()
    draw, (x, y) = ImageDraw.Draw(picture), centres[12]
    assert counts(np.array(picture)) == (len(centres), 0, 0)
    for across, down in ((x - 12, y), (x + 12, y), centres[30]):
        draw.circle((across, down), 7, None, (115, 105, 180), 2)
        draw.circle((across, down - 5), 3, (110, 30, 110))
    draw.circle((x + 35, y + 35), 5, (95, 50, 140))
    result = pc.analyze_malaria(np.array(picture))
    assert (result.summary["red_cells"], result.summary["infected_cells"]) == (len(centres), 2)
    assert sorted(result.table["parasites"])[-3:] == [0, 1, 2]
    assert result.classes[y + 35, x + 35] == 3


def test_cut_cells_are_listed_but_not_counted():
    picture, centres = discs()
    result = pc.analyze_malaria(np.array(picture)[:, 50:])
    cut = result.table[result.table["touches_border"]]
    assert (len(cut), result.summary["red_cells"]) == (7, len(centres) - 7)
    assert (cut["x"] < 12).all()


def _as_jpeg(image):
    Image.fromarray(image).save(buffer := io.BytesIO(), "jpeg", quality=85)
    return np.array(Image.open(buffer))


def _with_scale_bar(image):
    image = image.copy()
    image[700:708, 780:980] = 0
    return image


SAME_FILM = {
    "flipped": lambda image: image[::-1].transpose(1, 0, 2),
    "half size": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "cells of 190 pixels": lambda image: cv2.resize(image, None, fx=3.6, fy=3.6, interpolation=cv2.INTER_CUBIC),
    "JPEG": _as_jpeg,
    "16-bit": lambda image: image.astype(np.uint16) * 257,
    "12-bit in int64": lambda image: image.astype(int) * 16,
    "float": lambda image: image / 255,
    "RGBA": lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
    "cast and uneven light": lambda image: image * np.linspace(0.55, 1, 1024)[:, None] * (0.7, 1, 0.8),
    "black frame": lambda image: np.pad(image, ((200, 300), (900, 50), (0, 0))),
    "scale bar": _with_scale_bar,
}


@pytest.mark.parametrize("change", SAME_FILM)
def test_the_counts_do_not_depend_on_how_the_film_was_stored(film, found, change):
    red, infected, white = counts(SAME_FILM[change](film.image))
    assert red == pytest.approx(found.summary["red_cells"], rel=0.03)
    assert (infected, white) == (found.summary["infected_cells"], 1)


@pytest.mark.parametrize("outside", [0, np.nan])
def test_an_eyepiece_is_an_edge(film, outside):
    y, x = np.ogrid[:768, :1024]
    inside = np.hypot(y - 384, x - 512) < 370
    result = pc.analyze_malaria(np.where(inside[..., None], film.image, outside))
    radii = np.hypot(result.table["y"] - 384, result.table["x"] - 512)
    assert not result.classes[~inside].any()
    assert result.table["touches_border"][radii > 355].all()
    assert not result.table["touches_border"][radii < 340].any()


def test_small_cells_in_a_large_image(film):
    small = cv2.resize(film.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    summary = pc.analyze_malaria(np.pad(small, ((0, 1536), (0, 2048), (0, 0)), "symmetric")).summary
    assert summary["cell_diameter_px"] == pytest.approx(DIAMETER / 2, rel=0.1)


def test_every_method_serves_or_is_refused(film, found, method):
    if method in analysis_methods():
        assert counts(film.image, method=method)[1] == found.summary["infected_cells"]
    else:
        with pytest.raises(pc.InputError, match="an analysis cannot use it"):
            counts(film.image, method=method)


@pytest.mark.parametrize("noise", [0, 2, 6])
@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (400, 500)])
def test_bare_glass_has_no_parasitaemia(rng, noise, shape):
    glass = np.linspace(0.9, 1, shape[1])[:, None] * (230, 225, 220) + rng.normal(0, noise, (*shape, 3))
    result = pc.analyze_malaria(glass.clip(0, 255).astype(np.uint8), screen=False)
    assert (result.summary["red_cells"], len(result.table), result.classes.any()) == (0, 0, False)
    assert np.isnan(result.summary["parasitemia_percent"])
    assert "undefined" in result.notes[0]


def test_an_empty_result_has_the_same_columns(found):
    empty = pc.analyze_malaria(np.zeros((50, 50, 3), np.uint8))
    assert list(empty.table) == list(found.table)
    assert list(empty.parasite_table) == list(found.parasite_table)
    assert list(empty.summary) == list(found.summary)


@pytest.mark.parametrize(
    ("make", "note"),
    [
        (lambda film: film.image[:300, :400], "Too few"),
        (lambda film: ndimage.gaussian_filter(film.image, (5, 5, 0)), "blurred"),
        (lambda film: np.array(discs((700, 900), spacing=50)[0]), "overcrowded"),
    ],
)
def test_notes(film, make, note):
    assert note in " ".join(pc.analyze_malaria(make(film)).notes)


@pytest.mark.parametrize("infected", [False, True])
@pytest.mark.parametrize("on_black", [False, True])
def test_a_single_cell(film, found, infected, on_black):
    whole = found.table[~found.table["touches_border"] & (found.table["infected"] == infected)]
    cell = film.cells == true_cells_of(whole, film)[0]
    box = ndimage.find_objects(ndimage.binary_dilation(cell, iterations=1 if on_black else 12).astype(int))[0]
    result = pc.analyze_malaria((film.image * cell[..., None] if on_black else film.image)[box], single_cell=True)
    assert (result.summary["red_cells"], result.summary["infected_cells"]) == (1, infected)
    assert ((result.cells > 0) == cell[box]).mean() > 0.9


def test_areas_take_the_pixel_size(film, found):
    for image, size in ((film.image, 0.2), (pc.ImageFile(film.image, "YXS", {"Y": 0.1, "X": 0.4}), None)):
        table = pc.analyze_malaria(image, pixel_size=size).table
        np.testing.assert_allclose(
            table[["area_um2", "parasite_area_um2"]], 0.04 * found.table[["area_px", "parasite_area_px"]]
        )
        np.testing.assert_array_equal(table["x"], found.table["x"])


def test_a_given_diameter_is_used(film):
    assert pc.analyze_malaria(film.image, cell_diameter=56).summary["cell_diameter_px"] == 56


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda image: image[..., 1], {}, "Colour"),
        (lambda image: image[..., [1, 1, 1]], {}, "Colour"),
        (lambda image: np.stack([image, image[::-1]]), {}, "one field"),
        (lambda image: np.tile(image, (2, 2, 1)), {"cell_diameter": 12, "screen": False}, "in parts"),
        (np.asarray, {"cell_diameter": -3}, "cell_diameter"),
        (np.asarray, {"pixel_size": 0}, "pixel_size"),
        (np.asarray, {"method": "fmc"}, "Did you mean 'fcm'"),
    ],
)
def test_refusals(film, change, options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.analyze_malaria(change(film.image), **options)


@pytest.mark.parametrize(("infected", "cells"), [(0, 50), (1, 1), (7, 213), (40, 5000)])
def test_the_interval_is_scipys_wilson(infected, cells):
    summary, expected = summary_of(cells, infected, 0), binomtest(infected, cells).proportion_ci(method="wilson")
    interval = summary["parasitemia_low_percent"], summary["parasitemia_high_percent"]
    assert interval == pytest.approx(100 * np.array(expected), abs=1e-5)


def test_fields_pool_by_their_cells(found):
    pooled = pc.pool_malaria([found, summary_of(1000, 0, 2), summary_of(0, 0, 0)])
    cells = found.summary["red_cells"] + 1000
    assert pooled["parasitemia_percent"] == pytest.approx(100 * found.summary["infected_cells"] / cells)
    assert (pooled["fields"], pooled["white_cells"], pooled["progress_percent"]) == (3, 3, pytest.approx(cells / 50))
