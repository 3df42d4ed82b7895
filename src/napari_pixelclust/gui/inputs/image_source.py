"""From an Image layer to the pixels to segment, and to the place of their labels in the world."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from napari.utils.transforms import CompositeAffine

from ...core.errors import InputError
from ...core.memory import available_memory
from ...pixels.inputs import ChannelAxis, in_memory
from ...workspace.axes import spacing_of

_WORKING_BYTES = 12  # a pixel, for its labels and for measuring them


@dataclass(frozen=True)
class ImageSource:
    """What a run needs of a layer. It is taken when the run starts, so later changes to the layer do not matter."""

    name: str
    image_id: Hashable
    data: Any
    level: int
    channel_axis: ChannelAxis
    label_shape: tuple[int, ...]
    placement: dict[str, Any]
    image_placement: dict[str, Any]  # for a layer that has the image's channels too
    spacing: tuple[float, ...]
    layer: Image
    is_one_plane: bool = False  # whether the labels have only the last two axes

    def read(self) -> Any:
        """Load the pixels, which may take time. Lazy ones would give labels that cannot be painted on."""
        return in_memory(self.data)

    def current(self) -> "ImageSource":
        """Return the source with the layer's present name and transform, unless that now holds other pixels."""
        levels = levels_of(self.layer)
        if self.level >= len(levels) or levels[self.level].shape != self.data.shape:
            return self
        source = replace(image_source(self.layer, self.level, self.channel_axis), data=self.data)
        return source.on_one_plane() if self.is_one_plane else source

    def on_one_plane(self) -> "ImageSource":
        """Return the source for an analysis, whose one plane of labels shows through all channels and focal planes."""
        ndim, factors = self.layer.ndim, np.array(self.layer.downsample_factors[self.level], float)
        placement = _placement(self.layer, factors, np.zeros(ndim), [ndim - 2, ndim - 1])
        return replace(self, label_shape=self.label_shape[-2:], placement=placement, is_one_plane=True)

    def __deepcopy__(self, memo: Any) -> "ImageSource":
        """Return itself: a duplicate of a layer that carries it has no need of other pixels."""
        return self


def levels_of(layer: Layer) -> list[Any]:
    return list(layer.data) if layer.multiscale else [layer.data]


def finest_level_that_fits(layer: Image) -> int:
    """Find the finest level that can be segmented in half the available memory, or else the coarsest."""
    levels, budget = levels_of(layer), available_memory() / 2
    for level, data in enumerate(levels):
        pixels = math.prod(data.shape[: layer.ndim])
        if math.prod(data.shape) * np.dtype(data.dtype).itemsize + pixels * _WORKING_BYTES <= budget:
            return level
    return len(levels) - 1


def image_source(
    layer: Image, level: int | None, channel_axis: ChannelAxis, window: tuple[slice, ...] = ()
) -> ImageSource:
    """Describe a whole level of a layer, or a `window` of it that has a start and a step for each axis."""
    if not isinstance(layer, Image):
        raise InputError(f"image_layer must be a napari Image layer, not {type(layer).__name__}.")
    levels = levels_of(layer)
    level = finest_level_that_fits(layer) if level is None else level
    if not isinstance(level, int | np.integer) or not 0 <= level < len(levels):
        raise InputError(f"level must be from 0 to {len(levels) - 1} for this layer, not {level!r}.")
    data, factors = levels[level], np.array(layer.downsample_factors[level], float)
    corner = np.zeros(layer.ndim)
    if window:
        starts, steps = np.array([(part.start, part.step) for part in window]).T
        data, corner, factors = data[window], (starts - (steps - 1) / 2) * factors, factors * steps
    shape = list(data.shape[: layer.ndim])
    axes, spacing = list(range(layer.ndim)), spacing_of(layer.scale * factors, layer.units, layer.axis_labels)
    placement = image_placement = _placement(layer, factors, corner, axes)

    if layer.rgb:
        if channel_axis not in ("auto", -1, layer.ndim):
            raise InputError(
                "The layer is shown as RGB, so its last axis holds the channels. Set channel_axis to auto."
            )
        channel_axis = "auto"
    elif channel_axis in ("auto", None):
        channel_axis = None
    elif layer.ndim < 3 or channel_axis not in range(-layer.ndim, layer.ndim):
        raise InputError(f"channel_axis={channel_axis!r} does not fit a layer of shape {tuple(shape)}.")
    else:
        if (axis := int(channel_axis) % layer.ndim) == 0:
            del axes[0], shape[0]
        else:  # napari lines axes up from the last, so an inner one must stay: as one slice, as thick as all channels
            factors[axis], shape[axis] = factors[axis] * shape[axis], 1
        del spacing[axis]
        placement = _placement(layer, factors, corner, axes)
    where = tuple(shape), placement, image_placement, tuple(spacing)
    return ImageSource(layer.name, layer.unique_id, data, level, channel_axis, *where, layer)


def _placement(layer: Image, factors: Any, corner: Any, axes: list[int]) -> dict[str, Any]:
    """Compute the transform arguments for a layer on these `axes` of an image.

    Each of its pixels covers `factors` of the image's, from `corner` on. Both are (ndim,), in full-resolution pixels.
    """
    physical = CompositeAffine(layer.scale, layer.translate, rotate=layer.rotate, shear=layer.shear, ndim=layer.ndim)
    physical.translate = physical(corner + (factors - 1) / 2)
    physical.scale = np.asarray(layer.scale) * factors
    physical = physical.set_slice(axes)
    return {
        "scale": physical.scale,
        "translate": physical.translate,
        "rotate": physical.rotate,
        "shear": physical.shear,
        "affine": np.array(layer.affine.set_slice(axes).affine_matrix),
        "units": tuple(layer.units[axis] for axis in axes),
        "axis_labels": tuple(layer.axis_labels[axis] for axis in axes),
    }


def pixel_size_of(source: ImageSource) -> dict[str, float] | None:
    """Give the pixel size in micrometres for "Y" and "X", if the last two axes have units of length."""
    units, scale, affine = (source.placement[key] for key in ("units", "scale", "affine"))
    if not all(unit.is_compatible_with("um") for unit in units[-2:]):
        return None
    stretch = math.sqrt(abs(np.linalg.det(affine[-3:-1, -3:-1])))
    sides = (
        abs(step) * stretch * (1 * unit).to("um").magnitude for step, unit in zip(scale[-2:], units[-2:], strict=True)
    )
    return dict(zip("YX", map(float, sides), strict=True))
