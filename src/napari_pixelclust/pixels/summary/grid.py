"""Summarise up to three features on a grid whose cells keep a count and a sum.

A few scattered pixels, the pilot, set the cells' power-of-two sides and a window of them around the bulk of the data,
so the grid is fine where the pixels are and no pass for the range is needed. Pixels outside the window, the strays, are
counted by value instead. Of a large image, every stray counts, but only one of the others in each group of up
to sixteen, chosen by position. All sums are integers, so the result does not depend on how threads share the work.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...runtime.kernel import kernel, kernel_part
from ...runtime.threads import map_shares
from ..blocks import Block
from ..source import Pixels, kept
from .distinct import ValueCounts
from .histogram import STAGE
from .window import STEPS_PER_CELL, STRAY_RUN, CellWindow, plan_window

MAX_FEATURES = 3  # with a count, as many 16-bit sums as fit one word

_U, _U32 = np.uint64, np.uint32
_TILE = 1024
MAX_STRIDE = 16
_PICKS = np.random.default_rng(0).integers(MAX_STRIDE, size=_TILE, dtype=np.uint8)  # off any regular pattern
_FULL = _U(1023 << 48)  # a word of this many pixels is set aside, before one of its fields can overflow


def grid_samples(
    pixels: Pixels, pilot: Array, max_loners: int, max_strays: int, may_coarsen: bool, stride: int
) -> tuple[Floats, Array]:
    """Return cell means (cells, features) and counts, on the finest grid where few pilot pixels are singletons.

    `pilot` is (n, features), and a singleton is alone in its cell. Within the window, one pixel in `stride` is counted.
    """
    window, sides, shape, many_strays = plan_window(pilot, max_loners, pixels.whole_numbers, may_coarsen)
    quantum = sides / (1 if many_strays else 4)
    while True:
        cells, words, strays = _count(pixels, window, math.prod(shape.tolist()), quantum, max_strays, stride)
        if not strays or not strays.overflowed:
            break
        quantum *= 2
    means, counts = _cell_means(cells, words, shape, np.array(window.shift, np.float64), sides / STEPS_PER_CELL)
    counts *= stride
    if strays:
        stray_means, stray_counts = strays.counted()
        return np.hstack([means, stray_means.T]).T, np.concatenate([counts, stray_counts])
    return means.T, counts


def _count(
    pixels: Pixels, window: CellWindow, n_cells: int, quantum: Floats, max_strays: int, stride: int
) -> tuple[Array, Array, ValueCounts | None]:
    """Return cell numbers and their packed words, a cell perhaps many times, and the strays rounded to `quantum`."""

    def count(blocks: Iterator[Block]) -> tuple[list[Array], ValueCounts | None]:
        table, set_aside, strays = np.zeros(n_cells + 1, _U), [], None
        for block in blocks:
            values = kept(*pixels.read_block(block))
            full, outside, repeats = _add_pixels(values.reshape(-1), window, table, stride)
            set_aside.append(full)
            if len(outside):
                strays = strays or ValueCounts(values.shape[1], min(max_strays, pixels.size))
                strays.add(_rounded(values.take(outside, axis=0).astype(np.float64), quantum), repeats)
                if strays.overflowed:
                    break
        return [*set_aside, _occupied_cells(table[:-1])], strays

    shares = map_shares(count, pixels.blocks, STAGE)
    cells, words = np.concatenate([part for parts, _ in shares for part in parts]).T
    tables = [strays for _, strays in shares if strays]
    return cells, words, ValueCounts.joined(tables) if tables else None


@kernel
def _locate(values: Array, window: CellWindow, stray: np.uint32, cells: Array, halves: Array) -> None:
    """Find each pixel's cell, and its word as two halves: working in 32 bits doubles the pixels in a vector."""
    scale, shift, limit = window.scale, window.shift, window.limit
    for i in range(len(cells)):
        cell, low, high, inside = _U32(0), _U32(0), _U32(1 << 16), True
        for feature in range(len(scale)):
            place = values[i * len(scale) + feature] * scale[feature] + shift[feature] + np.float32(0.5)
            inside &= (place >= np.float32(0)) & (place < limit[feature])
            steps = _U32(np.int32(place))
            cell = _U32(cell * (_U32(limit[feature]) // _U32(STEPS_PER_CELL)) + steps // _U32(STEPS_PER_CELL))
            if feature < 2:
                low = _U32(low | (steps % _U32(STEPS_PER_CELL)) << _U32(16 * feature))
            else:
                high = _U32(high | steps % _U32(STEPS_PER_CELL))
        cells[i] = cell if inside else stray
        halves[2 * i], halves[2 * i + 1] = low if inside else _U32(0), high if inside else _U32(1)


@kernel
def _add_pixels(values: Array, window: CellWindow, table: Array, stride: int) -> tuple[Array, Array, Array]:
    """Add flat `values` to the `table` of packed words.

    Returns the (cell, word) pairs that were set aside as full, and the start and length of each run of a stray.
    """
    n_features, stray = len(window.scale), _U32(len(table) - 1)
    count = len(values) // n_features
    full, n_full = np.empty((min(count, len(table) + count // 1023), 2), _U), 0
    strays, repeats, n_strays = np.empty(count, _U32), np.empty(count, _U), np.int64(0)
    all_cells, words, picked = np.empty(_TILE, _U32), np.empty(_TILE, _U), np.empty(_TILE * n_features, values.dtype)
    halves = words.view(_U32)
    for start in range(0, count, _TILE * stride):
        tile = values[start * n_features : (start + _TILE * stride) * n_features]
        length = _subsample(tile, window.scale, stride, start // _TILE // stride, picked)
        _locate(picked, window, stray, all_cells[:length], halves)
        for i in range(length, _TILE):
            all_cells[i], words[i] = stray, 0
        for first in range(_TILE // 4):
            for quarter in range(4):  # neighbours often share a cell, and each would wait for the last one's sum
                i = first + quarter * (_TILE // 4)
                word = table[all_cells[i]]
                if word >= _FULL:
                    full[n_full, 0], full[n_full, 1] = all_cells[i], word
                    n_full, word = n_full + 1, _U(0)
                table[all_cells[i]] = word + words[i]
        if table[stray] or stride > 1:
            n_strays = _add_strays(values, start, start + len(tile) // n_features, window, strays, repeats, n_strays)
        table[stray] = 0
    return full[:n_full].copy(), strays[:n_strays], repeats[:n_strays]


@kernel
def _subsample(tile: Array, unroll: Any, stride: int, turn: int, picked: Array) -> int:
    """Copy one pixel from each group of `stride`. Returns how many."""
    n_features = len(unroll)
    if stride == 1:
        for i in range(len(tile)):
            picked[i] = tile[i]
        return len(tile) // n_features
    groups = len(tile) // n_features // stride
    for group in range(groups):
        pixel = _U(group * stride + ((_PICKS[group] + turn) & (stride - 1)))
        for feature in range(n_features):
            picked[group * n_features + feature] = tile[pixel * _U(n_features) + _U(feature)]
    return groups


@kernel_part
def _add_strays(
    values: Array, start: int, stop: int, window: CellWindow, strays: Array, repeats: Array, n_strays: np.int64
) -> np.int64:
    """Note the runs of pixels outside the window, from `start` up to `stop`, and return the new number of runs."""
    n_features, stray = len(window.scale), _U32(0xFFFFFFFF)
    cells, halves, low, high = np.empty(STRAY_RUN, _U32), np.empty(2 * STRAY_RUN, _U32), window.low, window.high
    for first in range(start, stop, STRAY_RUN):
        origin, length, inside = _U(first * n_features), min(STRAY_RUN, stop - first) * n_features, True
        for i in range(length):
            inside &= (values[origin + _U(i)] >= low[i]) & (values[origin + _U(i)] <= high[i])
        if inside:
            continue
        run = values[first * n_features : first * n_features + length].copy()  # of the type that is compiled already
        _locate(run, window, stray, cells[: len(run) // n_features], halves)
        for i in range(len(run) // n_features):
            if cells[i] == stray:
                same, previous = n_strays > 0, _U(strays[n_strays - 1] if n_strays else 0)
                for feature in range(n_features):
                    same &= run[i * n_features + feature] == values[previous * _U(n_features) + _U(feature)]
                if not same:
                    strays[n_strays], repeats[n_strays], n_strays = first + i, 0, n_strays + 1
                repeats[n_strays - 1] += _U(1)
    return n_strays


@kernel
def _occupied_cells(table: Array) -> Array:
    """Return the (cell, word) pairs of the cells that are not empty."""
    pairs, found = np.empty((len(table) + 1, 2), _U), _U(0)
    for start in range(0, len(table), 32):
        run, anything = table[start : start + 32], _U(0)
        for i in range(len(run)):
            anything |= run[i]
        if anything:
            for i in range(len(run)):
                pairs[found, 0], pairs[found, 1] = start + i, run[i]
                found += _U(run[i] != 0)
    return pairs[:found].copy()


@kernel
def _rounded(rows: Floats, quantum: Floats) -> Floats:
    for i in range(len(rows)):
        for feature in range(len(quantum)):
            rounded = np.rint(rows[i, feature] / quantum[feature]) * quantum[feature]
            rows[i, feature] = rounded if np.isfinite(rounded) else rows[i, feature]
    return rows


@kernel
def _cell_means(cells: Array, words: Array, shape: Indices, shift: Floats, step: Floats) -> tuple[Floats, Floats]:
    """Unpack the means (features, cells) and counts of the occupied cells, in order."""
    n_cells = 1
    for side in shape:
        n_cells *= side
    seen, rows, found = np.zeros(n_cells // 8 + 1, _U), np.empty(n_cells + 8, _U32), 0
    flags, occupied = seen.view(np.uint8), np.empty(len(cells) + 1, _U32)
    for cell in cells:
        flags[cell] = 1
    for eight in range(len(seen)):
        if seen[eight]:
            for cell in range(8 * eight, 8 * eight + 8):
                rows[cell], occupied[found] = found, cell
                found += flags[cell]
    sums = np.zeros((4, found))
    for i in range(len(cells)):
        for field in range(4):
            sums[field, rows[cells[i]]] += np.int32((words[i] >> _U(16 * field)) & _U(0xFFFF))
    means, rest = np.empty((len(shape), found)), occupied[:found].astype(np.float64)
    for feature in range(len(shape) - 1, -1, -1):
        for row in range(found):
            before = np.floor(rest[row] / shape[feature])
            place = (rest[row] - before * shape[feature]) * STEPS_PER_CELL + sums[feature, row] / sums[3, row]
            means[feature, row], rest[row] = (place - shift[feature]) * step[feature], before
    return means, sums[3]
