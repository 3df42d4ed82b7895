"""A layer as a mask: it covers the pixels that it is seen to cover, whatever its own grid."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Layer, Shapes
from scipy import ndimage

from ...core.errors import InputError
from ..results.link import mark_as_used
from .image_source import ImageSource, levels_of


def mask_reader(
    mask: Any, image: Image, source: ImageSource, keep_values: bool = False, label: int = 0
) -> Callable[[], Any]:
    """Make a function that resamples a mask onto the image's grid, without its channel axis, off the GUI thread.

    The layers are looked at now. The function gives the mask's values, or where it has `label`, or by default where it
    has any.
    """
    if not isinstance(mask, Layer):
        return lambda: mask
    if mask.ndim > image.ndim:
        raise InputError(f"The mask has {mask.ndim} axes, but the image has only {image.ndim}.")
    mark_as_used(mask, [source.image_id])
    if isinstance(mask, Shapes):
        return _shapes_reader(mask, image, source)
    levels, shape = levels_of(mask), tuple(source.data.shape[: image.ndim])
    level = min(source.level, len(levels) - 1)
    coarse, own = image.downsample_factors[source.level], getattr(mask, "downsample_factors", [1])[level]

    def on_mask(place: Any) -> Any:
        found = (np.array(mask.world_to_data(image.data_to_world((place + 0.5) * coarse - 0.5))) + 0.5) / own - 0.5
        return np.pad(found, (image.ndim - mask.ndim, 0))  # a plane applies to every slice

    offset = on_mask(np.zeros(image.ndim))
    matrix = np.column_stack([on_mask(step) - offset for step in np.eye(image.ndim)])

    uncalibrated = all(np.array_equal(mask.data_to_world(p), p) for p in np.eye(mask.ndim + 1, mask.ndim))
    if uncalibrated and levels[level].shape in (shape, source.label_shape):  # such as a mask file without pixel size
        matrix, offset = np.eye(image.ndim), np.zeros(image.ndim)
        shape = (1,) * (image.ndim - mask.ndim) + levels[level].shape

    def read() -> Any:
        painted = np.asarray(levels[level])
        if not keep_values:
            painted = painted == label if label else painted != 0
        painted = painted.reshape((1,) * (image.ndim - painted.ndim) + painted.shape)
        if painted.shape != shape or not np.allclose(
            np.column_stack([matrix, offset]), np.eye(image.ndim, image.ndim + 1)
        ):
            painted = ndimage.affine_transform(painted, matrix, offset, shape, order=0, mode="grid-constant")
        return _without_channels(painted, source)

    return read


def _shapes_reader(shapes: Shapes, image: Image, source: ImageSource) -> Callable[[], Any]:
    """Make a function that rasterises shapes. A shape of fewer axes than the image applies to every slice."""
    if not shapes.nshapes:
        raise InputError(f"{shapes.name} has no shapes yet. Draw one, or clear the mask.")
    shape, coarse = source.data.shape[: image.ndim], image.downsample_factors[source.level]
    missing = image.ndim - shapes.ndim

    def on_image(vertex: Any) -> Any:
        place = image.world_to_data(np.pad(shapes.data_to_world(vertex), (missing, 0)))
        return ((np.array(place) + 0.5) / coarse - 0.5)[missing:]

    drawn = Shapes(
        [np.array([on_image(vertex) for vertex in vertices]) for vertices in shapes.data], shape_type=shapes.shape_type
    )
    return lambda: _without_channels(np.broadcast_to(drawn.to_labels(shape[missing:]) > 0, shape), source)


def _without_channels(painted: Any, source: ImageSource) -> Any:
    return painted.max(axis=source.channel_axis) if isinstance(source.channel_axis, int) else painted
