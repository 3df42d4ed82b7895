"""Notice what makes a field hard to judge."""

import cv2
import numpy as np

from ....core.notes import Note, warning
from ...imaging.objects import dilate, erode
from .examination import Examination

_CROWDED = 0.62  # of the field covered by cells
_BLURRED = 0.13  # the steepness of outlines, in a cell's density a pixel


def flaws_of(found: Examination) -> tuple[Note, ...]:
    flaws = []
    if (share := (found.cells > 0).sum() / found.field.lit.sum()) > _CROWDED:
        advice = "Choose a thinner part of the film."
        flaws.append(warning("overcrowded", f"The field is overcrowded: cells cover {share:.0%} of it. {advice}"))
    if sharpness(found) < _BLURRED:
        flaws.append(warning("blurred", "The field is blurred, so small parasites may be missed."))
    return tuple(flaws)


def sharpness(found: Examination) -> float:
    covered = found.cells > 0
    outlines = np.flatnonzero(covered & ~erode(covered, 1) & ~dilate(~found.field.lit, 2))
    down, across = (cv2.Sobel(found.field.density, cv2.CV_32F, dx, 1 - dx, scale=1 / 8).take(outlines) for dx in (0, 1))
    return float(np.percentile(np.hypot(down, across), 75)) if len(outlines) else np.inf
