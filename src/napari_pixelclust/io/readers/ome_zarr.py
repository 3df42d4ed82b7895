"""OME-Zarr 0.4 and 0.5."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...core.image_file import ImageFile
from ...core.limits import is_large, require_decodable
from .conventions import pixel_size_from
from .stored_array import StoredArray

_LETTERS = {"time": "T", "channel": "C"}


def read(path: Path) -> ImageFile:
    group = zarr.open(path, mode="r")
    if "bioformats2raw.layout" in _described(group):  # a collection, whose images are numbered
        return read(path / "0")
    if not (multiscales := _described(group).get("multiscales")):
        raise ValueError("it is not one OME-Zarr image; of a plate, give the folder of a field")
    image = multiscales[0]
    described = [{"name": axis} if isinstance(axis, str) else axis for axis in image.get("axes", "tczyx")]
    axes = "".join(_letter(axis) for axis in described)
    levels = [StoredArray(_open_level, path, dataset["path"]) for dataset in image["datasets"]]
    scale = np.ones(len(axes))
    for owner in (image["datasets"][0], image):
        for step in owner.get("coordinateTransformations") or ():
            scale *= step.get("scale", 1)
    units = (axis.get("unit") for axis in described)
    size = pixel_size_from({axis: (n, unit) for axis, n, unit in zip(axes, scale, units, strict=True) if axis in "ZYX"})
    if not is_large(levels[0].shape):
        return ImageFile(np.asarray(_open_level(path, image["datasets"][0]["path"])[...]), axes, size)
    require_decodable(math.prod(levels[0].chunks), levels[0].dtype.itemsize)
    data, *coarser = (level.as_dask(axes) for level in levels)
    return ImageFile(data, axes, size, tuple(coarser))


def _described(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    return _LETTERS.get(axis.get("type", ""), name if name in tuple("TCZYX") else "I")


def _open_level(path: Path, level: str) -> Any:
    return zarr.open_array(path, path=level, mode="r")
