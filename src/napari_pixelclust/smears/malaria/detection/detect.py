"""Judge what was found in a film, and count it."""

import math
from pathlib import Path

import numpy as np
from scipy.special import expit

from ....core.arrays import Array
from ....core.progress import report
from ...imaging.classifier import Classifier, load_classifier
from ...imaging.objects import (
    MEAN,
    MIN,
    dilate,
    distance_transform,
    label_maximum,
    regionprops,
    relabel,
    sizes_and_centres,
)
from ...imaging.photograph import Photograph
from ...imaging.units import AreaUnit, object_table
from ..classes import PARASITE, WHITE, Film
from ..measurements import WHOLE_ENOUGH, cell_table, hosts_of
from ..notes import NO_CELLS, flaws_of, notes_on_count, notes_on_size
from ..summary import summary_of
from .examination import Examination
from .field import CELL_AREA, DIAMETER, SOFT_EDGE
from .parasites import outline_parasites, with_prevalence
from .white_cells import platelets, white_cell_bodies

FIELD_WEIGHTS, CUT_OUT_WEIGHTS = (Path(__file__).with_name(f"{name}_weights.json") for name in ("field", "cut_out"))


def film_of(photograph: Photograph, found: Examination | None, single_cell: bool, unit: AreaUnit, method: str) -> Film:
    if found is None:
        return no_cells(photograph.rgb.shape[:2], unit)
    return conclude(
        found, load_classifier(CUT_OUT_WEIGHTS if single_cell else FIELD_WEIGHTS), single_cell, unit, method
    )


def conclude(found: Examination, classifier: Classifier, single_cell: bool, unit: AreaUnit, method: str) -> Film:
    """Apart from `analyze_malaria` so that cross-validation can bring its own scorer."""
    report("Finding parasites", 0.8)
    cells, candidates, nuclei, n_cells = found.cells, found.candidates, found.nuclei, int(found.cells.max())
    scores = classifier(candidates.features)
    scores = scores if single_cell else with_prevalence(scores, candidates.hosts)
    places = candidates.places[scores > 0]
    parasites = outline_parasites(
        found.stain, places, found.field.lit if found.cut_out else dilate(cells > 0, 3), method
    )
    parasite_scores = label_maximum(parasites.take(places), scores[scores > 0], int(parasites.max()))
    hosts = hosts_of(parasites, cells)
    cells = np.where(parasites > 0, hosts.take(parasites), cells)

    is_white = nuclei.could_be_white & (not single_cell)
    is_white[nuclei.labels.take(places)] = False
    white = white_cell_bodies(is_white.take(nuclei.labels), found.stain) & (parasites == 0)
    is_cut = _cut_by_the_edge(cells, found.field.lit, n_cells)
    is_red = _are_red_cells(cells, white, found, is_cut) | single_cell
    is_red[hosts] = True
    is_red &= np.bincount(cells.reshape(-1), minlength=n_cells + 1) > 0
    is_red[0] = False
    cells = relabel(cells, is_red) * ~white

    classes = (cells > 0).astype(np.uint8)
    classes[white | platelets(found.field, found.stain, (cells == 0) & found.field.lit)] = WHITE
    classes[parasites > 0] = PARASITE
    classes, cells, parasites = (found.photograph.full_size(labels) for labels in (classes, cells, parasites))

    parasite_table = object_table(parasites, len(hosts) - 1, unit)
    parasite_table = parasite_table.assign(cell=np.cumsum(is_red)[hosts[1:]], confidence=expit(parasite_scores[1:]))
    doubts = label_maximum(candidates.hosts, np.minimum(scores, 0), n_cells)[is_red]
    table = cell_table(object_table(cells, int(is_red.sum()), unit), parasite_table, doubts, is_cut[is_red])
    counted = table if single_cell else table[~table["touches_border"]]
    summary = summary_of(len(counted), int(counted["infected"].sum()), int(is_white.sum()))
    flaws = {} if single_cell else flaws_of(found)
    notes = [] if single_cell else [*notes_on_count(len(counted)), *flaws.values(), *notes_on_size(found.diameter)]
    summary |= {"cell_diameter_px": found.diameter, "notes": notes}
    step, corner = np.divide(found.photograph.shape, nuclei.labels.shape), found.photograph.corner
    centres = sizes_and_centres(nuclei.labels, len(is_white) - 1)[1:, is_white].T * step + corner
    return Film(
        classes, cells, parasites, table, parasite_table, summary, tuple(map(tuple, centres.tolist())), tuple(flaws)
    )


def no_cells(shape: tuple[int, ...], unit: AreaUnit) -> Film:
    classes, cells, parasites = np.zeros((3, *shape), np.uint8)
    nothing = object_table(cells, 0, unit)
    parasite_table = nothing.assign(cell=np.empty(0, int), confidence=np.empty(0))
    table = cell_table(nothing, parasite_table, np.empty(0), np.empty(0, bool))
    summary = summary_of(0, 0, 0) | {"cell_diameter_px": math.nan, "notes": [NO_CELLS]}
    return Film(classes, cells, parasites, table, parasite_table, summary)


def _cut_by_the_edge(cells: Array, lit: Array, count: int) -> Array:
    """Of the image or of the eyepiece. A cell that only grazes it, and so is nearly whole, is not cut."""
    inward = distance_transform(np.pad(dilate(lit, SOFT_EDGE), 1))[1:-1, 1:-1].copy()
    _, y, x = sizes_and_centres(cells, count)
    at_centre = inward[y.round().astype(int), x.round().astype(int)]
    return np.asarray(
        (regionprops(cells, inward, count)[MIN] < 1.5 + SOFT_EDGE * (not lit.all()))
        & (at_centre < WHOLE_ENOUGH * DIAMETER)
    )


def _are_red_cells(cells: Array, white: Array, found: Examination, is_cut: Array) -> Array:
    """Not a piece of a white cell, not a large platelet, and not a speck."""
    count = len(is_cut) - 1
    sizes, white_share = regionprops(cells, white.astype(np.float32), count)[:2]
    stains = regionprops(cells, found.stain.amount, count)[MEAN]
    areas = sizes * (1 - white_share) / CELL_AREA
    return np.asarray((white_share < 0.45) & ((areas > 0.3) | is_cut) & ((areas > 0.6) | (stains < 0.7)))
