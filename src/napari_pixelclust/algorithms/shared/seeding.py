"""Ways to draw or place first centres."""

import numpy as np

from ...core.arrays import Floats
from ...numerics.distances import squared_distances, weighted_sum
from ...runtime.kernel import kernel
from ..problem import Problem


def seed_centers(problem: Problem, init: object) -> Floats:
    """Return new centres (clusters, features) for "spread", "random", "k-means++" or a checked array."""
    samples, n_clusters = problem.samples, problem.n_clusters
    if not isinstance(init, str):
        return np.array(init, np.float64, order="C")
    if init == "spread":
        low, high = samples.bounds
        return low + (2 * np.arange(n_clusters)[:, None] + 1) * (high - low) / (2 * n_clusters)
    return draw_centers(samples.points, samples.weights, problem.random.random(n_clusters), init == "k-means++")


@kernel
def weighted_choice(weights: Floats, factors: Floats, chance: float) -> int:
    """Pick an index with probability proportional to weight times factor, given a random `chance` in [0, 1)."""
    remaining, pick = chance * weighted_sum(weights, factors), 0
    for i in range(len(weights)):
        if factors[i] > 0:
            remaining, pick = remaining - weights[i] * factors[i], i
            if remaining < 0:
                break
    return pick


@kernel
def draw_centers(points: Floats, weights: Floats, chances: Floats, far_apart: bool) -> Floats:
    """Draw different samples by weight, and if `far_apart` also by squared distance (Arthur & Vassilvitskii 2007).

    `points` is (features, n), and `chances` has a random number in [0, 1) per centre. Returns (clusters, features).
    """
    centers, factors, distances = np.empty((len(chances), len(points))), np.empty(len(weights)), np.empty(len(weights))
    for i in range(len(weights)):
        factors[i] = 1.0  # np.ones takes long to compile
    for cluster in range(len(chances)):
        pick = weighted_choice(weights, factors, chances[cluster])
        for feature in range(len(points)):
            centers[cluster, feature] = points[feature, pick]
        squared_distances(points, 0, centers[cluster], distances)
        for i in range(len(weights)):
            factor = distances[i] if far_apart else np.float64(distances[i] > 0)
            factors[i] = factor if cluster == 0 or factor < factors[i] else factors[i]
    return centers
