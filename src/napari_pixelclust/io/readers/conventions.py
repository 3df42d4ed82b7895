"""What several formats state in the same way: orientation, units of length, and further images."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.image_file import ImageFile
from ...core.notes import Note, warning

ORIENTATION_TAG = 274
PLACEMENTS_KEY = "pixelclust_placements"  # in the description of a TIFF of labels
_MICROMETRES = {
    name: size
    for names, size in {
        "å \\u00c5 angstrom": 1e-4,
        "pm picometer": 1e-6,
        "nm nanometer nanometre": 1e-3,
        "um µm μm \\u00b5m micron micrometer micrometre": 1.0,
        "mm millimeter millimetre": 1e3,
        "cm centimeter centimetre": 1e4,
        "in inch": 25400.0,
        "m meter metre": 1e6,
    }.items()
    for name in names.split()
}


def micrometres_in(unit: Any) -> float:
    """Return the length of a unit, or 0 if it is no known unit of length."""
    return _MICROMETRES.get(str(unit).strip().lower().removesuffix("s"), 0)


def pixel_size_from(lengths: Mapping[str, tuple[Any, Any]]) -> dict[str, float] | None:
    """Convert each axis's length and unit to micrometres. Without a known unit for Y and X, there is no pixel size."""
    sizes = {axis: float(length or 0) * micrometres_in(unit) for axis, (length, unit) in lengths.items()}
    sizes = {axis: size for axis, size in sizes.items() if 0 < size < np.inf}
    return sizes if {"Y", "X"} <= sizes.keys() else None


def images_not_read(count: int, which: str) -> tuple[Note, ...]:
    """Return the note for a file of `count` images, of which only one was read."""
    return (warning("images_not_read", f"The file holds {count} images, and the {which} was read."),) * (count > 1)


def upright(file: ImageFile, orientation: Any) -> ImageFile:
    """Apply the orientation tag of EXIF and TIFF."""
    if orientation not in range(2, 9):
        return file
    y, x, size = file.axes.index("Y"), file.axes.index("X"), file.pixel_size

    def turned(data: Any) -> Any:
        data = np.swapaxes(data, y, x) if orientation > 4 else data
        data = np.flip(data, y) if orientation in (3, 4, 7, 8) else data
        data = np.flip(data, x) if orientation in (2, 3, 6, 7) else data
        return np.ascontiguousarray(data) if isinstance(data, np.ndarray) else data

    size = size | {"Y": size["X"], "X": size["Y"]} if size and orientation > 4 else size
    return replace(file, data=turned(file.data), pixel_size=size, coarser=tuple(map(turned, file.coarser)))
