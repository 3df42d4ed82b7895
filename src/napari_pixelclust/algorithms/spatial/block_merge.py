"""Agglomeration of uniform blocks."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from ...core.arrays import Array, Floats
from ...core.progress import report
from ...numerics.coreset import coreset, has_distinct_points
from ...numerics.costs import Distance, all_costs
from ...numerics.samples import Samples
from ...pixels.neighbours.lattice import Lattice
from ..options import MAX_ITER, TOL
from ..problem import Fit, Problem
from ..registry import SpatialRule, method
from ..safeguards.separation import class_spread
from ..shared.iteration import STAGE, lloyd
from ..shared.search import best_fit
from .stencil import neighbourhoods

Noise = Annotated[float, Ge(0), "The spread of a block that counts as uniform."]
_CORESET_SIZE = 256
_MAX_SPREAD_RATIO = 1.5  # a block that is so many times wider than a class holds several


def _clusters(lattice: Lattice, centers: Floats, distance: Distance | None, *, noise: Noise) -> Array:
    """Label each pixel after blending it with its block's mean, as far as that block is uniform."""
    blocks, blended = lattice.filtered(neighbourhoods), np.zeros(lattice.planes.shape)

    def blend(start: int, stop: int) -> None:
        means, spreads = blocks[:-1, start:stop], blocks[-1, start:stop]
        own = 1 - np.divide(noise, spreads, out=np.ones(len(spreads)), where=spreads > noise) ** 2
        blended[:, start:stop] = means + own * (lattice.planes[:, start:stop] - means)

    lattice.each_run(blend)
    return lattice.nearest(blended, centers)


@method("Uniform blocks, then merging", spatial=SpatialRule(_clusters))
def block_merge(problem: Problem) -> Fit:
    """The means of uniform blocks are merged pair by pair, so that edges and noise do not shape the clusters.

    A reconstruction, after Amadasun & King (1988). Uncertain: the test of uniformity, the linkage and the block, here
    a pixel with its neighbours. Our own additions: the calmer half of the blocks is kept within each range of values,
    or only background would remain; the linkage is Ward's (1963), since merging the closest means leaves clusters of
    outliers; k-means on the blocks polishes it; and a pixel is labelled by its block's mean as far as that block is
    uniform (Lee 1980). Where classes lie clearly apart but one is thinner than a block, single pixels are merged.
    """
    lattice, count = problem.image.lattice(), problem.n_clusters
    blocks, strata = lattice.filtered(neighbourhoods), best_fit(problem).centers
    ranges = lattice.nearest(blocks[:-1], strata)
    places, weights = lattice.stratified(ranges, count)
    spreads, ranges, uniform = blocks[-1, places], ranges[places], np.zeros(len(places), bool)
    bound = class_spread(problem.samples, strata)
    too_thin = bound < np.inf and len(np.unique(ranges)) < count
    for stratum in np.unique(ranges):
        median = np.median(spreads[ranges == stratum])
        uniform |= (ranges == stratum) & (spreads <= median)
        too_thin |= median > _MAX_SPREAD_RATIO * bound
    means = Samples.from_rows(blocks[:-1, places[uniform]].T, weights[uniform])
    if too_thin or not has_distinct_points(means, count):
        means = problem.samples  # some class has no blocks of its own
    centers = _ward_merge(coreset(means, max(_CORESET_SIZE, 2 * count)), count)
    lloyd(means, centers, MAX_ITER, TOL)
    order = spreads.argsort()
    noise = spreads[order][np.cumsum(weights[order]).searchsorted(weights.sum() / 3)]
    return Fit(centers, context={"noise": min(float(noise), bound)})


def _ward_merge(samples: Samples, count: int) -> Floats:
    """Join the two groups whose union adds least to the squared error, until `count` remain."""
    means, sizes, alive = samples.points.T.copy(), samples.weights.copy(), np.ones(len(samples), bool)
    costs = all_costs(samples.points, means) / (1 / sizes + 1 / sizes[:, None])
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(samples) - count):
        report(STAGE)
        first, second = np.unravel_index(costs.argmin(), costs.shape)
        sizes[first] += sizes[second]
        means[first] += (means[second] - means[first]) * (sizes[second] / sizes[first])
        alive[second] = False
        joined = ((means - means[first]) ** 2).sum(axis=1) / (1 / sizes + 1 / sizes[first])
        costs[first] = costs[:, first] = np.where(alive, joined, np.inf)
        costs[second] = costs[:, second] = costs[first, first] = np.inf
    return means[alive]
