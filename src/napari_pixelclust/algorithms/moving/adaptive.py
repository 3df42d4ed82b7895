"""Adaptive moving k-means, hard and fuzzy."""

from ..options import DEFAULT_M, MAX_ITER, TOL, Alpha, Fuzzifier, Init, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.search import start_centers
from .loop import DEFAULT_ALPHA, Clusters, Move, balance, fuzzy_balance, lower_half, to_nearest_others


def _shed_lower_half(clusters: Clusters, largest: int, smallest: int) -> Move:
    """Send the lower half of the fittest cluster to the nearest other clusters."""
    return to_nearest_others(clusters, largest, *lower_half(clusters, largest))


@method("Adaptive moving k-means (AMKM)")
def amkm(
    problem: Problem,
    *,
    alpha: Alpha = DEFAULT_ALPHA,
    refine: Refine = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """The lower half of the fittest cluster goes to the nearest other clusters.

    A reconstruction, after Mat Isa, Salamah & Ngah (2009). Uncertain: whether "nearest" is judged for each pixel, as
    here, or from the cluster's centre.
    """
    return balance(problem, start_centers(problem, init), _shed_lower_half, alpha, refine, max_iter, tol)


@method("Adaptive fuzzy moving k-means (AFMKM)")
def afmkm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    alpha: Alpha = DEFAULT_ALPHA,
    refine: Refine = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """AMKM's transfers, with fuzzy centres and a fuzzy fitness.

    A reconstruction of low confidence, after Mat Isa, Salamah & Ngah (2009). Uncertain: the fuzzy fitness, the use of
    plain means after a transfer, and a further condition on memberships in the balance test, which is left out.
    """
    return fuzzy_balance(problem, init, _shed_lower_half, m, alpha, refine, max_iter, tol)
