"""Paint stain on an imaginary slide, and photograph it."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Floats

Window = tuple[slice, slice]


class SyntheticSmear(NamedTuple):
    """An 8-bit RGB image, the true class of each pixel, and the true cell that it belongs to (0 for none)."""

    image: Array
    classes: Array
    cells: Array


class Blob(NamedTuple):
    """A part of the slide, and there each pixel's distance from a shape's middle, with 1 on its outline."""

    window: Window
    radius: Floats

    @property
    def inside(self) -> Array:
        return self.radius < 1


class Slide:
    """A canvas of optical densities, which add where stains overlap (Beer and Lambert). Lengths are in pixels."""

    def __init__(self, shape: tuple[int, int], seed: int) -> None:
        self.shape = shape
        self.random = np.random.default_rng(seed)
        self.density = np.zeros((*shape, 3))
        self.classes, self.cells = np.zeros(shape, np.uint8), np.zeros(shape, np.int32)

    def places(self, count: int, apart: float, margin: float = 0) -> Floats:
        """Draw up to `count` random positions, as rows of (y, x), that are at least `apart` from each other."""
        placed = np.empty((0, 2))
        for place in self.random.uniform(margin, np.subtract(self.shape, margin), (30 * count, 2)):
            if len(placed) < count and (np.hypot(*(placed - place).T) >= apart).all():
                placed = np.vstack([placed, place])
        return placed

    def near(self, place: Floats, distance: float) -> Floats:
        """Draw a position (y, x) at this distance from `place`."""
        angle = self.random.uniform(0, 2 * np.pi)
        return np.asarray(place + distance * np.array([np.sin(angle), np.cos(angle)]))

    def blob(self, place: Floats, radius: float, roughness: float, corners: int = 0) -> Blob:
        """Draw an ellipse, or a polygon with so many `corners`, with a wavy outline."""
        rows, columns = (
            slice(*np.clip([middle - 1.8 * radius, middle + 1.8 * radius + 1], 0, side).astype(int))
            for middle, side in zip(place, self.shape, strict=True)
        )
        y, x = np.ogrid[rows, columns]
        angle = np.arctan2(y - place[0], x - place[1]) + self.random.uniform(0, 2 * np.pi)
        outline = np.ones(angle.shape)
        for lobes in range(2, 9):
            outline += roughness * self.random.normal() / lobes * np.cos(lobes * angle + self.random.uniform(0, 7))
        if corners:
            sector = 2 * np.pi / corners
            outline *= np.cos(sector / 2) / np.cos((angle + 0.25 * np.sin(2 * angle)) % sector - sector / 2)
        return Blob((rows, columns), np.hypot(y - place[0], x - place[1]) / (radius * outline))

    def texture(self, blob: Blob, sigma: float | tuple[float, float]) -> Floats:
        """Draw smooth noise of unit spread over a blob's window."""
        noise = ndimage.gaussian_filter(self.random.normal(size=blob.radius.shape), sigma)
        return noise / (noise.std() or 1) if noise.size else noise

    def stain(self, blob: Blob, density: tuple[float, ...], amount: Floats | float, kind: int, cell: int = 0) -> None:
        """Add an RGB `density` inside the blob, and record the truth. A higher class shows through a lower one."""
        self.density[blob.window] += (np.maximum(amount, 0) * blob.inside)[..., None] * density
        self.classes[blob.window] = np.maximum(self.classes[blob.window], kind * blob.inside)
        if cell:
            self.cells[blob.window][blob.inside] = cell

    def photograph(self, lamp: tuple[int, int, int], blur: float, noise: float = 1.5) -> SyntheticSmear:
        """Render the slide under a `lamp` of this RGB colour, with a soft lens, some vignetting and sensor noise."""
        y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in self.shape), indexing="ij")
        light = (1 - 0.025 * (y * y + (x - 0.2) ** 2))[..., None] * lamp
        image = ndimage.gaussian_filter(light * 10**-self.density, (blur, blur, 0))
        image += self.random.normal(0, noise, image.shape)
        return SyntheticSmear(image.round().clip(0, 255).astype(np.uint8), self.classes, self.cells)
