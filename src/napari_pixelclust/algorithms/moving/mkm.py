"""Moving k-means."""

from ..options import MAX_ITER, TOL, Alpha, Init, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.search import start_centers
from .loop import DEFAULT_ALPHA, balance, replace_weakest


@method("Moving k-means (MKM)")
def mkm(
    problem: Problem,
    *,
    alpha: Alpha = DEFAULT_ALPHA,
    refine: Refine = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """The least fit cluster gives up its pixels and takes the lower half of the fittest.

    A reconstruction, after Mashor (2000). Uncertain: the value of `alpha`; the fitness formula and the schedule of
    `alpha` are recalled, not checked.
    """
    return balance(problem, start_centers(problem, init), replace_weakest, alpha, refine, max_iter, tol)
