"""K-means with Elkan's bounds."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.memory import require_memory
from ...numerics.costs import all_costs
from ...numerics.distances import move_to_means, squared_distance
from ...numerics.samples import Samples
from ...runtime.kernel import kernel
from ..options import MAX_ITER, TOL, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import converge
from ..shared.search import start_centers


@method("Elkan's k-means")
def elkan(problem: Problem, *, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL) -> Fit:
    """The result of k-means, with the distances skipped that the triangle inequality rules out.

    Elkan (2003), in the textbook form. It computes far fewer distances, but on a summary that seldom makes it faster
    than `kmeans`, whose distances are vectorised.
    """
    centers = start_centers(problem, init)
    return Fit(centers, bounded_lloyd(problem.samples, centers, max_iter, tol)[0])


def bounded_lloyd(samples: Samples, centers: Floats, max_iter: int, tol: float) -> tuple[bool, int]:
    """Run Elkan's k-means in place. Return whether it converged, and how many distances it computed."""
    require_memory(8 * len(samples) * len(centers), "elkan", "Lower n_clusters, or use kmeans.")
    labels, upper = np.zeros(len(samples), np.int64), np.full(len(samples), np.inf)
    lower, moves, computed = np.zeros((len(samples), len(centers))), np.zeros(len(centers)), 0

    def step() -> float:
        nonlocal computed, moves
        half_gaps = np.sqrt(all_costs(centers.T.copy(), centers)) / 2
        np.fill_diagonal(half_gaps, np.inf)
        computed += _reassign(samples.points, centers, moves, half_gaps, half_gaps.min(axis=1), labels, upper, lower)
        before = centers.copy()
        longest = move_to_means(samples.points, samples.weights, labels, centers)
        moves = np.linalg.norm(centers - before, axis=1)
        return longest

    return converge(step, samples, max_iter, tol), computed


@kernel
def _reassign(
    points: Floats,
    centers: Floats,
    moves: Floats,
    half_gaps: Floats,
    safe: Floats,
    labels: Indices,
    upper: Floats,
    lower: Floats,
) -> int:
    """Loosen the bounds by the centres' last `moves`, and tighten those that no longer settle a sample's label."""
    computed, slack = 0, 1 + 1e-12  # so that rounding never hides a tie
    for i in range(len(labels)):
        own, least = labels[i], -1.0  # its squared distance, once that is known
        upper[i] += moves[own]
        for cluster in range(len(centers)):
            lower[i, cluster] -= moves[cluster]
        if upper[i] * slack < safe[own]:
            continue
        for cluster in range(len(centers)):
            if upper[i] * slack < max(lower[i, cluster], half_gaps[own, cluster]) or cluster == labels[i]:
                continue
            if least < 0:
                least, computed = squared_distance(points, i, centers[own]), computed + 1
                upper[i] = lower[i, own] = np.sqrt(least)
                if upper[i] * slack < max(lower[i, cluster], half_gaps[own, cluster]):
                    continue
            square, computed = squared_distance(points, i, centers[cluster]), computed + 1
            lower[i, cluster] = np.sqrt(square)
            if square < least or (square == least and cluster < own):
                own, least, upper[i] = cluster, square, lower[i, cluster]
        labels[i] = own
    return computed
