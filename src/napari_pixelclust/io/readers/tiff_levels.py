"""One level of a large TIFF, opened so that any window of it can be read."""

import itertools
import threading
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...core.arrays import Array
from .stored_array import window_by_box


def open_level(path: Path, place: tuple[int, int]) -> Any:
    """`place` is the number of the series and of the level."""
    file = tifffile.TiffFile(path)
    series = file.series[place[0]]
    level = series.levels[place[1]]
    array: Any
    if level.dataoffset is not None and not level.keyframe.is_tiled:
        array = _Uncompressed(path, level.dataoffset, level.shape, level.dtype.newbyteorder(file.byteorder), level.axes)
    elif level.axes in ("YX", "YXS") and level.keyframe.parent is file:
        array = _Plane(level.keyframe)
    else:
        import zarr  # slow to import

        array = zarr.open(series.aszarr(level=place[1], maxworkers=2), mode="r")  # with 1, threads share a decoder
    weakref.finalize(array, file.close)
    return array


class _Plane:
    """The usual slide. tifffile decodes its tiles in the calling thread, with less overhead than Zarr."""

    def __init__(self, page: Any) -> None:
        self._page, self._lock = page, threading.Lock()
        self.shape, self.dtype, self.chunks = page.shape, page.dtype, page.chunks
        self._decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)

    def __getitem__(self, where: tuple[int | slice, ...]) -> Array:
        return window_by_box(self._box, self.shape, where)

    def _box(self, rows: range, columns: range) -> Array:
        page, (height, width) = self._page, self.chunks[:2]
        out = np.empty((len(rows), len(columns), page.samplesperpixel), self.dtype)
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
        return out.reshape(len(rows), len(columns), *self.shape[2:])


class _Uncompressed:
    """Such a file may be one strip. It is mapped anew for each read, so that its pages do not pile up in memory."""

    def __init__(self, path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any], axes: str) -> None:
        self._path, self._offset, self.shape, self.dtype = path, offset, shape, dtype
        self.chunks = tuple(side if axis in "XS" else 1 for side, axis in zip(shape, axes, strict=True))

    def __getitem__(self, where: Any) -> Array:
        return np.array(np.memmap(self._path, self.dtype, "r", self._offset, self.shape)[where])
