"""Find a field's nuclei and their kind."""

import itertools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from ....core.arrays import Array, Floats
from .networks import run_views

DIAMETER = 12  # of a usual nucleus, in the pixels that the network sees
FINDER_FEATURES = 32
MIN_EPITHELIAL, MIN_NUCLEUS = 0.1, 0.3  # the heights that a peak needs; they are low, since the judge has the last word
MIN_SEPARATION = 0.55  # of two peaks, in the diameter of the one that is kept
VIEWS = 2
_STRIDE = 16  # of the network's coarsest level
_BLOCK, _MARGIN = 768, 64  # a larger field is judged in blocks, which bounds the memory


class Peaks(NamedTuple):
    """Places where a nucleus is seen, in the network's pixels.

    Attributes
    ----------
    centres, diameters
        (n, 2) of y, x, and (n,).
    nucleus, epithelial
        (n,) from 0 to 1: how much each looks like any nucleus, and like an epithelial one.
    features
        (n, channels): the network's last layer there.
    """

    centres: Floats
    diameters: Floats
    nucleus: Floats
    epithelial: Floats
    features: Array

    def where(self, chosen: Array) -> "Peaks":
        return Peaks(*(column[chosen] for column in self))


def find_nuclei(density: Array, weights: Path) -> Peaks:
    """Find the nuclei in a density (height, width, 3) where a usual one is `DIAMETER` across, the surest first."""
    corners = itertools.product(*(range(0, side, _BLOCK) for side in density.shape[:2]))
    blocks = [_peaks_in_block(density, top, left, weights) for top, left in corners]
    peaks = Peaks(*map(np.concatenate, zip(*blocks, strict=True)))
    sureness = np.where(peaks.epithelial > MIN_EPITHELIAL, 1 + peaks.epithelial, peaks.nucleus)
    peaks = peaks.where(np.argsort(-sureness, kind="stable"))
    kept = np.ones(len(sureness), bool)
    for index, near in enumerate(
        KDTree(peaks.centres).query_ball_point(peaks.centres, MIN_SEPARATION * peaks.diameters)
    ):
        if kept[index]:
            kept[[other for other in near if other > index]] = False
    return peaks.where(kept)


def _peaks_in_block(density: Array, top: int, left: int, weights: Path) -> Peaks:
    corner = np.maximum([top - _MARGIN, left - _MARGIN], 0)
    block = density[corner[0] : top + _BLOCK + _MARGIN, corner[1] : left + _BLOCK + _MARGIN]
    height, width = block.shape[:2]
    padded = np.pad(block, ((0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)))
    views = run_views(weights / "finder.onnx", [padded], VIEWS, "Finding nuclei", 1)[0][:, 0]
    nucleus, epithelial = expit(views[:, :2, : (height + 1) // 2, : (width + 1) // 2].mean(axis=0))
    is_peak = _is_peak(epithelial, MIN_EPITHELIAL) | _is_peak(nucleus, MIN_NUCLEUS) & (epithelial <= MIN_EPITHELIAL)
    y, x = np.nonzero(is_peak)
    there, centres = views[:, :, y, x].mean(axis=0).T, 2.0 * np.column_stack([y, x]) + corner + 0.5
    peaks = Peaks(
        centres, DIAMETER * np.exp(there[:, 2].clip(-1.2, 1.5)), nucleus[y, x], epithelial[y, x], there[:, 3:]
    )
    return peaks.where(((centres >= (top, left)) & (centres < (top + _BLOCK, left + _BLOCK))).all(axis=1))


def _is_peak(heights: Array, least: float) -> Array:
    return np.asarray((heights > least) & (heights == cv2.dilate(heights, np.ones((3, 3), np.uint8))))
