"""The lines of a Shapes layer as pairs of pixels."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Shapes

from ...core.errors import InputError
from .image_source import ImageSource


def pairs_reader(lines: Shapes | None, image: Image, source: ImageSource) -> Callable[[], Any]:
    """Make a function that gives the ends of each line or path segment, (pairs, 2, axes) in the labels' pixels."""
    if lines is None:
        return lambda: None
    if lines.ndim < image.ndim or set(lines.shape_type) - {"line", "path"}:
        raise InputError(f"The layer {lines.name!r} must hold only lines or paths, with the axes of the image.")
    ends = [
        [image.world_to_data(lines.data_to_world(vertex)) for vertex in segment]
        for shape in lines.data
        for segment in itertools.pairwise(shape)
    ]
    places = np.floor((np.reshape(ends, (-1, 2, image.ndim)) + 0.5) / image.downsample_factors[source.level])
    if ((places < 0) | (places >= source.data.shape[: image.ndim])).any():
        raise InputError(f"A line in the layer {lines.name!r} ends outside the image.")
    if isinstance(source.channel_axis, int):
        places = np.delete(places, source.channel_axis, axis=2)
    return lambda: places.astype(int)
