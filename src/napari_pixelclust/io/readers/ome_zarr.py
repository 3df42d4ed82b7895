"""OME-Zarr 0.4 and 0.5."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...core.arrays import Floats
from ...core.errors import ForeignFormatError
from ...core.image_file import MICROMETER, ImageFile, Placement
from ...core.limits import is_large, require_decodable
from .conventions import images_not_read, micrometres_in, pixel_size_from
from .stored_array import StoredArray

_LETTERS = {"time": "T", "channel": "C"}
_TIME_UNIT = re.compile(r"\w*second|minute|hour|day")


def read(path: Path) -> ImageFile:
    group = zarr.open(path, mode="r")
    if "bioformats2raw.layout" in _described(group):  # a collection, whose images are numbered
        count = sum(part.name.isdecimal() for part in path.iterdir())
        return replace(read(path / "0"), notes=images_not_read(count, "first"))
    if not (multiscales := _described(group).get("multiscales")):
        raise ForeignFormatError("it is not one OME-Zarr image; of a plate, give the folder of a field")
    image = multiscales[0]
    if "coordinateSystems" in image:
        raise ValueError("it is OME-Zarr 0.6 or later; save it as 0.5")
    described = [{"name": axis} if isinstance(axis, str) else axis for axis in image.get("axes", "tczyx")]
    axes = "".join(_letter(axis) for axis in described)
    levels = [StoredArray(_open_level, path, dataset["path"]) for dataset in image["datasets"]]

    # Those of the level come first, and then those of the whole image.
    steps = [step for owner in (image["datasets"][0], image) for step in owner.get("coordinateTransformations") or ()]
    placements = {}
    for axis, about, scale, offset in zip(axes, described, *_composed(steps, len(axes), path).tolist(), strict=True):
        factor = micrometres_in(unit := about.get("unit"))
        unit = MICROMETER if factor else unit if _TIME_UNIT.fullmatch(str(unit)) else None
        place = Placement(scale * (factor or 1), offset * (factor or 1), unit)
        if axis != "C" and place != Placement():
            placements[axis] = place
    size = pixel_size_from({axis: (abs(one.scale), one.unit) for axis, one in placements.items() if axis in "ZYX"})

    if is_large(levels[0].shape):
        require_decodable(math.prod(levels[0].chunks), levels[0].dtype.itemsize)
        data, *coarser = (level.as_dask(axes) for level in levels)
    else:
        data, coarser = np.asarray(_open_level(path, image["datasets"][0]["path"])[...]), []
    file = ImageFile(data, axes, size, tuple(coarser), images_not_read(len(multiscales), "first"))
    return replace(file, placements={axis: one for axis, one in placements.items() if one != file.placement(axis)})


def _composed(steps: list[dict[str, Any]], ndim: int, path: Path) -> Floats:
    """Return the scale and the offset, of shape (2, ndim), of coordinate transformations applied in order."""
    scale, offset = np.ones(ndim), np.zeros(ndim)
    for step in steps:
        if (kind := step["type"]) == "identity":
            continue
        if kind not in ("scale", "translation"):
            raise ValueError(f"it has a coordinate transformation of the unknown type {kind!r}")
        values = np.asarray(step[kind] if kind in step else _open_level(path, step["path"])[...], float)
        if values.shape != (ndim,):
            raise ValueError(f"its {kind} has {values.size} numbers for {ndim} axes")
        scale, offset = (scale * values, offset * values) if kind == "scale" else (scale, offset + values)
    return np.array([scale, offset])


def _described(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    return _LETTERS.get(axis.get("type", ""), name if name in tuple("TCZYX") else "I")


def _open_level(path: Path, level: str) -> Any:
    return zarr.open_array(path, path=level, mode="r")
