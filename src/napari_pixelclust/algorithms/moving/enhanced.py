"""Enhanced moving k-means, in its two versions."""

import numpy as np

from ...core.arrays import Array, Floats
from ...numerics.distances import nearest_other
from ..options import MAX_ITER, TOL, Alpha, Init, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.search import start_centers
from .loop import DEFAULT_ALPHA, Clusters, Move, balance, to_nearest_others


def _beyond_half_radius(points: Floats, center: Floats) -> Array:
    """Mark the `points` (features, n) that are over half as far from `center` as the farthest is."""
    squares = ((points - center[:, None]) ** 2).sum(axis=0)
    return np.asarray(4 * squares > squares.max(initial=0))


def _shed_rim(clusters: Clusters, largest: int, smallest: int) -> Move:
    """Send the rim of the fittest cluster to the nearest other clusters."""
    ids, points = clusters.members(largest)
    return to_nearest_others(clusters, largest, ids, points, _beyond_half_radius(points, clusters.centers[largest]))


def _take_neighbours_rim(clusters: Clusters, largest: int, smallest: int) -> Move:
    """Give the least fit cluster the facing rim of its nearest neighbour."""
    centers = clusters.centers
    donor = int(nearest_other(centers[smallest][:, None].copy(), centers, np.array([smallest]))[0][0])
    ids, points = clusters.members(donor)
    facing = ((points.T - centers[donor]) * (centers[smallest] - centers[donor])).sum(axis=1) > 0
    return Move(donor, ids, _beyond_half_radius(points, centers[donor]) & facing, smallest)


@method("Enhanced moving k-means 1 (EMKM-1)")
def emkm1(
    problem: Problem,
    *,
    alpha: Alpha = DEFAULT_ALPHA,
    refine: Refine = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """Pixels beyond half the radius of the fittest cluster go to the nearest other clusters.

    A reconstruction, after Siddiqui & Mat Isa (2011). Uncertain: the definition of the radius, and whether this version
    also applies EMKM-2's rule.
    """
    return balance(problem, start_centers(problem, init), _shed_rim, alpha, refine, max_iter, tol)


@method("Enhanced moving k-means 2 (EMKM-2)")
def emkm2(
    problem: Problem,
    *,
    alpha: Alpha = DEFAULT_ALPHA,
    refine: Refine = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """The least fit cluster takes the pixels beyond half the radius of its nearest neighbour.

    A reconstruction, after Siddiqui & Mat Isa (2011). Uncertain: the definition of the radius, and whether this version
    also applies EMKM-1's rule. Our own addition: only pixels on the side that faces the receiver move.
    """
    return balance(problem, start_centers(problem, init), _take_neighbours_rim, alpha, refine, max_iter, tol)
