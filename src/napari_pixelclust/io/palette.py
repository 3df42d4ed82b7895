"""The colours of labels, the same in napari and in files."""

import colorsys

import numpy as np

from ..core.arrays import Floats

# Okabe and Ito's colours, which colour-blind people can tell apart, ordered so that neighbours differ in lightness.
_FIRST = ["0072b2", "e69f00", "009e73", "f0e442", "cc79a7", "56b4e9", "d55e00"]


def label_colors(count: int) -> Floats:
    """Make distinct colours for labels 1 to `count`, as (count, 3) RGB in [0, 1]."""
    first = [[byte / 255 for byte in bytes.fromhex(code)] for code in _FIRST]
    later = [
        colorsys.hsv_to_rgb(
            (0.75 + i * 0.618034) % 1, 0.9 - 0.55 * (i * 0.414214 % 1), 0.55 + 0.45 * (i * 0.732051 % 1)
        )
        for i in range(count - len(first))
    ]
    return np.array([*first, *later][:count])
