"""Summarise many channels: a sample chosen by position, plus the pixels that lie far from the common colours.

Each position has a fixed number u in (0, 1]. A pixel is taken if u is below the plain sampling rate, or below its
squared distance from the common colours over `bar`. Its weight is the inverse of that chance, so sums are unbiased and
a rare stain is kept whole (priority sampling: Duffield, Lund & Thorup 2007).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..core.coreset import coreset
from ..core.distances import nearest
from ..core.kernel import kernel
from ..core.samples import Samples
from ..core.threads import map_shares
from .blocks import Block
from .histogram import STAGE
from .source import Pixels
from .tiles import TILE, Scorer, score_tile

_COMMON_COLOURS = 4
_GOLDEN = np.uint32(0x9E3779B9)  # multiples of the golden ratio spread evenly over any stretch of positions


class _Taken(NamedTuple):
    rows: Array
    distances: Floats
    chances: Floats
    bar: float


def sample_pixels(pixels: Pixels, pilot: Array, usable: float, size: int) -> Samples:
    """About `size` pixels of each kind, given a `pilot` of typical ones and roughly how many are `usable`."""
    typical = Samples.from_rows(pilot, np.ones(len(pilot)))
    groups = coreset(typical, _COMMON_COLOURS)
    common = np.ascontiguousarray(groups.points.T[groups.weights >= len(pilot) / 20])  # a rare one must stay far
    scorer = Scorer.of(common, np.ones(len(common), np.uint8))
    distances = np.sort(nearest(typical.points, common)[1])[: len(pilot) * 99 // 100]  # without hot pixels
    rate = min(1.0, size / usable)
    first_bar = max(float(distances.mean()) / rate, np.finfo(float).tiny)

    def take(blocks: Iterator[Block]) -> _Taken:
        parts: list[_Taken] = []
        bar = first_bar
        for block in blocks:
            values, valid = pixels.read_block(block)
            ids, distances, chances = _choose(values.reshape(-1), scorer, block.flat.start, rate, bar)
            counts = slice(None) if valid is None else valid[ids]
            parts.append(_Taken(values.take(ids[counts], axis=0), distances[counts], chances[counts], bar))
            if sum(len(part.rows) for part in parts) > 4 * size:
                parts = [_thinned(parts, rate, 2 * size)]
                bar = parts[0].bar
        return _thinned(parts, rate, 2 * size)

    taken = _thinned(map_shares(take, pixels.blocks, STAGE), rate, 2 * size)
    weights = 1 / np.maximum(rate, np.minimum(taken.distances, taken.bar) / taken.bar)
    return Samples.from_rows(taken.rows, weights, pixels.eight_bit)


def _thinned(parts: list[_Taken], rate: float, most_far: int) -> _Taken:
    """Join the parts, and raise the bar until at most `most_far` pixels pass it. The order of joining is immaterial."""
    rows, distances, chances = (np.concatenate(column) for column in zip(*(part[:3] for part in parts), strict=True))
    bar, priorities = max(part.bar for part in parts), distances / chances
    if len(rows) > most_far:
        bar = max(bar, np.partition(priorities, -most_far - 1)[-most_far - 1])
    stay = (chances <= rate) | (priorities > bar)
    return _Taken(rows, distances, chances, bar) if stay.all() else _Taken(rows[stay], distances[stay], chances[stay], bar)


@kernel
def _chance(position: int) -> float:
    return (np.uint32(np.uint32(position) * _GOLDEN) + 1.0) * 2.0**-32


@kernel
def _choose(values: Array, scorer: Scorer, offset: int, rate: float, bar: float) -> tuple[Array, Floats, Floats]:
    """The numbers, squared distances and u of the chosen pixels of a block."""
    n_features = len(scorer.origin)
    count = len(values) // n_features
    ids, distances, chances, found = np.empty(count, np.int64), np.empty(count), np.empty(count), 0
    planes, best, flags = np.empty(n_features * TILE), np.empty(TILE), np.zeros(TILE, np.uint8)
    eights = flags.view(np.uint64)
    for start in range(0, count, TILE):
        chosen = flags[: min(TILE, count - start)]
        score_tile(values[start * n_features :], scorer, planes, best, chosen)
        for i in range(len(chosen)):
            distance, chance = best[i], _chance(offset + start + i)
            for feature in range(n_features):
                distance += planes[feature * TILE + i] ** 2
            best[i] = distance
            chosen[i] &= (chance <= rate) | (distance >= bar * chance)
        for eight in range(TILE // 8):
            if eights[eight]:
                for i in range(8 * eight, min(8 * eight + 8, len(chosen))):
                    ids[found], distances[found], chances[found] = start + i, best[i], _chance(offset + start + i)
                    found += chosen[i]
    return ids[:found].copy(), distances[:found].copy(), chances[:found].copy()
