"""K-medians."""

from ...numerics.costs import Distance, cheapest
from ..options import MAX_ITER, TOL, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import converge
from ..shared.medians import Medians
from ..shared.search import start_centers


@method("K-medians")
def kmedians(problem: Problem, *, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL) -> Fit:
    """K-means with city-block distances and medians, which a few far pixels do not move.

    Bradley, Mangasarian & Street (1997), in the textbook form. Labels follow the city-block distance too.
    """
    samples, centers = problem.samples, start_centers(problem, init)
    medians, distance = Medians(samples), Distance.scaled(centers, power=1.0) if len(samples.points) > 1 else None

    def step() -> float:
        return medians.move_by_labels(centers, cheapest(samples.points, centers, distance))

    return Fit(centers, converge(step, samples, max_iter, tol), distance=distance)
