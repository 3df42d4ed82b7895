"""Refuse an image whose contrast would be lost to rounding, rather than call it flat."""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError
from ..numerics.samples import Samples
from .source import Pixels

_MIN_STEPS = 16  # representable numbers within the range
_FLAT = 1e-3  # in the units of any converted feature
_PROBE_COUNT = 1024
_MIN_EXTENT, _MAX_EXTENT = 1e-140, 1e140  # squares must fit float64


def require_precision(pixels: Pixels, samples: Samples) -> None:
    """Raise an `InputError` if rounding would hide the contrast of these pixels, given their samples."""
    if len(samples) > 1 and not _MIN_EXTENT < samples.extent < _MAX_EXTENT:
        raise InputError(f"The image's values span {samples.extent:.3g}. Rescale it, or mask its extreme pixels.")
    if pixels.converted and pixels.features != "gray":
        if samples.extent < _FLAT:
            _require_convertible(pixels)
    elif pixels.array.itemsize == 8 and _is_rounded(pixels, largest := np.abs(samples.bounds).max(), samples.extent):
        raise InputError(
            f"The image's values lie near {largest:.3g}, where centres are multiples of {np.spacing(largest):g}, and "
            "differ too little for that. Subtract the image's minimum."
        )


def _require_convertible(pixels: Pixels) -> None:
    """Refuse values that conversion flattens: colours are converted in single precision, from amounts of light."""
    if not len(values := replace(pixels, features="native").pilot(_PROBE_COUNT).astype(float)):
        return
    largest, extent = np.abs(values).max(), np.ptp(values)
    if 0 < extent < _MIN_STEPS * np.finfo(np.float32).eps * largest or _is_rounded(pixels, largest, extent):
        cause = "differ too little for their size"
    elif extent and values.max() <= 0:
        cause = "are negative"
    else:
        return
    raise InputError(
        f"The image's values {cause}, so features={pixels.features!r} shows no contrast. "
        "Subtract the image's minimum, or use 'native'."
    )


def _is_rounded(pixels: Pixels, largest: float, extent: float) -> bool:
    """Tell whether the image has integers that differ, but hardly do as float64."""
    step = np.spacing(largest)
    return bool(pixels.array.dtype.kind in "iu" and step > 1 and extent < _MIN_STEPS * step and _varies(pixels))


def _varies(pixels: Pixels) -> bool:
    """Tell whether any channel has two values as it is stored."""
    first = None
    for block in pixels.blocks:
        rows = pixels.stored(block.where).reshape(-1, pixels.channels)[pixels.read_usable(block)[1]]
        if len(rows) and (rows != (first := rows[0] if first is None else first)).any():
            return True
    return False
