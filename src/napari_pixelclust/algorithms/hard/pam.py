"""Partitioning around medoids."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ...numerics.coreset import coreset
from ...numerics.costs import all_costs
from ...numerics.distances import nearest, weighted_sum
from ...numerics.samples import Samples
from ...pixels.blocks import Block
from ...pixels.source import Pixels, as_points, kept
from ...runtime.kernel import kernel, kernel_with_sums
from ...runtime.threads import map_items
from ..options import MAX_ITER, KeepRare, MaxIter
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.separation import lost_classes, remote_groups
from ..shared.iteration import STAGE, converge
from ..shared.search import best_fit

_CORESET_SIZE = 768
_CANDIDATES = 48


@method("K-medoids (PAM)")
def pam(problem: Problem, *, keep_rare: KeepRare = True, max_iter: MaxIter = MAX_ITER) -> Fit:
    """Centres are values of real pixels, chosen for the least sum of plain, not squared, distances.

    Kaufman & Rousseeuw (1990): BUILD, then SWAP, with all of a candidate's swaps judged in one pass (Schubert &
    Rousseeuw 2019). Beyond 768 samples that runs on a coreset. Each medoid then moves to better samples near it, and
    at last to the nearest real pixel. Our own addition, `keep_rare`: plain distances would sooner halve a background
    than give a rare stain a medoid. So if a cluster of `auto` lies clearly apart and is left without one, it gets one,
    and the search is repeated on the other pixels.
    """
    samples = problem.samples
    centers, converged = _medoids(samples, problem.n_clusters, max_iter)
    if keep_rare and len(remote_groups(samples, centers)[0]):
        best = best_fit(problem).centers
        if 0 < (left := lost_classes(samples, best, centers)).sum() < len(best):
            rest = ~left[nearest(samples.points, best)[0]]
            others = Samples(samples.points.compress(rest, axis=1), samples.weights[rest])
            centers, converged = _medoids(others, len(best) - left.sum(), max_iter)
            centers = np.vstack([centers, best[left]])
            converged &= converge(lambda: _move_to_better_samples(samples, centers), samples, max_iter, 0)
    return Fit(_nearest_pixels(problem.image.pixels, centers), converged)


def _medoids(samples: Samples, count: int, max_iter: int) -> tuple[Floats, bool]:
    """Run BUILD and SWAP. Return the medoids (clusters, features), and whether they converged."""
    reduced = coreset(samples, max(_CORESET_SIZE, 2 * count))
    distances = np.sqrt(all_costs(reduced.points, reduced.points.T.copy()))
    medoids = _build(distances, reduced.weights, count)
    converged = converge(lambda: _swap_best(distances, reduced.weights, medoids), samples, max_iter, 0)
    centers = reduced.points.T[medoids]
    if reduced is not samples:
        converged &= converge(lambda: _move_to_better_samples(samples, centers), samples, max_iter, 0)
    return centers, converged


def _build(distances: Floats, weights: Floats, n_clusters: int) -> Indices:
    """Choose first medoids greedily, given the `distances` (n, n) between all samples."""
    medoids, least = np.empty(n_clusters, np.int64), np.full(len(weights), np.inf)
    for cluster in range(n_clusters):
        report(STAGE)
        costs = _costs_with_each(distances, weights, least)
        costs[medoids[:cluster]] = np.inf
        medoids[cluster] = costs.argmin()
        least = np.minimum(least, distances[medoids[cluster]])
    return medoids


@kernel_with_sums
def _costs_with_each(distances: Floats, weights: Floats, least: Floats) -> Floats:
    """Return the total cost with each sample added as a medoid, given the `least` distances so far."""
    costs = np.empty(len(distances))
    for candidate in range(len(distances)):
        row, cost = distances[candidate], 0.0
        for i in range(len(weights)):
            cost += weights[i] * (row[i] if row[i] < least[i] else least[i])
        costs[candidate] = cost
    return costs


def _swap_best(distances: Floats, weights: Floats, medoids: Indices) -> float:
    """Make the exchange that lowers the cost most. Returns the gain."""
    to_medoids = np.vstack([distances[medoids], np.full(len(weights), np.inf)])
    least, second = np.sort(to_medoids, axis=0)[:2]
    costs = _swap_losses(distances, weights, to_medoids.argmin(axis=0), least, second, len(medoids))
    costs += _costs_with_each(distances, weights, least)[:, None]
    candidate, leaving = np.unravel_index(costs.argmin(), costs.shape)
    if (gain := weighted_sum(weights, least) * (1 - 1e-12) - costs.min()) > 0:
        medoids[leaving] = candidate
    return float(gain)


@kernel
def _swap_losses(
    distances: Floats, weights: Floats, labels: Indices, least: Floats, second: Floats, count: int
) -> Floats:
    """Return what it costs to take a medoid away once a candidate has been added, as (candidates, medoids)."""
    losses = np.zeros((count, len(distances)))
    for i in range(len(weights)):
        loss, row, weight, near, far = losses[labels[i]], distances[i], weights[i], least[i], second[i]
        for candidate in range(len(row)):
            loss[candidate] += weight * (min(row[candidate], far) - min(row[candidate], near))
    return losses.T


def _move_to_better_samples(samples: Samples, centers: Floats) -> float:
    """Move each medoid to the best of the members near it, and return the longest move."""
    before, (labels, errors) = centers.copy(), nearest(samples.points, centers)
    for cluster in np.unique(labels):
        members = np.flatnonzero(labels == cluster)
        points = samples.points.take(members, axis=1)
        candidates = points.T[errors[members].argsort(kind="stable")[:_CANDIDATES]]
        costs = (np.sqrt(all_costs(points, candidates)) * samples.weights[members]).sum(axis=1)
        centers[cluster] = candidates[costs.argmin()]
    return float(np.abs(centers - before).max())


def _nearest_pixels(pixels: Pixels, centers: Floats) -> Floats:
    """Replace each centre by the nearest real pixel, since a sample may be the mean of a cell.

    Each centre is matched among its own pixels, so no two come to coincide.
    """
    if len(pixels.feature_names) == 1 and pixels.whole_numbers:
        return centers

    def of_block(block: Block) -> tuple[Floats, Floats]:
        least, found = np.full(len(centers), np.inf), centers.copy()
        for _, points in as_points(kept(*pixels.read_block(block))):
            _update_nearest(points, *nearest(points, centers), least, found)
        return least, found

    least, found = map(np.array, zip(*map_items(of_block, pixels.blocks, STAGE), strict=True))
    best = np.lexsort((*found.transpose(2, 0, 1)[::-1], least), axis=0)[0]
    return np.asarray(found[best, np.arange(len(centers))])


@kernel
def _update_nearest(points: Floats, labels: Indices, errors: Floats, least: Floats, found: Floats) -> None:
    """Update each cluster's nearest pixel in `found`, and its squared distance in `least`.

    Of equally near pixels the one that sorts first is kept, so their order does not matter.
    """
    for i in range(len(labels)):
        is_nearer = errors[i] < least[labels[i]]
        if errors[i] == least[labels[i]]:
            for feature in range(len(points)):
                if points[feature, i] != found[labels[i], feature]:
                    is_nearer = points[feature, i] < found[labels[i], feature]
                    break
        if is_nearer:
            least[labels[i]] = errors[i]
            for feature in range(len(points)):
                found[labels[i], feature] = points[feature, i]
