"""The formats of slide scanners that only OpenSlide reads."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.image_file import ImageFile
from ...core.limits import is_large
from .conventions import pixel_size_from
from .stored_array import StoredArray, window_by_box


def read(path: Path) -> ImageFile:
    with _open(path) as slide:
        size = pixel_size_from({axis: (slide.properties.get(f"openslide.mpp-{axis.lower()}"), "µm") for axis in "YX"})
        data, *coarser = (StoredArray(_Level, path, level).as_dask("YXS") for level in range(slide.level_count))
    if is_large(data.shape):
        return ImageFile(data, "YXS", size, tuple(coarser))
    return ImageFile(data.compute(scheduler="threads"), "YXS", size)


def _open(path: Path) -> Any:
    try:
        import openslide
    except ImportError as error:
        raise ValueError("this format needs OpenSlide: pip install 'napari-pixelclust[openslide]'") from error
    return openslide.OpenSlide(path)


class _Level:
    """RGBA, transparent where nothing was scanned."""

    dtype, chunks = np.uint8, (512, 512, 4)

    def __init__(self, path: Path, level: int) -> None:
        self._slide, self._level = _open(path), level
        self.shape = (*self._slide.level_dimensions[level][::-1], 4)

    def __getitem__(self, where: tuple[int | slice, ...]) -> Array:
        return window_by_box(self._box, self.shape, where)

    def _box(self, rows: range, columns: range) -> Array:
        factor = self._slide.level_downsamples[self._level]
        corner = round(columns.start * factor), round(rows.start * factor)
        return np.asarray(self._slide.read_region(corner, self._level, (len(columns), len(rows))))
