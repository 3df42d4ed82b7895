"""From a photograph of a thin film to its labels and calls."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ....core.arrays import Array, Floats, Indices
from ....core.errors import FieldTooLargeError
from ....core.notes import Note, warning
from ....core.progress import report
from ...imaging.objects import (
    MIN,
    dilate,
    distance_transform,
    label_components,
    regionprops,
    relabel,
    sizes_and_centres,
)
from ...imaging.photograph import Photograph
from ...result import CELLS, CLASSES, TABLE, Detections, Findings
from ..classes import DIAMETER_FIGURE, PARASITE, PARASITE_TABLE, PARASITES, STAGES, WHITE
from ..measurements import WHOLE_ENOUGH
from .calibration import calibrated, likeliest_stages
from .calls import CLEAN, DEBRIS, WHITE_CELL
from .cut_out import cut_out_field
from .field import CELL_AREA, DIAMETER, SOFT_EDGE, Field, Standards, field_at
from .finder import Objects, find_objects
from .judge import N_FEATURES, judge_field
from .outlines import crescents, outline_parasites
from .size import find_diameter

MAX_CELL_SQUARES = 12_000  # the field's area over a red cell's diameter squared; memory grows with it
_MIN_RED_CELL, _MIN_WHITE_CELL = 0.3 * CELL_AREA, 0.6 * CELL_AREA
_MIN_DOUBT = -4.5  # the judge's log odds of infection, above which a white cell or debris is listed for review
_CROWDED = 0.62  # of the field covered by cells


def detect(image: Any, settings: Mapping[str, Any]) -> Detections:
    """Find the cells and parasites in one field."""
    photograph, single_cell, method = Photograph.of(image), settings["single_cell"], settings["method"]
    report("Finding cells", 0.1)
    if cut_out := single_cell and cut_out_field(photograph):
        field, size = cut_out
        objects = Objects(field.lit.astype(np.int32), np.zeros_like(field.lit))
        return _judged(photograph, field, objects, size, method, single_cell=True, on_glass=False)
    if not (diameter := settings["cell_diameter"] or find_diameter(photograph, method, settings["pixel_size"])):
        return no_cells(photograph.rgb.shape[:2], single_cell)
    if math.prod(photograph.shape) > MAX_CELL_SQUARES * diameter**2:
        raise FieldTooLargeError(
            f"With red cells of {diameter:.0f} pixels, the image has room for over {MAX_CELL_SQUARES:,} of them. "
            "Analyse it in parts, with tiled=True or as a batch, or set cell_diameter if that size is wrong."
        )
    return detect_at(photograph, diameter, method, single_cell)


def detect_at(
    photograph: Photograph, diameter: float, method: str, single_cell: bool = False, standards: Standards | None = None
) -> Detections:
    """Find cells of this diameter, in pixels, on glass. A tile is given the `standards` of its region."""
    field = field_at(photograph, DIAMETER / diameter, method, standards)
    if not field.typical or not (objects := find_objects(field)).labels.any():
        return no_cells(photograph.rgb.shape[:2], single_cell)
    if single_cell:
        objects = objects._replace(labels=_middle_one(objects.labels))
    return _judged(photograph, field, objects, diameter, method, single_cell, on_glass=True)


def no_cells(shape: tuple[int, ...], single_cell: bool = False) -> Detections:
    return Detections(
        labels=dict(zip((CLASSES, CELLS, PARASITES), np.zeros((3, *shape), np.uint8), strict=True)),
        calls=_calls(*(np.empty(0, dtype) for dtype in (float, int, bool, bool, int))),
        findings=Findings({DIAMETER_FIGURE: math.nan}, (), single_cell),
        centres={"white_cells": np.empty((0, 2))},
        features=np.empty((0, N_FEATURES), np.float32),
    )


def _judged(
    photograph: Photograph,
    field: Field,
    objects: Objects,
    diameter: float,
    method: str,
    single_cell: bool,
    on_glass: bool,
) -> Detections:
    """Judge each object, outline the parasites, and keep the red cells. Arrays by object start at label 1."""
    report("Finding parasites", 0.6)
    labels = objects.labels
    planes, judgement = judge_field(field.colour * np.float32(field.typical), labels)
    log_odds = judgement.log_odds if single_cell else calibrated(judgement.log_odds)

    surest_first = np.argsort(-log_odds, kind="stable")[: np.sum(log_odds > 0)] + 1
    parasites, hosts = outline_parasites(planes, labels, judgement, surest_first, method)
    parasites *= field.lit
    infected = np.bincount(hosts, minlength=len(log_odds) + 1)[1:] > 0
    log_odds = np.where(infected, log_odds, -np.abs(log_odds))  # its parasite was a neighbour's
    labels = np.where(parasites > 0, np.append(0, hosts).astype(np.int32).take(parasites), labels)

    areas, y, x = sizes_and_centres(labels, len(log_odds))[:, 1:]
    is_cut = _cut_by_the_edge(labels, field.lit, y, x) & on_glass
    kind = np.array([CLEAN, WHITE_CELL, DEBRIS])[judgement.scores[:, [CLEAN, WHITE_CELL, DEBRIS]].argmax(axis=1)]
    is_red = (infected | single_cell | (kind == CLEAN) & (is_cut | (areas >= _MIN_RED_CELL))) & (areas > 0)
    is_doubtful = ~is_red & ~is_cut & (areas >= _MIN_WHITE_CELL) & (judgement.log_odds > _MIN_DOUBT)
    listed = is_red | is_doubtful  # a large parasite can pass for a white cell, and a reader must be able to say so
    cells = relabel(labels, np.append(False, listed))

    classes = (cells > 0).astype(np.uint8)
    classes[objects.platelets | np.append(False, ~is_red & (kind != CLEAN)).take(labels)] = WHITE
    classes[parasites > 0] = PARASITE
    stages = likeliest_stages(judgement.scores)
    stages[hosts[crescents(parasites)] - 1] = STAGES.index("gametocyte")
    white_cells = _white_cell_centres(np.append(False, ~is_red & (kind == WHITE_CELL)).take(labels))
    images = {CLASSES: classes, CELLS: cells, PARASITES: parasites}
    return Detections(
        labels={name: photograph.full_size(image) for name, image in images.items()},
        calls=_calls(log_odds[listed], stages[listed], is_cut[listed], ~is_red[listed], np.cumsum(listed)[hosts - 1]),
        findings=Findings({DIAMETER_FIGURE: diameter}, () if single_cell else _flaws(areas, field.lit), single_cell),
        centres={"white_cells": white_cells * np.divide(photograph.shape, labels.shape) + photograph.corner},
        features=judgement.features[listed],
    )


def _calls(log_odds: Floats, stages: Indices, is_cut: Array, not_red: Array, hosts: Indices) -> dict[str, pd.DataFrame]:
    infected, confidence, likeliest = log_odds > 0, expit(np.abs(log_odds)), np.array(STAGES)[stages]
    cells = {
        "infected": infected,
        "stage": np.where(infected, likeliest, ""),
        "confidence": confidence,
        "touches_border": is_cut,
        "not_red_cell": not_red,
        "infected_log_odds": log_odds,
        "likeliest_stage": likeliest,
    }
    return {
        TABLE: pd.DataFrame(cells, range(1, len(infected) + 1)),
        PARASITE_TABLE: pd.DataFrame({"cell": hosts, "confidence": confidence[hosts - 1]}, range(1, len(hosts) + 1)),
    }


def _middle_one(labels: Array) -> Array:
    _, y, x = sizes_and_centres(labels, int(labels.max()))
    offsets = np.hypot(y - labels.shape[0] / 2, x - labels.shape[1] / 2)
    return relabel(labels, np.arange(len(offsets)) == offsets[1:].argmin() + 1)


def _cut_by_the_edge(labels: Array, lit: Array, y: Floats, x: Floats) -> Array:
    """Tell which cells, with these centres, the image or the eyepiece cuts. One that only grazes the edge is whole."""
    inward = distance_transform(np.pad(dilate(lit, SOFT_EDGE), 1))[1:-1, 1:-1].copy()
    touches = regionprops(labels, inward, len(y))[MIN, 1:] < 1.5 + SOFT_EDGE * (not lit.all())
    return np.asarray(touches & (inward[y.round().astype(int), x.round().astype(int)] < WHOLE_ENOUGH * DIAMETER))


def _white_cell_centres(white: Array) -> Floats:
    """Return the centres (n, 2) of a mask's large bodies. The finder may have cut a white cell into its lobes."""
    if not white.any():
        return np.empty((0, 2))
    bodies, sizes = label_components(dilate(white, 1))
    return np.asarray(sizes_and_centres(bodies, len(sizes) - 1)[1:, 1:].T[sizes[1:] >= _MIN_WHITE_CELL])


def _flaws(areas: Floats, lit: Array) -> tuple[Note, ...]:
    if (share := areas.sum() / lit.sum()) <= _CROWDED:
        return ()
    text = f"The field is overcrowded: cells cover {share:.0%} of it. Choose a thinner part of the film."
    return (warning("overcrowded", text),)
