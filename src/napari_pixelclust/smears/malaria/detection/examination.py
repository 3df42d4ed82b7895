"""Everything that is found in a photograph before any fitted weight is used."""

import math
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Array
from ....core.errors import FieldTooLargeError
from ....core.progress import report
from ...imaging.objects import dilate, relabel, sizes_and_centres
from ...imaging.photograph import Photograph
from .cells import find_cells
from .features import Candidates, find_candidates
from .field import DIAMETER, Field, Standards, field_at, find_diameter, single_cell_field
from .stain import Stain, stain_of
from .white_cells import Nuclei, find_nuclei

MAX_CELL_SQUARES = 12_000  # the field's area over a red cell's diameter squared; memory grows with it


@dataclass(frozen=True, eq=False)
class Examination:
    """The maps are at the standard size. `cut_out` says that the field is one cell on black."""

    photograph: Photograph
    diameter: float
    field: Field
    cut_out: bool
    cells: Array
    stain: Stain
    nuclei: Nuclei
    candidates: Candidates

    def restained(self, field: Field) -> "Examination":
        """The same cells in other colours."""
        return _with_stain(self.photograph, self.diameter, field, self.cut_out, self.cells)


def examine(
    photograph: Photograph, single_cell: bool, diameter: float | None, method: str, standards: Standards | None = None
) -> Examination | None:
    """None if there are no cells. A tile is given the `standards` of its region."""
    report("Finding cells", 0.1)
    if cut_out := single_cell and single_cell_field(photograph):
        field, diameter = cut_out
        cells = field.lit.astype(np.int32)
    else:
        if not (diameter := diameter or find_diameter(photograph, method)):
            return None
        if not standards and math.prod(photograph.shape) > MAX_CELL_SQUARES * diameter**2:
            raise FieldTooLargeError(
                f"With red cells of {diameter:.0f} pixels, the image has room for over {MAX_CELL_SQUARES:,} of them. "
                "Analyse it in parts, with tiled=True or as a batch, or set cell_diameter if that size is wrong."
            )
        report("Finding cells", 0.3)
        field = field_at(photograph, DIAMETER / diameter, method, standards)
        cells = find_cells(field)
        cells = _middle_one(cells) if single_cell and cells.any() else cells
    report("Finding stain", 0.6)
    return _with_stain(photograph, diameter, field, bool(cut_out), cells) if cells.any() else None


def _with_stain(photograph: Photograph, diameter: float, field: Field, cut_out: bool, cells: Array) -> Examination:
    stain = stain_of(field, cells)
    nuclei, candidates = find_nuclei(field, stain), find_candidates(field, cells, stain)
    if not cut_out:
        in_white_cell = nuclei.too_large_for_a_parasite[nuclei.labels.take(candidates.places)]
        on_mark = dilate(field.marks, 7).take(candidates.places) if field.marks.any() else False
        candidates = candidates.where(~(in_white_cell | on_mark))
    return Examination(photograph, diameter, field, cut_out, cells, stain, nuclei, candidates)


def _middle_one(cells: Array) -> Array:
    _, y, x = sizes_and_centres(cells, int(cells.max()))
    offsets = np.hypot(y - cells.shape[0] / 2, x - cells.shape[1] / 2)
    return relabel(cells, np.arange(len(offsets)) == offsets[1:].argmin() + 1)
