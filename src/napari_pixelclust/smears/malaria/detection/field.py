"""Bring a photograph to a standard form: optical density, at a size where a red cell is `DIAMETER` pixels across."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....core.arrays import Array
from ...imaging.illumination import glass_level, grey_of, log_light, optical_density, split_from_glass
from ...imaging.objects import erode
from ...imaging.photograph import Photograph

DIAMETER = 44
CELL_AREA = math.pi * DIAMETER**2 / 4
MIN_DIAMETER, MAX_DIAMETER = 16, 250
SOFT_EDGE = 3  # pixels beside a black surround that count as part of it


@dataclass(frozen=True, eq=False)
class Field:
    """Optical densities, 0 outside the lit part.

    Attributes
    ----------
    colour
        Of red, green and blue, relative to `typical`.
    density
        Their mean.
    lit
        Where there is no black surround.
    threshold
        The `density` that parts glass from cells.
    typical
        The optical density of a typical cell; 0 if nothing is stained.
    """

    colour: Array
    density: Array
    lit: Array
    threshold: float
    typical: float


class Standards(NamedTuple):
    """What a field is judged by: a map of `glass_level`, and the densities of `split_from_glass`."""

    glass: Array
    threshold: float
    typical: float

    @classmethod
    def of(cls, logs: Array, lit: Array, method: str) -> "Standards":
        glass, step = glass_level(logs, lit), max(1, math.isqrt(lit.size // 30_000))
        density = grey_of(optical_density(logs, glass))
        return cls(glass, *split_from_glass(density[::step, ::step][lit[::step, ::step]], method))


def logs_at(photograph: Photograph, zoom: float) -> tuple[Array, Array]:
    """Return the `log_light` (h, w, 3) at this size, and its lit pixels (h, w)."""
    light, lit = photograph.resized(zoom)
    return log_light(light), lit if lit.all() else erode(lit, SOFT_EDGE)


def field_at(photograph: Photograph, zoom: float, method: str, standards: Standards | None = None) -> Field:
    """Resize a photograph and turn it into optical density, by default by its own standards."""
    logs, lit = logs_at(photograph, zoom)
    glass, threshold, typical = standards or Standards.of(logs, lit, method)
    colour = optical_density(logs, glass)
    colour[~lit] = 0
    colour *= np.float32(1 / (typical or 1))
    return Field(colour, grey_of(colour), lit, threshold / (typical or 1), typical)
