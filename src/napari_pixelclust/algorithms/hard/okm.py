"""Optimized k-means."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ...numerics.costs import all_costs
from ...numerics.distances import move_to_means, two_nearest
from ...runtime.kernel import kernel
from ..options import MAX_ITER, TOL, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import STAGE, relocate_empty, squared_error
from ..shared.search import start_centers

_MAX_STALLED_MOVES = 40


@method("Optimized k-means (OKM)")
def okm(problem: Problem, *, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL) -> Fit:
    """K-means in which a pixel midway between two centres goes to an empty cluster, or else to the less fit one.

    A reconstruction, after Siddiqui & Mat Isa (2012). Uncertain: the order in which such pixels are handed out, and
    the stopping rule. Our own additions: "midway" means within half a grey level, centres left without pixels are
    revived, and a cycle, or 40 moves of which none is the shortest yet, ends at its best iterate.
    """
    samples, centers = problem.samples, start_centers(problem, init)
    visited, min_move, stalled = centers[None].copy(), np.inf, 0
    ranked = two_nearest(samples.points, centers)
    for _ in range(max_iter):
        report(STAGE)
        reaches = samples.grey_level * np.sqrt(all_costs(centers.T.copy(), centers))
        _settle_conflicts(samples.weights, reaches, *ranked)
        move_to_means(samples.points, samples.weights, ranked[0], centers)
        ranked = two_nearest(samples.points, centers)
        if not np.bincount(ranked[0], minlength=len(centers)).all():
            relocate_empty(samples, centers)
            ranked = two_nearest(samples.points, centers)
        moves = ((visited - centers) ** 2).sum(axis=2).max(axis=1)
        min_move, stalled = (moves[-1], 0) if moves[-1] < min_move else (min_move, stalled + 1)
        repeats = np.flatnonzero(moves <= (tol * samples.extent) ** 2)
        if len(repeats) or stalled == _MAX_STALLED_MOVES:
            cycle = [*visited[repeats[-1] + 1 if len(repeats) else -stalled :], centers]
            return Fit(min(cycle, key=lambda iterate: squared_error(samples, iterate)) if cycle[1:] else centers)
        visited = np.concatenate([visited, centers[None]])
    return Fit(centers, converged=False)


@kernel
def _settle_conflicts(
    weights: Floats, reaches: Floats, labels: Indices, errors: Floats, rivals: Indices, seconds: Floats
) -> None:
    """Relabel the samples that lie within half a level of the bisector of their two nearest centres.

    For each pair of centres, `reaches` has by how much the squared distances of such a sample can differ.
    """
    fitness, sizes = np.zeros(len(reaches)), np.zeros(len(reaches), np.int64)
    in_conflict = np.zeros(len(labels), np.bool_)
    for i in range(len(labels)):
        in_conflict[i] = errors[i] > 0 and seconds[i] - errors[i] <= reaches[labels[i], rivals[i]]
        if not in_conflict[i]:
            fitness[labels[i]] += weights[i] * errors[i]
            sizes[labels[i]] += 1
    for cluster in range(len(reaches)):
        if sizes[cluster] == 0:
            farthest = -1
            for i in range(len(labels)):
                if in_conflict[i] and (farthest < 0 or errors[i] > errors[farthest]):
                    farthest = i
            if farthest >= 0:
                labels[farthest], in_conflict[farthest] = cluster, False
    for i in range(len(labels)):
        if in_conflict[i] and fitness[rivals[i]] < fitness[labels[i]]:
            labels[i] = rivals[i]
