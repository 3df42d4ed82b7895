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
from .detection.detect import MAX_CELL_SQUARES, detect_at
from .detection.field import DIAMETER, Standards, logs_at
from .detection.finder import ALIGNMENT
from .detection.size import find_diameter


def _find_diameter(field: Array, settings: Mapping[str, Any]) -> float | None:
    return find_diameter(Photograph.of(field), settings["method"], settings["pixel_size"])


def _tile_spec(shape: tuple[int, ...], diameter: float) -> TileSpec:
    zoom = DIAMETER / diameter
    steps = np.divide(shape, [max(2, round(side * zoom)) for side in shape])
    return TileSpec(zoom, steps, ALIGNMENT, 32 * diameter, 3 * diameter, MAX_CELL_SQUARES * diameter**2)


def _prepared(region: Region, diameter: float, settings: Mapping[str, Any]) -> Callable[[SlideTile], Detections]:
    method = settings["method"]
    brightest = Photograph.of(region.overview).glass

    def logs_and_lit(tile: SlideTile) -> Array:
        return np.dstack(logs_at(region.photograph(tile, brightest), region.spec.zoom))

    sample = region.sample(logs_and_lit, glass_lattice)
    standards = Standards.of(np.ascontiguousarray(sample[..., :3]), sample[..., 3] > 0, method)

    def analyze(tile: SlideTile) -> Detections:
        photograph = region.photograph(tile, brightest)
        own = standards._replace(glass=region.part_of(standards.glass, tile))
        return detect_at(photograph, diameter, method, standards=own)

    return analyze


TILING = Tiling(_find_diameter, _tile_spec, _prepared)
