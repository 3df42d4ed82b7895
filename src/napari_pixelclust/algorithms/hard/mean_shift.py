"""Mean shift."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Floats
from ...core.notes import warning
from ...core.progress import report
from ...numerics.coreset import coreset
from ...numerics.costs import all_costs
from ...numerics.distances import move_to_means, squared_distances
from ...runtime.kernel import kernel_with_sums
from ..options import MAX_ITER, KeepRare, MaxIter, MinShare
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.quantization import quantization_step
from ..safeguards.separation import with_remote_groups
from ..shared.iteration import STAGE

Bandwidth = Annotated[
    float, Ge(0.01), Le(1), "The radius of the window, as a fraction of the range. Less finds more clusters."
]
_CORESET_SIZE, _PROBE_COUNT = 1024, 300
_MIN_RADIUS_IN_STEPS = 1.5
_MIN_MOVE = 1e-3  # of the radius; a window that moves less has come to rest


@method("Mean shift", count="own")
def mean_shift(
    problem: Problem,
    *,
    bandwidth: Bandwidth = 0.1,
    min_share: MinShare = 0.001,
    keep_rare: KeepRare = True,
    max_iter: MaxIter = MAX_ITER,
) -> Fit:
    """Windows climb to the peaks of the density, and each peak is a cluster. It finds their number itself.

    Fukunaga & Hostetler (1975) and Comaniciu & Meer (2002), with a flat kernel in feature space; pixels go to the
    nearest peak. Our own additions: windows climb on a coreset first; they widen until a typical one holds 1 % of the
    pixels, since among many channels they would be empty, and until they bridge the levels of a coarse image; and peaks
    with under `min_share` of the pixels in their window are dropped, or every speck of dirt would be a cluster. With
    `keep_rare`, one that lies clearly apart stays.
    """
    samples, reduced = problem.samples, coreset(problem.samples, _CORESET_SIZE)
    radius = max(bandwidth * samples.extent, _min_radius(problem), _MIN_RADIUS_IN_STEPS * quantization_step(problem))
    cells = np.unique((reduced.points.T - reduced.bounds[0]) // radius, axis=0, return_inverse=True)[1].reshape(-1)
    modes = np.zeros((cells.max() + 1, len(reduced.points)))
    move_to_means(reduced.points, reduced.weights, cells, modes)
    min_mass = min_share * samples.weights.sum()
    for level in (reduced, samples):
        masses, rested = np.empty(len(modes)), np.empty(len(modes), bool)
        for start, mode in enumerate(modes):
            report(STAGE, start / len(modes))
            masses[start], rested[start] = _climb(level.points, level.weights, mode, radius, max_iter)
        chosen = _non_max_suppression(modes, masses, radius, min(min_mass, masses.max()))
        modes = modes[chosen]
    if keep_rare:
        modes = with_remote_groups(samples, modes, 2 * radius)
    notes = (
        (warning("one_peak", "The density has only one peak. Lower bandwidth or min_share to find more."),)
        if len(modes) == 1
        else ()
    )
    return Fit(modes, bool(rested[chosen].all()), notes=notes)


def _min_radius(problem: Problem) -> float:
    """Return the radius at which a typical pixel's window holds about 1 % of the pixels."""
    probes = problem.draw_pixels(_PROBE_COUNT)
    return float(np.sqrt(np.median(np.sort(all_costs(probes.T.copy(), probes))[:, _PROBE_COUNT // 100])))


def _non_max_suppression(modes: Floats, masses: Floats, radius: float, min_mass: float) -> list[int]:
    """Choose among `modes` (n, features), heaviest first, those that lie over `radius` from all chosen so far."""
    chosen: list[int] = []
    apart = all_costs(modes.T.copy(), modes) > radius**2
    for mode in np.argsort(-masses, kind="stable")[: np.count_nonzero(masses >= min_mass)]:
        if apart[mode].take(chosen).all():
            chosen.append(int(mode))
    return chosen


@kernel_with_sums
def _climb(points: Floats, weights: Floats, mode: Floats, radius: float, max_iter: int) -> tuple[float, bool]:
    """Move `mode` to the mean of its window until it rests. Returns the window's weight, and whether it did."""
    inside, mass = np.empty(len(weights)), 0.0
    for _ in range(max_iter):
        squared_distances(points, 0, mode, inside)
        mass = move = 0.0
        for i in range(len(weights)):
            inside[i] = weights[i] * (inside[i] <= radius * radius)
            mass += inside[i]
        for feature in range(len(mode) if mass else 0):
            values, origin, pull = points[feature], mode[feature], 0.0
            for i in range(len(weights)):
                pull += inside[i] * (values[i] - origin)
            mode[feature], move = origin + pull / mass, move + (pull / mass) ** 2
        if move <= (_MIN_MOVE * radius) ** 2:
            return mass, True
    return mass, False
