"""The exact k-means optimum for one feature, by dynamic programming (Fisher 1958; Wang & Song 2011)."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ...numerics.samples import Samples
from ...runtime.kernel import kernel, kernel_with_sums
from .iteration import STAGE

_GROUPS = 384


def optimal_centers(samples: Samples, n_clusters: int) -> Floats:
    """Return the ascending centres (clusters, 1) of least squared error, for samples of one feature."""
    values, weights = samples.points[0], samples.weights
    sums = _prefix_sums(values, weights)
    if len(samples) > 4 * _GROUPS and n_clusters > 1:
        places = _promising_cuts(values, sums, n_clusters)
        sums = sums.take(places, axis=0)
    else:
        places = np.arange(len(sums))
    return _means(values, weights, places, _min_errors(sums, n_clusters)[1])


def _promising_cuts(values: Floats, sums: Floats, n_clusters: int) -> Indices:
    """Find the places where an optimal cut can lie, by solving the problem on groups of samples.

    An optimal cut is midway between two centres. Moving it to the nearer edge of its group, of weight W and width h,
    adds at most W h times the distance between those centres, and those distances add up to less than the range. So
    every optimal cut lies beside an edge of some solution within `slack` of the grouped optimum.
    """
    extent = values[-1] - values[0]
    area = (sums[-1, 0] - sums[0, 0]) * extent / max(_GROUPS, n_clusters * len(values) ** 0.5 / 2) ** 2
    edges = _group_edges(values, sums, area)
    if len(edges) <= n_clusters:
        return np.arange(len(sums))
    grouped = sums.take(edges, axis=0)
    before, after = (_min_errors(side, n_clusters)[0] for side in (grouped, -grouped[::-1]))
    through = (before[:-1] + after[-2::-1, ::-1]).min(axis=0)
    slack = area * extent
    close = through <= before[-1, -1] + slack
    wanted = np.ones(len(sums), bool)
    wanted[:-1] = np.repeat(close[:-1] | close[1:], np.diff(edges))
    wanted[edges] = True
    return np.flatnonzero(wanted)


@kernel
def _group_edges(values: Floats, sums: Floats, area: float) -> Indices:
    """Cut the samples into runs whose weight times width is at most `area`."""
    edges, found, start = np.empty(len(sums), np.int64), 0, 0
    while start < len(values):
        edges[found], found = start, found + 1
        low, high = start + 1, len(values)
        while low < high:
            stop = (low + high + 1) // 2
            if (sums[stop, 0] - sums[start, 0]) * (values[stop - 1] - values[start]) <= area:
                low = stop
            else:
                high = stop - 1
        start = low
    edges[found] = len(values)
    return edges[: found + 1]


@kernel
def _prefix_sums(values: Floats, weights: Floats) -> Floats:
    """Return the running sums of w, w x and w x^2, as (n + 1, 3).

    They start at the middle sample, so that far values cost the rest no digits.
    """
    sums, middle = np.empty((len(values) + 1, 3)), len(values) // 2
    sums[middle, 0] = sums[middle, 1] = sums[middle, 2] = 0.0
    for direction, count in ((1, len(values) - middle), (-1, middle)):
        total = first = second = 0.0
        for step in range(1, count + 1):
            place = np.uint64(middle + direction * step)
            i = place - np.uint64(direction > 0)
            weight, value = direction * weights[i], values[i] - values[middle]
            total, first, second = total + weight, first + weight * value, second + weight * value * value
            sums[place, 0], sums[place, 1], sums[place, 2] = total, first, second
    return sums


@kernel
def _error(sums: Floats, start: np.uint64, stop: np.uint64) -> float:
    """Return the squared error of the samples from `start` up to `stop`."""
    first = sums[stop, 1] - sums[start, 1]
    error = sums[stop, 2] - sums[start, 2] - first * first / (sums[stop, 0] - sums[start, 0])
    return float(error) if error > 0 else 0.0


def _min_errors(sums: Floats, n_clusters: int) -> tuple[Floats, Indices]:
    """Fill the tables of the dynamic programme, both (clusters, places).

    Entry [j, b] has the least error of j + 1 clusters on what precedes place b, and where the last of them starts.
    """
    errors, starts = np.full((n_clusters, len(sums)), np.inf), np.zeros((n_clusters, len(sums)), np.int64)
    for j in range(n_clusters):
        report(STAGE, j / n_clusters)
        _add_cluster(sums, j, errors, starts)
    return errors, starts


@kernel
def _add_cluster(sums: Floats, j: int, errors: Floats, starts: Indices) -> None:
    """Fill row j. The start never falls as b grows, so places are solved in halving strides, between solved ones."""
    last, widest = len(sums) - 1, 1
    if j == 0:
        for stop in range(1, last + 1):
            errors[0, stop] = _error(sums, np.uint64(0), np.uint64(stop))
        return
    while widest <= last:
        widest *= 2
    previous, stride = errors[j - 1], widest
    while stride >= (widest if j == len(errors) - 1 else 1):  # the last cluster can only end at the end
        for stop in range(last if stride == widest else last - stride, j, -2 * stride):
            low = starts[j, stop - stride] if stop - stride > j else j
            high = stop - 1 if stop == last else min(stop - 1, starts[j, stop + stride])
            least, best = np.inf, low
            for start in range(low, high + 1):
                error = previous[np.uint64(start)] + _error(sums, np.uint64(start), np.uint64(stop))
                if error < least:
                    least, best = error, start
            errors[j, stop], starts[j, stop] = least, best
        stride //= 2


@kernel_with_sums
def _means(values: Floats, weights: Floats, places: Indices, starts: Indices) -> Floats:
    """Trace the `starts` back from the end, and return the means (clusters, 1)."""
    centers, stop = np.empty((len(starts), 1)), len(places) - 1
    for cluster in range(len(starts) - 1, -1, -1):
        start = starts[cluster, stop]
        value, weight = values[places[start] : places[stop]], weights[places[start] : places[stop]]
        total = moment = 0.0
        for i in range(len(value)):
            total, moment = total + weight[i], moment + weight[i] * (value[i] - value[0])
        centers[cluster, 0], stop = value[0] + moment / total, start
    return centers
