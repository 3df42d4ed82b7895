"""The malaria analysis of a whole slide."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Array
from ..imaging.illumination import glass_lattice
from ..imaging.photograph import Photograph, require_channels
from ..imaging.units import AreaUnit
from ..tiling.mosaic import Owned, Tiling, analyze_in_tiles
from ..tiling.regions import Region, Slide, SlideTile, TileSpec
from .classes import Film
from .detection.detect import film_of, no_cells
from .detection.examination import MAX_CELL_SQUARES, examine
from .detection.field import DIAMETER, Standards, find_diameter, logs_at
from .notes import notes_on_count, notes_on_size
from .summary import summary_of


def film_in_tiles(image: Any, diameter: float | None, unit: AreaUnit, method: str) -> Film:
    slide = Slide(image)
    require_channels(slide.pixels.channels, needs_colour=True)
    diameter = diameter or slide.diameter(lambda field: find_diameter(Photograph.of(field), method))
    tiling = Tiling(
        partial(_tile_spec, slide.pixels.shape),
        partial(_prepared, diameter, unit, method),
        _owned,
        no_cells((1, 1), unit),
    )
    tiled = analyze_in_tiles(slide, tiling, diameter)
    cells, parasites = tiled.tables["cells"], tiled.tables["parasites"]
    counted = cells[~cells["touches_border"]]
    summary = summary_of(len(counted), int(counted["infected"].sum()), tiled.others)
    notes = [*notes_on_count(len(counted)), *tiled.notes, *notes_on_size(diameter)]
    summary |= {"cell_diameter_px": diameter, "notes": notes}
    classes, *objects = (tiled.labels[name] for name in ("classes", "cells", "parasites"))
    return Film(classes, objects[0], objects[1], cells, parasites, summary)


def _tile_spec(shape: tuple[int, ...], diameter: float) -> TileSpec:
    zoom, alignment = DIAMETER / diameter, 6  # cells are sought on every second pixel, and on every third
    steps = np.divide(shape, [max(2, round(side * zoom)) for side in shape])
    return TileSpec(zoom, steps, alignment, 32 * diameter, 3 * diameter, MAX_CELL_SQUARES * diameter**2)


def _prepared(diameter: float, unit: AreaUnit, method: str, region: Region) -> Callable[[SlideTile], Film]:
    brightest = Photograph.of(region.overview).glass

    def logs_and_lit(tile: SlideTile) -> Array:
        return np.dstack(logs_at(region.photograph(tile, brightest), region.spec.zoom)[:2])

    sample = region.sample(logs_and_lit, glass_lattice)
    standards = Standards.of(np.ascontiguousarray(sample[..., :3]), sample[..., 3] > 0, method)

    def analyze(tile: SlideTile) -> Film:
        photograph = region.photograph(tile, brightest)
        own = standards._replace(glass=region.part_of(standards.glass, tile))
        return film_of(photograph, examine(photograph, False, diameter, method, own), False, unit, method)

    return analyze


def _owned(film: Film, in_core: Callable[..., Any]) -> Owned:
    """A parasite goes with its cell."""
    cells = film.table[in_core(film.table["y"], film.table["x"])]
    parasites = film.parasite_table[film.parasite_table["cell"].isin(cells["label"])]
    parasites = parasites.assign(cell=np.searchsorted(cells["label"], parasites["cell"]) + 1)
    white_cells = sum(bool(in_core(y, x, spare=0)) for y, x in film.white_cell_centres)
    return Owned({"cells": cells, "parasites": parasites}, white_cells, film.flaws)
