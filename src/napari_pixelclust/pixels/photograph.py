"""Whether hue and saturation say anything about an image."""

from dataclasses import replace

import numpy as np

from .source import WHITES, Pixels

_PROBE_COUNT = 512
_BLACK = 0.1  # of white; darker pixels have no hue to speak of
_MAX_BLACK_SHARE = 0.02
_MAX_NEIGHBOUR_VARIANCE = 1.5  # in variances of the hue; unrelated pixels differ by 2


def is_photograph(pixels: Pixels) -> bool:
    """Tell whether an image is RGB between black and white, with hardly any black, and hue that is not just noise."""
    if not pixels.is_color or not len(values := pixels.pilot(_PROBE_COUNT)):
        return False
    if not pixels.eight_bit and (pixels.white not in WHITES or np.ptp(values.astype(float)) <= pixels.white / 256):
        return False
    if values.min() < 0 or (values.max(axis=1) < _BLACK * pixels.white).mean() > _MAX_BLACK_SHARE:
        return False
    here, beside = replace(pixels, features="hsv", stated_white=pixels.white).adjacent_pairs(_PROBE_COUNT)[:, :2]
    return bool(here.size and ((here - beside) ** 2).mean() < _MAX_NEIGHBOUR_VARIANCE * here.var(axis=1).mean())
