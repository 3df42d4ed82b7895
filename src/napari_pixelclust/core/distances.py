"""Kernels between points (features, n) and centres (clusters, features). Every tie goes to the lowest index."""

import numpy as np

from .arrays import Floats, Indices
from .kernel import kernel, kernel_with_sums

TILE = 512  # points handled at a time, so that their distances stay in the fastest cache


@kernel
def squared_distances(points: Floats, start: int, center: Floats, out: Floats) -> None:
    """Fill `out` with the squared distances from `center` of the points from `start` on."""
    count = len(out)
    for i in range(count):
        out[i] = 0.0
    for feature in range(len(center)):
        values, origin = points[feature, start : start + count], center[feature]
        for i in range(count):
            out[i] += (values[i] - origin) * (values[i] - origin)


@kernel
def squared_distance(points: Floats, point: int, center: Floats) -> float:
    total = 0.0
    for feature in range(len(center)):
        total += (points[feature, point] - center[feature]) * (points[feature, point] - center[feature])
    return total


@kernel
def assign(points: Floats, centers: Floats, labels: Indices, errors: Floats) -> None:
    """Fill `labels` with each point's nearest centre, and `errors` with the squared distance to it."""
    scratch = np.empty(TILE)
    for start in range(0, len(labels), TILE):
        label, least = labels[start : start + TILE], errors[start : start + TILE]
        distances = scratch[: len(label)]
        squared_distances(points, start, centers[0], least)
        for i in range(len(label)):
            label[i] = 0
        for cluster in range(1, len(centers)):
            squared_distances(points, start, centers[cluster], distances)
            for i in range(len(label)):
                nearer = distances[i] < least[i]
                label[i] = cluster if nearer else label[i]
                least[i] = distances[i] if nearer else least[i]


def nearest(points: Floats, centers: Floats) -> tuple[Indices, Floats]:
    """Each point's nearest centre, and the squared distance to it."""
    labels, errors = np.empty(points.shape[1], np.int64), np.empty(points.shape[1])
    assign(points, centers, labels, errors)
    return labels, errors


@kernel
def nearest_other(points: Floats, centers: Floats, barred: Indices) -> tuple[Indices, Floats]:
    """Like `nearest`, but each point passes over the centre that `barred` names for it."""
    labels, least = np.zeros(len(barred), np.int64), np.full(len(barred), np.inf)
    distances = np.empty(len(barred))
    for cluster in range(len(centers)):
        squared_distances(points, 0, centers[cluster], distances)
        for i in range(len(barred)):
            nearer = (distances[i] < least[i]) & (barred[i] != cluster)
            labels[i] = cluster if nearer else labels[i]
            least[i] = distances[i] if nearer else least[i]
    return labels, least


@kernel
def own_errors(points: Floats, centers: Floats, labels: Indices) -> Floats:
    """Each point's squared distance from the centre that its label names."""
    errors = np.zeros(len(labels))
    for feature in range(len(points)):
        for i in range(len(labels)):
            errors[i] += (points[feature, i] - centers[labels[i], feature]) ** 2
    return errors


@kernel_with_sums
def weighted_sum(weights: Floats, values: Floats) -> float:
    """A dot product that leaves the threads of BLAS asleep, and does not depend on their number."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * values[i]
    return total


@kernel_with_sums
def cluster_sums(points: Floats, weights: Floats, labels: Indices, n_clusters: int) -> tuple[Floats, Floats]:
    """Each cluster's weighted sum of points, and its weight."""
    n_features = len(points)
    sums, totals = np.zeros((n_clusters, n_features)), np.zeros(n_clusters)
    if n_clusters <= 8:  # a vectorised pass a cluster beats scattered additions
        scratch = np.empty(TILE)
        for start in range(0, len(labels), TILE):
            label, weight = labels[start : start + TILE], weights[start : start + TILE]
            share = scratch[: len(label)]
            for cluster in range(n_clusters):
                total = 0.0
                for i in range(len(label)):
                    share[i] = weight[i] * (label[i] == cluster)
                    total += share[i]
                totals[cluster] += total
                for feature in range(n_features):
                    sums[cluster, feature] += weighted_sum(share, points[feature, start : start + TILE])
    else:
        for i in range(len(labels)):
            totals[labels[i]] += weights[i]
            for feature in range(n_features):
                sums[labels[i], feature] += weights[i] * points[feature, i]
    return sums, totals


@kernel
def move_to_means(points: Floats, weights: Floats, labels: Indices, centers: Floats) -> float:
    """Move each centre that has members to their weighted mean. Returns the longest move."""
    sums, totals = cluster_sums(points, weights, labels, len(centers))
    longest = 0.0
    for cluster in range(len(centers)):
        if totals[cluster] > 0:
            move = 0.0
            for feature in range(len(points)):
                mean = sums[cluster, feature] / totals[cluster]
                move += (mean - centers[cluster, feature]) ** 2
                centers[cluster, feature] = mean
            longest = max(longest, move)
    return float(np.sqrt(longest))
