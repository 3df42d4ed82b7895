"""Bring a photograph to a standard form: optical density, at a size where a red cell is `DIAMETER` pixels across."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....core.arrays import Array
from ...imaging.illumination import glass_level, grey_of, log_light, optical_density, split_from_glass
from ...imaging.objects import erode, gaussian_blur
from ...imaging.photograph import Photograph
from .circles import common_radius, edges_of

DIAMETER = 44
CELL_AREA = math.pi * DIAMETER**2 / 4
MIN_DIAMETER, MAX_DIAMETER = 25, 200
SOFT_EDGE = 3  # pixels beside a black surround that count as part of it

_PREVIEW_PIXELS = 130_000
_TYPICAL_CELL, _TYPICAL_DENSITY = np.array([0.6, 1.3, 1.1], np.float32), 0.1


@dataclass(frozen=True, eq=False)
class Field:
    """Optical densities, 0 outside the lit part.

    Attributes
    ----------
    colour
        Of red, green and blue, relative to `typical`.
    density
        Their mean.
    lit, marks
        Where there is no black surround, and where a scale bar was painted over.
    threshold
        The `density` that parts glass from cells.
    typical
        The optical density of a typical cell; 0 if nothing is stained.
    """

    colour: Array
    density: Array
    lit: Array
    marks: Array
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


def logs_at(photograph: Photograph, zoom: float) -> tuple[Array, Array, Array]:
    """The `log_light` at this size, its lit pixels, and its scale bars."""
    light, lit, marks = photograph.resized(zoom)
    return log_light(light), lit if lit.all() else erode(lit, SOFT_EDGE), marks


def field_at(photograph: Photograph, zoom: float, method: str, standards: Standards | None = None) -> Field:
    """By default it is judged by its own standards."""
    logs, lit, marks = logs_at(photograph, zoom)
    glass, threshold, typical = standards or Standards.of(logs, lit, method)
    colour = optical_density(logs, glass)
    colour[~lit] = 0
    scale = np.float32(1 / (typical or 1))
    return Field(colour * scale, grey_of(colour) * scale, lit, marks, threshold * float(scale), typical)


def single_cell_field(photograph: Photograph) -> tuple[Field, float] | None:
    """For a cell that is cut out on black, with its diameter. There is no glass, so a usual red cell stands in."""
    area = photograph.resized(min(1, 200 / max(photograph.shape)))[1].mean() * math.prod(photograph.shape)
    if not 0 < area < 0.98 * math.prod(photograph.rgb.shape[:2]):
        return None
    diameter = 2 * math.sqrt(area / math.pi)
    light, lit, marks = photograph.resized(DIAMETER / diameter)
    inner = erode(lit, 1)  # the cut's edge is blended with black
    if not inner.any():
        return None
    logs, weight = log_light(light), inner.astype(np.float32)
    usual = np.median(logs[inner], axis=0)
    outside = gaussian_blur((logs - usual) * weight[..., None], 1.5) / (gaussian_blur(weight, 1.5) + 1e-3)[..., None]
    colour = _TYPICAL_CELL - np.where(inner[..., None], logs - usual, outside) / np.float32(_TYPICAL_DENSITY)
    return Field(colour, grey_of(colour), lit, marks, 0.5, _TYPICAL_DENSITY), diameter


def find_diameter(photograph: Photograph, method: str) -> float | None:
    """Of a red cell, in the photograph's pixels; None if nothing is stained."""
    zoom = min(1, math.sqrt(_PREVIEW_PIXELS / math.prod(photograph.shape)))
    field = field_at(photograph, zoom, method)
    if not field.typical:
        return None
    edges, least = edges_of(field.density, erode(field.lit, 2)), 0.4 * MIN_DIAMETER * zoom
    radius = common_radius(edges, field.lit.shape, max(2, least), max(8, 0.65 * MAX_DIAMETER * zoom))
    if radius < 4.5 and zoom < 0.3:  # too small in the preview to be sure of
        return find_diameter(photograph.window(int(max(photograph.shape) / 2.5)), method) or 2 * radius / zoom
    return 2 * radius / zoom
