import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import draw, measure

import napari_pixelclust as pc
from napari_pixelclust.smears.analysis import analysis_methods
from napari_pixelclust.smears.cervical.detection.calibration import reliability_evidence
from napari_pixelclust.smears.cervical.detection.cells import reliability_of
from napari_pixelclust.smears.cervical.detection.field import Field
from napari_pixelclust.smears.cervical.detection.resampled import Resampled
from napari_pixelclust.smears.cervical.measurements import solidity

RATIO, FRACTION = "nucleus_to_cytoplasm_ratio", "nucleus_fraction_of_cell"


@pytest.fixture(scope="module")
def smear(pap):
    return pc.analyze_cervical(pap.image)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def epithelial(smear):
    return smear.table[smear.table["kind"] == "epithelial"]


def true_cells_at(table, pap, zoom=1):
    return pap.cells[(table["y"] / zoom).astype(int), (table["x"] / zoom).astype(int)]


def test_it_finds_every_cell_and_tells_the_kinds_apart(smear, pap):
    assert sorted(true_cells_at(epithelial(smear), pap)) == list(range(1, pap.cells.max() + 1))
    leukocytes, count = ndimage.label((pap.classes == 2) & (pap.cells == 0))
    found = smear.table.query("kind == 'inflammatory'")
    hits = leukocytes[found["y"].round().astype(int), found["x"].round().astype(int)]
    assert hits.all()
    assert (
        len(set(hits)) == len(hits) >= 0.7 * count
    )  # at half the usual diameter, they are the smallest that is sought
    assert dice(smear.classes == 2, pap.classes == 2) > 0.9
    assert dice(smear.classes == 1, pap.classes == 1) > 0.96


def test_the_ratios_of_free_cells_are_the_true_ones(smear, pap):
    free = epithelial(smear).query("not border_guessed")
    assert len(free) >= 10
    for (_, row), cell in zip(free.iterrows(), true_cells_at(free, pap), strict=True):
        _, cytoplasm, nucleus = np.bincount(pap.classes[pap.cells == cell], minlength=3)
        assert row[RATIO] == pytest.approx(nucleus / cytoplasm, rel=0.25)
    assert smear.summary[f"median_{RATIO}"] == pytest.approx(free[RATIO].median())
    assert smear.summary[f"p90_{FRACTION}"] == pytest.approx(free[FRACTION].quantile(0.9))
    assert smear.summary["p95_nucleus_area_px"] == pytest.approx(epithelial(smear)["nucleus_area_px"].quantile(0.95))


def test_the_table_agrees_with_scikit_image(smear, pap):
    names = ("label", "centroid", "area", "eccentricity", "equivalent_diameter_area", "intensity_mean", "intensity_std")
    density = -np.log10(pap.image / np.array([244, 243, 238])).mean(axis=2)
    theirs, ours = pd.DataFrame(measure.regionprops_table(smear.nuclei, density, names)), smear.table
    exact = {"y": "centroid-0", "x": "centroid-1", "nucleus_area_px": "area", "nucleus_diameter_px": names[4]}
    np.testing.assert_allclose(ours[list(exact)], theirs[list(exact.values())])
    np.testing.assert_allclose(ours["eccentricity"], theirs["eccentricity"], atol=0.02)
    np.testing.assert_allclose(ours["mean_optical_density"], theirs["intensity_mean"], atol=0.025)
    np.testing.assert_allclose(
        ours["chromatin_variation"], theirs["intensity_std"] / theirs["intensity_mean"], rtol=0.08
    )
    cytoplasm = np.zeros(len(ours))
    for label, outline in smear.outlines.items():
        cytoplasm[label - 1] = np.sum(draw.polygon2mask(smear.cells.shape, outline) & (smear.nuclei != label))
    np.testing.assert_allclose(ours["cytoplasm_area_px"], cytoplasm, rtol=0.002)
    np.testing.assert_allclose(ours[FRACTION], theirs["area"] / (theirs["area"] + cytoplasm), rtol=0.002)
    np.testing.assert_array_equal(smear.nuclei, smear.cells * (smear.classes == 2))


def test_enlarged_nuclei_are_ranked_first(smear, pap):
    enlarged = set(range(3, pap.cells.max() + 1, 6))
    assert set(true_cells_at(smear.table.nsmallest(len(enlarged), "review_rank"), pap)) == enlarged
    ranked = epithelial(smear).sort_values("review_rank")["atypia"]
    assert ranked.is_monotonic_decreasing
    assert 1 > ranked.iloc[len(enlarged) - 1] > 0.5 > ranked.iloc[len(enlarged)] > 0


@pytest.mark.parametrize("zoom", [0.45, 2.5])
def test_it_finds_the_size(smear, pap, zoom):
    image = cv2.resize(pap.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    assert sorted(true_cells_at(epithelial(pc.analyze_cervical(image)), pap, zoom)) == list(
        range(1, pap.cells.max() + 1)
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
        lambda image: image.astype(">u2") * 16,
        lambda image: image.astype(np.uint32) << 20,
        lambda image: image.mean(axis=2) / 255,
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
        lambda image: image * np.linspace(0.6, 1, image.shape[1])[:, None] * (1, 0.9, 0.7),
    ],
    ids=["grey", "12-bit", "32-bit", "float grey", "alpha", "uneven yellow light"],
)
def test_other_encodings_and_lamps_give_the_same_cells(smear, pap, change):
    other = pc.analyze_cervical(change(pap.image))
    assert other.summary["epithelial_cells"] == smear.summary["epithelial_cells"]
    assert dice(other.classes > 0, smear.classes > 0) > 0.97


def test_overlapping_cells_are_whole_and_a_cut_one_is_guessed(overlapping):
    smear = pc.analyze_cervical(overlapping.image)
    labels = [np.bincount(smear.nuclei[nucleus]).argmax() for nucleus in overlapping.nuclei]
    table = smear.table.set_index("label").loc[labels]
    assert sorted(smear.outlines) == sorted(labels)
    for label, cell, nucleus in zip(labels, overlapping.cells, overlapping.nuclei, strict=True):
        assert dice(draw.polygon2mask(cell.shape, smear.outlines[label]), cell) > 0.95
        assert table[FRACTION][label] == pytest.approx(nucleus.sum() / cell.sum(), rel=0.15)
    assert table["touches_border"].tolist() == table["border_guessed"].tolist() == [False, False, False, True]
    assert table["in_clump"].tolist() == [False, True, True, False]
    assert table["ratio_reliability"].iloc[3] == 0


def test_no_median_is_given_for_fewer_than_ten_cells(overlapping):
    smear = pc.analyze_cervical(overlapping.image)
    assert smear.summary["cells_with_a_ratio"] == 3
    assert np.isnan([value for name, value in smear.summary.items() if name.startswith(("median", "p9"))]).all()
    assert [note.code for note in smear.notes] == ["few_cells"]


def test_the_cells_of_a_heap_are_guessed(painted, rng):
    places = [
        (130 + 44 * row + rng.uniform(-6, 6), 130 + 44 * column + rng.uniform(-6, 6))
        for row in range(4)
        for column in range(4)
    ]
    image = painted((400, 400), [(place, 52, [(place, 9)]) for place in places]).image
    flat = cv2.GaussianBlur(np.sqrt(image.mean(axis=2)), (0, 0), 1.5)
    cells = epithelial(pc.analyze_cervical(flat, nucleus_diameter=18))
    assert len(cells) >= 12
    assert cells["border_guessed"].mean() > 0.5
    assert cells["border_guessed"].tolist() == (cells["ratio_reliability"] < 0.5).tolist()


def test_a_bare_nucleus_gets_no_glass_for_cytoplasm(painted):
    cells = [((y, x), 65, [((y, x), 10)]) for y, x in ((80, 80), (80, 320), (320, 80))]
    smear = pc.analyze_cervical(painted((400, 400), [*cells, ((290, 290), 16, [((290, 290), 17)])]).image)
    assert smear.table.set_index("label")[FRACTION][smear.nuclei[290, 290]] > 0.65


def test_a_cell_as_small_as_a_leukocyte_has_no_ratio_that_counts(painted):
    smear = pc.analyze_cervical(painted((200, 300), [((100, 90), 65, [((100, 90), 10)])]).image, nucleus_diameter=20)
    resampled = Resampled.of(Field.of(np.ones((200, 300))), 20)
    sure = reliability_evidence(*np.array([[1.0, 0, 0, 1]] * 2).T)
    whole = smear.outlines[1]
    tiny = (whole - (100, 90)) / 6 + (100, 90)
    np.testing.assert_allclose(reliability_of(resampled, sure, [whole, tiny], False), [1, 0], atol=0.01)


def test_a_cell_with_two_nuclei_is_one_cell(painted):
    others = [((y, x), 60, [((y, x), 10)]) for y, x in ((80, 80), (80, 320), (320, 80))]
    true = painted((400, 400), [*others, ((290, 290), 70, [((290, 278), 11), ((290, 303), 11)])])
    smear = pc.analyze_cervical(true.image)
    assert smear.nuclei[290, 278] == smear.nuclei[290, 303] > 0
    assert smear.summary["epithelial_cells"] == 4
    twin = smear.table.set_index("label").loc[smear.nuclei[290, 278]]
    assert twin[FRACTION] == pytest.approx(true.nuclei[3].sum() / true.cells[3].sum(), rel=0.15)
    assert twin["solidity"] > 0.9


def test_atypia_does_not_follow_the_colour_of_the_stain(smear, pap):
    ours = epithelial(smear)
    for changed in (pap.image[..., ::-1], pap.image.mean(axis=2)):
        other = pc.analyze_cervical(
            np.ascontiguousarray(changed), nucleus_diameter=smear.summary["usual_nucleus_diameter_px"]
        )
        labels = other.nuclei[ours["y"].round().astype(int), ours["x"].round().astype(int)]
        np.testing.assert_allclose(other.table.set_index("label")["atypia"][labels], ours["atypia"], atol=0.1)


def test_each_nucleus_has_features_that_tell_the_kinds_apart(smear):
    features, is_epithelial = smear.features.astype(float), (smear.table["kind"] == "epithelial").to_numpy()
    assert len(features) == len(smear.table)
    distances = np.linalg.norm(features[:, None] - features, axis=2) + np.diag(np.full(len(features), np.inf))
    np.testing.assert_array_equal(is_epithelial[distances.argmin(axis=1)], is_epithelial)


def test_a_black_surround_is_a_border_and_no_cell(pap):
    y, x = np.indices(pap.image.shape[:2])
    lit = np.hypot(y - 384, x - 512) < 370
    smear = pc.analyze_cervical(pap.image * lit[..., None])
    assert not smear.classes[~ndimage.binary_dilation(lit, iterations=3)].any()
    cells = epithelial(smear)
    is_cut = np.isin(true_cells_at(cells, pap), pap.cells[~lit])
    assert 0 < is_cut.sum() < len(cells)
    assert cells["touches_border"][is_cut].all()
    assert not cells["touches_border"].all()


@pytest.mark.parametrize(("cell", "margin"), [(1, 2), (2, 25), (3, 2), (3, 25)])
def test_a_cropped_cell(pap, cell, margin):
    box = tuple(
        slice(max(part.start - margin, 0), part.stop + margin) for part in ndimage.find_objects(pap.cells)[cell - 1]
    )
    true, smear = pap.classes[box] * (pap.cells[box] == cell), pc.analyze_cervical(pap.image[box], single_cell=True)
    assert dice(smear.classes == 2, true == 2) > 0.88
    assert dice(smear.classes == 1, true == 1) > 0.88
    assert (smear.summary["cells_with_a_ratio"], smear.notes) == (1, ())
    np.testing.assert_array_equal(pc.analyze_cervical(pap.image[box]).classes, smear.classes)


@pytest.mark.parametrize("single_cell", [False, True])
@pytest.mark.parametrize("noise", [0, 2, 6])
def test_bare_glass(smear, rng, single_cell, noise):
    glass = (np.linspace(200, 225, 300)[:, None] + rng.normal(0, noise, (240, 300, 3))).astype(np.uint8)
    empty = pc.analyze_cervical(glass, single_cell=single_cell, screen=False)
    assert (len(empty.table), empty.classes.any(), empty.notes[0]) == (0, False, "No nuclei were found.")
    assert (list(empty.table), list(empty.summary)) == (list(smear.table), list(smear.summary))
    assert np.isnan(empty.summary[f"median_{RATIO}"])


def test_a_pixel_size_changes_units_and_shapes(smear, pap):
    table = pc.analyze_cervical(pc.ImageFile(pap.image, "YXS", {"Y": 0.5, "X": 0.25})).table
    np.testing.assert_allclose(table["nucleus_area_um2"], smear.table["nucleus_area_px"] / 8)
    np.testing.assert_allclose(table["nucleus_diameter_um"], smear.table["nucleus_diameter_px"] / 8**0.5)
    np.testing.assert_allclose(table[RATIO], smear.table[RATIO])
    assert table["eccentricity"].median() == pytest.approx(0.75**0.5, abs=0.04)


@pytest.mark.parametrize("method", analysis_methods())
def test_every_method_that_is_offered_serves(pap, method):
    smear = pc.analyze_cervical(pap.image[:330, 560:], method=method)
    assert sorted(true_cells_at(epithelial(smear).assign(x=lambda table: table["x"] + 560), pap)) == sorted(
        set(np.unique((pap.cells * (pap.classes == 2))[:330, 560:])) - {0}
    )


def test_the_method_and_the_diameter_are_used(smear, pap):
    other = pc.analyze_cervical(pap.image, method="fcm", nucleus_diameter=20)
    assert other.summary["usual_nucleus_diameter_px"] == 20
    assert other.summary["epithelial_cells"] == smear.summary["epithelial_cells"]
    default = pc.analyze_cervical(pap.image, nucleus_diameter=20)
    assert not np.array_equal(other.classes, default.classes)


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (np.zeros((5, 40, 40)), {}, "stack"),
        (np.zeros((40, 40)), {"nucleus_diameter": 0}, "nucleus_diameter"),
        (np.zeros((40, 40)), {"method": "kmean"}, "kmeans"),
        (np.zeros((40, 40)), {"pixel_size": -1}, "pixel_size"),
        (np.full((2000, 2000), 200, np.uint8), {"nucleus_diameter": 4, "screen": False}, "in parts"),
    ],
)
def test_refusals(image, options, words):
    with pytest.raises(pc.InputError, match=words):
        pc.analyze_cervical(image, **options)


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([1, 3]),
    st.integers(0, 4),
    st.booleans(),
    st.integers(0, 99),
)
def test_any_small_image_gives_a_consistent_result(height, width, channels, blur, single_cell, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width, channels)), (blur, blur, 1))
    image = (128 + 90 * noise / (noise.std() or 1)).clip(0, 255).astype(np.uint8)
    smear = pc.analyze_cervical(image if channels == 3 else image[..., 0], single_cell=single_cell)
    assert smear.classes.shape == (height, width)
    assert set(smear.table["label"]) == set(np.unique(smear.cells)) - {0} == set(np.unique(smear.nuclei)) - {0}
    assert smear.table[FRACTION].between(0, 1).all()


def test_solidity():
    shape = np.ones((5, 5), bool)
    assert solidity(shape) == 1
    shape[:3, 2] = False
    assert solidity(shape) == 22 / 25
