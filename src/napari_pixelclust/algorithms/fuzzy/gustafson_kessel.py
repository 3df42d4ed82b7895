"""FCM with a shape for each cluster."""

from dataclasses import replace

import numpy as np

from ...core.coreset import has_distinct_points
from ...core.costs import all_costs
from ...core.distances import nearest
from ...core.memberships import Fuzziness
from ...core.samples import Samples
from ..ellipsoids import ELONGATION, MOST_FEATURES, equal_volumes, fuzzy_shares, move_and_measure
from ..iteration import converge, fuzzy_means
from ..options import MAX_ITER, TOL, Elongation, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..search import best_fit, search_coreset, start_centers

_ROUGH_STEPS, _ROUGH_TOL = 40, 1e-3


@method("Gustafson-Kessel", most_features=MOST_FEATURES)
def gustafson_kessel(
    problem: Problem,
    *,
    m: Fuzzifier = 2.0,
    elongation: Elongation = ELONGATION,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM in which each cluster is an ellipsoid of its own shape and of equal volume, so long thin clusters stay whole.

    Gustafson & Kessel (1979), from FCM's result. Our own additions: `elongation` bounds the shapes, because grey pixels
    stored as RGB lie on a line. FCM cuts across clusters that lie side by side, and the iteration can stay there, so
    the default start also tries the whitened data, and keeps the lower objective. For one feature it is plain FCM.
    """
    samples, centers, fuzziness = problem.samples, start_centers(problem, init), Fuzziness(m)
    converged = fuzzy_means(samples, centers, fuzziness, max_iter, tol)
    if len(samples.points) == 1:
        return Fit(centers, converged, fuzziness)

    def iterate(samples: Samples, start: Fit, max_iter: int, tol: float) -> Fit:
        centers, distance = start.centers, start.distance

        def step() -> float:
            nonlocal distance
            move, covariances = move_and_measure(
                samples.points, fuzzy_shares(samples, centers, fuzziness, distance), centers
            )
            distance = equal_volumes(covariances, elongation)
            return move

        step()  # from FCM's result only the shapes change at first
        converged = converge(step, samples, max_iter, tol)
        return Fit(centers, converged, fuzziness, distance)

    few, starts = search_coreset(problem, 256), [Fit(centers)]
    if isinstance(init, str) and init == "best":
        starts += _whitened_starts(replace(problem, samples=few), elongation)
    rough = [iterate(few, start, _ROUGH_STEPS, _ROUGH_TOL) for start in starts]
    return iterate(samples, min(rough, key=lambda fit: _objective(samples, fit, fuzziness)), max_iter, tol)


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
