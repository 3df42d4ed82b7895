"""A few weighted points that stand in for many, for searches and scores that are too costly on a whole summary."""

import numpy as np

from ..core.arrays import Floats, Indices
from ..runtime.kernel import kernel, kernel_part, kernel_with_sums
from .samples import Samples

_ONE = np.uint64(1)


def coreset(samples: Samples, size: int) -> Samples:
    """Reduce samples to at most `size` cell means, by cutting the cell of largest squared error in two repeatedly.

    Unlike a random draw this keeps the total weight and mean, and gives a rare, distant group a point of its own.
    """
    if len(samples) <= size:
        return samples
    means, weights = _split_cells(samples.points.copy(), samples.weights.copy(), size)
    reduced = Samples.from_rows(means, weights, samples.eight_bit)
    return reduced.with_points(reduced.points) if len(reduced.points) == 1 else reduced


def has_distinct_points(samples: Samples, count: int) -> bool:
    """Tell whether at least `count` points differ. Samples that were derived from others may repeat."""
    return len(samples) >= count and len(_split_cells(samples.points.copy(), samples.weights.copy(), count)[1]) == count


@kernel_with_sums
def _cell_moments(points: Floats, weights: Floats, start: int, stop: int, mean: Floats) -> tuple[float, float, int]:
    """Fill in a cell's mean. Returns its weight, its squared error and its widest feature."""
    weight = weights[start:stop]
    total = 0.0
    for i in range(len(weight)):
        total += weight[i]
    error, widest, width = 0.0, 0, -1.0
    for feature in range(len(points)):
        values = points[feature, start:stop]
        origin, first, second = values[0], 0.0, 0.0
        for i in range(len(weight)):
            offset = values[i] - origin
            first += weight[i] * offset
            second += weight[i] * offset * offset
        mean[feature] = origin + first / total
        spread = second - first * first / total
        error += spread
        if spread > width:
            widest, width = feature, spread
    return total, error if error > 0 else 0.0, widest


@kernel
def _swap(values: Floats, left: Indices, right: Indices) -> None:
    for i in range(len(left)):
        a, b = np.uint64(left[i]), np.uint64(right[i])
        values[a], values[b] = values[b], values[a]


@kernel_part
def _partition(points: Floats, weights: Floats, start: int, stop: int, feature: int, cut: float, ids: Indices) -> int:
    """Bring a cell's points below `cut` to its front, with no unpredictable branch. Returns where the rest begin."""
    values = points[feature, start:stop]
    below = 0
    for i in range(len(values)):
        below += values[i] < cut
    found = 0
    for i in range(below):
        ids[found] = start + i
        found += values[i] >= cut
    pairs = found
    for i in range(below, len(values)):
        ids[found] = start + i
        found += values[i] < cut
    left, right = ids[:pairs], ids[pairs:found]
    _swap(weights, left, right)
    for row in range(len(points)):
        _swap(points[row], left, right)
    return start + below


@kernel
def _set_error(tree: Floats, cell: np.int64, error: float) -> None:
    """Set a cell's error in a tournament tree.

    The second half of the `tree` holds the cells' errors. Before it, place n has the greater of 2n and 2n + 1.
    """
    place = np.uint64(len(tree) // 2 + cell)
    while place:
        tree[place], sibling = error, tree[place ^ _ONE]
        place, error = place >> _ONE, sibling if sibling > error else error


@kernel_part
def _worst_cell(tree: Floats) -> np.int64:
    """Return the cell of largest error in the tournament tree."""
    place = _ONE
    while place < np.uint64(len(tree) // 2):
        place = (place << _ONE) + np.uint64(tree[place << _ONE] < tree[place])
    return np.int64(place) - len(tree) // 2


@kernel
def _split_cells(points: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """Cut up to `size` cells, and return their means (cells, features) and weights.

    It reorders `points` (features, n) and `weights` (n,), so that each cell is a run of them.
    """
    means, totals, tree = np.empty((size, len(points))), np.empty(size), np.zeros(2 * size)
    starts, stops, widest = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    ids = np.empty(len(weights) + 1, np.int64)
    stops[0], cells = len(weights), np.int64(1)
    totals[0], error, widest[0] = _cell_moments(points, weights, starts[0], stops[0], means[0])
    _set_error(tree, cells - 1, error)
    while cells < size and tree[1] > 0:
        worst = _worst_cell(tree)
        start, stop, feature = starts[worst], stops[worst], widest[worst]
        middle = _partition(points, weights, start, stop, feature, means[worst, feature], ids)
        if middle in (start, stop):  # the spread was rounding error
            _set_error(tree, worst, 0.0)
            continue
        stops[worst], starts[cells], stops[cells] = middle, middle, stop
        for cell in (worst, cells):
            totals[cell], error, widest[cell] = _cell_moments(points, weights, starts[cell], stops[cell], means[cell])
            _set_error(tree, cell, error)
        cells += 1
    return means[:cells], totals[:cells]
