"""Cut the windows that the networks look at, and bring their answers back to the image."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ....core.arrays import Array, Floats
from ...imaging.photograph import halved

FLARE = 0.04  # stray light, as a share of the glass's; without it the noise of black pixels would have no bound
_MAX_STEP = 1.5  # pixels of a level to one of a window; above it, linear interpolation would alias
_LEVELS = 5


def density_of(transmitted: Array) -> Array:
    """Return the natural optical density of a float32 share of light. It adds up where cells overlap."""
    return np.asarray(-cv2.log(transmitted * np.float32(1 / (1 + FLARE)) + np.float32(FLARE / (1 + FLARE))))


@dataclass(frozen=True, eq=False)
class Window:
    """A square of `side` pixels. `matrix` (2, 3) takes its x, y to the image's."""

    matrix: Floats
    side: int

    @classmethod
    def around(cls, centre: Floats, width: float, side: int, angle: float = 0, mirrored: bool = False) -> "Window":
        """Return the window that spans `width` pixels of the image around (y, x), turned by `angle` radians."""
        cos, sin, sign = width / side * math.cos(angle), width / side * math.sin(angle), -1 if mirrored else 1
        middle = (side - 1) / 2
        rows = [
            [sign * cos, -sin, centre[1] - middle * (sign * cos - sin)],
            [sign * sin, cos, centre[0] - middle * (sign * sin + cos)],
        ]
        return cls(np.array(rows), side)

    @property
    def step(self) -> float:
        """The image's pixels to one of the window's."""
        (a, b, _), (c, d, _) = self.matrix.tolist()
        return math.sqrt(abs(a * d - b * c))

    def to_image(self, points: Floats) -> Floats:
        """Convert points (n, 2) of y, x from the window's pixels to the image's."""
        return np.asarray(points @ self.matrix[::-1, 1::-1].T + self.matrix[::-1, 2])

    def from_image(self, points: Floats) -> Floats:
        """Convert points (n, 2) of y, x from the image's pixels to the window's."""
        inverse = cv2.invertAffineTransform(self.matrix)
        return np.asarray(points @ inverse[::-1, 1::-1].T + inverse[::-1, 2])

    def cut(self, image: Array, zoom: float = 1, corner: tuple[int, int] = (0, 0), extend: bool = False) -> Array:
        """Sample a copy of the image that starts at `corner` (y, x) and is resized by `zoom`.

        Beyond its edge lie zeros, or with `extend` the edge's own pixels.
        """
        matrix = self.matrix * zoom
        matrix[0, 2] += (0.5 - corner[1]) * zoom - 0.5
        matrix[1, 2] += (0.5 - corner[0]) * zoom - 0.5
        border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, (self.side, self.side), flags=flags, borderMode=border)

    def outside(self, shape: tuple[int, ...], corner: tuple[int, int] = (0, 0)) -> Array:
        """Return 1 where the window lies beyond an image of this shape, and 0 within it, as float32."""
        top, left = corner[0] - 0.5, corner[1] - 0.5
        bottom, right = top + shape[0], left + shape[1]
        corners = self.from_image(np.array([(top, left), (top, right), (bottom, right), (bottom, left)]))
        outside = np.ones((self.side, self.side), np.float32)
        return cv2.fillConvexPoly(outside, (corners[:, ::-1] * 16).round().astype(np.int32), [0], shift=4)


@dataclass(frozen=True, eq=False)
class Pyramid:
    """The density (height, width, 3) of a box of an image, resized by `zoom` and then halved again and again.

    The box has this `shape` and starts at `corner`, both in the image's pixels.
    """

    levels: tuple[Array, ...]
    zoom: float
    shape: tuple[int, ...]
    corner: tuple[int, int] = (0, 0)

    @classmethod
    def of(cls, density: Array, zoom: float, shape: tuple[int, ...], corner: tuple[int, int] = (0, 0)) -> "Pyramid":
        levels = [density]
        while len(levels) < _LEVELS and min(levels[-1].shape[:2]) >= 4:
            levels.append(halved(levels[-1]))
        return cls(tuple(levels), zoom, shape[:2], corner)

    def cut(self, window: Window, extend: bool = False) -> Array:
        """Return the density (side, side, 3) in a window. Beyond the image lies glass, or with `extend` its edge."""
        level = min(max(math.ceil(math.log2(window.step * self.zoom / _MAX_STEP)), 0), len(self.levels) - 1)
        return window.cut(self.levels[level], self.zoom / 2**level, self.corner, extend)
