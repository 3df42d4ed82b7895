"""Possibilistic c-means, in which memberships are typicalities that need not sum to 1."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Gt, Le

from ...core.arrays import Array, Floats, Indices
from ...core.costs import Distance, all_costs
from ...core.distances import squared_distances, weighted_sum
from ...core.elementary import raise_to
from ...core.kernel import kernel
from ...core.memberships import Fuzziness, memberships
from ...core.progress import report
from ...core.samples import Samples
from ..ellipsoids import ELONGATION, MOST_FEATURES, equal_volumes, fuzzy_shares, move_and_measure
from ..iteration import STAGE, fuzzy_means, fuzzy_step, revive
from ..options import MAX_ITER, TOL, Distinct, Elongation, Fuzzifier, Generations, Init, MaxIter, Population, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..search import search_coreset, start_centers
from ..swarm import fly
from .gustafson_kessel import rough_ellipsoids

Reach = Annotated[
    float, Gt(0), Le(100), "Typicality is one half at this multiple of a cluster's mean squared distance."
]


@method("Possibilistic c-means (PCM)", possibilistic=True)
def pcm(
    problem: Problem,
    *,
    m: Fuzzifier = 2.0,
    reach: Reach = 1.0,
    distinct: Distinct = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """Each centre seeks a dense region by itself, and outliers are typical of no cluster. It gives an outlier map.

    Krishnapuram & Keller (1993), from FCM's result. A pixel goes to the cluster of which it is most typical, which
    need not be the nearest. Centres often drift onto the same peak. Our own addition, `distinct`: when two have closed
    half of the gap between them, the one that moved farther goes back to FCM's place, and a note says so.
    """
    samples, start = problem.samples, start_centers(problem, init)
    fuzzy_means(samples, start, Fuzziness(m), max_iter, tol)
    distance = Distance.scaled(start, 1 / _radii(samples, start, m, None, reach)[:, None])
    centers, typical = start.copy(), Fuzziness(m, possibilistic=True)

    def step(ids: Indices) -> None:
        moving = centers[ids]
        fuzzy_step(samples, moving, typical, distance.of_clusters(ids))
        centers[ids] = moving

    rested = _each_alone(step, centers, tol * samples.extent, max_iter)
    return _kept_apart(Fit(start, distance=distance), Fit(centers, True, typical, distance), rested, distinct)


@method("PCM with Mahalanobis distance and a PSO start", possibilistic=True, most_features=MOST_FEATURES)
def pso_pcm(
    problem: Problem,
    *,
    m: Fuzzifier = 2.0,
    reach: Reach = 1.0,
    distinct: Distinct = True,
    elongation: Elongation = ELONGATION,
    population: Population = 50,
    generations: Generations = 100,
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = 1e-5,
) -> Fit:
    """PCM with an ellipsoid for each cluster, started by a particle swarm. It gives an outlier map.

    A reconstruction, after Zhang, Huang, Ji & Xie (2011). Uncertain: the swarm's fitness, here FCM's objective, its
    constants, and the form of the covariance, here that of Gustafson & Kessel. Our own additions: the swarm flies on a
    coreset; its answer is polished by FCM and then as in `gustafson_kessel`, because PCM alone never turns an ellipsoid
    that lies across two clusters; no cluster reaches less far than the median one, or a wide cluster would take the
    grain of a flat background; and `distinct` is as for `pcm`. For one feature the ellipsoids have no effect.
    """
    samples, few, fuzziness = problem.samples, search_coreset(problem), Fuzziness(m)
    start = fly(
        problem, few, lambda places: _objectives(few.points, few.weights, places, fuzziness), population, generations
    )
    revive(samples, start)
    fuzzy_means(samples, start, fuzziness, max_iter, tol)
    shapes = Distance.scaled(start)
    if len(samples.points) > 1:
        rough = rough_ellipsoids(problem, start, fuzziness, elongation, search=True)
        start, shapes = rough.centers, rough.distance or shapes
    radii = _radii(samples, start, m, shapes, reach)
    scales = 1 / np.maximum(radii, np.median(radii))[:, None, None]
    first, distance = (shapes._replace(transforms=shapes.transforms * scales) for _ in range(2))
    centers, typical = start.copy(), Fuzziness(m, possibilistic=True)

    def step(ids: Indices) -> None:
        moving = centers[ids]
        shares = fuzzy_shares(samples, moving, typical, distance.of_clusters(ids))
        shapes = equal_volumes(move_and_measure(samples.points, shares, moving)[1], elongation)
        centers[ids], distance.transforms[ids] = moving, shapes.transforms * scales[ids]

    rested = _each_alone(step, centers, tol * samples.extent, max_iter)
    return _kept_apart(Fit(start, distance=first), Fit(centers, True, typical, distance), rested, distinct)


def _radii(samples: Samples, centers: Floats, m: float, distance: Distance | None, reach: float) -> Floats:
    """The distance at which each cluster's typicality is one half, from fuzzy memberships."""
    shares = fuzzy_shares(samples, centers, Fuzziness(m), distance)
    squares = (shares * all_costs(samples.points, centers, distance)).sum(axis=1) / shares.sum(axis=1).clip(1e-300)
    return np.asarray((reach * squares).clip(1e-12 * samples.extent**2) ** 0.5)


def _each_alone(step: Callable[[Indices], None], centers: Floats, least_move: float, max_iter: int) -> Array:
    """Step the clusters that still move, since none depends on another. Returns which came to rest."""
    moving = np.ones(len(centers), bool)
    for _ in range(max_iter):
        report(STAGE)
        before = centers.copy()
        step(np.flatnonzero(moving))
        if not (moving := np.linalg.norm(centers - before, axis=1) > least_move).any():
            break
    return ~moving


def _kept_apart(start: Fit, end: Fit, rested: Array, distinct: bool) -> Fit:
    """Changes `end` in place."""
    assert start.distance
    assert end.distance
    centers, held = end.centers, np.zeros(len(rested), bool)
    least_squares = all_costs(start.centers.T.copy(), start.centers) / 4
    while (close := (all_costs(centers.T.copy(), centers) < least_squares).any(axis=1) & ~held).any():
        if not distinct:
            note = f"{close.sum()} centres drifted towards the same peaks, so their clusters are not distinct."
            return replace(end, converged=bool(rested.all()), notes=(note,))
        farthest = np.where(close, np.linalg.norm(centers - start.centers, axis=1), -1).argmax()
        centers[farthest], held[farthest] = start.centers[farthest], True
        end.distance.transforms[farthest] = start.distance.transforms[farthest]
    note = f"{held.sum()} cluster(s) have no peak of their own, and were held at their start to keep them distinct."
    return replace(end, converged=bool((rested | held).all()), notes=(note,) if held.any() else ())


@kernel
def _objectives(points: Floats, weights: Floats, population: Floats, fuzziness: Fuzziness) -> Floats:
    """FCM's objective for each candidate."""
    totals, squares = np.zeros(len(population)), np.empty(len(weights))
    for candidate in range(len(population)):
        centers = population[candidate]
        degrees = memberships(points, centers, fuzziness, None)
        for cluster in range(len(centers)):
            raise_to(degrees[cluster], fuzziness.m)
            squared_distances(points, 0, centers[cluster], squares)
            for i in range(len(weights)):
                squares[i] *= degrees[cluster, i]
            totals[candidate] += weighted_sum(weights, squares)
    return totals
