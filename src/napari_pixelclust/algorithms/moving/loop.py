"""The loop of the moving k-means family. Its members differ in their transfer, and in being hard or fuzzy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...core.progress import report
from ...numerics.distances import move_to_means, nearest, nearest_other, own_errors
from ...numerics.memberships import Fuzziness, memberships
from ...numerics.samples import Samples
from ..problem import Fit, Problem
from ..safeguards.collapse import without_collapse
from ..shared.iteration import STAGE, fuzzy_means, fuzzy_step, lloyd, relocate_empty, squared_error
from ..shared.search import start_centers

DEFAULT_ALPHA = 0.3
_MIN_ALPHA = 1e-3  # a cluster of one value has no fitness, so balance may never come
_SLOWEST_DECAY = 32  # clusters; the number of transfers grows with its square
_RELEASED = -1


class Clusters:
    """Centres, and the stored labels that transfers change between two refreshes."""

    def __init__(self, samples: Samples, centers: Floats, fuzziness: Fuzziness | None) -> None:
        self.samples, self.centers, self.fuzziness = samples, centers, fuzziness
        self.refresh()

    def refresh(self) -> None:
        """Label every sample by its nearest centre, and update the centres once."""
        self.labels = nearest(self.samples.points, self.centers)[0]
        if self.fuzziness:
            fuzzy_step(self.samples, self.centers, self.fuzziness)
        else:
            move_to_means(self.samples.points, self.samples.weights, self.labels, self.centers)

    def fitness(self) -> Floats:
        """Return each cluster's summed, not mean, squared error."""
        terms = self.samples.weights * own_errors(self.samples.points, self.centers, self.labels)
        if self.fuzziness:
            degrees = memberships(self.samples.points, self.centers, self.fuzziness, None)
            terms *= degrees[self.labels, np.arange(len(terms))] ** self.fuzziness.m
        return self._by_cluster(terms)

    def sizes(self) -> Floats:
        """Return each cluster's number of pixels."""
        return self._by_cluster(self.samples.weights)

    def members(self, cluster: int) -> tuple[Indices, Floats]:
        """Return the indices (n,) and the points (features, n) of a cluster's samples."""
        ids = np.flatnonzero(self.labels == cluster)
        return ids, self.samples.points.take(ids, axis=1)

    def apply(self, move: "Move") -> None:
        """Relabel, and move the donor and the receivers to their new means."""
        if move.releases is not None:
            self.labels[self.labels == move.releases] = _RELEASED
        self.labels[move.members[move.moved]] = move.receivers
        changed = np.zeros(len(self.centers) + 1, bool)  # the last entry serves the released samples
        changed[move.donor] = changed[move.receivers] = True
        ids = np.flatnonzero(changed[self.labels])
        move_to_means(self.samples.points.take(ids, axis=1), self.samples.weights[ids], self.labels[ids], self.centers)

    def _by_cluster(self, terms: Floats) -> Floats:
        return np.bincount(self.labels - _RELEASED, terms, len(self.centers) + 1)[1:].astype(np.float64)


class Move(NamedTuple):
    """Of the donor's `members`, those marked `moved` go to `receivers`, after one cluster `releases` its own."""

    donor: int
    members: Indices
    moved: Array
    receivers: Indices | int
    releases: int | None = None


Transfer = Callable[[Clusters, int, int], Move]  # given the clusters of largest and of smallest fitness


def lower_half(clusters: Clusters, cluster: int) -> tuple[Indices, Floats, Array]:
    """Find the members of a cluster that lie below its mean, on the feature where it is widest.

    Returns the indices (n,) and points (features, n) of all members, and a mask (n,) of those below.
    """
    ids, points = clusters.members(cluster)
    weights = clusters.samples.weights[ids]
    offsets = points - (points * weights).sum(axis=1, keepdims=True) / weights.sum()
    return ids, points, offsets[(offsets * offsets * weights).sum(axis=1).argmax()] < 0


def replace_weakest(clusters: Clusters, largest: int, smallest: int) -> Move:
    """Make MKM's transfer, which every member of the family uses to fill an empty cluster."""
    ids, _, moved = lower_half(clusters, largest)
    return Move(largest, ids, moved, smallest, releases=smallest)


def to_nearest_others(clusters: Clusters, donor: int, ids: Indices, points: Floats, moved: Array) -> Move:
    """Send each of the `moved` members to its nearest centre other than the donor's."""
    leaving = points.compress(moved, axis=1)
    return Move(donor, ids, moved, nearest_other(leaving, clusters.centers, np.full(leaving.shape[1], donor))[0])


def balance(
    problem: Problem,
    centers: Floats,
    transfer: Transfer,
    alpha: float,
    refine: bool,
    max_iter: int,
    tol: float,
    fuzziness: Fuzziness | None = None,
) -> Fit:
    """Transfer members until the least fitness is a fair fraction of the greatest; that fraction falls each time.

    `centers` (clusters, features) is the start, and is changed in place.
    """
    samples = problem.condensed.samples
    clusters, decay = Clusters(samples, centers, fuzziness), 1 - 1 / min(len(centers), _SLOWEST_DECAY)
    best, min_error = centers.copy(), squared_error(samples, centers)
    fraction = alpha
    while True:
        _transfer_until_balanced(clusters, transfer, alpha, decay)
        clusters.refresh()
        if (error := squared_error(samples, centers)) < min_error:
            best, min_error = centers.copy(), error
        fraction *= decay
        fitness = clusters.fitness()
        if fitness.min() >= fraction * fitness.max() or fraction < _MIN_ALPHA:
            break
    converged = True
    if refine:
        centers = best
        if fuzziness:
            converged = fuzzy_means(samples, best, fuzziness, max_iter, tol)
        else:
            converged = lloyd(problem.samples, best, max_iter, tol)
    relocate_empty(problem.samples, centers)
    return Fit(centers, converged, fuzziness)


def fuzzy_balance(
    problem: Problem, init: object, transfer: Transfer, m: float, alpha: float, refine: bool, max_iter: int, tol: float
) -> Fit:
    """Run `balance` with fuzzy centres. Without `refine` it shows the search alone, so nothing guards it."""

    def run(centers: Floats, m: float) -> Fit:
        return balance(problem, centers, transfer, alpha, refine, max_iter, tol, Fuzziness(m))

    start = start_centers(problem.condensed, init)
    return without_collapse(problem.condensed.samples, start, init, m, run) if refine else run(start, m)


def _transfer_until_balanced(clusters: Clusters, transfer: Transfer, fraction: float, decay: float) -> None:
    """Repeat the transfer until the fitness ratio reaches `fraction`, which decays with each one."""
    ratios: dict[int, float] = {}  # least over greatest fitness, for each state in the order reached
    while fraction >= _MIN_ALPHA:
        report(STAGE)
        fitness, sizes = clusters.fitness(), clusters.sizes()
        largest, smallest = int(fitness.argmax()), int(fitness.argmin() if sizes.all() else sizes.argmin())
        if fitness[smallest] >= fraction * fitness[largest]:
            return
        state = hash((clusters.labels.tobytes(), clusters.centers.tobytes()))
        if state in ratios:  # transfers go round in a cycle, so skip the turns in which they cannot stop
            cycle = list(ratios.values())[list(ratios).index(state) :]
            while fraction * decay ** len(cycle) > max(*cycle, _MIN_ALPHA):
                fraction *= decay ** len(cycle)
            ratios.clear()
        ratios[state] = fitness[smallest] / fitness[largest]
        move = (transfer if sizes[smallest] else replace_weakest)(clusters, largest, smallest)
        if move.moved.all() or not move.moved.any():
            return
        clusters.apply(move)
        fraction *= decay
