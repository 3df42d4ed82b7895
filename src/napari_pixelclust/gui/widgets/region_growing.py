"""Paint the region that grows from a click."""

from typing import Any

import numpy as np
from napari.layers import Labels

from ...core.errors import InputError
from ...pixels.neighbours.region_growing import grown_region
from ..inputs.image_source import ImageSource

_MAX_RADIUS = 256  # pixels from the click


def grow_at(position: Any, source: ImageSource, target: Labels | None, tolerance: float) -> None:
    """Paint the region that grows from a world position with the target's current label, as one undo step.

    It grows in the plane of the last two axes. `tolerance` is a fraction of the range of colours around the click.
    """
    if target is None or target.data.shape != source.label_shape:
        raise InputError("Select a Labels layer of the image's shape to grow a region in.")
    place = np.round(target.world_to_data(position)).astype(int)
    if ((place < 0) | (place >= source.label_shape)).any():
        return
    corner = np.maximum(place[-2:] - _MAX_RADIUS, 0)
    window: list[Any] = [
        *place[:-2].tolist(),
        *(slice(low, high) for low, high in zip(corner, place[-2:] + _MAX_RADIUS, strict=True)),
    ]
    if isinstance(axis := source.channel_axis, int):
        if (axis := axis % source.data.ndim) >= source.data.ndim - 2:
            raise InputError("Regions grow along the last two axes, so the channels must come before them.")
        window[axis : axis + (axis > 0)] = [slice(None)]
    plane = np.asarray(source.data[tuple(window)])
    plane = np.moveaxis(plane, 0, -1) if isinstance(axis, int) else np.atleast_3d(plane)[..., :3]
    y, x = np.nonzero(grown_region(plane, tuple(place[-2:] - corner), tolerance))
    target.data_setitem(
        (*(np.full(len(y), index) for index in place[:-2]), y + corner[0], x + corner[1]), target.selected_label
    )
