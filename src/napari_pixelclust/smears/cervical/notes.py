"""Say when a smear's figures mean little."""

import math
from collections.abc import Mapping
from typing import Any

from .detection.field import Field
from .detection.size import MAX_DIAMETER, MIN_DIAMETER

NO_NUCLEI = "No nuclei were found."
_FEW_CELLS = 10
_CROP_SIDE, _CROP_DIAMETERS = 500, 22


def notes_on(summary: Mapping[str, Any], field: Field, single_cell: bool) -> list[str]:
    epithelial, measured, diameter = (
        summary[key] for key in ("epithelial_cells", "cells_with_a_ratio", "usual_nucleus_diameter_px")
    )
    notes = [] if epithelial or summary["inflammatory_cells"] else [NO_NUCLEI]
    if single_cell:
        return notes
    side = math.sqrt(math.prod(field.photograph.shape))
    if epithelial <= 3 and (side < _CROP_SIDE or side < _CROP_DIAMETERS * diameter) and field.stained_share() > 0.25:
        notes.append("This looks like a crop around one cell. If it is, set single_cell.")
    elif measured < min(_FEW_CELLS, epithelial):
        notes.append(f"Too few cells lie whole and free ({measured} of {epithelial}) to summarise the ratios well.")
    return notes + notes_on_size(diameter)


def notes_on_size(diameter: float) -> list[str]:
    if diameter < 0.85 * MIN_DIAMETER or diameter > 1.15 * MAX_DIAMETER:
        return [f"Nuclei are {diameter:.0f} pixels across, outside the tested {MIN_DIAMETER} to {MAX_DIAMETER}."]
    return []
