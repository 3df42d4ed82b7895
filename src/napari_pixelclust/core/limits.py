"""Sizes at which work is done differently, or refused. docs/formats.md lists them."""

import math

from .errors import InputError
from .memory import require_memory

LARGE_VALUES = 1 << 27  # pixels times channels, from which an image is read piece by piece
MAX_PIXELS_AT_ONCE = 1 << 29
MAX_PIXELS = 1 << 38
MAX_CHANNELS = 4096


def is_large(shape: tuple[int, ...]) -> bool:
    """Tell whether an array of this shape, channels included, is to be read piece by piece."""
    return math.prod(shape) >= LARGE_VALUES


def require_decodable(pixels: int, bytes_per_pixel: int) -> None:
    """Refuse an image that a decoder can only give in one piece, if that piece is too large."""
    remedy = "Save it as a tiled TIFF or as OME-Zarr"
    if pixels > MAX_PIXELS_AT_ONCE:
        raise InputError(
            f"{pixels:,} pixels would be decoded at once, and the limit is {MAX_PIXELS_AT_ONCE:,}. {remedy}."
        )
    require_memory(pixels * bytes_per_pixel, "Decoding it", f"{remedy}.")


def require_within_limits(pixels: int, channels: int) -> None:
    """Refuse an image with too many pixels or channels."""
    if channels > MAX_CHANNELS:
        raise InputError(f"The image has {channels:,} channels, and the limit is {MAX_CHANNELS:,}. Check channel_axis.")
    if pixels > MAX_PIXELS:
        raise InputError(
            f"The image has {pixels:,} pixels ({pixels * channels / 1e9:,.0f} GB or more), and the limit is "
            f"{MAX_PIXELS:,}. Use a part or a coarser level."
        )
