"""CoreMeans."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.coreset import coreset
from ...core.progress import report
from ..iteration import (
    STAGE,
    lloyd,
    lloyd_steps,
)
from ..options import MAX_ITER, TOL, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..search import polished, search_coreset, swapped
from ..seeding import draw_centers

Swaps = Annotated[int, Ge(0), Le(10_000), "How often to try moving a centre elsewhere, for each cluster."]
_FIRST_POINTS, _LAST_POINTS = 32, 4096  # a cluster, and in all
_MOST_TRIED_CLUSTERS = 32
_STEPS = 30


@method("CoreMeans")
def coremeans(
    problem: Problem, *, swaps: Swaps = 7, refine: Refine = True, max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """K-means with swaps on a small coreset, then on coresets that double in size.

    A reconstruction, after Frahling & Sohler (2006). Uncertain: the rule that makes the cells, and all constants. Here
    the cell of largest squared error is cut at its mean, and a swap moves the centre that is missed least; random swaps
    seldom find the last of many clusters. With `n_clusters="auto"` the silhouette on a coreset picks the number, as in
    the paper.
    """
    few, random = search_coreset(problem, _FIRST_POINTS), problem.random
    centers = draw_centers(few.points, few.weights, random.random(problem.n_clusters), True)
    least = lloyd_steps(few.points, few.weights, centers, _STEPS, 0.0, np.inf)[2]
    for chance in random.random(swaps * min(problem.n_clusters, _MOST_TRIED_CLUSTERS)):
        report(STAGE)
        trial = swapped(few.points, few.weights, centers, chance)
        if (error := lloyd_steps(few.points, few.weights, trial, _STEPS, 0.0, np.inf)[2]) < least:
            centers, least = trial, error
    size = len(few)
    while size < min(len(problem.samples), _LAST_POINTS):
        size = min(2 * size, _LAST_POINTS)
        lloyd(coreset(problem.samples, size), centers, max_iter, tol)
    return polished(problem.samples, centers, refine, max_iter, tol)
