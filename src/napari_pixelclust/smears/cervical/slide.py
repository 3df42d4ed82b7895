"""The cervical analysis of a whole slide."""

from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Array
from ..result import Detections
from ..tiling.mosaic import Tiling
from ..tiling.regions import Region, SlideTile, TileSpec
from .detection.detect import cells_of_field, detections_of
from .detection.field import Field
from .detection.networks import SHIPPED
from .detection.resampled import MAX_NUCLEUS_SQUARES, TILE_ALIGNMENT, Resampled, density_at, standard_zoom
from .detection.scale import find_diameter
from .detection.stain import darkest_channel, stain_lattice, stain_threshold

_CORE, _MARGIN = 80, 12  # of a tile, in diameters of a usual nucleus


def _find_diameter(field: Array, settings: Mapping[str, Any]) -> float | None:
    return find_diameter(Field.of(field), SHIPPED)


def _tile_spec(shape: tuple[int, ...], diameter: float) -> TileSpec:
    zoom, area = standard_zoom(diameter), MAX_NUCLEUS_SQUARES * diameter**2
    return TileSpec(zoom, np.full(2, 1 / zoom), TILE_ALIGNMENT, _CORE * diameter, _MARGIN * diameter, area)


def _prepared(region: Region, diameter: float, settings: Mapping[str, Any]) -> Callable[[SlideTile], Detections]:
    method, whole = settings["method"], Field.of(region.overview)
    box, lit = whole.photograph.box, np.zeros(region.overview.shape[:2], np.float32)
    lit[box] = cv2.resize(whole.lit.view(np.uint8), whole.photograph.shape[::-1])

    def field_of(tile: SlideTile) -> Field:
        photograph = region.photograph(tile, whole.photograph.glass)
        return Field.of_tile(
            photograph, region.part_of(whole.glass, tile, box), region.part_of(lit, tile) > 0.999, diameter
        )

    sample = region.sample(lambda tile: darkest_channel(density_at(field_of(tile), region.spec.zoom)), stain_lattice)
    threshold = stain_threshold(sample, method)

    def analyze(tile: SlideTile) -> Detections:
        resampled = Resampled.of(field_of(tile), diameter)
        return detections_of(resampled, cells_of_field(resampled, method, threshold), False)

    return analyze


TILING = Tiling(_find_diameter, _tile_spec, _prepared)
