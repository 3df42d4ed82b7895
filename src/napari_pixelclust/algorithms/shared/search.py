"""The best k-means solution that can be found quickly, which is also every method's default start.

Centres are (clusters, features) throughout.
"""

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
from .iteration import STAGE, lloyd, lloyd_with_error, relocate_empty
from .lloyd import lloyd_steps
from .optimum_1d import optimal_centers
from .seeding import draw_centers, seed_centers, weighted_choice

DEFAULT_STARTS, DEFAULT_SWAPS = 8, 7
_MAX_SWAPPED_CLUSTERS = 32
_ROUGH_STEPS = 30
_MAX_FINALIST_RATIO = 1.03  # the coreset cannot rank solutions whose errors are within this ratio
_MAX_FINALISTS = 3
_SMALL_IMAGE = 1 << 18  # pixels, below which a fine search would be most of the cost
_MAX_CLUSTERS_IN_A_FINAL = 12  # with more, the solutions differ too little to pay for polishing several


def start_centers(problem: Problem, init: object) -> Floats:
    """Return new centres for any value of a method's `init`."""
    return best_fit(problem).centers if is_best(init) else seed_centers(problem, init)


def start_on(problem: Problem, samples: Samples, init: object) -> Floats:
    """Return `start_centers` of other samples in the same features, unless those are too few."""
    enough = has_distinct_points(samples, problem.n_clusters)
    return start_centers(replace(problem, samples=samples) if enough else problem, init)


def search_coreset(problem: Problem, points_per_cluster: int = 64) -> Samples:
    """Reduce the samples to the few points on which a costly search runs."""
    return coreset(problem.samples, min(points_per_cluster * problem.n_clusters, 1024 + 8 * problem.n_clusters))


def polish(samples: Samples, centers: Floats, refine: bool, max_iter: int, tol: float) -> Fit:
    """End a search: relocate centres without pixels, and with `refine` run k-means on all `samples`, in place."""
    relocate_empty(samples, centers)
    converged = not refine or lloyd(samples, centers, max_iter, tol)
    relocate_empty(samples, centers)
    return Fit(centers, converged)


def try_swaps(problem: Problem, reduced: Samples, centers: Floats, swaps: int = DEFAULT_SWAPS) -> Floats:
    """Run k-means on a coreset, then try `swaps` swaps per cluster, keeping each that lowers the error."""
    found = {_rough_error(reduced, centers): centers}
    _add_swaps(reduced, found, problem.random.random(swaps * min(len(centers), _MAX_SWAPPED_CLUSTERS)))
    return found[min(found)]


def best_fit(
    problem: Problem,
    n_init: int = DEFAULT_STARTS,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    rival: Floats | None = None,
) -> Fit:
    """Find the centres of least squared error.

    This is exact for one feature. For more, it searches on a coreset, then polishes its best answers and any `rival`.
    """
    samples = problem.samples
    if len(samples.points) == 1:
        return Fit(optimal_centers(samples, problem.n_clusters))
    starts = _finalists(problem, n_init)
    if rival is not None:
        relocate_empty(samples, rival)
        starts.append(rival)
    runs = [(*lloyd_with_error(samples, centers, max_iter, tol), centers) for centers in starts]
    converged, _, centers = min(runs, key=lambda run: run[1])
    return Fit(centers, converged)


def _finalists(problem: Problem, n_init: int) -> list[Floats]:
    """Return the best few different solutions on a coreset."""
    n_clusters, total = problem.n_clusters, float(problem.samples.weights.sum())
    reduced = search_coreset(problem, 64 if n_clusters <= 3 and total < _SMALL_IMAGE else 128)
    starts = (
        draw_centers(reduced.points, reduced.weights, row, True) for row in problem.random.random((n_init, n_clusters))
    )
    found = {_rough_error(reduced, centers): centers for centers in starts}
    _add_swaps(reduced, found, problem.random.random(min(2 * n_clusters, 64)))

    least = min(found)
    alike = 0.25 * least / total  # centres within half the typical error lead to the same solution
    finalists: list[Floats] = []
    max_finalists = _MAX_FINALISTS if n_clusters <= _MAX_CLUSTERS_IN_A_FINAL else 1
    for error, centers in sorted(found.items()):
        if error > least * _MAX_FINALIST_RATIO or len(finalists) == max_finalists:
            break
        if all(_squared_hausdorff(other, centers) > alike for other in finalists):
            relocate_empty(reduced, centers)
            finalists.append(centers)
    return finalists


def _squared_hausdorff(others: Floats, centers: Floats) -> float:
    """Return the greatest squared distance of a centre from the nearest of the others.

    For so few, Python is quickest.
    """
    return max(min(math.dist(center, other) for other in others.tolist()) for center in centers.tolist()) ** 2


def _rough_error(reduced: Samples, centers: Floats) -> float:
    """Run a few steps of k-means in place, and return the squared error."""
    report(STAGE)
    return lloyd_steps(reduced.points, reduced.weights, centers, _ROUGH_STEPS, 0.0, np.inf)[2]


def _add_swaps(reduced: Samples, found: dict[float, Floats], chances: Floats) -> None:
    """Try a swap in the best solution for each random number in `chances`, and add it to `found` by its error."""
    least, ranked = min(found), None
    for chance in chances.tolist():
        labels, errors, _, seconds = ranked = ranked or two_nearest(reduced.points, found[least])
        trial = _swap_center(reduced.points, reduced.weights, found[least], chance, labels, errors, seconds)
        found.setdefault(error := _rough_error(reduced, trial), trial)
        if error < least:
            least, ranked = error, None


@kernel
def _swap_center(
    points: Floats, weights: Floats, centers: Floats, chance: float, labels: Indices, errors: Floats, fallbacks: Floats
) -> Floats:
    """Draw a badly served sample, and move to it the centre that would be missed least (Lattanzi & Sohler 2019)."""
    count = len(weights)
    newcomer, distances = points[:, weighted_choice(weights, errors, chance)].copy(), np.empty(count)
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
