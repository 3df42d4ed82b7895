"""The part of an image that is on the canvas, at about the canvas's resolution."""

import math

import napari
import numpy as np

from ...core.arrays import Array
from .image_source import ImageSource, image_source

_VIEW_SIDE = 1400


def in_view(viewer: napari.Viewer, source: ImageSource) -> tuple[ImageSource, list[Array]]:
    """Return the part of an image in view, and for each axis of its labels their indices, (n,), in `source`."""
    layer, whole = source.layer, source.layer.level_shapes[0]
    shown = [axis - (viewer.dims.ndim - layer.ndim) for axis in viewer.dims.displayed]
    corners = np.array([layer.world_to_data(corner[-layer.ndim :]) for corner in _canvas_corners(viewer)])
    low, high = corners.min(axis=0).clip(0, whole - 1), corners.max(axis=0).clip(0, whole - 1)
    if viewer.dims.ndisplay == 3:
        low[shown], high[shown] = 0, whole[shown] - 1
    coarseness = max((high - low)[shown]) / _VIEW_SIDE
    level = max(sum(factors[shown].max() <= coarseness for factors in layer.downsample_factors) - 1, 0)
    factors, shape = layer.downsample_factors[level], layer.level_shapes[level]
    step = max(1, math.ceil(coarseness / factors[shown].max()))

    window, places = [], []
    for axis, (first, last, side) in enumerate(zip(low / factors, high / factors, shape, strict=True)):
        if isinstance(source.channel_axis, int) and axis == source.channel_axis % layer.ndim:
            window.append(slice(0, side, 1))
            continue
        nearest = min(round(first), side - 1)
        window.append(slice(int(first), math.ceil(last) + 1, step) if axis in shown else slice(nearest, nearest + 1, 1))
        places.append(((np.arange(side)[window[-1]] + 0.5) * source.data.shape[axis] / side).astype(int))
    return image_source(layer, int(level), source.channel_axis, tuple(window)), places


def _canvas_corners(viewer: napari.Viewer) -> Array:
    """Compute the canvas's corners, (4, ndim) in world coordinates, on the slice in view."""
    camera, corners = viewer.scene.camera, np.tile(np.array(viewer.dims.point, float), (4, 1))
    reach = np.array(viewer.canvas.size) / (2 * camera.zoom)
    corners[:, viewer.dims.displayed[-2:]] = camera.center[-2:] + reach * [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    return corners
