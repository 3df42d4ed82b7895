"""Exponentials and powers of a row of numbers, in place.

These series vectorise, and numba's `np.exp` and ``**`` do not. With those, segmenting a 1.2-megapixel film takes 1.3
(orfcm), 1.5 (spatial_fcm), 1.7 (fcm at m = 1.5) and 2.6 (subtractive_fcm) times the CPU time.
"""

import math

import numpy as np

from ..core.arrays import Floats
from .kernel import kernel

_LN2 = math.log(2)
_EXP_TERMS = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_LOG_TERMS = tuple(2 / n for n in range(19, 0, -2))
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


@kernel
def exponentiate(values: Floats) -> None:
    """Replace each value by its exponential, to about 1e-13. Below -700 gives 0, and above 700 counts as 700."""
    for i in range(len(values)):
        value = values[i] if values[i] > -700.0 else -700.0
        value = value if value < 700.0 else 700.0
        twos = np.rint(value * (1 / _LN2))
        rest, series = value - twos * _LN2, 0.0
        for term in _EXP_TERMS:
            series = series * rest + term
        scale = np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)
        values[i] = series * scale if value > -700.0 else 0.0


@kernel
def raise_to(values: Floats, power: float) -> None:
    """Raise values of at least 0 to a power above 0, in place."""
    if power == 2:
        for i in range(len(values)):
            values[i] *= values[i]
    elif power != 1:
        for i in range(len(values)):
            bits = np.float64(values[i]).view(np.int64)
            twos = (bits - _ROOT_HALF_BITS) >> 52
            rest = np.int64(bits - (twos << 52)).view(np.float64)
            ratio, series = (rest - 1) / (rest + 1), 0.0
            for term in _LOG_TERMS:
                series = series * (ratio * ratio) + term
            values[i] = power * (np.int32(twos) * _LN2 + series * ratio) if values[i] > 0 else -np.inf
        exponentiate(values)
