"""Cut an image into runs of consecutive pixels. The cuts depend on its shape alone."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Indices

_MIN_PIXELS, BLOCK_PIXELS = 1 << 18, 1 << 20  # each block costs the threads a turn with the GIL
_MAX_VALUES = 1 << 21  # bounds a block's copy where there are many channels


class Block(NamedTuple):
    """The same pixels as an index into the image, and as a range of its flattened form."""

    where: tuple[int | slice, ...]
    flat: slice

    def positions(self, numbers: Indices) -> Indices:
        """Convert indices within the block to flat positions in the image."""
        return np.asarray(numbers + self.flat.start)

    def numbers(self, positions: Indices) -> Indices:
        """Convert ascending flat positions to indices within the block, dropping those outside it."""
        first, last = np.searchsorted(positions, (self.flat.start, self.flat.stop))
        return np.asarray(positions[first:last] - self.flat.start)

    def runs(self, values: Array, valid: Array | None) -> list[tuple[int, Array, Array | None]]:
        """Split its pixels into runs that are consecutive in the image, each with its first flat position."""
        return [(self.flat.start, values, valid)]


@functools.lru_cache(maxsize=32)
def blocks_of(shape: tuple[int, ...], channels: int) -> tuple[Block, ...]:
    """Cut an image into blocks of about equal size, in raster order."""
    max_pixels = max(1, min(max(_MIN_PIXELS, math.prod(shape) // 7), BLOCK_PIXELS, _MAX_VALUES // channels))
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= max_pixels)
    length, inner = shape[axis], math.prod(shape[axis + 1 :])
    parts = math.ceil(length / (max_pixels // inner))
    if parts > 1:
        parts = min(length, parts + parts % 2)  # an even number shares out evenly
    cuts = list(itertools.pairwise(length * part // parts for part in range(parts + 1)))
    return tuple(
        Block((*outer, slice(low, high)), slice((row * length + low) * inner, (row * length + high) * inner))
        for row, outer in enumerate(np.ndindex(shape[:axis]))
        for low, high in cuts
    )


@functools.lru_cache(maxsize=32)
def flat_blocks_of(shape: tuple[int, ...], channels: int) -> tuple[Block, ...]:
    """Return the same blocks as `blocks_of`, as indices into the flattened image."""
    return tuple(Block((block.flat,), block.flat) for block in blocks_of(shape, channels))


@functools.lru_cache(maxsize=32)
def scattered(shape: tuple[int, ...], count: int) -> tuple[Indices, ...]:
    """Index up to `count` pixels, one from each equal stretch of the image, off any regular pattern."""
    size = math.prod(shape)
    edges = np.linspace(0, size, min(count, size) + 1).astype(np.int64)
    return np.unravel_index(np.random.default_rng(0).integers(edges[:-1], edges[1:]), shape)
