"""CoreMeans."""

from typing import Annotated

from annotated_types import Ge, Le

from ...numerics.coreset import coreset
from ..options import MAX_ITER, TOL, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import lloyd
from ..shared.search import DEFAULT_SWAPS, polish, search_coreset, try_swaps
from ..shared.seeding import draw_centers
from .two_phase import hartigan

Swaps = Annotated[int, Ge(0), Le(10_000), "How often to try moving a centre elsewhere, for each cluster."]
_FIRST_POINTS_PER_CLUSTER, _MAX_CORESET_SIZE = 32, 4096


@method("CoreMeans")
def coremeans(
    problem: Problem,
    *,
    swaps: Swaps = DEFAULT_SWAPS,
    refine: Refine = True,
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """K-means with swaps on a small coreset, then on coresets that double in size.

    A reconstruction, after Frahling & Sohler (2006). Uncertain: the rule that makes the cells, and all constants. Here
    the cell of largest squared error is cut at its mean, and a swap moves the centre that is missed least; random swaps
    seldom find the last of many clusters. With `n_clusters="auto"` the silhouette on a coreset picks the number, as in
    the paper. `refine` runs both phases of `two_phase` on the whole summary.
    """
    reduced = search_coreset(problem, _FIRST_POINTS_PER_CLUSTER)
    start = draw_centers(reduced.points, reduced.weights, problem.random.random(problem.n_clusters), True)
    centers = try_swaps(problem, reduced, start, swaps)
    size = len(reduced)
    while size < min(len(problem.samples), _MAX_CORESET_SIZE):
        size = min(2 * size, _MAX_CORESET_SIZE)
        lloyd(coreset(problem.samples, size), centers, max_iter, tol)
    fit = polish(problem.samples, centers, refine, max_iter, tol)
    return Fit(centers, hartigan(problem.samples, centers, max_iter)) if refine else fit
