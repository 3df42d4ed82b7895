"""The formats of slide scanners that only OpenSlide reads."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.image_file import ImageFile
from ...core.limits import is_large
from .conventions import pixel_size_from
from .stored_array import StoredArray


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
        rows, columns = (np.arange(side)[part] for side, part in zip(self.shape[:2], where, strict=False))
        if not rows.size or not columns.size:
            return np.asarray(np.broadcast_to(np.uint8(0), self.shape)[where])
        top, left, factor = int(rows.min()), int(columns.min()), self._slide.level_downsamples[self._level]
        size = int(columns.max()) + 1 - left, int(rows.max()) + 1 - top
        region = np.asarray(self._slide.read_region((round(left * factor), round(top * factor)), self._level, size))
        steps = (slice(None, None, part.step) if isinstance(part, slice) else 0 for part in where[:2])
        return np.asarray(region[(*steps, *where[2:])])
