"""Fuzzy memberships, shared by the fuzzy methods, the membership maps and the Xie-Beni index."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .distances import TILE, squared_distances
from .kernel import kernel


class Fuzziness(NamedTuple):
    """How membership falls with distance.

    Attributes
    ----------
    m
        The fuzzifier, above 1.
    decay
        Zero for the power law of fuzzy c-means. Otherwise membership falls as ``exp(-decay * distance)``.
    """

    m: float
    decay: float = 0.0


@kernel
def fill_memberships(points: Floats, start: int, centers: Floats, m: float, decay: float, out: Floats) -> None:
    """Fill `out` (clusters, count) for the points from `start` on. Ratios to the nearest centre cannot overflow."""
    count = min(out.shape[1], points.shape[1] - start)
    least, total = np.full(count, np.inf), np.zeros(count)
    for cluster in range(len(centers)):
        row = out[cluster, :count]
        squared_distances(points, start, centers[cluster], row)
        for i in range(count):
            least[i] = row[i] if row[i] < least[i] else least[i]
    for cluster in range(len(centers)):
        row = out[cluster, :count]
        if decay:
            for i in range(count):
                row[i] = decay * (np.sqrt(least[i]) - np.sqrt(row[i]))
            for i in range(count):
                row[i] = 1.0 if row[i] == 0 else np.exp(row[i]) if row[i] > -36 else 0.0  # below 1 ulp of the total
        else:
            for i in range(count):
                row[i] = 1.0 if row[i] == least[i] else least[i] / row[i]
            if m != 2:
                for i in range(count):
                    row[i] **= 1 / (m - 1)
        for i in range(count):
            total[i] += row[i]
    for i in range(count):
        total[i] = 1 / total[i]
    for cluster in range(len(centers)):
        row = out[cluster, :count]
        for i in range(count):
            row[i] *= total[i]


@kernel
def memberships(points: Floats, centers: Floats, m: float, decay: float) -> Floats:
    """(clusters, points), each column summing to 1."""
    out, tile = np.empty((len(centers), points.shape[1])), np.empty((len(centers), TILE))
    for start in range(0, points.shape[1], TILE):
        fill_memberships(points, start, centers, m, decay, tile)
        for cluster in range(len(centers)):
            row = out[cluster, start : start + TILE]
            for i in range(len(row)):
                row[i] = tile[cluster, i]
    return out
