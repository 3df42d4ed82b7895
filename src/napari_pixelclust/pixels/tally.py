"""The size and mean colour of each label, from the real pixels."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats
from ..runtime.kernel import kernel, unrolled
from ..runtime.threads import map_items
from .blocks import Block
from .source import Pixels


def tally(pixels: Pixels, labels: Array, highest: int, in_features: bool = False) -> tuple[Floats, Floats]:
    """Count the pixels of labels 0 to `highest`, and average their channels, or their features.

    `labels` has the pixels' shape. The counts are (highest + 1,), and the means (highest + 1, channels), with NaN for a
    label without pixels.

    Hot pixels count as label 0, since one could outweigh a whole cluster.
    """
    native, flat = pixels if in_features else replace(pixels, features="native"), labels.reshape(-1)

    def add_block(block: Block) -> Floats:
        own = flat[block.flat]
        if len(pixels.hot):
            own = own.copy()
            own[block.numbers(pixels.hot)] = 0
        values = native.read(block.where)[0]
        return _sums(values.reshape(-1), unrolled(np.zeros(values.shape[1])), own, highest + 1)

    with np.errstate(all="ignore"):  # label 0 holds the pixels that are not finite
        sums = np.sum(map_items(add_block, native.blocks, "Measuring"), axis=(0, 1))
        return sums[:, 0], sums[:, 1:] / sums[:, :1]


@kernel
def _sums(values: Array, unroll: Any, labels: Array, n_labels: int) -> Floats:
    """Sum by label in four interleaved copies, so that a run of one label does not wait on its own sum."""
    channels = len(unroll)
    sums = np.zeros(4 * n_labels * (1 + channels))
    for i in range(len(labels)):
        row = np.uint64(((i & 3) * n_labels + labels[i]) * (1 + channels))
        sums[row] += 1
        for channel in range(channels):
            sums[row + np.uint64(1 + channel)] += values[np.uint64(i * channels + channel)]
    return sums.reshape(4, n_labels, 1 + channels)
