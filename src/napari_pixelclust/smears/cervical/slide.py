"""The cervical analysis of a whole slide."""

from collections.abc import Callable
from typing import Any

from ..tiling import Owned, Slide, Tiling, analyze_in_tiles
from .field import Field
from .measurements import with_review_rank
from .notes import NO_NUCLEI
from .nuclei import DIAMETER
from .results import Smear
from .scorers import shipped_scorers
from .size import find_diameter
from .summary import summary_of


def smear_in_tiles(
    image: Any, analyze: Callable[[Any, float | None], Smear], diameter: float | None, method: str
) -> Smear:
    slide = Slide(image)
    diameter = diameter or slide.diameter(
        lambda field: find_diameter(Field.of(field), shipped_scorers().outline, method)
    )
    tiled = analyze_in_tiles(slide, Tiling(analyze, DIAMETER, side=80, margin=12, owned=_owned), diameter)
    table = with_review_rank(tiled.tables["nuclei"])
    notes = [*([] if len(table) else [NO_NUCLEI]), *tiled.notes]
    summary = summary_of(table) | {"usual_nucleus_diameter_px": diameter, "notes": notes}
    return Smear(tiled.labels["classes"], tiled.labels["nuclei"], tiled.labels["cells"], table, summary)


def _owned(smear: Smear, in_core: Callable[[Any, Any], Any]) -> Owned:
    """A cell goes with its nucleus."""
    table = smear.table[in_core(smear.table["y"], smear.table["x"])]
    return Owned({"nuclei": table, "cells": table[["label", "y", "x"]].assign(cell=range(1, len(table) + 1))})
