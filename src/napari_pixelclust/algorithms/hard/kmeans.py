"""K-means."""

from ..options import MAX_ITER, TOL, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import lloyd
from ..shared.search import start_centers


@method("K-means (KM)")
def kmeans(problem: Problem, *, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL) -> Fit:
    """Give each pixel to its nearest centre, move the centres to the means, and repeat.

    Lloyd (1957) and MacQueen (1967), in the textbook form. As the baseline it does not revive a centre that has no
    pixels, so a poor start can leave dead centroids.
    """
    centers = start_centers(problem, init)
    return Fit(centers, lloyd(problem.samples, centers, max_iter, tol))
