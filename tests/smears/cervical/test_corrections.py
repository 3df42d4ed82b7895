import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage
from skimage.draw import polygon2mask

import napari_pixelclust as pc
from napari_pixelclust.smears.cervical.analysis import CERVICAL

RATIO, CYTOPLASM = "nucleus_to_cytoplasm_ratio", "cytoplasm_area_px"
FREE, LEFT, RIGHT, CUT, LEUKOCYTE = (100, 100), (300, 200), (300, 290), (25, 400), (128, 139)


@pytest.fixture(scope="module")
def automatic(overlapping):
    return pc.analyze_cervical(overlapping.image)


@pytest.fixture
def review(automatic, overlapping):
    return CERVICAL.review(CERVICAL, automatic, overlapping.image)


def row_at(review, place):
    return review.result().table.set_index("label").loc[review.labels["nuclei"][place]]


def square(place, half):
    return np.add(place, half * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]))


def test_a_drawn_outline_gives_the_area_and_counts(review):
    before, beside = row_at(review, CUT), row_at(review, LEFT)
    assert before["border_guessed"]
    label = review.draw_outline(square(CUT, 20.5))
    after = row_at(review, CUT)
    assert label == after.name
    assert after[CYTOPLASM] + after["nucleus_area_px"] == 41**2
    assert after[["border_guessed", "ratio_reliability", "corrected"]].tolist() == [False, 1, True]
    assert after["atypia"] > before["atypia"]
    assert np.count_nonzero(review.labels["cells"] == label) == 41**2
    pd.testing.assert_series_equal(row_at(review, LEFT).drop("review_rank"), beside.drop("review_rank"))
    review.undo()
    pd.testing.assert_series_equal(row_at(review, CUT), before)


def test_a_drawn_outline_may_overlap_a_neighbour_and_takes_nothing_from_it(review):
    before = row_at(review, RIGHT)
    review.draw_outline(square(LEFT, 100.5), row_at(review, LEFT).name)
    assert row_at(review, LEFT)[[CYTOPLASM, "nucleus_area_px"]].sum() == 201**2
    assert (
        row_at(review, RIGHT)[[CYTOPLASM, "nucleus_area_px"]].tolist()
        == before[[CYTOPLASM, "nucleus_area_px"]].tolist()
    )


@pytest.mark.parametrize("outline", [square((200, 60), 9), square(FREE, 30)[:2], square(FREE, np.nan)])
def test_an_outline_around_no_nucleus_is_refused(review, outline):
    with pytest.raises(pc.InputError, match="outline"):
        review.draw_outline(outline)
    assert review.result().summary["corrected_cells"] == 0


def test_painting_a_cell_leaves_the_nuclei_alone_and_counts(review, automatic):
    label, before = automatic.nuclei[FREE], row_at(review, FREE)
    assert automatic.nuclei[LEUKOCYTE] not in (0, label)
    review.labels["cells"][20:180, 20:180] = label
    review.notice()
    np.testing.assert_array_equal(review.labels["nuclei"], automatic.nuclei)
    after = row_at(review, FREE)
    assert after["solidity"] == before["solidity"] > 0.9
    assert after[CYTOPLASM] + after["nucleus_area_px"] == 160**2
    assert polygon2mask(automatic.cells.shape, review.result().outlines[label]).sum() == 160**2
    assert after["ratio_reliability"] == 1


def test_an_accepted_border_counts(review):
    count = review.automatic.summary["cells_with_a_ratio"]
    review.mark([row_at(review, CUT).name], "ratio counts")
    assert not row_at(review, CUT)["border_guessed"]
    assert review.result().summary["cells_with_a_ratio"] == count + 1


@pytest.mark.parametrize("way", ["rejected", "inflammatory", "nuclei", "cells"])
def test_a_false_cell_gives_its_cytoplasm_back(review, automatic, way):
    host, before = automatic.nuclei[FREE], row_at(review, FREE)
    false = review.add(75, 65)
    assert np.count_nonzero(review.labels["cells"] == host) < 0.9 * np.count_nonzero(automatic.cells == host)
    if way in review.labels:
        review.labels[way][review.labels[way] == false] = 0
        review.notice()
    else:
        review.mark([false], way)
    assert false not in review.result().outlines
    assert row_at(review, FREE)[CYTOPLASM] == pytest.approx(before[CYTOPLASM], rel=0.01)
    assert np.isin(review.labels["cells"][(automatic.cells == host) & (review.labels["nuclei"] == 0)], host).all()


def test_the_overlap_goes_to_the_cell_that_stays_and_comes_back(review, automatic, overlapping):
    left, right = automatic.nuclei[LEFT], automatic.nuclei[RIGHT]
    shared = ndimage.binary_erosion(overlapping.cells[1] & overlapping.cells[2], iterations=4)
    review.mark([right], "rejected")
    assert (review.labels["cells"][shared] == left).all()
    review.annotate([right], rejected=False)
    np.testing.assert_array_equal(review.labels["cells"], automatic.cells)
    assert row_at(review, RIGHT)[RATIO] == row_at(review, RIGHT)[f"{RATIO}_automatic"]


def test_a_drawn_outline_outlasts_what_happens_around_it(review, automatic):
    drawn, label = square(LEFT, 40.5), automatic.nuclei[LEFT]
    review.draw_outline(drawn)
    review.mark([automatic.nuclei[RIGHT]], "rejected")
    review.mark([label], "inflammatory")
    review.mark([label], "epithelial")
    review.add(280, 175)
    np.testing.assert_array_equal(review.result().outlines[label], drawn)


def test_a_merge_joins_the_outlines_and_a_split_parts_them(review, automatic, overlapping):
    left, right = automatic.nuclei[LEFT], automatic.nuclei[RIGHT]
    review.merge([left, right])
    both = (overlapping.cells[1] | overlapping.cells[2]).sum()
    assert row_at(review, RIGHT)[[CYTOPLASM, "nucleus_area_px"]].sum() == pytest.approx(both, rel=0.05)
    review.split([left])
    for place, cell in ((LEFT, overlapping.cells[1]), (RIGHT, overlapping.cells[2])):
        assert row_at(review, place)[[CYTOPLASM, "nucleus_area_px"]].sum() == pytest.approx(cell.sum(), rel=0.1)


def test_the_geojson_has_the_whole_cells(automatic, overlapping, tmp_path):
    Image.fromarray(overlapping.image).save(tmp_path / "a.png")
    pc.run_batch(tmp_path / "a.png", pc.Recipe("cervical"), tmp_path / "out", outlines=True)
    features = json.loads((tmp_path / "out/a.png.outlines.geojson").read_text())["features"]
    cells = [each for each in features if each["properties"]["classification"]["name"] == "epithelial cell"]
    assert len(cells) == 4
    for cell in cells:
        (ring,), measured = cell["geometry"]["coordinates"], cell["properties"]["measurements"]
        assert ring[0] == ring[-1]
        np.testing.assert_allclose(np.array(ring)[:-1, ::-1] - 0.5, automatic.outlines[measured["label"]], atol=0.01)
