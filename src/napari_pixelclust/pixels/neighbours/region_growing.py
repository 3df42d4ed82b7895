"""Grow a region from one pixel."""

import numpy as np
from scipy import ndimage

from ...core.arrays import Array


def grown_region(plane: Array, seed: tuple[int, int], tolerance: float) -> Array:
    """Mask the connected pixels of `plane` (rows, columns, channels) whose colour is like that at `seed` (y, x).

    `tolerance` is a share of the plane's range. A light blur keeps noise from stopping the region, or leaking it.
    """
    values = plane.astype(np.float64) - plane[seed].astype(np.float64)
    finite = np.isfinite(values).all(axis=2)
    values = ndimage.uniform_filter(np.where(finite[..., None], values, 0), (3, 3, 1))
    differences = np.sqrt(((values - values[seed]) ** 2).mean(axis=2))
    pieces, _ = ndimage.label(finite & (differences <= tolerance * np.ptp(values, axis=(0, 1)).mean()))
    return np.asarray((pieces == pieces[seed]) & finite)
