"""The best k-means solution that can be found quickly, which is also every method's default start."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats, Indices
from ..core.coreset import coreset, has_distinct_points
from ..core.distances import nearest, squared_distances, two_nearest
from ..core.kernel import kernel
from ..core.progress import report
from ..core.samples import Samples
from .iteration import STAGE, lloyd, revive, squared_error
from .lloyd import lloyd_steps
from .optimum_1d import optimal_centers
from .options import MAX_ITER, TOL, is_best
from .problem import Fit, Problem
from .seeding import draw, draw_centers, seed_centers

STARTS, SWAPS = 8, 7
_MOST_SWAPPED_CLUSTERS = 32
_ROUGH_STEPS = 30
_CLOSE_CALL = 1.03  # the coreset cannot rank solutions whose errors are within this ratio
_FINALISTS = 3
_SMALL_IMAGE = 1 << 18  # pixels, below which a fine search would be most of the cost
_MOST_CLUSTERS_IN_A_FINAL = 12  # with more, the solutions differ too little to pay for polishing several


def start_centers(problem: Problem, init: object) -> Floats:
    """New centres for any value of a method's `init`."""
    return best_fit(problem).centers if is_best(init) else seed_centers(problem, init)


def start_on(problem: Problem, samples: Samples, init: object) -> Floats:
    """Like `start_centers`, on other samples in the same features, unless those are too few."""
    enough = has_distinct_points(samples, problem.n_clusters)
    return start_centers(replace(problem, samples=samples) if enough else problem, init)


def search_coreset(problem: Problem, points_a_cluster: int = 64) -> Samples:
    """The points on which a costly search runs."""
    return coreset(problem.samples, min(points_a_cluster * problem.n_clusters, 1024 + 8 * problem.n_clusters))


def polished(samples: Samples, centers: Floats, refine: bool, max_iter: int, tol: float) -> Fit:
    """The end of a search: no centre is left without pixels, and with `refine` k-means runs on the whole summary."""
    revive(samples, centers)
    converged = not refine or lloyd(samples, centers, max_iter, tol)
    revive(samples, centers)
    return Fit(centers, converged)


def try_swaps(problem: Problem, few: Samples, centers: Floats, swaps: int = SWAPS) -> Floats:
    """K-means on a coreset, then so many swaps a cluster, each kept if it lowers the error."""
    least = lloyd_steps(few.points, few.weights, centers, _ROUGH_STEPS, 0.0, np.inf)[2]
    for chance in problem.random.random(swaps * min(len(centers), _MOST_SWAPPED_CLUSTERS)):
        report(STAGE)
        trial = swapped(few.points, few.weights, centers, chance)
        if (error := lloyd_steps(few.points, few.weights, trial, _ROUGH_STEPS, 0.0, np.inf)[2]) < least:
            centers, least = trial, error
    return centers


def best_fit(
    problem: Problem, n_init: int = STARTS, max_iter: int = MAX_ITER, tol: float = TOL, rival: Floats | None = None
) -> Fit:
    """Exact for one feature. For more: search on a coreset, then polish its best answers and any `rival`."""
    samples = problem.samples
    if len(samples.points) == 1:
        return Fit(optimal_centers(samples, problem.n_clusters))
    starts = _finalists(problem, n_init)
    if rival is not None:
        revive(samples, rival)
        starts.append(rival)
    fits = [Fit(centers, lloyd(samples, centers, max_iter, tol)) for centers in starts]
    return fits[0] if len(fits) == 1 else min(fits, key=lambda fit: squared_error(samples, fit.centers))


def _finalists(problem: Problem, n_init: int) -> list[Floats]:
    """The best few different solutions on a coreset."""
    n_clusters = problem.n_clusters
    is_quick = n_clusters <= 3 and problem.samples.weights.sum() < _SMALL_IMAGE
    few = search_coreset(problem, 64 if is_quick else 128)
    points, weights = few.points, few.weights
    found: dict[float, Floats] = {}  # by error

    def try_from(centers: Floats) -> None:
        report(STAGE)
        found[lloyd_steps(points, weights, centers, _ROUGH_STEPS, 0.0, np.inf)[2]] = centers

    for chances in problem.random.random((n_init, n_clusters)):
        try_from(draw_centers(points, weights, chances, True))
    for chance in problem.random.random(min(2 * n_clusters, 64)):
        try_from(swapped(points, weights, found[min(found)], chance))

    least = min(found)
    alike = 0.25 * least / weights.sum()  # centres within half the typical error lead to the same solution
    finalists: list[Floats] = []
    most = _FINALISTS if n_clusters <= _MOST_CLUSTERS_IN_A_FINAL else 1
    for error, centers in sorted(found.items()):
        if error > least * _CLOSE_CALL or len(finalists) == most:
            break
        if all(nearest(centers.T.copy(), other)[1].max() > alike for other in finalists):
            revive(few, centers)
            finalists.append(centers)
    return finalists


def swapped(points: Floats, weights: Floats, centers: Floats, chance: float) -> Floats:
    """Draw a badly served sample, and move to it the centre that would be missed least (Lattanzi & Sohler 2019)."""
    labels, errors, _, seconds = two_nearest(points, centers)
    return _swapped(points, weights, centers, chance, labels, errors, seconds)


@kernel
def _swapped(
    points: Floats, weights: Floats, centers: Floats, chance: float, labels: Indices, errors: Floats, fallbacks: Floats
) -> Floats:
    count = len(weights)
    newcomer, distances = points[:, draw(weights, errors, chance)].copy(), np.empty(count)
    squared_distances(points, 0, newcomer, distances)
    for i in range(count):
        errors[i], fallbacks[i] = min(errors[i], distances[i]), min(fallbacks[i], distances[i])
    losses = np.zeros(len(centers))
    for i in range(count):
        losses[labels[i]] += weights[i] * (fallbacks[i] - errors[i])
    spare, changed = 0, centers.copy()
    for cluster in range(len(centers)):
        spare = cluster if losses[cluster] < losses[spare] else spare
    for feature in range(len(newcomer)):
        changed[spare, feature] = newcomer[feature]
    return changed
