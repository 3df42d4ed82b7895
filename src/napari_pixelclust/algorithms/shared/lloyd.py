"""K-means iterations that look only at the samples which may have changed sides (after Hamerly 2010).

A sample's margin is how much nearer its own centre is than any other. Each cluster adds up how far that margin can have
shrunk, its drift, so a sample needs no update until the drift passes the `due` value that it was given.
"""

import numpy as np

from ...core.arrays import Array, Floats
from ...numerics.distances import FEATURES, MIN, ROW, SECOND, own_errors, rank, ranking_room, weighted_sum
from ...runtime.kernel import kernel, kernel_part

_BATCH = 2048
_ROUNDING_MARGIN = 1 - 1e-12  # so that rounding never hides a tie


@kernel
def lloyd_steps(
    points: Floats, weights: Floats, centers: Floats, max_steps: int, min_move: float, max_work: float
) -> tuple[int, float, float, Array]:
    """Iterate k-means in place until a move is small, or `max_work` differences were computed.

    `points` is (features, n), `weights` (n,) and `centers` (clusters, features). Returns the steps, the last move, the
    error and the labels. The centres have the rounding of running sums.
    """
    count, n_clusters, n_features = len(weights), len(centers), len(points)
    labels, due, ids = np.zeros(count, np.int64), np.zeros(count), np.empty(count + 1, np.uint32)
    state, eights = np.zeros((6, n_clusters)), np.zeros(_BATCH // 8, np.uint64)
    drifts, moves, radii, reaches, totals, members = state[0], state[1], state[2], state[3], state[4], state[5]
    origins, sums = centers.copy(), np.zeros(centers.shape)  # the sums are of offsets from the origins
    work, padded, mask = ranking_room(centers)
    bits, nearest, steps, move = work.view(np.uint64), np.empty(ROW, np.uint64), 0, np.inf
    while steps < max_steps and move > min_move and max_work > 0:
        n_due = _due_samples(labels, due, drifts, eights, ids)
        for start in range(0, n_due, ROW):
            length, first = min(ROW, n_due - start), np.uint64(start)
            for feature in range(n_features):
                row = np.uint64(FEATURES + feature * ROW)
                for i in range(np.uint64(length)):
                    work[row + i] = points[feature, ids[first + i]]
            rank(work, length, padded, mask)
            for i in range(length):
                nearest[i] = min(bits[MIN + i] & mask, np.uint64(n_clusters - 1))
                bits[MIN + i], bits[SECOND + i] = bits[MIN + i] & ~mask, bits[SECOND + i] & ~mask
            for i in range(length):
                work[MIN + i], work[SECOND + i] = np.sqrt(work[MIN + i]), np.sqrt(work[SECOND + i])
            for i in range(length):
                sample, new, own, other = ids[first + np.uint64(i)], nearest[i], work[MIN + i], work[SECOND + i]
                due[sample] = (drifts[new] + other) * _ROUNDING_MARGIN - own
                radii[new], reaches[new] = max(radii[new], own), max(reaches[new], other)
                old, weight = np.uint64(labels[sample]), weights[sample]
                if new != old or not steps:
                    for feature in range(n_features):
                        sums[new, feature] += weight * (work[FEATURES + feature * ROW + i] - origins[new, feature])
                    totals[new], members[new] = totals[new] + weight, members[new] + 1
                if new != old and steps:
                    for feature in range(n_features):
                        sums[old, feature] -= weight * (work[FEATURES + feature * ROW + i] - origins[old, feature])
                    members[old] -= 1
                    totals[old] = totals[old] - weight if members[old] else 0.0
                labels[sample] = new
        move = _update_centers(centers, origins, sums, totals, moves)
        for cluster in range(n_clusters):
            for feature in range(n_features):
                padded[cluster, feature] = centers[cluster, feature]
        _add_drifts(centers, moves, radii, reaches, drifts)
        steps, max_work = steps + 1, max_work - n_due * centers.size - 8 * count
    return steps, move, weighted_sum(weights, own_errors(points, centers, labels)), labels


@kernel_part
def _due_samples(labels: Array, due: Floats, drifts: Floats, eights: Array, ids: Array) -> int:
    """Fill `ids` with the samples whose label may have changed, and return their number.

    `eights` is room for a batch's flags, which are skipped eight at a time.
    """
    flags, found = eights.view(np.uint8), np.uint64(0)
    for start in range(0, len(due), _BATCH):
        label, limit = labels[start : start + _BATCH], due[start : start + _BATCH]
        for i in range(len(label)):
            flags[i] = not limit[i] > drifts[np.uint64(label[i])]
        for eight in range((len(label) + 7) // 8):
            if eights[eight]:
                for i in range(8 * eight, min(8 * eight + 8, len(label))):
                    ids[found] = start + i
                    found += flags[np.uint64(i)]
    return int(np.int64(found))


@kernel_part
def _update_centers(centers: Floats, origins: Floats, sums: Floats, totals: Floats, moves: Floats) -> float:
    """Set the centres from the running sums, fill in their `moves`, and return the longest."""
    longest, n_features = 0.0, centers.shape[1]
    for cluster in range(len(centers)):
        square, total = 0.0, totals[cluster]
        for feature in range(n_features if total > 0 else 0):
            mean = origins[cluster, feature] + sums[cluster, feature] / total
            square += (mean - centers[cluster, feature]) ** 2
            centers[cluster, feature] = mean
        moves[cluster] = np.sqrt(square)
        longest = max(longest, moves[cluster])
    return longest


@kernel_part
def _add_drifts(centers: Floats, moves: Floats, radii: Floats, reaches: Floats, drifts: Floats) -> None:
    """Add to each cluster's drift how far the last `moves` can have shrunk its margins.

    A centre that is farther from every member than that member's second nearest was cannot shrink a margin.
    """
    for own in range(len(centers)):
        radii[own] += moves[own]
        longest, near = 0.0, (radii[own] + reaches[own]) ** 2
        for other in range(len(centers)):
            if moves[other] > longest and other != own:
                square = 0.0
                for feature in range(centers.shape[1]):
                    square += (centers[own, feature] - centers[other, feature]) ** 2
                longest = longest if square * _ROUNDING_MARGIN > near else moves[other]
        drifts[own] += moves[own] + longest
