"""Parasitaemia, with its interval, for a field or for a slide."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.notes import Note, info, warning
from ..result import Findings
from .classes import DIAMETER_FIGURE, STAGES
from .detection.field import MAX_DIAMETER, MIN_DIAMETER

CELLS_FOR_A_SLIDE = 5000  # WHO MM-SOP-09
TYPICAL_RED_CELLS_PER_UL = 5_000_000.0
_FEW_CELLS = 100
_TESTED_DIAMETERS = 0.9 * MIN_DIAMETER, 1.1 * MAX_DIAMETER
_Z = 1.959964  # the normal distribution's 97.5th percentile
_COUNTS = ("red_cells", "infected_cells", "white_cells")
_STAGE_COUNTS = tuple(f"{stage}s" for stage in STAGES)


def is_counted(table: pd.DataFrame, single_cell: bool) -> Array:
    """Tell which rows are whole red cells. Whatever is called infected is a red cell."""
    cut, not_red, infected = (table[name].to_numpy(bool) for name in ("touches_border", "not_red_cell", "infected"))
    return np.asarray((~cut | single_cell) & (~not_red | infected))


def summarize(table: pd.DataFrame, findings: Findings) -> dict[str, Any]:
    """Count the cells that are not cut by the edge, and say what limits the count."""
    counted, figures = table[is_counted(table, findings.single_cell)], findings.figures
    stages = list(map(counted["stage"].tolist().count, STAGES))
    summary = summary_of(len(counted), int(counted["infected"].sum()), figures["white_cells"], stages)
    return summary | dict(figures) | {"notes": _notes(len(counted), findings)}


def _notes(counted: int, findings: Findings) -> list[Note]:
    notes, diameter = list(findings.notes), findings.figures[DIAMETER_FIGURE]
    if not counted:
        notes.insert(0, warning("no_cells", "No red cells were found, so the parasitaemia is undefined."))
    if findings.single_cell:
        return notes
    if 0 < counted < _FEW_CELLS:
        text = f"Too few red cells ({counted}) for the parasitaemia to mean much. Pool more fields."
        notes.insert(0, info("few_cells", text))
    if diameter < _TESTED_DIAMETERS[0] or diameter > _TESTED_DIAMETERS[1]:
        text = f"Red cells are {diameter:.0f} pixels across, outside the tested {MIN_DIAMETER} to {MAX_DIAMETER}."
        notes.append(warning("untested_size", text))
    return notes


def summary_of(
    red_cells: int, infected_cells: int, white_cells: int, stages: Sequence[int] = (0, 0, 0, 0)
) -> dict[str, Any]:
    """Work out the parasitaemia and Wilson's 95 % interval. Without red cells they are NaN, not 0.

    `stages` counts the infected cells of each stage. One that has no stage is taken as asexual.
    """
    by_stage = dict(zip(_STAGE_COUNTS, stages, strict=True))
    share = low = high = asexual = math.nan
    if red_cells:
        asexual = (infected_cells - by_stage["gametocytes"]) / red_cells
        # SciPy's binomtest gives the same, but importing scipy.stats would add 0.3 s to a command.
        share = infected_cells / red_cells
        middle = (infected_cells + _Z**2 / 2) / (red_cells + _Z**2)
        half = _Z * math.sqrt(infected_cells * (1 - share) + _Z**2 / 4) / (red_cells + _Z**2)
        low, high = min(share, max(0, middle - half)), max(share, min(1, middle + half))
    return {
        "red_cells": red_cells,
        "infected_cells": infected_cells,
        "parasitemia_percent": 100 * share,
        "parasitemia_low_percent": 100 * low,
        "parasitemia_high_percent": 100 * high,
        "asexual_parasitemia_percent": 100 * asexual,
        **by_stage,
        "white_cells": white_cells,
    }


def pool_malaria(films: Iterable[Any]) -> dict[str, Any]:
    """Pool the fields of a slide into one summary, given their results or their summaries.

    Fields that are not usable are left out. It adds the numbers of `fields` that are pooled and of `unusable_fields`,
    and `progress_percent` towards the 5,000 red cells that a count should rest on.
    """
    given = [film if isinstance(film, Mapping) else film.summary for film in films]
    summaries = [summary for summary in given if summary.get("usable", True)]
    red, infected, white = (sum(int(summary[key]) for summary in summaries) for key in _COUNTS)
    stages = [sum(int(summary.get(key, 0)) for summary in summaries) for key in _STAGE_COUNTS]  # 0.1.0 stored none
    pooled = summary_of(red, infected, white, stages)
    return pooled | {
        "fields": len(summaries),
        "unusable_fields": len(given) - len(summaries),
        "progress_percent": min(100, 100 * pooled["red_cells"] / CELLS_FOR_A_SLIDE),
    }


def parasite_density(summary: Mapping[str, Any], details: Mapping[str, Any]) -> dict[str, Any]:
    """Convert each parasitaemia of a summary into infected cells per µL, by the red-cell count that was entered."""
    percents = {name: value for name, value in summary.items() if "parasitemia" in name}
    return {
        name.replace("parasitemia", "parasites").replace("percent", "per_ul"): value / 100 * details["red_cells_per_ul"]
        for name, value in percents.items()
    }


def headline(summary: Mapping[str, Any]) -> str:
    if not summary["red_cells"]:
        return "Parasitaemia undefined: no red cells"
    share, low, high = (summary[f"parasitemia{part}_percent"] for part in ("", "_low", "_high"))
    counts = f"{summary['infected_cells']:,} of {summary['red_cells']:,} red cells"
    if "parasites_per_ul" in summary:
        rounded = float(f"{summary['parasites_per_ul']:.3g}")
        density = f"{rounded:,.0f} parasites/µL at {summary['red_cells_per_ul']:,.0f} red cells/µL"
        counts = f"{density}\n{counts}"
    asexual = f", asexual {summary['asexual_parasitemia_percent']:.3g} %" if summary.get("gametocytes") else ""
    interval = f"95 % CI {low:.3g}–{high:.3g}"
    return f"Parasitaemia {share:.3g} % ({interval}){asexual}\n{counts}; white cells: {summary['white_cells']}"
