"""What the population methods share. A population is an array (candidates, clusters, features)."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Floats
from ...core.progress import report
from ...numerics.distances import move_to_means, two_nearest, weighted_sum
from ...numerics.samples import Samples
from ...runtime.kernel import kernel
from ...runtime.threads import map_items
from ..problem import Problem
from .iteration import SHARE, STAGE
from .seeding import draw_centers

_INERTIA, _ATTRACTION, _TOP_SPEED = 0.72, 1.49, 0.2


def first_population(problem: Problem, samples: Samples, size: int, n_clusters: int | None = None) -> Floats:
    """Centres drawn as by k-means++, and sorted, so that positions correspond between candidates.

    Plain draws would put nearly every centre of every candidate into the background.
    """
    chances = problem.random.random((size, n_clusters or problem.n_clusters))
    return in_order(np.array([draw_centers(samples.points, samples.weights, row, True) for row in chances]))


def in_order(population: Floats) -> Floats:
    """Each candidate's centres, by their first feature."""
    return np.take_along_axis(population, population[..., :1].argsort(axis=1, kind="stable"), axis=1)


def fly(problem: Problem, samples: Samples, fitness: Callable[[Floats], Floats], size: int, generations: int) -> Floats:
    """Particle swarm optimisation (Kennedy & Eberhart 1995). Returns the centres of the lowest fitness ever seen."""
    places = first_population(problem, samples, size)
    speeds, own_best, own_fitness = np.zeros_like(places), places.copy(), fitness(places)
    top_speed = _TOP_SPEED * samples.extent
    for generation in range(generations):
        report(STAGE, generation / generations)
        own, social = _ATTRACTION * problem.random.random((2, *places.shape))
        speeds = _INERTIA * speeds + own * (own_best - places) + social * (own_best[own_fitness.argmin()] - places)
        speeds = speeds.clip(-top_speed, top_speed)
        places = (places + speeds).clip(*samples.bounds)
        better = (found := fitness(places)) < own_fitness
        own_best[better], own_fitness[better] = places[better], found[better]
    return np.array(own_best[own_fitness.argmin()])


def squared_errors(points: Floats, weights: Floats, population: Floats, steps: int) -> Floats:
    """Of each candidate, after so many steps of k-means, which change it in place."""
    count = min(len(population), len(weights) * population[..., 0].size // SHARE)
    if count < 2:
        return _squared_errors(points, weights, population, steps)
    shares = np.array_split(population, count)
    return np.concatenate(map_items(lambda share: _squared_errors(points, weights, share, steps), shares, STAGE))


@kernel
def _squared_errors(points: Floats, weights: Floats, population: Floats, steps: int) -> Floats:
    totals = np.empty(len(population))
    for candidate in range(len(population)):
        labels, errors, _, _ = two_nearest(points, population[candidate])
        for _step in range(steps):
            move_to_means(points, weights, labels, population[candidate])
            labels, errors, _, _ = two_nearest(points, population[candidate])
        totals[candidate] = weighted_sum(weights, errors)
    return totals
