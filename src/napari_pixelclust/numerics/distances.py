"""Kernels between points (features, n) and centres (clusters, features). Every tie goes to the lowest index."""

import numpy as np

from ..core.arrays import Floats, Indices
from ..runtime.kernel import kernel, kernel_part, kernel_with_sums

TILE = 512  # points handled at a time, so that their distances stay in the fastest cache
ROW = 288  # not a power of two, or the rows would compete for the same lines of that cache
# Where the rows begin in the work array of `rank`.
MIN, SECOND, _SUMS, FEATURES = (row * ROW for row in (0, 1, 2, 6))
_MAX_VECTORISED_CLUSTERS = 8
_INFINITY = np.float64(np.inf).view(np.uint64)

Four = tuple[float, float, float, float]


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
    """Return the squared distance from `center` of the point with this index."""
    total = 0.0
    for feature in range(len(center)):
        total += (points[feature, point] - center[feature]) * (points[feature, point] - center[feature])
    return total


@kernel
def ranking_room(centers: Floats) -> tuple[Floats, Floats, np.uint64]:
    """Allocate what `rank` needs: its work array, these centres padded, and the bits that hold a centre's number."""
    padded = np.zeros(((len(centers) + 3) // 4 * 4, (centers.shape[1] + 3) // 4 * 4))
    for cluster in range(len(padded)):
        for feature in range(centers.shape[1]):
            padded[cluster, feature] = centers[cluster, feature] if cluster < len(centers) else np.inf
    work, mask = np.empty(FEATURES + padded.shape[1] * ROW), np.uint64(3)
    for i in range(FEATURES + centers.shape[1] * ROW, len(work)):
        work[i] = 0.0
    while mask < len(padded) - 1:
        mask += mask + np.uint64(1)
    return work, padded, mask


@kernel
def rank(work: Floats, count: int, centers: Floats, mask: np.uint64) -> None:
    """Fill the rows `MIN` and `SECOND` with the two least squared distances of the points in the rows `FEATURES`.

    It takes four centres and four features at a time, which stay in registers. All rows lie in one array, at fixed
    distances, so that the compiler knows that they do not overlap. A square's last bits, those of `mask`, make way for
    its centre's number, so that one minimum finds both.
    """
    bits = work.view(np.uint64)
    for i in range(count):
        bits[MIN + i] = bits[SECOND + i] = _INFINITY
    for first in range(0, len(centers), 4):
        for i in range(count):
            work[_SUMS + i] = work[_SUMS + ROW + i] = work[_SUMS + 2 * ROW + i] = work[_SUMS + 3 * ROW + i] = 0.0
        for f in range(0, centers.shape[1], 4):
            rows = work[FEATURES + f * ROW :]
            a, b, c, d = (
                _four(centers, first, f),
                _four(centers, first + 1, f),
                _four(centers, first + 2, f),
                _four(centers, first + 3, f),
            )
            for i in range(count):
                x = rows[i], rows[ROW + i], rows[2 * ROW + i], rows[3 * ROW + i]
                work[_SUMS + i] = _plus_squares(work[_SUMS + i], x, a)
                work[_SUMS + ROW + i] = _plus_squares(work[_SUMS + ROW + i], x, b)
                work[_SUMS + 2 * ROW + i] = _plus_squares(work[_SUMS + 2 * ROW + i], x, c)
                work[_SUMS + 3 * ROW + i] = _plus_squares(work[_SUMS + 3 * ROW + i], x, d)
        for own in range(0, 4, 2):
            number, pair = np.uint64(first + own), bits[_SUMS + own * ROW :]
            for i in range(count):
                one, other = pair[i] & ~mask | number, pair[ROW + i] & ~mask | number + np.uint64(1)
                low, high, least = min(one, other), max(one, other), bits[MIN + i]
                bits[MIN + i], bits[SECOND + i] = min(least, low), min(bits[SECOND + i], high, max(least, low))


@kernel
def _four(centers: Floats, cluster: int, feature: int) -> Four:
    center = centers[cluster]
    return center[feature], center[feature + 1], center[feature + 2], center[feature + 3]


@kernel
def _plus_squares(total: float, x: Four, center: Four) -> float:
    a, b, c, d = x[0] - center[0], x[1] - center[1], x[2] - center[2], x[3] - center[3]
    return total + a * a + b * b + c * c + d * d


@kernel
def two_nearest(points: Floats, centers: Floats) -> tuple[Indices, Floats, Indices, Floats]:
    """Return each point's nearest centre and its squared distance, then the same for the second nearest, if any."""
    count = points.shape[1]
    labels, errors = np.empty(count, np.int64), np.empty(count)
    rivals, seconds = np.empty(count, np.int64), np.empty(count)
    work, padded, mask = ranking_room(centers)
    for start in range(0, count, ROW):
        length = min(ROW, count - start)
        for feature in range(len(points)):
            row, values = work[FEATURES + feature * ROW :], points[feature, start:]
            for i in range(length):
                row[i] = values[i]
        rank(work, length, padded, mask)
        for ranked, numbers, squares in ((MIN, labels, errors), (SECOND, rivals, seconds)):
            bits, number, square = work[ranked:].view(np.uint64), numbers[start:], squares[start:].view(np.uint64)
            for i in range(length):
                number[i], square[i] = np.minimum(np.int64(bits[i] & mask), len(centers) - 1), bits[i] & ~mask
    return labels, errors, rivals, seconds


def nearest(points: Floats, centers: Floats) -> tuple[Indices, Floats]:
    """Return each point's nearest centre, from 0, and the squared distance to it."""
    return two_nearest(points, centers)[:2]


def nearest_other(points: Floats, centers: Floats, barred: Indices) -> tuple[Indices, Floats]:
    """Find the `nearest` centres, but pass over the one that `barred` (n,) names for each point."""
    labels, errors, rivals, seconds = two_nearest(points, centers)
    return np.where(labels == barred, rivals, labels), np.where(labels == barred, seconds, errors)


@kernel_part
def own_errors(points: Floats, centers: Floats, labels: Indices) -> Floats:
    """Return each point's squared distance from the centre that its label names."""
    errors = np.zeros(len(labels))
    for feature in range(len(points)):
        for i in range(len(labels)):
            errors[i] += (points[feature, i] - centers[labels[i], feature]) ** 2
    return errors


@kernel_with_sums
def weighted_sum(weights: Floats, values: Floats) -> float:
    """Take a dot product that leaves the threads of BLAS asleep, and does not depend on their number."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * values[i]
    return total


@kernel_part
def cluster_sums(points: Floats, weights: Floats, labels: Indices, n_clusters: int) -> tuple[Floats, Floats]:
    """Return each cluster's weighted sum of points (clusters, features), and its weight (clusters,).

    It is quickest in a `kernel_with_sums`.
    """
    n_features = len(points)
    sums, totals = np.zeros((n_clusters, n_features)), np.zeros(n_clusters)
    if n_clusters <= _MAX_VECTORISED_CLUSTERS:  # a vectorised pass a cluster beats scattered additions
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


@kernel_with_sums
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
