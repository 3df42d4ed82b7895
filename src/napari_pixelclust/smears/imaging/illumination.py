"""From light to optical density, free of uneven lighting and colour casts.

Colour images are float32 of shape (rows, columns, 3).
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...core.arrays import Array, Indices
from ...segmentation.pipeline import segment
from .objects import gaussian_blur

_FITTED_PIXELS = 12_000
_MIN_LIGHT = 0.01
_MEAN = np.full((1, 3), 1 / 3, np.float32)
FAINTEST_STAIN = 0.015  # in optical density
# Glass is at most this much darker than the fitted surface. The tolerance, in optical density, serves noiseless glass.
_GLASS_DEVIATIONS, _GLASS_TOLERANCE = 0.3, 0.004


def grey_of(colour: Array) -> Array:
    """Average the three channels."""
    return cv2.transform(colour, _MEAN)


def greatest_channel(colour: Array) -> Array:
    """Take the maximum of the three channels."""
    red, green, blue = cv2.split(colour)
    return cv2.max(cv2.max(red, green), blue)


def log_light(light: Array) -> Array:
    """Take the base-10 logarithm of light, which is a fraction of white."""
    return np.asarray(cv2.log(np.maximum(light, np.float32(_MIN_LIGHT))) * np.float32(1 / math.log(10)))


def glass_lattice(shape: Sequence[int]) -> list[Indices]:
    """Choose the evenly spaced rows and columns from which the glass is found."""
    step = max(1, math.isqrt(shape[0] * shape[1] // _FITTED_PIXELS))
    return [(2 * np.arange(count := max(1, side // step)) + 1) * side // (2 * count) for side in shape[:2]]


def glass_level(logs: Array, lit: Array) -> Array:
    """Estimate what `log_light` would be with no cells, as a small colour image on the `glass_lattice`.

    It fits a cubic surface through the glass within the mask `lit` (rows, columns), and then corrects that locally.
    """
    rows, columns = glass_lattice(lit.shape)
    logs, lit = (plane.take(rows, axis=0).take(columns, axis=1) for plane in (logs, lit))
    y, x = (np.linspace(-1, 1, side) ** np.arange(4)[:, None] for side in lit.shape)
    terms = np.array([np.outer(y[i], x[j]).ravel() for i in range(4) for j in range(4 - i)])
    ridge = np.diag([1e-9] + [2e-4] * 9)  # keeps the surface level where cells hide all the glass

    glass = lit = lit if lit.any() else ~lit
    values = logs.reshape(-1, 3).astype(float)
    for _ in range(5):
        known = terms * glass.ravel()
        weights = np.linalg.solve(known @ terms.T + ridge * max(np.count_nonzero(glass), 1), known @ values)
        surface = (terms.T @ weights).astype(np.float32).reshape(logs.shape)
        darkness = grey_of(surface - logs)
        glass = lit & (darkness <= _GLASS_DEVIATIONS * darkness[glass].std() + _GLASS_TOLERANCE)
    weight = glass.astype(np.float32)
    reach = math.sqrt(lit.size) / 24
    return np.asarray(
        surface
        + gaussian_blur((logs - surface) * weight[..., None], reach) / (gaussian_blur(weight, reach) + 0.02)[..., None]
    )


def optical_density(logs: Array, glass: Array) -> Array:
    """Subtract `log_light` from the `glass_level`, enlarged to its size."""
    return np.asarray(cv2.resize(glass, logs.shape[1::-1], interpolation=cv2.INTER_LINEAR) - logs)


def split_from_glass(density: Array, method: str) -> tuple[float, float]:
    """Return the optical density that parts glass from cells, and the cells' typical one: 0 if nothing is stained.

    Densities are capped near that typical one before clustering, or a dark nucleus would take the second cluster.
    """
    typical = 2 * FAINTEST_STAIN
    for _ in range(4):
        stained = density[density > max(typical / 2, FAINTEST_STAIN)]
        if not len(stained):
            return math.inf, 0.0
        typical = float(np.median(stained))
    centers = segment(density.clip(0, 1.1 * typical), method, 2, outliers="keep").centers
    return float(centers.mean()), typical
