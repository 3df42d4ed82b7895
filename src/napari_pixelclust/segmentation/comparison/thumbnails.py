"""Small pictures of results, all on one scale of brightness."""

import numpy as np

from ...core.arrays import Array
from ...pixels.middle_plane import middle_plane
from ..result import Result

SIDE = 240


class Thumbnails:
    """Draws the results of one image. A stack shows its middle plane, and channels that are not three are averaged."""

    def __init__(self, first: Result) -> None:
        shape, pixels = np.atleast_2d(first.labels).shape, first.pixels
        self._plane = middle_plane(shape, SIDE)
        self._low, self._high = 0.0, 255.0
        if pixels.dtype != np.uint8:
            seen = pixels.array.reshape(*shape, -1)[self._plane][np.atleast_2d(first.labels)[self._plane] > 0]
            self._low, self._high = np.percentile((seen if seen.size else first.colors()).astype(float), [0.1, 99.9])

    def of(self, result: Result) -> Array:
        """Draw a result as (rows, columns, 3) uint8, black where pixels were left out."""
        colors = (result.colors().astype(float) - self._low) * (255 / (self._high - self._low or 1))
        colors = colors if colors.shape[1] == 3 else colors.mean(axis=1, keepdims=True).repeat(3, axis=1)
        table = np.vstack([np.zeros(3), colors]).clip(0, 255).round().astype(np.uint8)
        return np.asarray(table.take(np.atleast_2d(result.labels)[self._plane], axis=0))
