"""A few weighted points that stand in for many, for searches and scores that are too costly on a whole summary."""

import numpy as np

from .arrays import Floats, Indices
from .kernel import kernel, kernel_with_sums
from .samples import Samples

_GROUP = 64


def coreset(samples: Samples, size: int) -> Samples:
    """At most `size` cell means, found by cutting the cell of largest squared error in two, again and again.

    Unlike a random draw this keeps the total weight and mean, and gives a rare, distant group a point of its own.
    """
    if len(samples) <= size:
        return samples
    means, weights = _split_cells(samples.points.copy(), samples.weights.copy(), size)
    few = Samples.from_rows(means, weights, samples.eight_bit)
    return few.with_points(few.points) if len(few.points) == 1 else few


def has_distinct_points(samples: Samples, count: int) -> bool:
    """Whether at least so many differ. Samples that were derived from others may repeat."""
    return len(samples) >= count and len(_split_cells(samples.points.copy(), samples.weights.copy(), count)[1]) == count


@kernel_with_sums
def _describe(points: Floats, weights: Floats, start: int, stop: int, mean: Floats) -> tuple[float, float, int]:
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
    return total, error, widest


@kernel
def _swap(values: Floats, left: Indices, right: Indices) -> None:
    for i in range(len(left)):
        a, b = np.uint64(left[i]), np.uint64(right[i])
        values[a], values[b] = values[b], values[a]


@kernel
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
def _worst_cell(errors: Floats, group_errors: Floats, cells: np.int64) -> int:
    """`group_errors` bound those of each group of cells from above, and are tightened here."""
    while True:
        group = 0
        for other in range((cells - 1) // _GROUP + 1):
            group = other if group_errors[other] > group_errors[group] else group
        worst = group * _GROUP
        for cell in range(worst, min(worst + _GROUP, int(cells))):
            worst = cell if errors[cell] > errors[worst] else worst
        if not errors[worst] < group_errors[group]:
            return worst
        group_errors[group] = errors[worst]


@kernel
def _split_cells(points: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """Reorders `points` and `weights`, so that each cell is a run of them."""
    means, totals, errors = np.empty((size, len(points))), np.empty(size), np.zeros(size)
    starts, stops, widest = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    ids = np.empty(len(weights) + 1, np.int64)
    stops[0], cells = len(weights), np.int64(1)
    totals[0], errors[0], widest[0] = _describe(points, weights, starts[0], stops[0], means[0])
    group_errors = np.full(size // _GROUP + 1, np.inf)
    while cells < size:
        worst = _worst_cell(errors, group_errors, cells)
        if not errors[worst] > 0:
            break
        start, stop, feature = starts[worst], stops[worst], widest[worst]
        middle = _partition(points, weights, start, stop, feature, means[worst, feature], ids)
        if middle in (start, stop):  # the spread was rounding error
            errors[worst] = 0
            continue
        stops[worst], starts[cells], stops[cells] = middle, middle, stop
        for cell in (worst, cells):
            totals[cell], errors[cell], widest[cell] = _describe(
                points, weights, starts[cell], stops[cell], means[cell]
            )
        group_errors[worst // _GROUP] = group_errors[cells // _GROUP] = np.inf
        cells += 1
    return means[:cells], totals[:cells]
