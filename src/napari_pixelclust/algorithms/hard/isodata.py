"""ISODATA."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ...numerics.costs import all_costs
from ...numerics.distances import cluster_sums, move_to_means, nearest
from ...numerics.samples import Samples
from ..options import MAX_ITER, TOL, Init, KeepRare, MaxIter, MinShare, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.quantization import MIN_STEPS_APART, quantization_step
from ..safeguards.separation import with_remote_groups
from ..shared.iteration import STAGE
from ..shared.search import polish, start_centers

SplitSpread = Annotated[
    float, Ge(0), Le(1), "A cluster may split if its standard deviation is above this fraction of the range."
]
MergeGap = Annotated[float, Ge(0), Le(1), "Centres merge if they are closer than this fraction of the range."]
_ROUNDS, _MAX_MERGES_PER_ROUND = 20, 2


@method("ISODATA", count="target")
def isodata(
    problem: Problem,
    *,
    split_spread: SplitSpread = 0.1,
    merge_gap: MergeGap = 0.05,
    min_share: MinShare = 1e-4,
    keep_rare: KeepRare = True,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """K-means that splits wide clusters, merges close ones and drops tiny ones, so the number asked for is a target.

    Ball & Hall (1965) and Tou & Gonzalez (1974), for 20 rounds. Our own additions: it never exceeds twice the target,
    `min_share` is low enough for a rare stain, `keep_rare` adds one that was missed, and k-means polishes the end.
    """
    samples, centers, target = problem.samples, start_centers(problem, init), problem.n_clusters
    min_size = min(min_share, 0.5 / target) * samples.weights.sum()
    for turn in range(1, _ROUNDS):
        report(STAGE, turn / _ROUNDS)
        centers, labels, sizes = _drop_small(samples, centers, min_size)
        count, too_few = len(centers), 2 * len(centers) <= target
        if too_few or (turn % 2 and count < 2 * target):
            squares = (samples.points - centers.T[:, labels]) ** 2
            spreads = np.sqrt(
                cluster_sums(np.ascontiguousarray(squares), samples.weights, labels, count)[0] / sizes[:, None]
            )
            radii = np.bincount(labels, samples.weights * np.sqrt(squares.sum(axis=0))) / sizes
            loose = (radii > np.average(radii, weights=sizes)) & (sizes > 2 * (min_size + 1))
            wide = (spreads.max(axis=1) > split_spread * samples.extent) & (loose | too_few)
            centers = _split(centers, spreads * wide[:, None], 2 * target - count)
        if len(centers) == count:
            centers = _merge(centers, sizes, merge_gap * samples.extent)
    centers = _drop_small(samples, centers, min_size)[0]
    if keep_rare:
        centers = with_remote_groups(samples, centers, MIN_STEPS_APART * quantization_step(problem))[: 2 * target]
    return polish(samples, centers, True, max_iter, tol)


def _drop_small(samples: Samples, centers: Floats, min_size: float) -> tuple[Floats, Indices, Floats]:
    """Drop clusters of under `min_size` pixels. Return the means of the rest, the samples' labels and the sizes."""
    sizes = np.bincount(nearest(samples.points, centers)[0], samples.weights, len(centers))
    centers = centers[(sizes > 0) & (sizes >= min(min_size, sizes.max()))]
    labels = nearest(samples.points, centers)[0]
    move_to_means(samples.points, samples.weights, labels, centers)
    return centers, labels, np.bincount(labels, samples.weights).astype(float)


def _split(centers: Floats, spreads: Floats, max_splits: int) -> Floats:
    """Split the widest clusters along their widest feature. `spreads` (clusters, features) is 0 for those that stay."""
    widths = spreads.max(axis=1)
    chosen = np.argsort(-widths, kind="stable")[: min(max_splits, np.count_nonzero(widths))]
    shifts = np.zeros_like(centers)
    shifts[chosen, spreads[chosen].argmax(axis=1)] = widths[chosen] / 2
    return np.vstack([centers - shifts, (centers + shifts)[chosen]])


def _merge(centers: Floats, sizes: Floats, gap: float) -> Floats:
    """Merge the closest pairs of centres that are nearer than `gap`, in feature units."""
    squares, stays = all_costs(centers.T.copy(), centers), np.ones(len(centers), bool)
    np.fill_diagonal(squares, np.inf)
    for _ in range(_MAX_MERGES_PER_ROUND):
        if squares.min() < gap**2:
            first, second = pair = list(np.unravel_index(squares.argmin(), squares.shape))
            centers[first], stays[second] = np.average(centers[pair], axis=0, weights=sizes[pair]), False
            squares[pair] = squares[:, pair] = np.inf
    return centers[stays]
