"""Run an analysis on overlapping tiles. An object belongs to the tile whose core holds its centre."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...core.arrays import Array, Indices
from ...core.errors import InputError
from ...core.progress import current_listener, reporting_to
from ...pixels.chunked import Window
from ...runtime.kernel import COMPILING
from ...segmentation.slides import lazy_array
from .regions import MIN_SIDE, Region, Slide, SlideTile, TileSpec

_SLACK, _SAME = 0.1, 0.35  # in diameters: how far beyond its core a tile claims, and how near two claims are one


class Owned(NamedTuple):
    """A tile's share of a result: by label image, the rows of its objects; anything else that is counted; its flaws.

    The first table leads. A row of another has the number, from 1, of its leading row in `cell`.
    """

    tables: Mapping[str, pd.DataFrame]
    others: int = 0
    flaws: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tiling:
    """How an analysis runs on tiles.

    Attributes
    ----------
    cutting
        For objects of a given diameter.
    prepare
        Learns what a region's tiles share, and returns the analysis of one of them.
    owned
        Given a result, and a test of which rows and columns lie in the core.
    nothing
        A result with no objects, which gives empty tables their columns.
    """

    spec: Callable[[float], TileSpec]
    prepare: Callable[[Region], Callable[[SlideTile], Any]]
    owned: Callable[[Any, Callable[..., Any]], Owned]
    nothing: Any


class _Packed(NamedTuple):
    """Labels of a core, compressed; and the rows, columns and labels of the pixels that reach beyond it."""

    core: bytes
    dtype: np.dtype[Any]
    beyond: Indices


class _Part(NamedTuple):
    labels: dict[str, _Packed]
    owned: Owned


class Tiled(NamedTuple):
    """Label images, and tables whose objects are numbered through the slide."""

    labels: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    others: int
    notes: list[str]


def analyze_in_tiles(slide: Slide, tiling: Tiling, diameter: float) -> Tiled:
    """The labels are Dask arrays if the image is lazy."""
    spec = None if math.isnan(diameter) else tiling.spec(diameter)
    shape, side = slide.pixels.shape, spec.side if spec else MIN_SIDE
    down, across = (-(-length // side) for length in shape)
    parts, refusals = dict[int, _Part](), list[str]()
    regions = slide.regions(spec) if spec else []
    for done, slide_tiles in enumerate(regions):
        with _reporting_as(done / len(regions)):
            if not (region := spec and slide.surveyed(slide_tiles, spec)):
                continue
            try:
                parts |= region.map(partial(_analysed, tiling.prepare(region), tiling.owned, _SLACK * diameter))
            except InputError as error:
                refusals += [str(error)] * len(region.stained)
    if refusals and not parts:
        raise InputError(refusals[0])
    notes = [f"{len(parts):,} of {down * across:,} tiles were analysed, and bare glass was passed over."]
    if refusals:
        notes.append(f"{len(refusals):,} tile(s) could not be analysed. {refusals[0]}")
    flaws = Counter(flaw for part in parts.values() for flaw in part.owned.flaws)
    notes += [f"{count:,} tile(s) are {flaw}." for flaw, count in flaws.items()]

    rows = {number: parts[number].owned.tables for number in sorted(parts)}
    template = tiling.owned(tiling.nothing, SlideTile(0, *[(slice(0, 0),) * 2] * 2).in_core).tables
    (tables, numbers), labels = _joined(rows, template, _SAME * np.nan_to_num(diameter)), {}
    for name in ("classes", *template):
        packed = {number: part.labels[name] for number, part in parts.items()}
        dtype = np.min_scalar_type(len(tables.get(name, ())))
        array = lazy_array(_Mosaic(packed, numbers.get(name), dtype, side, across), shape, (side, side), dtype)
        labels[name] = array if slide.is_lazy else array.compute(scheduler="synchronous")
    return Tiled(labels, tables, sum(part.owned.others for part in parts.values()), notes)


def _reporting_as(fraction: float) -> AbstractContextManager[None]:
    """A region takes several passes, whose own fractions would send the bar back and forth."""
    listener = current_listener() or (lambda *_: None)
    return reporting_to(lambda stage, _: listener(stage if stage == COMPILING else "Analysing tiles", fraction))


def _analysed(
    analyze: Callable[[SlideTile], Any],
    owned: Callable[[Any, Callable[..., Any]], Owned],
    slack: float,
    tile: SlideTile,
) -> tuple[int, _Part]:
    result = analyze(tile)
    return tile.number, _part(result, owned(result, partial(tile.in_core, spare=slack)), tile)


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


def _part(result: Any, owned: Owned, tile: SlideTile) -> _Part:
    top, left = (part.start for part in tile.window)

    def packed(labels: Array, beyond: Indices) -> _Packed:
        return _Packed(bytes(imagecodecs.zstd_encode(labels[tile.inner].tobytes(), 1)), labels.dtype, beyond)

    labels = {"classes": packed(result.classes, np.empty((3, 0), np.int64))}
    for name, table in owned.tables.items():
        own = getattr(result, name)
        numbers = np.zeros(max(int(own.max()), int(table["label"].to_numpy().max(initial=0))) + 1, own.dtype)
        numbers[table["label"].to_numpy(int)] = np.arange(1, len(table) + 1)
        own = numbers.take(own)
        outside = own > 0
        outside[tile.inner] = False
        y, x = np.divmod(np.flatnonzero(outside), own.shape[1])
        labels[name] = packed(own, np.array([y + top, x + left, own[y, x]], np.int32))
    tables = {name: table.assign(y=table["y"] + top, x=table["x"] + left) for name, table in owned.tables.items()}
    return _Part(labels, owned._replace(tables=tables))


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
