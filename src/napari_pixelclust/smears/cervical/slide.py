"""The cervical analysis of a whole slide."""

from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Array
from ..result import Detections
from ..tiling.mosaic import Tiling
from ..tiling.regions import Region, SlideTile, TileSpec
from .detection.candidates import Candidates, planes_of
from .detection.classifiers import shipped_classifiers
from .detection.cytoplasm import darkest_channel, stain_threshold, stained_area
from .detection.detect import cells_of, detections_of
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


def _find_diameter(field: Array, settings: Mapping[str, Any]) -> float | None:
    return find_diameter(Field.of(field), shipped_classifiers().outline, settings["method"])


def _tile_spec(shape: tuple[int, ...], diameter: float) -> TileSpec:
    zoom = standard_zoom(diameter)
    return TileSpec(
        zoom, np.full(2, 1 / zoom), TILE_ALIGNMENT, 80 * diameter, 12 * diameter, MAX_NUCLEUS_SQUARES * diameter**2
    )


def _prepared(region: Region, diameter: float, settings: Mapping[str, Any]) -> Callable[[SlideTile], Detections]:
    method = settings["method"]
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

    def analyze(tile: SlideTile) -> Detections:
        field = field_of(tile)
        colour = standard_colour(field, diameter)
        stained, shortlist = (
            stained_area(darkest_channel(colour), threshold),
            in_context(colour, best[tile.number], usual),
        )
        return detections_of(field, cells_of(field, colour, stained, shortlist, classifiers, diameter), False)

    return analyze


TILING = Tiling(_find_diameter, _tile_spec, _prepared)
