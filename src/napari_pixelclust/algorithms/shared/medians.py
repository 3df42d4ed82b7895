"""Centres that minimise a sum of powers of distances, feature by feature."""

from collections.abc import Iterable

import numpy as np

from ...core.arrays import Floats, Indices
from ...numerics.samples import Samples
from ...runtime.elementary import raise_to
from ...runtime.kernel import kernel, kernel_with_sums

_BISECTIONS = 32


class Medians:
    """Updates centres: to weighted medians for a `power` of 1, to means for 2, or to what lies between or beyond."""

    def __init__(self, samples: Samples, power: float = 1.0) -> None:
        self._samples, self._power = samples, power
        self._ascending = np.argsort(samples.points, axis=1)

    def move(self, centers: Floats, shares: Iterable[Floats]) -> float:
        """Update `centers` in place from each cluster's weights (samples,), and return the longest move."""
        before = centers.copy()
        for center, share in zip(centers, shares, strict=True):
            if share.any():
                for feature, (values, order) in enumerate(zip(self._samples.points, self._ascending, strict=True)):
                    if self._power == 1:
                        center[feature] = _median(values, share, order)
                    else:
                        center[feature] = _lp_center(values, share, values[order[0]], values[order[-1]], self._power)
        return _longest_move(before, centers)

    def move_by_labels(self, centers: Floats, labels: Indices) -> float:
        """Move `centers` in place to the medians of hard clusters, in one pass, and return the longest move."""
        before, halves = centers.copy(), np.bincount(labels, self._samples.weights, len(centers)) / 2
        for feature, (values, order) in enumerate(zip(self._samples.points, self._ascending, strict=True)):
            _fill_medians(values, self._samples.weights, labels, order, halves.copy(), centers, feature)
        return _longest_move(before, centers)


def _longest_move(before: Floats, after: Floats) -> float:
    return float(np.sqrt(((after - before) ** 2).sum(axis=1).max()))


@kernel
def _fill_medians(
    values: Floats,
    weights: Floats,
    labels: Indices,
    ascending: Indices,
    remaining: Floats,
    centers: Floats,
    feature: int,
) -> None:
    """Set one feature of every centre to its weighted median, given half of each cluster's weight as `remaining`."""
    for place in ascending:
        sample = np.uint64(place)
        cluster = np.uint64(labels[sample])
        before = remaining[cluster]
        remaining[cluster] = after = before - weights[sample]
        if (before > 0) & (after <= 0):
            centers[cluster, feature] = values[sample]


@kernel_with_sums
def _median(values: Floats, shares: Floats, ascending: Indices) -> float:
    """Return the smallest value at which the running share reaches half."""
    remaining = 0.0
    for i in range(len(shares)):
        remaining += shares[i] / 2
    for sample in ascending:
        remaining -= shares[sample]
        if remaining <= 0:
            break
    return float(values[sample])


@kernel_with_sums
def _lp_center(values: Floats, shares: Floats, low: float, high: float, power: float) -> float:
    """Find the c that minimises ``sum(shares * abs(values - c) ** power)``, by bisection."""
    slopes, scale = np.empty(len(values)), 1 / (high - low) if high > low else 0.0
    for _ in range(_BISECTIONS):
        middle, pull = low / 2 + high / 2, 0.0
        for i in range(len(values)):
            slopes[i] = abs(values[i] - middle) * scale
        raise_to(slopes, power - 1)
        for i in range(len(values)):
            pull += shares[i] * (slopes[i] if values[i] > middle else -slopes[i])
        low, high = (middle, high) if pull > 0 else (low, middle)
    return low / 2 + high / 2
