"""The malaria analysis of a whole slide."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..photograph import Photograph
from ..tiling import Owned, Slide, Tiling, analyze_in_tiles
from .field import DIAMETER, find_diameter
from .notes import notes_on_count
from .results import Film
from .summary import summary_of


def film_in_tiles(
    image: Any, analyze: Callable[[Any, float | None], Film], diameter: float | None, method: str
) -> Film:
    slide = Slide(image)
    diameter = diameter or slide.diameter(lambda field: find_diameter(Photograph.of(field), method))
    tiled = analyze_in_tiles(slide, Tiling(analyze, DIAMETER, side=32, margin=3, owned=_owned), diameter)
    cells, parasites = tiled.tables["cells"], tiled.tables["parasites"]
    counted = cells[~cells["touches_border"]]
    summary = summary_of(len(counted), int(counted["infected"].sum()), tiled.others)
    summary |= {"cell_diameter_px": diameter, "notes": [*notes_on_count(len(counted)), *tiled.notes]}
    classes, *objects = (tiled.labels[name] for name in ("classes", "cells", "parasites"))
    return Film(classes, objects[0], objects[1], cells, parasites, summary)


def _owned(film: Film, in_core: Callable[..., Any]) -> Owned:
    """A parasite goes with its cell."""
    cells = film.table[in_core(film.table["y"], film.table["x"])]
    parasites = film.parasite_table[film.parasite_table["cell"].isin(cells["label"])]
    parasites = parasites.assign(cell=np.searchsorted(cells["label"], parasites["cell"]) + 1)
    return Owned(
        {"cells": cells, "parasites": parasites}, sum(bool(in_core(y, x, spare=0)) for y, x in film.white_cell_centres)
    )
