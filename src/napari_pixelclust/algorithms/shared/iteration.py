"""The iterations that methods are built from.

Each updates its centres (clusters, features) in place and says whether it converged. Moves are in feature units, and
`tol` is a fraction of the data's range.
"""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Floats
from ...core.progress import report
from ...numerics.costs import Distance
from ...numerics.distances import TILE, move_to_means, nearest, weighted_sum
from ...numerics.memberships import Fuzziness, fill_memberships
from ...numerics.samples import Samples
from ...runtime.elementary import raise_to
from ...runtime.kernel import kernel, kernel_with_sums
from ...runtime.threads import map_items
from .lloyd import lloyd_steps

STAGE = "Fitting"
_WORK_PER_CALL = 2e9  # a kernel returns about this often, so that Cancel answers
_STEPS_BEFORE_MOMENTUM = 20
_MAX_CYCLE_MOVE = 1e-3  # of the range
MIN_WORK_PER_THREAD = 1 << 18  # samples times clusters: enough work to wake a thread for


def converge(
    step: Callable[[], float], samples: Samples, max_iter: int, tol: float, smooth: Floats | None = None
) -> bool:
    """Repeat `step`, which returns the longest move of a centre, until that move is small.

    Give the centres as `smooth` if a step is a smooth function of them. A slow run then gains momentum, which is lost
    whenever a step turns back (O'Donoghue & Candès 2015). It rests only where the plain iteration does, or in a tiny
    cycle, as when a sample keeps changing its rival.
    """
    velocity, coasting = 0.0 if smooth is None else np.zeros_like(smooth), 0
    checkpoint: Floats | float = np.inf
    min_move = tol * samples.extent
    for turn in range(max_iter):
        report(STAGE)
        if smooth is None or turn < _STEPS_BEFORE_MOMENTUM:
            move = step()
        else:
            push = velocity * (coasting / (coasting + 3))
            smooth += push
            before, move = smooth.copy(), step()
            velocity = smooth - before + push
            coasting = coasting + 1 if ((smooth - before) * velocity).sum() > 0 else 0
            if move < _MAX_CYCLE_MOVE * samples.extent and np.abs(smooth - checkpoint).max() <= min_move / 10:
                return True
            checkpoint = checkpoint if turn % _STEPS_BEFORE_MOMENTUM else smooth.copy()
        if move <= min_move:
            return True
    return False


def squared_error(samples: Samples, centers: Floats) -> float:
    """Return the k-means objective: the weighted sum of squared distances to the nearest centre."""
    return weighted_sum(samples.weights, nearest(samples.points, centers)[1])


def relocate_empty(samples: Samples, centers: Floats) -> None:
    """Move each centre that is nearest to no sample onto the sample that adds most to the error."""
    for _ in range(len(samples)):
        labels, errors = nearest(samples.points, centers)
        sizes = np.bincount(labels, minlength=len(centers))
        if np.count_nonzero(sizes) == len(centers) or not errors.any():
            return
        centers[sizes.argmin()] = samples.points[:, (samples.weights * errors).argmax()]


def lloyd(samples: Samples, centers: Floats, max_iter: int, tol: float) -> bool:
    """Assign each sample to its nearest centre, move the centres to the means, and repeat."""
    return lloyd_with_error(samples, centers, max_iter, tol)[0]


def lloyd_with_error(samples: Samples, centers: Floats, max_iter: int, tol: float) -> tuple[bool, float]:
    """Run `lloyd`, and also return the squared error of the last assignment."""
    min_move, steps, error = tol * samples.extent, 0, np.inf
    while steps < max_iter:
        report(STAGE)
        taken, move, error, labels = lloyd_steps(
            samples.points, samples.weights, centers, max_iter - steps, min_move, _WORK_PER_CALL
        )
        move_to_means(samples.points, samples.weights, labels, centers)  # only removes rounding, so it is no move
        if move <= min_move:
            return True, error
        steps += taken
    return False, error


def fuzzy_step(samples: Samples, centers: Floats, fuzziness: Fuzziness, distance: Distance | None = None) -> float:
    """Update memberships and centres once, and return the longest move."""
    return move_by(centers, *fuzzy_pulls(samples, centers, fuzziness, distance))


def fuzzy_means(
    samples: Samples, centers: Floats, fuzziness: Fuzziness, max_iter: int, tol: float, distance: Distance | None = None
) -> bool:
    """Repeat `fuzzy_step` until the centres rest."""
    return converge(lambda: fuzzy_step(samples, centers, fuzziness, distance), samples, max_iter, tol, centers)


def fuzzy_pulls(
    samples: Samples,
    centers: Floats,
    fuzziness: Fuzziness,
    distance: Distance | None = None,
    cuts: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Sum the weighted offsets from each centre (clusters, features), and their weights (clusters,).

    These are the sums of ``w M (x - c)`` and of ``w M``, where ``M = max(0, u^m - cut)`` and `cuts` is (clusters,).
    """
    cuts, tiles = np.zeros(len(centers)) if cuts is None else cuts, -(-len(samples) // TILE)
    count = min(tiles, max(1, len(samples) * len(centers) // MIN_WORK_PER_THREAD))

    def of_share(share: int) -> tuple[Floats, Floats]:
        first, last = tiles * share // count, tiles * (share + 1) // count
        return _pulls(samples.points, samples.weights, first, last, centers, fuzziness, distance, cuts)

    if count == 1:
        return of_share(0)
    pulls, totals = zip(*map_items(of_share, range(count), STAGE), strict=True)
    return np.sum(pulls, axis=0), np.sum(totals, axis=0)


@kernel_with_sums
def _pulls(
    points: Floats,
    weights: Floats,
    first: int,
    last: int,
    centers: Floats,
    fuzziness: Fuzziness,
    distance: Distance | None,
    cuts: Floats,
) -> tuple[Floats, Floats]:
    """Compute `fuzzy_pulls` over the tiles from `first` up to `last`."""
    pulls, totals, tile = np.zeros(centers.shape), np.zeros(len(centers)), np.empty((len(centers), TILE))
    for start in range(first * TILE, last * TILE, TILE):
        fill_memberships(points, start, centers, fuzziness, distance, tile)
        weight = weights[start : start + TILE]
        for cluster in range(len(centers)):
            share, cut, total = tile[cluster], cuts[cluster], 0.0
            raise_to(share[: len(weight)], fuzziness.m)
            for i in range(len(weight)):
                share[i] = weight[i] * (share[i] - cut if share[i] > cut else 0.0)
                total += share[i]
            totals[cluster] += total
            for feature in range(len(points)):
                values, center, pull = points[feature, start : start + TILE], centers[cluster, feature], 0.0
                for i in range(len(weight)):
                    pull += share[i] * (values[i] - center)
                pulls[cluster, feature] += pull
    return pulls, totals


@kernel
def move_by(centers: Floats, pulls: Floats, totals: Floats) -> float:
    """Move each centre by ``pulls / totals``, as `fuzzy_pulls` gives them, and return the longest move."""
    longest = 0.0
    for cluster in range(len(centers)):
        if totals[cluster] > 0:
            move = 0.0
            for feature in range(centers.shape[1]):
                before = centers[cluster, feature]
                centers[cluster, feature] += pulls[cluster, feature] / totals[cluster]
                move += (centers[cluster, feature] - before) ** 2
            longest = max(longest, move)
    return float(np.sqrt(longest))
