"""The silhouette (Rousseeuw 1987) and its simplified form (Hruschka, de Castro & Campello 2004)."""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.coreset import coreset
from ..core.distances import nearest, nearest_other, squared_distances
from ..core.kernel import kernel_with_sums
from ..core.samples import Samples
from ..pixels.distinct import distinct_values
from ..pixels.source import Pixels
from ..pixels.summary import summarise

MOST_POINTS = 4096  # for more than one feature the cost is their square


def silhouette(pixels: Pixels, centers: Floats) -> float:
    """The mean over pixels: exact for few values, and otherwise from a summary or a coreset of it."""
    table = distinct_values(pixels, MOST_POINTS) if centers.shape[1] > 1 else None
    if table and not table.overflowed:
        samples = Samples.from_rows(*table.counted())
    else:
        samples = summarise(pixels, len(centers), detail=4, exact=False, keep_outliers=True).samples
        samples = coreset(samples, MOST_POINTS) if table else samples
    _, labels = np.unique(nearest(samples.points, centers)[0], return_inverse=True)
    sizes = np.bincount(labels, samples.weights)
    if len(sizes) < 2:
        return math.nan

    own, other = np.empty(len(samples)), np.full(len(samples), np.inf)
    summed_distances = _summed_distances_1d if centers.shape[1] == 1 else _summed_distances
    for cluster, size in enumerate(sizes):
        members = labels == cluster
        sums = summed_distances(samples.points, samples.points.compress(members, axis=1), samples.weights[members])
        own[members] = sums[members] / max(size - 1, 1)
        np.minimum(other, sums / size, out=other, where=~members)
    return float((samples.weights * _contrast(own, other) * (sizes[labels] > 1)).sum() / sizes.sum())


def simplified_silhouettes(points: Floats, centers: Floats) -> Floats:
    """For each point, from its distances to the nearest two centres."""
    labels, errors = nearest(points, centers)
    return _contrast(np.sqrt(errors), np.sqrt(nearest_other(points, centers, labels)[1]))


def _contrast(own: Floats, other: Floats) -> Floats:
    larger = np.maximum(own, other)
    return (other - own) / np.where(larger > 0, larger, 1)


def _summed_distances_1d(points: Floats, members: Floats, weights: Floats) -> Floats:
    """By running sums over the ascending members."""
    values, own = points[0] - members[0, 0], members[0] - members[0, 0]
    count, moment = (np.append(0, np.cumsum(terms)) for terms in (weights, weights * own))
    below = np.searchsorted(own, values)
    return np.asarray(values * (2 * count[below] - count[-1]) + moment[-1] - 2 * moment[below])


@kernel_with_sums
def _summed_distances(points: Floats, members: Floats, weights: Floats) -> Floats:
    sums, squares, point = np.empty(points.shape[1]), np.empty(len(weights)), np.empty(len(points))
    for i in range(len(sums)):
        for feature in range(len(points)):
            point[feature] = points[feature, i]
        squared_distances(members, 0, point, squares)
        total = 0.0
        for member in range(len(weights)):
            total += weights[member] * np.sqrt(squares[member])
        sums[i] = total
    return sums
