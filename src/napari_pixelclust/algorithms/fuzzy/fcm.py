"""Fuzzy c-means."""

from ...core.memberships import Fuzziness
from ..iteration import fuzzy_means
from ..options import MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..search import start_centers


@method("Fuzzy c-means (FCM)")
def fcm(
    problem: Problem, *, m: Fuzzifier = 2.0, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """Every pixel pulls on every centre, by a membership that falls with distance.

    Dunn (1973) and Bezdek (1981), in the textbook form. Centres that start in the same place never separate.
    """
    samples, centers, fuzziness = problem.samples, start_centers(problem, init), Fuzziness(m)
    return Fit(centers, fuzzy_means(samples, centers, fuzziness, max_iter, tol), fuzziness)
