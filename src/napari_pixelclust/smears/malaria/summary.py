"""Parasitaemia, with its interval, for a field or for a slide."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

CELLS_FOR_A_SLIDE = 5000  # WHO MM-SOP-09
_Z = 1.959964
_COUNTS = ("red_cells", "infected_cells", "white_cells")


def summary_of(red_cells: int, infected_cells: int, white_cells: int) -> dict[str, Any]:
    """With Wilson's 95 % interval. Without red cells the parasitaemia is NaN, not 0."""
    share = low = high = math.nan
    if red_cells:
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
        "white_cells": white_cells,
    }


def pool_malaria(films: Iterable[Any]) -> dict[str, Any]:
    """One summary for the fields of a slide, given their results or their summaries.

    It adds `fields`, and `progress_percent` towards the 5,000 red cells that a count should rest on.
    """
    summaries = [film if isinstance(film, Mapping) else film.summary for film in films]
    pooled = summary_of(*(sum(int(summary[key]) for summary in summaries) for key in _COUNTS))
    return pooled | {
        "fields": len(summaries),
        "progress_percent": min(100, 100 * pooled["red_cells"] / CELLS_FOR_A_SLIDE),
    }


def in_words(summary: Mapping[str, Any]) -> str:
    if not summary["red_cells"]:
        return "undefined: no red cells"
    share, low, high = (summary[f"parasitemia{part}_percent"] for part in ("", "_low", "_high"))
    counts = f"{summary['infected_cells']:,} of {summary['red_cells']:,} red cells"
    return f"{share:.3g} % (95 % CI {low:.3g}–{high:.3g})\n{counts}; white cells: {summary['white_cells']}"
