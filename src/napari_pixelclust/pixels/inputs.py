"""Check what the user gave as an image, and find its channels, alpha and mask."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, require_known
from ..core.image_file import ImageFile
from ..core.limits import is_large, require_within_limits
from ..core.memory import available_memory
from .chunked import ChunkedPixels, Window, Windows, is_lazy
from .features import FEATURES, feature_names
from .source import Pixels

ChannelAxis = int | Literal["auto"] | None
Stack = Annotated[
    Literal["auto", "volume", "planes"],
    "Whether pixels have neighbours in the next slice (volume), or not, as in a time series (planes). 'auto' takes a "
    "third axis as depth unless it is marked as time.",
]


def as_pixels(
    image: Any,
    features: str = "native",
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    white: float | None = None,
    spacing: Any = None,
    stack: Stack = "auto",
) -> Pixels:
    """Wrap an array or an `ImageFile`. Raises `InputError` for anything that cannot be clustered."""
    require_known(features, FEATURES, "features")
    data, axes = data_of(image), image.axes if isinstance(image, ImageFile) else None
    array = _real_array(data, "image")
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"The image is empty: its shape is {array.shape}.")
    axis, has_alpha = _find_channels(array.shape, axes, channel_axis)
    array = _channels_last(array, axis)
    shape = array.shape[:-1]
    require_within_limits(math.prod(shape), array.shape[-1])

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

    is_color = array.shape[-1] == 3 and isinstance(channel_axis, str) and "C" not in (axes or "")
    steps = None
    if axes or spacing is not None or stack != "auto":
        steps = _spacing(image, axis, len(shape), spacing, stack)

    if array.flags.c_contiguous and all(part.flags.c_contiguous for part in keep) and not drop:
        array, keep = array.reshape(-1, array.shape[-1]), [part.reshape(-1) for part in keep]
    return Pixels(
        array,
        shape,
        features=features,
        keep=tuple(keep),
        drop=tuple(drop),
        stated_white=white,
        spacing=steps,
        channel_axis=axis,
        is_color=is_color,
    )


def require_visible(image: Any) -> None:
    """Refuse an image in memory whose alpha is 0 everywhere."""
    if not is_lazy(data_of(image)) and any(not (alpha.flat[0] or alpha.any()) for alpha in as_pixels(image).keep):
        raise InputError("The image is wholly transparent. Save it without its alpha channel.")


def data_of(image: Any) -> Any:
    """Return the array of an `ImageFile`, or anything else as it is."""
    return image.data if isinstance(image, ImageFile) else image


def in_memory(data: Any) -> Any:
    """Read a lazy array whole, if it fits. Anything else is returned as it is."""
    return _real_array(data, "image") if is_lazy(data) else data


def is_slide(image: Any) -> bool:
    """Tell whether an image is lazy, and large enough to be worked on in tiles."""
    return is_lazy(data := data_of(image)) and is_large(data.shape)


def outline_of(image: Any) -> Any:
    """Return a stand-in with the same shape, dtype and description, but no pixels behind it."""
    data = data_of(image)
    if math.isnan(math.prod(data.shape)):
        raise InputError("The image's shape is unknown. Call its compute_chunk_sizes() first.")
    empty = np.broadcast_to(np.zeros((), data.dtype), data.shape)
    return replace(image, data=empty) if isinstance(image, ImageFile) else empty


def as_chunked(
    image: Any,
    features: str = "native",
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    spacing: Any = None,
    stack: Stack = "auto",
) -> ChunkedPixels:
    """Wrap an image like `as_pixels`, but read nothing yet. The mask may be lazy too."""
    mask = mask if mask is None or is_lazy(mask) else _real_array(mask, "mask")
    no_mask = None if mask is None else outline_of(mask)
    whole = as_pixels(outline_of(image), features, channel_axis, no_mask, spacing=spacing, stack=stack)
    source, masks = Windows(data_of(image)), None if mask is None else Windows(mask)
    axes, chunks = image.axes if isinstance(image, ImageFile) else None, list(source.chunks)
    axis = None if whole.channel_axis is None else whole.channel_axis % len(chunks)
    if axis is not None:
        del chunks[axis]

    def window(where: Window) -> Pixels:
        part = source[where if axis is None else (*where[:axis], slice(None), *where[axis:])]
        part = ImageFile(part, axes) if axes else part
        return as_pixels(part, "native", None if axis is None else channel_axis, masks and masks[where])

    return ChunkedPixels(
        _Shape(whole.array.shape, whole.array.dtype),  # type: ignore[arg-type]
        whole.shape,
        features,
        spacing=whole.spacing,
        channel_axis=whole.channel_axis,
        is_color=whole.is_color,
        window=window,
        chunks=tuple(chunks),
    )


class _Shape(NamedTuple):
    """Stands for an array. A broadcast one would be filled in when it is sent to a worker."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize


def _spacing(image: Any, channel_axis: int | None, ndim: int, given: Any, stack: str) -> tuple[float, ...]:
    """Return the size of a pixel along each axis of the labels: infinite along time, and along all but three axes."""
    require_known(stack, ("auto", "volume", "planes"), "stack")
    letters, sizes = ["I"] * ndim, {}
    if isinstance(image, ImageFile) and len(image.axes) == ndim + (channel_axis is not None):
        letters, sizes = list(image.axes), image.pixel_size or {}
        if channel_axis is not None:
            del letters[channel_axis]
    usual = min(sizes.values(), default=1.0)
    try:
        steps = np.array([sizes.get(letter, usual) for letter in letters] if given is None else given, float)
    except (TypeError, ValueError):
        steps = np.empty(0)
    if steps.shape != (ndim,) or not (steps > 0).all():
        raise InputError(f"spacing must be {ndim} number(s) above 0, one for each axis of the labels, not {given!r}.")
    in_space = [axis for axis in range(ndim) if stack == "volume" or letters[axis] in "ZYXI"]
    in_space = [axis for axis in in_space if steps[axis] < math.inf][-2 if stack == "planes" else -3 :]
    return tuple(float(steps[axis]) if axis in in_space else math.inf for axis in range(ndim))


def _real_array(data: Any, argument: str) -> Array:
    """Convert to a NumPy array of real numbers, or raise an `InputError` that names the `argument`."""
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
    """Return the axis of the channels, and whether the last of them is alpha."""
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
