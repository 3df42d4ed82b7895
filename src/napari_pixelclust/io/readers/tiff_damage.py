"""Notice a TIFF that was cut short. tifffile only logs that, and returns the planes that are left."""

import math
import struct
from typing import Any

import numpy as np
import tifffile

_DESCRIPTION_TAG = 270


def require_complete(file: tifffile.TiffFile, series: Any) -> None:
    """Raise `ValueError` unless all the pages and pixels of a series, and the file's description, are there."""
    if _description_end(file) > file.filehandle.size or not all(map(_has_its_pixels, series.levels)):
        raise ValueError("it is cut short")
    expected = series.size // series.keyframe.size
    found = expected if series.dataoffset is not None else sum(page is not None for page in series.pages)
    if found < (described := max(expected, _planes_described(file, series))):
        raise ValueError(f"it is cut short, or one of its files is missing: it has {found} of its {described} planes")
    if series.kind not in ("imagej", "ome"):  # those state how many planes there are
        (next_page,) = _read(file, file.pages.next_page_offset, file.tiff.offsetformat)
        if next_page + file.tiff.tagsize > file.filehandle.size:
            raise ValueError("it is cut short: its last page points to one beyond its end")


def _has_its_pixels(level: Any) -> bool:
    if level.dataoffset is not None:  # in one block, so its pages need not be parsed
        return bool(level.dataoffset + level.nbytes <= level.parent.filehandle.size)
    pages = (page for page in level.pages if page is not None)
    return all(
        np.add(one.dataoffsets, one.databytecounts).max(initial=0) <= one.parent.filehandle.size for one in pages
    )


def _planes_described(file: tifffile.TiffFile, series: Any) -> int:
    """Count the planes in a description that tifffile gave up on."""
    if series.kind in ("imagej", "shaped", "ome"):
        return 0
    if file.is_imagej:
        return int((file.imagej_metadata or {}).get("images", 0) // series.keyframe.samplesperpixel)
    if description := series.keyframe.shaped_description:
        shape = tuple(tifffile.tifffile.shaped_description_metadata(description)["shape"])
        if shape[-series.keyframe.ndim :] == series.keyframe.shape:  # else another program has resized the image
            return int(math.prod(shape) // series.keyframe.size)
    return 0


def _description_end(file: tifffile.TiffFile) -> int:
    """Return where the first description ends. An OME-TIFF has it last, and without it channels would be pages."""
    layout, start = file.tiff, file.pages.first.offset
    for number in range(_read(file, start, layout.tagnoformat)[0]):
        entry = start + layout.tagnosize + number * layout.tagsize
        code, _, length, value = _read(file, entry, layout.tagformat1 + layout.tagformat2[1:])
        if code == _DESCRIPTION_TAG and length > len(value):
            return int(struct.unpack(layout.offsetformat, value)[0] + length)
    return 0


def _read(file: tifffile.TiffFile, offset: int | None, layout: str) -> tuple[Any, ...]:
    file.filehandle.seek(offset or 0)
    if len(content := file.filehandle.read(struct.calcsize(layout))) < struct.calcsize(layout):
        raise ValueError("it is cut short")
    return struct.unpack(layout, content)
