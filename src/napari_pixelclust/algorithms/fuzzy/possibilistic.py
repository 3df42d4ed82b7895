"""Possibilistic c-means, in which memberships are typicalities that need not sum to 1."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Gt, Le

from ...core.arrays import Array, Floats, Indices
from ...core.notes import info, warning
from ...core.progress import report
from ...numerics.costs import Distance, all_costs, cheapest
from ...numerics.distances import nearest, squared_distances, weighted_sum
from ...numerics.memberships import Fuzziness, memberships
from ...numerics.samples import Samples
from ...runtime.elementary import raise_to
from ...runtime.kernel import kernel
from ..options import (
    DEFAULT_M,
    MAX_ITER,
    TOL,
    Distinct,
    Elongation,
    Fuzzifier,
    Generations,
    Init,
    MaxIter,
    Population,
    Tol,
)
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import fuzzy_fit, without_collapse
from ..safeguards.quantization import quantization_step
from ..safeguards.separation import lost_classes, well_separated
from ..shared.ellipsoids import DEFAULT_ELONGATION, MAX_FEATURES, fuzzy_weights, unit_volume_distance, update_ellipsoids
from ..shared.iteration import STAGE, fuzzy_means, fuzzy_step, relocate_empty
from ..shared.search import best_fit, search_coreset
from ..shared.swarm import particle_swarm
from .gustafson_kessel import rough_ellipsoids

Reach = Annotated[
    float, Gt(0), Le(100), "Typicality is one half at this multiple of a cluster's mean squared distance."
]
_MAX_TAKEN, _MAX_SURE_TAKEN = 0.01, 0.001  # of a cluster's pixels


@method("Possibilistic c-means (PCM)", possibilistic=True)
def pcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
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
    samples, first = problem.samples, fuzzy_fit(problem, init, Fuzziness(m), max_iter, tol)
    start, distance = (
        first.centers,
        Distance.scaled(first.centers, 1 / _radii(samples, first, reach, _quantization_variance(problem))[:, None]),
    )
    centers, typical = start.copy(), Fuzziness(m, possibilistic=True)

    def step(ids: Indices) -> None:
        moving = centers[ids]
        fuzzy_step(samples, moving, typical, distance.of_clusters(ids))
        centers[ids] = moving

    rested = _iterate_separately(step, centers, tol * samples.extent, max_iter)
    return _keep_distinct(Fit(start, distance=distance), Fit(centers, True, typical, distance), rested, distinct)


@method("PCM with Mahalanobis distance and a PSO start", possibilistic=True, max_features=MAX_FEATURES)
def pso_pcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    reach: Reach = 1.0,
    distinct: Distinct = True,
    elongation: Elongation = DEFAULT_ELONGATION,
    population: Population = 50,
    generations: Generations = 100,
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = 1e-5,
) -> Fit:
    """PCM with an ellipsoid for each cluster, started by a particle swarm. It gives an outlier map.

    A reconstruction, after Zhang, Huang, Ji & Xie (2011). Uncertain: the swarm's fitness, here FCM's objective, its
    constants, and the form of the covariance, here that of Gustafson & Kessel. Our own additions: the swarm flies on a
    coreset, and `auto`'s answer replaces one that misses a clear class; that start is polished by FCM and then as in
    `gustafson_kessel`, because PCM alone never turns an ellipsoid that lies across two clusters; no cluster reaches
    less far than the median one, or a wide cluster would take the grain of a flat background; and `distinct` is as for
    `pcm`, and also rounds an ellipsoid that stretches over other classes. For one feature the ellipsoids have no
    effect.
    """
    samples, reduced = problem.samples, search_coreset(problem)
    swarm_centers = particle_swarm(
        problem,
        reduced,
        lambda places: _objectives(reduced.points, reduced.weights, places, Fuzziness(m)),
        population,
        generations,
    )
    relocate_empty(samples, swarm_centers)
    best = best_fit(problem.condensed).centers

    def run(centers: Floats, m: float) -> Fit:
        fuzzy_means(problem.condensed.samples, centers, Fuzziness(m), max_iter, tol)
        if len(samples.points) == 1:
            return Fit(centers, True, Fuzziness(m), Distance.scaled(centers))
        return rough_ellipsoids(problem, centers, Fuzziness(m), elongation, search=True)

    rough = without_collapse(
        samples, best if lost_classes(samples, best, swarm_centers).any() else swarm_centers, "best", m, run
    )
    assert rough.distance
    start, shapes, rounding = rough.centers, rough.distance, _quantization_variance(problem)

    def scales_of(fit: Fit) -> Floats:
        radii = _radii(samples, fit, reach, rounding)
        return np.asarray(1 / np.maximum(radii, np.median(radii))[:, None, None])

    scales = scales_of(rough)
    first, distance = (shapes._replace(transforms=shapes.transforms * scales) for _ in range(2))
    centers, typical = start.copy(), Fuzziness(m, possibilistic=True)

    def step(ids: Indices) -> None:
        moving = centers[ids]
        shares = fuzzy_weights(samples, moving, typical, distance.of_clusters(ids))
        covariances = update_ellipsoids(samples.points, shares, moving)[1]
        shapes = unit_volume_distance(covariances + rounding * np.eye(len(samples.points)), elongation)
        centers[ids], distance.transforms[ids] = moving, shapes.transforms * scales[ids]

    rested = _iterate_separately(step, centers, tol * samples.extent, max_iter)
    fit = _keep_distinct(Fit(start, distance=first), Fit(centers, True, typical, distance), rested, distinct)
    greedy = _takes_from_clear_classes(samples, start, first, cheapest(samples.points, centers, distance))
    if distinct and greedy.any():
        spheres = np.eye(len(samples.points)) * scales_of(replace(rough, distance=None))
        centers[greedy], distance.transforms[greedy] = start[greedy], spheres[greedy]
    return fit


def _takes_from_clear_classes(samples: Samples, start: Floats, shapes: Distance, labels: Indices) -> Array:
    """Tell for each cluster whether more than a few members come from others that lay apart at the start.

    A long cluster rightly wins back its ends, so fewer may be taken of those that the first `shapes` gave away too.
    """
    before = nearest(samples.points, start)[0]
    taken = samples.weights * (well_separated(samples, start)[before] & (labels != before))
    allowed = np.where(cheapest(samples.points, start, shapes) == before, _MAX_SURE_TAKEN, _MAX_TAKEN)
    return np.bincount(labels, taken / allowed, len(start)) > np.bincount(labels, samples.weights, len(start))


def _quantization_variance(problem: Problem) -> float:
    """Return the variance of a class on two levels. Without it, a cluster of a coarse image shrinks onto one."""
    return quantization_step(problem) ** 2 / 4


def _radii(samples: Samples, fit: Fit, reach: float, rounding: float) -> Floats:
    """Return the distance at which each cluster's typicality is one half, from a fuzzy fit."""
    assert fit.fuzziness
    shares = fuzzy_weights(samples, fit.centers, fit.fuzziness, fit.distance)
    costs = all_costs(samples.points, fit.centers, fit.distance)
    squares = (shares * costs).sum(axis=1) / shares.sum(axis=1).clip(1e-300)
    return np.asarray((reach * (squares + rounding)).clip(1e-12 * samples.extent**2) ** 0.5)


def _iterate_separately(step: Callable[[Indices], None], centers: Floats, min_move: float, max_iter: int) -> Array:
    """Step the clusters that still move, since none depends on another. Returns which came to rest."""
    moving = np.ones(len(centers), bool)
    for _ in range(max_iter):
        report(STAGE)
        before = centers.copy()
        step(np.flatnonzero(moving))
        if not (moving := np.linalg.norm(centers - before, axis=1) > min_move).any():
            break
    return ~moving


def _keep_distinct(start: Fit, end: Fit, rested: Array, distinct: bool) -> Fit:
    """Note the centres that closed half of their gap, and with `distinct` put them back, changing `end` in place."""
    assert start.distance
    assert end.distance
    centers, held = end.centers, np.zeros(len(rested), bool)
    min_squares = all_costs(start.centers.T.copy(), start.centers) / 4
    while (close := (all_costs(centers.T.copy(), centers) < min_squares).any(axis=1) & ~held).any():
        if not distinct:
            note = warning(
                "centers_collapsed",
                f"{close.sum()} centres drifted towards the same peaks, so their clusters are not distinct.",
            )
            return replace(end, converged=bool(rested.all()), notes=(note,))
        farthest = np.where(close, np.linalg.norm(centers - start.centers, axis=1), -1).argmax()
        centers[farthest], held[farthest] = start.centers[farthest], True
        end.distance.transforms[farthest] = start.distance.transforms[farthest]
    note = info(
        "centers_held",
        f"{held.sum()} cluster(s) have no peak of their own, and were held at their start to keep them distinct.",
    )
    return replace(end, converged=bool((rested | held).all()), notes=(note,) if held.any() else ())


@kernel
def _objectives(points: Floats, weights: Floats, population: Floats, fuzziness: Fuzziness) -> Floats:
    """Return FCM's objective for each candidate of `population` (candidates, clusters, features)."""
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
