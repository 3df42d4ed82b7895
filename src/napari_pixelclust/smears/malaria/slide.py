"""The malaria analysis of a whole slide."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...core.arrays import Array
from ..imaging.illumination import glass_lattice
from ..imaging.photograph import Photograph
from ..result import Detections
from ..tiling.mosaic import Tiling
from ..tiling.regions import Region, SlideTile, TileSpec
from .detection.detect import detections_of
from .detection.examination import MAX_CELL_SQUARES, examine
from .detection.field import DIAMETER, Standards, find_diameter, logs_at


def _find_diameter(field: Array, settings: Mapping[str, Any]) -> float | None:
    return find_diameter(Photograph.of(field), settings["method"])


def _tile_spec(shape: tuple[int, ...], diameter: float) -> TileSpec:
    zoom, alignment = DIAMETER / diameter, 6  # cells are sought on every second pixel, and on every third
    steps = np.divide(shape, [max(2, round(side * zoom)) for side in shape])
    return TileSpec(zoom, steps, alignment, 32 * diameter, 3 * diameter, MAX_CELL_SQUARES * diameter**2)


def _prepared(region: Region, diameter: float, settings: Mapping[str, Any]) -> Callable[[SlideTile], Detections]:
    method = settings["method"]
    brightest = Photograph.of(region.overview).glass

    def logs_and_lit(tile: SlideTile) -> Array:
        return np.dstack(logs_at(region.photograph(tile, brightest), region.spec.zoom)[:2])

    sample = region.sample(logs_and_lit, glass_lattice)
    standards = Standards.of(np.ascontiguousarray(sample[..., :3]), sample[..., 3] > 0, method)

    def analyze(tile: SlideTile) -> Detections:
        photograph = region.photograph(tile, brightest)
        own = standards._replace(glass=region.part_of(standards.glass, tile))
        return detections_of(photograph, examine(photograph, False, diameter, method, own), False, method)

    return analyze


TILING = Tiling(_find_diameter, _tile_spec, _prepared)
