"""Counts and percentiles of a Pap smear's table."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...core.notes import Note, info, warning
from ..presentation import with_unit
from ..result import Findings
from .classes import DIAMETER_FIGURE, EPITHELIAL, FRACTION, GUESSED, INFLAMMATORY, RATIO
from .detection.scale import MAX_DIAMETER, MIN_DIAMETER

_PERCENTILES = {"median": 50, "p90": 90, "p95": 95}
MIN_CELLS = 10  # for a median or a percentile
_TESTED_DIAMETERS = 0.85 * MIN_DIAMETER, 1.15 * MAX_DIAMETER


def summarize(table: pd.DataFrame, findings: Findings) -> dict[str, Any]:
    """Count the kinds, and take percentiles of the epithelial nuclei's area and of the ratios that count.

    A field gives none from fewer than `MIN_CELLS` cells. A crop gives its one cell's values.
    """
    epithelial = table[table["kind"] == EPITHELIAL]
    seen, area = epithelial[~epithelial[GUESSED]], with_unit(table, "nucleus_area")
    least = 1 if findings.single_cell else MIN_CELLS
    summary: dict[str, Any] = {
        "epithelial_cells": len(epithelial),
        "inflammatory_cells": int((table["kind"] == INFLAMMATORY).sum()),
        "cells_with_a_ratio": len(seen),
    }
    for name, values in {RATIO: seen[RATIO].dropna(), FRACTION: seen[FRACTION], area: epithelial[area]}.items():
        for prefix, percent in _PERCENTILES.items():
            summary[f"{prefix}_{name}"] = float(np.percentile(values, percent)) if len(values) >= least else math.nan
    return summary | dict(findings.figures) | {"notes": _notes(len(table), len(epithelial), len(seen), findings)}


def _notes(cells: int, epithelial: int, measured: int, findings: Findings) -> list[Note]:
    notes = [*([] if cells else [warning("no_cells", "No nuclei were found.")]), *findings.notes]
    if findings.single_cell:
        return notes
    if epithelial and measured < MIN_CELLS:
        text = f"A median needs {MIN_CELLS} ratios that count, and there are {measured} among {epithelial} cell(s)."
        notes.append(info("few_cells", text))
    if (diameter := findings.figures[DIAMETER_FIGURE]) < _TESTED_DIAMETERS[0] or diameter > _TESTED_DIAMETERS[1]:
        text = f"Nuclei are {diameter:.0f} pixels across, outside the tested {MIN_DIAMETER} to {MAX_DIAMETER}."
        notes.append(warning("untested_size", text))
    return notes


def headline(summary: Mapping[str, Any]) -> str:
    lines = [f"{summary['epithelial_cells']:,} epithelial and {summary['inflammatory_cells']:,} inflammatory cells"]
    if math.isfinite(summary[f"median_{RATIO}"]):
        lines.append(
            f"N/C of {summary['cells_with_a_ratio']:,} whose ratio counts: median {summary[f'median_{RATIO}']:.3g}, "
            f"P90 {summary[f'p90_{RATIO}']:.3g}"
        )
    return "\n".join(lines)
