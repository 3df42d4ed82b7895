"""Summarise many channels: a sample chosen by position, plus the pixels that lie far from the common colours.

Each position has a fixed number u in (0, 1]. A pixel is taken if u is below the plain sampling rate, or below its
squared distance from the common colours over `threshold`. Its weight is the inverse of that chance, so sums are
unbiased and a rare stain is kept whole (priority sampling: Duffield, Lund & Thorup 2007).
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...numerics.coreset import coreset
from ...numerics.distances import nearest
from ...numerics.samples import Samples
from ...runtime.kernel import kernel, kernel_with_sums, unrolled
from ...runtime.threads import map_shares
from ..blocks import Block
from ..source import Pixels
from .histogram import STAGE

_TILE = 1024
_MAX_DISTANCE = 1e290  # stands for a distance that overflowed
_COMMON_COLOURS = 4
_MAX_PARTS = 128
_GOLDEN = np.uint32(0x9E3779B9)  # multiples of the golden ratio spread evenly over any stretch of positions
_COMMON_ONE_IN = 20  # a colour of fewer pixels than one in so many is rare, and must stay far


class _Taken(NamedTuple):
    rows: Array
    distances: Floats
    chances: Floats
    threshold: float


def sample_pixels(pixels: Pixels, pilot: Array, usable: float, size: int) -> Samples:
    """Draw about `size` plain pixels, and up to twice as many far ones.

    `pilot` (n, features) holds typical pixels, and `usable` is roughly how many pixels count.
    """
    typical = Samples.from_rows(pilot, np.ones(len(pilot)))
    groups = coreset(typical, _COMMON_COLOURS)
    common = np.ascontiguousarray(groups.points.T[groups.weights >= len(pilot) / _COMMON_ONE_IN])
    rate = min(1.0, size / usable)
    distances = np.sort(nearest(typical.points, common)[1])
    distances = distances.clip(max=10 * distances[len(pilot) * 99 // 100])  # a hot pixel must not set the unit
    # In units of the typical distance, single precision is enough for values of any size.
    precision = np.promote_types(pilot.dtype, np.float32)
    scale = precision.type(np.clip(np.sqrt(distances.mean()) or 1, np.finfo(precision).tiny, None) ** -1)
    anchors = (common[np.arange(_COMMON_COLOURS) % len(common)] * scale).astype(precision)
    unroll = unrolled(anchors[0])

    def take(blocks: Iterator[Block]) -> list[_Taken]:
        parts: list[_Taken] = []
        threshold = 1 / rate
        for start, values, valid in (run for block in blocks for run in block.runs(*pixels.read_block(block))):
            ids, distances = _choose(values.reshape(-1), unroll, scale, anchors, start, rate, threshold)
            if valid is not None:
                ids, distances = ids[valid[ids]], distances[valid[ids]]
            parts.append(_Taken(values.take(ids, axis=0), distances, _chances(ids + start), threshold))
            if len(parts) > _MAX_PARTS or sum(len(part.rows) for part in parts) > 4 * size:
                parts = [_thinned(parts, rate, 2 * size)]
                threshold = parts[0].threshold
        return parts

    taken = _thinned([part for parts in map_shares(take, pixels.blocks, STAGE) for part in parts], rate, 2 * size)
    weights = 1 / np.maximum(rate, np.minimum(taken.distances, taken.threshold) / taken.threshold)
    return Samples.from_rows(taken.rows, weights, pixels.eight_bit)


def _thinned(parts: list[_Taken], rate: float, max_far: int) -> _Taken:
    """Join the parts, and raise the threshold until at most `max_far` pixels pass it, in any order."""
    rows, distances, chances = (np.concatenate(column) for column in zip(*(part[:3] for part in parts), strict=True))
    threshold, priorities = max(part.threshold for part in parts), distances / chances
    if np.count_nonzero(priorities > threshold) > max_far:
        threshold = np.partition(priorities, -max_far - 1)[-max_far - 1]
    stay = (chances <= rate) | (priorities > threshold)
    if not stay.all():
        ids = np.flatnonzero(stay)
        rows, distances, chances = rows.take(ids, axis=0), distances[ids], chances[ids]
    return _Taken(rows, distances, chances, threshold)


@kernel
def _chance(position: int) -> np.float32:
    return np.float32(np.int32(np.uint32(np.uint32(position) * _GOLDEN) >> np.uint32(8)) + 1) * np.float32(2.0**-24)


@kernel
def _chances(positions: Indices) -> Floats:
    chances = np.empty(len(positions))
    for i in range(len(positions)):
        chances[i] = _chance(positions[i])
    return chances


@kernel_with_sums
def _choose(
    values: Array, unroll: Any, scale: float, anchors: Array, offset: int, rate: float, threshold: float
) -> tuple[Indices, Floats]:
    """Return the indices and squared distances of a block's finite pixels that pass, and of a few that nearly do."""
    n_features = len(unroll)
    count = len(values) // n_features
    ids, distances, found = np.empty(count, np.int64), np.empty(count), 0
    least, chosen = np.empty(_TILE, anchors.dtype), np.zeros(_TILE, np.uint8)
    eights = chosen.view(np.uint64)
    first, second, third, fourth = anchors[0], anchors[1], anchors[2], anchors[3]
    loose_rate, loose_threshold = np.float32(rate * 1.001), np.float32(min(threshold, 1e30) * 0.999)
    for start in range(0, count, _TILE):
        tile, length = values[start * n_features :], min(_TILE, count - start)
        for i in range(np.uint64(length)):
            a = b = c = d = np.float32(0)
            for f in range(n_features):
                x = tile[i * np.uint64(n_features) + np.uint64(f)] * scale
                a, b = a + (x - first[f]) * (x - first[f]), b + (x - second[f]) * (x - second[f])
                c, d = c + (x - third[f]) * (x - third[f]), d + (x - fourth[f]) * (x - fourth[f])
            a, c = (b if b < a else a), (d if d < c else c)
            least[i] = c if c < a else a
        for i in range(length):
            chance = _chance(offset + start + i)
            chosen[i] = (chance <= loose_rate) | (least[i] >= loose_threshold * chance)
        for eight in range((length + 7) // 8):
            if eights[eight]:
                for i in range(8 * eight, min(8 * eight + 8, length)):
                    ids[found], distances[found] = start + i, least[i] if least[i] < _MAX_DISTANCE else _MAX_DISTANCE
                    found += chosen[i]
    finite = 0
    for i in range(found):
        ids[finite], distances[finite], is_finite = ids[i], distances[i], True
        if distances[i] == _MAX_DISTANCE:
            for f in range(n_features):
                is_finite &= np.isfinite(values[ids[i] * n_features + f])
        finite += is_finite
    return ids[:finite], distances[:finite].copy()
