"""From a photograph of a Pap smear to its labels and calls."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from ....core.arrays import Array, Floats
from ....core.progress import report
from ...result import CELLS, CLASSES, TABLE, Detections, Findings
from ..classes import DIAMETER_FIGURE, EPITHELIAL, INFLAMMATORY, NUCLEI, NUCLEUS
from .candidates import Candidates
from .classifiers import Classifiers, shipped_classifiers
from .crop_cytoplasm import cell_mask, cytoplasm_measures
from .crop_nucleus import close_up, crop_candidates, nucleus_mask
from .cytoplasm import darkest_channel, share_cytoplasm, stain_threshold, stained_area
from .field import Field
from .nuclei import best_outlines, examine, in_context, judged_nuclei, standard_zoom, usual_nucleus
from .outlines import drawn, rescaled
from .size import find_diameter

_NO_CELL = -4.0  # the score of a crop's best candidate


class Found(NamedTuple):
    """Masks and labels of the whole image, the call on each label from 1, and the usual nucleus's diameter."""

    stained: Array
    nuclei: Array
    cells: Array
    is_epithelial: Array
    confidence: Floats
    diameter: float


def detect(image: Any, settings: Mapping[str, Any], classifiers: Classifiers | None = None) -> Detections:
    """Find the cells in one field, with the shipped classifiers unless cross-validation brings its own."""
    single_cell = settings["single_cell"]
    field, find = Field.of(image, single_cell), _one_cell if single_cell else _all_cells
    found = find(field, classifiers or shipped_classifiers(), settings["nucleus_diameter"], settings["method"])
    return detections_of(field, found, single_cell)


def no_cells(shape: tuple[int, ...]) -> Detections:
    return detections_of(Field.of(np.ones(shape, np.uint8)), None, False)


def _one_cell(field: Field, classifiers: Classifiers, diameter: float | None, method: str) -> Found | None:
    candidates = crop_candidates(field, method, diameter)
    scores = classifiers.crop_outline(candidates.features)
    if scores.max(initial=-np.inf) < _NO_CELL:
        return None
    close = close_up(field, candidates.outlines, scores)
    nucleus = nucleus_mask(field.photograph.shape, close, classifiers.crop_nucleus(close.features))
    shape, features = cytoplasm_measures(field, nucleus)
    cell = cell_mask(nucleus, shape, classifiers.crop_cell(features))
    nuclei, cells = (field.photograph.full_size(mask.view(np.uint8)) for mask in (nucleus, cell))
    return Found(cells, nuclei, cells, np.array([True]), expit([scores.max()]), 2 * math.sqrt(nucleus.sum() / math.pi))


def _all_cells(field: Field, classifiers: Classifiers, diameter: float | None, method: str) -> Found | None:
    report("Finding the size of nuclei", 0.1)
    if not (diameter := diameter or find_diameter(field, classifiers.outline, method)):
        return None
    examination = examine(field, diameter, method)
    colour, best = examination.colour, best_outlines(examination, classifiers.outline)
    darkest = darkest_channel(colour)
    stained = stained_area(darkest, stain_threshold(darkest, method))
    return cells_of(field, colour, stained, in_context(colour, best, usual_nucleus(best)), classifiers, diameter)


def cells_of(
    field: Field, colour: Array, stained: Array, shortlist: Candidates, classifiers: Classifiers, diameter: float
) -> Found | None:
    """`colour`, `stained` and the outlines are at the standard size."""
    outlines, is_epithelial, confidence = judged_nuclei(colour, shortlist, classifiers)
    if not len(outlines):
        return None
    report("Finding cytoplasm", 0.7)
    photograph, zoom = field.photograph, standard_zoom(diameter)
    cells = share_cytoplasm(colour, stained, drawn(outlines, stained.shape, np.inf), np.append(False, is_epithelial))
    nuclei = drawn(rescaled(outlines, 1 / zoom, photograph.corner), photograph.rgb.shape[:2], np.inf)
    stained, cells = photograph.full_size(stained.view(np.uint8), zoom), photograph.full_size(cells, zoom)
    return Found(stained, nuclei, cells, is_epithelial, confidence, diameter)


def detections_of(field: Field, found: Found | None, single_cell: bool) -> Detections:
    if found is None:
        nothing = np.zeros((3, *field.photograph.rgb.shape[:2]), np.uint8)
        found = Found(nothing[0], nothing[1], nothing[2], np.empty(0, bool), np.empty(0), math.nan)

    report("Measuring", 0.9)
    nuclei = found.nuclei.astype(np.min_scalar_type(len(found.confidence)))
    classes, cells = found.stained.astype(np.uint8), found.cells.astype(nuclei.dtype)
    inside = np.flatnonzero(nuclei > 0)
    classes.put(inside, NUCLEUS)
    cells.put(inside, nuclei.take(inside))
    calls = pd.DataFrame(
        {"kind": np.where(found.is_epithelial, EPITHELIAL, INFLAMMATORY), "confidence": found.confidence}
    )
    return Detections(
        labels={CLASSES: classes, NUCLEI: nuclei, CELLS: cells},
        calls={TABLE: calls.set_axis(calls.index + 1)},
        findings=Findings({DIAMETER_FIGURE: found.diameter}, (), single_cell),
        context=field,
    )
