"""FCM with a weight for each feature."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Floats
from ...core.coreset import coreset
from ...core.costs import Distance
from ...core.distances import weighted_sum
from ...core.memberships import Fuzziness
from ...core.progress import report
from ..iteration import (
    STAGE,
    fuzzy_means,
)
from ..options import MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..search import start_centers

Resamples = Annotated[int, Ge(1), Le(100_000), "The number of bootstrap resamples."]
_LEAST_WEIGHT = 0.01
_PAIRS, _DESCENTS, _POINTS = 2000, 200, 1024


@method("Feature-weighted FCM (WFCM)")
def wfcm(
    problem: Problem, *, m: Fuzzifier = 2.0, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """FCM with feature weights that are learnt so that pairs of pixels look either clearly alike or clearly not.

    A reconstruction, after Wang, Wang & Wang (2004). Uncertain: the optimiser, here projected gradient descent on
    2,000 pairs. The weights sharpen the likeness that the plain distance sees, so they favour features of wide spread,
    even if that is noise. For one feature it is plain FCM.
    """
    return _weighted_fit(problem, _learnt_weights, Fuzziness(m), init, max_iter, tol)


@method("Bootstrap-weighted FCM")
def bootstrap_wfcm(
    problem: Problem,
    *,
    m: Fuzzifier = 2.0,
    resamples: Resamples = 100,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM with each feature weighted by its coefficient of variation, averaged over bootstrap resamples.

    A reconstruction, after Hung, Yang & Chen (2008). Uncertain: the statistic, the number of resamples, and whether the
    weights are squared. Our own additions: a coreset is resampled, and a feature with negative values is first shifted
    to start at 0. For one feature it is plain FCM.
    """
    return _weighted_fit(problem, lambda _: _variation(problem, resamples), Fuzziness(m), init, max_iter, tol)


def _weighted_fit(
    problem: Problem, weigh: Callable[[Problem], Floats], fuzziness: Fuzziness, init: object, max_iter: int, tol: float
) -> Fit:
    samples, distance = problem.samples, None
    if len(samples.points) == 1:
        centers = start_centers(problem, init)
    else:
        weights = weigh(problem)
        weights = (weights / weights.max()).clip(_LEAST_WEIGHT)
        if isinstance(init, str):
            centers = (
                start_centers(replace(problem, samples=samples.with_points(samples.points * weights[:, None])), init)
                / weights
            )
        else:
            centers = start_centers(problem, init)
        distance = Distance.scaled(centers, weights)
    return Fit(centers, fuzzy_means(samples, centers, fuzziness, max_iter, tol, distance), fuzziness, distance)


def _learnt_weights(problem: Problem) -> Floats:
    samples, weights = problem.samples, np.ones(len(problem.samples.points))
    squares = ((problem.draw_pixels(_PAIRS) - problem.draw_pixels(_PAIRS)).T / samples.extent) ** 2
    squares = squares.compress(squares.any(axis=0), axis=1)
    if not squares.size:
        return weights
    plain = np.sqrt(squares.sum(axis=0))
    low, high = 1 / plain.max(), 1 / plain.min()
    for _ in range(30):  # the scale at which the similarities average one half
        gamma = math.sqrt(low) * math.sqrt(high)
        low, high = (gamma, high) if (1 / (1 + gamma * plain)).mean() > 0.5 else (low, gamma)
    leaning = 1 - 2 / (1 + gamma * plain)

    def vagueness(weights: Floats) -> tuple[float, Floats]:
        """Wang's index, but for a constant and a factor, and its gradient."""
        distances = np.sqrt(np.einsum("f,fp->p", weights**2, squares))
        alike = 1 / (1 + gamma * distances)
        slopes = np.einsum("fp,p->f", squares, leaning * alike**2 / distances)
        return weighted_sum(leaning, alike), -gamma * weights * slopes

    (least, gradient), step = vagueness(weights), 0.1
    for _ in range(_DESCENTS):
        trial = (weights - step * gradient / (np.abs(gradient).max() or 1)).clip(_LEAST_WEIGHT, 1)
        if (found := vagueness(trial))[0] < least:
            weights, (least, gradient) = trial, found
        elif (step := step / 2) < 1e-4:
            break
    return weights


def _variation(problem: Problem, resamples: int) -> Floats:
    few, origin = coreset(problem.samples, _POINTS), problem.samples.mean
    offsets, total = (few.points - origin[:, None]) / problem.samples.extent, few.weights.sum()
    level = (origin - problem.samples.bounds[0].clip(max=0)) / problem.samples.extent
    shares = np.zeros(len(origin))
    for _ in range(resamples):
        report(STAGE)
        drawn = problem.random.multinomial(round(total), few.weights / total) / round(total)
        mean, square = np.einsum("fp,p->f", offsets, drawn), np.einsum("fp,fp,p->f", offsets, offsets, drawn)
        variation = np.divide(
            np.sqrt((square - mean**2).clip(0)), level + mean, out=np.zeros(len(mean)), where=level + mean > 1e-12
        )
        shares += variation / (variation.sum() or 1)
    return shares if shares.any() else shares + 1
