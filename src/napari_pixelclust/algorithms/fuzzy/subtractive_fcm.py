"""Subtractive clustering, then FCM with a tuned fuzzifier."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.notes import info
from ...core.progress import report
from ...numerics.coreset import coreset
from ...numerics.costs import all_costs
from ...numerics.distances import weighted_sum
from ...numerics.memberships import Fuzziness, memberships
from ...numerics.samples import Samples
from ...numerics.xie_beni import xie_beni
from ...runtime.elementary import exponentiate
from ...runtime.kernel import kernel
from ..options import MAX_ITER, TOL, KeepRare, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.quantization import MIN_STEPS_APART, quantization_step
from ..safeguards.separation import with_remote_groups
from ..shared.iteration import STAGE, fuzzy_means
from ..shared.search import best_fit

_RADII = np.linspace(0.1, 0.5, 9)
_FUZZIFIERS = np.arange(11, 31) / 10
_ACCEPT_RATIO, _REJECT_RATIOS = 0.5, (0.15, 0.01)  # of the first potential
_CORESET_SIZE, _MAX_CENTERS = 512, 32
_ROUGH_STEPS, _ROUGH_TOL = 50, 1e-3
_SQUASH_FACTOR = 1.5  # a peak lowers the potentials over this many radii, which keeps centres apart


@method("Subtractive FCM", count="own")
def subtractive_fcm(
    problem: Problem, *, keep_rare: KeepRare = True, max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """Peaks of density give the centres and their number, and FCM follows with the fuzzifier that fits best.

    Chiu (1994), tuned in a reconstruction after Alata, Molhim & Ramini (2008). Uncertain: their tuning needs a target
    output, which an image lacks. So the radius, from 0.1 to 0.5, is that with the lowest Xie-Beni index, and `m`, from
    1.1 to 3, is that whose memberships rebuild the pixels best. Our own additions: the search runs on a coreset; radii
    are fractions of the data's diameter, which suits any number of features; and peaks down to 1 % of the highest are
    tried as well as Chiu's 15 %, which loses small objects on a large background. A radius spans at least two
    levels of a coarse image. It finds fewer than 32 peaks, and `keep_rare` adds smaller groups that lie clearly apart.
    """
    samples, reduced = problem.samples, coreset(problem.samples, _CORESET_SIZE)
    squares = all_costs(reduced.points, reduced.points.T.copy())
    diameter, min_gap = np.sqrt(squares.max()), MIN_STEPS_APART * quantization_step(problem)
    squares /= squares.max()
    radii = np.unique(_RADII.clip(min_gap / diameter))
    found = {
        tuple(sorted(peaks(squares, reduced.weights, radius, floor))) for radius in radii for floor in _REJECT_RATIOS
    }
    starts = [reduced.points.T[list(chosen)] for chosen in sorted(found) if 1 < len(chosen) < _MAX_CENTERS]
    starts = starts or [best_fit(replace(problem, n_clusters=2)).centers]
    for centers in starts:
        fuzzy_means(reduced, centers, Fuzziness(2.0), _ROUGH_STEPS, _ROUGH_TOL)
    centers = min(starts, key=lambda centers: xie_beni(reduced, centers, Fuzziness(2.0)))
    if keep_rare:
        centers = with_remote_groups(samples, centers, min_gap)

    tuned = {float(m): centers.copy() for m in _FUZZIFIERS}
    for m, centers in tuned.items():
        fuzzy_means(reduced, centers, Fuzziness(m), _ROUGH_STEPS, _ROUGH_TOL)
    m, centers = min(tuned.items(), key=lambda item: _reconstruction_error(reduced, *item))
    limit = ", the limit of its range" if m in _FUZZIFIERS[[0, -1]] else ""
    converged = fuzzy_means(
        replace(problem, n_clusters=len(centers)).condensed.samples, centers, Fuzziness(m), max_iter, tol
    )
    return Fit(
        centers,
        converged,
        Fuzziness(m),
        notes=(info("cluster_count_chosen", f"It chose {len(centers)} clusters, and m = {m:g}{limit}."),),
    )


def peaks(squares: Floats, weights: Floats, radius: float, floor: float) -> list[int]:
    """Return the indices of Chiu's centres, in order of potential.

    `squares` (n, n) has the squared distances between all samples, in the unit of `radius`. A peak below `floor` times
    the first potential is rejected.
    """
    report(STAGE)
    chosen: list[int] = []
    potentials = _potentials(squares, weights, radius)
    first, gaps = potentials.max(), np.full(len(weights), np.inf)
    while len(chosen) < _MAX_CENTERS:
        ratios = potentials / first
        allowed = (ratios > _ACCEPT_RATIO) | ((ratios >= floor) & (gaps / radius + ratios >= 1))
        if not allowed.any():
            break
        chosen.append(peak := int(np.where(allowed, ratios, -1).argmax()))
        potentials[ratios > ratios[peak]] = 0  # they were turned down on the way
        potentials -= potentials[peak] * np.exp(-4 * squares[peak] / (_SQUASH_FACTOR * radius) ** 2)
        gaps = np.minimum(gaps, np.sqrt(squares[peak]))
    return chosen


@kernel
def _potentials(squares: Floats, weights: Floats, radius: float) -> Floats:
    """Return the density around each sample, by Chiu's Gaussian kernel."""
    potentials, terms = np.empty(len(weights)), np.empty(len(weights))
    for sample in range(len(weights)):
        for i in range(len(weights)):
            terms[i] = squares[sample, i] * (-4 / radius**2)
        exponentiate(terms)
        potentials[sample] = weighted_sum(weights, terms)
    return potentials


def _reconstruction_error(samples: Samples, m: float, centers: Floats) -> float:
    """Return the squared error of rebuilding the samples from their memberships and the centres."""
    shares = memberships(samples.points, centers, Fuzziness(m), None) ** m
    rebuilt = np.einsum("cf,cp->fp", centers - samples.mean, shares / shares.sum(axis=0))
    return weighted_sum(samples.weights, ((samples.points - samples.mean[:, None] - rebuilt) ** 2).sum(axis=0))
