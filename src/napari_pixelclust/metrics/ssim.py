"""Structural similarity (Wang, Bovik, Sheikh & Simoncelli 2004), tile by tile, so that it needs little memory."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats
from ..pixels.source import Pixels
from ..runtime.kernel import kernel, kernel_with_sums
from ..runtime.threads import map_items
from .moments import STAGE

_RADIUS = 5
_GAUSSIAN = np.exp(-(np.arange(-_RADIUS, _RADIUS + 1) ** 2) / (2 * 1.5**2))
_WINDOW = tuple(_GAUSSIAN / _GAUSSIAN.sum())
_TILE_SIDES = {2: (64, 192), 3: (32, 32, 48)}
_C1, _C2 = 0.01**2, 0.03**2  # the paper's stabilisers, for a data range of 1


def ssim(pixels: Pixels, clusters: Array, centers: Floats, data_range: float) -> float:
    """Compare the features with their centres, given each pixel's cluster from 1 in the labels' shape.

    `centers` is (clusters, features), and `data_range` is in feature units. Windows span the last three axes, or two
    unless it is a thick volume. Pixels that were left out count in no window.
    """
    shape = clusters.shape
    if len(shape) < 2 or min(shape[-2:]) < len(_WINDOW) or not data_range:
        return math.nan
    sides = _TILE_SIDES[3 if len(shape) > 2 and shape[-3] >= len(_WINDOW) and pixels.layout.nearness[-3] else 2]
    stretches = [
        [slice(start, start + side + 2 * _RADIUS) for start in range(0, length - 2 * _RADIUS, side)]
        for side, length in zip(sides, shape[-len(sides) :], strict=True)
    ]
    tiles = list(itertools.product(*map(range, shape[: -len(sides)]), *stretches))
    shaped = replace(pixels.shaped(), keep=(), drop=())
    origin = np.median(centers, axis=0)  # variances lose no digits to a large offset
    table = np.vstack([origin, centers]).T.copy()

    def of_tile(index: tuple[Any, ...]) -> tuple[float, int]:
        labels = np.ascontiguousarray(clusters[index])
        counted = np.zeros(labels.shape, bool)
        inner = (slice(_RADIUS, -_RADIUS),) * labels.ndim
        counted[inner] = labels[inner] > 0
        strides = np.array(labels.strides) // labels.itemsize
        total = _sum_tile(shaped.read(index)[0], labels.reshape(-1), counted.reshape(-1), strides, table, data_range)
        return total, int(np.count_nonzero(counted)) * len(table)

    totals, counts = zip(*map_items(of_tile, tiles, STAGE), strict=True)
    return float(sum(totals) / sum(counts)) if any(counts) else math.nan


@kernel
def _blur(values: Floats, strides: Array, scratch: Floats) -> None:
    """Filter a flattened tile along each axis. The window that starts at i lands at i; those that wrap are unused."""
    length, source, target = len(values), values, scratch
    for stride in strides:
        length -= 2 * _RADIUS * stride
        _filter(source, stride, target[:length])
        source, target = target, source
    for i in range(length if len(strides) % 2 else 0):
        values[i] = scratch[i]


@kernel
def _filter(values: Floats, stride: int, out: Floats) -> None:
    for i in range(len(out)):
        total = 0.0
        for tap in range(len(_WINDOW)):
            total += _WINDOW[tap] * values[np.uint64(i + tap * stride)]
        out[i] = total


@kernel_with_sums
def _sum_tile(values: Array, labels: Array, counted: Array, strides: Array, table: Floats, data_range: float) -> float:
    """Sum the SSIM of a flat tile's `counted` pixels. `table` has a row per feature: an origin, then the centres."""
    maps, scratch = np.empty((5, len(labels))), np.empty(len(labels))
    weight, mean_x, mean_y, squares, product = maps[0], maps[1], maps[2], maps[3], maps[4]
    for i in range(len(labels)):
        weight[i] = labels[i] > 0
    _blur(weight, strides, scratch)
    reach = 0
    for stride in strides:
        reach += _RADIUS * stride
    total, unit, middles = 0.0, 1 / data_range, counted[reach : len(labels) - reach]
    for feature in range(len(table)):
        centers, origin = table[feature], table[feature, 0]
        for i in range(len(labels)):
            value, label = values[i, feature], labels[i]
            mean_x[i], mean_y[i] = value if label else origin, centers[label]
        for i in range(len(labels)):
            x, y = (mean_x[i] - origin) * unit, (mean_y[i] - origin) * unit
            mean_x[i], mean_y[i], squares[i], product[i] = x, y, x * x + y * y, x * y
        for moment in range(1, 5):
            _blur(maps[moment], strides, scratch)
        for i in range(len(middles)):
            share = 1 / weight[i]
            x, y = mean_x[i] * share, mean_y[i] * share
            structure = 2 * (product[i] * share - x * y) + _C2, squares[i] * share - x * x - y * y + _C2
            x, y = x + origin * unit, y + origin * unit
            score = (2 * x * y + _C1) * structure[0] / ((x * x + y * y + _C1) * structure[1])
            total += score if middles[i] else 0.0
    return total
