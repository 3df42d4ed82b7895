"""Whether hue and saturation say anything about an image."""

from dataclasses import replace

import numpy as np

from .source import WHITES, Pixels

_PROBES = 512
_BLACK, _MAX_BLACK = 0.1, 0.02  # of white, and of the pixels


def is_photograph(pixels: Pixels) -> bool:
    """It is RGB between black and white, with hardly any black, and its hue changes by more than noise."""
    if not pixels.is_color or not len(values := pixels.pilot(_PROBES)):
        return False
    if not pixels.eight_bit and (pixels.white not in WHITES or np.ptp(values.astype(float)) <= pixels.white / 256):
        return False
    if values.min() < 0 or (values.max(axis=1) < _BLACK * pixels.white).mean() > _MAX_BLACK:
        return False
    here, beside = replace(pixels, features="hsv", stated_white=pixels.white).adjacent_pairs(_PROBES)[:, :2]
    # Unrelated pixels differ by twice the variance.
    return bool(here.size and ((here - beside) ** 2).mean() < 1.5 * here.var(axis=1).mean())
