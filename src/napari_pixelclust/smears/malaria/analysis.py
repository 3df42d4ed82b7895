"""The analysis of malaria thin films, declared."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge, Le, Unit

from ...algorithms.registry import DEFAULT_METHOD
from ...core.options import Option
from ..analysis import Analysis, ClusteringMethod, Objects, Screen, SingleCell
from ..imaging.focal_planes import Plane
from ..imaging.units import PixelSize
from ..presentation import COUNTED, MARKED, NOT_COUNTED, Outlines, PixelClass, Presentation
from ..registry import declare
from ..result import CELLS, AnalysisResult
from ..screening.refusal import Requirements
from ..screening.specimen import Specimen
from ..triage import Triage
from ..verdicts import Verdict
from .classes import DIAMETER_FIGURE, PARASITE_TABLE, PARASITES, STAGES
from .detection.detect import detect, no_cells
from .measurements import complete, measure
from .review import FilmReview
from .slide import TILING
from .summary import TYPICAL_RED_CELLS_PER_UL, headline, is_counted, parasite_density, summarize

CellDiameter = Annotated[
    float | None,
    Ge(12),
    Le(1000),
    Unit("px"),
    "The diameter of a red cell, in pixels. By default it is found, from 16 to 250.",
]
Species = Annotated[str, "Species, as the reader gives it"]
RedCellCount = Annotated[float, Ge(100_000), Le(20_000_000), "Red cells per µL of blood"]

_INFECTED = Verdict("infected", "I", {"infected": True})
_UNINFECTED = Verdict("uninfected", "U", {"infected": False, "stage": ""}, qualifies=False)
_STAGE_COLORS = dict(zip(STAGES, (MARKED, "#ffa040", "#ff80c0", "#00e5ff"), strict=True))
_STAGE_KEYS = "RTZG"  # S splits a cell


def analyze_malaria(
    image: Any,
    *,
    single_cell: SingleCell = None,
    cell_diameter: CellDiameter = None,
    pixel_size: PixelSize = None,
    method: ClusteringMethod = DEFAULT_METHOD,
    plane: Plane = None,
    screen: Screen = True,
    tiled: bool = False,
) -> AnalysisResult:
    """Count the red cells of a thin film, mark and stage the infected ones, and give the parasitaemia.

    Parameters
    ----------
    image : (rows, columns, 3 or 4) array or ImageFile
        One RGB(A) field, of any real dtype, or a stack of its focal planes.
    single_cell : bool, optional
        Whether the image is a crop around one cell, which then counts even if it touches the edge. By default the
        image tells.
    cell_diameter : float, optional
        Of a red cell, in pixels. By default it is found.
    pixel_size : float or dict, optional
        Micrometres a pixel, or {"Y": ..., "X": ...}. Areas are then in µm², and it guides the search for the
        cells' size.
    method : str
        The name, from `methods`, of the clustering that parts cells from glass and parasites from cells.
    plane : int, optional
        Of a stack, the focal plane to analyse, counted from 0. By default the sharpest parts of all are fused.
    screen : bool
        Give no figure for another specimen, or for an image that is too poor to judge. See docs/usable-fields.md.
    tiled : bool
        Work on overlapping tiles, as is always done for a large file or Dask array. See docs/slides.md.

    Returns
    -------
    AnalysisResult
        With `classes`, `cells`, `parasites`, `table`, `parasite_table` and `summary`. See docs/malaria.md.
    """
    return MALARIA.analyze(
        image,
        tiled,
        single_cell=single_cell,
        cell_diameter=cell_diameter,
        pixel_size=pixel_size,
        method=method,
        plane=plane,
        screen=screen,
    )


def _cell_colors(table: pd.DataFrame, single_cell: bool) -> Any:
    marked = table["stage"].map(_STAGE_COLORS).fillna(MARKED)
    return np.select([~is_counted(table, single_cell), table["infected"]], [NOT_COUNTED, marked], COUNTED)


MALARIA = declare(
    Analysis(
        name="malaria",
        title="Malaria thin film",
        function=analyze_malaria,
        detect=detect,
        measure=measure,
        complete=complete,
        summarize=summarize,
        triage=Triage(_INFECTED, _UNINFECTED, "Infected cells", uncounted="touches_border"),
        details=(Option("species", Species, ""), Option("red_cells_per_ul", RedCellCount, TYPICAL_RED_CELLS_PER_UL)),
        case_figures=parasite_density,
        review=FilmReview,
        tiling=TILING,
        screening=Requirements(
            Specimen.THIN_FILM,
            "red cells",
            "cell_diameter",
            no_cells,
            min_diameter=17,
            max_blur=0.062,
            max_cut=0.215,
            needs_colour=True,
        ),
        objects=(Objects(CELLS, "red cell"), Objects(PARASITES, "parasite", PARASITE_TABLE, listed_if="infected")),
        default_calls={
            "infected": False,
            "stage": "",
            "confidence": 1.0,
            "touches_border": False,
            "not_red_cell": False,
            "infected_log_odds": np.nan,
            "likeliest_stage": "",
        },
        verdicts=(
            _INFECTED,
            _UNINFECTED,
            *(
                Verdict(stage, key, {"infected": True, "stage": stage}, qualifies=False)
                for stage, key in zip(STAGES, _STAGE_KEYS, strict=True)
            ),
        ),
        diameter=DIAMETER_FIGURE,
        side_by_side="^(infected(_cells)?$|stage|area|red_cells|parasitemia_percent)",
        presentation=Presentation(
            classes=(
                PixelClass("red cell", "#e69f0055"),
                PixelClass("parasite", "#ff00ffff"),
                PixelClass("white cell or platelet", "#56b4e9ff"),
            ),
            outlines={CELLS: Outlines("red cells", _cell_colors)},
            headline=headline,
            figures={
                "red_cells": "Red cells",
                "infected_cells": "Infected",
                "parasitemia_percent": "Parasitaemia, %",
                "asexual_parasitemia_percent": "Asexual, %",
            },
            first_columns=("infected", "infected_automatic", "stage", "confidence", "parasites"),
            order={"infected": False, "confidence": True},  # the order for checking: the doubtful calls on top
            ringed="infected",
            crop_diameters=1.7,
        ),
    )
)
