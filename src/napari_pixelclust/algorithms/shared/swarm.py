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
from .iteration import MIN_WORK_PER_THREAD, STAGE
from .seeding import draw_centers

_INERTIA, _ATTRACTION = 0.72, 1.49
_MAX_SPEED = 0.2  # of the range, per generation


def initial_population(problem: Problem, samples: Samples, size: int, n_clusters: int | None = None) -> Floats:
    """Draw `size` candidates as by k-means++, each sorted so that positions correspond between them.

    Plain draws would put nearly every centre of every candidate into the background.
    """
    chances = problem.random.random((size, n_clusters or problem.n_clusters))
    return sort_centers(np.array([draw_centers(samples.points, samples.weights, row, True) for row in chances]))


def sort_centers(population: Floats) -> Floats:
    """Sort each candidate's centres by their first feature."""
    return np.take_along_axis(population, population[..., :1].argsort(axis=1, kind="stable"), axis=1)


def particle_swarm(
    problem: Problem, samples: Samples, fitness: Callable[[Floats], Floats], size: int, generations: int
) -> Floats:
    """Minimise `fitness` by particle swarm (Kennedy & Eberhart 1995), and return the best centres ever seen."""
    positions = initial_population(problem, samples, size)
    velocities, own_best, own_fitness = np.zeros_like(positions), positions.copy(), fitness(positions)
    max_speed = _MAX_SPEED * samples.extent
    for generation in range(generations):
        report(STAGE, generation / generations)
        own, social = _ATTRACTION * problem.random.random((2, *positions.shape))
        velocities = (
            _INERTIA * velocities + own * (own_best - positions) + social * (own_best[own_fitness.argmin()] - positions)
        )
        velocities = velocities.clip(-max_speed, max_speed)
        positions = (positions + velocities).clip(*samples.bounds)
        better = (found := fitness(positions)) < own_fitness
        own_best[better], own_fitness[better] = positions[better], found[better]
    return np.array(own_best[own_fitness.argmin()])


def squared_errors(points: Floats, weights: Floats, population: Floats, steps: int) -> Floats:
    """Return each candidate's squared error on `points` (features, n), after `steps` of k-means in place."""
    count = min(len(population), len(weights) * population[..., 0].size // MIN_WORK_PER_THREAD)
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
