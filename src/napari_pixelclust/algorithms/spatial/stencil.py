"""The step that the smoothing methods share: from each pixel of a stretch to one of its neighbours.

`planes` is (features, padded pixels), as in a `Lattice`, and an offset is the flat distance to a neighbour.
"""

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...numerics.distances import TILE
from ...pixels.neighbours.lattice import Lattice
from ...runtime.elementary import exponentiate
from ...runtime.kernel import kernel


@kernel
def squared_steps(planes: Floats, start: int, offset: int, out: Floats) -> None:
    """Fill `out` with the squared distance from each pixel, from `start` on, to its neighbour."""
    for i in range(len(out)):
        out[i] = 0.0
    for feature in range(len(planes)):
        here, there = planes[feature, start : start + len(out)], planes[feature, start + offset :]
        for i in range(len(out)):
            out[i] += (there[i] - here[i]) * (there[i] - here[i])


@kernel
def add_steps(planes: Floats, start: int, offset: int, shares: Floats, out: Floats) -> None:
    """Add to each pixel of `out` (features, stretch) its share of the step to its neighbour."""
    for feature in range(len(planes)):
        here, there, total = (
            planes[feature, start : start + len(shares)],
            planes[feature, start + offset :],
            out[feature],
        )
        for i in range(len(shares)):
            total[i] += shares[i] * (there[i] - here[i])


@kernel
def local_moments(
    start: int,
    stop: int,
    planes: Floats,
    valid: Array,
    offsets: Indices,
    nearness: Floats,
    weigh: tuple[float, float],
    out: Floats,
) -> None:
    """Fill `out` with each pixel's weighted mean over its neighbourhood and, in a last plane, their standard deviation.

    With `weigh` = (0, 0), the pixel and its neighbours count alike. Otherwise it is the midpoint and the width of a
    sigmoid of the distance to a neighbour: the pixel itself counts in the place of a neighbour that is far from it.
    """
    midpoint, width = weigh
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        squares, shares, shifts = np.empty(count), np.ones(count), np.zeros((len(planes), count))
        spread, total = np.zeros(count), np.full(count, 0.0 if width else 1.0)
        for neighbour in range(len(offsets)):
            squared_steps(planes, first, offsets[neighbour], squares)
            present, near = valid[first + offsets[neighbour] :], nearness[neighbour] ** 2
            if width:
                for i in range(count):
                    shares[i] = (np.sqrt(squares[i]) - midpoint) * (1 / width)
                exponentiate(shares)
            for i in range(count):
                weight = near if present[i] else 0.0
                shares[i] = weight / (1 + shares[i]) if width else weight
                total[i] += weight
                spread[i] += shares[i] * squares[i]
            add_steps(planes, first, offsets[neighbour], shares, shifts)
        for i in range(count):
            total[i] = 1 / total[i] if total[i] else 0.0
            spread[i] *= total[i]
        for feature in range(len(planes)):
            here, shift, mean = planes[feature, first:], shifts[feature], out[feature, first:]
            for i in range(count):
                mean[i] = here[i] + shift[i] * total[i]
                spread[i] -= (shift[i] * total[i]) ** 2
        deviation = out[len(planes), first:]
        for i in range(count):
            deviation[i] = np.sqrt(spread[i]) if spread[i] > 0 else 0.0


def neighbourhoods(lattice: Lattice, midpoint: float = 0.0, width: float = 0.0) -> Floats:
    """Return `local_moments` of the whole lattice, over 8 neighbours in a plane and 26 in a volume."""
    out = np.zeros((len(lattice.planes) + 1, lattice.layout.size))
    lattice.each_run(local_moments, lattice.planes, lattice.valid, *lattice.layout.around, (midpoint, width), out)
    return out
