"""Colour features: from a block of pixels (pixels, channels) to what is clustered (pixels, features)."""

import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..core.errors import InputError
from ..runtime.kernel import kernel, unrolled

FeatureName = Literal["native", "gray", "lab", "ab", "hsv", "saturation", "od"]

_LUMINANCE = np.array([0.2125, 0.7154, 0.0721])  # ITU-R BT.709, as in scikit-image
_MIN_TRANSMITTANCE = 1e-3  # so that black has a finite density
_F = np.float32


def luminance_weights(channels: int) -> Floats:
    """Return each channel's weight in luminance. Three count as red, green and blue; any other number are averaged."""
    return _LUMINANCE if channels == 3 else np.full(channels, 1 / channels)


def _gray(block: Array, white: float) -> Array:
    out = np.empty((len(block), 1), np.float64 if block.dtype == np.float64 else _F)
    _weighted_channel_sum(block.reshape(-1), unrolled(luminance_weights(block.shape[1])), out.reshape(-1))
    return out


def _lab(block: Array, white: float) -> Array:
    linear = _per_value(_linear_light, block, white)
    out = np.empty_like(linear)
    _linear_to_lab(linear.reshape(-1), out.reshape(-1))
    return out


def _hsv(block: Array, white: float) -> Array:
    out = np.empty(block.shape, _F)
    _hsv_cylinder(block.reshape(-1), _F(1 / white), out.reshape(-1))
    return out


def _saturation(block: Array, white: float) -> Array:
    out = np.empty((len(block), 1), _F)
    _saturations(block.reshape(-1), out.reshape(-1))
    return out


class Feature(NamedTuple):
    """A conversion, given a block and the value of white, and the names of its columns (None: one a channel)."""

    convert: Callable[[Array, float], Array]
    columns: tuple[str, ...] | None
    needs_rgb: bool = False


FEATURES: dict[str, Feature] = {
    "native": Feature(lambda block, _: block, None),
    "gray": Feature(_gray, ("gray",)),
    "lab": Feature(_lab, ("L*", "a*", "b*"), needs_rgb=True),
    "ab": Feature(lambda block, white: _lab(block, white)[:, 1:], ("a*", "b*"), needs_rgb=True),
    "hsv": Feature(_hsv, ("S cos H", "S sin H", "V"), needs_rgb=True),
    "saturation": Feature(_saturation, ("saturation",), needs_rgb=True),
    "od": Feature(lambda block, white: _per_value(_optical_density, block, white), None),
}


def feature_names(features: str, channels: int) -> tuple[str, ...]:
    """Name each feature of an image with so many channels, or refuse features that need RGB."""
    feature = FEATURES[features]
    if feature.needs_rgb and channels != 3:
        raise InputError(
            f"features={features!r} needs an RGB image, but this one has {channels} channel(s). "
            "Use 'native', 'gray' or 'od', or set channel_axis."
        )
    if feature.columns:
        return feature.columns
    names = {1: ("gray",), 3: ("red", "green", "blue")}.get(channels) or [f"channel {c}" for c in range(channels)]
    return tuple(f"{name} density" if features == "od" else name for name in names)


def _linear_light(fraction: Array) -> Array:
    """Undo the sRGB curve."""
    return np.where(fraction > 0.04045, ((np.maximum(fraction, 0) + 0.055) / 1.055) ** 2.4, fraction / 12.92)


def _optical_density(fraction: Array) -> Array:
    return np.asarray(-np.log10(np.maximum(fraction, _MIN_TRANSMITTANCE)))


def _per_value(function: Callable[[Array], Array], block: Array, white: float) -> Array:
    """Apply a function of the fraction of white to every value, through a table where that is possible."""
    if block.dtype.kind != "u":
        with np.errstate(all="ignore"):  # values that are not finite are left out later
            return function(block / white).astype(_F, copy=False)
    out = np.empty(block.shape, _F)
    apply_lut(block.reshape(-1), _table(function, 256**block.itemsize, white), out.reshape(-1))
    return out


@functools.lru_cache(maxsize=8)
def _table(function: Callable[[Array], Array], levels: int, white: float) -> Array:
    return function(np.arange(levels) / white).astype(_F)


@kernel
def apply_lut(values: Array, table: Array, out: Array) -> None:
    """Fill `out` with ``table[values]``. All three are flat."""
    for i in range(len(out)):
        out[i] = table[values[i]]


@kernel
def _weighted_channel_sum(values: Array, weights: Floats, out: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for channel in range(len(weights)):
            total += weights[channel] * values[i * len(weights) + channel]
        out[i] = total


@kernel
def _lab_curve(t: np.float32) -> np.float32:
    """Apply CIE's cube root with a linear toe. Newton's steps from a guess on the bits vectorise, unlike `cbrt`."""
    inverse = np.int32(0x54A2FA8C - np.int32(_F(_F(t).view(np.int32)) * _F(1 / 3))).view(_F)
    for _ in range(3):
        inverse *= _F(4 / 3) - t * inverse * inverse * inverse * _F(1 / 3)
    return t * inverse * inverse if t > _F(0.008856) else _F(7.787) * t + _F(16 / 116)


@kernel
def _linear_to_lab(rgb: Array, out: Array) -> None:
    """Convert flat linear sRGB to CIE L*a*b* under D65, with scikit-image's constants."""
    for i in range(len(out) // 3):
        r, g, b = rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]
        x = _lab_curve((_F(0.412453) * r + _F(0.357580) * g + _F(0.180423) * b) * _F(1 / 0.95047))
        y = _lab_curve(_F(0.212671) * r + _F(0.715160) * g + _F(0.072169) * b)
        z = _lab_curve((_F(0.019334) * r + _F(0.119193) * g + _F(0.950227) * b) * _F(1 / 1.08883))
        out[3 * i], out[3 * i + 1], out[3 * i + 2] = _F(116) * y - _F(16), _F(500) * (x - y), _F(200) * (y - z)


@kernel
def _value_and_chroma(r: np.float32, g: np.float32, b: np.float32) -> tuple[np.float32, np.float32]:
    high, low = (r, g) if r > g else (g, r)
    high, low = (b if b > high else high), (b if b < low else low)
    return high, high - (low if low > 0 else _F(0))


@kernel
def _saturations(rgb: Array, out: Array) -> None:
    for i in range(len(out)):
        value, chroma = _value_and_chroma(_F(rgb[3 * i]), _F(rgb[3 * i + 1]), _F(rgb[3 * i + 2]))
        out[i] = chroma / value if chroma > 0 else _F(0)


@kernel
def _hsv_cylinder(rgb: Array, scale: np.float32, out: Array) -> None:
    """Convert flat RGB to (S cos H, S sin H, V), so that the reds on both sides of hue zero stay together."""
    for i in range(len(out) // 3):
        r, g, b = _F(rgb[3 * i]), _F(rgb[3 * i + 1]), _F(rgb[3 * i + 2])
        value, chroma = _value_and_chroma(r, g, b)
        if r == value:
            lean, x, y = g - b, _F(1), _F(0)
        elif g == value:
            lean, x, y = b - r, _F(-0.5), _F(0.75**0.5)
        else:
            lean, x, y = r - g, _F(-0.5), _F(-(0.75**0.5))
        saturation = chroma / value if chroma > 0 else _F(0)
        # The hue is within 60 degrees of the strongest primary (x, y), where short series suffice and vectorise.
        angle = _F(np.pi / 3) * lean / (chroma if chroma > abs(lean) else abs(lean)) if lean else _F(0)
        sine = cosine = _F(1)
        for n in (8, 6, 4, 2):
            sine = _F(1) - sine * angle * angle * _F(1 / (n * (n + 1)))
            cosine = _F(1) - cosine * angle * angle * _F(1 / (n * (n - 1)))
        out[3 * i] = saturation * (x * cosine - y * sine * angle)
        out[3 * i + 1] = saturation * (y * cosine + x * sine * angle)
        out[3 * i + 2] = value * scale
