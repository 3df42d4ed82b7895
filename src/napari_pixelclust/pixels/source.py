"""Read any image block by block, as contiguous features in one of the few dtypes that kernels are compiled for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..core.limits import is_large
from .blocks import Block, blocks_of, flat_blocks_of, scattered
from .features import FEATURES, feature_names
from .neighbours.layout import Layout

_RUN = 4096
_PROBE_COUNT = 1024
WHITES = (1, 255, 4095, 65535)
_MIN_BRIGHTNESS = 1e-6  # of white: less than any camera's first level


@dataclass(frozen=True, eq=False)
class Pixels:
    """An image, the pixels of it that count, and the features to read from them. It holds views, never copies.

    Attributes
    ----------
    array
        The pixels, with a last axis of channels that has no alpha.
    shape
        The shape of the labels. The arrays here may be flattened forms of it.
    keep, drop
        Arrays of the pixels' shape. A pixel counts where all of `keep` and none of `drop` are non-zero.
    hot
        Ascending flat positions of further pixels that do not count.
    stated_white, stated_dtype
        The value of white and the image's dtype, if they are not to be judged from `array`.
    spacing
        The size of a pixel along each axis, and infinity along time. By default the last three axes are evenly spaced.
    channel_axis, is_color
        Where the image had its channels, and whether they came as red, green and blue.
    """

    array: Array
    shape: tuple[int, ...]
    features: str = "native"
    keep: tuple[Array, ...] = ()
    drop: tuple[Array, ...] = ()
    hot: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    stated_white: float | None = None
    stated_dtype: np.dtype[Any] | None = None
    spacing: tuple[float, ...] | None = None
    channel_axis: int | None = None
    is_color: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_large(self) -> bool:
        """Whether it may be read in tiles of any shape, so that nothing may depend on the order of its pixels."""
        return is_large(self.array.shape)

    @property
    def channels(self) -> int:
        return int(self.array.shape[-1])

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return feature_names(self.features, self.channels)

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The blocks that cover it. Each has the same pixels, whether or not the arrays are flattened."""
        return (flat_blocks_of if self.array.ndim == 2 else blocks_of)(self.shape, self.channels)

    def blocks_in(self, count: int) -> int:
        """Estimate how many blocks hold this many pixels, and return at least one."""
        return max(1, round(count * len(self.blocks) / self.size))

    @cached_property
    def layout(self) -> Layout:
        frames = max(0, len(self.shape) - 3)
        return Layout(self.shape, self.spacing or (math.inf,) * frames + (1.0,) * (len(self.shape) - frames))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.array.dtype if self.stated_dtype is None else self.stated_dtype

    @property
    def dtype_name(self) -> str:
        """The dtype's name, such as "uint8". NumPy takes long to spell `dtype.name`."""
        return str(self.dtype.type.__name__)

    @cached_property
    def converted(self) -> bool:
        """Whether the features differ from the channels."""
        return self.features != "native" and (self.features, self.channels) != ("gray", 1)

    @property
    def eight_bit(self) -> bool:
        return self.dtype.itemsize == 1 and self.dtype != bool and self.features in ("native", "gray")

    @cached_property
    def channel_dtype(self) -> np.dtype[Any]:
        """The dtype in which the channels are read."""
        kind, size = self.array.dtype.kind, self.array.itemsize
        if kind != "f" and size <= 2:
            return np.dtype(f"{'u' if kind == 'b' else kind}{size}")
        return np.dtype(np.float32 if kind == "f" and size <= 4 else np.float64)

    @cached_property
    def whole_numbers(self) -> bool:
        """Whether the features are integers of up to 16 bits."""
        return self.channel_dtype.kind != "f" and not self.converted

    @cached_property
    def white(self) -> float:
        """The value of full brightness: the first of 1, 255, 4095 and 65535 that holds nearly all pixels.

        Values far outside those scales are their own.
        """
        if self.stated_white is not None:
            return self.stated_white
        if self.array.itemsize == 1:
            return 1.0 if self.array.dtype == bool else 255.0
        values = self._finite_channels(scattered(self.array.shape[:-1], _PROBE_COUNT))
        if len(values) < min(self.size, _PROBE_COUNT) // 8:  # the probes missed a small mask
            values = np.concatenate([self._finite_channels(block.where) for block in self.blocks])
        values = np.sort(values)
        bright = float(values[len(values) * 99 // 100]) if len(values) else 1.0
        if 0 < bright < _MIN_BRIGHTNESS:
            return bright
        overshoot = 2 if self.array.dtype.kind == "f" else 1  # filters and noise push floats past white
        return float(next((white for white in WHITES if bright <= white * overshoot), bright))

    def read(self, index: tuple[Any, ...]) -> tuple[Array, Array | None]:
        """Read the features (pixels, features) at an index, and a mask of the pixels that count (None: all).

        Native features that are not finite still count here: kernels find them at no extra cost.
        """
        values, valid = self._read_channels(index)
        if self.converted:
            if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
                valid = _both(valid, np.all(finite, axis=1))
            values = FEATURES[self.features].convert(values, self.white)
            values = _contiguous(values, values.dtype)
        return values, valid

    def stored(self, index: tuple[Any, ...]) -> Array:
        """Read the channels at an index, in the image's own dtype."""
        return np.asarray(self.array[index])

    def read_block(self, block: Block) -> tuple[Array, Array | None]:
        """Read a block as `read` does, with the hot pixels masked too."""
        values, valid = self.read(block.where)
        if len(self.hot) and len(hot := block.numbers(self.hot)):
            valid = np.ones(len(values), bool) if valid is None else valid
            valid[hot] = False
        return values, valid

    def read_usable(self, block: Block) -> tuple[Array, Array]:
        """Read a block as `read_block` does, but always with a mask, which also drops pixels that are not finite."""
        values, valid = self.read_block(block)
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            valid = _both(valid, np.all(finite, axis=1))
        return values, np.ones(len(values), bool) if valid is None else valid

    def at(self, positions: Indices) -> Floats:
        """Read the points (features, positions) at flat positions. They are NaN where a pixel does not count."""
        values, valid = self.read(np.unravel_index(positions, self.array.shape[:-1]))
        return np.array(np.where(True if valid is None else valid, values.T, np.nan), np.float64, order="C")

    def shaped(self) -> "Pixels":
        """Return the pixels with arrays that are not flattened, so that they can be read by row and column."""
        array, keep = self.array.reshape(*self.shape, -1), tuple(part.reshape(self.shape) for part in self.keep)
        return replace(self, array=array, keep=keep, stated_white=self.white)

    def pilot(self, count: int) -> Array:
        """Sample `count` scattered pixels, and return the features (n, features) of the usable ones."""
        values = kept(*self.read(scattered(self.array.shape[:-1], count)))
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            values = values[finite.all(axis=1)]
        return values

    def adjacent_pairs(self, count: int) -> Floats:
        """Sample up to `count` scattered pixels with the next ones, where both are usable, as (2, features, pairs)."""
        places = scattered((self.size,), count)[0]
        points = self.at(np.concatenate([places, (places + 1) % self.size]))
        pairs = np.array(np.split(points, 2, axis=1))
        return np.asarray(pairs[..., np.isfinite(pairs).all(axis=(0, 1))])

    def _finite_channels(self, index: tuple[Any, ...]) -> Array:
        values = kept(*self._read_channels(index)).reshape(-1)
        values = values[np.isfinite(values)]
        return np.asarray(values[:: 1 + len(values) // (64 * _PROBE_COUNT)])

    def _read_channels(self, index: tuple[Any, ...]) -> tuple[Array, Array | None]:
        valid = None
        for keep in self.keep:
            valid = _both(valid, keep[index].astype(bool, order="C").reshape(-1))
        for drop in self.drop:
            valid = _both(valid, ~drop[index].any(axis=-1).reshape(-1))
        scattered_rows = len(index) == 1 and isinstance(index[0], np.ndarray) and self.array.flags.c_contiguous
        # take is several times faster than indexing.
        part = self.array.take(index[0], axis=0) if scattered_rows else self.array[index]
        return _contiguous(part, self.channel_dtype), None if valid is None or valid.all() else valid


def kept(values: Array, valid: Array | None) -> Array:
    """Select the rows of `values` (pixels, features) at which `valid` is true, or all if it is None."""
    if valid is None:
        return values
    rows = values.view(f"V{values.itemsize * values.shape[1]}")[:, 0]  # NumPy copies runs of these at once
    return _read_only(rows[valid].view(values.dtype).reshape(-1, values.shape[1]))


def as_points(values: Array) -> Iterator[tuple[slice, Floats]]:
    """Yield short runs of `values` (pixels, features): each one's slice, and its float64 points (features, n)."""
    for start in range(0, len(values), _RUN):
        run = slice(start, start + _RUN)
        yield run, np.array(values[run].T, np.float64, order="C")


def _both(first: Array | None, second: Array) -> Array:
    return second if first is None else first & second


def _contiguous(part: Array, dtype: np.dtype[Any]) -> Array:
    if part.flags.c_contiguous or part.shape[-1] > 4:
        out = np.ascontiguousarray(part, dtype)
    else:  # NumPy is several times slower on a short inner axis
        out = np.empty(part.shape, dtype)
        for channel in range(part.shape[-1]):
            out[..., channel] = part[..., channel]
    return _read_only(out.reshape(-1, part.shape[-1]))


def _read_only(view: Array) -> Array:
    """Forbid writing, which protects the input and spares compiling each kernel for both kinds of array."""
    view.setflags(write=False)
    return view
