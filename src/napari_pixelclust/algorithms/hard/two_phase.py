"""Batch k-means, then online k-means."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ...numerics.distances import move_to_means, nearest, squared_distance, two_nearest, weighted_sum
from ...numerics.samples import Samples
from ...runtime.kernel import kernel
from ..options import MAX_ITER, TOL, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import STAGE, lloyd
from ..shared.search import start_centers


@method("Two-phase k-means", color_features="hsv")
def two_phase(problem: Problem, *, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL) -> Fit:
    """K-means, then single moves for as long as one lowers the error. It takes a colour photograph in HSV.

    Hartigan (1975), in the textbook form. The second phase allows for the way in which a move shifts both means, so it
    escapes some solutions where k-means rests, and is never worse. All pixels of one sample move together. Black
    and grey have no hue, so an image with black parts, or whose hue is only noise, is taken in its own channels.
    """
    samples, centers = problem.samples, start_centers(problem, init)
    lloyd(samples, centers, max_iter, tol)
    return Fit(centers, hartigan(samples, centers, max_iter))


def hartigan(samples: Samples, centers: Floats, max_iter: int) -> bool:
    """Move single samples while that lowers the error, updating `centers` in place. Return whether it converged."""
    labels, errors = nearest(samples.points, centers)
    weights, min_gain = samples.weights, 1e-12 * weighted_sum(samples.weights, errors)
    for _ in range(max_iter):
        report(STAGE)
        move_to_means(samples.points, samples.weights, labels, centers)
        sizes = np.bincount(labels, samples.weights, len(centers)).astype(float)
        closest, own, _, other = two_nearest(samples.points, centers)
        gains = other * sizes.min() * (sizes[labels] - weights) < own * sizes[labels] * (sizes.min() + weights)
        if not _sweep(
            samples.points, weights, np.flatnonzero(gains | (closest != labels)), labels, centers, sizes, min_gain
        ):
            return True
    return False


@kernel
def _sweep(
    points: Floats, weights: Floats, ids: Indices, labels: Indices, centers: Floats, sizes: Floats, min_gain: float
) -> int:
    """Move each sample of `ids` to the cluster that lowers the error most, and return the number of moves."""
    moves = 0
    for i in ids:
        own, weight = labels[i], weights[i]
        if sizes[own] <= weight * (1 + 1e-9):
            continue
        best = own
        least = sizes[own] / (sizes[own] - weight) * squared_distance(points, i, centers[own]) - min_gain / weight
        for cluster in range(len(centers)):
            square = sizes[cluster] * squared_distance(points, i, centers[cluster])
            if cluster != own and square < least * (sizes[cluster] + weight):
                best, least = cluster, square / (sizes[cluster] + weight)
        if best != own:
            for cluster, change in ((own, -weight), (best, weight)):
                sizes[cluster] += change
                for feature in range(len(points)):
                    centers[cluster, feature] += (
                        change / sizes[cluster] * (points[feature, i] - centers[cluster, feature])
                    )
            labels[i], moves = best, moves + 1
    return moves
