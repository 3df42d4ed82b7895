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
from ..shared.search import polished, search_coreset, try_swaps
from ..shared.swarm import first_population, in_order, squared_errors

Leeway = Annotated[int, Ge(0), Le(64), "How many clusters fewer or more than asked a candidate may have."]
_OFFSPRING = 6  # a parent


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
    few = search_coreset(replace(problem, n_clusters=problem.n_clusters + leeway))
    most = min(problem.n_clusters + leeway, len(few))
    fewest = min(max(problem.n_clusters - leeway, 1), most)

    def fitness(candidates: Floats) -> Floats:
        return np.asarray(np.sqrt((_lengths(candidates) + 1) * squared_errors(few.points, few.weights, candidates, 0)))

    parents = np.full((population, most, len(few.points)), np.inf)
    for parent, length in zip(
        parents, random.permutation(np.resize(np.arange(most, fewest - 1, -1), population)), strict=True
    ):
        parent[:length] = first_population(problem, few, 1, length)[0]
    scores = fitness(parents)
    for generation in range(generations):
        report(STAGE, generation / generations)
        first, second = parents[random.integers(population, size=(2, _OFFSPRING * population))]
        children = _crossed(
            first, second, np.sort(random.uniform(few.bounds[0][0], few.bounds[1][0], (2, len(first), 1, 1)), axis=0)
        )
        allowed = (_lengths(children) >= fewest) & (_lengths(children) <= most)
        children = np.where(allowed[:, None, None], children[:, :most], first)
        mutated = (children + random.normal(0, problem.samples.extent / 255, children.shape)).clip(*few.bounds)
        children = np.where(np.isfinite(children), mutated, np.inf)
        parents, scores = np.concatenate([parents, children]), np.concatenate([scores, fitness(children)])
        survivors = scores.argsort(kind="stable")[:population]
        parents, scores = parents[survivors], scores[survivors]
    fittest = parents[0, : _lengths(parents)[0]].copy()
    return polished(problem.samples, try_swaps(problem, few, fittest) if refine else fittest, refine, max_iter, tol)


def _lengths(candidates: Floats) -> Indices:
    return np.asarray(np.isfinite(candidates[..., 0]).sum(axis=1))


def _crossed(first: Floats, second: Floats, intervals: Floats) -> Floats:
    """The second's centres within an interval of the first feature, and the first's outside it, in twice the room."""
    low, high = intervals
    from_first, from_second = ((parent[..., :1] >= low) & (parent[..., :1] <= high) for parent in (first, second))
    return in_order(np.hstack([np.where(from_first, np.inf, first), np.where(from_second, second, np.inf)]))
