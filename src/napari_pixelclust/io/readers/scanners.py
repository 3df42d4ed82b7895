"""Slides as OpenSlide reads them: RGBA, transparent where nothing was scanned, and cut to their bounds."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import openslide
import tifffile

from ...core.arrays import Array
from ...core.boxed_array import BoxedArray
from ...core.errors import ForeignFormatError
from ...core.image_file import MICROMETER, ImageFile, Placement
from ...core.limits import is_large
from ...core.notes import warning
from .conventions import pixel_size_from
from .stored_array import StoredArray

_PLANE_COUNTS = ("hamamatsu.NoLayers", "zeiss.Information.Image.SizeZ")


def vendor_of(path: Path) -> str | None:
    return openslide.OpenSlide.detect_format(path)


def read(path: Path) -> ImageFile:
    try:
        slide = openslide.OpenSlide(path)
    except openslide.OpenSlideError as error:
        raise ForeignFormatError(f"it is damaged, or no slide of a kind that OpenSlide reads ({error})") from error
    with slide:
        size = pixel_size_from({axis: (slide.properties.get(f"openslide.mpp-{axis.lower()}"), "µm") for axis in "YX"})
        data, *coarser = (StoredArray(_Level, path, level).as_dask("YXS") for level in range(slide.level_count))
        planes, corner = _count_planes(path, slide.properties), dict(zip("YX", _bounds(slide)[0], strict=True))
    text = f"The slide has {planes} focal planes, and only the one that OpenSlide shows was read."
    notes = (warning("planes_not_read", text),) * (planes > 1)
    placements = {
        axis: Placement(size[axis], start * size[axis], MICROMETER) if size else Placement(offset=start)
        for axis, start in corner.items()
        if start
    }
    if not is_large(data.shape):
        data, coarser = data.compute(scheduler="threads"), []
    return ImageFile(data, "YXS", size, tuple(coarser), notes, placements)


def _bounds(slide: openslide.OpenSlide) -> tuple[list[int], list[int]]:
    """Return the corner and the sides of the scanned part, as rows and columns. QuPath counts from that corner."""
    stated = [slide.properties.get(f"openslide.bounds-{name}") for name in ("y", "x", "height", "width")]
    if None in stated:
        return [0, 0], list(slide.dimensions[::-1])
    values = [int(value or 0) for value in stated]
    return values[:2], values[2:]


def _count_planes(path: Path, properties: Mapping[str, str]) -> int:
    """Count the focal planes, by what the vendor states and by the pages of a format that is built on TIFF."""
    names = (name for name, value in properties.items() if value == "Microscope focus level")  # of MIRAX
    counts = [properties.get(name, "") for name in (*_PLANE_COUNTS, *(name.replace("NAME", "COUNT") for name in names))]
    planes = max([1, *(int(count) for count in counts if count.strip().isdecimal())])
    with suppress(Exception), tifffile.TiffFile(path, is_svs=False) as file:  # OpenSlide has opened it, whatever it is
        sizes = max(file.series, key=lambda series: series.keyframe.size).sizes
        return max(planes, int(sizes.get("depth", 1) * sizes.get("sequence", 1)))
    return planes


class _Level(BoxedArray):
    def __init__(self, path: Path, level: int) -> None:
        self._slide, self._level = openslide.OpenSlide(path), level
        self._corner, sides = _bounds(self._slide)
        self._factor = self._slide.level_downsamples[level]
        scales = np.divide(self._slide.level_dimensions[level], self._slide.dimensions)[::-1]
        self.shape = (*(math.ceil(round(side * scale, 6)) for side, scale in zip(sides, scales, strict=True)), 4)
        self.dtype, self.chunks = np.dtype(np.uint8), (512, 512, 4)

    def box(self, where: tuple[slice, ...]) -> Array:
        rows, columns, samples = where
        y, x = (start + round(part.start * self._factor) for start, part in zip(self._corner, where, strict=False))
        size = columns.stop - columns.start, rows.stop - rows.start
        return np.asarray(self._slide.read_region((x, y), self._level, size))[..., samples]
