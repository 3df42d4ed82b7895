"""FCM with a shape for each cluster."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...numerics.coreset import has_distinct_points
from ...numerics.costs import all_costs
from ...numerics.distances import nearest
from ...numerics.memberships import Fuzziness
from ...numerics.samples import Samples
from ..options import DEFAULT_M, MAX_ITER, TOL, Elongation, Fuzzifier, Init, MaxIter, Tol, is_best
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import fuzzy_fit, without_collapse
from ..safeguards.separation import classes_left
from ..shared.ellipsoids import ELONGATION, MAX_FEATURES, equal_volumes, fuzzy_shares, move_and_measure
from ..shared.iteration import converge, fuzzy_means
from ..shared.search import best_fit, search_coreset, start_centers

_ROUGH_STEPS, _ROUGH_TOL = 40, 1e-3


@method("Gustafson-Kessel", max_features=MAX_FEATURES)
def gustafson_kessel(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    elongation: Elongation = ELONGATION,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM in which each cluster is an ellipsoid of its own shape and of equal volume, so long thin clusters stay whole.

    Gustafson & Kessel (1979), from FCM's result. Our own additions: `elongation` bounds the shapes, because grey pixels
    stored as RGB lie on a line. FCM cuts across clusters that lie side by side, and the iteration can stay there, so
    the default start also tries the whitened data, and keeps the lower objective unless that cuts across classes that
    lie clearly apart. For one feature it is plain FCM.
    """
    samples = problem.samples
    if len(samples.points) == 1:
        return fuzzy_fit(problem, init, Fuzziness(m), max_iter, tol)

    def run(centers: Floats, m: float) -> Fit:
        fuzzy_means(problem.condensed.samples, centers, Fuzziness(m), max_iter, tol)
        start = rough_ellipsoids(problem, centers, Fuzziness(m), elongation, search=is_best(init))
        return _iterate(samples, start, Fuzziness(m), elongation, max_iter, tol)

    return without_collapse(samples, start_centers(problem.condensed, init), init, m, run)


def rough_ellipsoids(problem: Problem, centers: Floats, fuzziness: Fuzziness, elongation: float, search: bool) -> Fit:
    """The iteration on a coreset: from the centres, and with `search` also from the whitened data.

    Among many features, slices along a row of classes have a lower objective than the classes, so they may not win.
    """
    few = search_coreset(problem, 256)
    others = _whitened_starts(replace(problem, samples=few), elongation) if search else []
    starts = [Fit(centers.copy()), *others]
    own, *rivals = (_iterate(few, start, fuzziness, elongation, _ROUGH_STEPS, _ROUGH_TOL) for start in starts)
    rivals = [fit for fit in rivals if not classes_left(problem.samples, centers, fit.centers).any()]
    return min([own, *rivals], key=lambda fit: _objective(problem.samples, fit, fuzziness))


def _iterate(samples: Samples, start: Fit, fuzziness: Fuzziness, elongation: float, max_iter: int, tol: float) -> Fit:
    centers, distance = start.centers, start.distance

    def step() -> float:
        nonlocal distance
        shares = fuzzy_shares(samples, centers, fuzziness, distance)
        move, covariances = move_and_measure(samples.points, shares, centers)
        distance = equal_volumes(covariances, elongation)
        return move

    step()  # from FCM's result only the shapes change at first
    converged = converge(step, samples, max_iter, tol, centers)
    return Fit(centers, converged, fuzziness, distance)


def _whitened_starts(problem: Problem, elongation: float) -> list[Fit]:
    """The best k-means solution of the whitened data, and the best on its thinnest axis alone."""
    samples, mean = problem.samples, problem.samples.mean
    whole = equal_volumes(move_and_measure(samples.points, samples.weights[None], mean[None].copy())[1], elongation)
    whitened = np.einsum("af,fp->ap", whole.transforms[0], samples.points - mean[:, None])
    starts = []
    for points in (whitened, whitened[:1]):
        if not has_distinct_points(seen := samples.with_points(points), problem.n_clusters):
            continue
        labels = nearest(points, best_fit(replace(problem, samples=seen)).centers)[0]
        shares = samples.weights * (labels == np.arange(problem.n_clusters)[:, None])
        centers = np.tile(mean, (problem.n_clusters, 1))
        starts.append(
            Fit(centers, distance=equal_volumes(move_and_measure(samples.points, shares, centers)[1], elongation))
        )
    return starts


def _objective(samples: Samples, fit: Fit, fuzziness: Fuzziness) -> float:
    shares = fuzzy_shares(samples, fit.centers, fuzziness, fit.distance)
    return float((shares * all_costs(samples.points, fit.centers, fit.distance)).sum())
