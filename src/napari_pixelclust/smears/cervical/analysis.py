"""The analysis of Pap smears, declared."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge, Le, Unit

from ...algorithms.registry import DEFAULT_METHOD
from ..analysis import Analysis, ClusteringMethod, Objects, Screen, SingleCell
from ..imaging.focal_planes import Plane
from ..imaging.units import PixelSize
from ..presentation import COUNTED, MARKED, Outlines, PixelClass, Presentation, Scatter
from ..registry import declare
from ..result import CELLS, AnalysisResult
from ..screening.refusal import Requirements
from ..screening.specimen import Specimen
from ..triage import Triage
from ..verdicts import Verdict
from .classes import (
    ATYPIA,
    BORDER_SEEN,
    DIAMETER_FIGURE,
    EPITHELIAL,
    FRACTION,
    GUESSED,
    INFLAMMATORY,
    NUCLEI,
    RATIO,
    RELIABILITY,
)
from .detection.detect import detect, no_cells
from .measurements import complete, measure
from .review import SmearReview
from .slide import TILING
from .summary import headline, summarize

NucleusDiameter = Annotated[
    float | None,
    Ge(4),
    Le(1000),
    Unit("px"),
    "The diameter of a usual nucleus, in pixels. By default it is found, from 8 to 120.",
]

_EPITHELIAL = Verdict(EPITHELIAL, "E", {"kind": EPITHELIAL})
_INFLAMMATORY = Verdict(INFLAMMATORY, "I", {"kind": INFLAMMATORY})
_GUESSED_COLOR, _INFLAMMATORY_COLOR = "#3b78e7", "#00e5ff"
_COUNTS = Verdict("ratio counts", "B", {"kind": EPITHELIAL, **BORDER_SEEN}, qualifies=False)


def analyze_cervical(
    image: Any,
    *,
    single_cell: SingleCell = None,
    nucleus_diameter: NucleusDiameter = None,
    pixel_size: PixelSize = None,
    method: ClusteringMethod = DEFAULT_METHOD,
    plane: Plane = None,
    screen: Screen = True,
    tiled: bool = False,
) -> AnalysisResult:
    """Outline the nucleus and cytoplasm of each cell in a Pap smear, and measure them and their ratio.

    Parameters
    ----------
    image : (rows, columns[, 3 or 4]) array or ImageFile
        One bright field, grey or RGB(A), of any real dtype, or a stack of its focal planes.
    single_cell : bool, optional
        Whether the image is a crop around one cell, which then counts even if it touches the edge. By default the
        image tells.
    nucleus_diameter : float, optional
        Of a usual nucleus, in pixels. By default it is found.
    pixel_size : float or dict, optional
        Micrometres a pixel, or {"Y": ..., "X": ...}. Areas are then in µm².
    method : str
        The name, from `methods`, of the clustering that parts glass, cytoplasm and nuclei.
    plane : int, optional
        Of a stack, the focal plane to analyse, counted from 0. By default the sharpest parts of all are fused.
    screen : bool
        Give no figure for another specimen, or for an image that is too poor to judge. See docs/usable-fields.md.
    tiled : bool
        Work on overlapping tiles, as is always done for a large file or Dask array. See docs/slides.md.

    Returns
    -------
    AnalysisResult
        With `classes`, `nuclei`, `cells`, `outlines`, `table` and `summary`. See docs/cervical.md.
    """
    return CERVICAL.analyze(
        image,
        tiled,
        single_cell=single_cell,
        nucleus_diameter=nucleus_diameter,
        pixel_size=pixel_size,
        method=method,
        plane=plane,
        screen=screen,
    )


def _nucleus_colors(table: pd.DataFrame, single_cell: bool) -> Any:
    return np.where(table["kind"] == EPITHELIAL, MARKED, _INFLAMMATORY_COLOR)


def _cell_colors(table: pd.DataFrame, single_cell: bool) -> Any:
    conditions = [table["kind"] != EPITHELIAL, table[GUESSED]]
    return np.select(conditions, [_INFLAMMATORY_COLOR, _GUESSED_COLOR], COUNTED)


CERVICAL = declare(
    Analysis(
        name="cervical",
        title="Cervical cells",
        function=analyze_cervical,
        detect=detect,
        measure=measure,
        complete=complete,
        summarize=summarize,
        review=SmearReview,
        tiling=TILING,
        screening=Requirements(
            Specimen.PAP_SMEAR, "nuclei", "nucleus_diameter", no_cells, min_diameter=6, max_blur=0.2, max_cut=0.205
        ),
        objects=(Objects(NUCLEI, "nucleus"), Objects(CELLS, "cell")),
        default_calls={"kind": EPITHELIAL, "confidence": 1.0, ATYPIA: np.nan, RELIABILITY: np.nan, GUESSED: True},
        verdicts=(_EPITHELIAL, _INFLAMMATORY, _COUNTS),
        triage=Triage(_EPITHELIAL, _INFLAMMATORY, "Most atypical cells", rank="review_rank"),
        diameter=DIAMETER_FIGURE,
        side_by_side=(
            "^(kind|nucleus_area|cytoplasm_area|(median_)?nucleus_to_cyto|nucleus_fraction"
            "|(epithelial|inflammatory)_cells)"
        ),
        presentation=Presentation(
            classes=(PixelClass("cytoplasm", "#56b4e955"), PixelClass("nucleus", "#ff00ff88")),
            outlines={NUCLEI: Outlines("nuclei", _nucleus_colors), CELLS: Outlines("cells", _cell_colors)},
            headline=headline,
            figures={
                "epithelial_cells": "Epithelial cells",
                "inflammatory_cells": "Inflammatory cells",
                "cells_with_a_ratio": "Ratios that count",
                f"median_{RATIO}": "Median N/C ratio",
            },
            first_columns=("kind", ATYPIA, RATIO, FRACTION, RELIABILITY, "nucleus_area", GUESSED),
            order={"review_rank": True},
            short_names={RATIO: "N/C", FRACTION: "N/(N+C)"},
            scatter=Scatter(
                x="nucleus_area",
                y=RATIO,
                query=f"kind == {EPITHELIAL!r}",
                hollow=GUESSED,
                meaning="Epithelial cells. A hollow point's border is guessed.",
            ),
            overlapping="outlines",
            guessed_if=dict.fromkeys((RATIO, FRACTION, "cytoplasm_area"), GUESSED),
            crop_diameters=5,
        ),
    )
)
