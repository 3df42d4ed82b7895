"""Counts and percentiles of a Pap smear's table."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .classes import EPITHELIAL, INFLAMMATORY

RATIO, FRACTION = "nucleus_to_cytoplasm_ratio", "nucleus_fraction_of_cell"
_PERCENTILES = {"median": 50, "p90": 90, "p95": 95}


def area_column(table: pd.DataFrame) -> str:
    """The name of the nucleus's area, which depends on the unit."""
    return "nucleus_area_um2" if "nucleus_area_um2" in table else "nucleus_area_px"


def summary_of(table: pd.DataFrame) -> dict[str, Any]:
    """Percentiles are of epithelial cells: the ratios of those whose border is seen, and the area of every nucleus."""
    epithelial = table[table["kind"] == EPITHELIAL]
    seen, area = epithelial[~epithelial["border_guessed"]], area_column(table)
    summary: dict[str, Any] = {
        "epithelial_cells": len(epithelial),
        "inflammatory_cells": int((table["kind"] == INFLAMMATORY).sum()),
        "cells_with_a_ratio": len(seen),
    }
    for name, values in {RATIO: seen[RATIO].dropna(), FRACTION: seen[FRACTION], area: epithelial[area]}.items():
        for prefix, percent in _PERCENTILES.items():
            summary[f"{prefix}_{name}"] = float(np.percentile(values, percent)) if len(values) else math.nan
    return summary


def in_words(summary: Mapping[str, Any]) -> str:
    lines = [f"{summary['epithelial_cells']:,} epithelial and {summary['inflammatory_cells']:,} inflammatory cells"]
    if summary["cells_with_a_ratio"]:
        lines.append(
            f"N/C of {summary['cells_with_a_ratio']:,} whole ones: median {summary[f'median_{RATIO}']:.3g}, "
            f"P90 {summary[f'p90_{RATIO}']:.3g}"
        )
    return "\n".join(lines)
