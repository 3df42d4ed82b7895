"""Spatial fuzzy c-means."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le

from ...core.arrays import Array, Floats
from ...numerics.costs import Distance
from ...numerics.memberships import Fuzziness
from ...pixels.neighbours.lattice import Lattice
from ..options import DEFAULT_M, MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import SpatialRule, method
from ..safeguards.collapse import without_collapse
from ..safeguards.separation import class_spread
from ..shared.iteration import converge, fuzzy_pulls, move_by
from ..shared.search import best_fit, start_on
from .stencil import neighbourhoods

Midpoint = Annotated[float, Ge(0), "The distance to a neighbour at which it counts half."]
Likeness = Annotated[float, Ge(0), Le(100), "A neighbour counts half at this multiple of the usual contrast."]
Width = Annotated[float, Gt(0), "How gradually a neighbour counts less with distance."]
_MAX_CONTRAST = 1.0  # in spreads of a class


def _evidence(lattice: Lattice, *, midpoint: float, width: float) -> Floats:
    """Return the blended planes and their spread, as (features + 1, padded pixels).

    Liew's dissimilarity is the squared distance from these planes to a centre with a last coordinate of 0.
    """
    return lattice.filtered(neighbourhoods, midpoint, width)


def _clusters(
    lattice: Lattice, centers: Floats, distance: Distance | None, *, midpoint: Midpoint, width: Width
) -> Array:
    """Label the blended pixels by the nearest centre."""
    return lattice.nearest(_evidence(lattice, midpoint=midpoint, width=width)[:-1], centers)


@method("Spatial FCM", spatial=SpatialRule(_clusters, _evidence))
def spatial_fcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    likeness: Likeness = 2.0,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM in which a pixel's distance to a centre is blended with that of the neighbours that resemble it.

    Liew, Leung & Lau (2000), without their merging of clusters. The scale of resemblance comes from scattered pixels,
    and is part of the model. The fit runs on a summary of the blended pixels. Our own addition: `likeness`, which
    is 1 in the paper; that takes half of all plain noise for edges. Where classes lie clearly apart, their spread
    bounds the usual contrast, which among thin structures would be that of the edges.
    """
    lattice = problem.image.lattice()
    contrasts = lattice.contrasts(lattice.layout.around)
    typical = np.nanmean(contrasts, axis=0) if contrasts.size else np.zeros(1)
    if typical.mean() > (bound := _MAX_CONTRAST * class_spread(problem.samples, best_fit(problem).centers)):
        typical *= bound / typical.mean()
    width = max((np.percentile(typical, 95) - typical.mean()) / math.log(4), 1e-6 * problem.samples.extent)
    context = {"midpoint": likeness * float(typical.mean()), "width": float(width)}
    samples = problem.image.summarise(lattice.as_pixels(_evidence(lattice, **context)))
    samples = replace(problem, samples=samples).condensed.samples
    blended = samples.with_points(samples.points[:-1])

    def run(start: Floats, m: float) -> Fit:
        centers = np.pad(start, [(0, 0), (0, 1)])

        def step() -> float:
            pulls, totals = fuzzy_pulls(samples, centers, Fuzziness(m))
            pulls[:, -1] = 0
            return move_by(centers, pulls, totals)

        converged = converge(step, problem.samples, max_iter, tol, centers)
        return Fit(centers[:, :-1].copy(), converged, Fuzziness(m), context=context)

    return without_collapse(blended, start_on(problem, blended, init), init, m, run)
