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
from ..safeguards.separation import lost_classes
from ..shared.ellipsoids import DEFAULT_ELONGATION, MAX_FEATURES, fuzzy_weights, unit_volume_distance, update_ellipsoids
from ..shared.iteration import converge, fuzzy_means
from ..shared.search import best_fit, search_coreset, start_centers

_ROUGH_STEPS, _ROUGH_TOL = 40, 1e-3


@method("Gustafson-Kessel", max_features=MAX_FEATURES)
def gustafson_kessel(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    elongation: Elongation = DEFAULT_ELONGATION,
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
    """Iterate briefly on a coreset: from `centers`, and with `search` also from the whitened data.

    Among many features, slices along a row of classes have a lower objective than the classes, so they may not win.
    """
    reduced = search_coreset(problem, 256)
    others = _whitened_starts(replace(problem, samples=reduced), elongation) if search else []
    starts = [Fit(centers.copy()), *others]
    own, *rivals = (_iterate(reduced, start, fuzziness, elongation, _ROUGH_STEPS, _ROUGH_TOL) for start in starts)
    rivals = [fit for fit in rivals if not lost_classes(problem.samples, centers, fit.centers).any()]
    return min([own, *rivals], key=lambda fit: _objective(problem.samples, fit, fuzziness))


def _iterate(samples: Samples, start: Fit, fuzziness: Fuzziness, elongation: float, max_iter: int, tol: float) -> Fit:
    centers, distance = start.centers, start.distance

    def step() -> float:
        nonlocal distance
        shares = fuzzy_weights(samples, centers, fuzziness, distance)
        move, covariances = update_ellipsoids(samples.points, shares, centers)
        distance = unit_volume_distance(covariances, elongation)
        return move

    step()  # from FCM's result only the shapes change at first
    converged = converge(step, samples, max_iter, tol, centers)
    return Fit(centers, converged, fuzziness, distance)


def _whitened_starts(problem: Problem, elongation: float) -> list[Fit]:
    """Return the best k-means solution of the whitened data, and the best on its thinnest axis alone."""
    samples, mean = problem.samples, problem.samples.mean
    whole = unit_volume_distance(
        update_ellipsoids(samples.points, samples.weights[None], mean[None].copy())[1], elongation
    )
    whitened = np.einsum("af,fp->ap", whole.transforms[0], samples.points - mean[:, None])
    starts = []
    for points in (whitened, whitened[:1]):
        if not has_distinct_points(seen := samples.with_points(points), problem.n_clusters):
            continue
        labels = nearest(points, best_fit(replace(problem, samples=seen)).centers)[0]
        shares = samples.weights * (labels == np.arange(problem.n_clusters)[:, None])
        centers = np.tile(mean, (problem.n_clusters, 1))
        starts.append(
            Fit(
                centers,
                distance=unit_volume_distance(update_ellipsoids(samples.points, shares, centers)[1], elongation),
            )
        )
    return starts


def _objective(samples: Samples, fit: Fit, fuzziness: Fuzziness) -> float:
    shares = fuzzy_weights(samples, fit.centers, fuzziness, fit.distance)
    return float((shares * all_costs(samples.points, fit.centers, fit.distance)).sum())
