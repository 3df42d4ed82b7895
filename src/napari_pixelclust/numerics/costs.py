"""What it costs to put a point into a cluster, for methods that do not use the squared Euclidean distance.

Points are (features, n), and centres are (clusters, features).
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..runtime.elementary import raise_to
from ..runtime.kernel import kernel
from .distances import TILE, squared_distances

_MAX_COST = 1e300  # stands for a cost that overflowed


class Distance(NamedTuple):
    """The cost of x in cluster j is ``sum(abs(transforms[j] @ (x - c[j])) ** power) + offsets[j]``.

    `transforms` is (clusters, features, features), or (clusters, 1, features) to hold only the diagonals. Wherever a
    distance is None, the cost is the squared Euclidean distance.
    """

    power: float
    transforms: Floats
    offsets: Floats

    @classmethod
    def scaled(cls, centers: Floats, scales: Array | float = 1.0, power: float = 2.0) -> "Distance":
        """Build a diagonal distance from `scales` that broadcast against the centres (clusters, features)."""
        return cls(power, (np.ones(centers.shape) * scales).reshape(len(centers), 1, -1), np.zeros(len(centers)))

    def of_clusters(self, order: Indices) -> "Distance":
        """Select or reorder the clusters."""
        return Distance(self.power, self.transforms[order], self.offsets[order])


@kernel
def fill_costs(points: Floats, start: int, centers: Floats, distance: Distance | None, out: Floats) -> None:
    """Fill `out` (clusters, count) for the points from `start` on."""
    count = min(out.shape[1], points.shape[1] - start)
    if distance is None:
        for cluster in range(len(centers)):
            squared_distances(points, start, centers[cluster], out[cluster, :count])
    else:
        along, diagonal = np.empty(count), distance.transforms.shape[1] == 1
        for cluster in range(len(centers)):
            row, offset = out[cluster, :count], distance.offsets[cluster]
            for i in range(count):
                row[i] = offset
            for axis in range(len(points)):
                for feature in range(axis if diagonal else 0, axis + 1 if diagonal else len(points)):
                    values, origin = points[feature, start : start + count], centers[cluster, feature]
                    factor = distance.transforms[cluster, 0 if diagonal else axis, feature]
                    if diagonal or not feature:
                        for i in range(count):
                            along[i] = factor * (values[i] - origin)
                    else:
                        for i in range(count):
                            along[i] += factor * (values[i] - origin)
                _add_powers(along, distance.power, row)
            for i in range(count):
                row[i] = row[i] if row[i] < _MAX_COST else _MAX_COST


@kernel
def _add_powers(values: Floats, power: float, sums: Floats) -> None:
    """Add ``abs(values) ** power`` to `sums`. It may overwrite the `values`."""
    if power == 2:
        for i in range(len(sums)):
            sums[i] += values[i] * values[i]
        return
    if power != 1:
        for i in range(len(sums)):
            values[i] = abs(values[i])
        raise_to(values, power)
    for i in range(len(sums)):
        sums[i] += abs(values[i])


@kernel
def cheapest(points: Floats, centers: Floats, distance: Distance | None) -> Indices:
    """Return each point's cluster of least cost, from 0."""
    labels, tile = np.zeros(points.shape[1], np.int64), np.empty((len(centers), TILE))
    for start in range(0, len(labels), TILE):
        fill_costs(points, start, centers, distance, tile)
        label, least = labels[start : start + TILE], tile[0]
        for cluster in range(1, len(centers)):
            costs = tile[cluster]
            for i in range(len(label)):
                cost, lowest, held = costs[i], least[i], label[i]
                label[i], least[i] = cluster if cost < lowest else held, cost if cost < lowest else lowest
    return labels


def all_costs(points: Floats, centers: Floats, distance: Distance | None = None) -> Floats:
    """Return the cost of every point in every cluster, as (clusters, n)."""
    out = np.empty((len(centers), points.shape[1]))
    fill_costs(points, 0, centers, distance, out)
    return out
