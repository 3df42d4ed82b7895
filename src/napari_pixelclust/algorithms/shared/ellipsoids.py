"""Clusters with a shape of their own: weighted covariances, and the distances that follow from them."""

import numpy as np

from ...core.arrays import Floats
from ...core.memory import require_memory
from ...numerics.costs import Distance
from ...numerics.distances import TILE
from ...numerics.memberships import Fuzziness, memberships
from ...numerics.samples import Samples
from ...runtime.elementary import raise_to
from ...runtime.kernel import kernel_with_sums
from .iteration import move_by

MAX_FEATURES = 32  # the work grows with their square
DEFAULT_ELONGATION = 30.0


def fuzzy_weights(samples: Samples, centers: Floats, fuzziness: Fuzziness, distance: Distance | None) -> Floats:
    """Return each sample's weight in each centre, ``w u^m``, as (clusters, samples)."""
    require_memory(24 * len(centers) * len(samples), "This method", "Lower n_clusters, or turn exact off.")
    shares = memberships(samples.points, centers, fuzziness, distance)
    raise_to(shares.reshape(-1), fuzziness.m)
    shares *= samples.weights
    return shares


def update_ellipsoids(points: Floats, shares: Floats, centers: Floats) -> tuple[float, Floats]:
    """Move the centres in place to their weighted means, and measure the clusters' covariances.

    `points` is (features, n), `shares` (clusters, n) and `centers` (clusters, features). Returns the longest move, and
    the covariances (clusters, features, features).
    """
    pulls, totals, scatters = _moments(points, shares, centers)
    divisors = np.where(totals > 0, totals, 1)[:, None]
    shifts = pulls / divisors
    return move_by(centers, pulls, totals), scatters / divisors[:, None] - shifts[:, None] * shifts[..., None]


def unit_volume_distance(covariances: Floats, elongation: float) -> Distance:
    """Build Mahalanobis distances, each scaled to a determinant of 1 (Gustafson & Kessel 1979).

    `covariances` is (clusters, features, features). No axis is shorter than the longest over `elongation`.
    """
    variances, axes = np.linalg.eigh(covariances)
    longest = variances[:, -1:]
    ratios = np.divide(variances, longest, out=np.ones_like(variances), where=longest > 0).clip(elongation**-2)
    return mahalanobis_distance(axes, ratios / np.exp(np.log(ratios).mean(axis=1, keepdims=True)))


def mahalanobis_distance(axes: Floats, variances: Floats) -> Distance:
    """Build squared distances in standard deviations.

    `axes` (clusters, features, features) has each cluster's principal axes as columns, and `variances` (clusters,
    features) the variance along each.
    """
    transforms = np.ascontiguousarray(axes.transpose(0, 2, 1) / np.sqrt(variances)[..., None])
    return Distance(2.0, transforms, np.zeros(len(axes)))


@kernel_with_sums
def _moments(points: Floats, shares: Floats, centers: Floats) -> tuple[Floats, Floats, Floats]:
    """Sum ``s (x - c)``, ``s`` and ``s (x - c) (x - c)'`` for each cluster, where ``s`` are the `shares`."""
    n_clusters, n_features = centers.shape
    pulls, totals = np.zeros(centers.shape), np.zeros(n_clusters)
    scatters = np.zeros((n_clusters, n_features, n_features))
    for start in range(0, points.shape[1], TILE):
        for cluster in range(n_clusters):
            share, center, total = shares[cluster, start : start + TILE], centers[cluster], 0.0
            for i in range(len(share)):
                total += share[i]
            totals[cluster] += total
            for row in range(n_features):
                first, origin, total = points[row, start : start + TILE], center[row], 0.0
                for i in range(len(share)):
                    total += share[i] * (first[i] - origin)
                pulls[cluster, row] += total
                for column in range(row + 1):
                    second, other_origin, total = points[column, start : start + TILE], center[column], 0.0
                    for i in range(len(share)):
                        total += share[i] * (first[i] - origin) * (second[i] - other_origin)
                    scatters[cluster, row, column] += total
                    scatters[cluster, column, row] = scatters[cluster, row, column]
    return pulls, totals, scatters
