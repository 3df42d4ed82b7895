"""Stain is the departure from this field's own red-cell colour at the same density, which copes with colour casts."""

from dataclasses import dataclass

import cv2
import numpy as np

from ....core.arrays import Array
from ...imaging.objects import gaussian_blur
from .field import Field

# Azure absorbs red, so it looks blue; chromatin absorbs green, so it looks purple.
_TINTS = np.array([[1, 0, -1], [-0.5, 1, -0.5]], np.float32)


@dataclass(frozen=True, eq=False)
class Stain:
    """Maps, in units of a typical cell's density.

    Attributes
    ----------
    blue, purple
        How much more of each tint a pixel has than a red cell as dense as it.
    dots, holes
        The response to small round spots, darker or paler than all around them. Edges and rims give none.
    amount
        All kinds of stain together.
    """

    blue: Array
    purple: Array
    dots: Array
    holes: Array
    amount: Array


def stain_of(field: Field, cells: Array) -> Stain:
    density = gaussian_blur(field.density, 1)
    inside = np.flatnonzero(cells > 0)
    inside = inside[:: 1 + len(inside) // 12_000]
    blue, purple = (
        _departure(gaussian_blur(cv2.transform(field.colour, tint[None]), 1), density, inside) for tint in _TINTS
    )
    dots, holes = spots_of(gaussian_blur(field.density, 1.3))
    tint = cv2.magnitude(np.maximum(blue, 0), np.maximum(purple, 0))
    amount = tint + 0.7 * dots + 0.4 * np.maximum(density - 2, 0)
    return Stain(blue, purple, dots, holes, amount)


def _departure(tint: Array, density: Array, inside: Array) -> Array:
    """Red cells' tint is a curve through zero. Beyond their usual densities it goes on as for stacked cells."""
    levels, tints = density.take(inside), tint.take(inside)
    order = np.argsort(levels)
    groups = [group for group in np.array_split(order, 5) if len(group)]
    knots = np.array([0, *(max(np.median(levels[group]), 1e-3) for group in groups)])
    heights = np.array([0, *(np.median(tints[group]) for group in groups)])
    top = min(len(knots) - 1, 4)  # the densest fifth may be white cells and parasites
    knots, heights = knots[: top + 1], heights[: top + 1]
    table = np.interp(np.arange(256) / 32, [*knots, 1e3], [*heights, 1e3 * heights[-1] / (knots[-1] or 1)])
    return tint - cv2.LUT(cv2.convertScaleAbs(np.maximum(density, 0), alpha=32), table.astype(np.float32))


def spots_of(smooth: Array) -> tuple[Array, Array]:
    """The weaker curvature, where both curve the same way."""
    yy, xx, xy = (cv2.Sobel(smooth, cv2.CV_32F, dx, 2 - dx, scale=2 if dx != 1 else 4) for dx in (0, 2, 1))
    mean, spread = cv2.add(xx, yy), cv2.magnitude(xx - yy, xy)
    return np.maximum(-mean - spread, 0) * np.float32(0.5), np.maximum(mean - spread, 0) * np.float32(0.5)
