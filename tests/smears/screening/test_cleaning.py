import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import napari_pixelclust as pc
from napari_pixelclust.smears.screening.cleaning import clean
from napari_pixelclust.smears.screening.frame import trim_borders


def framed(image, widths, colour):
    return cv2.copyMakeBorder(image, *widths, cv2.BORDER_CONSTANT, value=colour)


def trimmed_widths(image):
    rows, columns = trim_borders(image)
    return rows.start, len(image) - rows.stop, columns.start, image.shape[1] - columns.stop


def as_jpeg(image, quality):
    return cv2.imdecode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], cv2.IMREAD_COLOR)


def counts(result):
    return [result.summary[name] for name in ("red_cells", "infected_cells", "white_cells")]


@given(st.tuples(*[st.sampled_from([0, 1, 7, 60, 300])] * 4), st.tuples(*[st.sampled_from([0, 90, 128, 255])] * 3))
def test_a_border_of_any_colour_on_any_sides_is_cut_exactly(film, widths, colour):
    assert trimmed_widths(framed(film.image[:300, :400], widths, colour)) == widths


@pytest.mark.parametrize("colour", [(255, 255, 255), (128, 128, 128), (20, 40, 160)])
def test_a_noisy_and_compressed_border(film, rng, colour):
    image = framed(film.image, (37, 0, 90, 21), colour)
    image = as_jpeg((image + rng.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8), 70)
    np.testing.assert_allclose(trimmed_widths(image), (37, 0, 90, 21), atol=2)


def test_a_figure_with_a_rule_and_a_legend_in_its_margin(film):
    image = framed(framed(film.image, (3,) * 4, (0, 0, 0)), (20, 90, 20, 20), (255, 255, 255))
    cv2.putText(image, "Figure 2. Thin film, Giemsa", (30, 850), 0, 1, (0, 0, 0), 2)
    assert trimmed_widths(image) == (23, 93, 23, 23)


def test_flat_glass_around_the_cells_is_no_border():
    image = np.full((400, 500, 3), 240, np.uint8)
    for x in range(80, 440, 60):
        cv2.circle(image, (x, 150), 25, (200, 140, 150), -1)
    assert trimmed_widths(image) == (0, 0, 0, 0)


@pytest.mark.parametrize("sigma", [0.5, 1, 2])
def test_the_straight_side_of_a_cropped_cell_is_no_border(sigma):
    crop = np.full((90, 110, 3), 250, np.uint8)
    crop[20:75, 15:95] = 120, 150, 190
    assert trimmed_widths(cv2.GaussianBlur(crop, (0, 0), sigma)) == (0, 0, 0, 0)


@pytest.mark.parametrize("specimen", ["film", "pap"])
def test_a_plain_field_is_left_as_it_is(request, specimen):
    image = request.getfixturevalue(specimen).image
    photograph, _, notes = clean(image)
    assert (notes, photograph.shape) == ((), image.shape[:2])
    np.testing.assert_array_equal(photograph.rgb, image)


@pytest.mark.parametrize(("analyze", "specimen"), [(pc.analyze_malaria, "film"), (pc.analyze_cervical, "pap")])
def test_a_border_moves_the_labels_and_changes_nothing_else(request, analyze, specimen):
    image = request.getfixturevalue(specimen).image
    plain, bordered = analyze(image), analyze(framed(image, (40, 0, 25, 130), (150, 150, 150)))
    np.testing.assert_array_equal(bordered.cells, np.pad(plain.cells, ((40, 0), (25, 130))))
    np.testing.assert_array_equal(bordered.table["touches_border"], plain.table["touches_border"])
    assert bordered.notes[-1].code == "border"


@pytest.mark.parametrize("colour", [(255, 255, 255), (120, 120, 120)])
def test_a_round_surround_of_any_colour_is_as_a_black_one(film, colour):
    y, x = np.ogrid[:768, :1024]
    inside = (np.hypot(y - 384, x - 512) < 370)[..., None]
    black, other = (pc.analyze_malaria(np.where(inside, film.image, np.uint8(fill))) for fill in (0, colour))
    assert not other.classes[~inside[..., 0]].any()
    assert counts(other) == pytest.approx(counts(black), rel=0.06, abs=1)


def annotated(image, colour):
    picture = Image.fromarray(image)
    draw = ImageDraw.Draw(picture)
    draw.text((40, 30), "Patient 7, day 2", colour, font_size=34)
    draw.rectangle((780, 700, 980, 708), colour)
    draw.rectangle((500, 90, 600, 180), outline=colour, width=3)
    draw.line((120, 600, 190, 530), colour, 5)
    draw.polygon([(205, 515), (196, 546), (174, 524)], colour)
    return np.array(picture)


@pytest.mark.parametrize("colour", [(0, 0, 0), (230, 0, 0), (0, 140, 0), (0, 0, 255), (255, 255, 0)])
def test_marks_are_painted_over_and_change_no_count(film, colour):
    image = annotated(film.image, colour)
    image.setflags(write=False)
    painted, drawn = clean(image).photograph.rgb, (image != film.image).any(axis=2)
    assert np.abs(painted.astype(int) - colour).max(axis=2)[drawn].min() > 60
    far = cv2.dilate(drawn.view(np.uint8), np.ones((41, 41), np.uint8)) == 0
    np.testing.assert_array_equal(painted[far], film.image[far])
    assert counts(pc.analyze_malaria(image)) == pytest.approx(counts(pc.analyze_malaria(film.image)), rel=0.02)


@pytest.mark.parametrize("store", [lambda image: image.astype(np.uint16) * 16, lambda image: image / 255])
def test_marks_are_found_in_any_type(film, store):
    image = annotated(film.image, (230, 0, 0))
    np.testing.assert_allclose(
        np.abs(clean(store(image)).photograph.rgb / store(np.array(1)) - clean(image).photograph.rgb).mean(),
        0,
        atol=0.05,
    )


def test_an_image_in_memory_is_cleaned_before_it_is_tiled(film):
    image = framed(annotated(film.image, (0, 0, 255)), (60,) * 4, (128, 128, 128))
    assert counts(pc.analyze_malaria(image, tiled=True)) == pytest.approx(
        counts(pc.analyze_malaria(film.image)), rel=0.05
    )
