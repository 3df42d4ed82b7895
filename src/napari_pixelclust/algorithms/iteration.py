"""The iterations that methods are built from. Each updates its centres in place and says whether it converged."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Floats
from ..core.costs import Distance
from ..core.distances import TILE, assign, cluster_sums, move_to_means, nearest, nearest_other, weighted_sum
from ..core.elementary import raise_to
from ..core.kernel import kernel, kernel_with_sums
from ..core.memberships import Fuzziness, fill_memberships
from ..core.progress import report
from ..core.samples import Samples

STAGE = "Fitting"
_WORK_PER_CALL = 1 << 24  # a kernel returns about this often, so that Cancel answers
_POOLING_FROM = 1 << 16  # samples times centre coordinates
_LEASH = 12  # in units of the latest move


def converge(step: Callable[[], float], samples: Samples, max_iter: int, tol: float) -> bool:
    """Repeat `step`, which returns the longest move of a centre, until that move is small."""
    for _ in range(max_iter):
        report(STAGE)
        if step() <= tol * samples.extent:
            return True
    return False


def squared_error(samples: Samples, centers: Floats) -> float:
    """The k-means objective."""
    return weighted_sum(samples.weights, nearest(samples.points, centers)[1])


def revive(samples: Samples, centers: Floats) -> None:
    """Move each centre that is nearest to no sample onto the sample that adds most to the error."""
    for _ in range(len(samples)):
        labels, errors = nearest(samples.points, centers)
        sizes = np.bincount(labels, minlength=len(centers))
        if sizes.all() or not errors.any():
            return
        centers[sizes.argmin()] = samples.points[:, (samples.weights * errors).argmax()]


def lloyd(samples: Samples, centers: Floats, max_iter: int, tol: float) -> bool:
    """Assign each sample to its nearest centre, move the centres to the means, and repeat."""
    least_move, steps, leash = tol * samples.extent, 0, np.inf
    while steps < max_iter:
        report(STAGE)
        points, weights = samples.points, samples.weights
        if leash < np.inf:
            points, weights = _with_interiors_pooled(points, weights, centers, leash)
        batch = min(max_iter - steps, 1 + _WORK_PER_CALL // (len(weights) * centers.size))
        large = len(samples) * centers.size > _POOLING_FROM
        if large and leash == np.inf:
            batch = 1  # its move shows how long a leash is needed
        taken, move, _ = lloyd_steps(points, weights, centers, batch, least_move, leash)
        if move <= least_move:
            return True
        steps += taken
        leash = _LEASH * move if large else np.inf
    return False


@kernel
def _with_interiors_pooled(points: Floats, weights: Floats, centers: Floats, leash: float) -> tuple[Floats, Floats]:
    """Fewer samples that give the same iterations for as long as no centre moves farther than `leash`.

    Samples that are nearer to their own centre than to any other by twice that cannot change sides. Nor can their mean.
    """
    labels, errors = np.empty(len(weights), np.int64), np.empty(len(weights))
    assign(points, centers, labels, errors)
    seconds = nearest_other(points, centers, labels)[1]
    interior, edge, n_edge = np.empty(len(weights)), np.empty(len(weights), np.uint64), 0
    for i in range(len(weights)):
        interior[i] = weights[i] * (np.sqrt(seconds[i]) - np.sqrt(errors[i]) > 2 * leash)
    for i in range(len(weights)):
        edge[n_edge] = i
        n_edge += interior[i] == 0
    sums, totals = cluster_sums(points, interior, labels, len(centers))
    pooled, pooled_weights = np.empty((len(points), n_edge + len(centers))), np.empty(n_edge + len(centers))
    for feature in range(len(points)):
        for i in range(n_edge):
            pooled[feature, i], pooled_weights[i] = points[feature, edge[i]], weights[edge[i]]
        for cluster in range(len(centers)):
            pooled[feature, n_edge + cluster] = sums[cluster, feature] / totals[cluster] if totals[cluster] else 0.0
            pooled_weights[n_edge + cluster] = totals[cluster]
    return pooled, pooled_weights


@kernel
def lloyd_steps(
    points: Floats, weights: Floats, centers: Floats, most_steps: int, least_move: float, leash: float
) -> tuple[int, float, float]:
    """Until a move is small, or they add up to `leash`. Returns the steps, the last move and the error before it."""
    labels, errors = np.empty(len(weights), np.int64), np.empty(len(weights))
    steps, move = 0, np.inf
    while steps < most_steps and move > least_move and leash > 0:
        assign(points, centers, labels, errors)
        move = move_to_means(points, weights, labels, centers)
        steps, leash = steps + 1, leash - move
    return steps, move, weighted_sum(weights, errors)


def fuzzy_step(samples: Samples, centers: Floats, fuzziness: Fuzziness, distance: Distance | None = None) -> float:
    """One update of memberships and centres. Returns the longest move."""
    no_cuts = np.zeros(len(centers))
    return move_by(centers, *fuzzy_pulls(samples.points, samples.weights, centers, fuzziness, distance, no_cuts))


def fuzzy_means(
    samples: Samples, centers: Floats, fuzziness: Fuzziness, max_iter: int, tol: float, distance: Distance | None = None
) -> bool:
    """Repeat `fuzzy_step` until the centres rest."""
    return converge(lambda: fuzzy_step(samples, centers, fuzziness, distance), samples, max_iter, tol)


@kernel_with_sums
def fuzzy_pulls(
    points: Floats, weights: Floats, centers: Floats, fuzziness: Fuzziness, distance: Distance | None, cuts: Floats
) -> tuple[Floats, Floats]:
    """With ``M = max(0, u^m - cut)``: each cluster's sum of ``w M (x - c)``, and its sum of ``w M``."""
    pulls, totals, tile = np.zeros(centers.shape), np.zeros(len(centers)), np.empty((len(centers), TILE))
    for start in range(0, len(weights), TILE):
        fill_memberships(points, start, centers, fuzziness, distance, tile)
        weight = weights[start : start + TILE]
        for cluster in range(len(centers)):
            share, cut, total = tile[cluster], cuts[cluster], 0.0
            raise_to(share[: len(weight)], fuzziness.m)
            for i in range(len(weight)):
                share[i] = weight[i] * (share[i] - cut if share[i] > cut else 0.0)
                total += share[i]
            totals[cluster] += total
            for feature in range(len(points)):
                values, center, pull = points[feature, start : start + TILE], centers[cluster, feature], 0.0
                for i in range(len(weight)):
                    pull += share[i] * (values[i] - center)
                pulls[cluster, feature] += pull
    return pulls, totals


@kernel
def move_by(centers: Floats, pulls: Floats, totals: Floats) -> float:
    """Move each centre by its mean pull, if it has any. Returns the longest move."""
    longest = 0.0
    for cluster in range(len(centers)):
        if totals[cluster] > 0:
            move = 0.0
            for feature in range(centers.shape[1]):
                before = centers[cluster, feature]
                centers[cluster, feature] += pulls[cluster, feature] / totals[cluster]
                move += (centers[cluster, feature] - before) ** 2
            longest = max(longest, move)
    return float(np.sqrt(longest))
