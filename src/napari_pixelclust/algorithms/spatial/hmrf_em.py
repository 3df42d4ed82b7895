"""A hidden Markov random field, fitted by expectation-maximisation."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Array, Floats, Indices
from ...numerics.costs import Distance, all_costs, fill_costs
from ...pixels.neighbours.lattice import Lattice
from ...runtime.elementary import exponentiate
from ..options import MAX_ITER, TOL, Beta, Init
from ..problem import Fit, Problem
from ..registry import SpatialRule, method
from ..shared.ellipsoids import MAX_FEATURES, mahalanobis_distance, update_ellipsoids
from ..shared.iteration import lloyd
from ..shared.search import start_centers
from .potts import conditional_modes, penalties

Rounds = Annotated[int, Ge(1), Le(1000), "The most rounds of labelling and estimation."]
Covariance = Annotated[
    Literal["shared", "own"], "Whether all clusters have the same spread and shape, or each its own."
]
_MIN_CHANGE = 1e-3  # of the range
_MIN_VARIANCE = 1e-6  # of the squared range, so that a class of one value has a finite likelihood


def _clusters(lattice: Lattice, centers: Floats, distance: Distance | None, *, beta: Beta) -> Array:
    """Label the pixels by their Gaussian costs and their neighbours' labels."""

    def costs(start: int, stop: int) -> Floats:
        out = np.empty((len(centers), stop - start))
        fill_costs(lattice.planes, start, centers, distance, out)
        return out

    return conditional_modes(lattice, costs, len(centers), *_neighbours(lattice, beta))


@method("Hidden Markov random field (HMRF-EM)", spatial=SpatialRule(_clusters), max_features=MAX_FEATURES)
def hmrf_em(
    problem: Problem, *, beta: Beta = 1.0, covariance: Covariance = "shared", rounds: Rounds = 10, init: Init = "best"
) -> Fit:
    """Gaussian classes, with a penalty wherever a pixel's label differs from its neighbours'.

    Zhang, Brady & Smith (2001), without their bias field, from k-means. Neighbours share a face. Our own additions:
    the classes are estimated on scattered pixels of each, and by default they share one covariance. With their own, as
    in the paper, a wide class swallows the rims of all objects.
    """
    samples, centers, lattice = problem.samples, start_centers(problem, init), problem.image.lattice()
    lloyd(samples, centers, MAX_ITER, TOL)
    clusters, (offsets, prices) = lattice.nearest(lattice.planes, centers), _neighbours(lattice, beta)
    places, weights = lattice.stratified(clusters, len(centers))
    points, numbers = lattice.planes.take(places, axis=1), np.arange(1, len(centers) + 1)[:, None]

    def estimate(shares: Floats) -> tuple[float, Distance]:
        move, covariances = update_ellipsoids(points, shares, centers)
        if covariance == "shared":
            covariances[:] = np.average(covariances, axis=0, weights=shares.sum(axis=1))
        variances, axes = np.linalg.eigh(covariances / samples.extent**2)
        variances = variances.clip(0) + _MIN_VARIANCE
        offsets = np.log(variances).sum(axis=1) / 2
        return move, mahalanobis_distance(axes, 2 * variances * samples.extent**2)._replace(offsets=offsets)

    distance = estimate(weights * (clusters[places] == numbers))[1]
    for _ in range(rounds):
        clusters, energies = _clusters(lattice, centers, distance, beta=beta), all_costs(points, centers, distance)
        for offset, price in zip(offsets, prices, strict=True):
            energies -= price * (clusters[places + offset] == numbers)
        posteriors = energies.min(axis=0) - energies
        exponentiate(posteriors.reshape(-1))
        move, distance = estimate(posteriors * (weights / posteriors.sum(axis=0)))
        if move < _MIN_CHANGE * samples.extent:
            break
    return Fit(centers, distance=distance, context={"beta": beta})


def _neighbours(lattice: Lattice, beta: float) -> tuple[Indices, Floats]:
    """Return the flat offsets of a pixel's face neighbours, and the penalty for differing from each."""
    return lattice.layout.faces.offsets, penalties(lattice.layout.faces, 4 * beta)
