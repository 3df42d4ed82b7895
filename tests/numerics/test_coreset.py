import numpy as np
import pytest

from napari_pixelclust.numerics.coreset import coreset
from napari_pixelclust.numerics.samples import Samples


def test_a_coreset_keeps_weight_mean_and_a_rare_group(rng):
    points = rng.normal(size=(5000, 4))
    points[:2] += 100
    weights = rng.integers(1, 5, 5000)
    reduced = coreset(Samples.from_rows(points, weights), 50)
    assert (len(reduced), reduced.weights.sum()) == (50, weights.sum())
    assert np.average(reduced.points, 1, reduced.weights) == pytest.approx(np.average(points, 0, weights))
    assert reduced.weights[reduced.points[0] > 90].sum() == weights[:2].sum()


@pytest.mark.parametrize("size", [1, 2, 3, 7, 64, 100])
def test_a_coreset_always_cuts_its_worst_cell(size, rng):
    points = rng.exponential(size=(900, 3))
    cells = [points]
    while len(cells) < size:
        worst = cells.pop(np.argmax([cell.var(axis=0).sum() * len(cell) for cell in cells]))
        widest = worst[:, worst.var(axis=0).argmax()]
        cells += [worst[widest < widest.mean()], worst[widest >= widest.mean()]]
    reduced = coreset(Samples.from_rows(points, np.ones(900)), size)
    np.testing.assert_allclose(sorted(reduced.points.T.tolist()), sorted(cell.mean(axis=0).tolist() for cell in cells))
