"""An image that is too large to hold, read tile by tile as if it were `Pixels` in memory."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Indices
from ..runtime.threads import Portable, map_items
from .source import Pixels

Window = tuple[slice, ...]

_TILE_VALUES = 1 << 24  # each tile that Zarr writes holds up the other threads for milliseconds


class Tile(NamedTuple):
    """In place of a `Block`: a window of the image, whose pixels are not consecutive."""

    where: Window
    image_shape: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.where)

    def positions(self, numbers: Indices) -> Indices:
        """Convert indices within the tile to flat positions in the image."""
        inside = np.unravel_index(numbers, self.shape)
        places = [place + part.start for place, part in zip(inside, self.where, strict=True)]
        return np.asarray(np.ravel_multi_index(tuple(places), self.image_shape))

    def numbers(self, positions: Indices) -> Indices:
        """Convert flat positions to indices within the tile, dropping those outside it."""
        places = np.array(np.unravel_index(positions, self.image_shape)).T - [part.start for part in self.where]
        inside = ((places >= 0) & (places < self.shape)).all(axis=1)
        return np.asarray(np.ravel_multi_index(tuple(places[inside].T), self.shape))

    def runs(self, values: Array, valid: Array | None) -> list[tuple[int, Array, Array | None]]:
        """Split its pixels into rows, each with its first flat position."""
        width = self.shape[-1]
        firsts = np.arange(0, len(values), width)
        return [
            (start, values[first : first + width], None if valid is None else valid[first : first + width])
            for first, start in zip(firsts.tolist(), self.positions(firsts).tolist(), strict=True)
        ]


def tiles_of(shape: tuple[int, ...], tile_shape: tuple[int, ...]) -> Portable[Tile]:
    """Cut an image into tiles, in raster order. Those at the far edges may be smaller."""
    cuts = (
        [slice(start, min(start + step, side)) for start in range(0, side, step)]
        for side, step in zip(shape, tile_shape, strict=True)
    )
    return Portable(Tile(where, shape) for where in itertools.product(*cuts))


def is_lazy(data: Any) -> bool:
    """Tell whether an array is read in chunks on demand, as a Dask or Zarr array is."""
    return getattr(data, "chunks", None) is not None and not hasattr(data, "dims")


class Windows:
    """Reads windows of a lazy array. Where a Dask array only wraps a store, that is read, with its finer chunks."""

    def __init__(self, data: Any) -> None:
        if hasattr(data, "dask"):
            data = data.dask.layers.get(key := f"original-{data.name}", {}).get(key, data)
        self._data = data
        chunks = getattr(data, "chunksize", None) or getattr(data, "chunks", None) or (1,) * (data.ndim - 1) + (1024,)
        self.chunks: tuple[int, ...] = tuple(chunks)

    def __getitem__(self, where: Window) -> Any:
        part = self._data[where]
        return part.compute(scheduler="synchronous") if hasattr(part, "dask") else part


@dataclass(frozen=True, eq=False, kw_only=True)
class ChunkedPixels(Pixels):
    """Pixels that are read on demand. The `array` has their shape and dtype, but no values.

    Attributes
    ----------
    window
        Reads a part, given a slice for each axis of the labels.
    chunks
        The shape, along those axes, of the pieces in which the image is stored.
    """

    window: Callable[[Window], Pixels]
    chunks: tuple[int, ...]

    @cached_property
    def tile_shape(self) -> tuple[int, ...]:
        """The shape of a tile: whole chunks, so none is decoded twice, and sides in fours, for a coarser level."""
        sides = [min(step, side) for step, side in zip(self.chunks, self.shape, strict=True)]
        while math.prod(sides) * self.channels * 2 <= _TILE_VALUES and (
            short := [axis for axis, side in enumerate(self.shape) if sides[axis] < side]
        ):
            axis = min([axis for axis in short if axis >= len(sides) - 2] or short[-1:], key=sides.__getitem__)
            sides[axis] = min(2 * sides[axis], self.shape[axis])
        return (*sides[:-2], *(-(-side // 4) * 4 for side in sides[-2:]))

    @cached_property
    def blocks(self) -> Any:
        return tiles_of(self.shape, self.tile_shape)

    def part(self, where: Window) -> Pixels:
        """Read a window into memory, with the features and the white of the whole."""
        return replace(self.window(where), features=self.features, stated_white=self.white)

    def stored(self, index: tuple[Any, ...]) -> Array:
        return self.window(index).array

    def shaped(self) -> Pixels:
        return self

    def _read_channels(self, index: tuple[Any, ...]) -> tuple[Array, Array | None]:
        if isinstance(index[0], slice):
            return self.window(index)._read_channels((slice(None),))
        places = np.array(index).T
        _, chunk_of = np.unique(places // self.chunks, axis=0, return_inverse=True)
        order = np.argsort(chunk_of, kind="stable")
        groups = np.split(places[order], np.flatnonzero(np.diff(chunk_of[order])) + 1)
        parts, valid = zip(*map_items(self._read_places, Portable(groups), "Sampling"), strict=True)
        back = np.argsort(order)
        values = np.concatenate(parts)[back]
        values.setflags(write=False)
        return values, np.concatenate(valid)[back]

    def _read_places(self, places: Indices) -> tuple[Array, Array]:
        """Read the pixels at coordinates (n, axes) that lie in one chunk."""
        corner = places.min(axis=0)
        part = self.window(tuple(map(slice, corner.tolist(), (places.max(axis=0) + 1).tolist())))
        flat = np.ravel_multi_index(tuple((places - corner).T), part.shape)
        values, valid = part._read_channels(np.unravel_index(flat, part.array.shape[:-1]))
        return values, np.ones(len(values), bool) if valid is None else valid
