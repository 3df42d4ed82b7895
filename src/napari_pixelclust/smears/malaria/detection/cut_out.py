"""Read one cell that was cut out on black."""

import math

import numpy as np

from ....core.arrays import Array
from ...imaging.illumination import log_light
from ...imaging.objects import erode
from ...imaging.photograph import Photograph
from .field import DIAMETER, Field

TYPICAL_CELL = np.array([0.06, 0.13, 0.11], np.float32)  # optical density


def cut_out_density(density: Array, inside: Array) -> Array:
    """Shift optical density (h, w, 3) so that the cell's median is a typical cell's, and clear all around it."""
    return np.asarray((density + (TYPICAL_CELL - np.median(density[inside], axis=0))) * inside[..., None])


def cut_out_field(photograph: Photograph) -> tuple[Field, float] | None:
    """Return the cell and its diameter, or None if it is not on black. With no glass, a typical cell stands in."""
    area = photograph.resized(min(1, 200 / max(photograph.shape)))[1].mean() * math.prod(photograph.shape)
    if not 0 < area < 0.98 * math.prod(photograph.rgb.shape[:2]):
        return None
    diameter = 2 * math.sqrt(area / math.pi)
    light, lit = photograph.resized(DIAMETER / diameter)
    inner = erode(lit, 1)  # the cut's edge is blended with black
    if not inner.any():
        return None
    typical = float(TYPICAL_CELL.mean())
    colour = cut_out_density(-log_light(light), inner) / np.float32(typical)
    return Field(colour, colour.mean(axis=2), lit, 0.5, typical), diameter
