"""K-means under must-link and cannot-link constraints."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from ...core.arrays import Floats
from ...core.notes import info
from ...numerics.distances import move_to_means, nearest
from ..options import MAX_ITER, TOL, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.constraints import Groups, linked_groups
from ..shared.iteration import converge, lloyd
from ..shared.search import start_centers

MustLink = Annotated[Any, "Pairs of pixels that must share a cluster, as coordinates of shape (pairs, 2, axes)."]
CannotLink = Annotated[Any, "Pairs of pixels that must not share a cluster, in the same form."]


@method("Constrained k-means (COP)")
def cop_kmeans(
    problem: Problem,
    *,
    must_link: MustLink = None,
    cannot_link: CannotLink = None,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """K-means in which given pairs of pixels must, or must not, share a cluster.

    Wagstaff, Cardie, Rogers & Schrödl (2001). Pixels joined by must-links form a group, which takes the nearest centre
    that no cannot-link forbids. They keep that label in the result, but a model applied to another image knows only
    the centres. Our own additions: the group with the fewest choices goes first (Brélaz 1979), dead ends are undone,
    and an assignment is kept until a cheaper one is found, so the iteration cannot cycle.
    """
    centers, groups = start_centers(problem, init), linked_groups(problem.image.pixels, must_link, cannot_link)
    if groups is None:
        notes = (info("no_constraints", "No must_link or cannot_link pairs were given, so this is plain k-means."),)
        return Fit(centers, lloyd(problem.samples, centers, max_iter, tol), notes=notes)
    return constrained_fit(problem, groups, centers, max_iter, tol)


def constrained_fit(problem: Problem, groups: Groups, centers: Floats, max_iter: int, tol: float) -> Fit:
    """Run k-means under the constraints. The grouped pixels leave the summary, and each group becomes one sample."""
    pixels = problem.image.pixels
    free = problem.image.summarise(replace(pixels, hot=np.union1d(pixels.hot, groups.positions)))
    points, weights = np.hstack([free.points, groups.samples.points]), np.hstack([free.weights, groups.samples.weights])
    chosen = None

    def step() -> float:
        nonlocal chosen
        chosen = groups.assign(centers, chosen)
        return move_to_means(points, weights, np.hstack([nearest(free.points, centers)[0], chosen]), centers)

    converged = converge(step, problem.samples, max_iter, tol)
    return Fit(centers, converged, pinned=(groups.positions, groups.assign(centers, chosen)[groups.group_of]))
