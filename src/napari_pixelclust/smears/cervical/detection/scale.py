"""Find a field's magnification, as the diameter that a usual nucleus has in it."""

import math
from pathlib import Path

import cv2
import numpy as np

from ....core.arrays import Array, Floats
from ...imaging.illumination import grey_of
from ...imaging.objects import gaussian_blur
from .field import Field
from .finder import DIAMETER
from .networks import run_views
from .windows import density_of

SCALE_SIDE = 80
MIN_DIAMETER, MAX_DIAMETER = 8, 120
MAX_ERROR = 0.5  # in log diameter; a window that is less sure than this shows no cell
_SEARCH_ZOOMS, _SEARCH_SIDE = (1, 1 / 3, 1 / 9), 240
_BEST_DIAMETER, _CLOSER_SIDE = 9, 480


def find_diameter(field: Field, weights: Path) -> float | None:
    """Return the diameter in the photograph's pixels, or None if nothing looks like a cell.

    The network reads it from whole cells and leukocytes too, so a field of enlarged nuclei keeps its true scale.
    """
    small = grey_of(density_of(field.transmitted(min(1, 250 / math.sqrt(math.prod(field.photograph.shape))))))
    spots = np.maximum(small - gaussian_blur(small, 3), 0).clip(max=0.3)
    zooms = [zoom for zoom in _SEARCH_ZOOMS if zoom == 1 or min(field.photograph.shape) * zoom >= SCALE_SIDE / 2]
    guesses = np.concatenate([_guesses(field, spots, zoom, _SEARCH_SIDE, weights) for zoom in zooms])
    if guesses[:, 1].min() > MAX_ERROR:
        return None
    zoom = _BEST_DIAMETER / np.clip(_consensus(guesses), MIN_DIAMETER / 2, 2 * MAX_DIAMETER)
    return _consensus(_guesses(field, spots, zoom, _CLOSER_SIDE, weights))


def _guesses(field: Field, spots: Array, zoom: float, side: int, weights: Path) -> Floats:
    """Return (windows, 2): the log diameter and its error, for the part of the field that is richest in dark spots."""
    photograph, span = field.photograph, round(side / zoom)
    reach = max(1, min(round(span * len(spots) / photograph.shape[0]), max(spots.shape)))
    x, y = cv2.minMaxLoc(cv2.blur(spots, (reach, reach), borderType=cv2.BORDER_CONSTANT))[3]
    density = density_of(field.transmitted(zoom, photograph.window(span, (y / spots.shape[0], x / spots.shape[1]))))
    density = np.pad(density, [*((max(0, SCALE_SIDE + 1 - length) // 2,) * 2 for length in density.shape[:2]), (0, 0)])
    rows, columns = (
        np.linspace(0, length - SCALE_SIDE, math.ceil(1.2 * length / SCALE_SIDE)).astype(int)
        for length in density.shape[:2]
    )
    windows = [density[top : top + SCALE_SIDE, left : left + SCALE_SIDE] for top in rows for left in columns]
    logs, log_errors = run_views(weights / "scale.onnx", windows, 1, "Finding the size of nuclei")[0][0].T
    return np.column_stack([logs + math.log(DIAMETER / zoom), np.exp(log_errors)])


def _consensus(guesses: Floats) -> float:
    """Return the mean of the middle half of the guesses, each weighted by its precision."""
    logs, errors = guesses[np.argsort(guesses[:, 0], kind="stable")].T
    shares = np.diff((np.cumsum(errors**-2) / np.sum(errors**-2)).clip(0.25, 0.75), prepend=0.25)
    return math.exp(np.average(logs, weights=shares))
