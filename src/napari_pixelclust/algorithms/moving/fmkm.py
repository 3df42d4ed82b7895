"""Fuzzy moving k-means."""

from ..options import DEFAULT_M, MAX_ITER, TOL, Alpha, Fuzzifier, Init, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from .loop import DEFAULT_ALPHA, fuzzy_balance, replace_weakest


@method("Fuzzy moving k-means (FMKM)")
def fmkm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    alpha: Alpha = DEFAULT_ALPHA,
    refine: Refine = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """MKM's transfers, with fuzzy centres and a fuzzy fitness.

    A reconstruction of low confidence, after Mat Isa, Salamah & Ngah (2009). Uncertain: the same points as for AFMKM.
    """
    return fuzzy_balance(problem, init, replace_weakest, m, alpha, refine, max_iter, tol)
