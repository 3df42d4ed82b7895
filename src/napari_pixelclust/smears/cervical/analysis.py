"""From a photograph to a `Smear`."""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from ...algorithms.registry import DEFAULT_METHOD
from ...core.progress import report
from ...pixels.inputs import is_slide
from ..analysis import CERVICAL, NucleusDiameter, OneCell
from ..imaging.units import AreaUnit, PixelSize, area_unit
from ..tiling.regions import as_one_plane
from .classes import Smear
from .detection.classifiers import Classifiers, shipped_classifiers
from .detection.crop_cytoplasm import cell_mask, cytoplasm_measures
from .detection.crop_nucleus import close_up, crop_candidates, nucleus_mask
from .detection.cytoplasm import darkest_channel, stain_threshold, stained_area
from .detection.detect import Found, cells_of, smear_of
from .detection.field import Field
from .detection.nuclei import best_outlines, examine, in_context, usual_nucleus
from .detection.size import find_diameter
from .slide import smear_in_tiles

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
    if (tiled or is_slide(image)) and not single_cell:
        return smear_in_tiles(image, settings["nucleus_diameter"], unit, method)
    return analyze_with(
        shipped_classifiers(), image, settings["single_cell"], settings["nucleus_diameter"], unit, method
    )


def analyze_with(
    classifiers: Classifiers, image: Any, single_cell: bool, nucleus_diameter: float | None, unit: AreaUnit, method: str
) -> Smear:
    """Apart from `analyze_cervical` so that cross-validation can bring its own scorers."""
    field = Field.of(image, single_cell)
    found = (_one_cell if single_cell else _all_cells)(field, classifiers, nucleus_diameter, method)
    return smear_of(field, found, unit, single_cell)


def _one_cell(field: Field, classifiers: Classifiers, diameter: float | None, method: str) -> Found | None:
    candidates = crop_candidates(field, method, diameter)
    scores = classifiers.crop_outline(candidates.features)
    if scores.max(initial=-np.inf) < _NO_CELL:
        return None
    close = close_up(field, candidates.outlines, scores)
    nucleus = nucleus_mask(field.photograph.shape, close, classifiers.crop_nucleus(close.features))
    shape, features = cytoplasm_measures(field, nucleus)
    cell = cell_mask(nucleus, shape, classifiers.crop_cell(features))
    nuclei, cells = (field.photograph.full_size(mask.view(np.uint8)) for mask in (nucleus, cell))
    return Found(cells, nuclei, cells, np.array([True]), expit([scores.max()]), 2 * math.sqrt(nucleus.sum() / math.pi))


def _all_cells(field: Field, classifiers: Classifiers, diameter: float | None, method: str) -> Found | None:
    report("Finding the size of nuclei", 0.1)
    if not (diameter := diameter or find_diameter(field, classifiers.outline, method)):
        return None
    examination = examine(field, diameter, method)
    colour, best = examination.colour, best_outlines(examination, classifiers.outline)
    darkest = darkest_channel(colour)
    stained = stained_area(darkest, stain_threshold(darkest, method))
    return cells_of(field, colour, stained, in_context(colour, best, usual_nucleus(best)), classifiers, diameter)
