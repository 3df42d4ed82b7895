"""TIFF, with ImageJ's, OME's and Aperio's descriptions."""

import math
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ...core.arrays import Array
from ...core.image_file import ImageFile
from ...core.limits import is_large, require_decodable, require_within_limits
from ...core.notes import warning
from .conventions import ORIENTATION_TAG, pixel_size_from, upright
from .stored_array import StoredArray
from .tiff_levels import open_level

_PHOTOMETRIC = tifffile.PHOTOMETRIC
_JPEG = (6, 7)
_APERIO_JPEG_2000 = (33003, 33005)
_FINEST_PRINT = 10.0  # micrometres a dot: 2,400 dpi is a setting for paper, not a calibration


def read(path: Path) -> ImageFile:
    with tifffile.TiffFile(path) as file:
        if not file.series:
            raise ValueError("it holds no image")
        series = file.series[0]
        page, axes = series.keyframe, re.sub("[^TZCYXS]", "I", series.axes)
        require_within_limits(series.size // page.samplesperpixel, page.samplesperpixel)
        # Planes that were written one by one.
        is_stack = file.is_shaped and len(file.series) > 1 and all(one.shape == series.shape for one in file.series)
        count = len(file.series) if is_stack else 1
        if is_large((count, *series.shape)):
            if series.dataoffset is None:
                require_decodable(math.prod(page.chunks) // page.shaped[-1], page.shaped[-1] * series.dtype.itemsize)
            places = [(n, 0) for n in range(count)] if is_stack else [(0, n) for n in range(len(series.levels))]
            levels = [StoredArray(open_level, path, place).as_dask(axes) for place in places]
        else:
            levels = [one.asarray() for one in file.series[:count]]
        if is_stack:
            levels, axes = [np.stack(levels)], "I" + axes
        images = len(file.series) if file.is_ome else 1
        if (position := series.axes.find("R")) >= 0 and not is_stack:  # stage positions are separate images
            images, axes = series.shape[position], axes[:position] + axes[position + 1 :]
            levels = [level[(slice(None),) * position + (0,)] for level in levels]
        notes = (
            (warning("images_not_read", f"The file holds {images} images, and the first was read."),)
            if images > 1
            else ()
        )
        shown = [_as_shown(level, axes, page, file.is_imagej) for level in levels]
        (data, axes), coarser = shown[0], tuple(level for level, _ in shown[1:])
        size = _pixel_size(file, page)
        size = size and {axis: length for axis, length in size.items() if axis in axes}
        return upright(ImageFile(data, axes, size, coarser, notes), page.tags.valueof(ORIENTATION_TAG))


def _as_shown(data: Any, axes: str, page: Any, is_imagej: bool) -> tuple[Any, str]:
    """For NumPy and Dask arrays alike. In ImageJ a colour map, or white as the least value, is only for display."""
    kind = page.photometric
    if kind == _PHOTOMETRIC.YCBCR and page.compression not in (*_JPEG, *_APERIO_JPEG_2000):  # those convert it
        raise ValueError("it holds YCbCr samples; save it as RGB")
    if kind == _PHOTOMETRIC.PALETTE and page.colormap is not None and not is_imagej and "S" not in axes:
        table = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
        if isinstance(data, np.ndarray):
            return _looked_up(data, table), axes + "S"
        return data.map_blocks(
            _looked_up, table, dtype=np.uint8, new_axis=data.ndim, chunks=(*data.chunks, 3)
        ), axes + "S"
    if kind == _PHOTOMETRIC.MINISWHITE and data.dtype.kind in "bu" and not is_imagej:
        return ~data if data.dtype == bool else (1 << page.bitspersample) - 1 - data, axes
    if "S" not in axes:
        return data, axes
    data, axes = data if axes[-1] == "S" else np.moveaxis(data, axes.index("S"), -1), axes.replace("S", "")
    if kind == _PHOTOMETRIC.SEPARATED and data.shape[-1] >= 4 and data.dtype.kind == "u":
        white = np.iinfo(data.dtype).max
        light = (white - data[..., :3]).astype(np.float32) * ((white - data[..., 3:4]) / np.float32(white))
        return light.round().astype(data.dtype), axes + "S"
    is_color = kind in (_PHOTOMETRIC.RGB, _PHOTOMETRIC.YCBCR)
    alpha = tuple(page.extrasamples) in ((1,), (2,))  # other extra samples are data
    return data, axes + ("S" if data.shape[-1] == (3 if is_color else 1) + alpha else "C")


def _looked_up(indices: Array, table: Array) -> Array:
    return np.asarray(table[indices.astype(np.uint16)])


def _pixel_size(file: tifffile.TiffFile, page: Any) -> dict[str, float] | None:
    if file.is_ome and (pixels := ElementTree.fromstring(file.ome_metadata or "").find(".//{*}Pixels")) is not None:
        return pixel_size_from(
            {axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "ZYX"}
        )
    if file.is_svs and (found := re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+)", page.description)):
        return pixel_size_from(dict.fromkeys("YX", (found[1].replace(",", "."), "µm")))
    dots = {axis: page.tags.valueof(f"{axis}Resolution", (0, 0)) for axis in "YX"}
    lengths = {axis: ratio[1] / ratio[0] if np.shape(ratio) == (2,) and ratio[0] else 0 for axis, ratio in dots.items()}
    imagej = file.imagej_metadata or {}
    if (unit := imagej.get("unit", "inch")) != "inch":
        lengths["Z"] = abs(imagej.get("spacing", 1))
        return pixel_size_from(
            {axis: (step, imagej.get(f"{axis.lower()}unit", unit)) for axis, step in lengths.items()}
        )
    unit = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}.get(page.resolutionunit)
    size = pixel_size_from({axis: (step, unit) for axis, step in lengths.items()})
    return size if size and size["X"] < _FINEST_PRINT else None
