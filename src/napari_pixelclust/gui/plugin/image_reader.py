"""Open image files, and the labels that a batch wrote, with their axes and their place in the world."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.types import FullLayerData
from napari.utils.notifications import show_info

from ...batch.files import images_in, is_result
from ...core.errors import ForeignFormatError, InputError
from ...core.image_file import ImageFile
from ...io.images import is_zarr, read_image
from ..napari_compat import read_with_builtin_reader
from ..results.clustering_layers import class_colormap

Paths = str | Path | Sequence[str | Path]

_AXIS_ORDER = "CTIZYXS"  # napari lines up an image and its labels from their last axes, so channels come first


def napari_reader(path: Paths) -> Callable[[Paths], list[Any]]:
    """Accept whatever the manifest offers: napari does not go on to another reader if the chosen one refuses."""
    return _read


def _read(given: Paths) -> list[Any]:
    """Read a file, or several or a folder as one stack. What is not ours goes to napari's own reader."""
    names = [str(given)] if isinstance(given, str | Path) else [str(name) for name in given]
    try:
        if any("://" in name for name in names):
            raise ForeignFormatError
        paths = [file for path in map(Path, names) for file in _files_of(path)]
        if len(paths) == 1:
            return [layer_data(paths[0])]
        name = Path(names[0]).stem if len(names) == 1 else paths[0].stem
        return [_layer_data(_stacked(paths), name, paths[0], first_axis=1)]
    except ForeignFormatError:
        return read_with_builtin_reader(names)


def _files_of(path: Path) -> list[Path]:
    if not path.is_dir() or is_zarr(path):
        return [path]
    if not (files := images_in(path)):
        raise ForeignFormatError
    return files


def _stacked(paths: list[Path]) -> ImageFile:
    """Stack files along a new first axis. Each small one but the first is read when it is shown."""
    import dask.array  # slow to import

    first = read_image(paths[0])
    levels = [first.data, *first.coarser]

    def matching(path: Path) -> list[Any]:
        file = read_image(path)
        if (file.axes, file.data.shape, file.data.dtype) != (first.axes, first.data.shape, first.data.dtype):
            raise InputError(f"{path} differs from {paths[0].name} in shape or type. Open them one by one.")
        return [file.data, *file.coarser]

    if isinstance(first.data, np.ndarray):
        read = dask.delayed(lambda path: matching(path)[0])
        others = [[dask.array.from_delayed(read(path), first.data.shape, first.data.dtype)] for path in paths[1:]]
    else:
        others = [matching(path) for path in paths[1:]]
    data, *coarser = (dask.array.stack(level) for level in zip(levels, *others, strict=False))
    return replace(first, data=data, axes="I" + first.axes, coarser=tuple(coarser))


def layer_data(path: Path) -> FullLayerData:
    return _layer_data(read_image(path), path.stem, path)


def _layer_data(file: ImageFile, name: str, path: Path, first_axis: int = 0) -> FullLayerData:
    """Describe a layer. Axes from `first_axis` on are put in one order, whichever they were stored in."""
    order = sorted(range(first_axis, len(file.axes)), key=lambda axis: _AXIS_ORDER.index(file.axes[axis]))
    order = [*range(first_axis), *order]
    axes = "".join(file.axes[axis] for axis in order)
    levels = [level if axes == file.axes else level.transpose(order) for level in (file.data, *file.coarser)]
    if (is_rgb := axes.endswith("S")) and file.data.shape[-1] == 2:
        levels = [level[..., [0, 0, 0, 1]] for level in levels]  # napari has no grey with alpha
    axes = axes.removesuffix("S")
    for note in file.notes:
        show_info(note)
    places = [file.placement(axis) for axis in axes]
    options: dict[str, Any] = {
        "name": name,
        "multiscale": len(levels) > 1,
        "scale": [place.scale for place in places],
        "translate": [place.offset for place in places],
        "units": [place.unit or "pixel" for place in places],
        "axis_labels": list(axes.lower()),
    }
    data = levels if len(levels) > 1 else levels[0]
    if not is_result(path) or path.suffix.lower() == ".png":
        return data, options | {"rgb": is_rgb}, "image"
    if path.name.removesuffix(".ome.zarr").removesuffix(".tif").endswith((".labels", ".classes")):
        options["colormap"] = class_colormap(max(1, int(data.max())) if isinstance(data, np.ndarray) else 200)
    return data, options, "labels"
