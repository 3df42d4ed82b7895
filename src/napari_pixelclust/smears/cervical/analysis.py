"""From a photograph to a `Smear`."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from ...algorithms.registry import DEFAULT_METHOD
from ...core.arrays import Array, Floats
from ...core.progress import report
from ...pixels.inputs import is_slide
from ..analyses import CERVICAL, NucleusDiameter, OneCell
from ..tables import PixelSize, area_unit
from ..tiling import as_one_plane
from .crop_cytoplasm import cell_mask, cytoplasm_measures
from .crop_nucleus import close_up, crop_candidates, nucleus_mask
from .cytoplasm import share_cytoplasm, stained_area
from .field import Field
from .measurements import cell_table
from .notes import notes_on
from .nuclei import examine, judged_nuclei
from .outlines import drawn, rescaled
from .results import EPITHELIAL, INFLAMMATORY, NUCLEUS, Smear
from .scorers import Scorers, shipped_scorers
from .size import find_diameter
from .slide import smear_in_tiles
from .summary import summary_of

_NO_CELL = -4.0  # the score of a crop's best candidate


def analyze_cervical(
    image: Any,
    *,
    single_cell: OneCell = False,
    nucleus_diameter: NucleusDiameter = None,
    pixel_size: PixelSize = None,
    method: str = DEFAULT_METHOD,
    tiled: bool = False,
) -> Smear:
    """Outline and measure the nucleus and cytoplasm of each cell in a Pap smear. See docs/cervical.md.

    Parameters
    ----------
    image : array or ImageFile
        One bright field, grey or RGB(A), of any real dtype.
    single_cell : bool
        The image is a crop around one cell. That cell is summarised even if it touches the edge.
    nucleus_diameter : float, optional
        Of a usual nucleus, in pixels. By default it is found.
    pixel_size : float or dict, optional
        Micrometres a pixel, or {"Y": ..., "X": ...}. Areas are then in µm².
    method : str
        The name, from `methods`, of the clustering that proposes nuclei and parts cells from glass.
    tiled : bool
        Work on overlapping tiles, as is always done for a large file or Dask array. See docs/batch.md.
    """
    settings = CERVICAL.checked({"single_cell": single_cell, "nucleus_diameter": nucleus_diameter, "method": method})
    unit, image = area_unit(image, pixel_size), as_one_plane(image)
    sides = None if unit.suffix == "px" else dict(zip("YX", unit.sides, strict=True))

    def of_field(field: Any, diameter: float | None) -> Smear:
        return analyze_with(shipped_scorers(), field, settings["single_cell"], diameter, sides, method)

    if (tiled or is_slide(image)) and not single_cell:
        return smear_in_tiles(image, of_field, settings["nucleus_diameter"], method)
    return of_field(image, settings["nucleus_diameter"])


class _Found(NamedTuple):
    """Masks and labels of the whole image, the call on each label from 1, and the usual nucleus's diameter."""

    stained: Array
    nuclei: Array
    cells: Array
    is_epithelial: Array
    confidence: Floats
    diameter: float


def analyze_with(
    scorers: Scorers, image: Any, single_cell: bool, nucleus_diameter: float | None, pixel_size: PixelSize, method: str
) -> Smear:
    """Apart from `analyze_cervical` so that cross-validation can bring its own scorers."""
    unit, field = area_unit(image, pixel_size), Field.of(image, single_cell)
    found = (_one_cell if single_cell else _all_cells)(field, scorers, nucleus_diameter, method)
    if found is None:
        nothing = np.zeros((3, *field.photograph.rgb.shape[:2]), np.uint8)
        found = _Found(nothing[0], nothing[1], nothing[2], np.empty(0, bool), np.empty(0), math.nan)

    report("Measuring", 0.9)
    nuclei = found.nuclei.astype(np.min_scalar_type(len(found.confidence)))
    classes, cells = found.stained.astype(np.uint8), found.cells.astype(nuclei.dtype)
    inside = np.flatnonzero(nuclei > 0)
    classes.put(inside, NUCLEUS)
    cells.put(inside, nuclei.take(inside))
    calls = pd.DataFrame(
        {"kind": np.where(found.is_epithelial, EPITHELIAL, INFLAMMATORY), "confidence": found.confidence}
    )
    table = cell_table(field, classes, nuclei, cells, calls.set_axis(calls.index + 1), unit, single_cell)
    summary = summary_of(table) | {"usual_nucleus_diameter_px": found.diameter}
    return Smear(classes, nuclei, cells, table, summary | {"notes": notes_on(summary, field, single_cell)})


def _one_cell(field: Field, scorers: Scorers, diameter: float | None, method: str) -> _Found | None:
    candidates = crop_candidates(field, method, diameter)
    scores = scorers.crop_outline(candidates.measures)
    if scores.max(initial=-np.inf) < _NO_CELL:
        return None
    close = close_up(field, candidates.outlines, scores)
    nucleus = nucleus_mask(field.photograph.shape, close, scorers.crop_nucleus(close.measures))
    shape, measures = cytoplasm_measures(field, nucleus)
    cell = cell_mask(nucleus, shape, scorers.crop_cell(measures))
    nuclei, cells = (field.photograph.full_size(mask.view(np.uint8)) for mask in (nucleus, cell))
    return _Found(cells, nuclei, cells, np.array([True]), expit([scores.max()]), 2 * math.sqrt(nucleus.sum() / math.pi))


def _all_cells(field: Field, scorers: Scorers, diameter: float | None, method: str) -> _Found | None:
    report("Finding the size of nuclei", 0.1)
    if not (diameter := diameter or find_diameter(field, scorers.outline, method)):
        return None
    examination = examine(field, diameter, method)
    outlines, is_epithelial, confidence = judged_nuclei(examination, scorers)
    if not len(outlines):
        return None
    report("Finding cytoplasm", 0.7)
    photograph, colour = field.photograph, examination.colour
    stained = stained_area(colour, method)
    cells = share_cytoplasm(colour, stained, drawn(outlines, stained.shape, np.inf), np.append(False, is_epithelial))
    nuclei = drawn(rescaled(outlines, *photograph.placement_of(colour)), photograph.rgb.shape[:2], np.inf)
    stained, cells = photograph.full_size(stained.view(np.uint8)), photograph.full_size(cells)
    return _Found(stained, nuclei, cells, is_epithelial, confidence, diameter)
