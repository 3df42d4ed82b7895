"""Adaptive fuzzy k-means."""

from functools import partial
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Floats
from ...numerics.memberships import Fuzziness
from ...numerics.samples import Samples
from ..options import DEFAULT_M, MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import without_collapse
from ..shared.iteration import converge, fuzzy_pulls, move_by
from ..shared.search import start_centers

Correction = Annotated[float, Ge(0), Le(1), "The strength of the belongingness correction. At 0 this is FCM."]


@method("Adaptive fuzzy k-means (AFKM)")
def afkm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    alpha: Correction = 0.1,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM with the tails of the memberships cut off, by each cluster's "belongingness".

    A reconstruction, after Sulaiman & Mat Isa (2010). Uncertain: how belongingness is normalised, and the intensity
    scale. Our own additions: centres enter it scaled to [0, 1], the correction only ever lowers a membership, and never
    below 0. Without these the centres collapse or oscillate.
    """
    problem = problem.condensed
    run = partial(_iterate, problem.samples, alpha=alpha, max_iter=max_iter, tol=tol)
    return without_collapse(problem.samples, start_centers(problem, init), init, m, run)


def _iterate(samples: Samples, centers: Floats, m: float, alpha: float, max_iter: int, tol: float) -> Fit:
    fuzziness = Fuzziness(m)

    def step() -> float:
        pulls, totals = fuzzy_pulls(samples, centers, fuzziness)
        brightness = ((centers - samples.bounds[0]).mean(axis=1) / samples.extent).clip(0, 1)
        belonging = np.divide(brightness, totals, out=np.zeros(len(centers)), where=totals > 1e-300)
        if belonging.any():
            cuts = np.maximum(0, alpha * brightness * (belonging / belonging.sum() - belonging))
            cut_pulls, cut_totals = fuzzy_pulls(samples, centers, fuzziness, cuts=cuts)
            left = cut_totals > 0
            pulls[left], totals[left] = cut_pulls[left], cut_totals[left]
        return move_by(centers, pulls, totals)

    return Fit(centers, converge(step, samples, max_iter, tol, centers), fuzziness)
