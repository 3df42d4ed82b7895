"""The cervical analysis of a whole slide."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Array
from ..imaging.units import AreaUnit
from ..tiling.mosaic import Owned, Tiling, analyze_in_tiles
from ..tiling.regions import Region, Slide, SlideTile, TileSpec
from .classes import Smear
from .detection.candidates import Candidates, planes_of
from .detection.classifiers import shipped_classifiers
from .detection.cytoplasm import darkest_channel, stain_threshold, stained_area
from .detection.detect import cells_of, smear_of
from .detection.field import Field
from .detection.nuclei import (
    MAX_NUCLEUS_SQUARES,
    TILE_ALIGNMENT,
    best_outlines,
    examine,
    in_context,
    standard_colour,
    standard_zoom,
    usual_nucleus,
)
from .detection.seeds import darkness_levels, level_lattice
from .detection.size import find_diameter
from .measurements import with_review_rank
from .notes import NO_NUCLEI, notes_on_size
from .summary import summary_of


def smear_in_tiles(image: Any, diameter: float | None, unit: AreaUnit, method: str) -> Smear:
    slide = Slide(image)
    diameter = diameter or slide.diameter(
        lambda field: find_diameter(Field.of(field), shipped_classifiers().outline, method)
    )
    nothing = smear_of(Field.of(np.ones((8, 8))), None, unit, False)
    tiled = analyze_in_tiles(
        slide, Tiling(_tile_spec, partial(_prepared, diameter, unit, method), _owned, nothing), diameter
    )
    table = with_review_rank(tiled.tables["nuclei"])
    notes = [*([] if len(table) else [NO_NUCLEI]), *tiled.notes, *notes_on_size(diameter)]
    summary = summary_of(table) | {"usual_nucleus_diameter_px": diameter, "notes": notes}
    return Smear(tiled.labels["classes"], tiled.labels["nuclei"], tiled.labels["cells"], table, summary)


def _tile_spec(diameter: float) -> TileSpec:
    zoom = standard_zoom(diameter)
    return TileSpec(
        zoom, np.full(2, 1 / zoom), TILE_ALIGNMENT, 80 * diameter, 12 * diameter, MAX_NUCLEUS_SQUARES * diameter**2
    )


def _prepared(diameter: float, unit: AreaUnit, method: str, region: Region) -> Callable[[SlideTile], Smear]:
    whole, classifiers = Field.of(region.overview), shipped_classifiers()

    box, lit = whole.photograph.box, np.zeros(region.overview.shape[:2], np.float32)
    lit[box] = cv2.resize(whole.lit.view(np.uint8), whole.photograph.shape[::-1])

    def field_of(tile: SlideTile) -> Field:
        photograph = region.photograph(tile, whole.photograph.glass)
        return Field.of_tile(
            photograph, region.part_of(whole.glass, tile, box), region.part_of(lit, tile) > 0.999, diameter
        )

    def colour_and_darkest(tile: SlideTile) -> Array:
        colour = standard_colour(field_of(tile), diameter)
        return np.dstack([colour, darkest_channel(colour)])

    sample = region.sample(colour_and_darkest, level_lattice)
    levels = [darkness_levels(plane, method) for plane in planes_of(np.ascontiguousarray(sample[..., :3]))]
    threshold = stain_threshold(sample[..., 3], method)

    def search(tile: SlideTile) -> tuple[int, Candidates]:
        return tile.number, best_outlines(examine(field_of(tile), diameter, method, levels), classifiers.outline)

    best = dict(region.map(search))
    owned = [
        best[tile.number].where(tile.in_core(*best[tile.number].outlines.mean(axis=1).T / region.spec.zoom))
        for tile in region.stained
    ]
    usual = usual_nucleus(Candidates.joined(owned))

    def analyze(tile: SlideTile) -> Smear:
        field = field_of(tile)
        colour = standard_colour(field, diameter)
        stained, shortlist = (
            stained_area(darkest_channel(colour), threshold),
            in_context(colour, best[tile.number], usual),
        )
        return smear_of(field, cells_of(field, colour, stained, shortlist, classifiers, diameter), unit, False)

    return analyze


def _owned(smear: Smear, in_core: Callable[[Any, Any], Any]) -> Owned:
    """A cell goes with its nucleus."""
    table = smear.table[in_core(smear.table["y"], smear.table["x"])]
    return Owned({"nuclei": table, "cells": table[["label", "y", "x"]].assign(cell=range(1, len(table) + 1))})
