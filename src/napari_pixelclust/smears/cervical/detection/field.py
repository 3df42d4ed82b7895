"""A Pap smear with its lighting undone, at any size."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ....core.arrays import Array
from ...imaging.illumination import glass_level, log_light
from ...imaging.objects import dilate, erode, gaussian_blur, label_components
from ...imaging.photograph import Photograph, stretched

_MAP_PIXELS, _CROP_MAP_PIXELS = 48_000, 4_000
_DARKEST = 0.004  # one step of an 8-bit image
_BLACK, _UNSCANNED = 0.12, 0.02  # of the glass's brightness
_LARGEST_BLACK = 150  # in squares of half a nucleus


@dataclass(frozen=True, eq=False)
class Field:
    """A photograph, and small maps of its glass's brightness and of where it has no black surround."""

    photograph: Photograph
    glass: Array
    lit: Array

    @classmethod
    def of(cls, image: Any, single_cell: bool = False) -> "Field":
        photograph = Photograph.of(image, needs_colour=False)
        pixels = _CROP_MAP_PIXELS if single_cell else _MAP_PIXELS
        overview = photograph.overview()
        light = overview.light(min(1, math.sqrt(pixels / math.prod(overview.shape))))
        lit = _lit(light)
        if single_cell:  # a crop has too little glass to fit a surface to, or none, so its palest colour stands in
            return cls(photograph, np.percentile(light, 99, axis=(0, 1), keepdims=True).clip(0.01), lit)
        glass = 10 ** glass_level(log_light(light), lit)
        # Beside a sheet of cells the surface can swing above any glass, which would then pass for pale cytoplasm.
        reach = np.ones((2 * (max(glass.shape) // 4) + 1,) * 2, np.uint8)
        palest = cv2.dilate(cv2.resize(gaussian_blur(light, 1.5), glass.shape[1::-1]), reach)
        return cls(photograph, np.clip(palest, 0.88 * glass, glass), lit)

    @classmethod
    def of_tile(cls, photograph: Photograph, glass: Array, lit: Array, diameter: float) -> "Field":
        """With its region's maps. Black that is far larger than a nucleus was not scanned, wherever it lies."""
        black, areas = label_components(photograph.light(min(1, 2 / diameter)).max(axis=2) < _UNSCANNED)
        areas[0] = 0
        unscanned = dilate((areas > _LARGEST_BLACK).take(black), 1.5).view(np.uint8)
        return cls(photograph, glass, lit & (cv2.resize(unscanned, lit.shape[::-1]) == 0))

    def transmitted(self, zoom: float, window: Photograph | None = None) -> Array:
        """The share of red, green and blue light that passes, and 1 in a black surround."""
        return self.passing((window or self.photograph).light(zoom), window)

    def passing(self, light: Array, window: Photograph | None = None) -> Array:
        """`transmitted`, for the `light` of the photograph or of a window of it."""
        window = window or self.photograph
        passing = cv2.divide(light, self._stretched(self.glass, window, light))
        if not self.lit.all():
            passing[self._stretched(self.lit.astype(np.float32), window, light) < 0.999] = 1
        return np.maximum(passing, 0)

    def optical_density_at(self, y: Array, x: Array) -> Array:
        """Of these pixels of the whole image: the mean of red, green and blue."""
        photograph = self.photograph
        rows, columns = (
            ((places - part.start) * side // length).clip(0, side - 1)
            for places, part, side, length in zip(
                (y, x), photograph.box, self.glass.shape, photograph.shape, strict=False
            )
        )
        passing = photograph.rgb[y, x] / (self.glass[rows, columns] * np.float32(photograph.glass))
        return np.asarray(-np.log10(passing.clip(_DARKEST)) @ np.full(3, 1 / 3, np.float32), np.float32)

    def outside(self) -> Array:
        """The pixels of the whole image that are on its edge, or in or beside a black surround."""
        outside = np.ones(self.photograph.rgb.shape[:2], bool)
        box = outside[self.photograph.box]
        lit = erode(self.lit, 1).view(np.uint8)
        box[1:-1, 1:-1] = not lit.all() and cv2.resize(lit, box.shape[::-1])[1:-1, 1:-1] == 0
        return outside

    def _stretched(self, small: Array, window: Photograph, like: Array) -> Array:
        scale = np.divide(small.shape[:2], self.photograph.shape)
        corner = [part.start - whole.start for part, whole in zip(window.box, self.photograph.box, strict=True)]
        return stretched(small, scale * corner, scale * window.shape, like.shape[:2])


def _lit(light: Array) -> Array:
    """A nucleus can be as black as a surround, but it does not run along the edge."""
    brightest = light.max(axis=2)
    black, _ = label_components(brightest < _BLACK)
    rim = np.concatenate([black[0], black[-1], black[:, 0], black[:, -1]])
    is_surround = np.bincount(rim, minlength=black.max() + 1) > 0.09 * len(rim)
    is_surround[0] = False
    surround = is_surround.take(black)
    return erode(~(dilate(surround, 8) & (brightest < 3 * _BLACK)), 1) if surround.any() else ~surround
