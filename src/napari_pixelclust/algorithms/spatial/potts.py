"""Iterated conditional modes (Besag 1986): each pixel in turn takes the cheapest label, given its neighbours'."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...core.memory import require_memory
from ...core.progress import report
from ...numerics.distances import TILE
from ...pixels.neighbours.lattice import CLUSTER, Lattice
from ...pixels.neighbours.layout import Neighbours
from ...runtime.kernel import kernel
from ..shared.iteration import STAGE

_MAX_SWEEPS = 10


def penalties(neighbours: Neighbours, total: float) -> Floats:
    """Return the penalty for each neighbour with another label.

    They add up to `total`, so a volume is smoothed as much as a plane.
    """
    return neighbours.nearness * (total / (neighbours.nearness.sum() or 1))


def conditional_modes(
    lattice: Lattice,
    costs_of: Callable[[int, int], Floats],
    n_clusters: int,
    offsets: Indices,
    prices: Floats,
    start: Array | None = None,
) -> Array:
    """Return each padded pixel's cluster, from 1.

    `costs_of` takes the ends of a stretch of pixels and returns their costs (clusters, pixels). `offsets` and `prices`
    give each neighbour's flat offset and penalty, and `start` any labels to go on from.

    Most pixels prefer one label by more than all their neighbours could cost them. Only the others are visited.
    """
    require_memory(4 * n_clusters * lattice.layout.size, "This method", "Lower n_clusters, or use a part of the image.")
    clusters, stretch = np.zeros(lattice.layout.size, CLUSTER), max(TILE, (1 << 15) // n_clusters)

    def decide(first: int, last: int) -> tuple[Indices, Array]:
        places, costs, found = np.empty(last - first, np.int64), np.empty((last - first, n_clusters), np.float32), 0
        for low in range(first, last, stretch):
            found = _decide(
                costs_of(low, min(low + stretch, last)),
                low,
                lattice.valid,
                prices.sum(),
                clusters,
                places,
                costs,
                found,
            )
        return places[:found].copy(), costs[:found].copy()

    doubtful, stale = lattice.each_run(decide), np.ones(len(clusters), bool)
    if start is not None:
        for places, _ in doubtful:
            clusters[places] = start[places]
    for _ in range(_MAX_SWEEPS):
        report(STAGE)
        if not sum(_sweep(clusters, places, costs, offsets, prices, stale) for places, costs in doubtful):
            break
    return clusters


@kernel
def _decide(
    costs: Floats, start: int, valid: Array, margin: float, clusters: Array, places: Indices, kept: Array, found: int
) -> int:
    """Label by cost alone, and add the doubtful pixels and their costs to the `found` in `places` and `kept`."""
    count = costs.shape[1]
    least, second = np.full(count, np.inf), np.full(count, np.inf)
    label, usable = clusters[start : start + count], valid[start : start + count]
    for cluster in range(len(costs)):
        row = costs[cluster]
        for i in range(count):
            cost, lowest, runner_up, held = row[i], least[i], second[i], label[i]
            label[i] = cluster + 1 if (cost < lowest) & usable[i] else held
            second[i] = lowest if cost < lowest else cost if cost < runner_up else runner_up
            least[i] = cost if cost < lowest else lowest
    for i in range(count):
        if (second[i] - least[i] < margin) & usable[i]:
            places[found] = start + i
            for cluster in range(len(costs)):
                kept[found, cluster] = costs[cluster, i] - least[i]
            found += 1
    return found


@kernel
def _sweep(clusters: Array, places: Indices, costs: Array, offsets: Indices, prices: Floats, stale: Array) -> int:
    """Visit the pixels whose neighbours have changed since their last visit. Returns how many change."""
    energies, changed = np.zeros(costs.shape[1] + 1), 0
    for i in range(len(places)):
        place = np.uint64(places[i])
        if not stale[place]:
            continue
        stale[place], own, agreed = False, clusters[place], True
        for offset in offsets:
            agreed &= clusters[np.uint64(places[i] + offset)] == own
        if agreed and costs[i, own - 1] == 0:
            continue
        for cluster in range(costs.shape[1]):
            energies[cluster + 1] = costs[i, cluster]
        for neighbour in range(len(offsets)):
            energies[clusters[np.uint64(places[i] + offsets[neighbour])]] -= prices[neighbour]
        best: Any = np.int64(own)
        for cluster in range(1, len(energies)):
            best = cluster if energies[cluster] < energies[best] else best
        if best != own:
            clusters[place], changed = best, changed + 1
            for offset in offsets:
                stale[np.uint64(places[i] + offset)] = True
    return changed
