"""Write labels, tile by tile, as a multiscale OME-Zarr 0.5 image."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import zarr
from zarr.codecs import ZstdCodec

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.image_file import ImageFile
from ..pixels.chunked import Tile, tiles_of
from ..runtime.threads import map_items, thread_count, using_threads
from ..storage.atomic import replacing

Extra = TypeVar("Extra")

_FACTOR, _CHUNK_SIDE = 4, 1024
_TYPES = ("time", "other", "space")  # in the order of the specification, which allows one, one and three axes


def write_pyramid(
    path: Path,
    like: Any,
    make: Callable[[Tile], tuple[Array, Extra]],
    axes: str,
    image: ImageFile,
) -> list[Extra]:
    """Write labels that have these axes and lie on `image`, with the axes in the order that OME-Zarr demands.

    `like` is a Dask array, whose chunks are the tiles. `make` gives a tile's labels, and something to return.
    """
    types = _axis_types(axes)
    order = sorted(range(len(axes)), key=lambda axis: _TYPES.index(types[axis]))
    axes, types = "".join(axes[axis] for axis in order), [types[axis] for axis in order]
    shapes, tile_shape = [tuple(like.shape[axis] for axis in order)], tuple(like.chunksize[axis] for axis in order)
    while max(shapes[-1][-2:]) > _CHUNK_SIDE:
        shapes.append(_coarser(shapes[-1]))
    with replacing(path) as temporary:
        group = zarr.create_group(temporary.absolute(), attributes=_description(len(shapes), axes, types, image))
        levels = []
        for number, shape in enumerate(shapes):
            steps = (tile_shape, _coarser(tile_shape))[number] if number < 2 else shape
            layout: dict[str, Any] = {"chunks": _chunks(shape, steps), "dimension_names": _names(axes)}
            layout["config"] = {"write_empty_chunks": True}  # looking for them costs more than writing them
            levels.append(
                group.create_array(str(number), shape=shape, dtype=like.dtype, compressors=ZstdCodec(level=1), **layout)
            )

        def write(tile: Tile) -> Extra:
            labels, extra = make(tile)
            labels, where = labels.transpose(order), tuple(tile.where[axis] for axis in order)
            levels[0][where] = labels
            if len(levels) > 1:
                planar = (slice(part.start // _FACTOR, -(-part.stop // _FACTOR)) for part in where[-2:])
                levels[1][(*where[:-2], *planar)] = _subsample(labels)
            return extra

        with using_threads(thread_count() + (thread_count() > 1)):  # one is often waiting for Zarr's own thread
            extras = map_items(write, tiles_of(like.shape, like.chunksize), "Labelling")
        for finer, level in itertools.pairwise(levels[1:]):

            def write_coarser(tile: Tile, finer: Any = finer, level: Any = level) -> None:
                planar = (slice(part.start * _FACTOR, part.stop * _FACTOR) for part in tile.where[-2:])
                level[tile.where] = _subsample(finer[(*tile.where[:-2], *planar)])

            map_items(write_coarser, tiles_of(level.shape, level.chunks), "Writing coarser levels")
    return extras


def _coarser(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-2], *(-(-side // _FACTOR) for side in shape[-2:]))


def _subsample(labels: Array) -> Array:
    """Subsample the last two axes of labels, (..., rows, columns), for the next level."""
    return labels[..., ::_FACTOR, ::_FACTOR] if labels.ndim > 1 else labels[::_FACTOR]


def _chunks(shape: tuple[int, ...], steps: tuple[int, ...]) -> tuple[int, ...]:
    """Choose a level's chunk shape. No two tiles share a chunk, so they can be written at the same time."""
    planar = zip(shape[-2:], steps[-2:], strict=True)
    return (1,) * (len(shape) - 2) + tuple(min(side, _CHUNK_SIDE) if step >= side else step for side, step in planar)


def _names(axes: str) -> list[str]:
    return [axis.lower() if axis != "I" else f"i{number}" for number, axis in enumerate(axes)]


def _axis_types(axes: str) -> list[str]:
    """Give each axis a type. Pages are depth if nothing else is, and take what types are left otherwise."""
    types = ["time" if axis == "T" else "space" if axis in "ZYX" else "" for axis in axes[:-2]] + ["space"] * 2
    free = ["space"] * (3 - types.count("space")) + ["other"] + ["time"] * ("time" not in types)
    if len(axes) < 2 or types.count("") > len(free):
        raise InputError(f"Labels with the axes {axes} cannot be stored as OME-Zarr, which allows two to five.")
    return [kind or free.pop(0) for kind in types[::-1]][::-1]


def _description(levels: int, axes: str, types: list[str], image: ImageFile) -> dict[str, Any]:
    places = [image.placement(axis) for axis in axes]
    described = [
        {"name": name, "type": kind} | ({"unit": place.unit} if place.unit else {})
        for name, kind, place in zip(_names(axes), types, places, strict=True)
    ]
    offsets = [place.offset for place in places]  # the same at every level, since each keeps the first pixel
    datasets = []
    for level in range(levels):
        scale = [place.scale * (_FACTOR**level if n >= len(axes) - 2 else 1) for n, place in enumerate(places)]
        steps = [{"type": "scale", "scale": scale}] + [{"type": "translation", "translation": offsets}] * any(offsets)
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    multiscale = {"name": "labels", "type": "nearest", "axes": described, "datasets": datasets}
    return {"ome": {"version": "0.5", "multiscales": [multiscale], "image-label": {}}}
