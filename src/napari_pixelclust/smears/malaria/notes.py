"""Say when a field's figures mean little."""

import cv2
import numpy as np

from ..imaging.objects import dilate, erode
from .detection.examination import Examination
from .detection.field import MAX_DIAMETER, MIN_DIAMETER

NO_CELLS = "No red cells were found, so the parasitaemia is undefined."
_FEW_CELLS = 100
_CROWDED = 0.62  # of the field covered by cells
_BLURRED = 0.13  # the steepness of outlines, in a cell's density a pixel


def notes_on_count(counted: int) -> list[str]:
    if counted >= _FEW_CELLS:
        return []
    return [
        f"Too few red cells ({counted}) for the parasitaemia to mean much. Pool more fields." if counted else NO_CELLS
    ]


def notes_on_size(diameter: float) -> list[str]:
    if diameter < 0.9 * MIN_DIAMETER or diameter > 1.1 * MAX_DIAMETER:
        return [f"Red cells are {diameter:.0f} pixels across, outside the tested {MIN_DIAMETER} to {MAX_DIAMETER}."]
    return []


def flaws_of(found: Examination) -> dict[str, str]:
    """A word for each flaw of the field, and its note."""
    flaws = {}
    if (share := (found.cells > 0).sum() / found.field.lit.sum()) > _CROWDED:
        advice = "Choose a thinner part of the film."
        flaws["overcrowded"] = f"The field is overcrowded: cells cover {share:.0%} of it. {advice}"
    if sharpness(found) < _BLURRED:
        flaws["blurred"] = "The field is blurred, so small parasites may be missed."
    return flaws


def sharpness(found: Examination) -> float:
    covered = found.cells > 0
    outlines = np.flatnonzero(covered & ~erode(covered, 1) & ~dilate(~found.field.lit, 2))
    down, across = (cv2.Sobel(found.field.density, cv2.CV_32F, dx, 1 - dx, scale=1 / 8).take(outlines) for dx in (0, 1))
    return float(np.percentile(np.hypot(down, across), 75)) if len(outlines) else np.inf
