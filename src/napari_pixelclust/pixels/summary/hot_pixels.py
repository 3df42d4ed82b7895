"""Find hot pixels, so that they do not steer a fit.

A value is suspect when it is rare and lies beyond a gap wider than the range of the rest. Only then are positions
looked at: a suspect with no suspect neighbour is hot, and small real objects are not. Gaps can be nested, as with a hot
pixel inside a small bright object, so a neighbour must lie beyond the same gap. A sensor's defect repeats at one place
through a stack, so a neighbour in another plane does not count along time, nor where most planes have that suspect.
"""

import itertools
import math

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...numerics.samples import Samples
from ...runtime.kernel import kernel, kernel_with_sums
from ...runtime.threads import map_items
from ..blocks import Block
from ..neighbours.layout import Layout
from ..source import Pixels

_MAX_SUSPECT_SHARE = 0.01  # of the pixels; more than that are a class, not defects
_Box = tuple[Floats, Floats]


def find_hot_pixels(pixels: Pixels, samples: Samples) -> tuple[Indices, int]:
    """Return the ascending flat positions of the hot pixels, and the number of suspects that are not hot."""
    fences = _fences(samples)
    if not fences:
        return np.empty(0, np.int64), 0
    lows, highs = (np.array(sides) for sides in zip(*fences, strict=True))

    def suspects(block: Block) -> tuple[Indices, Array]:
        values, valid = pixels.read_block(block)
        depths = _fences_crossed(values, lows, highs)
        found = np.flatnonzero(depths if valid is None else depths * valid)
        return block.positions(found), depths[found]

    found = map_items(suspects, pixels.blocks, "Checking for hot pixels")
    positions, depths = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(positions, kind="stable")  # tiles are not in raster order
    hot = _isolated(positions[order], depths[order], pixels.layout)
    return hot, len(positions) - len(hot)


def _fences(samples: Samples) -> list[_Box]:
    """Find nested boxes in feature space, each running through a gap with only rare values beyond it."""
    points, weights = samples.points, samples.weights
    lowest, highest = samples.bounds
    low, high, total = _middle_half(points, weights)
    fences = []
    reach = _widest(low, high)
    for stride in (32, 1):  # a few of the samples nearly always show that there is no gap
        while reach < max(_widest(lowest, low), _widest(high, highest)):
            outside, gap, grew = _grow(points, weights, stride, low, high, reach)
            reach = _widest(low, high)
            if not grew:
                if stride > 1:
                    break
                if outside <= _MAX_SUSPECT_SHARE * total:
                    fences.append((low - gap / 2, high + gap / 2))
                reach = gap
    return fences


@kernel
def _widest(low: Floats, high: Floats) -> float:
    width = 0.0
    for feature in range(len(low)):
        width = max(width, high[feature] - low[feature])
    return width


@kernel_with_sums
def _middle_half(points: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """Return a box of common values only, from five samples spread evenly by weight, and the total weight."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    picks, passed, i = np.empty(5, np.int64), 0.0, 0
    for pick in range(5):
        while passed + weights[i] < total * (pick + 0.5) / 5:
            passed += weights[i]
            i += 1
        picks[pick] = i
    low, high = np.empty(len(points)), np.empty(len(points))
    for feature in range(len(points)):
        for candidate in picks:
            value, below, above = points[feature, candidate], 0, 0
            for other in picks:
                below += points[feature, other] < value
                above += points[feature, other] > value
            if below <= 1 and above <= 3:
                low[feature] = value
            if above <= 1 and below <= 3:
                high[feature] = value
    return low, high, total


@kernel
def _grow(
    points: Floats, weights: Floats, stride: int, low: Floats, high: Floats, reach: float
) -> tuple[float, float, bool]:
    """Widen the box to hold each sample within `reach` of it.

    Returns the weight of the others, their least gap, and whether the box grew.
    """
    outside, least, grew = 0.0, np.inf, False
    for i in range(0, len(weights), stride):
        gap = 0.0
        for feature in range(len(points)):
            gap = max(gap, low[feature] - points[feature, i], points[feature, i] - high[feature])
        if gap > reach:
            outside, least = outside + weights[i], min(least, gap)
        elif gap > 0:
            grew = True
            for feature in range(len(points)):
                low[feature], high[feature] = (
                    min(low[feature], points[feature, i]),
                    max(high[feature], points[feature, i]),
                )
    return outside, least, grew


@kernel
def _fences_crossed(values: Array, lows: Floats, highs: Floats) -> Array:
    """Count the fences that each of `values` (n, features) lies beyond; 0 if it is not finite."""
    depths = np.zeros(len(values), np.uint16)
    for i in range(len(values)):
        for feature in range(values.shape[1]):
            value = values[i, feature]
            if not np.isfinite(value):
                depths[i] = 0
                break
            while depths[i] < len(lows) and not lows[depths[i], feature] <= value <= highs[depths[i], feature]:
                depths[i] += 1
    return depths


def _isolated(positions: Indices, depths: Array, layout: Layout) -> Indices:
    """Select the suspects that are alone in their plane, and either alone in space or at one place in most planes."""
    shape, axes = layout.shape, np.flatnonzero(layout.nearness).tolist()
    alone = _untouched(np.arange(len(positions)), positions, depths, shape, axes[-2:])
    if len(axes) > 2:
        places, plane = np.unravel_index(positions[alone], shape), [shape[axis] for axis in axes[-2:]]
        in_plane = places[axes[-2]] * plane[1] + places[axes[-1]]
        _, place, repeats = np.unique(in_plane, return_inverse=True, return_counts=True)
        is_defect = 2 * repeats[place] > math.prod(shape) // math.prod(plane)
        alone = np.union1d(alone[is_defect], _untouched(alone[~is_defect], positions, depths, shape, axes))
    return positions[alone]


def _untouched(alone: Indices, positions: Indices, depths: Array, shape: tuple[int, ...], axes: list[int]) -> Indices:
    """Select the suspects that none of at least their depth touches along the axes, by a side or a corner."""
    strides = np.cumprod((*shape[1:], 1)[::-1])[::-1]
    for step in itertools.product(*((0, 1, -1) if axis in axes else (0,) for axis in range(len(shape)))):
        if not any(step):
            continue
        neighbours = positions[alone] + int(np.dot(step, strides))
        found = np.searchsorted(positions, neighbours).clip(max=len(positions) - 1)
        touching = (positions[found] == neighbours) & (depths[found] >= depths[alone])
        for axis in np.flatnonzero(step):  # no wrapping around an edge
            touching &= neighbours // strides[axis] % shape[axis] != (0 if step[axis] > 0 else shape[axis] - 1)
        alone = alone[~touching]
    return alone
