"""FCM with a weight for each feature."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Floats
from ...core.notes import info
from ...core.progress import report
from ...numerics.coreset import coreset
from ...numerics.costs import Distance
from ...numerics.distances import weighted_sum
from ...numerics.memberships import Fuzziness
from ...numerics.samples import Samples
from ..options import DEFAULT_M, MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol, is_best
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import fuzzy_fit
from ..safeguards.separation import lost_classes, well_separated
from ..shared.iteration import STAGE
from ..shared.optimum_1d import optimal_centers
from ..shared.search import search_coreset, start_centers, try_swaps

Resamples = Annotated[int, Ge(1), Le(100_000), "The number of bootstrap resamples."]
_MIN_WEIGHT = 0.01
_MIN_RELATIVE_SPREAD, _MAX_FEATURES = 0.1, 16  # of the features that are searched for clear classes
_FEW_LEVELS = 16  # between which gaps mean nothing
_PAIRS, _DESCENTS, _CORESET_SIZE = 2000, 200, 1024
_MIN_STEP = 1e-4  # a smaller change of the weights ends the descent


@method("Feature-weighted FCM (WFCM)")
def wfcm(
    problem: Problem, *, m: Fuzzifier = DEFAULT_M, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """FCM with feature weights that are learnt so that pairs of pixels look either clearly alike or clearly not.

    A reconstruction, after Wang, Wang & Wang (2004). Uncertain: the optimiser, here projected gradient descent on
    2,000 pairs. Our own addition: the weights favour features of wide spread, even if that is noise, so where only
    narrower features show classes that lie clearly apart, the wider ones are first scaled down. Weights that
    hide such a class are dropped, with a note. For one feature it is plain FCM.
    """
    return _weighted_fit(problem, _learnt_weights, m, init, max_iter, tol)


@method("Bootstrap-weighted FCM")
def bootstrap_wfcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    resamples: Resamples = 100,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM with each feature weighted by its coefficient of variation, averaged over bootstrap resamples.

    A reconstruction, after Hung, Yang & Chen (2008). Uncertain: the statistic, the number of resamples, and whether the
    weights are squared. Our own additions: a coreset is resampled, and a feature with negative values is first shifted
    to start at 0. Weights that hide a clear class are dropped, with a note. For one feature it is plain FCM.
    """
    return _weighted_fit(problem, lambda _: _coefficients_of_variation(problem, resamples), m, init, max_iter, tol)


def _weighted_fit(
    problem: Problem, weigh: Callable[[Problem], Floats], m: float, init: object, max_iter: int, tol: float
) -> Fit:
    """Run FCM on features that are scaled by the weights (features,) that `weigh` gives."""
    samples = problem.samples
    if len(samples.points) == 1:
        return fuzzy_fit(problem, init, Fuzziness(m), max_iter, tol)
    weights = weigh(problem)
    weights = (weights / weights.max()).clip(_MIN_WEIGHT)
    weighted = replace(problem, samples=samples.with_points(samples.points * weights[:, None]))
    start = init if isinstance(init, str) else start_centers(problem, init) * weights
    fit = fuzzy_fit(weighted, start, Fuzziness(m), max_iter, tol)
    fit = replace(fit, centers=fit.centers / weights, distance=Distance.scaled(fit.centers, weights))
    if is_best(init) and _hides_a_class(problem, fit.centers):
        plain, note = (
            fuzzy_fit(problem, init, Fuzziness(m), max_iter, tol),
            info("weights_dropped", "The weights hid a class, so all are 1."),
        )
        return replace(plain, distance=Distance.scaled(plain.centers), notes=(note, *plain.notes))
    return fit


def _hides_a_class(problem: Problem, centers: Floats) -> bool:
    """Tell whether a search without weights finds a well-separated class that `centers` miss."""
    reduced = search_coreset(problem)
    return bool(lost_classes(problem.samples, try_swaps(problem, reduced, centers.copy()), centers).any())


def _learnt_weights(problem: Problem) -> Floats:
    """Learn a weight for each feature from random pairs of pixels."""
    first, second = problem.draw_pixels(_PAIRS), problem.draw_pixels(_PAIRS)
    scales = _noise_scales(first, problem.n_clusters)
    squares = (((first - second) * scales).T / problem.samples.extent) ** 2
    squares = squares.compress(squares.any(axis=0), axis=1)
    return scales * _min_vague(squares) if squares.size else scales


def _noise_scales(pixels: Floats, n_clusters: int) -> Floats:
    """Return factors that leave each feature without clear classes half as wide as the widest that has them.

    `pixels` is (n, features).
    """
    spreads, scales = (pixels - pixels[0]).std(axis=0), np.ones(pixels.shape[1])
    order = np.argsort(-spreads, kind="stable")[:_MAX_FEATURES]
    for rank, feature in enumerate(order[spreads[order] > _MIN_RELATIVE_SPREAD * spreads.max()]):
        values, counts = np.unique(pixels[:, feature], return_counts=True)
        alone = Samples.from_rows(values[:, None], counts)
        if len(alone) > max(_FEW_LEVELS, n_clusters) and any(
            well_separated(alone, optimal_centers(alone, count)).all() for count in {2, max(2, n_clusters)}
        ):
            scales[order[:rank]] = spreads[feature] / spreads[order[:rank]] / 2
            break
    return scales


def _min_vague(squares: Floats) -> Floats:
    """Find the feature weights that minimise Wang's index, given the squared differences (features, pairs)."""
    weights = np.ones(len(squares))
    plain = np.sqrt(squares.sum(axis=0))
    low, high = 1 / plain.max(), 1 / plain.min()
    for _ in range(30):  # the scale at which the similarities average one half
        gamma = math.sqrt(low) * math.sqrt(high)
        low, high = (gamma, high) if (1 / (1 + gamma * plain)).mean() > 0.5 else (low, gamma)
    leaning = 1 - 2 / (1 + gamma * plain)

    def fuzziness_index(weights: Floats) -> tuple[float, Floats]:
        """Return Wang's index, but for a constant and a factor, and its gradient."""
        distances = np.sqrt(np.einsum("f,fp->p", weights**2, squares))
        alike = 1 / (1 + gamma * distances)
        slopes = np.einsum("fp,p->f", squares, leaning * alike**2 / distances)
        return weighted_sum(leaning, alike), -gamma * weights * slopes

    (least, gradient), step = fuzziness_index(weights), 0.1
    for _ in range(_DESCENTS):
        trial = (weights - step * gradient / (np.abs(gradient).max() or 1)).clip(_MIN_WEIGHT, 1)
        if (found := fuzziness_index(trial))[0] < least:
            weights, (least, gradient) = trial, found
        elif (step := step / 2) < _MIN_STEP:
            break
    return weights


def _coefficients_of_variation(problem: Problem, resamples: int) -> Floats:
    """Return each feature's share of the coefficients of variation, summed over bootstrap resamples."""
    reduced, origin = coreset(problem.samples, _CORESET_SIZE), problem.samples.mean
    offsets, total = (reduced.points - origin[:, None]) / problem.samples.extent, reduced.weights.sum()
    level = (origin - problem.samples.bounds[0].clip(max=0)) / problem.samples.extent
    shares = np.zeros(len(origin))
    for _ in range(resamples):
        report(STAGE)
        drawn = problem.random.multinomial(round(total), reduced.weights / total) / round(total)
        mean, square = np.einsum("fp,p->f", offsets, drawn), np.einsum("fp,fp,p->f", offsets, offsets, drawn)
        variation = np.divide(
            np.sqrt((square - mean**2).clip(0)), level + mean, out=np.zeros(len(mean)), where=level + mean > 1e-12
        )
        shares += variation / (variation.sum() or 1)
    return shares if shares.any() else shares + 1
