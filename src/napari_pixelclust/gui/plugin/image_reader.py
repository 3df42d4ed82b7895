"""Open image files, and the labels that a batch wrote, with their axes and pixel size."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from napari.types import FullLayerData
from napari.utils.notifications import show_info

from ...batch.files import is_result
from ...io.images import SUFFIXES, is_zarr, read_image
from ..results.clustering_layers import class_colormap


def napari_reader(path: Any) -> Callable[[str], list[FullLayerData]] | None:
    """It leaves alone a list of files to stack, an address, and a folder that is not Zarr."""
    if not isinstance(path, str | Path):
        return None
    is_ours = is_zarr(Path(path)) or (Path(path).is_file() and Path(path).suffix.lower() in SUFFIXES)
    return (lambda path: [layer_data(Path(path))]) if is_ours else None


def layer_data(path: Path) -> FullLayerData:
    """Plain channels come first, because napari lines up an image and its labels from their last axes."""
    file = read_image(path)
    levels, axes, size = [file.data, *file.coarser], file.axes, file.pixel_size or {}
    if "C" in axes:
        levels, axes = [np.moveaxis(level, axes.index("C"), 0) for level in levels], "C" + axes.replace("C", "")
    if (is_rgb := axes.endswith("S")) and file.data.shape[-1] == 2:
        levels = [level[..., [0, 0, 0, 1]] for level in levels]  # napari has no grey with alpha
    axes = axes.removesuffix("S")
    for note in file.notes:
        show_info(note)
    options: dict[str, Any] = {
        "name": path.stem,
        "multiscale": len(levels) > 1,
        "scale": [size.get(axis, 1.0) for axis in axes],
        "units": ["um" if axis in size else "pixel" for axis in axes],
        "axis_labels": list(axes.lower()),
    }
    data = levels if len(levels) > 1 else levels[0]
    if not is_result(path) or path.suffix.lower() == ".png":
        return data, options | {"rgb": is_rgb}, "image"
    if path.name.removesuffix(".ome.zarr").removesuffix(".tif").endswith((".labels", ".classes")):
        options["colormap"] = class_colormap(int(data.max()) if isinstance(data, np.ndarray) else 200)
    return data, options, "labels"
