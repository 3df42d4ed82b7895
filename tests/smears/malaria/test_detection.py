"""Films that are drawn here, by other code than the networks were trained with."""

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFilter

import napari_pixelclust as pc
from napari_pixelclust.smears.malaria.analysis import MALARIA
from napari_pixelclust.smears.malaria.detection.calibration import calibrated
from napari_pixelclust.smears.malaria.summary import summary_of
from napari_pixelclust.smears.verdicts import annotated, checked_annotations

RADIUS, SPACING = 30, 100
GLASS, CELL, CHROMATIN, CYTOPLASM, PIGMENT = (
    (236, 232, 230),
    (212, 160, 165),
    (120, 35, 110),
    (115, 115, 190),
    (70, 50, 30),
)


def clean(draw, x, y):
    draw.circle((x, y), RADIUS, CELL)
    draw.circle((x, y), 11, (220, 182, 185))


def ring(draw, x, y):
    draw.circle((x, y), RADIUS, CELL)
    draw.circle((x + 9, y - 6), 10, (218, 178, 186), CYTOPLASM, 2)
    draw.circle((x + 15, y - 12), 4, CHROMATIN)


def schizont(draw, x, y):
    draw.circle((x, y), RADIUS, (222, 190, 192))
    draw.circle((x, y), 24, (160, 145, 200))
    for n in range(3, 19):
        distance, angle = 4.7 * n**0.5, 2.4 * n
        draw.circle((x + distance * np.cos(angle), y + distance * np.sin(angle)), 3.5, (85, 35, 125))
    draw.circle((x, y), 6, PIGMENT)


def gametocyte(draw, x, y):
    """The crescent of P. falciparum, with pigment around its nucleus."""
    for along in np.linspace(-1, 1, 41):
        draw.circle((x + 33 * along, y + 12 * along**2 - 5), 13 - 4 * along**2, (130, 115, 190))
    draw.circle((x, y - 5), 8, (135, 70, 150))
    for dx, dy in np.random.default_rng(0).uniform((-13, -13), (13, 3), (16, 2)):
        draw.circle((x + dx, y + dy), 1.2, PIGMENT)


def drawn(cells, columns=8):
    """A film with these cells on a grid. None leaves a place empty."""
    picture = Image.new("RGB", (columns * SPACING, -(-len(cells) // columns) * SPACING), GLASS)
    for number, cell in enumerate(cells):
        if cell:
            cell(ImageDraw.Draw(picture), *(SPACING * (index + 0.5) for index in divmod(number, columns)[::-1]))
    pixels = np.array(picture.filter(ImageFilter.GaussianBlur(1.1)))
    return (pixels + np.random.default_rng(0).normal(0, 1.5, pixels.shape)).round().astype(np.uint8)


def in_drawing_order(table, columns=8):
    return table.iloc[np.argsort(table["y"] // SPACING * columns + table["x"] // SPACING)]


@pytest.fixture(scope="module")
def staged():
    cells = [clean] * 40
    cells[3], cells[12], cells[21], cells[30] = ring, schizont, gametocyte, ring
    return drawn(cells)


def test_stages_are_named_and_gametocytes_are_not_asexual(staged):
    film = pc.analyze_malaria(staged)
    stages = dict(enumerate(in_drawing_order(film.table)["stage"]))
    assert stages == dict.fromkeys(range(40), "") | {3: "ring", 12: "schizont", 21: "gametocyte", 30: "ring"}
    names = "parasitemia_percent", "asexual_parasitemia_percent", "rings", "schizonts", "gametocytes", "white_cells"
    assert [film.summary[name] for name in names] == pytest.approx([10, 7.5, 2, 1, 1, 0])


def test_an_outline_follows_the_parasite_and_not_its_host(staged):
    areas = in_drawing_order(pc.analyze_malaria(staged).table)["parasite_area_px"].to_numpy()
    crescent = Image.new("L", (SPACING, SPACING))
    for along in np.linspace(-1, 1, 41):
        ImageDraw.Draw(crescent).circle((50 + 33 * along, 45 + 12 * along**2), 13 - 4 * along**2, 1)
    radii = np.sqrt(areas[[3, 12, 21]] / np.pi)
    assert radii == pytest.approx([10.5, 24, np.sqrt(np.sum(crescent) / np.pi)], abs=0.1 * RADIUS)


def test_confidence_is_the_probability_of_the_call_and_features_tell_calls_apart(staged):
    film = pc.analyze_malaria(staged)
    table, features = film.table, film.features
    chance = 1 / (1 + np.exp(-table["infected_log_odds"]))
    np.testing.assert_allclose(table["confidence"], np.where(table["infected"], chance, 1 - chance))
    assert features.shape == (40, 128)
    distances = np.linalg.norm(features - np.median(features, axis=0), axis=1)
    assert distances[table["infected"]].min() > distances[~table["infected"]].max()


@pytest.mark.parametrize("parasite", [ring, schizont])
@pytest.mark.parametrize("infected", [0, 24, 36, 40])
def test_any_share_of_cells_may_be_infected(parasite, infected):
    cells = [parasite] * infected + [clean] * (40 - infected)
    np.random.default_rng(0).shuffle(cells)
    summary = pc.analyze_malaria(drawn(cells)).summary
    assert (summary["red_cells"], summary["infected_cells"]) == (40, infected)


def test_a_sparse_field_has_only_its_cells():
    cells = [None] * 96
    cells[14], cells[41], cells[81] = clean, ring, clean
    summary = pc.analyze_malaria(drawn(cells, columns=12)).summary
    assert (summary["red_cells"], summary["infected_cells"]) == (3, 1)
    assert summary["cell_diameter_px"] == pytest.approx(2 * RADIUS, rel=0.07)


@pytest.mark.parametrize("diameter", [12, 17, 24, 35, 90, 170, 250])
def test_cells_of_any_size_are_counted(staged, diameter):
    zoom = diameter / (2 * RADIUS)
    image = cv2.resize(staged, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    summary = pc.analyze_malaria(image, screen=diameter > 20).summary
    assert summary["red_cells"] == 40
    assert summary["cell_diameter_px"] == pytest.approx(diameter, rel=0.1)


def test_the_pixel_size_decides_between_two_sizes_of_cell():
    large = drawn([clean] * 40)
    small = cv2.resize(drawn([clean] * 360, columns=24), large.shape[1::-1], interpolation=cv2.INTER_AREA)
    image = np.hstack([large, small])
    for diameter in (20, 60):
        found = pc.analyze_malaria(image, pixel_size=7.5 / diameter).summary["cell_diameter_px"]
        assert found == pytest.approx(diameter, rel=0.1)


@pytest.mark.parametrize("pixel_size", [0.02, 353])  # the latter is 72 dots an inch
def test_a_wrong_pixel_size_does_not_overrule_the_picture(staged, pixel_size):
    assert pc.analyze_malaria(staged, pixel_size=pixel_size).summary["red_cells"] == 40


def test_a_quarter_turn_keeps_every_call(film):
    before, after = pc.analyze_malaria(film.image), pc.analyze_malaria(np.rot90(film.image))
    whole = before.table[~before.table["touches_border"]]
    labels = np.rot90(after.cells, -1)[whole["y"].round().astype(int), whole["x"].round().astype(int)]
    turned = after.table.set_index("label").loc[labels]
    assert turned["stage"].tolist() == whole["stage"].tolist()
    assert whole["infected"].any()


def test_only_clear_parasites_lend_credit_to_a_doubtful_one():
    def doubtful_among(others):
        return calibrated(np.concatenate([[1.0], others, np.full(150, -4.3)]))[0]

    assert doubtful_among(np.full(30, 8.0)) > 1 > 0 > doubtful_among([])
    assert doubtful_among(np.full(30, 0.0)) < 0


def test_a_film_that_lifts_every_score_gets_no_more_calls():
    scores = np.append(np.random.default_rng(0).normal(-4.3, 0.6, 150), [0.9, 6.0])
    assert [np.sum(calibrated(scores + lift) > 0) for lift in (0, 1)] == [1, 1]


def test_a_verdict_moves_the_stage_and_the_asexual_parasitaemia(staged):

    film = pc.analyze_malaria(staged)
    labels = in_drawing_order(film.table)["label"].to_numpy()
    said = {3: {"stage": "gametocyte"}, 12: {"infected": False}, 0: {"infected": True}}
    verdicts = {labels[n]: checked_annotations(given, MALARIA.verdicts) for n, given in said.items()}
    tables = {**film.tables, "table": annotated(film.table, verdicts, film.table["label"])}
    reviewed = MALARIA.conclude(film.labels, tables, film.findings)
    stages = pd.Series(in_drawing_order(reviewed.table)["stage"].to_numpy())
    assert (stages[3], stages[12], stages[0]) == (
        "gametocyte",
        "",
        in_drawing_order(film.table)["likeliest_stage"].iloc[0],
    )
    assert reviewed.summary["asexual_parasitemia_percent"] == pytest.approx(2.5 * (2 - (stages[0] == "gametocyte")))


def test_a_doubtful_white_cell_counts_only_once_it_is_called_infected(staged):
    film = pc.analyze_malaria(staged)
    table = in_drawing_order(film.table).assign(not_red_cell=np.arange(40) == 0)
    for infected, expected in ((False, (39, 4)), (True, (40, 5))):
        table.loc[table["not_red_cell"], "infected"] = infected
        summary = MALARIA.conclude(film.labels, {**film.tables, "table": table}, film.findings).summary
        assert (summary["red_cells"], summary["infected_cells"]) == expected


def test_stages_are_pooled():
    pooled = pc.pool_malaria([summary_of(100, 5, 0, (2, 1, 0, 2)), summary_of(300, 3, 0, (0, 0, 0, 2))])
    assert (pooled["parasitemia_percent"], pooled["asexual_parasitemia_percent"], pooled["gametocytes"]) == (2, 1, 4)
