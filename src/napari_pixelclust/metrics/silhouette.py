"""The silhouette (Rousseeuw 1987) and its simplified form (Hruschka, de Castro & Campello 2004)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..numerics.coreset import coreset
from ..numerics.distances import TILE, nearest, nearest_other, own_errors, squared_distances
from ..numerics.samples import Samples
from ..pixels.source import Pixels
from ..pixels.summary.distinct import distinct_values
from ..pixels.summary.summarize import summarise
from ..runtime.kernel import kernel_with_sums
from ..runtime.threads import map_items
from .moments import STAGE

MAX_POINTS = 4096  # for more than one feature the cost is their square
_SHARES = 2


def silhouette_of_nearest(pixels: Pixels, centers: Floats) -> float:
    """Average the silhouette over pixels that each belong to the nearest of `centers` (clusters, features)."""
    samples = _samples(pixels, len(centers))
    samples = coreset(samples, MAX_POINTS) if centers.shape[1] > 1 else samples
    return silhouette(grouped(samples, nearest(samples.points, centers)[0]), pixels.whole_numbers)


def silhouette_of_labels(pixels: Pixels, clusters: Array, live: Indices) -> float:
    """Average the silhouette over pixels, whatever gave them their `clusters`, which count from 1.

    Each of the `live` clusters, those with pixels, is summarised by itself.
    """
    clusters, white = clusters.reshape(pixels.array.shape[:-1]), pixels.white
    groups = [_samples(replace(pixels, keep=(clusters == cluster,), stated_white=white), 1) for cluster in live]
    if len(pixels.feature_names) > 1 and sum(map(len, groups)) > MAX_POINTS:
        groups = [coreset(group, max(MAX_POINTS // len(groups), 8)) for group in groups]
    return silhouette(groups, pixels.whole_numbers)


def grouped(samples: Samples, labels: Indices) -> list[Samples]:
    """Split the samples by their `labels` (n,), into a group for each label that has any."""
    chosen = (labels == label for label in np.unique(labels))
    return [Samples(samples.points.compress(members, axis=1), samples.weights[members]) for members in chosen]


def silhouette(groups: Sequence[Samples], whole_numbers: bool = False) -> float:
    """Average the silhouette by weight, given the samples of each cluster.

    `whole_numbers` says that the pixels are integers of up to 16 bits.
    """
    if len(groups) < 2:
        return math.nan
    points, weights = np.hstack([group.points for group in groups]), np.hstack([group.weights for group in groups])
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    sizes = np.bincount(labels, weights)
    own, other = np.empty(len(weights)), np.full(len(weights), np.inf)
    # Fractions among whole numbers are means of cells, whose error is far above that of the quicker single precision.
    precision = np.float32 if whole_numbers and (points != points.round()).any() else np.float64
    summed = _summed_distances(points, weights, labels, groups, precision)
    for cluster, (sums, size) in enumerate(zip(summed, sizes, strict=True)):
        members = labels == cluster
        own[members] = sums[members] / max(size - 1, 1)
        np.minimum(other, sums / size, out=other, where=~members)
    return float((weights * _coefficients(own, other) * (sizes[labels] > 1)).sum() / sizes.sum())


def simplified_silhouettes(points: Floats, centers: Floats, labels: Indices) -> Floats:
    """Score each of `points` (features, n) by its distances to its own centre and to the nearest other."""
    return _coefficients(
        np.sqrt(own_errors(points, centers, labels)), np.sqrt(nearest_other(points, centers, labels)[1])
    )


def _samples(pixels: Pixels, n_clusters: int) -> Samples:
    """Return the distinct values if they are few, and otherwise a fine summary."""
    if len(pixels.feature_names) > 1 and not (table := distinct_values(pixels, MAX_POINTS)).overflowed:
        return Samples.from_rows(*table.counted())
    return summarise(pixels, n_clusters, detail=4, exact=False, keep_outliers=True).samples


def _coefficients(own: Floats, other: Floats) -> Floats:
    larger = np.maximum(own, other)
    return (other - own) / np.where(larger > 0, larger, 1)


def _summed_distances(
    points: Floats, weights: Floats, labels: Indices, groups: Sequence[Samples], precision: type[np.floating]
) -> Iterable[Floats]:
    """Give, for each cluster, the summed distance (n,) from every point to all its members."""
    if len(points) == 1:
        return (_summed_distances_1d(points, group.points, group.weights) for group in groups)
    ends = np.cumsum([len(group) for group in groups])
    padded, weights = np.pad(points, [(0, -len(points) % 3), (0, 0)]).astype(precision), weights.astype(precision)
    shares = map_items(lambda first: _sums_of_pairs(padded, weights, labels, ends, first), range(_SHARES), STAGE)
    return list(np.sum(shares, axis=0, dtype=np.float64))


def _summed_distances_1d(points: Floats, members: Floats, weights: Floats) -> Floats:
    """Sum each point's distances to the ascending `members` (1, m), by running sums."""
    values, own = points[0] - members[0, 0], members[0] - members[0, 0]
    count, moment = (np.append(0, np.cumsum(terms)) for terms in (weights, weights * own))
    below = np.searchsorted(own, values)
    return np.asarray(values * (2 * count[below] - count[-1]) + moment[-1] - 2 * moment[below])


@kernel_with_sums
def _sums_of_pairs(points: Array, weights: Array, labels: Indices, ends: Indices, first: int) -> Array:
    """Sum distances by cluster, as (clusters, n), between one share of the points and all that come after them.

    Each distance serves both its ends. The features come in threes, and the last three are added in the loop that takes
    the roots.
    """
    sums, squares = np.zeros((len(ends), len(weights)), points.dtype), np.zeros(TILE, points.dtype)
    last, zero = len(points) - 3, points.dtype.type(0)
    point = np.empty(last, points.dtype)
    for i in range(first, len(weights), _SHARES):
        for feature in range(last):
            point[feature] = points[feature, i]
        start, weight, cluster = i + 1, weights[i], labels[i]
        x, y, z = points[last, i], points[last + 1, i], points[last + 2, i]
        while start < len(weights):
            while ends[cluster] <= start:
                cluster += 1
            stop, total = min(start + TILE, ends[cluster]), zero
            some, their_weights, their_sums = squares[: stop - start], weights[start:stop], sums[labels[i], start:stop]
            if last:
                squared_distances(points, start, point, some)
            xs, ys, zs = points[last, start:stop], points[last + 1, start:stop], points[last + 2, start:stop]
            for other in range(len(some)):
                dx, dy, dz = xs[other] - x, ys[other] - y, zs[other] - z
                distance = np.sqrt(some[other] + dx * dx + dy * dy + dz * dz)
                total += their_weights[other] * distance
                their_sums[other] += weight * distance
            sums[cluster, i] += total
            start = stop
    return sums
