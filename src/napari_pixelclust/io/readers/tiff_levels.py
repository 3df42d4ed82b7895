"""One level of a TIFF, opened so that any window of it can be read."""

import itertools
import threading
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...core.arrays import Array
from ...core.boxed_array import BoxedArray
from .tiff_colors import ShownLevel


def open_tiff(path: Path) -> tifffile.TiffFile:
    """Open a TIFF. Of an Aperio slide, tifffile's own rules would take a focal plane on page 2 for the thumbnail."""
    return tifffile.TiffFile(path, is_svs=False)


def is_aperio(file: tifffile.TiffFile) -> bool:
    return file.pages.first.description.startswith("Aperio")


def pyramid_of(file: tifffile.TiffFile, series: Any) -> list[Any]:
    """Return a series' levels from the finest. Those of an Aperio slide are all its tiled pages, at any factors."""
    if not is_aperio(file):
        return list(series.levels)
    tiled = (level for one in file.series for level in one.levels if level.keyframe.is_tiled)
    alike = (level for level in tiled if level.axes == series.axes and len(level.pages) == len(series.pages))
    return [series, *sorted((level for level in alike if level.size < series.size), key=lambda level: -level.size)]


def open_level(path: Path, place: tuple[int, int]) -> ShownLevel:
    """Open a level of a large file. `place` is the number of the series and of the level."""
    file = open_tiff(path)
    pyramid = pyramid_of(file, file.series[place[0]])
    level = pyramid[place[1]]
    stored: Any
    if level.dataoffset is not None and not level.keyframe.is_tiled:
        stored = _Uncompressed(
            path, level.dataoffset, level.shape, level.dtype.newbyteorder(file.byteorder), level.axes
        )
    elif level.axes in ("YX", "YXS") and level.keyframe.parent is file:
        stored = _Plane(level.keyframe)
    else:
        import zarr  # slow to import

        stored = zarr.open(level.aszarr(level=0, maxworkers=2), mode="r")  # with 1, threads share a decoder
    shown = ShownLevel(stored, level, pyramid)
    weakref.finalize(shown, file.close)
    return shown


class _Plane(BoxedArray):
    """One plane, as in the usual slide. tifffile decodes its tiles in the calling thread, faster than Zarr would."""

    def __init__(self, page: Any) -> None:
        self._page, self._lock = page, threading.Lock()
        self.shape, self.dtype, self.chunks = page.shape, page.dtype, page.chunks
        self._decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)

    def box(self, where: tuple[slice, ...]) -> Array:
        page, (height, width), (rows, columns) = self._page, self.chunks[:2], where[:2]
        out = np.empty((rows.stop - rows.start, columns.stop - columns.start, page.samplesperpixel), self.dtype)
        tops, lefts = (
            range(part.start // step * step, part.stop, step) for part, step in ((rows, height), (columns, width))
        )
        for top, left in itertools.product(tops, lefts):
            number = top // height * -(-self.shape[1] // width) + left // width
            y, x = max(top, rows.start), max(left, columns.start)
            place = out[y - rows.start : top + height - rows.start, x - columns.start : left + width - columns.start]
            if page.dataoffsets[number] and page.databytecounts[number]:
                with self._lock:
                    page.parent.filehandle.seek(page.dataoffsets[number])
                    content = page.parent.filehandle.read(page.databytecounts[number])
                if len(content) < page.databytecounts[number]:
                    raise ValueError("it is cut short")
                tile = self._decode(content, number)[0][0]
                place[:] = tile[y - top : rows.stop - top, x - left : columns.stop - left]
            else:  # it was never written
                place[:] = 0
        return out[..., where[2] if self.ndim == 3 else 0]


class _Uncompressed:
    """Raw pixels, perhaps in one strip. They are mapped anew for each read, so that pages do not pile up in memory."""

    def __init__(self, path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any], axes: str) -> None:
        self._path, self._offset, self.shape, self.dtype = path, offset, shape, dtype
        self.chunks = tuple(side if axis in "XS" else 1 for side, axis in zip(shape, axes, strict=True))

    def __getitem__(self, where: Any) -> Array:
        return np.array(np.memmap(self._path, self.dtype, "r", self._offset, self.shape)[where])
