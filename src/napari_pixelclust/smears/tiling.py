"""Run an analysis on overlapping tiles. An object belongs to the tile whose core holds its centre."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import imagecodecs
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..core.arrays import Array, Indices
from ..core.errors import InputError
from ..core.image_file import ImageFile
from ..core.threads import Portable, map_items
from ..pixels.chunked import ChunkedPixels, Tile, Window, is_lazy, tiles_of
from ..pixels.inputs import as_chunked, data_of
from ..slides import lazy_array

_LEAST_SIDE, _MOST_SIDE = 1024, 4096
_PROBES, _PROBE_SIDE = 9, 1536
_ONE_PROBE = 1 << 25  # pixels, up to which the size is found as in a field
_GRAIN = 8  # resized pixels, since an analysis may halve them three times
_SLACK, _SAME = 0.1, 0.35  # in diameters: how far beyond its core a tile claims, and how near two claims are one
_STAINED = 0.94  # of the palest value, in any channel
_UNSCANNED = 0.02


class Owned(NamedTuple):
    """A tile's share of a result: by label image, the rows of its objects; and anything else that is counted.

    The first table leads. A row of another has the number, from 1, of its leading row in `cell`.
    """

    tables: Mapping[str, pd.DataFrame]
    others: int = 0


@dataclass(frozen=True)
class Tiling:
    """How an analysis runs on tiles.

    Attributes
    ----------
    analyze
        Takes a field, and the diameter of its objects or None.
    standard_diameter
        The diameter to which the analysis resizes them, in pixels.
    side, margin
        Of a tile's core and of the overlap around it, in diameters.
    owned
        Given a result, and a test of which rows and columns lie in the core.
    """

    analyze: Callable[[Any, float | None], Any]
    standard_diameter: float
    side: float
    margin: float
    owned: Callable[[Any, Callable[..., Any]], Owned]


class _Packed(NamedTuple):
    """Labels of a core, compressed; and the rows, columns and labels of the pixels that reach beyond it."""

    core: bytes
    dtype: np.dtype[Any]
    beyond: Indices


class _Part(NamedTuple):
    labels: dict[str, _Packed]
    owned: Owned
    notes: tuple[str, ...]


class Tiled(NamedTuple):
    """Label images, and tables whose objects are numbered through the slide."""

    labels: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    others: int
    notes: list[str]


class Slide:
    """One plane, which is read in parts."""

    def __init__(self, image: Any) -> None:
        self.pixels = as_chunked(image if hasattr(data_of(image), "dtype") else np.asarray(image))
        self.is_lazy = is_lazy(data_of(image))
        if len(self.pixels.shape) != 2:
            raise InputError(f"The image is a stack of shape {self.pixels.shape}. Give one field at a time.")

    def diameter(self, find: Callable[[Array], float | None]) -> float:
        """The median over a few well-filled tiles, so that all are judged at one size. NaN if the slide is bare."""
        pixels, probes = self.pixels, self._probes()
        sizes = map_items(lambda tile: find(_field(pixels, tile.where)), probes, "Finding the size of cells")
        return float(np.median([size for size in sizes if size] or math.nan))

    def _probes(self) -> Portable[Tile]:
        pixels = self.pixels
        tiles = tiles_of(pixels.shape, pixels.shape if pixels.size <= _ONE_PROBE else (_PROBE_SIDE,) * 2)
        areas = map_items(
            lambda tile: _stained_share(_field(pixels, tile.where)) * math.prod(tile.shape), tiles, "Surveying"
        )
        if not (stained := np.array(areas)).any():
            return Portable()
        filled = np.flatnonzero(stained >= np.percentile(stained[stained > 0], 90) / 2)
        return Portable(tiles[n] for n in np.unique(filled[np.linspace(0, len(filled) - 1, _PROBES).astype(int)]))


def analyze_in_tiles(slide: Slide, tiling: Tiling, diameter: float) -> Tiled:
    """The labels are Dask arrays if the image is lazy."""
    pixels = slide.pixels
    reach = 0 if math.isnan(diameter) else diameter
    side = int(np.clip(256 * math.ceil(tiling.side * reach / 256), _LEAST_SIDE, _MOST_SIDE))
    margin, tiles = min(math.ceil(tiling.margin * reach), side), tiles_of(pixels.shape, (side, side))

    def of_tile(tile: Tile) -> _Part | str | None:
        """None for bare glass, and the reason if it cannot be analysed."""
        window = tuple(
            _widened(*along, margin, tiling.standard_diameter / reach)
            for along in zip(tile.where, pixels.shape, strict=True)
        )
        if not _stained_share(field := _field(pixels, window)):
            return None
        try:
            return _part(tiling.analyze(field, diameter), tiling, tile.where, window, _SLACK * reach)
        except InputError as error:
            return str(error)

    found = map_items(of_tile, tiles, "Analysing tiles") if reach else []
    parts = {number: part for number, part in enumerate(found) if isinstance(part, _Part)}
    refusals = [part for part in found if isinstance(part, str)]
    if refusals and not parts:
        raise InputError(refusals[0])
    notes = [f"{len(parts):,} of {len(tiles):,} tiles were analysed, and bare glass was passed over."]
    if refusals:
        notes.append(f"{len(refusals):,} tile(s) could not be analysed. {refusals[0]}")
    if not parts:  # an empty field gives the tables their columns
        corner = (slice(0, 64), slice(0, 64))
        blank = np.ones((64, 64, pixels.channels), np.uint8).squeeze()
        template = _part(tiling.analyze(blank, None), tiling, corner, corner).owned.tables
    else:
        template = next(iter(parts.values())).owned.tables

    rows = {number: part.owned.tables for number, part in parts.items()}
    (tables, numbers), labels = _joined(rows, template, _SAME * reach), {}
    for name in ("classes", *template):
        packed = {number: part.labels[name] for number, part in parts.items()}
        dtype = np.min_scalar_type(len(tables.get(name, ())))
        mosaic = _Mosaic(packed, numbers.get(name), dtype, side, -(-pixels.shape[1] // side))
        array = lazy_array(mosaic, pixels.shape, (side, side), dtype)
        labels[name] = array if slide.is_lazy else array.compute(scheduler="synchronous")
    notes += _common_notes(list(parts.values()))
    return Tiled(labels, tables, sum(part.owned.others for part in parts.values()), notes)


def _joined(
    tiles: Mapping[int, Mapping[str, pd.DataFrame]], template: Mapping[str, pd.DataFrame], same: float
) -> tuple[dict[str, pd.DataFrame], dict[str, dict[int, Indices]]]:
    """The tables of the slide, and for each tile the slide's number of each of its objects, or 0.

    Two tiles place a centre a little differently, so both claim one on their seam. The earlier tile keeps it.
    """
    tables, numbers, leaders = dict[str, pd.DataFrame](), dict[str, dict[int, Indices]](), np.empty(0, np.int64)
    starts: dict[str, Indices] = {}
    for name, like in template.items():
        counts = [len(own[name]) for own in tiles.values()]
        table = pd.concat([own[name] for own in tiles.values() if len(own[name])] or [like], ignore_index=True)
        origins, starts[name] = np.repeat(np.arange(len(counts)), counts), np.cumsum([0, *counts])
        if is_leading := not tables:
            pairs = KDTree(table[["y", "x"]].to_numpy(float)).query_pairs(same, output_type="ndarray")
            stays = np.ones(len(table), bool)
            stays[pairs[origins[pairs[:, 0]] != origins[pairs[:, 1]], 1]] = False
        else:
            table["cell"] = leaders[starts[next(iter(template))][origins] + table["cell"].to_numpy(int) - 1]
            stays = table["cell"].to_numpy() > 0
        own_numbers = np.cumsum(stays) * stays
        leaders = own_numbers if is_leading else leaders
        tables[name] = table.assign(label=own_numbers)[stays].reset_index(drop=True)
        numbers[name] = {
            tile: np.append(0, part)
            for tile, part in zip(tiles, np.split(own_numbers, starts[name][1:-1]), strict=False)
        }
    return tables, numbers


def _common_notes(parts: Sequence[_Part]) -> list[str]:
    """What limits the tiles' results, by the words before any figure."""
    kinds = {"The field is overcrowded": "are overcrowded", "The field is blurred": "are blurred"}
    counts = {
        words: sum(note.startswith(start) for part in parts for note in part.notes) for start, words in kinds.items()
    }
    sizes = {note for part in parts for note in part.notes if "outside the tested" in note}
    return [*(f"{count:,} tile(s) {words}." for words, count in counts.items() if count), *sizes]


def _field(pixels: ChunkedPixels, window: Window) -> Array:
    """Black where a pixel does not count."""
    part = pixels.window(window)
    values, valid = part.read((slice(None),))
    values = (values if valid is None else values * valid[:, None]).reshape(*part.shape, -1)
    return values[..., 0] if pixels.channels == 1 else values


def _stained_share(field: Array) -> float:
    """Of the field, how much is darker than its palest parts, without being black."""
    rows, columns = (max(1, side // 4) for side in field.shape[:2])
    small = cv2.resize(
        field if field.dtype == np.uint8 else np.nan_to_num(field.astype(np.float32)),
        (columns, rows),
        interpolation=cv2.INTER_AREA,
    )
    small = small.reshape(rows * columns, -1)
    palest = np.percentile(small[:: 1 + len(small) // 8192], 99, axis=0)
    planes = list(zip(small.T, palest, strict=True))
    darker = np.logical_or.reduce([plane < _STAINED * pale for plane, pale in planes])
    scanned = np.logical_or.reduce([plane > _UNSCANNED * pale for plane, pale in planes])
    return float(np.mean(darker & scanned))


def _widened(core: slice, side: int, margin: int, zoom: float) -> slice:
    """Its ends lie on the grid of the resized whole, so that a cell is sampled alike in every tile.

    A thin tile at the far edge reaches back further, or it would hold too little to be judged.
    """
    grain = _GRAIN * side / max(1, round(side * zoom))
    end = min(round(math.ceil((core.stop + margin) / grain) * grain), side)
    return slice(max(0, round(min(core.start - margin, end - _LEAST_SIDE) // grain * grain)), end)


def _part(result: Any, tiling: Tiling, core: Window, window: Window, slack: float = 0) -> _Part:
    top, left = (part.start for part in window)
    rows, columns = (
        slice(part.start - start, part.stop - start) for part, start in zip(core, (top, left), strict=True)
    )

    def in_core(y: Any, x: Any, spare: float = slack) -> Any:
        return (
            (y >= rows.start - spare)
            & (y < rows.stop + spare)
            & (x >= columns.start - spare)
            & (x < columns.stop + spare)
        )

    def packed(labels: Array, beyond: Indices) -> _Packed:
        return _Packed(bytes(imagecodecs.zstd_encode(labels[rows, columns].tobytes(), 1)), labels.dtype, beyond)

    owned, labels = tiling.owned(result, in_core), {"classes": packed(result.classes, np.empty((3, 0), np.int64))}
    for name, table in owned.tables.items():
        own = getattr(result, name)
        numbers = np.zeros(max(int(own.max()), int(table["label"].to_numpy().max(initial=0))) + 1, own.dtype)
        numbers[table["label"].to_numpy(int)] = np.arange(1, len(table) + 1)
        own = numbers.take(own)
        outside = own > 0
        outside[rows, columns] = False
        y, x = np.divmod(np.flatnonzero(outside), own.shape[1])
        labels[name] = packed(own, np.array([y + top, x + left, own[y, x]], np.int32))
    tables = {name: table.assign(y=table["y"] + top, x=table["x"] + left) for name, table in owned.tables.items()}
    return _Part(labels, owned._replace(tables=tables), result.notes)


@dataclass(frozen=True)
class _Mosaic:
    """Puts a core's labels together from its own objects and those that reach in from its neighbours."""

    packed: Mapping[int, _Packed]
    numbers: Mapping[int, Indices] | None
    dtype: np.dtype[Any]
    side: int
    across: int

    def __call__(self, where: Window) -> Array:
        rows, columns = where
        out = np.zeros((rows.stop - rows.start, columns.stop - columns.start), self.dtype)
        number = rows.start // self.side * self.across + columns.start // self.side
        if own := self.packed.get(number):
            core = np.frombuffer(imagecodecs.zstd_decode(own.core), own.dtype).reshape(out.shape)
            out[:] = core if self.numbers is None else self.numbers[number].astype(self.dtype).take(core)
        if self.numbers is None:
            return out
        around = {number + down * self.across + step for down in (-1, 0, 1) for step in (-1, 0, 1)}
        for other in sorted(around & self.packed.keys()):
            y, x, labels = self.packed[other].beyond
            labels = self.numbers[other][labels]
            inside = (labels > 0) & (y >= rows.start) & (y < rows.stop) & (x >= columns.start) & (x < columns.stop)
            out[y[inside] - rows.start, x[inside] - columns.start] = labels[inside]
        return out


def as_one_plane(image: Any) -> Any:
    """A file without its axes of length 1 in depth and time, which OME-Zarr often has."""
    if not isinstance(image, ImageFile):
        return image
    single = [axis in "TZI" and side == 1 for axis, side in zip(image.axes, image.data.shape, strict=False)]
    if not any(single):
        return image
    axes = "".join(axis for axis, is_single in zip(image.axes, single, strict=True) if not is_single)
    return replace(image, data=image.data[tuple(0 if one else slice(None) for one in single)], axes=axes, coarser=())
