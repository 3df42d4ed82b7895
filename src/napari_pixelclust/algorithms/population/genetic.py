"""Genetic clustering."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Floats
from ...core.progress import report
from ..options import MAX_ITER, TOL, Generations, MaxIter, Population, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import STAGE
from ..shared.search import polish, search_coreset
from ..shared.swarm import initial_population, sort_centers, squared_errors

Crossover = Annotated[float, Ge(0), Le(1), "The chance that two candidates exchange centres."]
Mutation = Annotated[float, Ge(0), Le(1), "The chance that a coordinate of a centre is changed at random."]
_MIN_MUTATION = 0.1  # of a coordinate's height above the feature's minimum


@method("Genetic clustering")
def genetic(
    problem: Problem,
    *,
    population: Population = 50,
    generations: Generations = 100,
    crossover: Crossover = 0.8,
    mutation: Mutation = 0.05,
    refine: Refine = True,
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """Candidate centres take a k-means step, are selected by their error, exchange centres and mutate.

    The steps are those in Omran (2004); compare Maulik & Bandyopadhyay (2000). The mutation is a reconstruction, and
    the constants are ours. Our own additions: it runs on a coreset from k-means++ draws, a mutation is measured from
    the feature's minimum, and the best candidate always survives.
    """
    reduced, random = search_coreset(problem), problem.random
    candidates, (low, high) = initial_population(problem, reduced, population), reduced.bounds
    best, least = candidates[0], np.inf
    for generation in range(generations):
        report(STAGE, generation / generations)
        errors = squared_errors(reduced.points, reduced.weights, candidates, 1)
        if errors.min() < least:
            best, least = candidates[errors.argmin()].copy(), errors.min()
        wheel = np.cumsum(1 / (errors / (reduced.weights.sum() * problem.samples.extent**2) + 1e-12))
        candidates = _crossover(
            sort_centers(candidates[wheel.searchsorted(random.random(population) * wheel[-1])]), crossover, random
        )
        sizes = random.uniform(-1, 1, candidates.shape)
        changes = (sizes + np.copysign(_MIN_MUTATION, sizes)) * (random.random(candidates.shape) < mutation)
        candidates = (candidates + changes * (candidates - low)).clip(low, high)
        candidates[0] = best
    return polish(problem.samples, best, refine, max_iter, tol)


def _crossover(candidates: Floats, chance: float, random: np.random.Generator) -> Floats:
    """Let pairs of `candidates` (candidates, clusters, features) exchange the centres beyond one random cut."""
    pairs, n_clusters = len(candidates) // 2, candidates.shape[1]
    cuts = np.where(random.random(pairs) < chance, random.integers(1, max(n_clusters, 2), pairs), n_clusters)
    beyond = (np.arange(n_clusters) >= cuts[:, None])[..., None]
    first, second = candidates[:pairs], candidates[pairs : 2 * pairs]
    return np.concatenate([np.where(beyond, second, first), np.where(beyond, first, second), candidates[2 * pairs :]])
