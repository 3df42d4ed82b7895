"""An evolution strategy whose candidates may differ in their number of centres. Unused centres lie at infinity."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ..options import MAX_ITER, TOL, Generations, MaxIter, Population, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import STAGE
from ..shared.search import polish, search_coreset, try_swaps
from ..shared.swarm import initial_population, sort_centers, squared_errors

Leeway = Annotated[int, Ge(0), Le(64), "How many clusters fewer or more than asked a candidate may have."]
_OFFSPRING = 6  # per parent


@method("Evolution strategy")
def evolution_strategy(
    problem: Problem,
    *,
    leeway: Leeway = 0,
    population: Population = 10,
    generations: Generations = 100,
    refine: Refine = True,
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """Parents breed six times their number by crossover and Gaussian mutation, and the fittest of all survive.

    A reconstruction, after Lee & Antonsson (2000). Uncertain: the fitness, here the root of (k + 1) times the squared
    error, and the detail of the crossover, here an exchange of the centres within an interval. With `leeway` the number
    of clusters evolves too. The penalty is weak, so the most allowed tends to win unless the clusters are well apart:
    prefer `n_clusters="auto"`. Our own additions: it runs on a coreset from k-means++ draws, and `refine` begins with
    the swaps of `coremeans`, since small mutations never carry a centre to a class that has none.
    """
    random = problem.random
    reduced = search_coreset(replace(problem, n_clusters=problem.n_clusters + leeway))
    max_count = min(problem.n_clusters + leeway, len(reduced))
    min_count = min(max(problem.n_clusters - leeway, 1), max_count)

    def fitness(candidates: Floats) -> Floats:
        return np.asarray(
            np.sqrt((_center_counts(candidates) + 1) * squared_errors(reduced.points, reduced.weights, candidates, 0))
        )

    parents = np.full((population, max_count, len(reduced.points)), np.inf)
    for parent, length in zip(
        parents, random.permutation(np.resize(np.arange(max_count, min_count - 1, -1), population)), strict=True
    ):
        parent[:length] = initial_population(problem, reduced, 1, length)[0]
    scores = fitness(parents)
    for generation in range(generations):
        report(STAGE, generation / generations)
        first, second = parents[random.integers(population, size=(2, _OFFSPRING * population))]
        children = _crossover(
            first,
            second,
            np.sort(random.uniform(reduced.bounds[0][0], reduced.bounds[1][0], (2, len(first), 1, 1)), axis=0),
        )
        allowed = (_center_counts(children) >= min_count) & (_center_counts(children) <= max_count)
        children = np.where(allowed[:, None, None], children[:, :max_count], first)
        mutated = (children + random.normal(0, problem.samples.extent / 255, children.shape)).clip(*reduced.bounds)
        children = np.where(np.isfinite(children), mutated, np.inf)
        parents, scores = np.concatenate([parents, children]), np.concatenate([scores, fitness(children)])
        survivors = scores.argsort(kind="stable")[:population]
        parents, scores = parents[survivors], scores[survivors]
    fittest = parents[0, : _center_counts(parents)[0]].copy()
    return polish(problem.samples, try_swaps(problem, reduced, fittest) if refine else fittest, refine, max_iter, tol)


def _center_counts(candidates: Floats) -> Indices:
    """Count the centres in use in each of the `candidates` (candidates, clusters, features)."""
    return np.asarray(np.isfinite(candidates[..., 0]).sum(axis=1))


def _crossover(first: Floats, second: Floats, intervals: Floats) -> Floats:
    """Breed children from the second's centres within an interval of the first feature, and the first's outside it.

    The parents are (children, clusters, features), and `intervals` is (2, children, 1, 1). The children have room for
    twice as many centres.
    """
    low, high = intervals
    from_first, from_second = ((parent[..., :1] >= low) & (parent[..., :1] <= high) for parent in (first, second))
    return sort_centers(np.hstack([np.where(from_first, np.inf, first), np.where(from_second, second, np.inf)]))
