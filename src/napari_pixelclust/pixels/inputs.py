"""Check what the user gave as an image, and find its channels, alpha and mask."""

from typing import Any, Literal

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, require_known
from ..core.image_file import ImageFile
from .features import FEATURES, feature_names
from .source import Pixels

ChannelAxis = int | Literal["auto"] | None


def as_pixels(
    image: Any,
    features: str = "native",
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    white: float | None = None,
) -> Pixels:
    """Wrap an array or an `ImageFile`. Raises `InputError` for anything that cannot be clustered."""
    require_known(features, FEATURES, "features")
    data, axes = (image.data, image.axes) if isinstance(image, ImageFile) else (image, None)
    array = _real_array(data, "image")
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"The image is empty: its shape is {array.shape}.")
    axis, has_alpha = _find_channels(array.shape, axes, channel_axis)
    array = _channels_last(array, axis)
    shape = array.shape[:-1]

    keep, drop = [], []
    if has_alpha:
        array, keep = array[..., :-1], [array[..., -1]]
    if mask is not None:
        keep.append(_real_array(mask, "mask"))
        if keep[-1].shape != shape:
            raise InputError(
                f"The mask has shape {keep[-1].shape}, but the image has {shape} without its channels. "
                "Change mask or channel_axis."
            )
    if np.ndim(hidden := getattr(data, "_mask", False)):  # what np.ma.getmask reads, without its slow import
        drop.append(_channels_last(np.asarray(hidden), axis))
    feature_names(features, array.shape[-1])

    if array.flags.c_contiguous and all(part.flags.c_contiguous for part in keep) and not drop:
        array, keep = array.reshape(-1, array.shape[-1]), [part.reshape(-1) for part in keep]
    return Pixels(array, shape, features, tuple(keep), tuple(drop), stated_white=white)


def available_memory() -> int:
    """In bytes."""
    import psutil  # only lazy arrays need it

    return psutil.virtual_memory().available


def _real_array(data: Any, argument: str) -> Array:
    if not isinstance(data, np.ndarray) and getattr(data, "nbytes", 0) > available_memory():
        raise InputError(
            f"The {argument} needs {data.nbytes / 1e9:.1f} GB, more than is free. Use a part or a coarser level."
        )
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"The {argument} is not a rectangular array of numbers.") from error
    if array.dtype.kind not in "buif":
        what = {"c": "complex numbers", "U": "text", "S": "text", "T": "text"}.get(array.dtype.kind, "no numbers")
        hint = " To open a file, use read_image." if isinstance(data, str) or hasattr(data, "__fspath__") else ""
        raise InputError(f"The {argument} must hold real numbers, but holds {what} (dtype {array.dtype}).{hint}")
    return array


def _find_channels(shape: tuple[int, ...], axes: str | None, channel_axis: ChannelAxis) -> tuple[int | None, bool]:
    """The axis of the channels, and whether the last of them is alpha."""
    if channel_axis is None:
        return None, False
    if isinstance(channel_axis, str) and channel_axis == "auto":
        if axes is None:
            return (-1, shape[-1] == 4) if len(shape) >= 3 and shape[-1] in (3, 4) else (None, False)
        if len(axes) != len(shape) or ("C" in axes and "S" in axes):
            raise InputError(f"Axes {axes!r} do not name one channel axis of shape {shape}. Set channel_axis.")
        if "S" in axes:
            return axes.index("S"), shape[axes.index("S")] in (2, 4)
        return (axes.index("C") if "C" in axes else None), False
    if not isinstance(channel_axis, int | np.integer) or len(shape) < 2 or not -len(shape) <= channel_axis < len(shape):
        raise InputError(
            f"channel_axis={channel_axis!r} does not fit an image of shape {shape}. Give an axis, 'auto' or None."
        )
    return int(channel_axis), False


def _channels_last(array: Array, axis: int | None) -> Array:
    if axis is None:
        return array[..., None]
    return array if axis in (-1, array.ndim - 1) else np.moveaxis(array, axis, -1)
