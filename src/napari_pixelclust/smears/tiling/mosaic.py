"""Run an analysis on overlapping tiles. An object belongs to the tile whose core holds its centre."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import imagecodecs
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...core.arrays import Array, Indices
from ...core.errors import InputError
from ...core.notes import Note, info, warning
from ...core.progress import current_listener, reporting_to
from ...pixels.chunked import Window
from ...runtime.kernel import COMPILING
from ...segmentation.slides import lazy_array
from ..imaging.photograph import require_channels
from ..imaging.units import AreaUnit
from ..result import CLASSES, TABLE, AnalysisResult, Detections, Findings
from ..screening.refusal import Requirements
from .regions import MIN_SIDE, Region, Slide, SlideTile, TileSpec
from .screening import TileScreen, cleaned_whole

if TYPE_CHECKING:
    from ..analysis import Analysis

_CLAIM_MARGIN = 0.1  # in diameters: how far beyond its core a tile claims cells
_MERGE_DISTANCE = 0.35  # in diameters: nearer claims of two tiles are one cell
_FEATURES, _OUTLINE = "features", "outline"  # columns that carry each cell's own through the join
_BLANK_SHAPE = (8, 8)


@dataclass(frozen=True)
class Tiling:
    """How an analysis that screens runs on tiles. Diameters are those of a typical cell, in pixels.

    Attributes
    ----------
    find_diameter
        Finds it in a part of the slide, given the settings, or returns None.
    tile_spec
        Says how to cut a slide, given its shape and the diameter.
    prepare
        Learns what a region's tiles share, given the diameter and the settings, and returns the detector for one.
    """

    find_diameter: Callable[[Array, Mapping[str, Any]], float | None]
    tile_spec: Callable[[tuple[int, ...], float], TileSpec]
    prepare: Callable[[Region, float, Mapping[str, Any]], Callable[[SlideTile], Detections]]


class _CompressedLabels(NamedTuple):
    """Labels of a core, compressed; and the rows, columns and labels of the pixels that reach beyond it."""

    core: bytes
    dtype: np.dtype[Any]
    beyond: Indices


class _TileResult(NamedTuple):
    """A tile's share of the slide.

    Attributes
    ----------
    labels, tables
        By label image. The first table leads; a row of another has the number, from 1, of its leading row in "cell".
    counts
        The figures that add up over tiles.
    flaws
        The codes of the tile's warnings, which are adjectives.
    """

    labels: dict[str, _CompressedLabels]
    tables: dict[str, pd.DataFrame]
    counts: dict[str, int]
    flaws: list[str]


def analyze_in_tiles(
    analysis: "Analysis", tiling: Tiling, needs: Requirements, image: Any, settings: Mapping[str, Any], unit: AreaUnit
) -> AnalysisResult:
    """Analyse the usable tiles of a slide at one cell size. The labels are Dask arrays if the image is lazy."""
    slide, cleaning = Slide(image), tuple[Note, ...]()
    require_channels(slide.pixels.channels, needs.needs_colour)
    if not slide.is_lazy:
        image, cleaning = cleaned_whole(image)
        slide = Slide(image)
    screen = TileScreen(needs, settings["screen"])
    diameter = screen.diameter(
        slide, settings[needs.diameter_option], lambda field: tiling.find_diameter(field, settings)
    )
    shape, spec = slide.pixels.shape, None if math.isnan(diameter) else tiling.tile_spec(slide.pixels.shape, diameter)
    side = spec.side if spec else MIN_SIDE
    down, across = (-(-length // side) for length in shape)
    parts, refusals = dict[int, _TileResult](), list[str]()
    regions = slide.regions(spec) if spec else []
    for done, tiles in enumerate(regions):
        with _reporting_as(done / len(regions)):
            if not (region := spec and screen.usable_part(slide, tiles, spec, diameter)):
                continue
            try:
                detect = tiling.prepare(region, diameter, settings)
                parts |= region.map(partial(_analyze_tile, analysis, detect, unit, _CLAIM_MARGIN * diameter))
            except InputError as error:
                refusals += [str(error)] * len(region.stained)
    if refusals and not parts:
        raise InputError(refusals[0])
    if refusal := screen.refusal():
        parts = {}

    nowhere = SlideTile(0, *[(slice(0, 0),) * 2] * 2)
    blank = _analyze_tile(analysis, lambda _: needs.no_cells(_BLANK_SHAPE), unit, 0, nowhere)[1]
    rows = {number: parts[number].tables for number in sorted(parts)}
    (joined, numbers), labels = _join_tables(rows, blank.tables, _MERGE_DISTANCE * np.nan_to_num(diameter)), {}
    for name in analysis.label_images:
        packed = {number: part.labels[name] for number, part in parts.items()}
        dtype = np.min_scalar_type(len(joined.get(name, ())))
        array = lazy_array(_Mosaic(packed, numbers.get(name), dtype, side, across), shape, (side, side), dtype)
        labels[name] = array if slide.is_lazy else array.compute(scheduler="synchronous")
    tables = dict[str, pd.DataFrame]()
    for objects in analysis.objects:
        tables.setdefault(objects.table, joined[objects.name])
    vectors = tables[TABLE].pop(_FEATURES).tolist() if _FEATURES in tables[TABLE] else []
    outlines = dict(zip(tables[TABLE]["label"].tolist(), tables[TABLE].pop(_OUTLINE), strict=True))
    outlines = {label: outline for label, outline in outlines.items() if outline is not None}

    counts = {figure: sum(part.counts[figure] for part in parts.values()) for figure in blank.counts}
    notes = (*_notes(list(parts.values()), down * across, refusals), *screen.notes(), *cleaning)
    findings = Findings(counts | {analysis.diameter: diameter}, notes, refusal=refusal)
    return analysis.conclude(labels, tables, findings, np.array(vectors) if vectors else None, outlines)


def _notes(parts: Sequence[_TileResult], tiles: int, refusals: Sequence[str]) -> tuple[Note, ...]:
    notes = [info("tiled", f"{len(parts):,} of {tiles:,} tiles were analysed, and bare glass was passed over.")]
    if refusals:
        notes.append(warning("tiles_refused", f"{len(refusals):,} tile(s) could not be analysed. {refusals[0]}"))
    flaws = Counter(flaw for part in parts for flaw in part.flaws)
    return *notes, *(warning(flaw, f"{count:,} tile(s) are {flaw.replace('_', ' ')}.") for flaw, count in flaws.items())


def _reporting_as(fraction: float) -> AbstractContextManager[None]:
    """Report one fixed fraction. A region takes several passes, whose own would send the bar back and forth."""
    listener = current_listener() or (lambda *_: None)
    return reporting_to(lambda stage, _: listener(stage if stage == COMPILING else "Analysing tiles", fraction))


def _analyze_tile(
    analysis: "Analysis", detect: Callable[[SlideTile], Detections], unit: AreaUnit, slack: float, tile: SlideTile
) -> tuple[int, _TileResult]:
    """Measure a tile, and keep the cells whose centre is within `slack` pixels of its core, with their parts."""
    detections = detect(tile)
    measured = analysis.measure(detections, unit)
    cells = measured[TABLE][tile.in_core(measured[TABLE]["y"], measured[TABLE]["x"], slack)]
    if detections.features is not None:
        cells = cells.assign(**{_FEATURES: list(detections.features[cells["label"] - 1])})
    top, left = (part.start for part in tile.window)
    outlines = {label: np.add(outline, (top, left)) for label, outline in detections.outlines.items()}
    cells = cells.assign(**{_OUTLINE: pd.Series(list(map(outlines.get, cells["label"])), cells.index, object)})
    leading, *others = analysis.objects
    owned = {leading.name: cells}
    for objects in others:
        rows = (
            cells[["label", "y", "x"]].assign(cell=cells["label"])
            if objects.table == TABLE
            else measured[objects.table]
        )
        rows = rows[rows["cell"].isin(cells["label"])]
        owned[objects.name] = rows.assign(cell=np.searchsorted(cells["label"], rows["cell"]) + 1)
    return tile.number, _TileResult(
        labels=_compress_labels(detections.labels, owned, tile),
        tables={name: table.assign(y=table["y"] + top, x=table["x"] + left) for name, table in owned.items()},
        counts={figure: int(tile.in_core(*centres.T).sum()) for figure, centres in detections.centres.items()},
        flaws=[note.code for note in detections.findings.notes if note.level == "warning"],
    )


def _join_tables(
    tiles: Mapping[int, Mapping[str, pd.DataFrame]], template: Mapping[str, pd.DataFrame], same: float
) -> tuple[dict[str, pd.DataFrame], dict[str, dict[int, Indices]]]:
    """Join the tiles' tables, and give for each tile the slide's number of each of its objects, or 0.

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


def _compress_labels(
    images: Mapping[str, Array], owned: Mapping[str, pd.DataFrame], tile: SlideTile
) -> dict[str, _CompressedLabels]:
    """Compress a tile's label images, (rows, columns) of its window, with only its own objects, numbered by row."""
    top, left = (part.start for part in tile.window)

    def packed(labels: Array, beyond: Indices) -> _CompressedLabels:
        return _CompressedLabels(bytes(imagecodecs.zstd_encode(labels[tile.inner].tobytes(), 1)), labels.dtype, beyond)

    labels = {CLASSES: packed(images[CLASSES], np.empty((3, 0), np.int64))}
    for name, table in owned.items():
        own = images[name]
        numbers = np.zeros(max(int(own.max()), int(table["label"].to_numpy().max(initial=0))) + 1, own.dtype)
        numbers[table["label"].to_numpy(int)] = np.arange(1, len(table) + 1)
        own = numbers.take(own)
        outside = own > 0
        outside[tile.inner] = False
        y, x = np.divmod(np.flatnonzero(outside), own.shape[1])
        labels[name] = packed(own, np.array([y + top, x + left, own[y, x]], np.int32))
    return labels


@dataclass(frozen=True)
class _Mosaic:
    """Puts a core's labels together from its own objects and those that reach in from its neighbours."""

    packed: Mapping[int, _CompressedLabels]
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
