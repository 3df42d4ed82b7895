"""Sums over the real pixels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..core.distances import squared_distances, weighted_sum
from ..core.kernel import kernel, unrolled
from ..core.threads import map_items
from ..pixels.blocks import Block
from ..pixels.source import Pixels

STAGE = "Measuring"


class Moments(NamedTuple):
    """Pixels a cluster, the summed squares of errors and of values, and the lowest and highest of each feature."""

    sizes: Array
    squared_error: float
    energy: float
    bounds: tuple[Floats, Floats]

    @property
    def extent(self) -> float:
        """The largest range of a feature."""
        return float((self.bounds[1] - self.bounds[0]).max())

    @classmethod
    def joined(cls, parts: Sequence["Moments"]) -> "Moments":
        sizes, errors, energies, bounds = zip(*parts, strict=True)
        lows, highs = zip(*bounds, strict=True)
        return cls(np.sum(sizes, axis=0), sum(errors), sum(energies), (np.min(lows, axis=0), np.max(highs, axis=0)))


def moments(pixels: Pixels, clusters: Array, centers: Floats) -> Moments:
    def of_block(block: Block) -> Moments:
        (values, valid), labels = pixels.read_block(block), clusters.reshape(-1)[block.flat]
        labels = labels if valid is None else labels * valid
        sizes, error, energy, low, high = _add_up(values.reshape(-1), unrolled(centers[0]), labels, centers)
        return Moments(sizes.sum(axis=0), error, energy, (low, high))

    return Moments.joined(map_items(of_block, pixels.blocks, STAGE))


@kernel
def _add_up(values: Array, unroll: Any, labels: Array, centers: Floats) -> tuple[Array, float, float, Floats, Floats]:
    n_features, sizes, error, energy = len(unroll), np.zeros((4, len(centers)), np.int64), 0.0, 0.0
    low, high = np.full(n_features, np.inf), np.full(n_features, -np.inf)
    for i in range(len(labels)):
        if labels[i]:
            cluster, own_error, own_energy = np.uint64(labels[i] - 1), 0.0, 0.0
            sizes[i & 3, cluster] += 1  # four copies, so that a run of one label does not wait on its own count
            for feature in range(n_features):
                value = np.float64(values[i * n_features + feature])
                own_error, own_energy = own_error + (value - centers[cluster, feature]) ** 2, own_energy + value * value
                if not low[feature] <= value <= high[feature]:
                    low[feature], high[feature] = min(low[feature], value), max(high[feature], value)
            error, energy = error + own_error, energy + own_energy
    return sizes, error, energy, low, high


@kernel
def fuzzy_error(points: Floats, centers: Floats, degrees: Floats) -> float:
    """The numerator of the Xie-Beni index: squared distances, weighted by squared memberships."""
    distances, total = np.empty(points.shape[1]), 0.0
    for cluster in range(len(centers)):
        squared_distances(points, 0, centers[cluster], distances)
        for i in range(len(distances)):
            distances[i] *= degrees[cluster, i]
        total += weighted_sum(degrees[cluster], distances)
    return total
