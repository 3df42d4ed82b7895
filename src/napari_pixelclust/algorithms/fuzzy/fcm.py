"""Fuzzy c-means."""

from ...numerics.memberships import Fuzziness
from ..options import DEFAULT_M, MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import fuzzy_fit


@method("Fuzzy c-means (FCM)")
def fcm(
    problem: Problem, *, m: Fuzzifier = DEFAULT_M, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """Every pixel pulls on every centre, by a membership that falls with distance.

    Dunn (1973) and Bezdek (1981), in the textbook form. Centres that start in the same place never separate.
    """
    return fuzzy_fit(problem, init, Fuzziness(m), max_iter, tol)
