"""The exact histogram of one channel of up to 16 bits."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array, Floats
from ...numerics.samples import Samples
from ...runtime.kernel import kernel
from ...runtime.threads import map_shares
from ..blocks import Block
from ..source import Pixels, kept

STAGE = "Summarising"
_PAIRS_FROM = 1 << 18  # pixels from which counting bytes in pairs pays for its larger table


def histogram(pixels: Pixels) -> Samples:
    """Return every value that occurs, with its number of pixels."""
    dtype = pixels.channel_dtype
    levels = 256**dtype.itemsize
    in_pairs = dtype.itemsize == 1 and pixels.size >= _PAIRS_FROM
    counter = np.uint32 if pixels.size < 1 << 32 else np.uint64

    def count(blocks: Iterator[Block]) -> Array:
        singles = np.zeros(levels, counter)
        pairs = np.zeros(65536 if in_pairs else 0, counter)
        for block in blocks:
            values = kept(*pixels.read_block(block)).reshape(-1).view(f"u{dtype.itemsize}")
            if in_pairs:
                if len(values) % 2:
                    singles[values[-1]] += 1
                _count(values[: len(values) // 2 * 2].view(np.uint16), pairs)
            else:
                _count(values, singles)
        if in_pairs:
            _add_pairs(pairs.reshape(256, 256), singles)
        return singles

    counts, *others = map_shares(count, pixels.blocks, STAGE, pixels.blocks_in((1 << 20) // dtype.itemsize))
    for other in others:
        counts += other
    values, weights = _occupied(counts, -levels // 2 if dtype.kind == "i" else 0)
    return Samples(values[None], weights, pixels.eight_bit)


@kernel
def _count(values: Array, counts: Array) -> None:
    for i in range(len(values)):
        counts[values[i]] += 1


@kernel
def _add_pairs(pairs: Array, counts: Array) -> None:
    for first in range(256):
        row, total = pairs[first], 0
        for second in range(256):
            counts[second] += row[second]
            total += row[second]
        counts[first] += total


@kernel
def _occupied(counts: Array, lowest: int) -> tuple[Floats, Floats]:
    """Return the ascending values and their counts. Negative values were counted under their unsigned bits."""
    values, weights, found = np.empty(len(counts)), np.empty(len(counts)), np.uint64(0)
    for value in range(lowest, lowest + len(counts)):
        count = counts[np.uint64(value & (len(counts) - 1))]
        values[found], weights[found] = value, count
        found += np.uint64(count > 0)
    return values[:found], weights[:found]
