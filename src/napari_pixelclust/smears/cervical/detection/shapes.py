"""A network's answer on one nucleus or cell, and its pixels in the image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ....core.arrays import Array, Floats
from ...imaging.outlines import trace
from .windows import Window

CERTAINLY_NOT = -6.0  # in log odds


@dataclass(frozen=True, eq=False)
class Shape:
    """One object without holes, as log odds (side, side) in a window. Lengths are in the image's pixels.

    Attributes
    ----------
    centre, diameter
        Its centroid (y, x), and the diameter of the circle of equal area.
    doubt
        The expected number of wrongly judged pixels, over its area.
    """

    window: Window
    log_odds: Array
    centre: Floats
    diameter: float
    doubt: float

    @classmethod
    def of(cls, window: Window, log_odds: Array, seed: Floats | None = None) -> "Shape":
        """Keep the part at or nearest to `seed` (y, x in the image), or else the largest.

        If no pixel has even odds, the likeliest ones stand in, so that a shape always has pixels.
        """
        wrong = float((1 / (1 + np.exp(np.abs(log_odds).clip(max=30)))).sum())
        log_odds = log_odds - np.float32(min(0, log_odds.max() - 1))
        parts = cv2.findContours((log_odds > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if seed is None or len(parts) == 1:
            part = max(parts, key=cv2.contourArea)
        else:
            y, x = window.from_image(seed).tolist()
            part = max(parts, key=lambda part: cv2.pointPolygonTest(part, (x, y), measureDist=True))
        mask = cv2.fillPoly(np.zeros(log_odds.shape, np.uint8), [part], [1])
        moments = cv2.moments(mask, binaryImage=True)
        area = moments["m00"]
        centre = window.to_image(np.array([moments["m01"], moments["m10"]]) / area)
        size = np.abs(log_odds)
        return cls(
            window, np.where(mask, size, -size), centre, 2 * window.step * math.sqrt(area / math.pi), wrong / area
        )

    def with_log_odds(self, log_odds: Array) -> "Shape":
        """Return the shape with its edge moved. It keeps the network's doubt."""
        return replace(Shape.of(self.window, log_odds), doubt=self.doubt)

    def outline(self) -> Floats:
        """Return its outline (n, 2) of y, x in the image."""
        return self.window.to_image(trace(self.log_odds)).round(2)

    def bounds(self) -> Floats:
        """Return the least and the greatest y, x of its box, as (2, 2)."""
        left, top, width, height = cv2.boundingRect((self.log_odds > 0).view(np.uint8))
        rows, columns = (top - 1, top + height), (left - 1, left + width)
        corners = self.window.to_image(np.array([(y, x) for y in rows for x in columns], float))
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def dice(self, other: "Shape") -> float:
        """Return the Dice overlap with a shape in another window."""
        matrix = cv2.invertAffineTransform(self.window.matrix) @ np.vstack([other.window.matrix, [0, 0, 1]])
        theirs = cv2.warpAffine(other.log_odds, matrix, self.log_odds.shape, borderValue=[CERTAINLY_NOT])
        shared = np.count_nonzero((theirs > 0) & (self.log_odds > 0)) * self.window.step**2
        return min(1.0, 8 / math.pi * shared / (self.diameter**2 + other.diameter**2))

    def in_image(self, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], Array]:
        """Return its box in an image of this shape, never empty, and its log odds on that box's pixels."""
        least, greatest = self.bounds()
        top, left = np.floor(least).clip(0, np.subtract(shape[:2], 1)).astype(int).tolist()
        bottom, right = (np.ceil(greatest) + 1).clip((top + 1, left + 1), shape[:2]).astype(int).tolist()
        matrix = self.window.matrix - [[0, 0, left], [0, 0, top]]
        log_odds = cv2.warpAffine(self.log_odds, matrix, (right - left, bottom - top), borderValue=[CERTAINLY_NOT])
        return np.s_[top:bottom, left:right], log_odds


def places_of(shapes: Sequence[Shape]) -> Floats:
    """Return (n, 3): the y, x and diameter of each shape."""
    return np.reshape([(*shape.centre, shape.diameter) for shape in shapes], (-1, 3))
