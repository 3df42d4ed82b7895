"""A field or a crop as the networks take it."""

import math
from dataclasses import dataclass
from pathlib import Path

from ....core.arrays import Array
from .field import Field
from .finder import DIAMETER
from .networks import SHIPPED
from .windows import Pyramid, density_of

TILE_ALIGNMENT = 4 * DIAMETER
MAX_NUCLEUS_SQUARES = 400**2  # the field's area over a nucleus's diameter squared; memory grows with it
_FINEST_DIAMETER = 2 * DIAMETER  # no network looks closer at a usual nucleus
_MAX_CROP_SIDE = 512


def standard_zoom(diameter: float) -> float:
    """Return the zoom that makes a usual nucleus `DIAMETER` pixels across.

    The diameter is rounded by under 2 %, so that the two grids meet every `TILE_ALIGNMENT` resized pixels.
    """
    precision = 2.0 ** max(-2, math.floor(math.log2(diameter)) - 5)
    return DIAMETER / (round(diameter / precision) * precision)


def density_at(field: Field, zoom: float) -> Array:
    """Return the density (height, width, 3) of a field's lit part, resized by exactly this zoom."""
    return density_of(field.passing(field.photograph.light_on_grid(zoom)))


@dataclass(frozen=True, eq=False)
class Resampled:
    """A field, its density at any size, and the folder of the networks that judge it.

    `diameter` is that of a usual nucleus, in pixels. A crop has none, unless the user gives it.
    """

    field: Field
    pyramid: Pyramid
    diameter: float | None
    weights: Path

    @classmethod
    def of(cls, field: Field, diameter: float | None, weights: Path = SHIPPED) -> "Resampled":
        photograph = field.photograph
        needed = _FINEST_DIAMETER / diameter if diameter else _MAX_CROP_SIDE / max(photograph.shape)
        zoom = 2.0 ** min(0, math.ceil(math.log2(needed) - 0.2))  # halving is quick, and keeps a tile on the grid
        top, left = (part.start for part in photograph.box)
        return cls(field, Pyramid.of(density_at(field, zoom), zoom, photograph.shape, (top, left)), diameter, weights)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the whole image."""
        return self.field.photograph.rgb.shape[:2]
