"""A photograph of a smear: which part of it shows the slide, and that part at any size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Array, Floats
from ...core.errors import InputError
from ...pixels.inputs import as_pixels
from ...pixels.source import Pixels
from .illumination import greatest_channel

Box = tuple[slice, slice]

_THUMBNAIL_PIXELS, _OVERVIEW_PIXELS = 60_000, 400_000
_SURROUND = 0.22  # of the glass's brightness, in the brightest channel


@dataclass(frozen=True, eq=False)
class Photograph:
    """RGB pixels, and the part of them that is lit.

    Attributes
    ----------
    rgb
        uint8, uint16 or float32, with black where a pixel is transparent or not finite.
    glass
        The brightness of the brightest areas, in the units of `rgb`.
    box
        Around the lit part: the whole image, unless it has a border or a black surround.
    """

    rgb: Array
    glass: float
    box: Box

    @classmethod
    def of(cls, image: Any, needs_colour: bool = True) -> "Photograph":
        """Read an image's pixels, and find their lit part. A `Photograph` is taken as it is."""
        if isinstance(image, Photograph):
            photograph = image
        else:
            rgb = colour_pixels(image, needs_colour)
            photograph = cls.within(rgb, np.s_[0 : rgb.shape[0], 0 : rgb.shape[1]])
        if needs_colour:
            red, green, blue = cv2.split(_thumbnail(photograph.rgb[photograph.box]))
            tint = max(np.abs(red - green).max(), np.abs(blue - green).max())
            if tint <= 0.005 * photograph.glass < np.ptp(green) / 20:
                raise InputError("The image is grey in all three channels. Colour is needed to tell the stains apart.")
        return photograph

    @classmethod
    def within(cls, rgb: Array, box: Box) -> "Photograph":
        """Find the glass's brightness and the lit part within a box of `colour_pixels`."""
        brightness, step = greatest_channel(_thumbnail(rgb[box])), _thumbnail_step(rgb[box])
        if not len(seen := brightness[brightness > 0]):
            return cls(rgb, 1.0, box)
        glass = float(np.percentile(seen, 99))
        lit = brightness > _SURROUND * glass
        lines = np.flatnonzero(lit.any(axis=1)), np.flatnonzero(lit.any(axis=0))
        y, x = (
            slice(own.start + max(0, (line[0] - 1) * step), min(own.stop, own.start + (line[-1] + 2) * step))
            for own, line in zip(box, lines, strict=True)
        )
        return cls(rgb, glass, (y, x))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the lit part."""
        return self.rgb[self.box].shape[:2]

    def part(self, box: Box) -> "Photograph":
        """The same with a box that is given in pixels of the present one."""
        y, x = (slice(own.start + new.start, own.start + new.stop) for own, new in zip(self.box, box, strict=True))
        return replace(self, box=(y, x))

    def window(self, side: int, centre: tuple[float, float] = (0.5, 0.5)) -> "Photograph":
        """A part of at most this side, around a place given in fractions of the present box."""
        sides = np.minimum(self.shape, side)
        top, left = np.clip(np.multiply(centre, self.shape) - side / 2, 0, self.shape - sides).astype(int)
        return self.part((slice(top, top + sides[0]), slice(left, left + sides[1])))

    def overview(self) -> "Photograph":
        """The lit part, halved until it is of a usual field's size."""
        rgb = halved(self.rgb[self.box], overview_halvings(math.prod(self.shape)))
        return Photograph(rgb, self.glass, np.s_[0 : rgb.shape[0], 0 : rgb.shape[1]])

    def light(self, zoom: float) -> Array:
        """The lit part in float32, with the glass near 1."""
        size = [max(2, round(side * zoom)) for side in self.shape[::-1]]
        rgb = self.rgb[self.box]
        while min(rgb.shape[1] / size[0], rgb.shape[0] / size[1]) >= 3:  # halving is many times faster than any ratio
            rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
        return self._scaled(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC))

    def light_on_grid(self, zoom: float) -> Array:
        """`light` at exactly this zoom, so that no pixel depends on where the image ends."""
        if min(self.shape) * zoom < 4:
            return self.light(zoom)
        halvings = max(0, math.floor(math.log2(1 / (1.5 * zoom))))
        rgb, zoom = halved(self.rgb[self.box], halvings), zoom * 2**halvings
        kind = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        return self._scaled(cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=kind))

    def _scaled(self, rgb: Array) -> Array:
        return np.multiply(rgb, np.float32(1 / self.glass), dtype=np.float32)

    def resized(self, zoom: float) -> tuple[Array, Array]:
        """Give `light`, and the mask of its lit pixels."""
        light = self.light(zoom)
        return light, ~_black_surround(light)

    @property
    def corner(self) -> Floats:
        """Of the lit part, in the whole image."""
        return np.array([part.start for part in self.box], float)

    def full_size(self, labels: Array, zoom: float | None = None) -> Array:
        """Labels of the resized lit part, on the pixels of the whole image. Give the `zoom` of `light_on_grid`."""
        labels = labels.astype(np.int32 if labels.max() > 65535 else np.min_scalar_type(labels.max()))
        out = np.zeros(self.rgb.shape[:2], labels.dtype)
        if zoom:
            rows, columns = (((np.arange(side) + 0.5) * zoom).astype(int) for side in self.shape)
            out[self.box] = labels.take(columns, axis=1, mode="clip").take(rows, axis=0, mode="clip")
        else:
            out[self.box] = cv2.resize(labels, self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return out


def _thumbnail_step(rgb: Array) -> int:
    return max(1, math.isqrt(rgb.shape[0] * rgb.shape[1] // _THUMBNAIL_PIXELS))


def _thumbnail(rgb: Array) -> Array:
    step = _thumbnail_step(rgb)
    return rgb[::step, ::step].astype(np.float32)


def overview_halvings(pixels: int) -> int:
    return min(8, int(math.log(max(1, pixels / _OVERVIEW_PIXELS), 4)))


def halved(image: Array, times: int = 1) -> Array:
    """Means of two by two pixels. An odd row or column is dropped, or the grid would depend on where the image ends."""
    for _ in range(times):
        height, width = (max(1, side // 2) for side in image.shape[:2])
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return image


def stretched(small: Array, corner: Floats, sides: Floats, shape: Sequence[int]) -> Array:
    """The part of a map that has this corner and these sides, which need not be whole pixels, at this shape."""
    step = sides / shape
    start = corner + step / 2 - 0.5
    matrix = np.array([[step[1], 0, start[1]], [0, step[0], start[0]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(small, matrix, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def blackened(pixels: Pixels) -> Array:
    """The plane, with no axis of channels if it is grey, and black where a pixel does not count."""
    values, valid = pixels.read((slice(None),))
    values = (values if valid is None else values * valid[:, None]).reshape(*pixels.shape, -1)
    return values[..., 0] if pixels.channels == 1 else values


def require_channels(channels: int, needs_colour: bool) -> None:
    if channels != 3 and (needs_colour or channels != 1):
        needed = "Colour (RGB) is needed to tell the stains apart" if needs_colour else "Give it as grey or as RGB"
        raise InputError(f"The image has {channels} channel(s). {needed}.")


def colour_pixels(image: Any, needs_colour: bool) -> Array:
    pixels = as_pixels(image)
    require_channels(pixels.channels, needs_colour)
    if len(pixels.shape) != 2:
        raise InputError(f"The image is a stack of shape {pixels.shape}. Give one field at a time.")
    values = blackened(pixels)
    if values.dtype not in (np.uint8, np.uint16):
        values = values.astype(np.float32, copy=False)
        if not (finite := np.isfinite(values)).all():
            values = np.where(finite.all(axis=2, keepdims=True) if values.ndim == 3 else finite, values, 0)
    return values if pixels.channels == 3 else cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)


def _black_surround(light: Array) -> Array:
    """Find the black areas that reach the edge. No stain is that black."""
    brightest = greatest_channel(light)
    black = brightest < _SURROUND
    if not black.any():
        return black
    _, labels = cv2.connectedComponents(black.view(np.uint8))
    surround = black & np.isin(labels, np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
    halo = cv2.dilate(surround.view(np.uint8), np.ones((31, 31), np.uint8)).view(bool)  # its edge may be out of focus
    return np.asarray(halo & (brightest < 2 * _SURROUND))
