"""Fuzzy c-means."""

from ...core.memberships import Fuzziness
from ..collapse import fuzzy_fit
from ..options import MAX_ITER, TOL, USUAL_M, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method


@method("Fuzzy c-means (FCM)")
def fcm(
    problem: Problem, *, m: Fuzzifier = USUAL_M, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """Every pixel pulls on every centre, by a membership that falls with distance.

    Dunn (1973) and Bezdek (1981), in the textbook form. Centres that start in the same place never separate.
    """
    return fuzzy_fit(problem, init, Fuzziness(m), max_iter, tol)
