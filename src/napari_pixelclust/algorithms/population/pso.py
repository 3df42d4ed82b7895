"""Particle swarm clustering."""

from typing import Annotated, Literal

import numpy as np

from ...core.arrays import Floats
from ...numerics.distances import cluster_sums, two_nearest
from ...runtime.kernel import kernel_with_sums
from ..options import MAX_ITER, TOL, Generations, MaxIter, Population, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.search import polish, search_coreset
from ..shared.swarm import particle_swarm, squared_errors

Fitness = Annotated[
    Literal["mse", "omran"],
    "What the swarm minimises: the squared error, or Omran's blend of the widest cluster, the mean cluster and the "
    "nearness of the closest two centres.",
]


@method("Particle swarm clustering (PSO)")
def pso(
    problem: Problem,
    *,
    fitness: Fitness = "mse",
    population: Population = 50,
    generations: Generations = 100,
    refine: Refine = True,
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """A swarm of candidate centres, each drawn to its own best place and to the best of all.

    Omran, Engelbrecht & Salman (2005), with fitness weights 0.3, 0.3 and 0.4; the swarm's constants are recalled, not
    checked. Our own additions: it flies on a coreset from k-means++ draws. The default fitness is the squared error,
    which Omran uses for colour quantisation, because the blend spends clusters on a few extreme pixels.
    """
    reduced = search_coreset(problem)
    diagonal = float(np.linalg.norm(reduced.bounds[1] - reduced.bounds[0]))

    def score(places: Floats) -> Floats:
        if fitness == "mse":
            return squared_errors(reduced.points, reduced.weights, places, 0)
        return omran_fitness(reduced.points, reduced.weights, places, diagonal)

    return polish(
        problem.samples, particle_swarm(problem, reduced, score, population, generations), refine, max_iter, tol
    )


@kernel_with_sums
def omran_fitness(points: Floats, weights: Floats, population: Floats, diagonal: float) -> Floats:
    """Score each candidate by Omran's blend, in feature units; lower is better.

    `points` is (features, n), `weights` (n,) and `population` (candidates, clusters, features). An empty cluster counts
    as wide as the `diagonal` of the data's bounding box.
    """
    scores = np.empty(len(population))
    for candidate in range(len(population)):
        centers = population[candidate]
        labels, errors, _, _ = two_nearest(points, centers)
        sums, sizes = cluster_sums(np.sqrt(errors).reshape(1, -1), weights, labels, len(centers))
        widest, mean, closest = 0.0, 0.0, diagonal
        for cluster in range(len(centers)):
            width = sums[cluster, 0] / sizes[cluster] if sizes[cluster] else diagonal
            widest, mean = max(widest, width), mean + width / len(centers)
            for other in range(cluster):
                gap = 0.0
                for feature in range(len(points)):
                    gap += (centers[cluster, feature] - centers[other, feature]) ** 2
                closest = min(closest, np.sqrt(gap))
        scores[candidate] = 0.3 * widest + 0.3 * (diagonal - closest) + 0.4 * mean
    return scores
