"""Fuzzy moving k-means."""

from ...core.memberships import Fuzziness
from ..options import MAX_ITER, TOL, Alpha, Fuzzifier, Init, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..search import start_centers
from .loop import ALPHA, balance, replace_weakest


@method("Fuzzy moving k-means (FMKM)")
def fmkm(
    problem: Problem,
    *,
    m: Fuzzifier = 2.0,
    alpha: Alpha = ALPHA,
    refine: Refine = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """MKM's transfers, with fuzzy centres and a fuzzy fitness.

    A reconstruction of low confidence, after Mat Isa, Salamah & Ngah (2009). Uncertain: the same points as for AFMKM.
    """
    centers = start_centers(problem, init)
    return balance(problem.samples, centers, replace_weakest, alpha, refine, max_iter, tol, Fuzziness(m))
