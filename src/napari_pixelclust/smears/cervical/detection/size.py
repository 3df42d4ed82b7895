"""Find how large a field's nuclei are."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from scipy.special import expit

from ....core.arrays import Array
from ...imaging.classifier import Classifier
from ...imaging.illumination import grey_of
from ...imaging.objects import gaussian_blur
from .candidates import best_apart, find_candidates
from .field import Field, darkness_of
from .outlines import shapes_of

MIN_DIAMETER, MAX_DIAMETER = 8, 120
_WINDOW = 300


def find_diameter(field: Field, classifier: Classifier, method: str) -> float | None:
    """In the photograph's pixels; None if nothing looks like a nucleus.

    It errs on the small side, which costs only time: too large a size would lose the smallest nuclei.
    """
    diameters, weights = [], []
    for zoom, colour, span in _windows(field):
        candidates = find_candidates(colour, method, [span])
        scores = classifier(candidates.features)
        kept = best_apart(candidates.outlines, scores, colour.shape[:2])
        diameters.append(shapes_of(candidates.outlines[kept]).diameter / zoom)
        covered = colour.shape[0] * colour.shape[1] / zoom**2
        weights.append(expit(scores[kept]) ** 3 / math.sqrt(covered))  # a small window holds fewer, but is the richest
    if not any(map(len, weights)):
        return None
    return float(np.quantile(np.concatenate(diameters), 0.45, weights=np.concatenate(weights), method="inverted_cdf"))


def _windows(field: Field) -> Iterator[tuple[float, Array, tuple[float, float]]]:
    """At each halving, the part that is richest in dark spots, and the diameters to seek in it."""
    photograph = field.photograph
    small = grey_of(darkness_of(field.transmitted(min(1, 250 / math.sqrt(math.prod(photograph.shape))))))
    spots = np.maximum(small - gaussian_blur(small, 3), 0) ** 2
    zoom = 1.0
    while zoom == 1 or (8 / zoom < 1.2 * MAX_DIAMETER and min(photograph.shape) * zoom > 16):
        side = round(_WINDOW / zoom)
        reach = max(1, min(round(side * len(small) / photograph.shape[0]), max(small.shape)))
        x, y = cv2.minMaxLoc(cv2.blur(spots, (reach, reach), borderType=cv2.BORDER_CONSTANT))[3]
        window = photograph.window(side, (y / small.shape[0], x / small.shape[1]))
        yield zoom, darkness_of(field.transmitted(zoom, window)), (5 if zoom == 1 else 8, 16)
        zoom /= 2
