import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation

import napari_pixelclust as pc
from napari_pixelclust.smears.registry import ANALYSES

RATIO = "nucleus_to_cytoplasm_ratio"


@pytest.fixture(scope="module")
def review_of(film, pap):
    images = {"malaria": film.image[:400, :500], "cervical": pap.image[:400, 524:]}
    results = {name: ANALYSES[name].function(image) for name, image in images.items()}
    return lambda name: ANALYSES[name].review(ANALYSES[name], results[name], images[name])


def row_of(review, label):
    return review.result().table.set_index("label").loc[label]


def whole_cells(review, query):
    return review.automatic.table.query(f"not touches_border and {query}")


@pytest.mark.parametrize("name", ANALYSES)
def test_measuring_again_repeats_the_automatic_figures(review_of, name):
    review = review_of(name)
    first = review.automatic
    review.set_pixel_size(None)  # measures everything again
    assert review.automatic is not first
    for table in first.tables:
        pd.testing.assert_frame_equal(review.automatic.tables[table], first.tables[table])
    np.testing.assert_equal(review.automatic.summary, first.summary)


def test_verdicts_change_the_parasitaemia(review_of):
    review = review_of("malaria")
    before, clean = review.automatic.summary, whole_cells(review, "not infected")["label"].tolist()
    infected = whole_cells(review, "infected")["label"].iloc[0]
    review.mark(clean[:3], "infected")
    review.mark([infected], "uninfected")
    review.mark(clean[3:5], "rejected")
    result = review.result()
    assert result.summary["parasitemia_percent"] == pytest.approx(
        100 * (before["infected_cells"] + 2) / (before["red_cells"] - 2)
    )
    assert result.summary["parasitemia_percent_automatic"] == before["parasitemia_percent"]
    assert row_of(review, infected)[["infected", "infected_automatic", "parasites"]].tolist() == [False, True, 0]
    assert infected not in result.parasite_table["cell"].tolist()
    assert result.summary["corrected_cells"] == 6


def test_confirming_a_call_is_no_correction(review_of):
    review = review_of("malaria")
    label = whole_cells(review, "infected")["label"].iloc[0]
    review.mark([label], "infected")
    assert row_of(review, label)[["reviewed", "corrected"]].tolist() == [True, False]
    assert review.result().summary["corrected_cells"] == 0


def test_a_cell_carries_several_annotations(review_of):
    review = review_of("malaria")
    label = whole_cells(review, "not infected")["label"].iloc[0]
    review.annotate([label], infected=True)
    review.annotate([label], rejected=True)
    assert row_of(review, label)[["infected", "rejected"]].tolist() == [True, True]
    review.annotate([label], rejected=False)
    assert review.result().summary["infected_cells"] == review.automatic.summary["infected_cells"] + 1
    with pytest.raises(pc.InputError, match="infected must be one of True, False, not 'yes'"):
        review.annotate([label], infected="yes")


def test_notes_on_the_counts_follow_corrections(review_of):
    review = review_of("malaria")
    assert [(note.code, note.level) for note in review.result().notes] == [("few_cells", "info")]
    review.mark(review.automatic.table["label"], "rejected")
    assert [(note.code, note.level) for note in review.result().notes] == [("no_cells", "warning")]


def test_painting_a_parasite_infects_its_cell_and_erasing_it_clears_the_cell(review_of):
    review = review_of("malaria")
    label, y, x = whole_cells(review, "not infected")[["label", "y", "x"]].iloc[0].astype(int)
    review.mark([label], "uninfected")
    review.labels["classes"][y : y + 3, x : x + 3] = 2
    assert review.notice()
    assert row_of(review, label)[["infected", "parasite_area_px"]].tolist() == [True, 9]
    review.labels["classes"][review.labels["classes"] == 2] = 1
    review.notice()
    assert review.result().summary["infected_cells"] == 0


def test_a_red_cell_is_erased_added_split_and_merged(review_of):
    review = review_of("malaria")
    count, cell = review.automatic.summary["red_cells"], whole_cells(review, "not infected").iloc[3]
    review.labels["cells"][review.labels["cells"] == cell["label"]] = 0
    review.notice()
    assert review.result().summary["red_cells"] == count - 1
    label = review.add(cell["y"], cell["x"])
    area = row_of(review, label)["area_px"]
    assert area == pytest.approx(cell["area_px"], rel=0.35)
    review.split([label])
    assert review.result().summary["red_cells"] == count + 1
    assert row_of(review, label + 1)["area_px"] == pytest.approx(area / 2, rel=0.1)
    review.merge([label, label + 1])
    assert row_of(review, label)["area_px"] == area


@pytest.mark.parametrize("way", ["click", "classes", "nuclei"])
def test_a_missed_nucleus_gets_its_cell_back(review_of, way):
    review = review_of("cervical")
    cells, candidates = review.automatic.cells, whole_cells(review, "kind == 'epithelial'").iterrows()
    cell = next(
        row for _, row in candidates if len(np.unique(cells[binary_dilation(cells == row["label"], iterations=2)])) == 2
    )
    nucleus = review.labels["nuclei"] == cell["label"]
    review.labels["cells"][review.labels["cells"] == cell["label"]] = 0
    review.notice()
    review.labels["classes"][review.automatic.cells == cell["label"]] = 1
    review.notice()
    assert cell["label"] not in review.result().table["label"].tolist()
    if way == "click":
        review.add(cell["y"], cell["x"])
    else:
        review.labels[way][nucleus] = 2 if way == "classes" else 500
        review.notice()
    added = row_of(review, review.labels["nuclei"][int(cell["y"]), int(cell["x"])])
    assert added[RATIO] == pytest.approx(cell[RATIO], rel=0.25 if way == "click" else 0.02)
    assert np.isnan(added[f"{RATIO}_automatic"])


def test_kinds_and_rejections_change_the_counts(review_of):
    review = review_of("cervical")
    before, labels = review.automatic.summary, review.automatic.table.query("kind == 'epithelial'")["label"].tolist()
    review.mark(labels[:1], "inflammatory")
    review.mark(labels[1:2], "rejected")
    summary = review.result().summary
    assert summary["epithelial_cells"] == before["epithelial_cells"] - 2
    assert summary["inflammatory_cells"] == before["inflammatory_cells"] + 1
    assert row_of(review, labels[0])[["kind", "kind_automatic"]].tolist() == ["inflammatory", "epithelial"]
    with pytest.raises(pc.InputError, match="Unknown verdict"):
        review.mark(labels, "infected")


ACTIONS = st.sampled_from(["classes", "cells", "core", "add", "split", "merge", "mark"])


@pytest.mark.parametrize("name", ANALYSES)
@settings(max_examples=15)
@given(st.lists(st.tuples(ACTIONS, st.integers(0, 399), st.integers(0, 499), st.integers(0, 4)), max_size=6))
def test_any_edits_stay_consistent_and_can_be_undone_and_redone(review_of, name, edits):
    review = review_of(name)
    start = review.state()
    for action, y, x, value in edits:
        if action == "add":
            review.add(*np.argwhere(review.labels["cells"] == 0)[y * 50 + x])
        elif action == "mark":
            review.mark([value + 1], review.analysis.verdicts[y % 2].name)
        elif action in ("split", "merge"):
            getattr(review, action)([value + 1, value + 2])
        else:
            review.labels[review.core if action == "core" else action][y : y + 40, x : x + 25] = value
            review.notice()
    end, result = review.state(), review.result()
    inner = result.nuclei if name == "cervical" else result.parasites
    np.testing.assert_array_equal(inner > 0, result.classes == 2)
    assert np.isin(result.classes[result.cells > 0], (1, 2)).all()
    assert set(result.table["label"]) == set(np.unique(getattr(result, review.core))) - {0}
    for travel, expected in ((review.undo, start), (review.redo, end)):
        for _ in edits:
            travel()
        np.testing.assert_equal(tuple(review.state()), tuple(expected))


def counts(review):
    summary = review.result().summary
    return np.array([summary["red_cells"], summary["infected_cells"]])


@pytest.mark.parametrize(
    ("query", "verdict", "change"),
    [("infected", "uninfected", (1, 0)), ("infected", "rejected", (0, 0)), ("not infected", "infected", (1, 0))],
)
def test_a_split_keeps_the_verdict(review_of, query, verdict, change):
    review = review_of("malaria")
    inner = whole_cells(review, f"{query} and y > 60 and x > 60")  # half of a cell at the edge would count as cut
    review.mark(labels := inner["label"][:1].tolist(), verdict)
    before = counts(review)
    review.split(labels)
    assert tuple(counts(review) - before) == change


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("verdict", "change"), [("infected", (-1, 0)), ("rejected", (0, 0))])
def test_a_merge_keeps_the_verdict_in_either_order(review_of, order, verdict, change):
    review = review_of("malaria")
    labels = whole_cells(review, "not infected")["label"][:2].tolist()
    review.mark(labels[:1], verdict)
    before = counts(review)
    review.merge(labels[::order])
    assert tuple(counts(review) - before) == change


@pytest.mark.parametrize("value", [1, 2, 7])
def test_a_dab_on_glass_is_no_cell(review_of, value):
    review = review_of("malaria")
    y, x = np.argwhere(~binary_dilation(review.labels["classes"], iterations=6, border_value=1))[0]
    before, review.labels["classes"][y : y + 2, x : x + 2] = counts(review), value
    review.notice()
    np.testing.assert_array_equal(counts(review), before)
    assert review.labels["classes"].max() <= 3


def test_a_nucleus_painted_far_from_its_label_is_new_and_an_erased_one_is_a_correction(review_of):
    review = review_of("cervical")
    y, x = np.argwhere(~binary_dilation(review.labels["classes"], iterations=12, border_value=1))[0]
    review.labels["nuclei"][y : y + 9, x : x + 9] = 1
    review.notice()
    assert len(review.result().table) == len(review.automatic.table) + 1
    assert not row_of(review, 1)["corrected"]
    review.undo()
    review.labels["nuclei"][review.labels["nuclei"] == 1] = 0
    review.notice()
    assert (review.result().summary["corrected_cells"], 1 in review.labels["cells"]) == (1, False)


def test_a_leukocyte_that_is_made_epithelial_gets_its_cytoplasm(review_of):
    review = review_of("cervical")
    cell = whole_cells(review, "kind == 'epithelial' and not in_clump").iloc[-1]
    review.mark([cell["label"]], "inflammatory")
    cells = review.labels["cells"]
    cells[(cells == cell["label"]) & ~binary_dilation(review.labels["nuclei"], iterations=4)] = 0
    review = type(review)(review.analysis, review.automatic, review.image, None, (review.labels, review.verdicts, {}))
    review.mark([cell["label"]], "epithelial")
    assert row_of(review, cell["label"])[RATIO] == pytest.approx(cell[RATIO], rel=0.02)
