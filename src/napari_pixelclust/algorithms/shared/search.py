"""The best k-means solution that can be found quickly, which is also every method's default start."""

import math
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ...numerics.coreset import coreset, has_distinct_points
from ...numerics.distances import squared_distances, two_nearest
from ...numerics.samples import Samples
from ...runtime.kernel import kernel
from ..options import MAX_ITER, TOL, is_best
from ..problem import Fit, Problem
from .iteration import STAGE, lloyd, lloyd_with_error, revive
from .lloyd import lloyd_steps
from .optimum_1d import optimal_centers
from .seeding import draw, draw_centers, seed_centers

STARTS, SWAPS = 8, 7
_MAX_SWAPPED_CLUSTERS = 32
_ROUGH_STEPS = 30
_CLOSE_CALL = 1.03  # the coreset cannot rank solutions whose errors are within this ratio
_FINALISTS = 3
_SMALL_IMAGE = 1 << 18  # pixels, below which a fine search would be most of the cost
_MAX_CLUSTERS_IN_A_FINAL = 12  # with more, the solutions differ too little to pay for polishing several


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
    found = {_rough_error(few, centers): centers}
    _add_swaps(few, found, problem.random.random(swaps * min(len(centers), _MAX_SWAPPED_CLUSTERS)))
    return found[min(found)]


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
    runs = [(*lloyd_with_error(samples, centers, max_iter, tol), centers) for centers in starts]
    converged, _, centers = min(runs, key=lambda run: run[1])
    return Fit(centers, converged)


def _finalists(problem: Problem, n_init: int) -> list[Floats]:
    """The best few different solutions on a coreset."""
    n_clusters, total = problem.n_clusters, float(problem.samples.weights.sum())
    few = search_coreset(problem, 64 if n_clusters <= 3 and total < _SMALL_IMAGE else 128)
    starts = (draw_centers(few.points, few.weights, row, True) for row in problem.random.random((n_init, n_clusters)))
    found = {_rough_error(few, centers): centers for centers in starts}
    _add_swaps(few, found, problem.random.random(min(2 * n_clusters, 64)))

    least = min(found)
    alike = 0.25 * least / total  # centres within half the typical error lead to the same solution
    finalists: list[Floats] = []
    most = _FINALISTS if n_clusters <= _MAX_CLUSTERS_IN_A_FINAL else 1
    for error, centers in sorted(found.items()):
        if error > least * _CLOSE_CALL or len(finalists) == most:
            break
        if all(_farthest_from(other, centers) > alike for other in finalists):
            revive(few, centers)
            finalists.append(centers)
    return finalists


def _farthest_from(others: Floats, centers: Floats) -> float:
    """The greatest squared distance of a centre from the nearest of the others. For so few, Python is quickest."""
    return max(min(math.dist(center, other) for other in others.tolist()) for center in centers.tolist()) ** 2


def _rough_error(few: Samples, centers: Floats) -> float:
    """After a short run of k-means, which moves the centres."""
    report(STAGE)
    return lloyd_steps(few.points, few.weights, centers, _ROUGH_STEPS, 0.0, np.inf)[2]


def _add_swaps(few: Samples, found: dict[float, Floats], chances: Floats) -> None:
    """To solutions by their error, add for each chance what a swap in the best so far leads to."""
    least, ranked = min(found), None
    for chance in chances.tolist():
        labels, errors, _, seconds = ranked = ranked or two_nearest(few.points, found[least])
        trial = _swapped(few.points, few.weights, found[least], chance, labels, errors, seconds)
        found.setdefault(error := _rough_error(few, trial), trial)
        if error < least:
            least, ranked = error, None


@kernel
def _swapped(
    points: Floats, weights: Floats, centers: Floats, chance: float, labels: Indices, errors: Floats, fallbacks: Floats
) -> Floats:
    """Draw a badly served sample, and move to it the centre that would be missed least (Lattanzi & Sohler 2019)."""
    count = len(weights)
    newcomer, distances = points[:, draw(weights, errors, chance)].copy(), np.empty(count)
    squared_distances(points, 0, newcomer, distances)
    losses = np.zeros(len(centers))
    for i in range(count):
        losses[labels[i]] += weights[i] * (min(fallbacks[i], distances[i]) - min(errors[i], distances[i]))
    spare, changed = 0, centers.copy()
    for cluster in range(len(centers)):
        spare = cluster if losses[cluster] < losses[spare] else spare
    for feature in range(len(newcomer)):
        changed[spare, feature] = newcomer[feature]
    return changed
