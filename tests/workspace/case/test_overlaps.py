import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance_matrix

from napari_pixelclust.workspace.case.overlaps import find_overlaps


def slide(seed, side=1500):
    """The centres of cells that are at least 50 pixels apart."""
    tried = np.random.default_rng(seed).uniform(0, side, (side**2 // 6000, 2))
    return tried[~np.tril(distance_matrix(tried, tried) < 50, -1).any(axis=1)]


CELLS = slide(0)


@given(shift=st.integers(0, 450), angle=st.floats(0, 6.28), zoom=st.floats(0.5, 2), seed=st.integers(0, 99))
def test_common_cells_are_found_under_any_shift_turn_and_zoom(shift, angle, zoom, seed):
    rng = np.random.default_rng(seed)
    first = np.flatnonzero((CELLS < 900).all(axis=1))
    second = rng.permutation(np.flatnonzero(((CELLS - (shift, 0) < 900) & ((shift, 0) <= CELLS)).all(axis=1)))
    turn = zoom * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    (overlap,) = find_overlaps([CELLS[first], (CELLS[second] + rng.normal(0, 0.8, (len(second), 2))) @ turn])
    np.testing.assert_array_equal(first[overlap.first_rows], second[overlap.second_rows])
    assert len(overlap.first_rows) == len(np.intersect1d(first, second))
    assert overlap.is_copy == (len(overlap.first_rows) >= 0.9 * max(len(first), len(second)))


def test_unrelated_and_nearly_empty_fields_do_not_overlap():
    assert find_overlaps([*(slide(seed, 700) for seed in range(40)), np.empty((0, 2)), np.zeros((9, 2))]) == []
