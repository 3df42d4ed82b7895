"""Write labels, tile by tile, as a multiscale OME-Zarr 0.5 image."""

import itertools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import zarr
from zarr.codecs import ZstdCodec

from ..core.arrays import Array
from ..pixels.chunked import Tile, tiles_of
from ..runtime.threads import map_items, thread_count, using_threads
from ..storage.atomic import replacing

Extra = TypeVar("Extra")

_FACTOR, _CHUNK_SIDE = 4, 1024


def write_pyramid(
    path: Path,
    like: Any,
    make: Callable[[Tile], tuple[Array, Extra]],
    axes: str,
    pixel_size: Mapping[str, float] | None,
) -> list[Extra]:
    """`like` is a Dask array, whose chunks are the tiles. `make` gives a tile's labels, and something to return."""
    shapes, tile_shape = [tuple(like.shape)], tuple(like.chunksize)
    while max(shapes[-1][-2:]) > _CHUNK_SIDE:
        shapes.append(_coarser(shapes[-1]))
    with replacing(path) as temporary:
        group = zarr.create_group(temporary.absolute(), attributes=_description(len(shapes), axes, pixel_size))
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
            levels[0][tile.where] = labels
            if len(levels) > 1:
                planar = (slice(part.start // _FACTOR, -(-part.stop // _FACTOR)) for part in tile.where[-2:])
                levels[1][(*tile.where[:-2], *planar)] = _thinned(labels)
            return extra

        with using_threads(thread_count() + (thread_count() > 1)):  # one is often waiting for Zarr's own thread
            extras = map_items(write, tiles_of(shapes[0], tile_shape), "Labelling")
        for finer, level in itertools.pairwise(levels[1:]):

            def thin(tile: Tile, finer: Any = finer, level: Any = level) -> None:
                planar = (slice(part.start * _FACTOR, part.stop * _FACTOR) for part in tile.where[-2:])
                level[tile.where] = _thinned(finer[(*tile.where[:-2], *planar)])

            map_items(thin, tiles_of(level.shape, level.chunks), "Writing coarser levels")
    return extras


def _coarser(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-2], *(-(-side // _FACTOR) for side in shape[-2:]))


def _thinned(labels: Array) -> Array:
    return labels[..., ::_FACTOR, ::_FACTOR] if labels.ndim > 1 else labels[::_FACTOR]


def _chunks(shape: tuple[int, ...], steps: tuple[int, ...]) -> tuple[int, ...]:
    """No two tiles share a chunk, so they can be written at the same time."""
    planar = zip(shape[-2:], steps[-2:], strict=True)
    return (1,) * (len(shape) - 2) + tuple(min(side, _CHUNK_SIDE) if step >= side else step for side, step in planar)


def _names(axes: str) -> list[str]:
    return [axis.lower() if axis != "I" else f"i{number}" for number, axis in enumerate(axes)]


def _description(levels: int, axes: str, pixel_size: Mapping[str, float] | None) -> dict[str, Any]:
    size = pixel_size or {}
    described = [
        {"name": name, "type": "time" if axis == "T" else "space"} | ({"unit": "micrometer"} if axis in size else {})
        for name, axis in zip(_names(axes), axes, strict=True)
    ]
    datasets = []
    for level in range(levels):
        scale = [size.get(axis, 1.0) * (_FACTOR**level if axis in "YX" else 1) for axis in axes]
        datasets.append({"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]})
    return {"ome": {"version": "0.5", "multiscales": [{"axes": described, "datasets": datasets}], "image-label": {}}}
