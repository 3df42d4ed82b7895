"""Which pixels are neighbours. An image is padded and flattened, so that a neighbour is an offset in any dimension."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Indices

_RUN = 1 << 16


class Neighbours(NamedTuple):
    """Offsets in the flattened image, and how near each is: 1 along the finest axis, and less along coarser ones."""

    offsets: Indices
    nearness: Floats


@dataclass(frozen=True)
class Layout:
    """A shape, and the size of a pixel along each axis. Nothing is a neighbour along an axis of infinite spacing."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...]

    @cached_property
    def nearness(self) -> tuple[float, ...]:
        """For each axis, the finest spacing over its own; 0 where it has no neighbours."""
        steps = [step if side > 1 else math.inf for side, step in zip(self.shape, self.spacing, strict=True)]
        return tuple(min(steps) / step if step < math.inf else 0.0 for step in steps)

    @cached_property
    def padded_shape(self) -> tuple[int, ...]:
        return tuple(side + 2 * bool(near) for side, near in zip(self.shape, self.nearness, strict=True))

    @property
    def size(self) -> int:
        """The number of pixels, with the padding."""
        return math.prod(self.padded_shape)

    @cached_property
    def faces(self) -> Neighbours:
        """The neighbours that share a face: 4 in a plane and 6 in a volume."""
        return self._neighbours(max_axes=1)

    @cached_property
    def around(self) -> Neighbours:
        """The neighbours by faces, edges and corners: 8 in a plane and 26 in a volume."""
        return self._neighbours(max_axes=len(self.shape))

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """Starts and stops that cover every pixel, and whose neighbours all lie within the padded image."""
        reach = int(self.around.offsets.max(initial=0))
        return list(itertools.pairwise([*range(reach, self.size - reach, _RUN), self.size - reach]))

    def inside(self, flat: Array) -> Array:
        """View an array (..., padded pixels) as (..., *shape), without the padding."""
        index: list[Any] = [slice(1, -1) if near else slice(None) for near in self.nearness]
        return flat.reshape(*flat.shape[:-1], *self.padded_shape)[(..., *index)]

    def padded(self, image: Array) -> Array:
        """Surround an image of this shape with zeros, and flatten it."""
        flat = np.zeros(self.size, image.dtype)
        self.inside(flat)[...] = image.reshape(self.shape)
        return flat

    def _neighbours(self, max_axes: int) -> Neighbours:
        strides = np.cumprod((*self.padded_shape[1:], 1)[::-1])[::-1]
        steps = itertools.product(*((-1, 0, 1) if near else (0,) for near in self.nearness))
        chosen = [step for step in steps if 0 < np.count_nonzero(step) <= max_axes]
        nearness = [min(itertools.compress(self.nearness, step)) for step in chosen]
        return Neighbours(np.array([np.dot(step, strides) for step in chosen], np.int64), np.array(nearness, float))
