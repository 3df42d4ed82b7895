"""Sums over the real pixels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..numerics.distances import squared_distances, weighted_sum
from ..pixels.blocks import Block
from ..pixels.source import Pixels, kept
from ..runtime.kernel import kernel, unrolled
from ..runtime.threads import map_items

STAGE = "Measuring"
_U16 = np.uint16
_RUN = 256  # bytes whose sum fits 16 bits
_MAX_BYTE_CLUSTERS = 32  # the integer sums take a pass for each cluster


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
        """Add up the moments of the parts of an image."""
        sizes, errors, energies, bounds = zip(*parts, strict=True)
        lows, highs = zip(*bounds, strict=True)
        return cls(np.sum(sizes, axis=0), sum(errors), sum(energies), (np.min(lows, axis=0), np.max(highs, axis=0)))


def moments(pixels: Pixels, clusters: Array, centers: Floats) -> Moments:
    """Sum over the pixels, given each one's cluster from 1 (0 is left out) and the `centers` (clusters, features)."""

    def of_block(block: Block) -> Moments:
        (values, valid), labels = pixels.read_block(block), clusters.reshape(-1)[block.flat]
        labels = labels if valid is None else labels * valid
        if (
            values.dtype == np.uint8
            and pixels.eight_bit
            and values.shape[1] <= 3
            and len(centers) <= _MAX_BYTE_CLUSTERS
        ):
            return _byte_moments(values, labels, centers)
        sizes, error, energy, low, high = _float_moments(values.reshape(-1), unrolled(centers[0]), labels, centers)
        return Moments(sizes.sum(axis=0), error, energy, (low, high))

    return Moments.joined(map_items(of_block, pixels.blocks, STAGE))


def _byte_moments(values: Array, labels: Array, centers: Floats) -> Moments:
    """Compute the moments of 8-bit `values` (n, features) from integer sums, which are several times faster.

    The bounds are those of the dtype.
    """
    n_features = values.shape[1]
    totals = _byte_sums(values.reshape(-1), unrolled(centers[0]), labels, len(centers) + 1)
    sizes, sums = totals[1:, 3], totals[1:, :n_features].astype(float)
    energy = float(_sum_of_squares(kept(values, labels > 0 if totals[0, 3] else None).reshape(-1)))
    means = sums / sizes.clip(1)[:, None]
    error = max(0.0, energy - (sums * means).sum()) + (sizes @ (means - centers) ** 2).sum()
    return Moments(sizes, float(error), energy, (np.zeros(n_features), np.full(n_features, 255.0)))


@kernel
def _byte_sums(values: Array, unroll: Any, labels: Array, n_labels: int) -> Array:
    """Return three sums and a count per label. They are added in 16 bits, so that many pixels fit a vector."""
    n_features, totals = len(unroll), np.zeros((n_labels, 4), np.int64)
    planes = np.zeros(4 * _RUN, _U16)
    for start in range(0, len(labels), _RUN):
        own, tile = labels[start : start + _RUN], values[start * n_features :]
        length = min(len(own), _RUN)
        for i in range(length):
            planes[3 * _RUN + i] = own[i]
            for feature in range(n_features):
                planes[feature * _RUN + i] = tile[i * n_features + feature]
        for label in range(n_labels):
            a = b = c = count = _U16(0)
            for i in range(length):
                mask = _U16(0xFFFF if planes[3 * _RUN + i] == _U16(label) else 0)
                a, count = _U16(a + (planes[i] & mask)), _U16(count - mask)
                if n_features > 1:
                    b, c = _U16(b + (planes[_RUN + i] & mask)), _U16(c + (planes[2 * _RUN + i] & mask))
            for field, total in enumerate((a, b, c, count)):
                totals[label, field] += total
    return totals


@kernel
def _sum_of_squares(values: Array) -> int:
    total = 0
    for start in range(0, len(values), 1 << 15):
        run, own = values[start : start + (1 << 15)], np.uint32(0)
        for i in range(len(run)):
            own = np.uint32(own + np.uint32(run[i]) * np.uint32(run[i]))
        total += int(own)
    return total


@kernel
def _float_moments(
    values: Array, unroll: Any, labels: Array, centers: Floats
) -> tuple[Array, float, float, Floats, Floats]:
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
    """Sum the squared distances, weighted by squared memberships: the numerator of the Xie-Beni index.

    `points` is (features, n), `centers` (clusters, features) and `degrees` (clusters, n).
    """
    distances, total = np.empty(points.shape[1]), 0.0
    for cluster in range(len(centers)):
        squared_distances(points, 0, centers[cluster], distances)
        for i in range(len(distances)):
            distances[i] *= degrees[cluster, i]
        total += weighted_sum(degrees[cluster], distances)
    return total
