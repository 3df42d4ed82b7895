"""TIFF, with ImageJ's, OME's and Aperio's descriptions."""

import json
import math
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ...core.image_file import ImageFile, Placement
from ...core.limits import is_large, require_decodable, require_within_limits
from . import scanners
from .conventions import ORIENTATION_TAG, PLACEMENTS_KEY, images_not_read, pixel_size_from, upright
from .stored_array import StoredArray
from .tiff_colors import ShownLevel
from .tiff_damage import require_complete
from .tiff_levels import is_aperio, open_level, open_tiff, pyramid_of

_MAX_PIXEL_SIZE = 10.0  # micrometres a dot: 2,400 dpi is a setting for paper, not a calibration
_ASSOCIATED = ("thumbnail", "label", "macro", "map", "overview", "label image", "macro image")


def read(path: Path) -> ImageFile:
    with open_tiff(path) as file:
        if not file.pages:
            raise ValueError("it holds no image, or is cut short")
        if _needs_openslide(path, file.pages.first):
            return scanners.read(path)
        stack = _full_resolution(file)
        series, page = stack[0], stack[0].keyframe
        require_within_limits(series.size // page.samplesperpixel, page.samplesperpixel)
        for one in stack:
            require_complete(file, one)

        if is_large((len(stack), *series.shape)):
            if series.dataoffset is None:
                require_decodable(math.prod(page.chunks) // page.shaped[-1], page.shaped[-1] * series.dtype.itemsize)
            pyramid = pyramid_of(file, series)
            places = [(file.series.index(one), n) for one in stack for n in range(1 if stack[1:] else len(pyramid))]
            shown = ShownLevel(None, series, pyramid)
            arrays = [StoredArray(open_level, path, place).as_dask(shown.axes) for place in places]
        else:
            shown = ShownLevel(series.asarray(), series, [series])
            arrays = [shown[:], *(ShownLevel(one.asarray(), one, [one])[:] for one in stack[1:])]
        axes, images = shown.axes, _count_images(file, stack)
        if len(stack) > 1:
            arrays, axes = [np.stack(arrays)], "I" + axes
        if (position := axes.find("R")) >= 0:  # stage positions are separate images
            images, axes = arrays[0].shape[position], axes.replace("R", "")
            arrays = [array[(slice(None),) * position + (0,)] for array in arrays]
        axes = re.sub("[^TZCYXS]", "Z" if is_aperio(file) else "I", axes)

        size = _pixel_size(file, page)
        size = size and {axis: length for axis, length in size.items() if axis in axes}
        notes = images_not_read(images, "first" if series is file.series[0] else "largest in this file") + shown.notes
        image = ImageFile(arrays[0], axes, size, tuple(arrays[1:]), notes, _placements(file))
        return upright(image, page.tags.valueof(ORIENTATION_TAG))


def _needs_openslide(path: Path, first: Any) -> bool:
    """Tell whether only OpenSlide gives the pixels that it would.

    tifffile decodes JPEG tiles five times as fast, and reads every focal plane. So it keeps plain tiled files and
    Aperio's, unless they hold YCbCr that their decoder does not convert.
    """
    vendor, kinds = scanners.vendor_of(path), tifffile.COMPRESSION
    if vendor not in ("aperio", "generic-tiff"):
        return vendor is not None
    if first.compression in (kinds.APERIO_JP2000_YCBC, kinds.APERIO_JP2000_RGB):
        return bool(vendor == "aperio" and first.compression == kinds.APERIO_JP2000_YCBC and first.samplesperpixel == 3)
    return bool(first.photometric == tifffile.PHOTOMETRIC.YCBCR and first.compression != kinds.JPEG)


def _full_resolution(file: tifffile.TiffFile) -> list[Any]:
    """Return the series with the largest plane, and any others that were written as further planes of it."""
    if is_aperio(file) and file.pages.first.is_tiled:
        main = file.series[0]
    else:
        main = max(
            file.series, key=lambda one: (_is_here(one), not _is_associated(one), math.prod(one.keyframe.shaped[2:4]))
        )
    if main.kind != "shaped":
        return [main]
    return [one for one in file.series if (one.shape, one.dtype) == (main.shape, main.dtype)]


def _is_here(series: Any) -> bool:
    """Tell whether any of it is in the file that was named, since each file of an OME set describes all its images."""
    return any(page is not None and page.parent is series.parent for page in series.pages)


def _is_associated(series: Any) -> bool:
    """Tell whether it is marked as a reduced copy, a mask or a photograph of the slide."""
    return bool(series.keyframe.is_reduced or series.keyframe.is_mask or series.name.lower() in _ASSOCIATED)


def _count_images(file: tifffile.TiffFile, stack: list[Any]) -> int:
    """Count the separate images. An Aperio slide's other pages are its pyramid and photographs."""
    others = [one for one in file.series if one not in stack and not _is_associated(one)]
    return 1 if is_aperio(file) else 1 + len(others)


def _placements(file: tifffile.TiffFile) -> dict[str, Placement]:
    described = file.imagej_metadata or next(iter(file.shaped_metadata or ()), {})
    return {axis: Placement(*place) for axis, place in json.loads(described.get(PLACEMENTS_KEY, "{}")).items()}


def _pixel_size(file: tifffile.TiffFile, page: Any) -> dict[str, float] | None:
    own = f".//{{*}}Pixels[@SizeX='{page.imagewidth}'][@SizeY='{page.imagelength}']"
    if file.is_ome and (pixels := ElementTree.fromstring(file.ome_metadata or "").find(own)) is not None:
        return pixel_size_from(
            {axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "ZYX"}
        )
    if is_aperio(file) and (found := re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+([eE][-+]?\d+)?)", page.description)):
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
    return size if size and size["X"] < _MAX_PIXEL_SIZE else None
