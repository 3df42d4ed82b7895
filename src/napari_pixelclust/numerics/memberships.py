"""Fuzzy memberships, shared by the fuzzy methods, the membership maps and the Xie-Beni index."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..runtime.elementary import exponentiate, raise_to
from ..runtime.kernel import kernel
from .costs import Distance, fill_costs
from .distances import TILE

_MIN_EXPONENT = -36  # a smaller term is below 1 ulp of the total


class Fuzziness(NamedTuple):
    """How membership falls with distance.

    Attributes
    ----------
    m
        The fuzzifier, above 1.
    decay
        Zero for the power law of fuzzy c-means. Otherwise membership falls as ``exp(-decay * distance)``.
    losers_keep, rival_keeps
        The part of its membership that every cluster but the nearest keeps, and that the second nearest keeps. The
        nearest gets the rest.
    possibilistic
        Memberships are typicalities, ``1 / (1 + cost ** (1 / (m - 1)))``, and do not sum to 1.
    """

    m: float
    decay: float = 0.0
    losers_keep: float = 1.0
    rival_keeps: float = 1.0
    possibilistic: bool = False


@kernel
def fill_memberships(
    points: Floats, start: int, centers: Floats, fuzziness: Fuzziness, distance: Distance | None, out: Floats
) -> None:
    """Fill `out` (clusters, count) for the points from `start` on. Ratios to the nearest centre cannot overflow."""
    count, decay, power = min(out.shape[1], points.shape[1] - start), fuzziness.decay, 1 / (fuzziness.m - 1)
    fill_costs(points, start, centers, distance, out)
    if fuzziness.possibilistic:
        for cluster in range(len(centers)):
            row = out[cluster, :count]
            raise_to(row, power)
            for i in range(count):
                row[i] = 1 / (1 + row[i])
        return
    least, total = np.full(count, np.inf), np.zeros(count)
    for cluster in range(len(centers)):
        row = out[cluster, :count]
        for i in range(count):
            least[i] = row[i] if row[i] < least[i] else least[i]
    for cluster in range(len(centers)):
        row = out[cluster, :count]
        if decay:
            for i in range(count):
                fall = 0.0 if row[i] == least[i] else decay * (np.sqrt(least[i]) - np.sqrt(row[i]))
                row[i] = fall if fall > _MIN_EXPONENT else -np.inf
            exponentiate(row)
        else:
            for i in range(count):
                row[i] = 1.0 if row[i] == least[i] else least[i] / row[i]
            raise_to(row, power)
        for i in range(count):
            total[i] += row[i]
    for i in range(count):
        total[i] = 1 / total[i]
    for cluster in range(len(centers)):
        row = out[cluster, :count]
        for i in range(count):
            row[i] *= total[i]
    if len(centers) > 1 and fuzziness.losers_keep * fuzziness.rival_keeps < 1:
        _suppress_losers(out, count, fuzziness.losers_keep, fuzziness.rival_keeps)


@kernel
def _suppress_losers(degrees: Floats, count: int, losers_keep: float, rival_keeps: float) -> None:
    """Pass membership from the losing clusters to the nearest, in the first `count` columns of `degrees`."""
    winners, rivals = np.zeros(count, np.int64), np.zeros(count, np.int64)
    most, second = np.full(count, -1.0), np.full(count, -1.0)
    for cluster in range(len(degrees)):
        row = degrees[cluster]
        for i in range(count):
            degree, top, runner_up, winner, rival = row[i], most[i], second[i], winners[i], rivals[i]
            rivals[i] = winner if degree > top else cluster if degree > runner_up else rival
            winners[i] = cluster if degree > top else winner
        for i in range(count):
            degree, top, runner_up = row[i], most[i], second[i]
            lower = top if degree > top else degree
            most[i], second[i] = degree if degree > top else top, lower if lower > runner_up else runner_up
            row[i] = degree * losers_keep
    for i in range(count):
        degrees[winners[i], i] += 1 - losers_keep + (1 - rival_keeps) * degrees[rivals[i], i]
        degrees[rivals[i], i] *= rival_keeps


@kernel
def memberships(points: Floats, centers: Floats, fuzziness: Fuzziness, distance: Distance | None) -> Floats:
    """Return the memberships (clusters, n) of `points` (features, n) in `centers` (clusters, features)."""
    out, tile = np.empty((len(centers), points.shape[1])), np.empty((len(centers), TILE))
    for start in range(0, points.shape[1], TILE):
        fill_memberships(points, start, centers, fuzziness, distance, tile)
        for cluster in range(len(centers)):
            row = out[cluster, start : start + TILE]
            for i in range(len(row)):
                row[i] = tile[cluster, i]
    return out
