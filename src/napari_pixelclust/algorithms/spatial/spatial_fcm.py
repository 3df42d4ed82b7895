"""Spatial fuzzy c-means."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt

from ...core.arrays import Array, Floats
from ...core.costs import Distance
from ...core.memberships import Fuzziness
from ...pixels.lattice import Lattice
from ..iteration import converge, fuzzy_pulls, move_by
from ..options import MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import SpatialRule, method
from ..search import start_on
from .stencil import neighbourhoods

Midpoint = Annotated[float, Ge(0), "The distance to a neighbour at which it counts half."]
Width = Annotated[float, Gt(0), "How gradually a neighbour counts less with distance."]


def _evidence(lattice: Lattice, *, midpoint: float, width: float) -> Floats:
    """Liew's dissimilarity is the squared distance from these planes to a centre with a last coordinate of 0."""
    return lattice.filtered(neighbourhoods, midpoint, width)


def _clusters(
    lattice: Lattice, centers: Floats, distance: Distance | None, *, midpoint: Midpoint, width: Width
) -> Array:
    return lattice.nearest(_evidence(lattice, midpoint=midpoint, width=width)[:-1], centers)


@method("Spatial FCM", spatial=SpatialRule(_clusters, _evidence))
def spatial_fcm(
    problem: Problem, *, m: Fuzzifier = 2.0, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """FCM in which a pixel's distance to a centre is blended with that of the neighbours that resemble it.

    Liew, Leung & Lau (2000), without their merging of clusters. The scale of resemblance comes from scattered pixels,
    and is part of the model. The fit runs on a summary of the blended pixels.
    """
    lattice, fuzziness = problem.image.lattice(), Fuzziness(m)
    contrasts = lattice.contrasts(lattice.layout.around)
    usual = np.nanmean(contrasts, axis=0) if contrasts.size else np.zeros(1)
    width = max((np.percentile(usual, 95) - usual.mean()) / math.log(4), 1e-6 * problem.samples.extent)
    context = {"midpoint": float(usual.mean()), "width": float(width)}
    samples = problem.image.summarise(lattice.as_pixels(_evidence(lattice, **context)))
    centers = np.pad(start_on(problem, samples.with_points(samples.points[:-1]), init), [(0, 0), (0, 1)])

    def step() -> float:
        pulls, totals = fuzzy_pulls(samples.points, samples.weights, centers, fuzziness, None, np.zeros(len(centers)))
        pulls[:, -1] = 0
        return move_by(centers, pulls, totals)

    converged = converge(step, problem.samples, max_iter, tol)
    return Fit(centers[:, :-1].copy(), converged, fuzziness, context=context)
