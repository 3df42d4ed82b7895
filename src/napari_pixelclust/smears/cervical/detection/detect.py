"""From the outlines of nuclei to a `Smear`."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....core.arrays import Array, Floats
from ....core.progress import report
from ...imaging.units import AreaUnit
from ..classes import EPITHELIAL, INFLAMMATORY, NUCLEUS, Smear
from ..measurements import cell_table
from ..notes import notes_on
from ..summary import summary_of
from .candidates import Candidates
from .classifiers import Classifiers
from .cytoplasm import share_cytoplasm
from .field import Field
from .nuclei import judged_nuclei, standard_zoom
from .outlines import drawn, rescaled


class Found(NamedTuple):
    """Masks and labels of the whole image, the call on each label from 1, and the usual nucleus's diameter."""

    stained: Array
    nuclei: Array
    cells: Array
    is_epithelial: Array
    confidence: Floats
    diameter: float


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


def smear_of(field: Field, found: Found | None, unit: AreaUnit, single_cell: bool) -> Smear:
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
    table = cell_table(field, classes, nuclei, cells, calls.set_axis(calls.index + 1), unit, single_cell)
    summary = summary_of(table) | {"usual_nucleus_diameter_px": found.diameter}
    return Smear(classes, nuclei, cells, table, summary | {"notes": notes_on(summary, field, single_cell)})
